package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/sink"
	"tsload/internal/spill"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/vfs"
)

// StageOptions say what files a stage writes.
type StageOptions struct {
	Version tsfile.Version
	Scheme  partition.Scheme
	// Share is the part of the memory, up to 1, that its buffers may take.
	Share float64
	// FileSize, unless it is 0, is about the size at which a partition goes on in another file.
	FileSize int64
}

// A Stage is a sink that holds one file for each partition until all are whole and synced. Their
// buffers and index logs share one budget, however many partitions there are. It ends with Seal or Discard.
type Stage struct {
	StageOptions
	folder *Folder
	// prefix starts the name of each of its files in the work folder.
	prefix string
	// outputs has all files in the order begun, and open the one that each partition is written to.
	outputs      []*output
	open         map[timerange.Range]*output
	budget, used int64
	free         freeBlocks
	early        earlySync

	// The spool has the index logs that did not fit. Sealing reads them back.
	spool       vfs.File
	spoolSize   int64
	spoolReader *os.File
}

// A Staged is a whole, synced output that is not yet published. Its user gives it a Path.
type Staged struct {
	manifest.Output
	temp string
}

// NewStage starts a stage.
func (f *Folder) NewStage(o StageOptions) *Stage {
	return &Stage{
		StageOptions: o,
		folder:       f,
		prefix:       f.WorkName(fmt.Sprintf("%d-", f.stages.Add(1))),
		open:         map[timerange.Range]*output{},
		budget:       int64(o.Share * float64(f.pool.Memory()/6)),
	}
}

// Partitions returns how many partitions have data so far.
func (s *Stage) Partitions() int { return len(s.open) }

func (s *Stage) spoolName() string { return s.prefix + "index" }

const maxHeldLog = 4 << 20

// Add writes a chunk to the file of its partition.
func (s *Stage) Add(c *sink.Chunk) error {
	if err := c.CheckPartition(); err != nil {
		return err
	}
	o := s.outputFor(c)
	o.extent.Add(tsfile.ExtentOf(c.Role, c.Stats))
	before := o.memory()
	if err := o.writer.WriteChunk(c.Device, &c.EncodedChunk); err != nil {
		return blameFolder(err)
	}
	// One long log is of no use in memory, and would crowd out the index that it comes from.
	if o.writer.LogSize() > maxHeldLog {
		if err := o.writer.SpillLog(s.spill); err != nil {
			return blameFolder(err)
		}
	}
	s.used += o.memory() - before
	if s.used > s.budget {
		return blameFolder(s.relieve())
	}
	return nil
}

func (s *Stage) outputFor(c *sink.Chunk) *output {
	o := s.open[c.Partition]
	full := o != nil && s.FileSize > 0 && o.size >= s.FileSize && c.StartsSegment()
	if o == nil || full {
		o = &output{stage: s, partition: c.Partition, temp: fmt.Sprintf("%s%d.part", s.prefix, len(s.outputs))}
		o.writer = tsfile.NewWriter(o, s.Version)
		s.open[c.Partition] = o
		s.outputs = append(s.outputs, o)
	}
	return o
}

// relieve writes out every buffer, and the index logs too once they take half of the budget.
func (s *Stage) relieve() error {
	s.used = 0
	for _, o := range s.outputs {
		if err := o.flush(nil); err != nil {
			return err
		}
		s.used += o.memory()
	}
	if s.used <= s.budget/2 {
		return nil
	}
	s.used = 0
	for _, o := range s.outputs {
		if err := o.writer.SpillLog(s.spill); err != nil {
			return err
		}
	}
	return nil
}

// spoolInTemp moves the spool of a dry run, which must leave the output folder alone.
func (s *Stage) spoolInTemp() error {
	dir, err := os.MkdirTemp(spill.Folder(), "tsload-")
	if err == nil {
		s.prefix = dir + string(os.PathSeparator)
	}
	return err
}

func (s *Stage) spill(log []byte) (load func() ([]byte, error), err error) {
	if s.folder.dryRun && s.spool == nil {
		if err := s.spoolInTemp(); err != nil {
			return nil, err
		}
	}
	if s.spool == nil {
		s.spool, err = s.folder.fs.Create(s.spoolName())
		if err != nil {
			return nil, err
		}
	}
	offset := s.spoolSize
	size := len(log)
	s.spoolSize += int64(size)
	_, err = s.spool.Write(log)
	return func() ([]byte, error) {
		log := make([]byte, size)
		_, err := s.spoolReader.ReadAt(log, offset)
		return log, err
	}, err
}

// Seal finishes and syncs every output, and returns them in partition order. After an error it has discarded them.
func (s *Stage) Seal(ctx context.Context, meta tsfile.Metadata) ([]*Staged, error) {
	slices.SortStableFunc(s.outputs, func(a, b *output) int { return cmp.Compare(a.partition.Start, b.partition.Start) })
	err := s.seal(ctx, meta)
	if err != nil {
		s.Discard()
		return nil, cmp.Or(context.Cause(ctx), blameFolder(err))
	}
	s.close()
	staged := make([]*Staged, len(s.outputs))
	for i, o := range s.outputs {
		listed := manifest.Output{Partition: s.Scheme.ID(o.partition.Start), Size: o.size, Checksum: o.hash.Sum(), Extent: o.extent}
		staged[i] = &Staged{Output: listed, temp: o.temp}
		s.folder.NoteStaged(o.size)
	}
	return staged, nil
}

func (s *Stage) seal(ctx context.Context, meta tsfile.Metadata) (err error) {
	if s.spool != nil {
		s.spoolReader, err = os.Open(s.spoolName())
		if err != nil {
			return err
		}
		defer s.spoolReader.Close()
	}
	s.free = nil
	group, sealing := errgroup.WithContext(ctx)
	for _, o := range s.outputs {
		if err := s.folder.syncs.Acquire(sealing, 1); err != nil {
			break
		}
		group.Go(func() (err error) {
			defer s.folder.syncs.Release(1)
			s.folder.pool.Do(func() {
				o.sealing = true
				err = o.writer.Seal(sealing, meta)
				o.blocks = nil
			})
			if err != nil {
				return err
			}
			return o.sync()
		})
	}
	return cmp.Or(group.Wait(), s.early.wait(), context.Cause(ctx))
}

// Discard removes the outputs. Whatever it cannot remove goes with the work folder.
func (s *Stage) Discard() {
	s.close()
	for _, o := range s.outputs {
		if !s.folder.dryRun && o.size > 0 {
			_ = s.folder.fs.Remove(o.temp)
		}
	}
}

func (s *Stage) close() {
	_ = s.early.wait()
	for _, o := range s.outputs {
		_ = o.close()
	}
	if s.spool != nil {
		_ = errors.Join(s.spool.Close(), s.folder.fs.Remove(s.spoolName()))
		if s.folder.dryRun {
			_ = s.folder.fs.Remove(s.prefix)
		}
	}
}

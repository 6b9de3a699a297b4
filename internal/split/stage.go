package split

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/tsfile"
	"tsload/internal/vfs"
)

// A stage holds the outputs of one source until they are whole and synced. Their buffers and index
// logs share one budget, however many partitions there are.
type stage struct {
	*job
	recipe *recipe
	// prefix starts the name of each of its files in the work folder.
	prefix       string
	outputs      map[partition.Slot]*output
	budget, used int64
	free         freeBlocks
	early        earlySync

	spool     vfs.File // index logs that did not fit
	spoolSize int64
}

type spoolRange struct {
	offset int64
	size   int
}

func (s *stage) spoolName() string { return s.prefix + "index" }

func (s *stage) add(c *routedChunk) error {
	o := s.outputs[c.slot]
	if o == nil {
		if len(s.outputs) == s.maxPartitions {
			return s.recipe.tooManyPartitions(c.slot.First)
		}
		o = &output{stage: s, slot: c.slot, temp: fmt.Sprintf("%s%d.part", s.prefix, len(s.outputs))}
		o.writer = tsfile.NewWriter(o, s.source.Version)
		s.outputs[c.slot] = o
	}
	if c.Stats.Count > 0 && !c.slot.Holds(c.Stats.Start, c.Stats.End) {
		return fmt.Errorf("internal error: a chunk from %d to %d was routed to the times %v", c.Stats.Start, c.Stats.End, c.slot)
	}
	o.extent.Add(manifest.ExtentOf(c.Role, c.Stats))
	before := o.memory()
	if err := o.writer.WriteChunk(c.device, &c.EncodedChunk); err != nil {
		return err
	}
	if s.used += o.memory() - before; s.used > s.budget {
		return s.relieve()
	}
	return nil
}

func (s *stage) inOrder() []*output {
	return slices.SortedFunc(maps.Values(s.outputs), func(a, b *output) int { return cmp.Compare(a.slot.First, b.slot.First) })
}

// relieve writes out every buffer, and the index logs too once they take half of the budget.
func (s *stage) relieve() error {
	outputs := s.inOrder()
	s.used = 0
	for _, o := range outputs {
		if err := o.flush(nil); err != nil {
			return err
		}
		s.used += o.memory()
	}
	if s.used <= s.budget/2 {
		return nil
	}
	if s.dryRun && s.spool == nil {
		if err := s.spoolInTemp(); err != nil {
			return err
		}
	}
	s.used = 0
	for _, o := range outputs {
		if err := s.spill(o); err != nil {
			return err
		}
	}
	return nil
}

// spoolInTemp moves the spool of a dry run, which must leave the output folder alone.
func (s *stage) spoolInTemp() error {
	dir, err := os.MkdirTemp("", "tsload-")
	if err == nil {
		s.prefix = dir + string(os.PathSeparator)
	}
	return err
}

func (s *stage) spill(o *output) (err error) {
	log := o.writer.TakeLog()
	if len(log) == 0 {
		return nil
	}
	if s.spool == nil {
		if s.spool, err = s.fs.Create(s.spoolName()); err != nil {
			return err
		}
	}
	o.spilled = append(o.spilled, spoolRange{s.spoolSize, len(log)})
	s.spoolSize += int64(len(log))
	_, err = s.spool.Write(log)
	return err
}

func (o *output) spilledLogs(spool *os.File) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for _, r := range o.spilled {
			log := make([]byte, r.size)
			if _, err := spool.ReadAt(log, r.offset); !yield(log, err) {
				return
			}
		}
	}
}

// seal finishes and syncs every output, and returns them in partition order.
func (s *stage) seal(ctx context.Context) (outputs []*output, err error) {
	var spool *os.File
	if s.spool != nil {
		if spool, err = os.Open(s.spoolName()); err != nil {
			return nil, err
		}
		defer spool.Close()
	}
	outputs, s.free = s.inOrder(), nil
	group, sealing := errgroup.WithContext(ctx)
	for _, o := range outputs {
		if s.syncs.Acquire(sealing, 1) != nil {
			break
		}
		group.Go(func() (err error) {
			defer s.syncs.Release(1)
			s.pool.Do(func() {
				o.sealing = true
				err = o.writer.Seal(s.source.Metadata, o.spilledLogs(spool))
				o.blocks, o.spilled = nil, nil
			})
			if err != nil {
				return err
			}
			return o.sync()
		})
	}
	return outputs, cmp.Or(group.Wait(), s.early.wait(), context.Cause(ctx))
}

// close releases the stage. Unless the outputs are kept, it removes them. Whatever it cannot remove
// goes with the work folder.
func (s *stage) close(keep bool) {
	_ = s.early.wait()
	for _, o := range s.outputs {
		_ = o.close()
		if !keep && !s.dryRun && o.size > 0 {
			_ = s.fs.Remove(o.temp)
		}
	}
	if s.spool != nil {
		_ = errors.Join(s.spool.Close(), s.fs.Remove(s.spoolName()))
		if s.dryRun {
			_ = s.fs.Remove(s.prefix)
		}
	}
}

// Package upload is the sink that makes TsFiles in memory, each of one partition and of limited size, so
// that loading needs no scratch disk.
package upload

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"tsload/internal/sink"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// A File is a whole TsFile.
type File struct {
	Partition timerange.Range
	Bytes     []byte
	Extent    tsfile.Extent
}

// Options say what files to make.
type Options struct {
	Version tsfile.Version
	// Metadata has the schemas of all tables. A file gets only those of its own.
	Metadata tsfile.Metadata
	Target   *sink.Target
	// FileSize is the size at which a file is finished, though its partition is not. The sink as a
	// whole holds up to one and a half times that.
	FileSize int64
}

// A Sink holds chunks by partition until Take makes files of them. It sorts them by device only then, so
// it can be given the devices several times over, each time with later times.
type Sink struct {
	Options
	// Adaptations says what was changed in the metadata for the target.
	Adaptations []string

	held map[timerange.Range]*heldChunks
	size int64
}

type heldChunks struct {
	partition timerange.Range
	chunks    []sink.Chunk
	size      int64
}

// isLargerThan takes the earlier of two equals, so that the files do not depend on a map's order.
func (h *heldChunks) isLargerThan(other *heldChunks) bool {
	return cmp.Or(cmp.Compare(h.size, other.size), cmp.Compare(other.partition.Start, h.partition.Start)) > 0
}

// chunkOverhead stands for a held chunk's own fields, and later its part of the index.
const chunkOverhead = 200

// New returns an empty sink.
func New(o Options) *Sink { return &Sink{Options: o, held: map[timerange.Range]*heldChunks{}} }

// Add keeps a copy of the chunk.
func (s *Sink) Add(c *sink.Chunk) error {
	if err := c.CheckPartition(); err != nil {
		return err
	}
	h := s.held[c.Partition]
	if h == nil {
		h = &heldChunks{partition: c.Partition}
		s.held[c.Partition] = h
	}
	chunk := *c
	chunk.Bytes = bytes.Clone(c.Bytes)
	chunk.Stats = c.Stats.Clone()
	h.chunks = append(h.chunks, chunk)
	// The index has the statistics of the chunk, and may have them again for its series.
	size := int64(len(c.Bytes) + chunkOverhead + 2*c.Stats.ValuesSize())
	h.size += size
	s.size += size
	return nil
}

// Take returns one file that is due, or nil if none is. It may be called only between segments. Due are
// the partitions that lie outside the unfinished times, the earliest first, and then the largest partition
// if it or the sink is full.
func (s *Sink) Take(ctx context.Context, unfinished timerange.Range) (*File, error) {
	var earliest, largest *heldChunks
	for _, h := range s.held {
		if earliest == nil || h.partition.Start < earliest.partition.Start {
			earliest = h
		}
		if largest == nil || h.isLargerThan(largest) {
			largest = h
		}
	}
	switch {
	case earliest == nil:
		return nil, nil
	case !unfinished.Overlaps(earliest.partition):
		return s.seal(ctx, earliest)
	case largest.size >= s.FileSize || s.size >= s.FileSize*3/2:
		return s.seal(ctx, largest)
	default:
		return nil, nil
	}
}

func (s *Sink) seal(ctx context.Context, h *heldChunks) (*File, error) {
	delete(s.held, h.partition)
	s.size -= h.size
	byDevice := func(a, b sink.Chunk) int { return a.Device.Compare(b.Device) }
	if !slices.IsSortedFunc(h.chunks, byDevice) {
		slices.SortStableFunc(h.chunks, byDevice)
	}
	file := &File{Partition: h.partition}
	out := bytes.NewBuffer(make([]byte, 0, h.size+1<<10))
	w := tsfile.NewWriter(out, s.Version)
	tables := map[string]bool{}
	for i := range h.chunks {
		c := &h.chunks[i]
		if c.Role == tsfile.TimeColumn {
			tables[c.Device.Table()] = true
		}
		file.Extent.Add(tsfile.ExtentOf(c.Role, c.Stats))
		if err := w.WriteChunk(c.Device, &c.EncodedChunk); err != nil {
			return nil, err
		}
	}
	err := w.Seal(ctx, s.metadataOf(tables))
	file.Bytes = out.Bytes()
	return file, err
}

func (s *Sink) metadataOf(tables map[string]bool) tsfile.Metadata {
	own := s.Metadata
	own.Schemas = slices.DeleteFunc(slices.Clone(own.Schemas), func(schema tsfile.TableSchema) bool { return !tables[schema.Name] })
	adapted, changes := s.Target.Adapt(own)
	for _, change := range changes {
		if !slices.Contains(s.Adaptations, change) {
			s.Adaptations = append(s.Adaptations, change)
		}
	}
	return adapted
}

package recovery

import (
	"bufio"
	"cmp"
	"container/heap"
	"context"
	"encoding/binary"
	"io"
	"slices"
	"strings"

	"tsload/internal/spill"
)

// A run is sections in the order of their keys. Runs are in the order of the log.
//
//	section:  uvar n,  n bytes of sortKey,  uvar size,  records of that size

const (
	// runBuffer is how much is read of a run at once while it is merged.
	runBuffer = 32 << 10
	// writeSize is how much is written to a scratch at once, or read of one device.
	writeSize = 256 << 10
)

func appendSectionHead(dst []byte, key sortKey, size int64) []byte {
	dst = append(binary.AppendUvarint(dst, uint64(len(key))), key...)
	return binary.AppendUvarint(dst, uint64(size))
}

// A runReader stands before the records of a section.
type runReader struct {
	spill.Reader
	// order is its place among the runs.
	order int
	key   sortKey
	size  int64
	// passed is where the bytes end that the merger has noted as passed.
	passed int64
}

// readHead reads that of the next section. If its key is the likely one, it shares that one's memory.
func (r *runReader) readHead(likely sortKey) error {
	if err := r.Need(binary.MaxVarintLen64); err != nil {
		return err
	}
	n, rest := cutUvarint(r.Rest)
	r.Rest = rest
	if err := r.Need(int(n) + binary.MaxVarintLen64); err != nil {
		return err
	}
	r.key = likely
	if string(r.Rest[:n]) != string(likely) {
		r.key = sortKey(r.Rest[:n])
	}
	r.size, r.Rest = cutUvarint(r.Rest[n:])
	return nil
}

// A merger yields the sections of runs by key, and those of one key in the order of the runs.
type merger struct {
	readers []*runReader
	// latest is the key that was read last, which the next run is likely to have next too.
	latest sortKey
	// passed is parts of the runs that are behind it, for its caller to discard.
	passed []spill.Extent
}

func newMerger(runs []spill.Extent) (*merger, error) {
	m := &merger{}
	for i, run := range runs {
		r := &runReader{Reader: spill.Reader{Unread: run, ReadAhead: runBuffer}, order: i, passed: run.At}
		if err := r.readHead(""); err != nil {
			return nil, err
		}
		m.readers = append(m.readers, r)
	}
	heap.Init(m)
	return m, nil
}

// first returns the reader of the next section, or nil after the last.
func (m *merger) first() *runReader {
	if len(m.readers) == 0 {
		return nil
	}
	return m.readers[0]
}

// advance is called once the records of the first section are consumed.
func (m *merger) advance() error {
	r := m.readers[0]
	if size := r.Position() - r.passed; size >= spill.PageSize || r.Left() == 0 {
		m.passed = append(m.passed, spill.Extent{In: r.Unread.In, At: r.passed, Size: size})
		r.passed += size
	}
	if r.Left() == 0 {
		heap.Pop(m)
		return nil
	}
	if err := r.readHead(m.latest); err != nil {
		return err
	}
	m.latest = r.key
	heap.Fix(m, 0)
	return nil
}

func (m *merger) Len() int      { return len(m.readers) }
func (m *merger) Swap(i, j int) { m.readers[i], m.readers[j] = m.readers[j], m.readers[i] }
func (m *merger) Push(any)      { panic("a merger takes no further run") }

func (m *merger) Less(i, j int) bool {
	a, b := m.readers[i], m.readers[j]
	order := strings.Compare(string(a.key), string(b.key))
	return order < 0 || order == 0 && a.order < b.order
}

func (m *merger) Pop() any {
	m.readers = m.readers[:len(m.readers)-1]
	return nil
}

// reduceRuns merges runs into longer ones, until there is memory to read all at once.
func (r *recovery) reduceRuns(ctx context.Context) error {
	most := max(4, int(r.Memory/8/runBuffer))
	for len(r.runs) > most {
		var longer []spill.Extent
		for group := range slices.Chunk(r.runs, most) {
			run, err := r.mergeRuns(ctx, group)
			if err != nil {
				return err
			}
			longer = append(longer, run)
		}
		r.runs = longer
	}
	return nil
}

func (r *recovery) mergeRuns(ctx context.Context, runs []spill.Extent) (spill.Extent, error) {
	if len(runs) == 1 {
		return runs[0], nil
	}
	size := totalSize(runs)
	merged := r.spills.Reserve(size)
	out := bufio.NewWriterSize(io.NewOffsetWriter(r.spills, merged.At), int(min(size, writeSize)))
	m, err := newMerger(runs)
	for err == nil && m.first() != nil {
		if err := copySection(ctx, out, m.first()); err != nil {
			return merged, err
		}
		err = m.advance()
		discardAll(m.passed)
		m.passed = m.passed[:0]
	}
	if err != nil {
		return merged, err
	}
	return merged, out.Flush()
}

func discardAll(extents []spill.Extent) {
	for _, e := range extents {
		e.Discard()
	}
}

func copySection(ctx context.Context, out *bufio.Writer, from *runReader) error {
	_, err := out.Write(appendSectionHead(out.AvailableBuffer(), from.key, from.size))
	for left := from.size; left > 0 && err == nil; {
		if err := cmp.Or(context.Cause(ctx), from.Need(1)); err != nil {
			return err
		}
		n := min(left, int64(len(from.Rest)))
		_, err = out.Write(from.Rest[:n])
		from.Skip(n)
		left -= n
	}
	return err
}

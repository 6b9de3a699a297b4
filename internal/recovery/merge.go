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

// An extentReader reads a part of a scratch in order.
type extentReader struct {
	// unread is the part of the extent after rest.
	unread       extent
	rest, buffer []byte
	readAhead    int
}

func (r *extentReader) position() int64 { return r.unread.at - int64(len(r.rest)) }

func (r *extentReader) left() int64 { return int64(len(r.rest)) + r.unread.size }

// need makes rest that long at least, or all that is left.
func (r *extentReader) need(n int) error {
	if len(r.rest) >= n || r.unread.size == 0 {
		return nil
	}
	have := len(r.rest)
	size := int(min(int64(max(n, r.readAhead)), r.left()))
	r.buffer = slices.Grow(append(r.buffer[:0], r.rest...), size-have)[:size]
	r.rest = r.buffer
	_, err := r.unread.in.ReadAt(r.buffer[have:], r.unread.at)
	r.unread = r.unread.from(int64(size - have))
	return err
}

// skip steps over n bytes, and returns where they are.
func (r *extentReader) skip(n int64) extent {
	skipped := extent{r.unread.in, r.position(), n}
	buffered := min(n, int64(len(r.rest)))
	r.rest = r.rest[buffered:]
	r.unread = r.unread.from(n - buffered)
	return skipped
}

// A runReader stands before the records of a section.
type runReader struct {
	extentReader
	// order is its place among the runs.
	order int
	key   sortKey
	size  int64
	// passed is where the bytes end that the merger has noted as passed.
	passed int64
}

// readHead reads that of the next section. If its key is the likely one, it shares that one's memory.
func (r *runReader) readHead(likely sortKey) error {
	if err := r.need(binary.MaxVarintLen64); err != nil {
		return err
	}
	n, rest := cutUvarint(r.rest)
	r.rest = rest
	if err := r.need(int(n) + binary.MaxVarintLen64); err != nil {
		return err
	}
	r.key = likely
	if string(r.rest[:n]) != string(likely) {
		r.key = sortKey(r.rest[:n])
	}
	r.size, r.rest = cutUvarint(r.rest[n:])
	return nil
}

// A merger yields the sections of runs by key, and those of one key in the order of the runs.
type merger struct {
	readers []*runReader
	// latest is the key that was read last, which the next run is likely to have next too.
	latest sortKey
	// passed is parts of the runs that are behind it, for its caller to discard.
	passed []extent
}

func newMerger(runs []extent) (*merger, error) {
	m := &merger{}
	for i, run := range runs {
		r := &runReader{extentReader: extentReader{unread: run, readAhead: runBuffer}, order: i, passed: run.at}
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
	if size := r.position() - r.passed; size >= pageSize || r.left() == 0 {
		m.passed = append(m.passed, extent{r.unread.in, r.passed, size})
		r.passed += size
	}
	if r.left() == 0 {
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
		var longer []extent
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

func (r *recovery) mergeRuns(ctx context.Context, runs []extent) (extent, error) {
	if len(runs) == 1 {
		return runs[0], nil
	}
	size := totalSize(runs)
	merged := r.spills.reserve(size)
	out := bufio.NewWriterSize(io.NewOffsetWriter(r.spills, merged.at), int(min(size, writeSize)))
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

func discardAll(extents []extent) {
	for _, e := range extents {
		e.discard()
	}
}

func copySection(ctx context.Context, out *bufio.Writer, from *runReader) error {
	_, err := out.Write(appendSectionHead(out.AvailableBuffer(), from.key, from.size))
	for left := from.size; left > 0 && err == nil; {
		if err := cmp.Or(context.Cause(ctx), from.need(1)); err != nil {
			return err
		}
		n := min(left, int64(len(from.rest)))
		_, err = out.Write(from.rest[:n])
		from.skip(n)
		left -= n
	}
	return err
}

package backfill

import (
	"bufio"
	"context"
	"io"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/spill"
)

// A merger reads runs as one. It gives back their room on disk as it goes.
type merger struct {
	readers []runReader
	// heap has the key of each reader's next record, with the least first. The order of a key is its reader's position.
	heap []sortKey
	// taken says that the top's record has been handed out.
	taken bool
}

type runReader struct {
	spill.Reader
	// discarded is the offset up to which the run's room has been given back.
	discarded int64
}

// newMerger takes runs in the order of the file.
func newMerger(runs []spill.Extent, readAhead int) (*merger, error) {
	m := &merger{readers: make([]runReader, len(runs))}
	for i, run := range runs {
		r := &m.readers[i]
		*r = runReader{Reader: spill.Reader{Unread: run, ReadAhead: readAhead}, discarded: run.At}
		if err := r.load(); err != nil {
			return nil, err
		}
		key := record(r.Rest).key()
		key.order = uint32(i)
		m.heap = append(m.heap, key)
	}
	for i := len(m.heap)/2 - 1; i >= 0; i-- {
		m.siftDown(i)
	}
	return m, nil
}

// load has Rest start with a whole record.
func (r *runReader) load() error {
	if len(r.Rest) >= recordHeadSize && len(r.Rest) >= recordSize(r.Rest) {
		return nil
	}
	if err := r.Need(recordHeadSize); err != nil {
		return err
	}
	if len(r.Rest) < recordHeadSize || recordSize(r.Rest) < recordHeadSize || int64(recordSize(r.Rest)) > r.Left() {
		return errSorting()
	}
	err := r.Need(recordSize(r.Rest))
	spill.Extent{In: r.Unread.In, At: r.discarded, Size: r.Unread.At - r.discarded}.Discard()
	r.discarded = r.Unread.At
	return err
}

func errSorting() error {
	return fault.Bug("the rows that came out of the temporary files are not those that went in")
}

// next returns a record that is valid until the next call, or nil at the end.
func (m *merger) next() (record, error) {
	if m.taken {
		if err := m.advance(); err != nil {
			return nil, err
		}
	}
	m.taken = len(m.heap) > 0
	if !m.taken {
		return nil, nil
	}
	return firstRecord(m.readers[m.heap[0].order].Rest), nil
}

func (m *merger) advance() error {
	top := &m.heap[0]
	r := &m.readers[top.order]
	r.Rest = r.Rest[recordSize(r.Rest):]
	if r.Left() == 0 {
		*r = runReader{}
		*top = m.heap[len(m.heap)-1]
		m.heap = m.heap[:len(m.heap)-1]
	} else {
		if err := r.load(); err != nil {
			return err
		}
		key := record(r.Rest).key()
		top.device, top.time = key.device, key.time
	}
	m.siftDown(0)
	return nil
}

func (m *merger) siftDown(at int) {
	heap := m.heap
	for child := 2*at + 1; child < len(heap); child = 2*at + 1 {
		if child+1 < len(heap) && heap[child+1].isBefore(heap[child]) {
			child++
		}
		if !heap[child].isBefore(heap[at]) {
			return
		}
		heap[at], heap[child] = heap[child], heap[at]
		at = child
	}
}

// reduceRuns merges neighbours until one merger can take all that are left.
func (c *conversion) reduceRuns(ctx context.Context, runs []spill.Extent) ([]spill.Extent, error) {
	fanIn := c.limits.fanIn
	for at := 0; len(runs) > fanIn; at++ {
		if len(runs)-at < 2 {
			at = 0
		}
		// No more are merged than must be, since each then goes through the disk once more.
		n := min(fanIn, len(runs)-fanIn+1, len(runs)-at)
		merged, err := c.mergeRuns(ctx, runs[at:at+n])
		if err != nil {
			return nil, err
		}
		runs = slices.Replace(runs, at, at+n, merged)
	}
	return runs, nil
}

func (c *conversion) mergeRuns(ctx context.Context, runs []spill.Extent) (spill.Extent, error) {
	var size int64
	for _, run := range runs {
		size += run.Size
	}
	merged := c.runs.Reserve(size)
	m, err := newMerger(runs, c.limits.readAhead)
	if err != nil {
		return merged, err
	}
	out := bufio.NewWriterSize(io.NewOffsetWriter(c.runs, merged.At), writeSize)
	for {
		r, err := m.next()
		switch {
		case err != nil:
			return merged, err
		case r == nil:
			return merged, out.Flush()
		case len(r) > out.Available() && ctx.Err() != nil:
			return merged, context.Cause(ctx)
		}
		if _, err := out.Write(r); err != nil {
			return merged, err
		}
	}
}

package plainmerge

import (
	"container/heap"
	"context"

	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A Point is a value that is neither null nor deleted, or a row of an aligned device.
type Point struct {
	Time int64
	// Value is of the series' last Type, and Stored of the type that its file has.
	tsfile.Value
	Type   tsfile.DataType
	Stored tsfile.Value
	From   *Series
}

// A Series is one series of one file.
type Series struct {
	*tsfile.Series
	Part Part
}

// A Reader makes cursors, which share its buffers. One goroutine uses it and them at a time.
type Reader struct {
	// Memory is about how many bytes of decoded points a cursor holds, however many files overlap.
	Memory int64
	walker walk.Walker
}

// A Cursor goes through one series of several files. It ends early if its context does.
//
// Each file's series is a run of points in time order, of which a few are decoded ahead. The runs are in
// a heap by their next time. A run with nothing decoded goes by the earliest time that it may have, so it
// is read only when the cursor gets there.
type Cursor struct {
	ctx    context.Context
	reader *Reader
	runs   runHeap
}

// Open returns a cursor before the first point that a measurement has within some times.
func (r *Reader) Open(ctx context.Context, parts []Part, measurement string, within timerange.Range) *Cursor {
	c := &Cursor{ctx: ctx, reader: r}
	for order, part := range parts {
		s := part.Named(measurement)
		if s == nil {
			continue
		}
		next := newRun(Series{Series: s, Part: part}, order, within)
		if !next.isEnded() {
			c.runs = append(c.runs, next)
		}
	}
	heap.Init(&c.runs)
	return c
}

// Next returns the next point, or false at the end. Of points with one time, the one that wins comes last.
func (c *Cursor) Next() (Point, bool) {
	first := c.earliest()
	if first == nil {
		return Point{}, false
	}
	p := first.take()
	c.reorder()
	return p, true
}

// NextWinner is Next without the points that are overwritten.
func (c *Cursor) NextWinner() (Point, bool) {
	p, ok := c.Next()
	for ok {
		following := c.earliest()
		if following == nil || following.nextTime() != p.Time {
			break
		}
		p, ok = c.Next()
	}
	return p, ok
}

// earliest returns the run that has the next point, with that point decoded, or nil.
func (c *Cursor) earliest() *run {
	for len(c.runs) > 0 {
		first := c.runs[0]
		if first.hasDecoded() {
			return first
		}
		if c.ctx.Err() != nil {
			return nil
		}
		first.decode(&c.reader.walker, c.shareOf(first))
		c.reorder()
	}
	return nil
}

// reorder follows a change to the first run.
func (c *Cursor) reorder() {
	if c.runs[0].isEnded() {
		heap.Pop(&c.runs)
	} else if len(c.runs) > 1 {
		heap.Fix(&c.runs, 0)
	}
}

// shareOf divides the memory among the runs that are needed during a run's next stretch.
func (c *Cursor) shareOf(r *run) int64 {
	const leastShare = 16 << 10
	var needed int64
	for _, other := range c.runs {
		if other.nextTime() <= r.unread[0].End {
			needed++
		}
	}
	return max(c.reader.Memory/needed, leastShare)
}

type runHeap []*run

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(x any)   { *h = append(*h, x.(*run)) }

func (h runHeap) Less(i, j int) bool {
	a, b := h[i].nextTime(), h[j].nextTime()
	return a < b || a == b && h[i].order < h[j].order
}

func (h *runHeap) Pop() any {
	ended := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	ended.decoded = nil
	ended.data = nil
	return ended
}

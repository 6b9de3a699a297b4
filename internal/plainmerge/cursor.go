package plainmerge

import (
	"bytes"
	"cmp"
	"container/heap"
	"context"
	"slices"
	"unsafe"

	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A Point is a value that is neither null nor deleted, or a row of an aligned device.
type Point struct {
	Time int64
	tsfile.Value
	From *Series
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
		next := &run{series: Series{Series: s, Part: part}, order: order, unread: stretchesOf(s, within)}
		if len(next.unread) > 0 {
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
	p := first.ahead[0]
	first.ahead = first.ahead[1:]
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
		if len(first.ahead) > 0 {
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
	first := c.runs[0]
	if len(first.ahead) == 0 && len(first.unread) == 0 {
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

type run struct {
	series Series
	// order is the file's place in the order of overwrites.
	order int
	// ahead has the points that are decoded, and lies in buffer. unread has the times of the others.
	ahead, buffer []Point
	unread        []timerange.Range
}

// stretchPoints is about how many points of small chunks are decoded together.
const stretchPoints = 1 << 14

// stretchesOf divides the times of a series at gaps between its chunks, so that no chunk is read twice.
func stretchesOf(s *tsfile.Series, within timerange.Range) (stretches []timerange.Range) {
	var chunks []*tsfile.Statistics
	for i := range s.Chunks {
		stats := &s.Chunks[i].Stats
		if stats.Times().Overlaps(within) {
			chunks = append(chunks, stats)
		}
	}
	slices.SortFunc(chunks, func(a, b *tsfile.Statistics) int { return cmp.Compare(a.Start, b.Start) })
	var points int64
	for _, chunk := range chunks {
		times := chunk.Times().Intersect(within)
		last := len(stretches) - 1
		if last < 0 || points >= stretchPoints && times.Start > stretches[last].End {
			stretches = append(stretches, times)
			points = chunk.Count
		} else {
			stretches[last] = stretches[last].Union(times)
			points += chunk.Count
		}
	}
	return stretches
}

// decode reads the next stretch, or as much of it as fits in about that many bytes.
func (r *run) decode(walker *walk.Walker, room int64) {
	part := r.series.Part
	r.ahead = r.buffer[:0]
	defer func() { r.buffer = r.ahead }()
	for p, err := range walker.Points(part.Device, r.series.Series, walk.Selection{Times: r.unread[0]}) {
		if err != nil {
			part.Owner.Fail(err)
			r.unread = nil
			return
		}
		if room <= 0 && p.Time != r.ahead[len(r.ahead)-1].Time {
			r.unread[0].Start = p.Time
			return
		}
		// A copy does not keep the rest of the chunk in memory.
		p.Bytes = bytes.Clone(p.Bytes)
		r.ahead = append(r.ahead, Point{Time: p.Time, Value: p.Value, From: &r.series})
		room -= int64(unsafe.Sizeof(Point{})) + int64(len(p.Bytes))
	}
	r.unread = r.unread[1:]
}

// nextTime returns the time of the run's next point, or if that is not decoded a time that is no later.
func (r *run) nextTime() int64 {
	if len(r.ahead) > 0 {
		return r.ahead[0].Time
	}
	return r.unread[0].Start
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
	ended.ahead, ended.buffer = nil, nil
	return ended
}

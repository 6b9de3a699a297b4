package tsfile

import (
	"cmp"
	"container/heap"
	"iter"
	"slices"
)

// A Point is a series' value at one time. A time column has points with no value.
type Point struct {
	Time int64
	Value
	Null bool
}

// A Selection says which points of a series to read.
type Selection struct {
	From, To int64 // both included
	// Nulls adds a null point for each row in which an aligned column has no value.
	Nulls bool
	// Deleted, if not nil, returns a test for the times at which a chunk's values are deleted, or nil.
	Deleted func(*Chunk) func(t int64) bool
}

// Points yields a series in time order, whatever the order of its chunks. Points with the same time
// come in file order. It skips the chunks and pages that statistics rule out, mends what Rewrite
// can, and holds only the spans that overlap the current time.
func (r *Reader) Points(f *File, d *Device, s *Series, sel Selection) iter.Seq2[Point, error] {
	return func(yield func(Point, error) bool) {
		waiting := f.spansOf(d, s, sel)
		var active runHeap
		for len(waiting) > 0 || len(active) > 0 {
			if len(waiting) > 0 && (len(active) == 0 || waiting[0].start <= active[0].times[0]) {
				next := waiting[0]
				waiting[0], waiting = nil, waiting[1:]
				if err := r.decodeRun(f, next, sel); err != nil {
					yield(Point{}, err)
					return
				}
				if len(next.times) > 0 {
					heap.Push(&active, next)
				}
				continue
			}
			if !yield(active[0].pop(s.Type), nil) {
				return
			}
			if len(active[0].times) == 0 {
				heap.Pop(&active)
			} else if len(active) > 1 {
				heap.Fix(&active, 0)
			}
		}
	}
}

// A pointRun is one span of a series, and once decoded its selected points.
type pointRun struct {
	piece  Piece
	order  int
	start  int64
	times  []int64
	values []int64
	null   []bool
	data   []byte
}

func (p *pointRun) pop(t DataType) Point {
	point := Point{Time: p.times[0], Null: p.null[0]}
	if !point.Null && t != Vector {
		point.Value = t.ValueOf(p.values[0], p.data)
	}
	p.times, p.values, p.null = p.times[1:], p.values[1:], p.null[1:]
	return point
}

func (sel *Selection) touches(s Statistics) bool {
	return s.Count > 0 && s.Start <= sel.To && sel.From <= s.End
}

// spansOf returns the spans that can hold selected points, by their first time.
func (f *File) spansOf(d *Device, s *Series, sel Selection) []*pointRun {
	lead := s
	if s.Role == ValueColumn {
		lead = &d.Series[0]
	}
	extent := func(set []Span) Statistics {
		if sel.Nulls {
			return set[0].Stats
		}
		return set[len(set)-1].Stats
	}
	var runs []*pointRun
	for turn := range lead.Chunks {
		set := []Span{wholeChunk(lead, &lead.Chunks[turn])}
		if s != lead {
			set = append(set, wholeChunk(s, s.ChunkFor(turn)))
		}
		if !sel.touches(extent(set)) {
			continue
		}
		for _, part := range f.divide(set) {
			piece := Piece{Device: d, Columns: part}
			if d.Aligned() {
				piece.Time, piece.Columns = part[0], part[1:]
			}
			if sel.touches(extent(part)) {
				runs = append(runs, &pointRun{piece: piece, order: len(runs), start: extent(part).Start})
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b *pointRun) int { return cmp.Compare(a.start, b.start) })
	return runs
}

// Sound returns the column that Time or Column returned, rewritten if it has defects.
func (r *Reader) Sound(c *Column, err error) (*Column, error) {
	if err != nil {
		return nil, err
	}
	defects, err := r.Examine(c)
	if len(defects) > 0 {
		err = r.Rewrite(c)
	}
	return c, err
}

func (r *Reader) decodeRun(f *File, run *pointRun, sel Selection) error {
	p := &run.piece
	err := r.Load(f, &Batch{Pieces: []Piece{*p}})
	var c *Column
	if err == nil && p.Time.Chunk != nil {
		c, err = r.Sound(r.Time(p))
	}
	lead := c
	if err == nil && len(p.Columns) > 0 {
		c, err = r.Sound(r.Column(p, p.Columns[0]))
	}
	if err != nil {
		return err
	}
	if lead == nil {
		lead = c
	}
	var deleted func(int64) bool
	if sel.Deleted != nil && c.Chunk != nil {
		deleted = sel.Deleted(c.Chunk)
	}
	for i := range lead.Pages {
		if sel.touches(lead.Pages[i].Stats) {
			if err := r.decodeRunPage(run, c, i, sel, deleted); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reader) decodeRunPage(run *pointRun, c *Column, i int, sel Selection, deleted func(int64) bool) (err error) {
	var times, values []int64
	var present Bitmap
	nulls := sel.Nulls && c.Role == ValueColumn
	switch {
	case i < len(c.Pages) && sel.touches(c.Pages[i].Stats):
		page, stream, err := r.Decode(c, i)
		if err != nil {
			return err
		}
		times, present = page.Times, page.Bitmap
		values, run.data = appendValues(nil, run.data, c.Type, stream)
	case nulls:
		if times, err = r.RowTimes(i); err != nil {
			return err
		}
		present = present.Grown(len(times))
	}
	for row, t := range times {
		var value int64
		null := present != nil && !present.Has(row)
		if !null {
			value, values = values[0], values[1:]
			null = deleted != nil && deleted(t)
		}
		if sel.From <= t && t <= sel.To && (nulls || !null) {
			run.times, run.values, run.null = append(run.times, t), append(run.values, value), append(run.null, null)
		}
	}
	return nil
}

type runHeap []*pointRun

func (h runHeap) Len() int      { return len(h) }
func (h runHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(x any)   { *h = append(*h, x.(*pointRun)) }

func (h runHeap) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(h[i].times[0], h[j].times[0]), cmp.Compare(h[i].order, h[j].order)) < 0
}

func (h *runHeap) Pop() any {
	last := len(*h) - 1
	run := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return run
}

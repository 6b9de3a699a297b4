package walk

import (
	"cmp"
	"container/heap"
	"iter"
	"slices"

	"tsload/internal/encoding"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// A Point is a series' value at one time. A time column has points with no value.
type Point struct {
	Time int64
	tsfile.Value
	Null bool
}

// A Selection says which points of a series to read.
type Selection struct {
	Times timerange.Range
	// Nulls adds a null point for each row in which an aligned column has no value.
	Nulls bool
}

// Points yields a series in time order, whatever the order of its chunks. Points with the same time
// come in file order. Deletions are applied. It skips the chunks and pages that statistics rule out,
// and holds only the spans that overlap the current time.
func (w *Walker) Points(d *Device, s *tsfile.Series, sel Selection) iter.Seq2[Point, error] {
	return func(yield func(Point, error) bool) {
		waiting := d.runsOf(s, sel)
		var active runHeap
		for len(waiting) > 0 || len(active) > 0 {
			nextIsDue := len(waiting) > 0 && (len(active) == 0 || waiting[0].start <= active[0].times[0])
			if nextIsDue {
				next := waiting[0]
				waiting[0] = nil // so that its points can be freed
				waiting = waiting[1:]
				if err := w.decodeRun(next, sel); err != nil {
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

func (p *pointRun) pop(t tsfile.DataType) Point {
	point := Point{Time: p.times[0], Null: p.null[0]}
	if !point.Null && t != tsfile.Vector {
		point.Value = t.ValueOf(p.values[0], p.data)
	}
	p.times, p.values, p.null = p.times[1:], p.values[1:], p.null[1:]
	return point
}

// runsOf returns the spans that can hold selected points, by their first time.
func (d *Device) runsOf(s *tsfile.Series, sel Selection) []*pointRun {
	if d.Erases(s) {
		return nil
	}
	timed := s
	if s.Role == tsfile.ValueColumn {
		timed = &d.Series[0]
	}
	timesOf := func(segment tsfile.Segment) timerange.Range {
		if sel.Nulls {
			return segment.Rows().Times()
		}
		return segment[len(segment)-1].Stats.Times()
	}
	var runs []*pointRun
	for ordinal := range timed.Chunks {
		segment := tsfile.Segment{d.Whole(timed, &timed.Chunks[ordinal])}
		if s != timed {
			segment = append(segment, d.Whole(s, s.ChunkFor(ordinal)))
		}
		if !sel.Times.Overlaps(timesOf(segment)) {
			continue
		}
		for _, part := range Divide(segment) {
			if sel.Times.Overlaps(timesOf(part)) {
				runs = append(runs, &pointRun{piece: PieceOf(d, part), order: len(runs), start: timesOf(part).Start})
			}
		}
	}
	slices.SortStableFunc(runs, func(a, b *pointRun) int { return cmp.Compare(a.start, b.start) })
	return runs
}

func (w *Walker) decodeRun(run *pointRun, sel Selection) error {
	if err := w.Load(run.piece); err != nil {
		return err
	}
	// The first column has the times, and the last the values. They can be one.
	var timed, valued *Column
	for c, err := range w.Columns(&run.piece) {
		if err == nil {
			_, err = w.Repair(c, nil)
		}
		if err != nil {
			return err
		}
		timed = cmp.Or(timed, c)
		valued = c
	}
	for i := range timed.Pages {
		if !sel.Times.Overlaps(timed.Pages[i].Stats.Times()) {
			continue
		}
		if err := w.decodeRunPage(run, timed, valued, i, sel); err != nil {
			return err
		}
	}
	return nil
}

func (w *Walker) decodeRunPage(run *pointRun, timed, valued *Column, i int, sel Selection) error {
	var times, values []int64
	if i < len(valued.Pages) && sel.Times.Overlaps(valued.Pages[i].Stats.Times()) {
		page, err := w.Decode(valued, i)
		if err != nil {
			return err
		}
		times = page.Times
		values, run.data = valued.Type.AppendValues(nil, run.data, page.Values, page.Data)
	}
	if !sel.Nulls || valued == timed {
		for k, t := range times {
			run.add(t, values[k], false, sel)
		}
		return nil
	}

	rows, err := w.RowTimes(i)
	if err != nil {
		return err
	}
	for _, kept := range Kept(nil, rows, encoding.Range{To: len(rows)}, timed.Deleted) {
		for _, t := range rows[kept.From:kept.To] {
			if len(times) == 0 || times[0] != t {
				run.add(t, 0, true, sel)
				continue
			}
			run.add(t, values[0], false, sel)
			times, values = times[1:], values[1:]
		}
	}
	return nil
}

func (p *pointRun) add(t, value int64, null bool, sel Selection) {
	if sel.Times.Contains(t) {
		p.times = append(p.times, t)
		p.values = append(p.values, value)
		p.null = append(p.null, null)
	}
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
	(*h)[last] = nil
	*h = (*h)[:last]
	return run
}

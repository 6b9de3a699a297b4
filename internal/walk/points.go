package walk

import (
	"cmp"
	"container/heap"
	"iter"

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
		if d.Erases(s) {
			return
		}
		order := d.orderOf(s, sel.Nulls)
		waiting := order.around(sel.Times)
		var runs runHeap
		for len(waiting) > 0 || len(runs) > 0 {
			nextIsDue := len(waiting) > 0 && (len(runs) == 0 || order.timesOf(waiting[0]).Start <= runs[0].nextTime())
			if nextIsDue {
				runs.addChunk(order, waiting[0], sel)
				waiting = waiting[1:]
				continue
			}
			first := runs[0]
			if len(first.times) > 0 {
				if !yield(first.pop(s.Type), nil) {
					return
				}
			} else if err := w.decodeRun(first, sel); err != nil {
				yield(Point{}, err)
				return
			}
			if len(first.times) == 0 && first.isLastDecoded {
				heap.Pop(&runs)
			} else if len(runs) > 1 {
				heap.Fix(&runs, 0)
			}
		}
	}
}

// A pointRun is one span of a series, and the selected points that are decoded of it.
type pointRun struct {
	piece Piece
	// These give its place in the file.
	ordinal int32
	part    int
	// nextPage is the first that is not decoded, and no time of it is before start.
	nextPage      int
	start         int64
	isLastDecoded bool

	times  []int64
	values []int64
	null   []bool
	data   []byte
}

// maxRunText is how much text a run decodes ahead, since pages of it can be compressed to almost nothing.
const maxRunText = 4 << 20

// nextTime returns the time of the next point, or if that is not decoded a time that is no later.
func (p *pointRun) nextTime() int64 {
	if len(p.times) > 0 {
		return p.times[0]
	}
	return p.start
}

func (p *pointRun) pop(t tsfile.DataType) Point {
	point := Point{Time: p.times[0], Null: p.null[0]}
	if !point.Null && t != tsfile.Vector {
		point.Value = t.ValueOf(p.values[0], p.data)
	}
	p.times, p.values, p.null = p.times[1:], p.values[1:], p.null[1:]
	return point
}

// addChunk adds the spans of a chunk that can hold selected points.
func (h *runHeap) addChunk(order *chunkOrder, ordinal int32, sel Selection) {
	if !sel.Times.Overlaps(order.timesOf(ordinal)) {
		return
	}
	for i, part := range Divide(order.segment(ordinal)) {
		times := part[len(part)-1].Stats.Times()
		if sel.Nulls {
			times = part.Rows().Times()
		}
		if sel.Times.Overlaps(times) {
			heap.Push(h, &pointRun{piece: PieceOf(order.device, part), ordinal: ordinal, part: i, start: times.Start})
		}
	}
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
	// A point that was yielded may still refer to the old bytes.
	run.data = nil
	for i := run.nextPage; i < len(timed.Pages); i++ {
		times := timed.Pages[i].Stats.Times()
		if !sel.Times.Overlaps(times) {
			continue
		}
		if len(run.data) >= maxRunText {
			run.nextPage, run.start = i, times.Start
			return nil
		}
		if err := w.decodeRunPage(run, timed, valued, i, sel); err != nil {
			return err
		}
	}
	run.isLastDecoded = true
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
	return cmp.Or(cmp.Compare(h[i].nextTime(), h[j].nextTime()), cmp.Compare(h[i].ordinal, h[j].ordinal), cmp.Compare(h[i].part, h[j].part)) < 0
}

func (h *runHeap) Pop() any {
	last := len(*h) - 1
	run := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return run
}

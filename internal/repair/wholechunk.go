package repair

import (
	"cmp"
	"slices"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/tsfile"
)

// A wholeChunk is all the points of a non-aligned chunk, in the order written.
type wholeChunk struct {
	reader        tsfile.Reader
	column        *tsfile.Column
	times, values []int64
	data          []byte
	// disorder is the first time that does not rise, or nil.
	disorder *fault.Error
	// byWriter says that a flipped bit does not explain it.
	byWriter bool
}

// read fails unless the chunk is as a writer that takes any order of times leaves it.
func (w *wholeChunk) read(span tsfile.Span) (err error) {
	w.times, w.values, w.data = w.times[:0], w.values[:0], w.data[:0]
	w.disorder = nil
	w.byWriter = false
	if err := w.reader.Load(slices.Values([]*tsfile.Span{&span})); err != nil {
		return err
	}
	w.column, err = w.reader.UncheckedColumn(span)
	if err != nil {
		return err
	}
	c := w.column
	stated := tsfile.SummarizePages(c.Type, c.Pages)
	if err := c.CheckIndexed(&stated); err != nil {
		return err
	}
	for i := range c.Pages {
		if err := w.addPage(&c.Pages[i]); err != nil {
			return err
		}
		if len(w.times) > tsfile.MaxUndividedRows || len(w.data) > 8*tsfile.MaxPageSize {
			return c.Fault(fault.Limit, c.Chunk.Offset, "the chunk is too large to be sorted")
		}
		w.byWriter = w.byWriter || i > 0 && !follows(c.Pages[i].Stats.Times(), c.Pages[i-1].Stats.Times())
	}
	return nil
}

func (w *wholeChunk) addPage(p *tsfile.Page) error {
	r, c := &w.reader, w.column
	body, err := r.Body(c, p)
	if err != nil {
		return err
	}
	times, err := r.DecodeUncheckedTimes(c, p, tsfile.StandardTime, body.Times)
	if err != nil {
		return err
	}
	if !endsFit(p.Stats, times) {
		return c.Fault(fault.Statistics, p.Offset, "the statistics do not fit the page's times")
	}
	w.byWriter = w.byWriter || fallsWithinABlock(times)
	for _, t := range times {
		n := len(w.times)
		if w.disorder == nil && n > 0 && t <= w.times[n-1] {
			w.disorder = c.Fault(fault.TimeOrder, p.Offset,
				"time %d follows time %d, as Apache's Java library allowed up to 0.12, but readers need times that rise", t, w.times[n-1])
		}
		w.times = append(w.times, t)
	}
	stream, err := DecodeAnyDialect(r, c, p, body.Values)
	if err != nil {
		return err
	}
	if err := c.CheckValues(p, stream); err != nil {
		return err
	}
	w.values, w.data = c.Type.AppendValues(w.values, w.data, stream.Values, stream.Data)
	return nil
}

// endsFit reports whether statistics can be the least first time and the greatest last time of some tablets
// that make up a page. Times so far apart that their difference nearly overflows come from a flipped sign.
func endsFit(stats tsfile.Statistics, times []int64) bool {
	spread := uint64(slices.Max(times)) - uint64(slices.Min(times))
	return stats.Start <= times[0] && slices.Contains(times, stats.Start) &&
		stats.End >= times[len(times)-1] && slices.Contains(times, stats.End) && spread < 1<<62
}

// fallsWithinABlock reports whether a time fails to rise within a block. A block that has only one time
// counts only if it is the last, which the statistics vouch for: a flipped bit can turn a step into 0.
func fallsWithinABlock(times []int64) bool {
	for from := 0; from < len(times); {
		to := from + 1
		rises, constant := true, true
		for ; to < len(times) && !encoding.StartsBlock(to); to++ {
			rises = rises && times[to] > times[to-1]
			constant = constant && times[to] == times[to-1]
		}
		if !rises && (!constant || to == len(times)) {
			return true
		}
		from = to
	}
	return false
}

// sorted returns the points as chunks whose times rise. Chunk k has the k-th point of each time, so every
// point is kept, and the one written last is in the latest chunk, where it wins.
//
//	written   5a 1b 5c 3d 5e
//	chunks    1b 3d 5a | 5c | 5e
func (w *wholeChunk) sorted() ([]tsfile.EncodedChunk, error) {
	byTime := make([]int32, len(w.times))
	for i := range byTime {
		byTime[i] = int32(i)
	}
	slices.SortFunc(byTime, func(a, b int32) int { return cmp.Or(cmp.Compare(w.times[a], w.times[b]), cmp.Compare(a, b)) })
	var pointsOfChunk [][]int32
	k := 0
	for i, point := range byTime {
		k++
		if i == 0 || w.times[point] != w.times[byTime[i-1]] {
			k = 0
		}
		if k == len(pointsOfChunk) {
			pointsOfChunk = append(pointsOfChunk, nil)
		}
		pointsOfChunk[k] = append(pointsOfChunk[k], point)
	}
	chunks := make([]tsfile.EncodedChunk, len(pointsOfChunk))
	out := tsfile.ChunkWriter{Coder: w.reader.Coder()}
	for k, points := range pointsOfChunk {
		out.Reset(ExactFormat(w.column.Format), w.column.Series.Name)
		if err := w.encode(&out, points); err != nil {
			return nil, err
		}
		chunks[k], _ = out.Finish(nil)
	}
	return chunks, nil
}

// encode ends pages about where Apache's writer does.
func (w *wholeChunk) encode(out *tsfile.ChunkWriter, points []int32) error {
	const pagePoints, pageText = 10_000, 64 << 10
	isText := w.column.Type.Kind() == encoding.Bytes
	var times, values []int64
	text := 0
	for i, point := range points {
		times = append(times, w.times[point])
		values = append(values, w.values[point])
		if isText {
			text += len(encoding.Deref(w.data, w.values[point]))
		}
		if len(times) < pagePoints && text < pageText && i < len(points)-1 {
			continue
		}
		if err := out.EncodePage(times, nil, values, w.data); err != nil {
			return err
		}
		times, values = times[:0], values[:0]
		text = 0
	}
	return nil
}

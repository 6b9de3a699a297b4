package tsfile

// A chunk above either of the large limits is worked on in spans of about the small ones, so that
// neither memory nor parallelism depends on how large a writer let its chunks grow. The limits are
// constants because they shape the outputs of a split.
const (
	largeChunkSize, largeChunkRows = 4 << 20, 1 << 21
	spanSize, spanRows             = 1 << 20, 1 << 19
)

// divide returns a chunk set as one or more sets of spans over the same rows. It leaves whole a set
// with anything wrong, for the Reader to report or mend.
func (f *File) divide(set []Span) [][]Span {
	large := set[0].Stats.Count > largeChunkRows
	for _, s := range set {
		large = large || s.to-s.from > largeChunkSize
	}
	if large && !set[0].Chunk.OnePage {
		if parts := f.divideAtPages(set); parts != nil {
			return parts
		}
	}
	return [][]Span{set}
}

// divideAtPages walks the page headers of all the chunks in step.
func (f *File) divideAtPages(set []Span) [][]Span {
	walks := make([]pageWalk, len(set))
	for i, s := range set {
		walks[i] = pageWalk{window: window{file: f, end: s.to}, whole: s, from: s.from, at: s.from}
	}
	var parts [][]Span
	for lead := &walks[0]; lead.at < lead.whole.to; {
		rows, ok := lead.step()
		if !ok || rows.Count == 0 {
			return nil
		}
		full := lead.part.Count >= spanRows
		for i := range walks {
			w := &walks[i]
			if i > 0 && w.whole.to > w.whole.from {
				if values, ok := w.step(); !ok || !values.within(rows) {
					return nil
				}
			}
			full = full || w.at-w.from >= spanSize
		}
		if full || lead.at == lead.whole.to {
			part := make([]Span, len(set))
			for i := range walks {
				part[i] = walks[i].endSpan()
			}
			parts = append(parts, part)
		}
	}
	for _, w := range walks {
		if w.at != w.whole.to || w.whole.Stats.Check(&w.total) != "" {
			return nil
		}
	}
	return parts
}

func (s Statistics) within(rows Statistics) bool {
	return s.Count == 0 || s.Count <= rows.Count && rows.Start <= s.Start && s.End <= rows.End
}

type pageWalk struct {
	window
	whole       Span
	from, at    int64 // of the open span, and of the next page
	part, total Summary
}

// step passes one page, and returns its statistics.
func (w *pageWalk) step() (Statistics, bool) {
	if w.at >= w.whole.to || w.whole.Chunk.OnePage {
		return Statistics{}, false
	}
	page, err := w.pageHeader(&w.whole.Chunk.Place, w.at)
	if err != nil {
		return Statistics{}, false
	}
	w.at = page.End
	if page.Stats.Count > 0 {
		if w.total.Count > 0 && page.Stats.Start <= w.total.End {
			return Statistics{}, false
		}
		m := page.Stats.Clone().Summary(w.whole.Series.Type)
		w.part.Merge(m)
		w.total.Merge(m)
	}
	return page.Stats, true
}

func (w *pageWalk) endSpan() Span {
	s := w.whole
	s.from, s.to = w.from, w.at
	w.part.Type = s.Series.Type
	s.Stats, _ = w.part.store(nil)
	w.from, w.part = w.at, Summary{}
	return s
}

package salvage

import (
	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// prove gives the chunk its statistics, once all of it has decoded and agrees with its page headers.
// For a value chunk, the piece has its time chunk.
func (s *scanner) prove(p *walk.Piece, series *tsfile.Series, chunk *tsfile.Chunk) (err error) {
	w := &s.walker
	span := p.Device.Whole(series, chunk)
	if err := w.Load(*p, walk.Piece{Columns: []tsfile.Span{span}}); err != nil {
		return err
	}
	// A lone value page is summarized with the times of its time chunk.
	for time, err := range w.Columns(p) {
		if err == nil {
			_, err = w.Repair(time, nil)
		}
		if err != nil {
			return err
		}
	}
	chunk.Stats, err = s.outline(span)
	if err != nil {
		return err
	}

	if series.Role == tsfile.TimeColumn {
		p.Time = p.Device.Whole(series, chunk)
	} else {
		p.Columns = []tsfile.Span{p.Device.Whole(series, chunk)}
	}
	for c, err := range w.Columns(p) {
		if err != nil {
			return err
		}
		repaired, err := w.Repair(c, nil)
		switch {
		case err != nil:
			return err
		case c.Chunk != chunk:
			continue
		case repaired.Misstated != nil:
			return repaired.Misstated
		}
		if c.Type.IsFloat() && chunk.Encoding == encoding.RLBE && !chunk.OnePage {
			s.noteRLBE(c.Column)
		}
		misstated, err := decodePages(w, c)
		if misstated != nil {
			return misstated
		}
		if err != nil {
			return err
		}
	}
	doubtful, err := s.mayBeZeroed(chunk)
	if !doubtful {
		return err
	}
	return s.file.Damaged(chunk.Offset, "this chunk ends in zeros that cannot be told from those that a power cut leaves")
}

// decodePages decodes a repaired column up to the first page that fails. misstated is the first whose
// statistics do not fit its values.
func decodePages(w *walk.Walker, c *walk.Column) (misstated *fault.Error, err error) {
	for i := range c.Pages {
		if c.Pages[i].IsEmpty() {
			continue
		}
		page, err := w.Decode(c, i)
		if err != nil {
			return misstated, err
		}
		if misstated == nil {
			misstated = page.Check()
		}
	}
	return misstated, nil
}

// noteRLBE learns which meaning float RLBE has from a chunk with page statistics. Only the old one is
// rewritten, and a page of equal values reads alike in both.
func (s *scanner) noteRLBE(c *tsfile.Column) {
	s.oldRLBE = s.oldRLBE || c.Encoding != encoding.RLBE
	for _, p := range c.Pages {
		m := p.Stats.Summary(c.Type)
		if c.Encoding == encoding.RLBE && !m.Min.Equal(m.Max) {
			s.newRLBE = true
		}
	}
}

// outline returns the statistics that the index would have had for a chunk.
func (s *scanner) outline(span tsfile.Span) (tsfile.Statistics, error) {
	t := span.Series.Type
	// Until a lone page is decoded its count is unknown, but a count of none would be refused.
	span.Stats = tsfile.NoStatistics(t)
	span.Stats.Count = 1
	c, err := s.walker.UncheckedColumn(span)
	if err != nil {
		return tsfile.Statistics{}, err
	}
	var total tsfile.Summary
	if span.Chunk.OnePage && len(c.Pages) == 1 && !c.Pages[0].IsEmpty() {
		total, err = s.summarizeLonePage(c)
	} else {
		total = tsfile.SummarizePages(t, c.Pages)
	}
	if err != nil {
		return tsfile.Statistics{}, err
	}
	stats, _ := total.Store(nil)
	return stats, nil
}

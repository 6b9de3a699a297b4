package salvage

import (
	"tsload/internal/encoding"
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
	if chunk.Stats, err = s.outline(span); err != nil {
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
		if err := s.decodePages(c); err != nil {
			return err
		}
	}
	doubtful, err := s.mayBeZeroed(chunk)
	if !doubtful {
		return err
	}
	return s.file.Damaged(chunk.Offset, "this chunk ends in zeros that cannot be told from those that a power cut leaves")
}

func (s *scanner) decodePages(c *walk.Column) error {
	for i := range c.Pages {
		if c.Pages[i].IsEmpty() {
			continue
		}
		page, err := s.walker.Decode(c, i)
		if err != nil {
			return err
		}
		if err := page.Check(); err != nil {
			return err
		}
	}
	return nil
}

// noteRLBE learns which meaning float RLBE has from a chunk with page statistics. Only the old one is
// rewritten, and a page of equal values reads alike in both.
func (s *scanner) noteRLBE(c *tsfile.Column) {
	s.oldRLBE = s.oldRLBE || c.Encoding != encoding.RLBE
	for _, p := range c.Pages {
		if m := p.Stats.Summary(c.Type); c.Encoding == encoding.RLBE && !m.Min.Equal(m.Max) {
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
	total := tsfile.Summary{Type: t}
	if span.Chunk.OnePage && len(c.Pages) == 1 && !c.Pages[0].IsEmpty() {
		if total, err = s.summarizeLonePage(c); err != nil {
			return tsfile.Statistics{}, err
		}
	} else {
		for _, p := range c.Pages {
			if p.Stats.Count > 0 {
				total.Merge(p.Stats.Summary(t))
			}
		}
	}
	stats, _ := total.Store(nil)
	return stats, nil
}

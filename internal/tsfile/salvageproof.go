package tsfile

import (
	"tsload/internal/encoding"
)

// prove gives the chunk its statistics, once all of it has decoded and agrees with its page headers.
func (s *salvager) prove(p *Piece, series *Series, chunk *Chunk) error {
	r := &s.reader
	p.Columns = []Span{wholeChunk(series, chunk)}
	if err := r.Load(s.file, &Batch{Pieces: []Piece{*p}}); err != nil {
		return err
	}
	if series.Role == ValueColumn {
		if _, err := r.Sound(r.Time(p)); err != nil {
			return err
		}
	}
	var err error
	if chunk.Stats, err = s.outline(p.Device, p.Columns[0]); err != nil {
		return err
	}
	var c *Column
	if span := wholeChunk(series, chunk); series.Role == TimeColumn {
		c, err = r.Sound(r.Time(&Piece{Device: p.Device, Time: span}))
	} else {
		c, err = r.Sound(r.Column(p, span))
	}
	if err != nil {
		return err
	}
	if c.Misstated != nil {
		return c.Misstated
	}
	if c.Type.isFloat() && chunk.Encoding == encoding.RLBE && !chunk.OnePage {
		s.noteRLBE(c)
	}
	for i := range c.Pages {
		if c.Pages[i].IsEmpty() {
			continue
		}
		page, values, err := r.Decode(c, i)
		if err != nil {
			return err
		}
		if wrong := page.CheckValues(values); wrong != nil {
			return wrong
		}
	}
	if doubtful, err := s.mayBeZeroed(chunk); !doubtful {
		return err
	}
	return s.file.damaged(chunk.Offset, "this chunk ends in zeros that cannot be told from those that a power cut leaves")
}

// noteRLBE learns which meaning float RLBE has from a chunk with page statistics. Only the old one is
// rewritten, and a page of equal values reads alike in both.
func (s *salvager) noteRLBE(c *Column) {
	s.oldRLBE = s.oldRLBE || c.Encoding != encoding.RLBE
	for _, p := range c.Pages {
		if m := p.Stats.Summary(c.Type); c.Encoding == encoding.RLBE && !m.min.Equal(m.max) {
			s.newRLBE = true
		}
	}
}

// outline returns the statistics that the index would have had for a chunk.
func (s *salvager) outline(d *Device, span Span) (Statistics, error) {
	r, t := &s.reader, span.Series.Type
	c := &Column{Span: span, Format: span.Chunk.Format, Device: d, path: s.file.Path}
	if !c.Compression.Supported() || !c.Codec().Supported() {
		return Statistics{}, c.unsupported()
	}
	// Until a lone page is decoded its count is unknown, but a count of none would be refused.
	c.Stats = NoStatistics(t)
	c.Stats.Count = 1
	if err := c.readPages(r.bytesOf(span)); err != nil {
		return Statistics{}, err
	}
	total := Summary{Type: t}
	if span.Chunk.OnePage && len(c.Pages) == 1 && !c.Pages[0].IsEmpty() {
		var err error
		if total, err = s.summarizeLonePage(c); err != nil {
			return Statistics{}, err
		}
	} else {
		for _, p := range c.Pages {
			if p.Stats.Count > 0 {
				total.Merge(p.Stats.Summary(t))
			}
		}
	}
	stats, _ := total.store(nil)
	return stats, nil
}

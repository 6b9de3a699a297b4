package repair

import (
	"math"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/tsfile"
)

// hasDialects reports whether Apache's writers have meant different things by this codec.
func hasDialects(f tsfile.Format) bool {
	if f.Encoding == encoding.Sprintz {
		return f.Type.Kind() == encoding.Int64 || f.Type == tsfile.Double
	}
	return f.Type.IsFloat() && (f.Encoding == encoding.TS2Diff || f.Encoding == encoding.RLBE)
}

func examineDialect(r *tsfile.Reader, c *tsfile.Column) (*fault.Error, error) {
	if c.Role == tsfile.TimeColumn || !hasDialects(c.Format) && c.Encoding != encoding.GorillaV1 {
		return nil, nil
	}
	for i := range c.Pages {
		p := &c.Pages[i]
		if p.Stats.Count == 0 {
			continue
		}
		if c.Encoding == encoding.GorillaV1 {
			if math.IsNaN(p.Stats.Summary(c.Type).Sum) {
				return c.Fault(fault.GorillaNaN, p.Offset, "the GORILLA_V1 page may hold a NaN, after which Apache's reader returns wrong values"), nil
			}
			continue
		}
		body, err := r.Body(c, p)
		if err != nil {
			return nil, err
		}
		codec, err := valueCodec(r, c, p, body.Values)
		if err != nil {
			return nil, err
		}
		switch {
		case codec.Dialect == encoding.FloatDeltas:
			return c.Fault(fault.OldRLBE, p.Offset, "the floats are in the RLBE of Apache's Java writer before 2.1, which later readers get wrong"), nil
		case codec.Dialect == encoding.WideProducts:
			return c.Fault(fault.WideSprintz, p.Offset, "the values are in the SPRINTZ of Apache's C++ writer, which Java misreads"), nil
		case codec.Dialect != encoding.Standard:
			return c.Fault(fault.OldFloatLayout, p.Offset, "the floats are in a TS_2DIFF layout of Apache's C++ writer before 2.5, which Java misreads or rejects"), nil
		}
	}
	return nil, nil
}

// valueCodec returns how a page's values are encoded. Dialects share an encoding's id, so the
// structure of the stream and then the statistics must tell them apart.
func valueCodec(r *tsfile.Reader, c *tsfile.Column, p *tsfile.Page, values []byte) (encoding.Codec, error) {
	codec := c.Codec()
	var room [3]encoding.Dialect
	dialects := append(room[:0], encoding.Standard)
	switch {
	case !hasDialects(c.Format):
	case c.Encoding == encoding.TS2Diff:
		dialects = encoding.Dialects(room[:0], codec.Kind, values, int(p.Stats.Count))
	case c.Encoding == encoding.RLBE:
		dialects = append(dialects, encoding.FloatDeltas)
	default:
		dialects = append(dialects, encoding.WideProducts)
	}
	if len(dialects) == 1 && dialects[0] == encoding.Standard {
		return codec, nil
	}
	for _, codec.Dialect = range dialects {
		stream, err := r.DecodeValues(c, p, codec, values)
		if err != nil {
			return codec, err
		}
		found := tsfile.Summarize(c.Type, p.Stats.Start, p.Stats.End, stream.Values, nil)
		// A dialect that rounds cannot be asked to match.
		scaled := c.Encoding == encoding.TS2Diff && codec.Dialect != encoding.BareBits
		nearlyFits := codec.Dialect == encoding.FloatDeltas && nearlyEndsWith(p.Stats, &found)
		if scaled || nearlyFits || p.Stats.Check(&found) == "" {
			return codec, nil
		}
	}
	switch {
	case c.Encoding == encoding.Sprintz:
		// It drops the top bit of a large step, in either dialect.
		return c.Codec(), nil
	case codec.Dialect == encoding.BareBits:
		return codec, c.LostValues(p)
	}
	return codec, c.Fault(fault.Damaged, p.Offset, "the page's %v values fit no known layout", c.Encoding)
}

// nearlyEndsWith allows for the rounding that adding up float differences causes.
func nearlyEndsWith(s tsfile.Statistics, found *tsfile.Summary) bool {
	stored := s.Summary(found.Type)
	unit := 0x1p-52
	if found.Type == tsfile.Float {
		unit = 0x1p-23
	}
	off := math.Abs(found.Type.Number(stored.Last) - found.Type.Number(found.Last))
	tooFar := off > 4*float64(s.Count)*unit*stored.Magnitude() // false for a NaN
	return !tooFar || math.IsInf(off, 0)
}

// examineSteps fails on values that Apache's C++ writer never stored: where the steps of a TS_2DIFF
// block spanned half the range of its integers, it kept only the first value. Statistics tell which
// pages reach that far, and only those are decoded.
func examineSteps(r *tsfile.Reader, c *tsfile.Column) (*fault.Error, error) {
	if c.Encoding != encoding.TS2Diff || c.Role == tsfile.TimeColumn {
		return nil, nil
	}
	quarter := 0x1p62
	kind := c.Type.Kind()
	if kind == encoding.Int32 || kind == encoding.Float32 {
		quarter = 0x1p30
	}
	if c.Type.IsFloat() {
		quarter /= 100 // that writer keeps two decimal digits
	}
	for i := range c.Pages {
		p := &c.Pages[i]
		if p.Stats.Count < 3 {
			continue
		}
		stored := p.Stats.Summary(c.Type)
		spread := c.Type.Number(stored.Max) - c.Type.Number(stored.Min)
		if spread < 0.99*quarter && !math.IsNaN(stored.Sum) {
			continue
		}
		body, err := r.Body(c, p)
		if err != nil {
			return nil, err
		}
		stream, err := DecodeAnyDialect(r, c, p, body.Values)
		if err != nil {
			return nil, err
		}
		found := tsfile.Summarize(c.Type, p.Stats.Start, p.Stats.End, stream.Values, nil)
		explained := p.Stats.Check(&found) == "" || c.Type.IsFloat() && roundsTo(&stored, &found)
		if !explained && stream.HasFallingBlock() {
			return nil, c.LostValues(p)
		}
	}
	return nil, nil
}

// roundsTo reports whether scaling explains the difference in the last value. So does a value that
// is too large for a whole number, which Java's older writers clamp.
func roundsTo(m, found *tsfile.Summary) bool {
	last := m.Type.Number(m.Last)
	size := math.Abs(last)
	tooFar := math.Abs(last-m.Type.Number(found.Last)) > 0.5+size*0x1p-20 // false for a NaN
	clamped := size >= 0x1p63 || m.Type == tsfile.Float && size >= 0x1p31
	return !tooFar || clamped
}

// DecodeAnyDialect decodes a page's values in whichever dialect they are.
func DecodeAnyDialect(r *tsfile.Reader, c *tsfile.Column, p *tsfile.Page, values []byte) (*encoding.Stream, error) {
	codec, err := valueCodec(r, c, p, values)
	if err != nil {
		return nil, err
	}
	return r.DecodeValues(c, p, codec, values)
}

package tsfile

import "tsload/internal/encoding"

// HasFloatOverflow reports whether a page of scaled floats has a form that Apache's libraries added
// in 2.0, for values too large to scale.
func (r *Reader) HasFloatOverflow(c *Column) (bool, error) {
	if !c.ScalesFloats() {
		return false, nil
	}
	for i := range c.Pages {
		if c.Pages[i].Stats.Count == 0 {
			continue
		}
		body, err := r.decompress(c, &c.Pages[i])
		if err != nil {
			return false, err
		}
		// The first number is the count of decimal digits, or one of two markers just below 2^31.
		if in := (cursor{data: body.Values}); in.size() >= 1<<31-2 {
			return true, nil
		}
	}
	return false, nil
}

// ScalesFloats reports whether floats are stored as scaled integers.
func (f Format) ScalesFloats() bool {
	return f.Type.isFloat() && (f.Encoding == encoding.RLE || f.Encoding == encoding.TS2Diff)
}

// CommonEncoding returns an encoding that is exact for the type, and that every release reads.
func (t DataType) CommonEncoding() encoding.Encoding {
	switch t.Kind() {
	case encoding.Float32, encoding.Float64:
		return encoding.Gorilla
	case encoding.Int32, encoding.Int64:
		return encoding.TS2Diff
	default:
		return encoding.Plain
	}
}

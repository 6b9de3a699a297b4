package tsfile

// A Body is the parts of a decompressed page.
//
//	non-aligned:  uvar size of the time stream,  time stream,  value stream
//	time:         time stream
//	value:        i32 rows,  (rows+7)/8 bytes of bitmap,  value stream of the non-null rows
type Body struct {
	Times  []byte
	Rows   int
	Bitmap Bitmap
	Values []byte
}

func (c *cursor) body(role Role) Body {
	var b Body
	switch role {
	case TimeColumn:
		return Body{Times: c.data}
	case ValueColumn:
		b.Rows = int(c.i32())
		if b.Rows < 0 || b.Rows > MaxPagePoints {
			c.failf("it claims %d rows", b.Rows)
		}
		b.Bitmap = c.bytes((b.Rows + 7) / 8)
	default:
		b.Times = c.bytes(c.size())
	}
	b.Values = c.bytes(c.left())
	return b
}

func (b *Body) appendTo(dst []byte, role Role) []byte {
	switch role {
	case TimeColumn:
		return append(dst, b.Times...)
	case ValueColumn:
		dst = append(appendI32(dst, int32(b.Rows)), b.Bitmap...)
	default:
		dst = append(appendSize(dst, len(b.Times)), b.Times...)
	}
	return append(dst, b.Values...)
}

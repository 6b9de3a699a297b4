package tsfile

import (
	"tsload/internal/compression"
	"tsload/internal/encoding"
)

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

	// Whole is the page that it is a part of, or nil. These say what the streams have of that page's.
	Whole                     *WholePage
	CopiedTimes, CopiedValues encoding.Copy
}

// A WholePage is one that is being cut into parts.
type WholePage struct {
	compressed compression.Page
	// These are where the streams are in its body.
	timesAt, valuesAt int
}

// streamsAt returns where the streams are in a body of that size. They end it.
func (b *Body) streamsAt(size int, role Role) (times, values int) {
	switch role {
	case TimeColumn:
		return 0, size
	case ValueColumn:
		return 0, size - len(b.Values)
	default:
		return size - len(b.Values) - len(b.Times), size - len(b.Values)
	}
}

// copies returns what the body, which has that size, has of its whole page.
func (b *Body) copies(size int, role Role) (copies [2]compression.Copy) {
	timesAt, valuesAt := b.streamsAt(size, role)
	if role != ValueColumn {
		copies[0] = compression.Copy{From: b.Whole.timesAt + b.CopiedTimes.From, At: timesAt + b.CopiedTimes.At, Size: b.CopiedTimes.Size}
	}
	if role != TimeColumn {
		copies[1] = compression.Copy{From: b.Whole.valuesAt + b.CopiedValues.From, At: valuesAt + b.CopiedValues.At, Size: b.CopiedValues.Size}
	}
	return copies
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

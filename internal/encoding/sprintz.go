package encoding

import (
	"encoding/binary"
	"math/bits"
)

// SPRINTZ is a list of independent blocks, each led by a byte h:
//
//	h >= 0x80   a short block of h&0x7f values, 1 to 8: an RLE package for integers, a GORILLA stream for floats
//	h <  0x80   a full block of nine: the first (a uvarint for Int32, otherwise W bits), then eight fields of h bits
//
// A field holds a residual e, which is a value less its prediction: 2e-1 if e is positive, otherwise -2e. That
// overflows for large residuals, so a full block cannot hold every list of values.
//
// A slice is encoded again, with a short block wherever a full one would not be exact. Apache's readers take short
// blocks anywhere.
const (
	sprintzShort  = 0x80
	sprintzFields = 8
)

// A predictor extrapolates the last difference by a factor that it learns from the signs of the residuals.
type predictor struct {
	width       width
	value       int64 // the last one
	delta       int64 // from the one before
	accumulator int32 // the factor, in fixed point; it has 32 bits at both widths
	wide        bool  // the WideProducts dialect
}

func (p *predictor) predict() int64 {
	if p.width == 32 {
		return p.value + int64(p.accumulator>>2*int32(p.delta)>>8)
	}
	high, low := p.product()
	if p.wide {
		return p.value + (high<<48 | int64(uint64(low)>>16))
	}
	return p.value + low>>16
}

// product is the signed 128-bit product behind a 64-bit prediction. Java keeps only its low half.
func (p *predictor) product() (high, low int64) {
	factor := int64(p.accumulator >> 3)
	h, l := bits.Mul64(uint64(factor), uint64(p.delta))
	// Mul64 is unsigned: each negative operand has added the other to the high half.
	return int64(h) - factor>>63&p.delta - p.delta>>63&factor, int64(l)
}

// isAmbiguous reports whether Java and C++ may disagree on the next prediction.
func (p *predictor) isAmbiguous() bool {
	high, low := p.product()
	return p.width == 64 && high != low>>63
}

// learn moves on to the next value.
func (p *predictor) learn(value, residual int64) {
	if residual > 0 {
		p.accumulator += int32(p.delta)
	} else {
		p.accumulator -= int32(p.delta)
	}
	p.delta = value - p.value
	p.value = value
}

func (s *Stream) decodeSprintz(n int) error {
	if n > 5*len(s.Data) {
		return tooShort(s.Data, n)
	}
	out := resize(&s.Values, n)
	in := cursor{data: s.Data}
	done := 0
	for in.left() > 0 {
		start := in.at
		header := in.byte()
		count := 1 + sprintzFields
		if header >= sprintzShort {
			count = int(header - sprintzShort)
		}
		switch {
		case !isSprintzHeader(header, s.codec.Kind.width()):
			return malformed(start, "%#x is not a block header", header)
		case count > n-done:
			return tooMany(start, n)
		case header < sprintzShort:
			readFullSprintz(&in, out[done:done+count], uint(header), s.codec)
		default:
			if err := s.readShortSprintz(&in, out[done:done+count]); err != nil {
				return err
			}
		}
		done += count
	}
	return in.finish(done, n)
}

// isSprintzHeader reports whether a byte gives a possible field size, or a possible count for a short block.
func isSprintzHeader(header byte, w width) bool {
	if header < sprintzShort {
		return width(header) <= w
	}
	return header > sprintzShort && header <= sprintzShort+sprintzFields
}

func readFullSprintz(in *cursor, out []int64, size uint, c Codec) {
	kind := c.Kind
	w := kind.width()
	if kind == Int32 {
		out[0] = w.wrap(int64(in.uvarint(32)))
	} else {
		out[0] = in.integer(w)
	}
	fields := in.data[in.at:]
	in.take(int(size)) // eight fields of size bits
	if in.err != nil {
		return
	}
	p := predictor{width: w, value: out[0], wide: c.Dialect == WideProducts}
	if kind.isFloat() {
		p.value = w.canonical(p.value)
	}
	out = out[1:]
	unpack(out, fields, size)
	for i, field := range out {
		twice := -field
		if field&1 != 0 {
			twice = field + 1
		}
		residual := w.wrap(twice) / 2
		out[i] = w.wrap(p.predict() + residual)
		p.learn(out[i], residual)
	}
}

func (s *Stream) readShortSprintz(in *cursor, out []int64) error {
	kind := s.codec.Kind
	w := kind.width()
	if kind.isFloat() {
		r := xorReader{bitReader: bitReader{data: in.data, pos: 8 * uint(in.at)}, width: w}
		out[0] = w.wrap(int64(r.read(uint(w))))
		if err := r.readValues(out[1:], out[0]); err != nil {
			return err
		}
		err := r.readEnd(out[len(out)-1], kind, len(out))
		in.at = r.at()
		return err
	}
	s.runs.reset()
	s.runs.scanPackage(in, w, len(out))
	if in.err != nil {
		return in.err
	}
	if s.runs.count != len(out) {
		return wrongCount(in.at, s.runs.count, len(out))
	}
	s.runs.end(in.at)
	s.runs.expand(out, in.data, w)
	return nil
}

func appendSprintz(dst []byte, values []int64, kind Kind) []byte {
	for len(values) > 0 {
		var full bool
		dst, full = appendFullSprintz(dst, values, kind)
		if full {
			values = values[1+sprintzFields:]
			continue
		}
		count := min(len(values), sprintzFields)
		if kind.isFloat() {
			dst, count = appendShortFloats(dst, values[:count], kind)
		} else {
			dst = append(dst, sprintzShort+byte(count))
			dst = appendRLE(dst, values[:count], kind.width())
		}
		values = values[count:]
	}
	return dst
}

// appendShortFloats writes a short block of as many of the values as it can, and returns their number. The codes must
// not end on a byte boundary: the C++ reader would leave the byte of padding unread, and take it for the next block.
func appendShortFloats(dst []byte, values []int64, kind Kind) ([]byte, int) {
	for count := len(values); count > 0; count-- {
		out := xorWriter{bitWriter: bitWriter{buf: append(dst, sprintzShort+byte(count))}, width: kind.width()}
		out.writeValues(values[:count])
		out.writeXOR(values[count-1] ^ endValue(kind))
		if out.used%8 != 0 {
			return out.finish(), count
		}
	}
	// One value and a code with the widest window always end inside a byte.
	out := xorWriter{bitWriter: bitWriter{buf: append(dst, sprintzShort+1)}, width: kind.width()}
	out.writeValues(values[:1])
	out.writeWindow(xorWindow{length: uint(out.width)})
	out.write(out.width.unsigned(values[0]^endValue(kind)), uint(out.width))
	return out.finish(), 1
}

// appendFullSprintz writes the first nine values as a full block, if they are there and would come back exactly.
func appendFullSprintz(dst []byte, values []int64, kind Kind) ([]byte, bool) {
	w := kind.width()
	if len(values) <= sprintzFields {
		return dst, false
	}
	if kind.isFloat() && w.isNaN(values[0]) {
		return dst, false // a reader would predict from the canonical NaN instead
	}
	var fields [sprintzFields]int64
	all := int64(1) // fields have at least one bit
	p := predictor{width: w, value: values[0]}
	for i := range fields {
		residual := w.wrap(values[i+1] - p.predict())
		limit := w.maxInt() / 2
		overflows := residual > limit || residual < -limit
		if overflows || p.isAmbiguous() {
			return dst, false
		}
		fields[i] = max(2*residual-1, -2*residual)
		all |= fields[i]
		p.learn(values[i+1], residual)
	}
	size := w.bitLen(all)
	dst = append(dst, byte(size))
	if kind == Int32 {
		dst = binary.AppendUvarint(dst, w.unsigned(values[0]))
	} else {
		dst = w.append(dst, values[0])
	}
	return appendPacked(dst, fields[:], size), true
}

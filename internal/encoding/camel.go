package encoding

import (
	"encoding/binary"
	"math"
	"slices"
)

// CAMEL is a list of blocks: a zigzag varint number of bits, those bits, and padding to a byte boundary. The first
// value takes 64 bits. Each later one is a sign bit and then its magnitude in one of two forms:
//
//	0  code                       a GORILLA code for the XOR with the previous signed value
//	1  number  k-1  0  number     the change in the integer part, then a fraction of k digits; k-1 has 4 bits
//	1  number  k-1  1  k bits  number
//	                              the same for a fraction r of at least 5^k: the number is r mod 5^k, and the bits
//	                              turn the top of the mantissa of 1 + number/10^k into that of 1 + r/10^k
//
// A number is zigzag, in groups of seven bits from the low end, each followed by a bit that announces another.
//
// A slice is encoded again. It uses a decimal form only where that decodes to exactly the value, so nothing is rounded.
const (
	camelMaxDigits = 10
	mantissaBits   = 52
)

// decimal is a magnitude in a form that starts with 1.
type decimal struct {
	integer   int64  // the integer part itself, not its change
	digits    uint   // k
	corrected bool   // the form has the k bits
	top       uint64 // those bits
	fraction  int64  // the last number
}

// float returns the magnitude, rounded to its digits.
func (d decimal) float() float64 {
	// The conversions keep the compiler from fusing operations that Java rounds one by one.
	power := math.Pow10(int(d.digits))
	fraction := float64(d.fraction) / power
	if d.corrected {
		fraction = math.Float64frombits(math.Float64bits(fraction+1)^d.top<<(mantissaBits-d.digits)) - 1
	}
	v := (float64(float64(d.integer)*power) + float64(javaRound(float64(fraction*power)))) / power
	if d.integer < 0 {
		return -v
	}
	return v
}

// javaRound sends ties up.
func javaRound(f float64) int64 {
	floor := math.Floor(f)
	if f-floor >= 0.5 {
		floor++
	}
	return javaTruncate(floor)
}

// javaTruncate saturates, and gives 0 for NaN.
func javaTruncate(f float64) int64 {
	switch {
	case math.IsNaN(f):
		return 0
	case f >= math.MaxInt64:
		return math.MaxInt64
	case f <= math.MinInt64:
		return math.MinInt64
	}
	return int64(f)
}

func (s *Stream) decodeCamel(n int) error {
	if n > 3*len(s.Data) {
		return tooShort(s.Data, n)
	}
	s.Values = slices.Grow(s.Values, n)
	in := cursor{data: s.Data}
	for in.left() > 0 {
		start := in.at
		size := in.varint(32)
		emptyStream := size == 0 && n == 0
		if size < 64 && !emptyStream {
			in.failAt(start, "a block cannot have %d bits", size)
		}
		from := 8 * uint(in.at)
		in.take(int((size + 7) / 8))
		if in.err == nil && size > 0 {
			if err := s.readCamelBlock(from, from+uint(size), n); err != nil {
				return err
			}
		}
	}
	return in.finish(len(s.Values), n)
}

// readCamelBlock adds the values between two bit positions to s.Values, which may not grow beyond n.
func (s *Stream) readCamelBlock(from, to uint, n int) error {
	const w = width(64)
	r := xorReader{bitReader: bitReader{data: s.Data, pos: from}, width: w}
	v := int64(r.read(64))
	integer := javaTruncate(w.float(v))
	for r.pos <= to {
		if len(s.Values) == n {
			return tooMany(r.at(), n)
		}
		s.Values = append(s.Values, v)
		if r.pos == to {
			return nil
		}
		head := r.read(2) // the sign, then the form
		if head&1 == 0 {
			xor, ok := r.next()
			if !ok {
				return badWindow(&r.bitReader)
			}
			v = w.canonical(v) ^ xor
		} else {
			d, ok := readDecimal(&r.bitReader, integer)
			if !ok {
				return malformed(r.at(), "a decimal has too many digits")
			}
			v = w.floatBits(d.float())
			integer = d.integer
		}
		// Java applies the sign by multiplying, which makes a NaN quiet and leaves its sign alone.
		if w.isNaN(v) {
			v |= w.nan()
		} else {
			v ^= int64(head >> 1 << 63)
		}
	}
	return malformed(int(to/8), "a value runs past the end of its block")
}

func readDecimal(r *bitReader, previousInteger int64) (decimal, bool) {
	change, changeOK := readCamelNumber(r)
	head := r.read(5)
	d := decimal{integer: previousInteger + change, digits: uint(head>>1) + 1, corrected: head&1 != 0}
	if d.corrected {
		d.top = r.read(d.digits)
	}
	var fractionOK bool
	d.fraction, fractionOK = readCamelNumber(r)
	return d, changeOK && fractionOK && d.digits <= camelMaxDigits
}

func readCamelNumber(r *bitReader) (int64, bool) {
	var u uint64
	for shift := 0; shift < 64; shift += 7 {
		group := r.read(8)
		u |= group >> 1 << shift
		if group&1 == 0 {
			return unzigzag(u), true
		}
	}
	return 0, false
}

func writeCamelNumber(w *bitWriter, v int64) {
	u := uint64(v<<1 ^ v>>63) // zigzag
	for ; u >= 0x80; u >>= 7 {
		w.write(u&0x7f<<1|1, 8)
	}
	w.write(u<<1, 8)
}

// toDecimal finds the shortest decimal form that decodes to exactly the magnitude.
func toDecimal(magnitude float64) (decimal, bool) {
	fives := int64(1) // 5^digits
	for digits := uint(1); digits < camelMaxDigits && magnitude > 0; digits++ {
		fives *= 5
		tens := fives << digits
		power := float64(tens)
		scaled := math.Round(magnitude * power)
		if scaled >= 1e10 {
			break
		}
		if scaled/power != magnitude {
			continue
		}
		fraction := int64(scaled) % tens
		d := decimal{
			integer:   int64(scaled) / tens,
			digits:    digits,
			corrected: fraction >= fives,
			fraction:  fraction % fives,
		}
		difference := math.Float64bits(float64(fraction)/power+1) ^ math.Float64bits(float64(d.fraction)/power+1)
		d.top = difference >> (mantissaBits - digits)
		return d, d.float() == magnitude
	}
	return decimal{}, false
}

func appendCamel(dst []byte, values []int64) []byte {
	const w = width(64)
	for len(values) > 0 {
		start := len(dst)
		out := xorWriter{bitWriter: bitWriter{buf: dst}, width: w}
		out.write(uint64(values[0]), 64)
		integer := javaTruncate(w.float(values[0]))
		count := 1
		// Only the first value of a block is sure to keep the payload of a NaN, so a NaN that has one starts a block.
		for ; count < len(values) && w.canonical(values[count]) == values[count]; count++ {
			sign := uint64(values[count]) >> 63
			magnitude := values[count] & math.MaxInt64
			d, ok := toDecimal(w.float(magnitude))
			change := d.integer - integer
			if !ok || change != int64(int32(change)) {
				out.write(sign<<1, 2)
				out.writeXOR(w.canonical(values[count-1]) ^ magnitude)
				continue
			}
			out.write(sign<<1|1, 2)
			writeDecimal(&out.bitWriter, d, integer)
			integer = d.integer
		}
		var buffer [binary.MaxVarintLen64]byte
		size := binary.AppendVarint(buffer[:0], int64(8*(len(out.buf)-start))+int64(out.used))
		dst = slices.Insert(out.finish(), start, size...)
		values = values[count:]
	}
	return dst
}

func writeDecimal(w *bitWriter, d decimal, previousInteger int64) {
	writeCamelNumber(w, d.integer-previousInteger)
	w.write(uint64(d.digits-1), 4)
	if d.corrected {
		w.write(1<<d.digits|d.top, 1+d.digits)
	} else {
		w.write(0, 1)
	}
	writeCamelNumber(w, d.fraction)
}

package encoding

import "math/bits"

// GORILLA_V1 starts with the first value, little-endian. Each later one is a code for its XOR with the one before:
//
//	0                         no difference
//	10  bits                  the window runs from the highest to the lowest set bit of the previous value
//	11  lead  length  bits    lead has 5 bits, or 6 if W is 64; length has one more
//
// Windows are as in GORILLA. The canonical NaN follows in the same way, and then zero bits up to a byte boundary.
//
// A slice is encoded again.

// windowOf returns the smallest window that holds the set bits of v.
func windowOf(v int64, w width) xorWindow {
	if v == 0 {
		return xorWindow{}
	}
	top := w.bitLen(v)
	return xorWindow{lead: uint(w) - top, length: top - uint(bits.TrailingZeros64(uint64(v)))}
}

func swapBytes(v uint64, w width) uint64 { return bits.ReverseBytes64(v) >> w.spare() }

func (s *Stream) decodeGorillaV1(n int) error {
	if n > 8*len(s.Data) {
		return tooShort(s.Data, n)
	}
	w := s.codec.Kind.width()
	r := bitReader{data: s.Data}
	v := w.wrap(int64(swapBytes(r.read(uint(w)), w)))
	// Each round keeps a value and reads the next, so the last round reads the end value.
	for i := range resize(&s.Values, n) {
		s.Values[i] = v
		if r.read(1) == 0 {
			continue
		}
		window := windowOf(v, w)
		if r.read(1) == 1 {
			window.lead = uint(r.read(w.log()))
			window.length = uint(r.read(w.log() + 1))
		}
		end := window.lead + window.length
		if window.length == 0 || end > uint(w) {
			return badWindow(&r)
		}
		v ^= w.wrap(int64(r.read(window.length) << (uint(w) - end)))
	}
	if err := readEnding(&r, v == w.nan(), -r.pos%8, n); err != nil {
		return err
	}
	return r.checkUsedUp(n)
}

func appendGorillaV1(dst []byte, values []int64, w width) []byte {
	out := bitWriter{buf: dst}
	out.write(swapBytes(w.unsigned(values[0]), w), uint(w))
	for i, previous := range values {
		v := w.nan()
		if i+1 < len(values) {
			v = values[i+1]
		}
		if v == previous {
			out.write(0, 1)
			continue
		}
		window := windowOf(previous, w)
		needed := windowOf(previous^v, w)
		fits := needed.lead >= window.lead && needed.lead+needed.length <= window.lead+window.length
		if fits {
			out.write(0b10, 2)
		} else {
			window = needed
			out.write(uint64((0b11<<w.log()|window.lead)<<(w.log()+1)|window.length), 3+2*w.log())
		}
		out.write(w.unsigned(previous^v)>>(uint(w)-window.lead-window.length), window.length)
	}
	return out.finish()
}

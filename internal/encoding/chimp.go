package encoding

import "math/bits"

// CHIMP is a bit stream. The first value takes W bits. Value j is kept in slot j mod 2W of a ring, and each later
// value is a code for an XOR:
//
//	00  slot                        the value in that slot
//	01  slot  lead  length  bits    XOR with the value in that slot; a length of 0 means W
//	10  bits                        XOR with the previous value; the bits are all below the lead of the last 11
//	11  lead  bits                  the same with a new lead
//
// lead has 3 bits and indexes chimpLeads; length has 5 bits, or 6 if W is 64; slot has one more. The stream ends as
// GORILLA does.
//
// A slice is encoded again, since its codes could refer to slots that were filled before it.

// chimpLeads is the numbers of leading zeros that a code can state.
var chimpLeads = [8]uint{0, 8, 12, 16, 18, 20, 22, 24}

// chimpMaxRing is the number of slots if W is 64.
const chimpMaxRing = 128

func (s *Stream) decodeChimp(n int) error {
	if n > 4*len(s.Data) {
		return tooShort(s.Data, n)
	}
	w := s.codec.Kind.width()
	slotSize := w.log() + 1
	r := bitReader{data: s.Data}
	var ring [chimpMaxRing]int64
	var length uint // of the bits of a 10 code, or 0 while there can be none
	v := w.wrap(int64(r.read(uint(w))))
	// Each round keeps a value and reads the next, so the last round reads the end value.
	for i := range resize(&s.Values, n) {
		s.Values[i] = v
		ring[i&(2*int(w)-1)] = v
		head := bitsAt(r.data, r.pos)
		switch head >> 62 {
		case 0b00:
			v = ring[head>>(62-slotSize)]
			r.pos += 2 + slotSize
			continue
		case 0b01:
			r.pos += 2
			v = ring[r.read(slotSize)]
			lead := chimpLeads[r.read(3)]
			size := uint(r.read(w.log())-1)&uint(w-1) + 1 // 0 becomes W
			if lead+size > uint(w) {
				return badWindow(&r)
			}
			v ^= w.wrap(int64(r.read(size) << (uint(w) - lead - size)))
			length = 0
			continue
		case 0b10:
			r.pos += 2
		case 0b11:
			length = uint(w) - chimpLeads[head>>59&7]
			r.pos += 5
		}
		if length == 0 {
			return badWindow(&r)
		}
		v ^= w.wrap(int64(r.read(length)))
	}
	if err := readEnding(&r, v == endValue(s.codec.Kind), 8-r.pos%8, n); err != nil {
		return err
	}
	return r.checkUsedUp(n)
}

// chimpLead returns the index of the largest lead that the W-bit xor has room for.
func chimpLead(xor uint64, w width) uint {
	zeros := uint(w) - uint(bits.Len64(xor))
	if zeros < 16 {
		return max(zeros/4, 1) - 1
	}
	return min(zeros/2-5, 7)
}

// appendChimp does not search the ring. It keeps a table from the low bits of a value, its key, to the slot that last
// got a value with that key, and tries that slot alone. If the slot has been overwritten since, its key differs, and
// the previous value serves instead.
func appendChimp(dst []byte, values []int64, kind Kind) []byte {
	w := kind.width()
	slotSize := w.log() + 1
	// A slot pays off when its value shares this many low bits with the new one.
	keyMask := uint64(1)<<(2*slotSize) - 1
	var ring [chimpMaxRing]uint64
	var slotOfKey [chimpMaxRing * chimpMaxRing]uint8
	var length uint // as in decodeChimp

	out := bitWriter{buf: dst}
	out.write(w.unsigned(values[0]), uint(w))
	for i := range values {
		previous := w.unsigned(values[i])
		v := w.unsigned(endValue(kind))
		if i+1 < len(values) {
			v = w.unsigned(values[i+1])
		}
		slot := uint8(i & (2*int(w) - 1))
		ring[slot] = previous
		slotOfKey[previous&keyMask] = slot

		slot = slotOfKey[v&keyMask]
		xor := v ^ ring[slot]
		switch {
		case xor == 0: // code 00
			out.write(uint64(slot), 2+slotSize)
			length = 0
		case xor&keyMask == 0: // code 01
			lead := chimpLead(xor, w)
			trail := uint(bits.TrailingZeros64(xor))
			size := uint(w) - chimpLeads[lead] - trail
			out.write(uint64(((1<<slotSize|uint(slot))<<3|lead)<<w.log()|size), 5+slotSize+w.log())
			out.write(xor>>trail, size)
			length = 0
		default:
			xor = v ^ previous
			lead := chimpLead(xor, w)
			if length == uint(w)-chimpLeads[lead] {
				out.write(0b10, 2)
			} else {
				length = uint(w) - chimpLeads[lead]
				out.write(uint64(0b11<<3|lead), 5)
			}
			out.write(xor, length)
		}
	}
	out.write(0, 1) // the padding is never empty
	return out.finish()
}

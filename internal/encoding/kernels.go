package encoding

import "encoding/binary"

// shiftBytes fills dst, a whole number of words, from src less its first shift (0 to 7) bits. src is longer than dst.
func shiftBytes(dst, src []byte, shift uint) {
	shift &= 7
	for len(dst) >= 8 && len(src) >= 9 {
		binary.BigEndian.PutUint64(dst, binary.BigEndian.Uint64(src)<<shift|uint64(src[8])<<shift>>8)
		dst, src = dst[8:], src[8:]
	}
}

// unpack fills out with the fields of size bits at the start of src.
func unpack(out []int64, src []byte, size uint) {
	for i := range out {
		out[i] = int64(bitsAt(src, uint(i)*size) >> (64 - size))
	}
}

// unpackDeltas fills out with the running sum, from previous, of step plus each field of size bits.
func unpackDeltas(out []int64, src []byte, size uint, previous, step int64, w width) {
	unpack(out, src, size)
	for i, field := range out {
		previous += step + field
		out[i] = w.wrap(previous)
	}
}

func fill(out []int64, v int64) {
	for i := range out {
		out[i] = v
	}
}

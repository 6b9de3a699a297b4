package parquetfile

import "encoding/binary"

// maxWidthInWord is the widest value that lies within 8 bytes, whichever bit it starts at.
const maxWidthInWord = 57

// unpack fills dst with values of width bits, starting with the one at index first. The low bits of a byte come first.
// The caller has checked that packed holds them.
func unpack(dst []uint64, packed []byte, first, width int) {
	if width == 0 {
		clear(dst)
		return
	}
	mask := ^uint64(0) >> (64 - width)
	bit := uint(first * width)
	done := 0
	if width <= maxWidthInWord {
		for ; done < len(dst) && bit/8+8 <= uint(len(packed)); done++ {
			dst[done] = binary.LittleEndian.Uint64(packed[bit/8:bit/8+8]) >> (bit % 8) & mask
			bit += uint(width)
		}
	}
	for ; done < len(dst); done++ {
		var window [9]byte
		copy(window[:], packed[bit/8:])
		low := binary.LittleEndian.Uint64(window[:]) >> (bit % 8)
		high := uint64(window[8]) << (64 - bit%8)
		dst[done] = (low | high) & mask
		bit += uint(width)
	}
}

// littleEndian reads an integer of up to 8 bytes.
func littleEndian(data []byte) (n uint64) {
	for i, b := range data {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func fill[T any](dst []T, value T) {
	for i := range dst {
		dst[i] = value
	}
}

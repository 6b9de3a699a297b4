package compression

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy"
)

// A Snappy body is one raw block: a varint of the size, then elements. The low two bits of an element's first byte
// give its kind, and the upper six, t, a length:
//
//	0  t+1 literals; from t = 60, the count less one is in the next t-59 bytes, little-endian
//	1  a match of 4 + t&7 bytes; the distance is t>>3 << 8 | the next byte
//	2  a match of t+1 bytes; the distance is in the next two bytes, little-endian
//	3  the same with four bytes
const (
	snappyMaxRatio    = 22
	snappyLongLiteral = 60

	snappyLiterals  = 0 // the first two kinds
	snappyNearMatch = 1
)

func compressSnappy(dst, src []byte) []byte {
	bound := s2.MaxEncodedLen(len(src))
	dst = slices.Grow(dst, bound)
	body := s2.EncodeSnappy(dst[len(dst):len(dst)+bound], src)
	return dst[:len(dst)+len(body)]
}

// storeSnappy writes all of src as one element of literals.
func storeSnappy(dst, src []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(src)))
	last := len(src) - 1
	switch {
	case last >= snappyLongLiteral:
		extra := (bits.Len(uint(last)) + 7) / 8
		dst = append(dst, byte(snappyLongLiteral-1+extra)<<2)
		for i := range extra {
			dst = append(dst, byte(last>>(8*i)))
		}
	case last >= 0:
		dst = append(dst, byte(last)<<2)
	}
	return append(dst, src...)
}

func decompressSnappy(dst, src []byte, size int) ([]byte, error) {
	declared, err := snappy.DecodedLen(src)
	if err != nil {
		return nil, err
	}
	if err := checkSize(declared, size); err != nil {
		return nil, err
	}
	if err := checkRatio(src, size, snappyMaxRatio); err != nil {
		return nil, err
	}
	dst = slices.Grow(dst, size)
	end := len(dst) + size
	// The lenient decoder also takes the extensions of S2, and would pass a page that Apache's readers refuse.
	_, err = snappy.DecodeStrict(dst[len(dst):end:end], src)
	return dst[:end], err
}

// peekSnappy decodes elements until it has n bytes. It gives up on anything irregular.
func peekSnappy(dst, src []byte, size, n int) ([]byte, bool) {
	declared, at := binary.Uvarint(src)
	if at <= 0 || declared != uint64(size) {
		return nil, false
	}
	start, end := len(dst), len(dst)+n
	for src = src[at:]; len(dst) < end && len(src) > 0; {
		kind := src[0] & 3
		t := int(src[0] >> 2)
		// The extra bytes after the first hold the operand: a count of literals less one, or a distance.
		extra := [...]int{max(0, t-snappyLongLiteral+1), 1, 2, 4}[kind]
		if extra >= len(src) {
			return nil, false
		}
		var operand uint64
		for i, b := range src[1 : 1+extra] {
			operand |= uint64(b) << (8 * i)
		}
		src = src[1+extra:]
		if kind == snappyLiterals {
			if extra == 0 {
				operand = uint64(t)
			}
			literals := int(min(operand+1, uint64(end-len(dst))))
			if literals > len(src) {
				return nil, false
			}
			dst = append(dst, src[:literals]...)
			src = src[literals:]
			continue
		}
		length := t + 1
		if kind == snappyNearMatch {
			length = 4 + t&7
			operand |= uint64(t>>3) << 8
		}
		if operand == 0 || operand > uint64(len(dst)-start) {
			return nil, false
		}
		dst = appendMatch(dst, int(operand), min(length, end-len(dst)))
	}
	return dst, len(dst) == end
}

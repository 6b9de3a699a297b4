package encoding

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// ZIGZAG is one or more packages:
//
//	uvarint  length of the values in bytes
//	uvarint  count
//	values   a zigzag varint each
//
// A slice is encoded again, as one package.

func (s *Stream) decodeZigzag(n int) error {
	if n > len(s.Data) {
		return tooShort(s.Data, n)
	}
	out := resize(&s.Values, n)
	in := cursor{data: s.Data}
	done := 0
	for in.left() > 0 {
		start := in.at
		length := in.uvarint(32)
		count := in.uvarint(32)
		if count > uint64(n-done) {
			return tooMany(start, n)
		}
		if count == 0 && n > 0 {
			in.failAt(start, "a package is empty")
		}
		first := in.at
		readVarints(&in, out[done:done+int(count)], s.codec.Kind.width())
		if uint64(in.at-first) != length {
			in.failAt(start, "a package of %d bytes says it has %d", in.at-first, length)
		}
		done += int(count)
	}
	return in.finish(done, n)
}

func appendZigzag(dst []byte, values []int64) []byte {
	start := len(dst)
	dst = appendVarints(dst, values)
	return insertUvarints(dst, start, len(dst)-start, len(values))
}

// readVarints fills out with zigzag varints.
//
// Their lengths vary at random, so the fast path has no branch that depends on one. It loads eight bytes, finds the
// first whose high bit is clear, and drops those after it. Three steps then close the gaps between the groups of seven
// bits: within pairs of bytes, within fours, and within the word. The cursor takes what that cannot: a longer varint,
// one near the end of the data, and a malformed one.
func readVarints(in *cursor, out []int64, w width) {
	data, at := in.data, in.at
	largest := w.unsigned(-1)
	allowed := uint64(0x8080808080808080) // the bytes at which a varint may end
	if w == 32 {
		allowed &= 1<<(8*binary.MaxVarintLen32) - 1
	}
	for i := range out {
		if at+8 <= len(data) {
			word := binary.LittleEndian.Uint64(data[at : at+8])
			lastBytes := ^word & allowed
			word &= (lastBytes - 1) ^ lastBytes
			word = word&0x007f007f007f007f | word&0x7f007f007f007f00>>1
			word = word&0x00003fff00003fff | word&0x3fff00003fff0000>>2
			word = word&0x000000000fffffff | word&0x0fffffff00000000>>4
			if lastBytes != 0 && word <= largest {
				out[i] = unzigzag(word)
				at += bits.TrailingZeros64(lastBytes)/8 + 1
				continue
			}
		}
		in.at = at
		out[i] = in.varint(w)
		if in.err != nil {
			return
		}
		at = in.at
	}
	in.at = at
}

func appendVarints(dst []byte, values []int64) []byte {
	for _, v := range values {
		dst = binary.AppendVarint(dst, v)
	}
	return dst
}

// insertUvarints puts a header of up to two numbers in front of the body that starts at dst[at].
func insertUvarints(dst []byte, at int, numbers ...int) []byte {
	header := make([]byte, 0, 2*binary.MaxVarintLen64)
	for _, number := range numbers {
		header = binary.AppendUvarint(header, uint64(number))
	}
	return slices.Insert(dst, at, header...)
}

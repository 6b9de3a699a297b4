package encoding

import (
	"encoding/binary"
	"slices"
)

// ZIGZAG is one or more packages:
//
//	uvarint  length of the values in bytes
//	uvarint  count
//	values   a zigzag varint each

func (s *Stream) decodeZigzag(n int) error {
	if n > len(s.Data) {
		return tooShort(s.Data, n)
	}
	out := resize(&s.Values, n)
	in := cursor{data: s.Data}
	done := 0
	for in.left() > 0 {
		start := in.at
		length, count := in.uvarint(32), in.uvarint(32)
		if count > uint64(n-done) {
			return wrongCount(start, n+1, n)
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
func readVarints(in *cursor, out []int64, w width) {
	data, at := in.data, in.at
	for i := range out {
		if at+2 <= len(data) {
			// One or two bytes, told apart without a branch.
			if pair := uint64(binary.LittleEndian.Uint16(data[at:])); pair&0x8080 != 0x8080 {
				long := pair >> 7 & 1
				out[i] = unzigzag(pair&0x7f | pair>>8<<7&-long)
				at += 1 + int(long)
				continue
			}
		}
		in.at = at
		if out[i] = in.varint(w); in.err != nil {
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

// insertUvarints puts up to two header fields in front of the body that starts at dst[at].
func insertUvarints(dst []byte, at int, fields ...int) []byte {
	header := make([]byte, 0, 2*binary.MaxVarintLen64)
	for _, field := range fields {
		header = binary.AppendUvarint(header, uint64(field))
	}
	return slices.Insert(dst, at, header...)
}

package compression

import (
	"errors"
	"slices"

	"github.com/pierrec/lz4/v4"
)

// An LZ4 body is one raw block, without frame or length. It is a list of sequences, the last of which stops after its
// literals. A sequence is some literal bytes, and then a match: a copy of output from some distance back.
//
//	u8     the token: literal count << 4 | match length - 4
//	bytes  if the count is 15: added to it, up to and including the first that is not 255
//	bytes  literals
//	u16    match distance, little-endian
//	bytes  if the length field is 15: added to it in the same way
const (
	lz4MaxRatio     = 255
	lz4LongCount    = 15
	lz4MinMatch     = 4
	lz4LastLiterals = 5  // a block ends with at least this many
	lz4LastMatch    = 12 // no match starts closer to the end
)

var errLZ4 = errors.New("is malformed, or holds more bytes than the page header says")

// storeLZ4 writes all of src as the literals of one sequence.
func storeLZ4(dst, src []byte) []byte {
	return appendLZ4Literals(slices.Grow(dst, lz4.CompressBlockBound(len(src))), src, 0)
}

// appendLZ4Literals writes a sequence up to the end of its literals. matchField is its match length less lz4MinMatch.
func appendLZ4Literals(dst, literals []byte, matchField int) []byte {
	dst = append(dst, byte(min(len(literals), lz4LongCount)<<4|min(matchField, lz4LongCount)))
	return append(appendLZ4Count(dst, len(literals)), literals...)
}

// appendLZ4Count writes the bytes, if any, that extend a count from a token.
func appendLZ4Count(dst []byte, count int) []byte {
	for rest := count - lz4LongCount; rest >= 0; rest -= 255 {
		dst = append(dst, byte(min(rest, 255)))
	}
	return dst
}

func decompressLZ4(dst, src []byte, size int) ([]byte, error) {
	// The library's assembly crashes on a nil destination.
	if size == 0 {
		if string(src) != "\x00" {
			return nil, errLZ4
		}
		return dst, nil
	}
	if err := checkRatio(src, size, lz4MaxRatio); err != nil {
		return nil, err
	}
	dst = slices.Grow(dst, size)
	end := len(dst) + size
	n, err := lz4.UncompressBlock(src, dst[len(dst):end:end])
	if err != nil {
		return nil, errLZ4
	}
	return dst[:end], checkSize(n, size)
}

// peekLZ4 decodes sequences until it has n bytes. It gives up on anything irregular.
func peekLZ4(dst, src []byte, n int) ([]byte, bool) {
	start, end := len(dst), len(dst)+n
	for len(dst) < end && len(src) > 0 {
		token := int(src[0])
		var literals, match int
		literals, src = lz4Count(token>>4, src[1:])
		literals = min(literals, end-len(dst))
		if literals > len(src) {
			return nil, false
		}
		dst = append(dst, src[:literals]...)
		src = src[literals:]
		if len(dst) == end || len(src) < 2 {
			break
		}
		distance := int(src[0]) | int(src[1])<<8
		if distance == 0 || distance > len(dst)-start {
			return nil, false
		}
		match, src = lz4Count(token&15, src[2:])
		dst = appendMatch(dst, distance, min(match+lz4MinMatch, end-len(dst)))
	}
	return dst, len(dst) == end
}

// lz4Count adds the bytes that extend a count from a token, and returns what follows them.
func lz4Count(count int, src []byte) (int, []byte) {
	for more := count == lz4LongCount; more && len(src) > 0; src = src[1:] {
		count += int(src[0])
		more = src[0] == 255
	}
	return count, src
}

// appendMatch copies in pieces, because a match may overlap its own output.
func appendMatch(dst []byte, distance, length int) []byte {
	from := len(dst) - distance
	for length > 0 {
		piece := min(length, len(dst)-from)
		dst = append(dst, dst[from:from+piece]...)
		length -= piece
	}
	return dst
}

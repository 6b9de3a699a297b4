package tsfile

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A Bitmap has one bit for each row of a value page, set where the row has a value. Row i is bit
// 0x80 >> i%8 of byte i/8. Its methods take half-open ranges of rows.
type Bitmap []byte

// Has reports whether row i has a value.
func (b Bitmap) Has(i int) bool { return b[i>>3]&(0x80>>(i&7)) != 0 }

// Set marks row i as having a value.
func (b Bitmap) Set(i int) { b[i>>3] |= 0x80 >> (i & 7) }

// wordBits is how many rows fit in a 64-bit load from any bit position.
const wordBits = 56

// word returns up to wordBits rows from the range, the first in the highest bit.
func (b Bitmap) word(from, to int) uint64 {
	var w uint64
	rest := b[from/8:]
	if len(rest) >= 8 {
		w = binary.BigEndian.Uint64(rest)
	} else {
		for i, x := range rest {
			w |= uint64(x) << (56 - 8*i)
		}
	}
	return w << (from & 7) &^ (^uint64(0) >> (min(to-from, wordBits) & 63))
}

// Count returns how many of the rows have a value.
func (b Bitmap) Count(from, to int) int {
	n := 0
	if to-from >= 128 {
		// From the next whole byte on, words need no shifting.
		head := (from + 7) &^ 7
		n = bits.OnesCount64(b.word(from, head))
		whole := b[head/8 : to/8]
		for ; len(whole) >= 16; whole = whole[16:] {
			n += bits.OnesCount64(binary.LittleEndian.Uint64(whole)) + bits.OnesCount64(binary.LittleEndian.Uint64(whole[8:]))
		}
		from = 8 * (to/8 - len(whole))
	}
	for ; from < to; from += wordBits {
		n += bits.OnesCount64(b.word(from, to))
	}
	return n
}

// Bounds returns the first and the last of the rows that have a value, of which there must be one.
func (b Bitmap) Bounds(from, to int) (first, last int) {
	for first = from; b.word(first, to) == 0; {
		first += wordBits
	}
	first += bits.LeadingZeros64(b.word(first, to))
	for ; ; to -= wordBits {
		start := max(first, to-wordBits)
		w := b.word(start, to)
		if w != 0 {
			return first, start + 63 - bits.TrailingZeros64(w)
		}
	}
}

// Select appends to dst the items of the rows that have a value.
func (b Bitmap) Select(dst, rows []int64) []int64 {
	for from := 0; from < len(rows); from += wordBits {
		for w := bits.Reverse64(b.word(from, len(rows))); w != 0; w &= w - 1 {
			dst = append(dst, rows[from+bits.TrailingZeros64(w)])
		}
	}
	return dst
}

// Grown returns the bitmap with room for that many rows. The rows added have no value.
func (b Bitmap) Grown(rows int) Bitmap {
	have, need := len(b), (rows+7)/8
	b = slices.Grow(b, need-have)[:need]
	clear(b[have:])
	return b
}

// Merge gives the rows from at on the values that src has in the range.
func (b Bitmap) Merge(at int, src Bitmap, from, to int) {
	if at%8 == 0 {
		// Whole words, since overlapping stores would each wait for the one before.
		shift := uint(from) % 8
		for in, out := src[from/8:], b[at/8:]; to-from >= 72 && len(in) > 8 && len(out) >= 8; in, out = in[8:], out[8:] {
			w := binary.BigEndian.Uint64(in)<<shift | uint64(in[8])<<shift>>8
			binary.BigEndian.PutUint64(out, binary.BigEndian.Uint64(out)|w)
			from, at = from+64, at+64
		}
	}
	for ; from < to; from, at = from+wordBits, at+wordBits {
		w := src.word(from, to) >> (at & 7)
		rest := b[at/8:]
		if len(rest) >= 8 {
			binary.BigEndian.PutUint64(rest, binary.BigEndian.Uint64(rest)|w)
		} else {
			for i := range rest {
				rest[i] |= byte(w >> (56 - 8*i))
			}
		}
	}
}

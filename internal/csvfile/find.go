package csvfile

import (
	"bytes"
	"encoding/binary"
	"math"
)

// indexFrom returns the place of the first b at or after from, or len(text).
func indexFrom(text []byte, from int, b byte) int {
	distance := bytes.IndexByte(text[from:], b)
	if distance < 0 {
		return len(text)
	}
	return from + distance
}

// A finder is indexFrom for a caller that only moves forward through one text. It remembers its last answer, so a
// byte that the text lacks costs one search in all.
type finder struct {
	wanted byte
	found  int
}

func newFinder(wanted byte) finder { return finder{wanted: wanted, found: -1} }

// findsNothing stands in for the finder of a byte that has no meaning.
var findsNothing = finder{found: math.MaxInt}

func (f *finder) next(text []byte, from int) int {
	if f.found < from {
		f.found = indexFrom(text, from, f.wanted)
	}
	return f.found
}

// A lineEndFinder finds the next CR or LF.
type lineEndFinder struct{ cr, lf finder }

func newLineEndFinder() lineEndFinder { return lineEndFinder{newFinder('\r'), newFinder('\n')} }

func (f *lineEndFinder) next(text []byte, from int) int {
	return min(f.cr.next(text, from), f.lf.next(text, from))
}

// bitmapSize is how many bytes one bitmap describes.
const bitmapSize = 64

// bitmapOf sets bit i if text[i] is b, for i below n, which is at most bitmapSize.
// It takes eight bytes at a time, and for that may look at text beyond n.
func bitmapOf(text []byte, n int, b byte) (bitmap uint64) {
	const (
		ones    = 0x0101010101010101
		lowBits = 0x7f7f7f7f7f7f7f7f
		// Multiplying by gather moves the top bit of each byte into the top byte.
		gather = 0x0002040810204081
	)
	if len(text) < bitmapSize {
		return plainBitmapOf(text[:n], b)
	}
	window := (*[bitmapSize]byte)(text)
	pattern := ones * uint64(b)
	for i := 0; i < n && i <= bitmapSize-8; i += 8 {
		difference := binary.LittleEndian.Uint64(window[i:]) ^ pattern
		// Adding lowBits carries into the top bit of each byte that has any other bit set.
		zeroBytes := ^((difference&lowBits + lowBits) | difference | lowBits)
		bitmap |= zeroBytes * gather >> 56 << i
	}
	return bitmap & (1<<uint(n) - 1)
}

func plainBitmapOf(text []byte, b byte) (bitmap uint64) {
	for i := range text {
		if text[i] == b {
			bitmap |= 1 << i
		}
	}
	return bitmap
}

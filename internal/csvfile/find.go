package csvfile

import (
	"bytes"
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

package encoding

import (
	"errors"
	"fmt"
)

// Dialects appends the dialects whose structure fits a float TS_2DIFF stream of n values, Standard first. A stream
// that means the same in Standard and in another dialect is only Standard.
func Dialects(dst []Dialect, kind Kind, data []byte, n int) []Dialect {
	if n == 0 && len(data) == 0 {
		return append(dst, Standard)
	}
	w := kind.width()

	in := cursor{data: data}
	prefix := readScale(&in)
	prefix.checkCount(&in, 0, n)
	if countBlocks(&in, w) == n && in.err == nil {
		dst = append(dst, Standard)
	}

	in = cursor{data: data}
	if countBlocks(&in, w) == n && in.err == nil {
		dst = append(dst, BareBits)
	}

	in = cursor{data: data}
	values, blocks := countPrefixedBlocks(&in, w)
	if values == n && blocks > 1 && in.err == nil { // with one block, the layout is Standard's
		dst = append(dst, PrefixPerBlock)
	}
	return dst
}

// skipPrefixedBlock moves past a block with a prefix of its own, whose bitmaps cover that block alone. It returns the
// prefix, the byte at which the block proper starts, and its number of values.
func skipPrefixedBlock(in *cursor, w width) (prefix scale, at, count int) {
	start := in.at
	prefix = readScale(in)
	at = in.at
	count = skipBlock(in, w)
	prefix.checkCount(in, start, count)
	return prefix, at, count
}

func countPrefixedBlocks(in *cursor, w width) (values, blocks int) {
	for ; in.left() > 0; blocks++ {
		_, _, count := skipPrefixedBlock(in, w)
		values += count
	}
	return values, blocks
}

func (s *Stream) decodePrefixPerBlock(n int) error {
	w := s.codec.Kind.width()
	in := cursor{data: s.Data}
	values, _ := countPrefixedBlocks(&in, w)
	if err := in.finish(values, n); err != nil {
		return err
	}
	in = cursor{data: s.Data}
	s.blocks = s.blocks[:0]
	for out := resize(&s.Values, n); len(out) > 0; {
		prefix, at, count := skipPrefixedBlock(&in, w)
		s.blocks = append(s.blocks, block{at: at, index: n - len(out)})
		if err := checkFieldsKept(s.Data, at, count, w); err != nil {
			return err
		}
		decodeBlock(out[:count], s.Data[at:], w)
		prefix.toFloats(out[:count], out[:count], w)
		out = out[count:]
	}
	s.blocks = append(s.blocks, block{at: in.at, index: n})
	return nil
}

func (s *Stream) decodeBareBits(n int) error {
	if err := s.decodeTS2Diff(&s.Values, 0, n); err != nil {
		return err
	}
	for i, b := range s.blocks[:len(s.blocks)-1] {
		count := s.blocks[i+1].index - b.index
		if err := checkFieldsKept(s.Data, b.at, count, s.codec.Kind.width()); err != nil {
			return err
		}
	}
	return nil
}

// checkFieldsKept looks for a bug of the C++ writers that use these dialects. When the deltas of a block span half
// the range of integers, as the bits of floats of both signs do, they compute a field size of 0, and so keep only the
// first value. What is left is a progression that falls further than any real series does.
//
// A block whose smallest delta happens to be small escapes this test. Only the page's statistics expose that one.
func checkFieldsKept(data []byte, at, count int, w width) error {
	header := data[at:]
	if !isProgression(header, count) {
		return nil
	}
	// The smallest integer is no fall: it is the step from x to -x and back.
	step := blockStep(header, w)
	fallsHalfTheRange := step != w.minInt() && step < w.minInt()/int64(count-1)
	if fallsHalfTheRange {
		return fmt.Errorf("at byte %d: %w", at, ErrValuesLost)
	}
	return nil
}

// isProgression reports whether a block of count values has several deltas, all equal. One delta never needs fields,
// so it shows nothing.
func isProgression(header []byte, count int) bool { return count > 2 && blockFieldSize(header) == 0 }

// ErrValuesLost means that a block shows the bug that checkFieldsKept describes.
var ErrValuesLost = errors.New("the C++ writer overflowed and stored only the first of this block's values; the others cannot be recovered")

// HasFallingBlock reports whether a decoded TS_2DIFF stream has a block that falls in even steps, as
// every block does whose values were lost in that way.
func (s *Stream) HasFallingBlock() bool {
	for i := range max(len(s.blocks)-1, 0) {
		header := s.Data[s.blocks[i].at:]
		count := s.blocks[i+1].index - s.blocks[i].index
		if isProgression(header, count) && blockStep(header, s.codec.Kind.width()) < 0 {
			return true
		}
	}
	return false
}

package encoding

// REGULAR is a list of blocks, each an arithmetic progression that may have gaps:
//
//	u8       1 if there are gaps
//	i32      if so, the length of a bitmap, and then that: a set bit, counting from the low one, is a slot in use
//	i32      number of slots
//	W bits   step
//	W bits   first value
//
// Java writes any values this way. When its deltas are not multiples of the step, a block with gaps comes out with
// too many slots in use, and its reader takes values from the start until it has enough.
// So values beyond the expected number are no error once a block has had gaps.
//
// The layout cannot hold every list of values, so it is neither written nor sliced.

// A regularBlock stands for the values first + slot*step of the slots in use.
type regularBlock struct {
	hasGaps bool
	bitmap  []byte // if it has gaps
	slots   int
	step    int64
	first   int64
}

func (b *regularBlock) inUse(slot int) bool { return !b.hasGaps || hasBit(b.bitmap, slot) }

// isSound reports whether the block has slots, all within its bitmap, and uses the first and the last.
func (b *regularBlock) isSound() bool {
	bitmapTooShort := b.hasGaps && b.slots > 8*len(b.bitmap)
	return b.slots > 0 && !bitmapTooShort && b.inUse(0) && b.inUse(b.slots-1)
}

func readRegularBlock(in *cursor, w width) regularBlock {
	start := in.at
	flag := in.byte()
	b := regularBlock{hasGaps: flag == 1}
	if b.hasGaps {
		b.bitmap = in.take(int(in.integer(32)))
	}
	b.slots = int(in.integer(32))
	b.step = in.integer(w)
	b.first = in.integer(w)
	if flag > 1 || !b.isSound() {
		in.failAt(start, "a block of %d slots is malformed", b.slots)
	}
	return b
}

func (s *Stream) decodeRegular(n int) error {
	w := s.codec.Kind.width()
	in := cursor{data: s.Data}
	var sawGaps, surplus bool
	for in.left() > 0 {
		start := in.at
		b := readRegularBlock(&in, w)
		if in.err != nil {
			break
		}
		sawGaps = sawGaps || b.hasGaps
		for slot := 0; slot < b.slots && !surplus; slot++ {
			if !b.inUse(slot) {
				continue
			}
			surplus = len(s.Values) == n
			if !surplus {
				s.Values = append(s.Values, w.wrap(b.first+int64(slot)*b.step))
			}
		}
		surplusAllowed := sawGaps && n > 0
		if surplus && !surplusAllowed {
			return tooMany(start, n)
		}
	}
	return in.finish(len(s.Values), n)
}

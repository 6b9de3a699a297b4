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

func (s *Stream) decodeRegular(n int) error {
	w := s.codec.Kind.width()
	in := cursor{data: s.Data}
	var sawGaps, surplus bool
	for in.left() > 0 {
		start := in.at
		var bitmap []byte
		gaps := in.byte()
		if gaps == 1 {
			bitmap, sawGaps = in.take(int(in.integer(32))), true
		}
		slots, step, first := int(in.integer(32)), in.integer(w), in.integer(w)
		if gaps > 1 || slots < 1 || gaps == 1 && (slots > 8*len(bitmap) || !hasBit(bitmap, 0) || !hasBit(bitmap, slots-1)) {
			in.failAt(start, "a block of %d slots is malformed", slots)
		}
		if in.err != nil {
			break
		}
		for slot := 0; slot < slots && !surplus; slot++ {
			if gaps == 1 && !hasBit(bitmap, slot) {
				continue
			}
			if surplus = len(s.Values) == n; !surplus {
				s.Values = append(s.Values, w.wrap(first+int64(slot)*step))
			}
		}
		if surplus && (!sawGaps || n == 0) {
			return wrongCount(start, n+1, n)
		}
	}
	return in.finish(len(s.Values), n)
}

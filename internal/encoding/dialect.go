package encoding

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
	if values, blocks := countPrefixedBlocks(&in, w); values == n && blocks > 1 && in.err == nil {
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
	for out := resize(&s.Values, n); len(out) > 0; {
		prefix, at, count := skipPrefixedBlock(&in, w)
		decodeBlock(out[:count], s.Data[at:], w)
		prefix.toFloats(out[:count], out[:count], w)
		out = out[count:]
	}
	return nil
}

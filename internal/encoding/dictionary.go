package encoding

import "encoding/binary"

// DICTIONARY is:
//
//	varint   number of entries, zigzag
//	entries  as in PLAIN
//	indexes  32-bit RLE
//
// A slice keeps only the entries that it uses, so that it neither grows nor carries deleted strings along. Its indexes
// are sliced as RLE if the entries can keep their numbers: when it uses them all, or when they are so few that the
// unused ones can stay as empty strings. Otherwise the entries are renumbered and the indexes encoded again.

// maxBlanked is the most entries for which a slice leaves the unused ones empty: one bit each in a word.
const maxBlanked = 64

type dictionary struct {
	entries []int64 // Refs
	end     int     // the byte after the last entry

	// While slicing:
	used       []int64 // the entries that the slice has, in order of first use
	renumbered []int64 // for each entry, its position in used plus one, or else zero
}

func (s *Stream) decodeDictionary(n int) error {
	in := cursor{data: s.Data}
	count := int(in.varint(32))
	if count < 0 || count > in.left() {
		return malformed(0, "a dictionary of %d entries is impossible in %d bytes", count, in.left())
	}
	entries := resize(&s.dictionary.entries, count)
	readStrings(&in, entries)
	if in.err != nil {
		return in.err
	}
	s.dictionary.end = in.at
	if err := s.decodeRLE(&s.integers, in.at, n); err != nil {
		return err
	}
	done := lookUp(resize(&s.Values, n), s.integers, entries)
	if done < n {
		return malformed(s.runs.byteOf(done), "value %d is entry %d of a dictionary of %d", done, s.integers[done], count)
	}
	return nil
}

// lookUp fills out with the entries at the indexes, and returns how many it did before one that is out of range.
// Inlined, its loop would not get registers of its own.
//
//go:noinline
func lookUp(out, indexes, entries []int64) int {
	for i, index := range indexes[:len(out)] {
		if uint64(index) >= uint64(len(entries)) {
			return i
		}
		out[i] = entries[index]
	}
	return len(out)
}

func (s *Stream) sliceDictionary(dst []byte, ranges []Range) []byte {
	d := &s.dictionary
	indexes := s.gather(s.integers, ranges)
	if len(d.entries) <= min(maxBlanked, len(indexes)) {
		dst = d.appendBlanked(dst, indexes, s.Data)
		return s.sliceIntegers(dst, s.integers, ranges)
	}
	clear(resize(&d.renumbered, len(d.entries)))
	d.used = d.used[:0]
	for _, index := range indexes {
		if d.renumbered[index] != 0 {
			continue
		}
		d.used = append(d.used, d.entries[index])
		d.renumbered[index] = int64(len(d.used))
		if len(d.used) == len(d.entries) {
			dst = append(dst, s.Data[:d.end]...)
			return s.sliceIntegers(dst, s.integers, ranges)
		}
	}
	// If indexes is the scratch slice, this renumbers it in place.
	out := resize(&s.scratch, len(indexes))
	for i, index := range indexes {
		out[i] = d.renumbered[index] - 1
	}
	return appendEntriesAndIndexes(dst, d.used, out, s.Data)
}

// appendBlanked writes up to maxBlanked entries with the unused ones empty, so the indexes can stay as they are.
func (d *dictionary) appendBlanked(dst []byte, indexes []int64, data []byte) []byte {
	unused := uint64(1)<<len(d.entries) - 1
	for i := 0; i < len(indexes) && unused != 0; i++ {
		unused &^= 1 << (indexes[i] & 63)
	}
	dst = binary.AppendVarint(dst, int64(len(d.entries)))
	for i := range d.entries {
		if unused>>i&1 != 0 {
			dst = append(dst, 0)
		} else {
			dst = appendPlain(dst, Bytes, d.entries[i:i+1], data)
		}
	}
	return dst
}

func appendDictionary(dst []byte, values []int64, data []byte) []byte {
	known := make(map[string]int64)
	var entries []int64
	indexes := make([]int64, len(values))
	for i, ref := range values {
		index, ok := known[string(Deref(data, ref))]
		if !ok {
			index = int64(len(entries))
			known[string(Deref(data, ref))] = index
			entries = append(entries, ref)
		}
		indexes[i] = index
	}
	return appendEntriesAndIndexes(dst, entries, indexes, data)
}

func appendEntriesAndIndexes(dst []byte, entries, indexes []int64, data []byte) []byte {
	dst = binary.AppendVarint(dst, int64(len(entries)))
	dst = appendPlain(dst, Bytes, entries, data)
	return appendRLE(dst, indexes, 32)
}

// Package encoding reads, slices and writes the value streams of TsFile pages, a page at a time.
//
// A stream is the encoded times or values of one page, after decompression. [Stream.Decode] reads one, and
// [Stream.AppendRanges] then slices it: it writes a new stream, in the same codec, of some of the values. [Append]
// writes a stream from values alone. Values of every kind travel as int64: see [Stream.Values]. Functions that produce
// bytes append to dst and return it.
//
// # Slicing
//
// A slice always decodes to exactly the values that the original decoded to. Where the layout allows, it is copied
// from the original's bytes, which is faster than encoding:
//
//	PLAIN        the bytes of the values
//	RLE          whole runs, and the fields of the runs at the edges
//	TS_2DIFF     whole blocks, and the fields of the blocks at the edges
//	DICTIONARY   its indexes as in RLE, where they can keep their numbers
//	GORILLA      the codes, behind a new first value
//
// Except in PLAIN, that is for one range; the values of several are joined and encoded again. So are the values of
// every other encoding but REGULAR, which is only read.
//
// # Layouts
//
// Each encoding has a file that starts with its layout, in these terms:
//
//	W          the width of the column's kind: 64 for Int64 and Float64, otherwise 32
//	u8, i32    an unsigned byte; a signed integer of 32 bits, big-endian like all others unless noted
//	uvarint    seven bits a byte from the low end, with the high bit set in all bytes but the last
//	zigzag     0, -1, 1, -2 ... stored as 0, 1, 2, 3 ...
//	field      an unsigned number of some bits, packed against its neighbours without regard to bytes
package encoding

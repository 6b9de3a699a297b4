package encoding

import (
	"errors"
	"fmt"
	"slices"
)

// Range is the values from index From up to, but not including, To.
type Range struct{ From, To int }

// Ref packs the position of a byte string into a value: the offset in the high half, and the length in the low.
func Ref(offset, length int) int64 { return int64(offset)<<32 | int64(length) }

// Deref returns the part of data that ref stands for.
func Deref(data []byte, ref int64) []byte { return data[ref>>32:][:uint32(ref)] }

// A Stream is a decoded value stream that remembers enough of its layout to be sliced without encoding it again. The
// zero value is ready, and reusing one avoids allocation.
type Stream struct {
	// Values holds 0 or 1 for Bool, integers and IEEE bits sign-extended to 64 bits, or for Bytes a Ref into Data.
	Values []int64
	// Data is the slice that Decode was given.
	Data []byte

	codec Codec

	// What Decode learnt of the layout:
	marks      []mark     // GORILLA and PLAIN Int32
	blocks     []block    // TS_2DIFF
	runs       runIndex   // RLE
	scale      scale      // floats under RLE and TS_2DIFF
	dictionary dictionary // DICTIONARY
	integers   []int64    // what the stream stores in place of scaled floats and of a dictionary's entries

	scratch []int64 // values joined for encoding
	copied  Copy
}

// A Copy is bytes of a stream's data that a slice of it has too.
type Copy struct {
	// From is where they are in the data, and At where in the slice's buffer.
	From, At, Size int
}

// Copied returns some bytes that the last AppendRanges has copied as they are, which mostly are nearly all.
func (s *Stream) Copied() Copy { return s.copied }

func (s *Stream) appendCopy(dst []byte, from, to int) []byte {
	if to-from > s.copied.Size {
		s.copied = Copy{From: from, At: len(dst), Size: to - from}
	}
	return append(dst, s.Data[from:to]...)
}

// A mark is the state of a sequential decoder just before a value. Where values vary in size, only decoding finds
// where one starts, so Decode leaves a mark at each cut and at both ends of the stream.
type mark struct {
	index  int       // of the value
	pos    uint      // in bits for GORILLA, otherwise in bytes
	window xorWindow // GORILLA only
}

// Decode reads exactly n values from data, which it keeps and never changes. cuts lists, in ascending order, the
// indexes at which ranges will begin or end; it only makes AppendRanges faster.
func (s *Stream) Decode(c Codec, data []byte, n int, cuts []int) error {
	s.codec = c
	s.Data = data
	s.Values = s.Values[:0]
	s.marks = s.marks[:0]
	switch {
	case !c.Supported():
		return fmt.Errorf("%v is not supported", c)
	case n < 0:
		return fmt.Errorf("%v stream cannot have %d values", c, n)
	case n == 0 && len(data) == 0:
		return nil
	}
	if err := s.decode(n, cuts); err != nil {
		s.Values = s.Values[:0]
		return fmt.Errorf("%v stream %w", c, err)
	}
	return nil
}

func (s *Stream) decode(n int, cuts []int) error {
	if s.codec.isScaled() {
		return s.decodeScaled(n)
	}
	switch s.codec.Encoding {
	case Plain:
		return s.decodePlain(n, cuts)
	case Dictionary:
		return s.decodeDictionary(n)
	case RLE:
		return s.decodeRLE(&s.Values, 0, n)
	case TS2Diff:
		if s.codec.Dialect == BareBits {
			return s.decodeBareBits(n)
		}
		return s.decodeTS2Diff(&s.Values, 0, n)
	case GorillaV1:
		return s.decodeGorillaV1(n)
	case Regular:
		return s.decodeRegular(n)
	case Gorilla:
		return s.decodeGorilla(n, cuts)
	case Zigzag:
		return s.decodeZigzag(n)
	case Chimp:
		return s.decodeChimp(n)
	case Sprintz:
		return s.decodeSprintz(n)
	case RLBE:
		return s.decodeRLBE(n)
	default:
		return s.decodeCamel(n)
	}
}

// AppendRanges appends one stream, in the codec last decoded, that holds the values of the ranges joined. The ranges
// are ascending, disjoint and not empty, and the codec is Sliceable.
func (s *Stream) AppendRanges(dst []byte, ranges []Range) []byte {
	c := s.codec
	s.copied = Copy{}
	switch {
	case !c.Sliceable():
		panic(fmt.Sprintf("encoding: a %v stream cannot be sliced", c))
	case len(ranges) == 0:
		return dst
	case c.Encoding == Plain:
		for _, r := range ranges {
			dst = s.slicePlain(dst, r)
		}
		return dst
	case c.Encoding == Dictionary:
		return s.sliceDictionary(dst, ranges)
	case c.isScaled():
		dst = s.scale.appendPrefix(dst, ranges)
		return s.sliceIntegers(dst, s.integers, ranges)
	case c.Encoding == RLE || c.Encoding == TS2Diff:
		return s.sliceIntegers(dst, s.Values, ranges)
	case c.Encoding == Gorilla && len(ranges) == 1:
		from, to, ok := s.marksOf(ranges[0])
		if ok {
			return s.sliceGorilla(dst, from, to)
		}
	}
	return encode(dst, s.codec, s.gather(s.Values, ranges), s.Data)
}

// sliceIntegers slices the RLE or TS_2DIFF stream that decoded to values.
func (s *Stream) sliceIntegers(dst []byte, values []int64, ranges []Range) []byte {
	w := s.codec.Kind.width()
	if s.codec.Encoding == TS2Diff {
		if len(ranges) == 1 {
			return s.sliceTS2Diff(dst, values, ranges[0])
		}
		return appendTS2Diff(dst, s.gather(values, ranges), w)
	}
	if len(ranges) == 1 && s.runs.copyable {
		return s.sliceRLE(dst, values, ranges[0])
	}
	return appendRLE(dst, s.gather(values, ranges), w)
}

// gather joins ranges of values. The result is valid until the next call.
func (s *Stream) gather(values []int64, ranges []Range) []int64 {
	if len(ranges) == 1 {
		return values[ranges[0].From:ranges[0].To]
	}
	s.scratch = s.scratch[:0]
	for _, r := range ranges {
		s.scratch = append(s.scratch, values[r.From:r.To]...)
	}
	return s.scratch
}

// marksOf finds the marks at both ends of r. It reports false if an end has none, because it was not among the cuts.
func (s *Stream) marksOf(r Range) (from, to mark, ok bool) {
	marks := s.marks
	index := func(i int) int { return marks[i].index }
	from = marks[lastUpTo(r.From, len(marks), index)]
	to = marks[lastUpTo(r.To, len(marks), index)]
	return from, to, from.index == r.From && to.index == r.To
}

// lastUpTo returns the last of n ascending entries whose index is at most target, or else the first. Unlike
// sort.Search it has no branch to mispredict, which took longer than copying a short slice.
func lastUpTo(target, n int, index func(int) int) int {
	found := 0
	for ; n > 1; n -= n / 2 {
		// The shift gives all ones if the middle entry is past the target, which cancels the step.
		found += n / 2 &^ ((target - index(found+n/2)) >> 63)
	}
	return found
}

// nextStop returns the first cut that is at least from and below n, or else n, and the cuts after it.
func nextStop(cuts []int, from, n int) (int, []int) {
	for i, cut := range cuts {
		if cut >= from && cut < n {
			return cut, cuts[i+1:]
		}
	}
	return n, nil
}

// resize gives *values the length n, without keeping its contents, and leaves the kernels their overshoot.
func resize(values *[]int64, n int) []int64 {
	*values = slices.Grow((*values)[:0], n+overshoot)[:n]
	return *values
}

// Append appends a stream that decodes to exactly the values, or fails if the codec cannot hold them. For Bytes the
// values are Refs into data.
func Append(dst []byte, c Codec, values []int64, data []byte) ([]byte, error) {
	if !c.Sliceable() {
		return dst, fmt.Errorf("%v cannot be written", c)
	}
	if err := checkValues(c, values, data); err != nil {
		return dst, err
	}
	if len(values) == 0 {
		return dst, nil
	}
	return encode(dst, c, values, data), nil
}

func checkValues(c Codec, values []int64, data []byte) error {
	if surelyHolds(c, values) {
		return nil
	}
	for i, v := range values {
		if err := checkValue(c, v, data); err != nil {
			return fmt.Errorf("%v cannot hold value %d: %w", c, i, err)
		}
	}
	return nil
}

// surelyHolds spares most streams a call of checkValue for each value.
func surelyHolds(c Codec, values []int64) bool {
	switch {
	case c.Kind == Bytes, c.Encoding == GorillaV1:
		return false
	case c.Kind == Bool:
		var all int64
		for _, v := range values {
			all |= v
		}
		return isBoolean(all)
	case c.Kind.width() == 32:
		var lost int64
		for _, v := range values {
			lost |= v ^ int64(int32(v))
		}
		return lost == 0
	default:
		return true
	}
}

// checkValue says why the codec cannot hold v, if it cannot.
func checkValue(c Codec, v int64, data []byte) error {
	w := c.Kind.width()
	switch {
	case c.Kind == Bytes:
		offset, length := v>>32, int64(uint32(v))
		if offset < 0 || offset+length > int64(len(data)) {
			return errors.New("it lies outside the data")
		}
	case c.Kind == Bool && !isBoolean(v), w.wrap(v) != v:
		return fmt.Errorf("%d is out of range", v)
	case c.Encoding == GorillaV1 && w.isNaN(v):
		return errors.New("a NaN ends the stream for Apache's Java reader")
	}
	return nil
}

func isBoolean(v int64) bool { return v&^1 == 0 }

// encode writes at least one value in a Sliceable codec.
func encode(dst []byte, c Codec, values []int64, data []byte) []byte {
	w := c.Kind.width()
	if c.isScaled() {
		dst, values = appendScale(dst, values, w)
	}
	switch c.Encoding {
	case Plain:
		return appendPlain(dst, c.Kind, values, data)
	case Dictionary:
		return appendDictionary(dst, values, data)
	case RLE:
		return appendRLE(dst, values, w)
	case TS2Diff:
		return appendTS2Diff(dst, values, w)
	case GorillaV1:
		return appendGorillaV1(dst, values, w)
	case Gorilla:
		return appendGorilla(dst, values, c.Kind)
	case Zigzag:
		return appendZigzag(dst, values)
	case Chimp:
		return appendChimp(dst, values, c.Kind)
	case Sprintz:
		return appendSprintz(dst, values, c.Kind)
	case RLBE:
		return appendRLBE(dst, values, w)
	default:
		return appendCamel(dst, values)
	}
}

// Count returns the number of values in a PLAIN or TS_2DIFF stream of Int64, without decoding them.
func Count(c Codec, data []byte) (int, error) {
	in := cursor{data: data}
	var n int
	switch c {
	case Codec{Encoding: Plain, Kind: Int64}:
		n = len(data) / 8
		in.take(8 * n)
	case Codec{Encoding: TS2Diff, Kind: Int64}:
		n = countBlocks(&in, 64)
	default:
		return 0, fmt.Errorf("the values of a %v stream cannot be counted", c)
	}
	if err := in.finish(n, n); err != nil {
		return 0, fmt.Errorf("%v stream %w", c, err)
	}
	return n, nil
}

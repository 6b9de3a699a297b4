package encoding

import (
	"encoding/binary"
	"math"
)

// Under RLE and TS_2DIFF, floats are stored as W-bit integers behind a prefix in one of three forms:
//
//	                                                uvarint p
//	uvarint 2^31-1,  uvarint n,  bitmap S,          uvarint p
//	uvarint 2^31-2,  uvarint n,  bitmaps S and R,   uvarint p
//
// A float is normally stored times 10^p, rounded. The bitmaps mark the exceptions, which would overflow: they give each
// of the n integers a class. A bitmap has n/8+1 bytes and starts at the low bit.
//
// A slice never rounds again. It is a prefix with the same p and the bits of its own values, and then a slice of the
// integers.
const (
	oneBitmapMarker  = math.MaxInt32
	twoBitmapsMarker = math.MaxInt32 - 1
)

// class says how an integer x stands for a float. A prefix needs as many bitmaps as the highest class under it.
type class uint8

const (
	scaledClass class = iota // x / 10^p; S is set, or there are no bitmaps
	wholeClass               // x; neither bit is set
	rawClass                 // x is the IEEE bits; R is set
)

// scale is a parsed prefix.
type scale struct {
	digits      uint32 // p
	count       int    // n, if there are bitmaps
	scaled, raw []byte // S and R, or nil
}

func readScale(in *cursor) scale {
	var s scale
	first := in.uvarint(32)
	if first != oneBitmapMarker && first != twoBitmapsMarker {
		s.digits = uint32(first)
		return s
	}
	s.count = int(in.uvarint(32))
	s.scaled = in.take(s.count/8 + 1)
	if first == twoBitmapsMarker {
		s.raw = in.take(s.count/8 + 1)
	}
	s.digits = uint32(in.uvarint(32))
	return s
}

// ScaledDigits returns the p of a stream of scaled floats, or 0 if it has no prefix that a writer would choose.
func ScaledDigits(data []byte) int {
	const mostDigits = 20
	in := cursor{data: data}
	s := readScale(&in)
	if in.err != nil || s.digits > mostDigits {
		return 0
	}
	return int(s.digits)
}

// checkCount fails the cursor if the prefix, which began at byte at, has bitmaps for other than n values.
func (s *scale) checkCount(in *cursor, at, n int) {
	if s.scaled != nil && s.count != n {
		in.failAt(at, "the overflow bitmaps cover %d values, not %d", s.count, n)
	}
}

// divisor is 10^p. A p that is negative as an int32 counts as 0.
func (s *scale) divisor() float64 { return math.Pow10(max(int(int32(s.digits)), 0)) }

func (s *scale) class(i int) class {
	switch {
	case s.raw != nil && hasBit(s.raw, i):
		return rawClass
	case s.scaled == nil || hasBit(s.scaled, i):
		return scaledClass
	}
	return wholeClass
}

func hasBit(bitmap []byte, i int) bool { return bitmap[i/8]>>(i%8)&1 != 0 }

// toFloats sets out, which may be the same slice, to the bits of the floats that the integers stand for.
func (s *scale) toFloats(out, integers []int64, w width) {
	divisor := s.divisor()
	if s.scaled == nil {
		divide(out, integers, divisor, w)
		return
	}
	for i, x := range integers {
		switch s.class(i) {
		case scaledClass:
			out[i] = w.floatBits(float64(x) / divisor)
		case wholeClass:
			out[i] = w.floatBits(float64(x))
		case rawClass:
			out[i] = x
		}
	}
}

func (s *Stream) decodeScaled(n int) error {
	if s.codec.Dialect == PrefixPerBlock {
		return s.decodePrefixPerBlock(n)
	}
	// For no values Java flushes an empty RLE package without a prefix, which reads as a prefix without a package.
	in := cursor{data: s.Data}
	s.scale = readScale(&in)
	s.scale.checkCount(&in, 0, n)
	if in.err != nil {
		return in.err
	}
	var err error
	if s.codec.Encoding == RLE {
		err = s.decodeRLE(&s.integers, in.at, n)
	} else {
		err = s.decodeTS2Diff(&s.integers, in.at, n)
	}
	if err != nil {
		return err
	}
	s.scale.toFloats(resize(&s.Values, n), s.integers, s.codec.Kind.width())
	return nil
}

// appendPrefix writes the prefix for the values in ranges, in the lowest form: older readers lack the higher ones.
func (s *scale) appendPrefix(dst []byte, ranges []Range) []byte {
	highest := scaledClass
	n := 0
	for _, r := range ranges {
		n += r.To - r.From
		for i := r.From; s.scaled != nil && i < r.To; i++ {
			highest = max(highest, s.class(i))
		}
	}
	if highest != scaledClass {
		marker := uint64(oneBitmapMarker)
		if highest == rawClass {
			marker = twoBitmapsMarker
		}
		dst = binary.AppendUvarint(dst, marker)
		dst = binary.AppendUvarint(dst, uint64(n))
		start := len(dst)
		size := n/8 + 1 // of a bitmap
		dst = padTo(dst, start+int(highest)*size)
		kept := scale{scaled: dst[start:], raw: dst[start+size:]}
		j := 0
		for _, r := range ranges {
			for i := r.From; i < r.To; i++ {
				kept.setClass(j, s.class(i))
				j++
			}
		}
	}
	return binary.AppendUvarint(dst, uint64(s.digits))
}

func (s *scale) setClass(i int, c class) {
	switch c {
	case scaledClass:
		s.scaled[i/8] |= 1 << (i % 8)
	case rawClass:
		s.raw[i/8] |= 1 << (i % 8)
	}
}

// appendScale writes a prefix under which the floats are exact, and returns the integers to store behind it.
func appendScale(dst []byte, floats []int64, w width) ([]byte, []int64) {
	n := len(floats)
	s := scale{digits: chooseDigits(floats, w), scaled: make([]byte, n/8+1), raw: make([]byte, n/8+1)}
	divisor := s.divisor()
	integers := make([]int64, n)
	for i, v := range floats {
		var c class
		integers[i], c = classify(v, divisor, w)
		s.setClass(i, c)
	}
	return s.appendPrefix(dst, []Range{{0, n}}), integers
}

// chooseDigits finds the smallest p that leaves the fewest raw values and, after that, the fewest whole ones.
func chooseDigits(floats []int64, w width) uint32 {
	const maxDigits = 22 // higher powers of ten are not exact, so readers may disagree on them
	// One raw value costs more than any number of whole ones.
	costs := [...]int64{wholeClass: 1, rawClass: int64(len(floats)) + 1}
	best := 0
	lowest := int64(math.MaxInt64)
	for digits := 0; digits <= maxDigits && lowest > 0; digits++ {
		divisor := math.Pow10(digits)
		var cost int64
		for i := 0; i < len(floats) && cost < lowest; i++ {
			_, c := classify(floats[i], divisor, w)
			cost += costs[c]
		}
		if cost < lowest {
			best, lowest = digits, cost
		}
	}
	return uint32(best)
}

// classify returns the integer and the lowest class that decode to exactly the float bits v.
func classify(v int64, divisor float64, w width) (int64, class) {
	if x, ok := exactDividend(v, divisor, w); ok {
		return x, scaledClass
	}
	if x, ok := exactDividend(v, 1, w); ok {
		return x, wholeClass
	}
	return v, rawClass
}

// exactDividend returns the W-bit integer that gives exactly the float bits v when divided, if there is one.
func exactDividend(v int64, divisor float64, w width) (int64, bool) {
	rounded := math.Round(w.float(v) * divisor)
	limit := -float64(w.minInt())
	if rounded >= -limit && rounded < limit {
		x := int64(rounded)
		return x, w.floatBits(float64(x)/divisor) == v
	}
	return 0, false
}

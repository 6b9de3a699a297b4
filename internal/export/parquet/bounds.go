package parquet

import (
	"bytes"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"tsload/internal/encoding"
)

// maxBoundSize keeps long texts out of the footer.
const maxBoundSize = 256

// bounds returns the least and the greatest value as statistics have them, or nil where there are none to trust.
// A reader skips a row group by them, so a wrong one would hide rows.
func bounds(t format.Type, values []int64, data []byte) (least, most []byte) {
	if len(values) == 0 {
		return nil, nil
	}
	var low, high int64
	ok := true
	switch t {
	case format.ByteArray:
		return textBounds(values, data)
	case format.Float:
		low, high, ok = floatBounds(values, math.MaxInt32, int64(math.Float32bits(float32(math.Inf(1)))))
	case format.Double:
		low, high, ok = floatBounds(values, math.MaxInt64, int64(math.Float64bits(math.Inf(1))))
	default:
		low, high = slices.Min(values), slices.Max(values)
	}
	if !ok {
		return nil, nil
	}
	return appendPlain(nil, t, []int64{low}, nil), appendPlain(nil, t, []int64{high}, nil)
}

// floatBounds takes the bits of floats, the mask of all but their sign, and the bits of infinity. It returns
// false if there is a NaN, which some readers put above all numbers and others nowhere. A least value of zero
// is given as -0 and a greatest as +0, as the format asks.
func floatBounds(values []int64, magnitude, infinity int64) (least, most int64, ok bool) {
	// Flipping the magnitude of negative floats makes integers of the same order, with the NaNs at both ends.
	flip := func(v int64) int64 { return v ^ (v >> 63 & magnitude) }
	const negativeZero, zero = -1, 0
	least, most = math.MaxInt64, math.MinInt64
	for _, v := range values {
		least = min(least, flip(v))
		most = max(most, flip(v))
	}
	if least == zero {
		least = negativeZero
	}
	if most == negativeZero {
		most = zero
	}
	return flip(least), flip(most), ^infinity <= least && most <= infinity
}

func textBounds(values []int64, data []byte) (least, most []byte) {
	compare := func(a, b int64) int { return bytes.Compare(encoding.Deref(data, a), encoding.Deref(data, b)) }
	least = encoding.Deref(data, slices.MinFunc(values, compare))
	most = encoding.Deref(data, slices.MaxFunc(values, compare))
	if max(len(least), len(most)) > maxBoundSize {
		return nil, nil
	}
	// The empty string is a bound, and so must not be nil.
	return append([]byte{}, least...), append([]byte{}, most...)
}

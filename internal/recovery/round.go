package recovery

import (
	"math"

	"tsload/internal/tsfile"
)

// defaultDigits is the default of a server's float_precision.
const defaultDigits = 2

// The NaNs that Java writes for any other.
const (
	floatNaN  = 0x7FC00000
	doubleNaN = 0x7FF8000000000000
)

// roundFloats replaces floats by what they would be read as, once a server had written them in RLE or TS_2DIFF
// with that many decimals. It reports whether one changed.
//
// Such a float is stored as an integer of its own width. If it does not fit one with its decimals, it is stored
// without them, and if not even then, as its bits.
func roundFloats(values []int64, t tsfile.DataType, digits int) (changed bool) {
	scale := math.Pow10(digits)
	for i, bits := range values {
		if t == tsfile.Float {
			values[i] = roundFloat(bits, scale)
		} else {
			values[i] = roundDouble(bits, scale)
		}
		changed = changed || values[i] != bits
	}
	return changed
}

func roundFloat(bits int64, scale float64) int64 {
	v := float64(math.Float32frombits(uint32(bits)))
	// The conversion keeps the compiler from fusing the product with what follows.
	scaled := float64(v * scale)
	switch {
	case math.IsNaN(v):
		return floatNaN
	case math.MinInt32 <= scaled && scaled <= math.MaxInt32:
		v = roundHalfUp(scaled) / scale
	case math.Abs(v) <= -math.MinInt32:
		v = roundHalfUp(v)
	}
	return int64(int32(math.Float32bits(float32(v))))
}

func roundDouble(bits int64, scale float64) int64 {
	v := math.Float64frombits(uint64(bits))
	scaled := float64(v * scale)
	switch {
	case math.IsNaN(v):
		return doubleNaN
	case math.Abs(scaled) <= -math.MinInt64:
		v = roundHalfUp(scaled) / scale
	case math.Abs(v) <= -math.MinInt64:
		v = roundHalfUp(v)
	}
	return int64(math.Float64bits(v))
}

// roundHalfUp returns the nearest integer, the greater of two, and never -0.
func roundHalfUp(v float64) float64 {
	whole := math.Floor(v)
	if v-whole >= 0.5 {
		whole++
	}
	if whole == 0 {
		return 0
	}
	return whole
}

package valuetext

import (
	"fmt"
	"math"
	"strconv"
)

// appendFloat writes the shortest text that reads back to the same bits, and says whether that is a JSON literal.
func appendFloat(dst []byte, x float64, width int, bits uint64) (_ []byte, literal bool) {
	if scaled, ok := inTenThousandths(math.Abs(x), width); ok {
		return appendTenThousandths(dst, math.Signbit(x), scaled), true
	}
	return appendAnyFloat(dst, x, width, bits)
}

// inTenThousandths is the shortcut for the readings of sensors, which have few decimals. It returns false unless
// x is what some decimal with up to four of them reads as.
//
// No two decimals of up to 6 digits read as the same float, nor two of up to 15 as the same double. So one that
// is within that and reads as x is the shortest. Reading it is dividing, since both numbers are exact.
func inTenThousandths(x float64, width int) (scaled uint64, ok bool) {
	if width == 64 {
		rounded := math.RoundToEven(x * 1e4)
		return uint64(int64(rounded)), x < 1e11 && rounded/1e4 == x
	}
	scale, rest := 1e4, int64(1)
	for ; x*scale >= 1e6 && scale > 1; scale /= 10 {
		rest *= 10
	}
	rounded := math.RoundToEven(x * scale)
	return uint64(int64(rounded) * rest), x < 1e6 && float32(rounded)/float32(scale) == float32(x)
}

// decimals has for each number below 10,000 its four digits, and how many are left of them without the zeros at the end.
var decimals = func() (all [10_000]struct {
	digits [4]byte
	length uint8
}) {
	for n := range all {
		d := &all[n]
		d.digits = [4]byte{byte('0' + n/1000), byte('0' + n/100%10), byte('0' + n/10%10), byte('0' + n%10)}
		d.length = 4
		for d.length > 1 && d.digits[d.length-1] == '0' {
			d.length--
		}
	}
	return all
}()

func appendTenThousandths(dst []byte, negative bool, scaled uint64) []byte {
	if negative {
		dst = append(dst, '-')
	}
	dst = appendWhole(dst, scaled/10_000)
	d := &decimals[scaled%10_000]
	dst = append(dst, '.', d.digits[0], d.digits[1], d.digits[2], d.digits[3])
	return dst[:len(dst)-4+int(d.length)]
}

// appendWhole is strconv.AppendUint, four digits at a time.
func appendWhole(dst []byte, n uint64) []byte {
	if n >= 10_000 {
		d := decimals[n%10_000].digits
		return append(appendWhole(dst, n/10_000), d[0], d[1], d[2], d[3])
	}
	d := decimals[n].digits
	switch {
	case n >= 1000:
		return append(dst, d[0], d[1], d[2], d[3])
	case n >= 100:
		return append(dst, d[1], d[2], d[3])
	case n >= 10:
		return append(dst, d[2], d[3])
	default:
		return append(dst, d[3])
	}
}

// AppendInt is strconv.AppendInt in base 10.
func AppendInt(dst []byte, n int64) []byte {
	if n < 0 {
		return appendWhole(append(dst, '-'), -uint64(n))
	}
	return appendWhole(dst, uint64(n))
}

func appendAnyFloat(dst []byte, x float64, width int, bits uint64) (_ []byte, literal bool) {
	canonicalNaN := uint64(0x7FF8 << 48)
	if width == 32 {
		canonicalNaN = 0x7FC0 << 16
	}
	size := math.Abs(x)
	switch {
	case bits == canonicalNaN:
		return append(dst, "NaN"...), false
	case math.IsNaN(x):
		return fmt.Appendf(dst, "NaN(%#x)", bits), false
	case math.IsInf(x, 1):
		return append(dst, "Infinity"...), false
	case math.IsInf(x, -1):
		return append(dst, "-Infinity"...), false
	case size != 0 && (size < 1e-6 || size >= 1e16):
		return strconv.AppendFloat(dst, x, 'e', -1, width), true
	}
	// The point keeps readers from taking it for an integer, which has no -0.
	dst = strconv.AppendFloat(dst, x, 'f', -1, width)
	if x == math.Trunc(x) {
		dst = append(dst, ".0"...)
	}
	return dst, true
}

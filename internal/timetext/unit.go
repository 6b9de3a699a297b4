package timetext

import (
	"math"

	"tsload/internal/partition"
)

// A Unit is what a timestamp counts: ms, us or ns.
type Unit = partition.Precision

// A scale has the constants of a unit.
type scale struct {
	digits    int // decimal places of a second
	perSecond int64
	// maxSeconds is the most whole seconds that fit, on either side of 1970.
	maxSeconds int64
}

func scaleOf(unit Unit) (scale, bool) {
	switch unit {
	case partition.Millisecond:
		return scale{3, 1e3, math.MaxInt64 / 1_000}, true
	case partition.Microsecond:
		return scale{6, 1e6, math.MaxInt64 / 1_000_000}, true
	case partition.Nanosecond:
		return scale{9, 1e9, math.MaxInt64 / 1_000_000_000}, true
	default:
		return scale{}, false
	}
}

// Rescale converts a timestamp. It returns an *Error if that would overflow or lose a digit.
func Rescale(t int64, from, to Unit) (int64, error) {
	source, ok := scaleOf(from)
	if !ok {
		return 0, unknownUnit(from)
	}
	target, ok := scaleOf(to)
	switch {
	case !ok:
		return 0, unknownUnit(to)
	case source == target:
		return t, nil
	case source.digits < target.digits:
		factor := target.perSecond / source.perSecond
		if t > math.MaxInt64/factor || t < math.MinInt64/factor {
			return 0, outOfRange(to)
		}
		return t * factor, nil
	}
	divisor := source.perSecond / target.perSecond
	if t%divisor == 0 {
		return t / divisor, nil
	}
	needed := source.digits
	for ; t%10 == 0; t /= 10 {
		needed--
	}
	return 0, tooFine(to, needed)
}

// join returns the timestamp that lies a part of a second, in ticks, after a whole second.
func (p *Parser) join(seconds, ticks int64) (int64, error) {
	if seconds < 0 {
		// The earliest timestamps fit, though the whole second before them does not.
		seconds++
		ticks -= p.scale.perSecond
	}
	whole := seconds * p.scale.perSecond
	t := whole + ticks
	wrapped := (t < whole) != (ticks < 0)
	if wrapped || seconds > p.scale.maxSeconds || seconds < -p.scale.maxSeconds {
		return 0, outOfRange(p.unit)
	}
	return t, nil
}

func floorDiv(n, positive int64) int64 {
	if n%positive < 0 {
		return n/positive - 1
	}
	return n / positive
}

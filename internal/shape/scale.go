package shape

import (
	"math"

	"tsload/internal/fault"
	"tsload/internal/partition"
)

// A scale turns times of one unit into another. The zero value leaves them alone.
type scale struct {
	from, to partition.Precision
	// One of these two is 1.
	multiplier, divisor int64
}

func newScale(from, to partition.Precision) scale {
	if from == to {
		return scale{}
	}
	old, new := from.TicksPerMillisecond(), to.TicksPerMillisecond()
	return scale{from: from, to: to, multiplier: max(new/old, 1), divisor: max(old/new, 1)}
}

func (s scale) changes() bool { return s.from != s.to }

// apply rescales times in place. It stops at one that the new unit cannot hold exactly, and returns that.
func (s scale) apply(times []int64) (refused int64, ok bool) {
	if !s.changes() {
		return 0, true
	}
	least, most := math.MinInt64/s.multiplier, math.MaxInt64/s.multiplier
	for i, t := range times {
		switch {
		case s.divisor == 1 && least <= t && t <= most:
			times[i] = t * s.multiplier
		case s.divisor > 1 && t%s.divisor == 0:
			times[i] = t / s.divisor
		default:
			return t, false
		}
	}
	return 0, true
}

// refusal is the fault of a time that apply has refused. what says which kind of time it is.
func (s scale) refusal(what string, t int64) *fault.Error {
	if s.divisor > 1 {
		return fault.New(fault.Precision, "", "the %s %d in %s would lose digits in %s", what, t, s.from, s.to).
			Advise("use a destination that counts in %s, or leave this out with --measurement, --from or --until", s.from)
	}
	return fault.New(fault.Precision, "", "the %s %d in %s does not fit 64 bits in %s", what, t, s.from, s.to).
		Advise("check --source-precision, or leave this out with --measurement, --from or --until")
}

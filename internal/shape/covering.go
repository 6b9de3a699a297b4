package shape

import (
	"math"

	"tsload/internal/timerange"
)

// Covering returns a range that has all the times that those of a source's range become. s may be nil.
func (s *Shape) Covering(times timerange.Range) timerange.Range {
	if s == nil {
		return times
	}
	times = times.Intersect(s.Times)
	switch {
	case times.IsEmpty():
		return timerange.None
	case s.scale.changes():
		return timerange.Of(s.scale.nearest(times.Start), s.scale.nearest(times.End))
	default:
		return times
	}
}

// nearest keeps the order of times, also of those that the new unit cannot hold.
func (s scale) nearest(t int64) int64 {
	switch {
	case t < math.MinInt64/s.multiplier:
		return math.MinInt64
	case t > math.MaxInt64/s.multiplier:
		return math.MaxInt64
	default:
		return t * s.multiplier / s.divisor
	}
}

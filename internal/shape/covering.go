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
	scaled, fits := s.of(t)
	switch {
	case fits || s.divisor > 1:
		return scaled
	case t < 0:
		return math.MinInt64
	default:
		return math.MaxInt64
	}
}

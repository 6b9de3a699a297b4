// Package partition maps times to IoTDB's time partitions, exactly over all of int64.
package partition

import (
	"math"
	"math/big"

	"tsload/internal/timerange"
)

// A Scheme puts time t in partition floor((t - Origin) / Interval). Both are in the unit of the
// file's timestamps, and Interval is positive.
type Scheme struct {
	Interval, Origin int64
}

// Widest cuts as seldom as a scheme can: at time 0, and near each end of int64.
var Widest = Scheme{Interval: math.MaxInt64}

// Of returns the times of the partition that holds t, clamped to int64.
func (s Scheme) Of(t int64) timerange.Range {
	before := floorMod(floorMod(t, s.Interval)-floorMod(s.Origin, s.Interval), s.Interval)
	after := s.Interval - 1 - before
	times := timerange.All
	if t >= math.MinInt64+before {
		times.Start = t - before
	}
	if t <= math.MaxInt64-after {
		times.End = t + after
	}
	return times
}

// ID returns the number of the partition that holds t. With an interval of 1 it can need 65 bits.
func (s Scheme) ID(t int64) *big.Int {
	id := big.NewInt(t)
	id.Sub(id, big.NewInt(s.Origin))
	return id.Div(id, big.NewInt(s.Interval))
}

// Spanned returns how many partitions the times touch, or limit if that is less.
func (s Scheme) Spanned(times timerange.Range, limit int64) int64 {
	last := s.Of(times.Start).End
	if times.End <= last {
		return min(1, limit)
	}
	further := (uint64(times.End) - uint64(last) - 1) / uint64(s.Interval)
	return min(int64(min(further, math.MaxInt64-2))+2, limit)
}

func floorMod(a, n int64) int64 {
	r := a % n
	if r < 0 {
		r += n
	}
	return r
}

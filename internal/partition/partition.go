// Package partition maps times to IoTDB's time partitions, exactly over all of int64.
package partition

import (
	"math"
	"math/big"
)

// A Scheme puts time t in partition floor((t - Origin) / Interval). Both are in the unit of the
// file's timestamps, and Interval is positive.
type Scheme struct {
	Interval, Origin int64
}

// A Slot is the times of one partition, both ends included and clamped to int64.
type Slot struct {
	First, Last int64
}

// All is the slot that holds every time.
var All = Slot{math.MinInt64, math.MaxInt64}

// Of returns the slot that holds t.
func (s Scheme) Of(t int64) Slot {
	before := floorMod(floorMod(t, s.Interval)-floorMod(s.Origin, s.Interval), s.Interval)
	after := s.Interval - 1 - before
	slot := All
	if t >= math.MinInt64+before {
		slot.First = t - before
	}
	if t <= math.MaxInt64-after {
		slot.Last = t + after
	}
	return slot
}

// ID returns the number of the partition that holds t. With an interval of 1 it can need 65 bits.
func (s Scheme) ID(t int64) *big.Int {
	id := big.NewInt(t)
	id.Sub(id, big.NewInt(s.Origin))
	return id.Div(id, big.NewInt(s.Interval))
}

// Spanned returns how many partitions the times from start to end touch, or limit if that is less.
func (s Scheme) Spanned(start, end, limit int64) int64 {
	last := s.Of(start).Last
	if end <= last {
		return min(1, limit)
	}
	further := (uint64(end) - uint64(last) - 1) / uint64(s.Interval)
	return min(int64(min(further, math.MaxInt64-2))+2, limit)
}

// Holds reports whether every time from start to end is in the slot.
func (s Slot) Holds(start, end int64) bool { return s.First <= start && end <= s.Last }

// Overlaps reports whether any time from start to end is in the slot.
func (s Slot) Overlaps(start, end int64) bool { return s.First <= end && start <= s.Last }

// Width returns how many times there are from start to end, which can exceed any integer.
func Width(start, end int64) float64 { return float64(uint64(end)-uint64(start)) + 1 }

func floorMod(a, n int64) int64 {
	r := a % n
	if r < 0 {
		r += n
	}
	return r
}

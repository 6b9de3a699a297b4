// Package timerange has the one type for a range of timestamps, and sets of such ranges.
package timerange

import (
	"fmt"
	"math"
)

// A Range is the times from Start to End, both included. It is empty if Start is after End.
type Range struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
}

var (
	// All holds every time.
	All = Range{math.MinInt64, math.MaxInt64}
	// None holds no time, and adds nothing to a union.
	None = Range{math.MaxInt64, math.MinInt64}
)

// Of returns the times from start to end.
func Of(start, end int64) Range { return Range{start, end} }

// IsEmpty reports whether the range holds no time.
func (r Range) IsEmpty() bool { return r.Start > r.End }

// Contains reports whether t is in the range.
func (r Range) Contains(t int64) bool { return r.Start <= t && t <= r.End }

// Covers reports whether every time of other is in the range.
func (r Range) Covers(other Range) bool { return r.Start <= other.Start && other.End <= r.End }

// Overlaps reports whether some time is in both ranges.
func (r Range) Overlaps(other Range) bool { return !r.Intersect(other).IsEmpty() }

// Intersect returns the times that are in both ranges.
func (r Range) Intersect(other Range) Range {
	return Range{max(r.Start, other.Start), min(r.End, other.End)}
}

// Union returns the smallest range that covers both.
func (r Range) Union(other Range) Range {
	return Range{min(r.Start, other.Start), max(r.End, other.End)}
}

// Width returns how many times a range that is not empty holds, which can exceed any integer.
func (r Range) Width() float64 { return float64(uint64(r.End)-uint64(r.Start)) + 1 }

// Describe names the times for a message, and leaves out an end that is no bound.
func (r Range) Describe() string {
	switch {
	case r.IsEmpty():
		return "no times"
	case r == All:
		return "all times"
	case r.Start == All.Start:
		return fmt.Sprintf("the times up to %d", r.End)
	case r.End == All.End:
		return fmt.Sprintf("the times from %d on", r.Start)
	default:
		return fmt.Sprintf("the times from %d to %d", r.Start, r.End)
	}
}

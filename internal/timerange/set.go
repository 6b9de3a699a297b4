package timerange

import (
	"cmp"
	"slices"
	"sort"
)

// A Set is ranges that are sorted and disjoint, with adjacent ones merged. Sets are shared, so callers
// must not modify them. The methods find nothing of an empty range.
type Set []Range

// Overlaps reports whether any of the times is in s.
func (s Set) Overlaps(times Range) bool {
	i := s.firstReaching(times.Start)
	return !times.IsEmpty() && i < len(s) && s[i].Start <= times.End
}

// Covers reports whether each of the times is in s.
func (s Set) Covers(times Range) bool {
	i := s.firstReaching(times.End)
	return !times.IsEmpty() && i < len(s) && s[i].Start <= times.Start
}

// Contains reports whether t is in s.
func (s Set) Contains(t int64) bool { return s.Overlaps(Range{t, t}) }

// Within returns the ranges that overlap the times, unclipped.
func (s Set) Within(times Range) Set {
	s = s[s.firstReaching(times.Start):]
	n := sort.Search(len(s), func(i int) bool { return s[i].Start > times.End })
	if n == 0 || times.IsEmpty() {
		return nil
	}
	return s[:n:n]
}

// Intersect returns the times that are in both s and other.
func (s Set) Intersect(other Set) Set {
	if len(s) > len(other) {
		s, other = other, s
	}
	var both Set
	for _, a := range s {
		for _, b := range other.Within(a) {
			both = append(both, a.Intersect(b))
		}
	}
	return both
}

// Complement returns the times that are not in s.
func (s Set) Complement() (rest Set) {
	next := All.Start
	for _, r := range s {
		if r.Start > next {
			rest = append(rest, Range{next, r.Start - 1})
		}
		if r.End == All.End {
			return rest
		}
		next = r.End + 1
	}
	return append(rest, Range{next, All.End})
}

// firstReaching returns the index of the first range that ends at t or later.
func (s Set) firstReaching(t int64) int {
	return sort.Search(len(s), func(i int) bool { return s[i].End >= t })
}

// NewSet sorts and merges ranges in place.
func NewSet(ranges []Range) Set {
	if len(ranges) == 0 {
		return nil
	}
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	merged := ranges[:1]
	for _, next := range ranges[1:] {
		// The first test keeps Start-1 from wrapping.
		last := &merged[len(merged)-1]
		if next.Start <= last.End || next.Start-1 == last.End {
			last.End = max(last.End, next.End)
		} else {
			merged = append(merged, next)
		}
	}
	return slices.Clip(merged)
}

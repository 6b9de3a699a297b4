package mods

import (
	"cmp"
	"slices"
	"sort"
)

// Range is the times from Start to End, both included.
type Range struct{ Start, End int64 }

// Ranges is sorted and disjoint, with adjacent ranges merged. Values are
// shared, so callers must not modify them.
//
// Methods that take start and end include both. If start is after end, they
// find nothing.
type Ranges []Range

// Overlaps reports whether any time from start to end is in r.
func (r Ranges) Overlaps(start, end int64) bool {
	i := r.firstReaching(start)
	return start <= end && i < len(r) && r[i].Start <= end
}

// Covers reports whether every time from start to end is in r.
func (r Ranges) Covers(start, end int64) bool {
	i := r.firstReaching(end)
	return start <= end && i < len(r) && r[i].Start <= start
}

// Contains reports whether t is in r.
func (r Ranges) Contains(t int64) bool { return r.Overlaps(t, t) }

// Within returns the ranges that overlap start to end, unclipped.
func (r Ranges) Within(start, end int64) Ranges {
	r = r[r.firstReaching(start):]
	n := sort.Search(len(r), func(i int) bool { return r[i].Start > end })
	if n == 0 || start > end {
		return nil
	}
	return r[:n:n]
}

// Intersect returns the times that are in both r and other.
func (r Ranges) Intersect(other Ranges) Ranges {
	if len(r) > len(other) {
		r, other = other, r
	}
	var both Ranges
	for _, a := range r {
		for _, b := range other.Within(a.Start, a.End) {
			both = append(both, Range{max(a.Start, b.Start), min(a.End, b.End)})
		}
	}
	return both
}

// firstReaching returns the index of the first range that ends at t or later.
func (r Ranges) firstReaching(t int64) int {
	return sort.Search(len(r), func(i int) bool { return r[i].End >= t })
}

// normalize sorts and merges ranges in place.
func normalize(ranges []Range) Ranges {
	if len(ranges) == 0 {
		return nil
	}
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Start, b.Start) })
	merged := ranges[:1]
	for _, next := range ranges[1:] {
		// The first test keeps Start-1 from wrapping.
		if last := &merged[len(merged)-1]; next.Start <= last.End || next.Start-1 == last.End {
			last.End = max(last.End, next.End)
		} else {
			merged = append(merged, next)
		}
	}
	return slices.Clip(merged)
}

package timerange

import "slices"

// Sets are the times that are in any of a few sets, none of which is empty. They are not merged, so that
// a large set which many series share costs each of them nothing. Callers must not modify them.
type Sets []Set

// With returns the times that are in u or in s.
func (u Sets) With(s Set) Sets {
	if len(s) == 0 {
		return u
	}
	return append(slices.Clip(u), s)
}

// Next returns a range that starts at the earliest time, from t on, that is in u. It returns false if there is none.
func (u Sets) Next(t int64) (next Range, found bool) {
	for _, s := range u {
		i := s.firstReaching(t)
		if i == len(s) {
			continue
		}
		own := Range{max(s[i].Start, t), s[i].End}
		if !found || own.Start < next.Start || own.Start == next.Start && own.End > next.End {
			next, found = own, true
		}
	}
	return next, found
}

// Overlaps reports whether any of the times is in u.
func (u Sets) Overlaps(times Range) bool {
	return slices.ContainsFunc(u, func(s Set) bool { return s.Overlaps(times) })
}

// Covers reports whether each of the times is in u.
func (u Sets) Covers(times Range) bool {
	for !times.IsEmpty() {
		next, found := u.Next(times.Start)
		if !found || next.Start > times.Start {
			return false
		}
		if next.End >= times.End {
			return true
		}
		times.Start = next.End + 1
	}
	return false
}

// Contains reports whether t is in u.
func (u Sets) Contains(t int64) bool { return u.Overlaps(Range{t, t}) }

// Merged returns as one set the ranges that overlap some times.
func (u Sets) Merged(within Range) Set {
	if len(u) == 1 {
		return u[0].Within(within)
	}
	var ranges []Range
	for _, s := range u {
		ranges = append(ranges, s.Within(within)...)
	}
	return NewSet(ranges)
}

// InAll returns the times that are in each of some sets. Outside the given range it may lack some.
func InAll(each []Sets, within Range) (common Sets) {
	if len(each) == 0 {
		return Sets{{All}}
	}
	// A set that they all share is taken as it is, and only the others are compared.
	for _, s := range each[0] {
		lacksIt := func(u Sets) bool { return !u.has(s) }
		if !slices.ContainsFunc(each, lacksIt) {
			common = append(common, s)
		}
	}
	rest := Set{All}
	for _, u := range each {
		own := slices.DeleteFunc(slices.Clone(u), common.has)
		if len(own) == 0 || len(rest) == 0 {
			return common
		}
		rest = rest.Intersect(own.Merged(within))
	}
	return common.With(rest)
}

// has goes by identity, not by content.
func (u Sets) has(s Set) bool {
	return slices.ContainsFunc(u, func(own Set) bool { return len(own) == len(s) && &own[0] == &s[0] })
}

package readback

import (
	"slices"

	"tsload/internal/fault"
)

// A Summary joins what several counts on one server showed, so that each thing is said once. The zero
// value is empty.
type Summary struct {
	Expired  Expired
	absences []absence
	anyFound bool
}

// Add takes in a count.
func (s *Summary) Add(c Counted) {
	for ttl, points := range c.Expired {
		s.Expired.add(ttl, points)
	}
	s.absences = append(s.absences, c.absences...)
	s.anyFound = s.anyFound || c.anyFound
}

// JoinAbsences takes a list that has the problems of the counts, and puts one in place of all those
// which say that the server has nothing of some place.
func (s *Summary) JoinAbsences(problems fault.List, server, advice string) fault.List {
	if len(s.absences) < 2 {
		return problems
	}
	replaced := map[*fault.Error]bool{}
	for _, a := range s.absences {
		replaced[a.problem] = true
	}
	all := join(s.absences)
	joined := all.describe(advice)
	if s.anyFound {
		// What was found may lie in the same places, and between these times.
		joined = fault.New(fault.NotArrived, "", "the server lacks %v of %s: it has nothing there in some partitions from time %d to %d",
			all.sought, listSome(all.places), all.sought.times.Start, all.sought.times.End).Advise("%s", advice)
	}
	joined.File = server
	kept := slices.DeleteFunc(slices.Clone(problems), func(e *fault.Error) bool { return replaced[e] })
	return append(kept, joined)
}

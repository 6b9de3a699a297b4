package receipt

import (
	"cmp"
	"slices"

	"tsload/internal/timerange"
)

// A point is one of a series under review.
type point struct {
	time int64
	hash uint64
	// position counts the view's points before it.
	position int64
}

// A seriesReview goes through the view of a series and its receipts side by side. Each point turns out to be
// one of these:
//
//	                   has a receipt                      has none
//	is in the view     in place, if the digest fits       new
//	                   doubtful otherwise
//	is not             gone
type seriesReview struct {
	name string
	// span is the times under review.
	span timerange.Range
	// waiting has the receipts that the view has not reached, by their first time. open has those that it is in, by age.
	waiting []*filed
	open    []*openReceipt
	// position counts the view's points so far.
	position int64

	// These are found and not yet dealt with. Only the destination can tell about the last two.
	fresh, doubtful, gone []point
	inPlace               int64
}

type openReceipt struct {
	*filed
	// rest has the times that the view has not reached.
	rest []int64
	// found is the digest of the view's points at its other times, and whole says that it had them all.
	found uint64
	whole bool
	// owned has the points of which this is the latest receipt.
	owned []point
}

func compareStarts(a, b timerange.Range) int { return cmp.Compare(a.Start, b.Start) }

func compareTimes(a, b point) int { return cmp.Compare(a.time, b.time) }

// add takes the view's next points, which lie in the span. owners is scratch space.
func (s *seriesReview) add(book *contents, times []int64, hashes []uint64, owners []*openReceipt) error {
	if err := s.openUpTo(book, times[len(times)-1]); err != nil {
		return err
	}
	clear(owners)
	for _, r := range s.open {
		s.match(r, times, hashes, owners)
	}
	for i, owner := range owners {
		p := point{times[i], hashes[i], s.position + int64(i)}
		if owner == nil {
			s.fresh = append(s.fresh, p)
		} else {
			owner.owned = append(owner.owned, p)
		}
	}
	s.position += int64(len(times))
	s.closePassed()
	return nil
}

func (s *seriesReview) openUpTo(book *contents, last int64) error {
	for len(s.waiting) > 0 && s.waiting[0].times.Start <= last {
		f := s.waiting[0]
		s.waiting = s.waiting[1:]
		times, err := book.timesOf(f)
		if err != nil {
			return err
		}
		s.open = append(s.open, &openReceipt{filed: f, rest: times, whole: true})
	}
	slices.SortFunc(s.open, func(a, b *openReceipt) int { return cmp.Compare(a.age, b.age) })
	return nil
}

// match takes a receipt as far as the times go.
func (s *seriesReview) match(r *openReceipt, times []int64, hashes []uint64, owners []*openReceipt) {
	last := times[len(times)-1]
	for i := 0; len(r.rest) > 0 && r.rest[0] <= last; r.rest = r.rest[1:] {
		time := r.rest[0]
		if times[i] < time {
			further, _ := slices.BinarySearch(times[i:], time)
			i += further
		}
		if times[i] != time {
			r.whole = false
			s.gone = append(s.gone, point{time: time, position: s.position + int64(i)})
			continue
		}
		r.found += hashes[i]
		owners[i] = r
		i = min(i+1, len(times)-1)
	}
}

func (s *seriesReview) closePassed() {
	s.open = slices.DeleteFunc(s.open, func(r *openReceipt) bool {
		switch {
		case len(r.rest) > 0:
			return false
		case r.standing == delivered && r.whole && r.found == r.digest:
			s.inPlace += int64(len(r.owned))
		default:
			s.doubtful = append(s.doubtful, r.owned...)
		}
		return true
	})
}

// passWaiting takes all of the next receipt for gone.
func (s *seriesReview) passWaiting(book *contents) error {
	times, err := book.timesOf(s.waiting[0])
	s.waiting = s.waiting[1:]
	s.addGone(times)
	return err
}

// passOpen takes the rest of the open receipts for gone.
func (s *seriesReview) passOpen() {
	for _, r := range s.open {
		s.addGone(r.rest)
		r.rest, r.whole = nil, false
	}
	s.closePassed()
}

func (s *seriesReview) addGone(times []int64) {
	for _, time := range times {
		s.gone = append(s.gone, point{time: time, position: s.position})
	}
}

func timesOf(points []point) []int64 {
	times := make([]int64, len(points))
	for i, p := range points {
		times[i] = p.time
	}
	return times
}

// runsOf divides points in time order wherever the view has more than that many others between two.
func runsOf(points []point, between int64) (runs []timerange.Range) {
	for i, p := range points {
		if i == 0 || p.position-points[i-1].position > between+1 {
			runs = append(runs, timerange.Of(p.time, p.time))
		}
		runs[len(runs)-1].End = p.time
	}
	return runs
}

package receipt

import (
	"cmp"
	"slices"

	"tsload/internal/encoding"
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

	// These two are found, and the destination has not yet been asked about them.
	doubtful, gone []point
	inPlace        int64
}

type openReceipt struct {
	*filed
	// rest has the times that the view has not reached.
	rest []int64
	// found is the digest of the view's points at its other times, and whole says that it had them all.
	found uint64
	whole bool
	// owned has the points of which this is the latest receipt, until it is known whether it fits.
	owned []point
}

func compareStarts(a, b timerange.Range) int { return cmp.Compare(a.Start, b.Start) }

func compareTimes(a, b point) int { return cmp.Compare(a.time, b.time) }

// add takes the view's next points, which lie in the span. It returns the runs of them that are new.
// owners is scratch space, with an item for each.
func (s *seriesReview) add(book *contents, times []int64, hashes []uint64, owners []int32) (fresh []encoding.Range, err error) {
	if err := s.openUpTo(book, times[len(times)-1]); err != nil {
		return nil, err
	}
	// An owner is the position of a point's latest receipt among the open ones, from 1.
	clear(owners)
	for i, r := range s.open {
		s.match(r, int32(i+1), times, hashes, owners)
	}
	for from, to := 0, 0; from < len(times); from = to {
		for to < len(times) && owners[to] == owners[from] {
			to++
		}
		if owners[from] == 0 {
			fresh = append(fresh, encoding.Range{From: from, To: to})
			continue
		}
		owner := s.open[owners[from]-1]
		if owner.fits() {
			s.inPlace += int64(to - from)
			continue
		}
		for i := from; i < to; i++ {
			owner.owned = append(owner.owned, point{times[i], hashes[i], s.position + int64(i)})
		}
	}
	s.position += int64(len(times))
	s.closePassed()
	return fresh, nil
}

// fits reports whether the view has shown that it has all of the receipt's points as they were delivered.
func (r *openReceipt) fits() bool {
	return len(r.rest) == 0 && r.whole && r.standing == delivered && r.found == r.digest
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
func (s *seriesReview) match(r *openReceipt, owner int32, times []int64, hashes []uint64, owners []int32) {
	rest := r.rest
	for i := 0; len(rest) > 0 && i < len(times); {
		switch {
		case times[i] == rest[0]:
			r.found += hashes[i]
			owners[i] = owner
			rest = rest[1:]
			i++
		case times[i] < rest[0]:
			further, _ := slices.BinarySearch(times[i:], rest[0])
			i += further
		default:
			r.whole = false
			s.gone = append(s.gone, point{time: rest[0], position: s.position + int64(i)})
			rest = rest[1:]
		}
	}
	r.rest = rest
}

func (s *seriesReview) closePassed() {
	s.open = slices.DeleteFunc(s.open, func(r *openReceipt) bool {
		switch {
		case len(r.rest) > 0:
			return false
		case r.fits():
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

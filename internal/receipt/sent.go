package receipt

import "slices"

// sentPoints tells the points of a device that have a receipt from those that are the destination's own.
type sentPoints struct {
	book   *contents
	series map[string]*sentSeries
	// err is the first failure to read the book. No answer counts after one.
	err error
}

type sentSeries struct {
	// receipts are sorted by their first time, and those before next have been opened.
	receipts []*filed
	next     int
	// open has the times of those that reach the last time asked for.
	open [][]int64
	last int64
}

// newSentPoints takes receipts of one device.
func newSentPoints(book *contents, receipts []*filed) *sentPoints {
	p := &sentPoints{book: book, series: map[string]*sentSeries{}}
	for name, own := range byMeasurement(receipts) {
		slices.SortFunc(own, func(a, b *filed) int { return compareStarts(a.times, b.times) })
		p.series[name] = &sentSeries{receipts: own}
	}
	return p
}

// has is quick if each series is asked for in time order.
func (p *sentPoints) has(measurement string, time int64) bool {
	s := p.series[measurement]
	if s == nil || p.err != nil {
		return false
	}
	if time < s.last {
		s.next, s.open = 0, nil
	}
	s.last = time
	s.open = slices.DeleteFunc(s.open, func(times []int64) bool { return times[len(times)-1] < time })
	for ; s.next < len(s.receipts) && s.receipts[s.next].times.Start <= time; s.next++ {
		f := s.receipts[s.next]
		if f.times.End < time {
			continue
		}
		times, err := p.book.timesOf(f)
		if err != nil {
			p.err = err
			return false
		}
		s.open = append(s.open, times)
	}
	return slices.ContainsFunc(s.open, func(times []int64) bool { return has(times, time) })
}

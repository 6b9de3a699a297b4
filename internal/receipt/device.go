package receipt

import (
	"context"
	"maps"
	"slices"

	"tsload/internal/encoding"
	"tsload/internal/timerange"
	"tsload/internal/walk"
)

// maxUnsettled is how many points are found to differ before they are dealt with.
const maxUnsettled = 1 << 18

// maxWantedRanges bounds the memory of a review. Past it, all between a series' first and last difference is sent.
const maxWantedRanges = 1 << 20

// A deviceReview is the part of a review that is about one device.
type deviceReview struct {
	*reviewer
	Device
	// aligned is known only if the device isInView.
	aligned, isInView bool
	series            map[string]*seriesReview
	// unsettled counts the points that the series have found to differ.
	unsettled int
	// toSend has, by measurement, the times that the destination lacks.
	toSend map[string][]timerange.Range
	// stranded has, by measurement, the runs that the new book has.
	stranded map[string][]Deletion
	// deletedRows has the times at which all columns have been deleted.
	deletedRows timerange.Set
}

// beginDevice keeps the receipts that lie outside the changed times.
func (r *reviewer) beginDevice(device Device) (*deviceReview, error) {
	d := &deviceReview{
		reviewer: r, Device: device,
		series: map[string]*seriesReview{}, toSend: map[string][]timerange.Range{}, stranded: map[string][]Deletion{},
	}
	receipts, err := r.old.receiptsOf(device, timerange.All)
	if err != nil {
		return nil, err
	}
	for name, own := range byMeasurement(receipts) {
		d.series[name] = &seriesReview{name: name, span: widen(r.Changed, own)}
	}
	for _, f := range receipts {
		s := d.series[f.measurement]
		if s.span.Overlaps(f.times) {
			s.waiting = append(s.waiting, f)
			continue
		}
		d.noteStranded(&f.receipt)
		if err := r.old.copyTo(r.draft, device, f); err != nil {
			return nil, err
		}
	}
	for _, s := range d.series {
		slices.SortStableFunc(s.waiting, func(a, b *filed) int { return compareStarts(a.times, b.times) })
	}
	return d, nil
}

func (d *deviceReview) seriesNamed(name string) *seriesReview {
	if d.series[name] == nil {
		d.series[name] = &seriesReview{name: name, span: d.Changed}
	}
	return d.series[name]
}

func (s *seriesReview) unsettled() int { return len(s.doubtful) + len(s.gone) }

// add takes the view's next points of a series.
func (d *deviceReview) add(ctx context.Context, s *seriesReview, times []int64, hashes []uint64) error {
	within := walk.RowsWithin(times, s.span)
	times, hashes = times[within.From:within.To], hashes[within.From:within.To]
	if len(times) == 0 {
		return nil
	}
	if err := d.draft.addPoints(d.Device, s.name, delivered, times, hashes); err != nil {
		return err
	}
	// A few at a time, so that a long deletion between two of them is not all in memory at once.
	for len(times) > 0 {
		n, err := d.passDeleted(ctx, s, times)
		if err != nil {
			return err
		}
		before := s.unsettled()
		d.owners = slices.Grow(d.owners[:0], n)[:n]
		fresh, err := s.add(d.old, times[:n], hashes[:n], d.owners)
		if err != nil {
			return err
		}
		if err := d.sendFresh(s.name, times, fresh); err != nil {
			return err
		}
		if err := d.takeFindings(ctx, s, before); err != nil {
			return err
		}
		times, hashes = times[n:], hashes[n:]
	}
	return nil
}

// passDeleted deals with the receipts that end before the first of the view's next times. It returns how many
// of those times reach only a few receipts.
func (d *deviceReview) passDeleted(ctx context.Context, s *seriesReview, times []int64) (int, error) {
	for len(s.waiting) > 0 && s.waiting[0].times.End < times[0] {
		before := s.unsettled()
		if err := s.passWaiting(d.old); err != nil {
			return 0, err
		}
		if err := d.takeFindings(ctx, s, before); err != nil {
			return 0, err
		}
	}
	const few = 256
	if len(s.waiting) <= few {
		return len(times), nil
	}
	n, _ := slices.BinarySearch(times, s.waiting[few].times.Start)
	return max(n, 1), nil
}

// takeFindings follows each step of a series, which had that many unsettled points before.
func (d *deviceReview) takeFindings(ctx context.Context, s *seriesReview, before int) error {
	d.narrowed = d.narrowed || s.inPlace > 0
	d.unsettled += s.unsettled() - before
	if d.unsettled < maxUnsettled {
		return nil
	}
	return d.settle(ctx)
}

func (d *deviceReview) sendFresh(measurement string, times []int64, fresh []encoding.Range) error {
	runs := make([]timerange.Range, len(fresh))
	d.freshTimes = d.freshTimes[:0]
	for i, run := range fresh {
		runs[i] = rangeOf(times[run.From:run.To])
		d.freshTimes = append(d.freshTimes, times[run.From:run.To]...)
	}
	return d.send(measurement, d.freshTimes, runs)
}

// send has the points at some times sent. The runs cover them, and no others of the series.
func (d *deviceReview) send(measurement string, times []int64, runs []timerange.Range) error {
	if len(times) == 0 {
		return nil
	}
	d.want(measurement, runs)
	return d.intents.addPoints(d.Device, measurement, unsure, times, nil)
}

// want takes an aligned device by whole rows.
func (d *deviceReview) want(measurement string, runs []timerange.Range) {
	if d.aligned {
		measurement = Rows
	}
	d.toSend[measurement] = append(d.toSend[measurement], runs...)
	d.wantedRanges += len(runs)
	if d.wantedRanges > maxWantedRanges {
		d.wantedRanges -= len(d.toSend[measurement]) - 1
		d.toSend[measurement] = []timerange.Range{hull(d.toSend[measurement])}
	}
}

func hull(ranges []timerange.Range) timerange.Range {
	all := timerange.None
	for _, r := range ranges {
		all = all.Union(r)
	}
	return all
}

func (d *deviceReview) finish(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(d.series)) {
		s := d.series[name]
		before := s.unsettled()
		s.passOpen()
		for {
			if err := d.takeFindings(ctx, s, before); err != nil {
				return err
			}
			if len(s.waiting) == 0 {
				break
			}
			before = s.unsettled()
			if err := s.passWaiting(d.old); err != nil {
				return err
			}
		}
	}
	if err := d.settle(ctx); err != nil {
		return err
	}
	for name, ranges := range d.toSend {
		set := timerange.NewSet(ranges)
		d.wantedRanges -= len(ranges) - len(set)
		d.wanted[series{d.Device, name}] = slices.Clone(set)
	}
	d.listStranded()
	return nil
}

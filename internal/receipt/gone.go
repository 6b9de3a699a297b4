package receipt

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"tsload/internal/timerange"
)

// A rowLoss is the rows of a table's device that have lost anything. A server deletes only whole rows, so what
// is left of one is sent again.
type rowLoss struct {
	loss
	// shared has the times of those that must stay, as they have a value that was never sent.
	shared map[int64]bool
	sent   *sentPoints
}

func (d *deviceReview) newRowLoss(cells []point) (l *rowLoss, err error) {
	l = &rowLoss{loss: newLoss(cells), shared: map[int64]bool{}}
	var receipts []*filed
	if len(l.gone) > 0 {
		receipts, err = d.old.receiptsOf(d.Device, rangeOf(timesOf(l.gone)))
	}
	l.sent = newSentPoints(d.old, receipts)
	return l, err
}

func (l *rowLoss) seeValue(measurement string, time int64) {
	if _, isGone := find(l.gone, time); isGone && !l.sent.has(measurement, time) {
		l.shared[time] = true
	}
}

// runs returns the times that the destination still has, divided wherever it has something between them that must stay.
func (l *loss) runs(stays func(time int64) bool) (runs [][]int64) {
	parted := true
	for i, p := range l.gone {
		parted = parted || l.parted[i] || stays(p.time)
		if !l.held[i] || stays(p.time) {
			continue
		}
		if parted {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], p.time)
		parted = false
	}
	return runs
}

func never(int64) bool { return false }

func rangeOf(times []int64) timerange.Range { return timerange.Of(times[0], times[len(times)-1]) }

// dealWithGone deletes at the destination what the source has deleted, or else notes it as stranded.
func (d *deviceReview) dealWithGone(ctx context.Context, inquiries []*inquiry, rows *rowLoss, windows timerange.Set) (err error) {
	// These rows went before all their columns had been reviewed.
	deletedEarlier := d.deletedRows
	isDeleted := func(time int64) bool { return d.Mirror && !rows.shared[time] }
	switch {
	case d.Mirror && d.Table:
		err = d.deleteRows(ctx, rows)
	case d.Mirror:
		err = d.deletePoints(ctx, inquiries, windows)
	}
	if err != nil {
		return err
	}
	for _, q := range inquiries {
		for i, p := range q.gone {
			wasHeld := q.held[i] || deletedEarlier.Contains(p.time)
			if wasHeld && isDeleted(p.time) && q.measurement != Rows {
				d.PointsDeleted++
			}
		}
		for _, run := range q.runs(isDeleted) {
			if err := d.strand(q.measurement, run); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *deviceReview) deletePoints(ctx context.Context, inquiries []*inquiry, windows timerange.Set) error {
	measurements := map[timerange.Range][]string{}
	points := map[timerange.Range]int64{}
	for _, q := range inquiries {
		for _, run := range q.runs(never) {
			measurements[rangeOf(run)] = append(measurements[rangeOf(run)], q.measurement)
			points[rangeOf(run)] += int64(len(run))
			if err := d.intents.addPoints(d.Device, q.measurement, unsure, run, nil); err != nil {
				return err
			}
		}
	}
	asRows, err := d.deleteAlignedRows(ctx, inquiries, timerange.NewSet(slices.Collect(maps.Keys(measurements))), windows)
	if err != nil {
		return err
	}
	maps.DeleteFunc(measurements, func(times timerange.Range, _ []string) bool { return asRows.Covers(times) })
	byTimes := func(a, b timerange.Range) int { return cmp.Or(compareStarts(a, b), cmp.Compare(a.End, b.End)) }
	for _, times := range slices.SortedFunc(maps.Keys(measurements), byTimes) {
		if err := d.delete(ctx, measurements[times], times, points[times]); err != nil {
			return err
		}
	}
	return nil
}

func (d *deviceReview) deleteRows(ctx context.Context, rows *rowLoss) error {
	runs := rows.runs(func(time int64) bool { return rows.shared[time] })
	var ranges []timerange.Range
	for _, run := range runs {
		ranges = append(ranges, rangeOf(run))
		if err := d.intents.addPoints(d.Device, Rows, unsure, run, nil); err != nil {
			return err
		}
	}
	return d.deleteWholeRows(ctx, ranges)
}

// deleteWholeRows also has whatever the source keeps of them sent again.
func (d *deviceReview) deleteWholeRows(ctx context.Context, ranges []timerange.Range) error {
	for _, times := range ranges {
		d.want(Rows, []timerange.Range{times})
		if err := d.delete(ctx, nil, times, 0); err != nil {
			return err
		}
	}
	d.deletedRows = timerange.NewSet(slices.Concat(d.deletedRows, ranges))
	return nil
}

// delete first makes the old book doubt the points, as the source may write them again before a review is committed.
func (d *deviceReview) delete(ctx context.Context, measurements []string, times timerange.Range, points int64) error {
	if err := d.intents.sync(); err != nil {
		return err
	}
	if len(d.unchecked) >= maxUnchecked {
		if err := d.Recheck(ctx); err != nil {
			return err
		}
	}
	return d.erase(ctx, erasure{d.Device, measurements, times}, points)
}

func (d *deviceReview) strand(measurement string, run []int64) error {
	s := stranded
	for times := range slices.Chunk(run, maxPoints) {
		r := newReceipt(measurement, s, 0, times, nil)
		d.noteStranded(&r)
		if err := d.draft.add(d.Device, &r); err != nil {
			return err
		}
		s = strandedToo
	}
	return nil
}

// noteStranded takes each receipt that goes into the new book.
func (d *deviceReview) noteStranded(r *receipt) {
	runs := d.stranded[r.measurement]
	switch {
	case r.standing < stranded:
		return
	case r.standing == stranded || len(runs) == 0:
		runs = append(runs, Deletion{Range: r.times})
	}
	last := &runs[len(runs)-1]
	last.Range = last.Union(r.times)
	last.Points += int64(r.points)
	d.stranded[r.measurement] = runs
}

// listStranded leaves a table's rows unsaid, unless they have no values.
func (d *deviceReview) listStranded() {
	for _, name := range slices.Sorted(maps.Keys(d.stranded)) {
		if name == Rows && len(d.stranded) > 1 {
			continue
		}
		runs := d.stranded[name]
		slices.SortFunc(runs, func(a, b Deletion) int { return compareStarts(a.Range, b.Range) })
		for _, run := range runs {
			run.Series = d.ID.String()
			if name != Rows {
				run.Series += "." + name
			}
			d.StrandedPoints += run.Points
			if len(d.Stranded) < maxListed {
				d.Stranded = append(d.Stranded, run)
			}
		}
	}
}

package receipt

import (
	"cmp"
	"context"
	"slices"

	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// deleteAlignedRows deletes all columns of an aligned tree device within some times, and has what the source
// keeps of them sent again. Deleting only the columns that have lost points would not last: a compaction copies a
// page as it is, deleted points and all, if a deletion covers it in some columns and not in the others.
//
// It returns the ranges that it has dealt with. Those are none if the device is not aligned, and never one in
// which the destination has a point that must stay. The windows are the times in which to read.
func (d *deviceReview) deleteAlignedRows(ctx context.Context, inquiries []*inquiry, ranges, windows timerange.Set) (timerange.Set, error) {
	if len(ranges) == 0 || d.isInView && !d.aligned {
		return nil, nil
	}
	columns, err := d.Destination.AlignedColumns(ctx, d.Device)
	if err != nil || len(columns) == 0 {
		return nil, err
	}
	receipts, err := d.old.receiptsOf(d.Device, hull(ranges))
	if err != nil {
		return nil, err
	}
	sent := newSentPoints(d.old, receipts)
	mayGo := sent.has
	if !d.Destination.TakesRowsAgain() {
		mayGo = goneAmong(inquiries)
	}
	ranges, err = d.rangesThatMayGo(ctx, ranges, windows, columns, mayGo)
	if err := cmp.Or(err, sent.err); err != nil {
		return nil, err
	}
	if err := d.doubt(receipts, ranges); err != nil {
		return nil, err
	}
	return ranges, d.deleteWholeRows(ctx, ranges)
}

// A pointTest is asked about each series in time order.
type pointTest func(measurement string, time int64) bool

func goneAmong(inquiries []*inquiry) pointTest {
	gone := map[string][]point{}
	for _, q := range inquiries {
		gone[q.measurement] = q.gone
	}
	return func(measurement string, time int64) bool {
		_, isGone := find(gone[measurement], time)
		return isGone
	}
}

// rangesThatMayGo returns those in which each of the destination's points may.
func (d *deviceReview) rangesThatMayGo(ctx context.Context, ranges, windows timerange.Set, columns []string, mayGo pointTest) (timerange.Set, error) {
	stays := map[timerange.Range]bool{}
	visit := func(measurement, _ string, time int64, _ tsfile.Value) {
		for _, r := range ranges.Within(timerange.Of(time, time)) {
			if !mayGo(measurement, time) {
				stays[r] = true
			}
		}
	}
	for _, window := range windows {
		if !ranges.Overlaps(window) {
			continue
		}
		if err := d.Destination.Read(ctx, d.Device, columns, window, visit); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(ranges), func(r timerange.Range) bool { return stays[r] }), nil
}

// doubt has the old book no longer vouch for the receipts' points within some times.
func (d *deviceReview) doubt(receipts []*filed, within timerange.Set) error {
	for _, f := range receipts {
		if !within.Overlaps(f.times) {
			continue
		}
		times, err := d.old.timesOf(f)
		if err != nil {
			return err
		}
		times = slices.DeleteFunc(times, func(time int64) bool { return !within.Contains(time) })
		if err := d.intents.addPoints(d.Device, f.measurement, unsure, times, nil); err != nil {
			return err
		}
	}
	return nil
}

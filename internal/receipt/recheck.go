package receipt

import (
	"context"
	"time"

	"tsload/internal/fault"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// IoTDB 2.0.1-beta acknowledges a deletion and loses it, if it comes just as a newly loaded file is moved to the
// sequence folder. So each deletion is read back, before anything is sent to its times.

const (
	// maxUnchecked is how many deletions are made before they are read back.
	maxUnchecked = 1000
	// maxRepeats is how often one is made again before the review fails.
	maxRepeats = 4
)

// An erasure is one call of Destination.Delete.
type erasure struct {
	device       Device
	measurements []string
	times        timerange.Range
}

// An eraser makes deletions, and reads them back.
type eraser struct {
	destination  Destination
	recheckAfter time.Duration
	// unchecked has the deletions that have not been read back, and recheckAt is when all of them may be.
	unchecked []erasure
	recheckAt time.Time
}

// RecheckAt returns the time from which Recheck need not wait.
func (r *eraser) RecheckAt() time.Time { return r.recheckAt }

// Recheck repeats the unchecked deletions until the destination has nothing in their times.
func (r *eraser) Recheck(ctx context.Context) error {
	for repeats := 0; len(r.unchecked) > 0; repeats++ {
		select {
		case <-time.After(time.Until(r.recheckAt)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		made := r.unchecked
		r.unchecked = nil
		for _, e := range made {
			left, err := r.countLeft(ctx, e)
			switch {
			case err != nil:
			case left == 0:
			case repeats == maxRepeats:
				err = fault.New(fault.NotArrived, "", "the destination still has points from time %d to %d, though it has acknowledged their deletion %d times",
					e.times.Start, e.times.End, repeats+1).In(e.device.ID.String()).Advise("see that nothing else writes there, and look in the server's log")
			case e.measurements == nil:
				err = r.erase(ctx, e, 0) // a deletion of whole rows states no points
			default:
				err = r.erase(ctx, e, left)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *eraser) erase(ctx context.Context, e erasure, points int64) error {
	r.unchecked = append(r.unchecked, e)
	err := r.destination.Delete(ctx, e.device, e.measurements, e.times, points)
	r.recheckAt = time.Now().Add(r.recheckAfter)
	return err
}

// countLeft counts a table's rows as points too.
func (r *eraser) countLeft(ctx context.Context, e erasure) (left int64, err error) {
	measurements := e.measurements
	if measurements == nil && !e.device.Table {
		measurements, err = r.destination.AlignedColumns(ctx, e.device)
		if err != nil {
			return 0, err
		}
	}
	latest := map[string]int64{}
	err = r.destination.Read(ctx, e.device, measurements, e.times, func(measurement, _ string, time int64, _ tsfile.Value) {
		last, hasAny := latest[measurement]
		if e.times.Contains(time) && (!hasAny || time > last) {
			latest[measurement] = time
			left++
		}
	})
	return left, err
}

package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/journal"
	"tsload/internal/load/plan"
)

// track starts to wait for the units of some files. A file that has none is done.
func (q *queue) track(planned []*plan.File) error {
	var done []*file
	q.mu.Lock()
	for _, p := range planned {
		if p.Units == 0 {
			done = append(done, &file{File: p})
		} else {
			q.files[p] = &file{File: p}
		}
	}
	q.mu.Unlock()
	return q.settleFiles(done)
}

// isSkipped reports whether an earlier run had done all that there was to do for the file.
func (f *file) isSkipped() bool { return !f.sent && (f.Units > 0 || f.WasDelivered) }

// refuse fails a file that the plan has left out.
func (q *queue) refuse(p *plan.File, why error) error {
	q.mu.Lock()
	f, tracked := q.files[p]
	delete(q.files, p)
	q.mu.Unlock()
	switch {
	case !tracked && p.Units > 0:
		q.observer.warn(fault.Of(why)) // it has already failed with one of its units
		return nil
	case !tracked:
		f = &file{File: p}
	}
	f.problems = problemsOf(why, string(p.Path))
	return q.settleFiles([]*file{f})
}

// A problemList is several reasons for one failure.
type problemList fault.List

func (l problemList) Error() string { return l[0].Error() }
func (l problemList) Unwrap() error { return l[0] }

// problemsOf returns the faults in an error. Those that name no file get this one.
func problemsOf(err error, path string) fault.List {
	problems := fault.List{fault.Of(err)}
	if list, ok := errors.AsType[problemList](err); ok {
		problems = fault.List(list)
	}
	for _, e := range problems {
		e.File = cmp.Or(e.File, path)
	}
	return problems
}

// waitingFor returns each file that waits for one of the units, in the order of the journal.
func waitingFor(units []*plan.Unit) (files []*plan.File) {
	for _, u := range units {
		files = append(files, u.Waiting...)
	}
	slices.SortFunc(files, func(a, b *plan.File) int { return cmp.Compare(a.Seq, b.Seq) })
	return slices.Compact(files)
}

// failUnits fails some units, and every file that waits for one.
func (q *queue) failUnits(units []*plan.Unit, why error) error {
	waiting := waitingFor(units)
	problems := problemsOf(why, describe(waiting))
	var failed []*file
	q.mu.Lock()
	for _, u := range units {
		q.failed[u] = true
	}
	for _, p := range waiting {
		if f, ok := q.files[p]; ok {
			f.problems = problems
			failed = append(failed, f)
			delete(q.files, p)
		}
	}
	q.mu.Unlock()
	return q.settleFiles(failed)
}

// settleDelivery takes a unit as done only once the server shows its points.
func (q *queue) settleDelivery(ctx context.Context, n int, d *delivery) error {
	q.mu.Lock()
	d.arrived = slices.DeleteFunc(slices.Clone(d.Units), func(u *plan.Unit) bool { return q.failed[u] })
	q.mu.Unlock()
	if err := q.count(ctx, n, d); err != nil {
		if ctx.Err() != nil || stopsQueue(err) {
			return err
		}
		if err := q.failUnits(d.arrived, err); err != nil {
			return err
		}
		d.arrived = nil
	}
	q.observer.deliverySettled(d)
	if err := q.settleFiles(q.finishUnits(d.arrived)); err != nil {
		return err
	}

	q.gauges.lastSettled.Store(q.gauges.now())
	q.mu.Lock()
	q.deliveries--
	q.mu.Unlock()
	signal(q.idle)
	return nil
}

func (q *queue) count(ctx context.Context, n int, d *delivery) error {
	if len(d.arrived) == 0 {
		return nil
	}
	files := waitingFor(d.arrived)
	err := q.retry(ctx, n, "counting the points of "+describe(files), func() (err error) {
		d.counted, err = q.destination.count(ctx, n, d.Delivery, d.arrived)
		if err == nil && len(d.counted.Problems) > 0 {
			return problemList(d.counted.Problems) // a replica may yet catch up
		}
		return err
	})
	if _, short := errors.AsType[problemList](err); !short {
		return err
	}
	for _, e := range d.counted.Problems {
		e.Advice = replayAdvice(files[0].Seq)
	}
	return problemList(d.counted.Problems)
}

func replayAdvice(entry int64) string {
	return fmt.Sprintf("if the points were not deleted on purpose, send them again with --replay-from %d", entry)
}

// finishUnits returns the files that were waiting for nothing else.
func (q *queue) finishUnits(units []*plan.Unit) (done []*file) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, u := range units {
		for _, p := range u.Waiting {
			f, ok := q.files[p]
			if !ok {
				continue
			}
			f.unitsDone++
			if f.unitsDone == f.Units {
				done = append(done, f)
				delete(q.files, p)
			}
		}
	}
	return done
}

// settleFiles records the end of some files, which either all have the same problems or none.
func (q *queue) settleFiles(files []*file) error {
	if len(files) > 0 && files[0].Group != nil {
		return q.settleGroup(files[0])
	}
	var delivered, failed []journal.Ticket
	reason := ""
	for _, f := range files {
		// A file that was delivered stays so: its points may have been deleted on purpose since.
		if len(f.problems) == 0 || f.WasDelivered && !f.sent {
			delivered = append(delivered, f.Ticket)
		} else {
			failed = append(failed, f.Ticket)
			reason = f.problems[0].Message
		}
	}
	if err := cmp.Or(q.cursor.Settle(delivered, journal.Delivered, ""), q.cursor.Settle(failed, journal.Failed, reason)); err != nil {
		return fatal(err)
	}
	for _, f := range files {
		switch {
		case len(f.problems) > 0:
			q.gauges.failed.Add(1)
		case f.isSkipped():
			q.reportProgress(f.Size)
		default:
			q.gauges.delivered.Add(1)
		}
		q.gauges.lastSettled.Store(q.gauges.now())
		q.observer.fileSettled(f)
	}
	return nil
}

// settleGroup takes the file that stands for a group, which is always settled alone.
func (q *queue) settleGroup(f *file) error {
	if len(f.problems) > 0 {
		return fatal(f.Group.Done(f.problems[0]))
	}
	q.gauges.lastSettled.Store(q.gauges.now())
	return fatal(f.Group.Done(nil))
}

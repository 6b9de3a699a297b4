package load

import (
	"context"
	"slices"

	"tsload/internal/journal"
)

// deliver serves connection n until ctx ends or the destination cannot go on.
func (q *queue) deliver(ctx context.Context, n int) error {
	for {
		p, d := q.take(ctx)
		var err error
		switch {
		case p != nil:
			err = q.send(ctx, n, p)
		case d != nil:
			err = q.settle(ctx, n, d)
		default:
			return context.Cause(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// take waits for a delivery to settle, or for the first parcel whose lane is free.
func (q *queue) take(ctx context.Context) (*parcel, *delivery) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for ; ctx.Err() == nil; q.changed.Wait() {
		if len(q.finished) > 0 {
			d := q.finished[0]
			q.finished = slices.Delete(q.finished, 0, 1)
			return nil, d
		}
		if i := slices.IndexFunc(q.waiting, func(p *parcel) bool { return !q.busy[p.lane] }); i >= 0 {
			p := q.waiting[i]
			q.waiting, q.busy[p.lane] = slices.Delete(q.waiting, i, i+1), true
			return p, nil
		}
	}
	return nil, nil
}

func (q *queue) send(ctx context.Context, n int, p *parcel) (err error) {
	d := p.delivery
	defer q.account.release(p.cost)
	if q.mayProceed(d) {
		if p.size > 0 {
			if err = q.retry(ctx, n, "loading "+string(d.Path), func() error { return q.destination.send(ctx, n, p) }); err == nil {
				q.gauges.noteDelivery(p.size)
			}
		}
		if err == nil {
			if err := q.cursor.Ack(d.Ticket, p.part); err != nil {
				return err
			}
		}
	}
	// The lane stays busy then, so that nothing overtakes the parcel.
	if err != nil && (ctx.Err() != nil || stopsQueue(err)) {
		return err
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	if err != nil {
		q.fail(d, err)
	} else if len(d.problems) == 0 && p.size > 0 {
		d.sent = append(d.sent, p.describe())
	}
	step := min(p.size, d.Size-d.reported)
	d.reported += step
	q.progress(step)
	delete(q.busy, p.lane)
	q.gauges.queued.Add(-1)
	q.settleOne(d)
	q.changed.Signal()
	return nil
}

// settleOne notes that one more of the things a delivery waits for is over. The caller holds the lock.
func (q *queue) settleOne(d *delivery) {
	if d.unsettled--; d.unsettled == 0 {
		q.finished = append(q.finished, d)
		q.changed.Signal()
	}
}

// settle records a delivery as done only once the server shows its points.
func (q *queue) settle(ctx context.Context, n int, d *delivery) error {
	if len(d.problems) == 0 && (!d.earlier || !q.follow) {
		err := q.retry(ctx, n, "counting the points of "+string(d.Path), func() error { return q.destination.confirm(ctx, n, d) })
		if err != nil && (ctx.Err() != nil || stopsQueue(err)) {
			return err
		}
		if err != nil {
			q.mu.Lock()
			q.fail(d, err)
			q.mu.Unlock()
		}
	}
	state, reason := journal.Delivered, ""
	// A file that was delivered stays so: its points may have been deleted on purpose since.
	if len(d.problems) > 0 && !d.earlier {
		state, reason = journal.Failed, d.problems[0].Message
	}
	if err := q.cursor.Settle(d.Ticket, state, reason); err != nil {
		return err
	}
	if len(d.problems) > 0 {
		q.gauges.failed.Add(1)
	} else if !d.earlier {
		q.gauges.delivered.Add(1)
	}
	q.gauges.lastSettled.Store(q.gauges.now())
	q.progress(d.Size - d.reported)
	q.settled(d)

	q.mu.Lock()
	delete(q.inHand, d.Key)
	q.mu.Unlock()
	signal(q.idle)
	return nil
}

package load

import (
	"context"
	"fmt"
	"slices"

	"tsload/internal/checksum"
	"tsload/internal/load/plan"
)

// deliver serves connection n until ctx ends or the destination cannot go on.
func (q *queue) deliver(ctx context.Context, n int) error {
	for {
		up, d := q.take(ctx)
		var err error
		switch {
		case up != nil:
			err = q.send(ctx, n, up, d)
		case d != nil:
			err = q.settleDelivery(ctx, n, d)
		default:
			return context.Cause(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// take waits for a delivery to settle, or for the first upload whose unit has none under way.
func (q *queue) take(ctx context.Context) (*plan.Upload, *delivery) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for ; ctx.Err() == nil; q.changed.Wait() {
		if len(q.finished) > 0 {
			d := q.finished[0]
			q.finished = slices.Delete(q.finished, 0, 1)
			return nil, d
		}
		i := slices.IndexFunc(q.waiting, func(up queuedUpload) bool { return !q.busy[up.Unit.ID] })
		if i >= 0 {
			up := q.waiting[i]
			q.waiting = slices.Delete(q.waiting, i, i+1)
			q.busy[up.Unit.ID] = true
			return up.Upload, up.delivery
		}
	}
	return nil, nil
}

// isAbandoned reports whether a unit has failed, or every file that waits for it has.
func (q *queue) isAbandoned(u *plan.Unit) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !slices.ContainsFunc(u.Waiting, func(f *plan.File) bool { return q.files[f] != nil }) {
		q.failed[u] = true
	}
	return q.failed[u]
}

// send returns only what stops the queue. The unit then stays busy, so that nothing overtakes the upload.
func (q *queue) send(ctx context.Context, n int, up *plan.Upload, d *delivery) error {
	defer q.account.release(q.cost(up))
	wanted := !q.isAbandoned(up.Unit)
	if wanted {
		err := q.upload(ctx, n, up)
		if err != nil && (ctx.Err() != nil || stopsQueue(err)) {
			return err
		}
		if err != nil {
			wanted = false
			if err := q.failUnits([]*plan.Unit{up.Unit}, err); err != nil {
				return err
			}
		}
	}
	q.reportProgress(int64(len(up.Bytes)))

	q.mu.Lock()
	defer q.mu.Unlock()
	if wanted && len(up.Bytes) > 0 {
		d.loaded = append(d.loaded, loadedUpload{unit: up.Unit, size: int64(len(up.Bytes)), extent: up.Extent, asIs: up.AsIs})
	}
	delete(q.busy, up.Unit.ID)
	q.gauges.queued.Add(-1)
	q.release(d)
	q.changed.Signal()
	return nil
}

// upload records what it is about to send, sends it, and records that it has. So after a crash the journal
// never has a unit as whole that the server has something else in.
func (q *queue) upload(ctx context.Context, n int, up *plan.Upload) error {
	if !up.Unit.IsJournaled() {
		return q.transmit(ctx, n, up, describe(up.Unit.Waiting))
	}
	unit, keys := up.Unit.ID, up.Unit.Keys()
	var sum checksum.Sum
	if !up.Last {
		sum = checksum.Of(up.Bytes)
	}
	if len(up.Bytes) > 0 {
		acknowledged, err := q.cursor.BeginUpload(unit, keys, sum)
		if err != nil || acknowledged {
			return fatal(err)
		}
		q.noteSent(up)
		if err := q.transmit(ctx, n, up, describe(up.Unit.Sent)); err != nil {
			return err
		}
	}
	if !up.Last {
		return fatal(q.cursor.AckUpload(unit, keys, sum))
	}
	q.noteSent(up)
	return fatal(q.cursor.AckUnit(unit, keys))
}

func (q *queue) transmit(ctx context.Context, n int, up *plan.Upload, what string) error {
	if len(up.Bytes) == 0 {
		return nil
	}
	err := q.retry(ctx, n, "loading "+what, func() error { return q.destination.send(ctx, n, up) })
	if err == nil {
		q.gauges.noteUpload(int64(len(up.Bytes)))
	}
	return err
}

// fatal marks an error of the journal, without which nothing can go on.
func fatal(err error) error {
	if err == nil {
		return nil
	}
	return fatalError{err}
}

func (q *queue) noteSent(up *plan.Upload) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, planned := range up.Unit.Sent {
		if f, ok := q.files[planned]; ok {
			f.sent = true
			f.asIs = up.AsIs
		}
	}
}

// describe names one or more files in a few words.
func describe(files []*plan.File) string {
	last := string(files[len(files)-1].Path)
	if len(files) == 1 {
		return last
	}
	return fmt.Sprintf("%d files, up to %s", len(files), last)
}

// release notes that one more of the things a delivery waits for is over. The caller holds the lock.
func (q *queue) release(d *delivery) {
	d.outstanding--
	if d.outstanding == 0 {
		q.finished = append(q.finished, d)
		q.changed.Signal()
	}
}

// reportProgress tells of up to that many more of the batch's bytes.
func (q *queue) reportProgress(bytes int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	bytes = min(bytes, q.unreported)
	q.unreported -= bytes
	q.observer.progress(bytes)
}

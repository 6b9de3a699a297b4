package load

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"tsload/internal/fault"
	"tsload/internal/journal"
)

const (
	batchEntries = 64
	// A round ends after this long even with work left, so that a long one means that something is stuck.
	roundTime = time.Second
	// maxInHand bounds the deliveries that hold no parcel, and so no memory, such as those only confirmed.
	maxInHand = 256
)

// A prefetcher is the state that only the queue's prefetching goroutine touches.
type prefetcher struct {
	// batch is entries that were read from the journal and are not yet consumed.
	batch []journal.Ticket
	// The first of them stays open between rounds, with the parcel that was refused memory.
	current *delivery
	reader  parcelReader
	refused *parcel
	types   seriesTypes
}

// A pause is why a round ended.
type pause string

const (
	pauseNone   pause = "more to do"
	pauseEmpty  pause = "no entries"
	pauseMemory pause = "memory"
)

func (q *queue) prefetch(ctx context.Context, allOffered <-chan struct{}) error {
	for offering := true; ; {
		why, err := q.round(ctx)
		if err != nil {
			return err
		}
		var wake <-chan struct{}
		switch {
		case why == pauseNone:
			continue
		case why == pauseMemory:
			wake = q.account.freed
		case !offering && q.cursor.LagEntries.Load() == 0 && q.isIdle():
			return nil
		default:
			wake = q.cursor.Wake()
		}
		select {
		case <-wake:
		case <-q.idle:
		case <-allOffered:
			offering, allOffered = false, nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (q *queue) isIdle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.inHand) == 0
}

// round works through one batch of entries, and moves the cursor once, past those it consumed.
func (q *queue) round(ctx context.Context) (why pause, err error) {
	g, c := &q.gauges, q.cursor
	g.roundBegan.Store(g.now())
	from, fromMemory, fromJournal := c.Position.Load(), c.FromMemory.Load(), c.FromJournal.Load()
	if len(q.batch) == 0 {
		q.batch, err = c.Peek(batchEntries)
		g.buffered.Store(len(q.batch) > 0)
	}
	consumed := 0
	why = pauseEmpty
	for err == nil && consumed < len(q.batch) {
		var done bool
		if done, why, err = q.consume(ctx, q.batch[consumed]); done {
			consumed++
		}
		if why != pauseNone || g.since(&g.roundBegan, 0) >= roundTime {
			break
		}
	}
	if consumed > 0 {
		c.Advance(q.batch[consumed-1])
		q.batch = q.batch[consumed:]
	}
	g.buffered.Store(len(q.batch) > 0)
	g.refusedMemory.Store(why == pauseMemory)

	took := g.endRound()
	if took >= slowRoundTime {
		q.language.warn(slowRound, q.name, took.Round(time.Millisecond))
	}
	next := map[pause]string{pauseNone: "at once", pauseEmpty: "when an entry arrives", pauseMemory: "when memory is freed"}
	slog.Debug("round", "queue", q.name, "took", took, "cursor_from", from, "cursor_to", c.Position.Load(),
		"from_memory", c.FromMemory.Load()-fromMemory, "from_journal", c.FromJournal.Load()-fromJournal,
		"entries_buffered", len(q.batch), "parcels_queued", g.queued.Load(), "memory", q.account.held.Load(), "ended_on", why, "next", next[why],
		"advances", c.Advances.Load())
	return why, err
}

// consume takes an entry one parcel further. It is done when all its parcels are in the queue.
func (q *queue) consume(ctx context.Context, t journal.Ticket) (done bool, why pause, err error) {
	if q.current == nil {
		if why = q.begin(t); q.current == nil {
			return why == pauseNone, why, nil
		}
		err = q.openCurrent(ctx)
	}
	d := q.current
	if err == nil && q.refused == nil && q.reader != nil && q.mayProceed(d) {
		q.refused, err = q.reader.next(ctx)
	}
	if err == nil && q.refused != nil && q.mayProceed(d) {
		if why, err = q.enqueue(ctx); err == nil {
			return false, why, nil
		}
	}
	if err != nil && (ctx.Err() != nil || stopsQueue(err)) {
		return false, pauseNone, cmp.Or(context.Cause(ctx), err)
	}
	q.dropCurrent()
	q.mu.Lock()
	defer q.mu.Unlock()
	if err != nil {
		q.fail(d, err)
	}
	q.settleOne(d)
	return true, pauseNone, nil
}

// begin makes an entry the current delivery, unless there is nothing to do for it or no room.
func (q *queue) begin(t journal.Ticket) pause {
	state := q.cursor.Standing(t)
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case state == "":
		return pauseNone
	case len(q.inHand) >= maxInHand || q.inHand[t.Key] != nil || len(q.inHand) > 0 && q.types.full():
		// If the file was offered again while on its way, how that ends decides what is left to do.
		return pauseMemory
	case len(q.inHand) == 0:
		q.types.forget()
	}
	q.current = &delivery{Ticket: t, earlier: q.cursor.Standing(t) == journal.Delivered, unsettled: 1}
	q.inHand[t.Key] = q.current
	path := string(t.Path)
	q.gauges.reading.Store(&path)
	return pauseNone
}

func (q *queue) openCurrent(ctx context.Context) error {
	d := q.current
	if d.earlier {
		return nil
	}
	err := q.retry(ctx, q.connections, "checking "+string(d.Path)+" against the server", func() (err error) {
		q.reader, err = q.destination.open(ctx, d)
		return err
	})
	if err == nil && q.mayProceed(d) {
		err = q.types.add(d)
	}
	d.footprint.types = nil
	return err
}

func (q *queue) dropCurrent() {
	if q.reader != nil {
		q.reader.close()
	}
	q.current, q.reader, q.refused = nil, nil, nil
}

// enqueue offers the parcel in hand to the budget. If that has no room, the parcel stays in hand.
func (q *queue) enqueue(ctx context.Context) (pause, error) {
	p, d := q.refused, q.current
	if q.cursor.Acked(d.Ticket, p.wholePart) || q.cursor.Acked(d.Ticket, p.part) {
		q.refused = nil
		return pauseNone, nil
	}
	switch q.account.admit(p.cost, p.indivisible) {
	case notNow:
		return pauseMemory, nil
	case tooLarge:
		divided, err := q.reader.divide(ctx, p)
		if p.indivisible = !divided; divided {
			q.refused = nil
		}
		return pauseNone, err
	}
	q.refused, p.delivery = nil, d
	q.mu.Lock()
	defer q.mu.Unlock()
	d.unsettled++
	q.waiting = append(q.waiting, p)
	q.gauges.queued.Add(1)
	q.changed.Signal()
	return pauseNone, nil
}

func (q *queue) mayProceed(d *delivery) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.isClear(d)
}

// isClear fails a delivery that could overwrite, or be overwritten by, an earlier one that failed:
// were that one loaded later, the wrong value would win. The caller holds the lock.
func (q *queue) isClear(d *delivery) bool {
	for ; len(d.problems) == 0 && d.cleared < len(q.failures); d.cleared++ {
		f := q.failures[d.cleared]
		if f.Seq < d.Seq && !d.earlier && f.mustPrecede(d) && q.cursor.Standing(f.Ticket) != "" {
			q.fail(d, fault.New(fault.Blocked, string(d.Path), "not sent, because it must come after %s, which failed", f.Path).
				Advise("mend or remove that file, and run the same command again"))
		}
	}
	return len(d.problems) == 0
}

// fail notes why a delivery cannot succeed. The caller holds the lock.
func (q *queue) fail(d *delivery, err error) {
	if len(d.problems) > 0 {
		return
	}
	if list, ok := errors.AsType[problemList](err); ok {
		d.problems = fault.List(list)
	} else {
		d.problems = fault.List{fault.Of(err)}
	}
	for _, e := range d.problems {
		e.File = cmp.Or(e.File, string(d.Path))
	}
	if !d.earlier {
		q.failures = append(q.failures, d)
	}
}

// A problemList is several reasons to refuse one file.
type problemList fault.List

func (l problemList) Error() string { return l[0].Error() }
func (l problemList) Unwrap() error { return l[0] }

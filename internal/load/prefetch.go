package load

import (
	"cmp"
	"context"
	"iter"
	"log/slog"
	"math"
	"time"

	"tsload/internal/journal"
	"tsload/internal/load/plan"
)

// A round ends after this long even with work left, so that a long one means that something is stuck.
const roundTime = time.Second

// maxDeliveries bounds those that hold no upload, and so no memory of the budget, such as those only counted.
const maxDeliveries = 16

// A prefetcher is the state that only the queue's prefetching goroutine touches.
type prefetcher struct {
	// next is nil unless a batch is in hand, as it is until the last of its uploads is in the queue. batch
	// has its entries, if it is one of the journal's.
	batch []journal.Ticket
	next  func() (plan.Step, error, bool)
	stop  func()
	// current is the delivery whose uploads are coming.
	current *delivery
	// inHand is an upload that has been read and not yet admitted. It stays between rounds, and the batch
	// keeps its place.
	inHand *plan.Upload
}

// A pause is why a round ended.
type pause string

const (
	pauseNone    pause = "more to do"
	pauseEmpty   pause = "no entries"
	pauseMemory  pause = "memory"
	pauseSettled pause = "earlier deliveries"
)

var nextRound = map[pause]string{
	pauseNone: "at once", pauseEmpty: "when an entry arrives", pauseMemory: "when memory is freed", pauseSettled: "when a delivery is settled",
}

func (q *queue) prefetch(ctx context.Context, allOffered <-chan struct{}) error {
	for offering := true; ; {
		why, err := q.round(ctx)
		if err != nil {
			return err
		}
		var wake, wakeLive <-chan struct{}
		switch {
		case why == pauseNone:
			continue
		case why == pauseMemory:
			wake = q.account.freed
		case why == pauseSettled:
		case !offering:
			return nil
		default:
			wake = q.cursor.Wake()
			if q.live != nil {
				wakeLive = q.live.Wake()
			}
		}
		select {
		case <-wake:
		case <-wakeLive:
		case <-q.idle:
		case <-allOffered:
			offering, allOffered = false, nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// round works on one batch of entries, and moves the cursor once, when it has consumed them all.
func (q *queue) round(ctx context.Context) (why pause, err error) {
	g, c := &q.gauges, q.cursor
	g.roundBegan.Store(g.now())
	from, fromMemory, fromJournal := c.Position.Load(), c.FromMemory.Load(), c.FromJournal.Load()
	why = pauseNone
	if q.next == nil {
		why = q.beginBatch(ctx)
	}
	for err == nil && why == pauseNone && q.next != nil && g.since(&g.roundBegan, 0) < roundTime {
		why, err = q.advance(ctx)
	}
	g.refusedMemory.Store(why == pauseMemory)

	took := g.endRound()
	if took >= slowRoundTime {
		q.language.warn(slowRound, q.name, took.Round(time.Millisecond))
	}
	slog.Debug("round", "queue", q.name, "took", took, "cursor_from", from, "cursor_to", c.Position.Load(),
		"from_memory", c.FromMemory.Load()-fromMemory, "from_journal", c.FromJournal.Load()-fromJournal,
		"entries_buffered", len(q.batch), "parcels_queued", g.queued.Load(), "memory", q.account.held.Load(), "ended_on", why, "next", nextRound[why],
		"advances", c.Advances.Load())
	return why, err
}

func (q *queue) deliveriesInHand() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.deliveries
}

func (q *queue) beginBatch(ctx context.Context) pause {
	if q.deliveriesInHand() > 0 {
		return pauseSettled
	}
	q.reportProgress(math.MaxInt64)
	steps := q.nextBatch(ctx)
	if steps == nil {
		return pauseEmpty
	}
	q.gauges.buffered.Store(true)
	q.next, q.stop = iter.Pull2(steps)

	q.mu.Lock()
	defer q.mu.Unlock()
	q.files = map[*plan.File]*file{}
	q.failed = map[*plan.Unit]bool{}
	for _, t := range q.batch {
		q.unreported += t.Size
	}
	return pauseNone
}

// nextBatch takes the journal's entries before anything of a running server. All that came before is settled.
func (q *queue) nextBatch(ctx context.Context) iter.Seq2[plan.Step, error] {
	if q.live != nil {
		q.live.EndBatch()
		q.gauges.settledTo.Store(q.gauges.takenTo.Swap(new(q.offered.Time())))
	}
	q.batch = q.cursor.Peek()
	switch {
	case q.batch != nil:
		return q.destination.steps(ctx, q, q.batch)
	case q.live == nil:
		return nil
	}
	batch := q.live.Next()
	if batch == nil {
		return nil
	}
	return q.destination.liveSteps(ctx, q, batch)
}

func (q *queue) endBatch() {
	if q.stop != nil {
		q.stop()
	}
	q.prefetcher = prefetcher{}
	q.gauges.buffered.Store(false)
}

// advance takes the batch one step further.
func (q *queue) advance(ctx context.Context) (pause, error) {
	if q.inHand != nil {
		return q.enqueue(), nil
	}
	if q.current == nil && q.deliveriesInHand() >= maxDeliveries {
		return pauseSettled, nil
	}
	step, err, more := q.next()
	switch {
	case ctx.Err() != nil || err != nil:
		return pauseNone, cmp.Or(context.Cause(ctx), err)
	case !more:
		if len(q.batch) > 0 {
			q.cursor.Advance(q.batch[len(q.batch)-1])
		}
		q.endBatch()
	case step.Reading != "":
		q.gauges.reading.Store(&step.Reading)
	case step.Compared:
		q.gauges.lastSettled.Store(q.gauges.now())
	case step.Warning != nil:
		q.observer.warn(step.Warning)
	case step.Refused != nil:
		return pauseNone, q.refuse(step.Refused, step.Err)
	case step.Upload != nil:
		q.inHand = step.Upload
	case step.Ended != nil:
		q.endDelivery(step.Ended)
	default:
		return pauseNone, q.track(step.Planned)
	}
	return pauseNone, nil
}

// beginDelivery returns the current delivery, and makes it that if there is none. The caller holds the lock.
func (q *queue) beginDelivery(planned *plan.Delivery) *delivery {
	if q.current == nil {
		q.current = &delivery{Delivery: planned, outstanding: 1}
		q.deliveries++
	}
	return q.current
}

func (q *queue) endDelivery(planned *plan.Delivery) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.release(q.beginDelivery(planned))
	q.current = nil
}

// enqueue offers the upload in hand to the budget. If that has no room, the upload stays in hand.
func (q *queue) enqueue() pause {
	up := q.inHand
	if !q.account.admit(q.cost(up)) {
		return pauseMemory
	}
	q.inHand = nil
	q.mu.Lock()
	defer q.mu.Unlock()
	d := q.beginDelivery(up.Delivery)
	d.outstanding++
	q.waiting = append(q.waiting, queuedUpload{up, d})
	q.gauges.queued.Add(1)
	q.changed.Signal()
	return pauseNone
}

package load

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"sync"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/journal"
	"tsload/internal/load/feed"
	"tsload/internal/load/live"
	"tsload/internal/load/plan"
	"tsload/internal/readback"
	"tsload/internal/shape"
	"tsload/internal/tsfile"
	"tsload/internal/view"
)

// A destination is a server, with the planning of uploads for it.
type destination interface {
	// connect logs in, and returns the cluster's identity, or "" if it has none.
	connect(ctx context.Context) (cluster string, err error)
	// shape is that of the files for the server that was connected to, or nil.
	shape() *shape.Shape
	// steps works through a batch of entries for a queue.
	steps(ctx context.Context, q *queue, tickets []journal.Ticket) iter.Seq2[plan.Step, error]
	// liveSteps works through a batch of a running server.
	liveSteps(ctx context.Context, q *queue, batch live.Batch) iter.Seq2[plan.Step, error]
	// send and count use connection n, which no other call is using.
	send(ctx context.Context, n int, up *plan.Upload) error
	count(ctx context.Context, n int, d *plan.Delivery, units []*plan.Unit) (counted, error)
	// health asks how the server is, on connection n.
	health(ctx context.Context, n int) (iotdb.Health, error)
	close()
}

// A counted is what a server showed of a view.
type counted struct {
	readback.Counted
	// figures are of all the files of the units, also those that were not sent this time.
	figures view.Figures
}

// A delivery is a plan's, on its way through the queue. The queue's lock guards it.
type delivery struct {
	*plan.Delivery
	// outstanding counts its uploads in the queue, plus one until the last has come.
	outstanding int
	// loaded has what the server has taken.
	loaded  []loadedUpload
	counted counted
	// arrived has the units that have not failed, once it is settled.
	arrived []*plan.Unit
}

// A loadedUpload is what is kept of an upload.
type loadedUpload struct {
	unit   *plan.Unit
	size   int64
	extent tsfile.Extent
	asIs   bool
}

// A file is an offered file on its way through the queue. The queue's lock guards it.
type file struct {
	*plan.File
	// unitsDone counts those of its units that have been settled.
	unitsDone int
	// sent says that this run has sent some of it, and asIs that it went as it is.
	sent, asIs bool
	problems   fault.List
}

// An observer is told what a queue has done, from any of its goroutines.
type observer interface {
	fileSettled(*file)
	deliverySettled(*delivery)
	warn(*fault.Error)
	progress(bytes int64)
}

// A queue takes one destination's entries from the journal, a batch at a time. It prefetches their uploads
// as far as memory allows, hands them to its connections, and settles each file once the server shows
// the points of all its units. A batch is planned from what the server has, so the next begins only when
// this one is settled.
type queue struct {
	name        string
	destination destination
	cursor      *journal.Cursor
	// live is the cursor in the running servers, and offered is how far the journal has all other files. Both
	// are nil unless the load follows its paths.
	live     *live.Cursor
	offered  *feed.Watermark
	account  *account
	observer observer
	policy
	gauges gauges
	// reached says that IoTDB has answered at the address in this run.
	reached bool
	// lastOutage is when a call last met an outage. The others are when one last failed for good.
	lastOutage, lastRefusal, lastShortfall instant

	prefetcher

	mu      sync.Mutex
	changed sync.Cond
	waiting []queuedUpload // in the order read
	// busy has the units with an upload under way. Those of one unit go one at a time, in order.
	busy     map[journal.Unit]bool
	finished []*delivery // to be counted and settled
	// files has those of the batch that are not settled, and deliveries counts those that are not.
	files      map[*plan.File]*file
	deliveries int
	// failed has the units of the batch of which nothing more is sent.
	failed map[*plan.Unit]bool
	// unreported is the bytes of the batch that progress has not yet been told of.
	unreported int64
	// idle receives when a delivery has been settled.
	idle chan struct{}
}

type queuedUpload struct {
	*plan.Upload
	delivery *delivery
}

// cost is the memory that an upload holds. The overhead stands for what goes with it, and so bounds how
// many tiny ones can wait.
func (q *queue) cost(up *plan.Upload) int64 { return int64(cap(up.Bytes)) + q.uploadOverhead }

// A policy is what all queues of a run share.
type policy struct {
	connections    int
	retries        int
	uploadOverhead int64
	// follow never gives up on a retryable error.
	follow bool
	// retriesAtStart takes the place of retries until a server has answered at the address.
	retriesAtStart int
	classify       func(error) iotdb.Verdict
	language       Language
}

// errServerReplaced says that another cluster now answers at the destination's address.
var errServerReplaced = errors.New("another cluster now answers at this address")

// run works until ctx ends, or until allOffered is closed and every entry is settled. An error means
// that the destination cannot go on.
func (q *queue) run(ctx context.Context, allOffered <-chan struct{}) error {
	for {
		err := q.runOnce(ctx, allOffered)
		if !errors.Is(err, errServerReplaced) {
			q.gauges.stopped.Store(true)
			return err
		}
		q.gauges.takenTo.Store(nil)
		q.gauges.settledTo.Store(nil)
		q.cursor.Rewind()
	}
}

func (q *queue) runOnce(parent context.Context, allOffered <-chan struct{}) error {
	q.changed.L = &q.mu
	q.idle = make(chan struct{}, 1)
	q.busy = map[journal.Unit]bool{}
	q.gauges.active.Store(true)
	defer q.gauges.active.Store(false)
	defer q.destination.close()
	defer q.discard()

	if err := q.identify(parent); err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(parent)
	defer context.AfterFunc(ctx, q.wakeConnections)()
	var connections sync.WaitGroup
	for n := range q.connections {
		connections.Go(func() { stop(q.deliver(ctx, n)) })
	}
	finished := errors.New("finished")
	if err := q.prefetch(ctx, allOffered); err != nil {
		stop(err)
	}
	stop(finished)
	q.wakeConnections()
	connections.Wait()
	if err := context.Cause(ctx); !errors.Is(err, finished) {
		return err
	}
	return nil
}

func (q *queue) identify(ctx context.Context) error {
	var cluster string
	unanswered := 0
	err := q.retry(ctx, q.connections, "connecting", func() (err error) {
		cluster, err = q.destination.connect(ctx)
		q.reached = q.reached || !iotdb.MayBeWrongAddress(err)
		if q.reached || q.classify(err) != iotdb.Retry {
			return err
		}
		// A mistyped port looks like a server that is still starting. So advise at once, but wait.
		explained := iotdb.Explain(q.name, err)
		unanswered++
		if unanswered > q.retriesAtStart && !q.follow {
			return fatalError{explained}
		}
		if unanswered == 1 {
			slog.Warn("no IoTDB answers; waiting in case it is starting", "destination", q.name, "advice", explained.Advice)
		}
		return err
	})
	if err != nil {
		return err
	}
	replaced, err := q.cursor.Identify(cluster)
	if replaced {
		slog.Warn("another cluster answers at this address than before, so everything is sent again", "destination", q.name)
	}
	if err != nil || q.live == nil {
		return err
	}
	return q.live.Identify(cluster, q.destination.shape(), q.cursor.Delivered())
}

func (q *queue) wakeConnections() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.changed.Broadcast()
}

// discard gives back all that a stopped queue holds. The journal still has its entries as pending.
func (q *queue) discard() {
	q.endBatch()
	if q.live != nil {
		q.live.EndBatch()
	}
	for _, up := range q.waiting {
		q.account.release(q.cost(up.Upload))
	}
	q.waiting, q.finished, q.files = nil, nil, nil
	q.deliveries = 0
	q.gauges.queued.Store(0)
	q.gauges.buffered.Store(false)
	q.gauges.refusedMemory.Store(false)
}

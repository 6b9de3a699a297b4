package load

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/journal"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/split"
)

// A destination is a server, with the reading of files for it.
type destination interface {
	// connect logs in, and returns the cluster's identity, or "" if it has none.
	connect(ctx context.Context) (cluster string, err error)
	// open reads a file's index, fills in the delivery's footprint, and refuses what must not be sent.
	open(ctx context.Context, d *delivery) (parcelReader, error)
	// send and confirm use connection n, which no other call is using.
	send(ctx context.Context, n int, p *parcel) error
	confirm(ctx context.Context, n int, d *delivery) error
	close()
}

// A parcelReader yields one file as parcels.
type parcelReader interface {
	// next returns nil at the end.
	next(ctx context.Context) (*parcel, error)
	// divide makes next yield smaller pieces in place of the parcel it just returned, if it can.
	divide(ctx context.Context, p *parcel) (bool, error)
	close()
}

// A parcel is one file to upload. One with no data only marks the end of its partition.
type parcel struct {
	delivery *delivery
	lane     lane
	// wholePart names all that the delivery has in this lane, and part what this parcel completes.
	part, wholePart string
	data            func() (io.ReaderAt, func(), error)
	size            int64
	extent          manifest.Extent
	// cost is the memory it holds.
	cost        int64
	indivisible bool
}

func (p *parcel) describe() Upload {
	return Upload{Database: p.lane.database, Size: p.size, Extent: p.extent}
}

// Parcels of one lane are loaded one at a time and in order, since the later wins at equal times.
type lane struct {
	database string // "" in the tree model
	slot     partition.Slot
}

// A delivery is one file on its way to one destination.
type delivery struct {
	journal.Ticket
	// earlier says that the destination has it already, so that it is only confirmed.
	earlier   bool
	database  string
	footprint footprint
	outcome   outcome

	// The queue's lock guards the rest.
	unsettled int // parcels, plus one until all are read
	problems  fault.List
	cleared   int // how many of the queue's failures are known not to block it
	reported  int64
	sent      []Upload
}

// An outcome is what reading and sending a file came to.
type outcome struct {
	asIs          bool
	work          split.Work
	points        int64
	pointsDeleted int64
	pointsChecked int64
	warnings      fault.List
}

// A queue prefetches one destination's files from the journal, hands their parcels to its
// connections, and advances as they are acknowledged.
type queue struct {
	name        string
	destination destination
	cursor      *journal.Cursor
	account     *account
	policy
	gauges gauges
	// settled is told of each delivery that has come to an end, and progress of the bytes dealt with.
	settled  func(*delivery)
	progress func(bytes int64)

	prefetcher

	mu       sync.Mutex
	changed  sync.Cond
	waiting  []*parcel // in the order read
	busy     map[lane]bool
	finished []*delivery // to be confirmed and settled
	inHand   map[journal.Key]*delivery
	failures []*delivery
	// idle receives when the last delivery in hand has been settled.
	idle chan struct{}
}

// A policy is what all queues of a run share.
type policy struct {
	connections int
	retries     int
	// follow never gives up on a retryable error, and does not confirm earlier deliveries.
	follow   bool
	classify func(error) iotdb.Verdict
	language Language
}

// errServerReplaced says that another cluster now answers at the destination's address.
var errServerReplaced = errors.New("another cluster now answers at this address")

// run works until ctx ends, or until allOffered is closed and every entry is settled. An error means
// that the destination cannot go on.
func (q *queue) run(ctx context.Context, allOffered <-chan struct{}) error {
	for {
		err := q.runOnce(ctx, allOffered)
		if !errors.Is(err, errServerReplaced) {
			return err
		}
		q.cursor.Rewind()
	}
}

func (q *queue) runOnce(parent context.Context, allOffered <-chan struct{}) error {
	q.changed.L, q.idle = &q.mu, make(chan struct{}, 1)
	q.busy, q.inHand, q.failures = map[lane]bool{}, map[journal.Key]*delivery{}, nil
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
	err := q.retry(ctx, q.connections, "connecting", func() (err error) {
		cluster, err = q.destination.connect(ctx)
		return err
	})
	if err != nil {
		return err
	}
	replaced, err := q.cursor.Identify(cluster)
	if replaced {
		slog.Warn("another cluster answers at this address than before, so everything is sent again", "destination", q.name)
	}
	return err
}

func (q *queue) wakeConnections() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.changed.Broadcast()
}

// discard gives back all that a stopped queue holds. The journal still has its entries as pending.
func (q *queue) discard() {
	q.dropCurrent()
	for _, p := range q.waiting {
		q.account.release(p.cost)
	}
	q.waiting, q.finished, q.batch = nil, nil, nil
	q.gauges.queued.Store(0)
	q.gauges.buffered.Store(false)
	q.gauges.refusedMemory.Store(false)
}

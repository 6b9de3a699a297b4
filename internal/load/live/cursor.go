package live

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"tsload/internal/fault"
	"tsload/internal/journal"
	"tsload/internal/load/plan"
	"tsload/internal/receipt"
	"tsload/internal/shape"
	"tsload/internal/wal"
)

// A Cursor is one destination's place in the source: in its logs, and in each shelf.
type Cursor struct {
	source *Source
	folder folder
	wake   chan struct{}
	// figures can be read at any time, without a lock.
	figures atomic.Pointer[Figures]

	mu sync.Mutex
	// destination is nil until something has been recorded for it.
	destination *destinationRecord
	name        string
	cluster     string
	// shape, which may be nil, is that in which the destination gets the files. Books and records have its names and times.
	shape *shape.Shape
	// journaled has the stamps of the files that the journal says the destination has.
	journaled map[journal.Path]*journal.Entry

	shelves map[Shelf]*progress
	// hasLooked says that there has been a look. Only that tells where the logs end.
	hasLooked bool
	// lookedAt is when the last look began that saw all there was, and problem is why a later one did not.
	lookedAt time.Time
	problem  *fault.Error

	// waiting has the pieces after the positions, those of the batch in hand first.
	waiting   []waitingPiece
	positions map[string]wal.Position
	// skipped is the pieces that were left to reviews.
	skipped Total

	inHand  Batch
	wasTail bool
	// hasReviewed says that there has been a review, and restUntil is when the next may begin.
	hasReviewed bool
	restUntil   time.Time
	done        Done
}

type waitingPiece struct {
	*piece
	// after is a moment at which the log had none of it.
	after time.Time
}

// A Batch is what a queue works on at a time.
type Batch interface {
	// Groups reads what the batch needs of the source. It is called once.
	Groups(context.Context, Destinations) ([]*plan.Group, error)
	// IsReview tells a review from a tail.
	IsReview() bool
	// end is called with the cursor's lock, when nothing of the batch is under way any more.
	end()
}

// Destinations returns the server as the destination of one of the source's databases.
type Destinations func(database string) receipt.Destination

// Cursor opens a destination's. With resend, it sends everything again. All cursors come before the first Look.
func (s *Source) Cursor(destination string, resend bool) (*Cursor, error) {
	c := &Cursor{
		source: s, name: destination, wake: make(chan struct{}, 1),
		folder:  folder{s.FS, filepath.Join(s.State, stateFolder, fileNameOf(destination))},
		shelves: map[Shelf]*progress{}, positions: map[string]wal.Position{},
	}
	recorded, records, err := c.folder.read()
	if err != nil {
		return nil, err
	}
	c.destination = recorded
	for _, r := range records {
		p := c.folder.newProgress(r, time.Time{})
		p.resend = resend
		p.behind = p.behind || resend
		c.shelves[r.Shelf] = p
	}
	s.takesAll = s.takesAll || len(records) > 0
	s.cursors = append(s.cursors, c)
	c.publish()
	return c, nil
}

// Identify says which cluster answers, in what shape it takes the files, and what the journal has as delivered to it.
// If another did before, nothing that it was sent counts.
func (c *Cursor) Identify(cluster string, s *shape.Shape, delivered []*journal.Entry) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cluster, c.shape = cluster, s
	c.hasReviewed = false
	c.journaled = map[journal.Path]*journal.Entry{}
	for _, e := range delivered {
		c.journaled[e.Path] = e
	}
	if c.destination == nil || cluster == "" || c.destination.Cluster == cluster {
		return nil
	}
	if c.destination.Cluster == "" {
		c.destination.Cluster = cluster
		return c.folder.saveDestination(*c.destination)
	}
	for shelf := range c.shelves {
		c.shelves[shelf] = c.folder.newProgress(&record{Shelf: shelf}, time.Time{})
	}
	c.destination = nil
	c.publish()
	return c.begin()
}

// begin makes the destination's folder, if this is the first thing to be recorded.
func (c *Cursor) begin() error {
	if c.destination != nil {
		return nil
	}
	d := destinationRecord{Destination: c.name, Cluster: c.cluster}
	if err := c.folder.begin(d); err != nil {
		return err
	}
	c.destination = &d
	return nil
}

// save needs the lock.
func (c *Cursor) save(p *progress) error {
	if err := c.begin(); err != nil {
		return err
	}
	return c.folder.save(&p.record)
}

// Wake receives when there may be a batch.
func (c *Cursor) Wake() <-chan struct{} { return c.wake }

// offer takes in a look. It reads nothing of the log, so a destination that is stuck holds up no other.
func (c *Cursor) offer(l *look) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range l.pieces {
		c.waiting = append(c.waiting, waitingPiece{p, c.lookedAt})
	}
	for shelf := range l.shelves {
		if c.shelves[shelf] == nil {
			c.shelves[shelf] = c.folder.newProgress(&record{Shelf: shelf}, c.lookedAt)
		}
	}
	c.hasLooked, c.problem = true, l.problem
	if l.problem == nil {
		c.lookedAt = l.began
	}
	// A review may have ended on a later listing than the look's.
	latest := c.source.latest.Load()
	for _, p := range c.shelves {
		p.compare(latest, c.source.Mirror)
		if !p.needsReview() && !p.inReview {
			p.syncedTo = c.lookedAt
		}
	}
	c.skipBacklog()
	c.publish()
	if l.hasServers || len(c.shelves) > 0 {
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

// Next returns a batch, or nil. Tails and reviews take turns, so that neither starves the other.
func (c *Cursor) Next() Batch {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A review would lack the memtables, of which an earlier run may have sent rows.
	if !c.hasLooked {
		return nil
	}
	due := c.dueShelves()
	// The first review also gives the destination the old server's schema.
	mustReview := len(due) > 0 || !c.hasReviewed && c.source.latest.Load().hasServers
	switch {
	case len(c.waiting) > 0 && (!c.wasTail || !mustReview):
		c.inHand = c.beginTail()
	case mustReview:
		c.inHand = c.beginReview(due)
	}
	c.wasTail = c.inHand != nil && !c.inHand.IsReview()
	c.publish()
	return c.inHand
}

func (c *Cursor) dueShelves() (due []*progress) {
	now := time.Now()
	if now.Before(c.restUntil) {
		return nil
	}
	for _, shelf := range slices.SortedFunc(maps.Keys(c.shelves), Shelf.compare) {
		p := c.shelves[shelf]
		if p.needsReview() && !now.Before(p.retryAt) {
			due = append(due, p)
		}
	}
	return due
}

// EndBatch comes before the next, once all of the batch in hand is settled or given up.
func (c *Cursor) EndBatch() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inHand != nil {
		c.inHand.end()
		c.inHand = nil
		c.publish()
	}
}

func (c *Cursor) close() {
	c.EndBatch()
	for _, p := range c.waiting {
		p.release()
	}
	c.waiting = nil
}

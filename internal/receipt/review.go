package receipt

import (
	"context"
	"slices"
	"time"

	"tsload/internal/fault"
	"tsload/internal/sink"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/view"
)

// A Destination is the server that a book is about.
type Destination interface {
	// Read passes on what a device has within some times, each measurement in time order. Of a table it passes
	// all the fields, and the Rows. It may start again, and so pass a point twice.
	Read(ctx context.Context, d Device, measurements []string, times timerange.Range, visit Visitor) error
	// AlignedColumns lists all series of a tree device if it is aligned, and otherwise none.
	AlignedColumns(ctx context.Context, d Device) ([]string, error)
	// TakesRowsAgain reports whether an aligned row may be deleted though the source keeps some of it.
	TakesRowsAgain() bool
	// Delete removes some series' points, which are that many, or with no measurements a device's whole rows.
	Delete(ctx context.Context, d Device, measurements []string, times timerange.Range, points int64) error
}

// A Visitor takes one point.
type Visitor = func(measurement, typeName string, time int64, v tsfile.Value)

// Options say how to review a book.
type Options struct {
	// Changed has all the times at which the view may differ from what the book says.
	Changed     timerange.Range
	Destination Destination
	// Mirror deletes at the destination the points that it was sent, and that the view no longer has.
	Mirror bool
	// RecheckAfter is how long a deletion is given to get lost, before it is read back.
	RecheckAfter time.Duration
}

// A Review is the result of holding a view against a book. Its owner calls Recheck, sends what is Wanted, and then calls Commit.
type Review struct {
	// Stranded has the first of the runs of points that the source has deleted and the destination still has.
	// StrandedPoints counts those of all runs.
	Stranded       []Deletion
	StrandedPoints int64
	// PointsDeleted is how many were deleted at the destination.
	PointsDeleted int64

	eraser
	book *Book
	// wanted has the times to send. Those of an aligned device are under Rows.
	wanted       map[series]timerange.Set
	wantedRanges int
	// narrowed says that some of the view is not to be sent.
	narrowed bool
}

type series struct {
	device      Device
	measurement string
}

// A Deletion is a run of points of one series, between which the source has no others.
type Deletion struct {
	Series string `json:"series"`
	timerange.Range
	Points int64 `json:"points"`
}

// maxListed is how many runs a review lists.
const maxListed = 1000

// Wanted returns what of the view must be sent, which is all if the selection is nil.
func (r *Review) Wanted() (selection view.Selection, anything bool) {
	if !r.narrowed {
		return nil, len(r.wanted) > 0
	}
	return func(space view.Space, id tsfile.DeviceID, measurement string) timerange.Set {
		return r.wanted[series{DeviceOf(space.Table, id), measurement}]
	}, len(r.wanted) > 0
}

// Commit records that the destination has what was wanted.
func (r *Review) Commit() error {
	if len(r.unchecked) > 0 {
		return fault.Bug("a review is committed before its deletions have been read back")
	}
	return r.book.adoptDraft()
}

// A reviewer goes through a view, and drafts the book as it will be once the differences are sent.
type reviewer struct {
	Options
	*Review
	old *contents
	// intents adds to the old book, for the case that the review is never committed.
	intents, draft *writer
	// reach has the times to read of each device that has receipts.
	reach map[Device]timerange.Range
	seen  map[Device]bool

	decoder decoder
	// device is the one in hand, whose chunks have the id.
	device *deviceReview
	id     tsfile.DeviceID
	// These are scratch space.
	owners     []int32
	freshTimes []int64
}

// Review finds what the destination lacks of a view, and what it has that the view has lost. The view is all that
// the source has of the book's database and times.
func (b *Book) Review(ctx context.Context, points View, o Options) (*Review, error) {
	r := &reviewer{Options: o, Review: &Review{book: b, wanted: map[series]timerange.Set{}}, seen: map[Device]bool{}}
	r.eraser = eraser{destination: o.Destination, recheckAfter: o.RecheckAfter}
	r.narrowed = o.Changed != timerange.All
	var err error
	r.old, err = b.openWhole()
	if err != nil {
		return nil, err
	}
	defer r.old.close()
	r.intents, err = b.extend()
	if err != nil {
		return nil, err
	}
	defer r.intents.close()
	r.draft, err = b.draft()
	if err != nil {
		return nil, err
	}
	defer r.draft.close()
	return r.Review, r.run(ctx, points)
}

func (r *reviewer) run(ctx context.Context, points View) error {
	if err := r.findReach(); err != nil {
		return err
	}
	err := points.Read(ctx, r.selection, func(space view.Space) sink.Sink {
		return sinkFunc(func(chunk *sink.Chunk) error { return r.add(ctx, space.Table, chunk) })
	})
	if err != nil {
		return err
	}
	for _, d := range r.old.devices {
		if r.seen[d] {
			continue
		}
		if err := r.turnTo(ctx, d); err != nil {
			return err
		}
	}
	if err := r.finishDevice(ctx); err != nil {
		return err
	}
	if err := r.draft.confirm(0); err != nil {
		return err
	}
	if err := r.draft.sync(); err != nil {
		return err
	}
	return r.intents.sync()
}

// findReach widens the changed times to whole receipts, since a digest cannot be checked in part.
func (r *reviewer) findReach() error {
	r.reach = map[Device]timerange.Range{}
	if r.Changed == timerange.All {
		return nil
	}
	for _, d := range r.old.devices {
		receipts, err := r.old.receiptsOf(d, timerange.All)
		if err != nil {
			return err
		}
		reach := r.Changed
		for _, own := range byMeasurement(receipts) {
			reach = reach.Union(widen(r.Changed, own))
		}
		r.reach[d] = reach
	}
	return nil
}

func byMeasurement(receipts []*filed) map[string][]*filed {
	own := map[string][]*filed{}
	for _, f := range receipts {
		own[f.measurement] = append(own[f.measurement], f)
	}
	return own
}

// widen returns the smallest range that covers some times, and cuts no receipt in two.
func widen(times timerange.Range, receipts []*filed) timerange.Range {
	covered := make([]timerange.Range, len(receipts))
	for i, f := range receipts {
		covered[i] = f.times
	}
	slices.SortFunc(covered, compareStarts)
	wide := times
	for len(covered) > 0 {
		cluster := covered[0]
		for len(covered) > 0 && covered[0].Start <= cluster.End {
			cluster = cluster.Union(covered[0])
			covered = covered[1:]
		}
		if cluster.Overlaps(times) {
			wide = wide.Union(cluster)
		}
	}
	return wide
}

func (r *reviewer) selection(space view.Space, id tsfile.DeviceID, _ string) timerange.Set {
	reach, ok := r.reach[DeviceOf(space.Table, id)]
	if !ok {
		reach = r.Changed
	}
	if reach.IsEmpty() {
		return nil
	}
	return timerange.Set{reach}
}

func (r *reviewer) add(ctx context.Context, table bool, chunk *sink.Chunk) error {
	if chunk.Device != r.id || table != r.device.Table {
		r.id = chunk.Device
		if err := r.turnTo(ctx, DeviceOf(table, chunk.Device)); err != nil {
			return err
		}
	}
	d := r.device
	d.isInView = true
	d.aligned = d.aligned || chunk.Role == tsfile.TimeColumn
	return r.decoder.decode(chunk, table, func(times []int64, hashes []uint64) error {
		return d.add(ctx, d.seriesNamed(chunk.Measurement), times, hashes)
	})
}

func (r *reviewer) turnTo(ctx context.Context, d Device) (err error) {
	if err := r.finishDevice(ctx); err != nil {
		return err
	}
	r.seen[d] = true
	r.device, err = r.beginDevice(d)
	return err
}

func (r *reviewer) finishDevice(ctx context.Context) error {
	if r.device == nil {
		return nil
	}
	return r.device.finish(ctx)
}

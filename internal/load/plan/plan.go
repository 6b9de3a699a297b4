// Package plan works out what one destination must be sent so that it has the view of a batch of files,
// and makes those uploads. It sends nothing itself.
package plan

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"tsload/internal/compat"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/journal"
	"tsload/internal/load/feed"
	"tsload/internal/shape"
	"tsload/internal/shard"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
	"tsload/internal/view"
)

// A Target is what one destination makes of the files' names and times.
type Target struct {
	// Shape, which may be nil, rescales to the destination's unit of time.
	Shape *shape.Shape
	// Database is the one that the user named for tables, or "".
	Database string
}

// TableDatabase returns where the tables go of the files that are in a database, or "" if nothing says so.
func (t Target) TableDatabase(own string) string {
	return dataset.TableDatabase(t.Database, t.Shape.Database(own))
}

// Options say what the destination reads and has.
type Options struct {
	View   view.Options
	Cursor *journal.Cursor
	Target
	// Follow takes the files that were delivered earlier as part of the dataset, and counts only what is sent.
	Follow bool
	// Share, unless it is nil, has the only units to send. Outsiders are the rest of its dataset.
	Share     *shard.Share
	Outsiders []feed.Outsider
	// UploadSize is about the largest upload to make.
	UploadSize int64
	// Check fails if the destination must not be sent a file.
	Check func(context.Context, compat.Input) error
	// Prepare is called with the files that are not refused, before any of them is sent. Its error is the destination's.
	Prepare func(context.Context, []*File) error
	// IsFatal reports whether an error of Check is the destination's, and not the file's.
	IsFatal func(error) bool
	// IsAbandoned reports whether nothing more of a unit is wanted.
	IsAbandoned func(*Unit) bool
}

// A File is one of the dataset's.
type File struct {
	journal.Ticket
	// Offered says that it is of the batch. Any other was delivered earlier, or is an outsider.
	Offered bool
	// Units is how many wait for it.
	Units int
	// View is what its index says, once it has been surveyed.
	View *view.File
	// Group, if not nil, is what the File stands for. It then has only a path, which names the group.
	Group *Group

	key      journal.Key
	surveyed bool
	// isOutsider says that it is other shards' to check and send.
	isOutsider bool
	// bad says that it is left out, as it is damaged, refused or gone.
	bad bool
}

// A Unit is what is to be done for one partition of one database.
type Unit struct {
	ID journal.Unit
	// Waiting has the offered files that are not done until the unit is.
	Waiting []*File
	// Sent has the files whose view is sent, in order. It is empty if the destination has the unit as it is.
	Sent []*File

	space view.Space
	// all has the files that make up the unit, of which Sent is the end.
	all []*File
	// counted has those whose view the server is asked to show.
	counted []*File
	// selection, if not nil, is what is sent of that view.
	selection view.Selection
}

// IsJournaled reports whether the journal keeps the unit's layers, as it does unless the unit is a Group's.
func (u *Unit) IsJournaled() bool { return u.Waiting[0].Group == nil }

// Keys returns those of the files that are sent.
func (u *Unit) Keys() []journal.Key {
	keys := make([]journal.Key, len(u.Sent))
	for i, f := range u.Sent {
		keys[i] = f.key
	}
	return keys
}

// An Upload is one TsFile with some of a unit. One with no bytes only marks the end of its unit.
type Upload struct {
	Delivery *Delivery
	Unit     *Unit
	Bytes    []byte
	Extent   tsfile.Extent
	// Last says that it completes the unit.
	Last bool
	// AsIs says that it is a source's own bytes.
	AsIs bool
}

// A Step is some progress through a batch. It has one of these fields.
type Step struct {
	// Reading is the path of the file that is read next.
	Reading string
	// Compared says that more of a group's view has been read, for choosing what to send.
	Compared bool
	// Refused is an offered file that is left out, because of Err.
	Refused *File
	Err     error
	// Planned has the offered files that are not refused, once their Units are known.
	Planned []*File
	Upload  *Upload
	// Ended is a delivery whose uploads have all come.
	Ended   *Delivery
	Warning *fault.Error
}

// A batch is the work on some tickets.
type batch struct {
	Options
	view  *view.View
	yield func(Step, error) bool
	// files are in the order of overwrites.
	files []*File
	// earlier has, by key, the last of the files that were delivered earlier.
	earlier map[journal.Key]*File
	// replaced has the keys of what the offered files have replaced,
	// and bad those of the bad ones among them, and of what those have replaced.
	replaced, bad map[journal.Key]bool
	leftOut       int
	// warned has the files for which it has been said that they may overwrite later ones.
	warned map[*File]bool
}

// errStopped says that the consumer of the steps has left.
var errStopped = errors.New("stopped")

// Steps works through a batch. An error ends it, and is the destination's or that of ctx.
func Steps(ctx context.Context, tickets []journal.Ticket, o Options) iter.Seq2[Step, error] {
	return func(yield func(Step, error) bool) {
		b := &batch{
			Options: o, view: NewView(o), yield: yield,
			earlier: map[journal.Key]*File{}, replaced: map[journal.Key]bool{}, bad: map[journal.Key]bool{}, warned: map[*File]bool{},
		}
		b.listFiles(tickets)
		if err := b.run(ctx); err != nil && !errors.Is(err, errStopped) {
			yield(Step{}, err)
		}
	}
}

// NewView returns a view of no files, as the destination needs it.
func NewView(o Options) *view.View {
	o.View.TreeDatabase = treepath.TopDatabase
	return view.New(o.View)
}

func (b *batch) emit(s Step) error {
	if !b.yield(s, nil) {
		return errStopped
	}
	return nil
}

func (b *batch) listFiles(tickets []journal.Ticket) {
	listed := 0
	listUpTo := func(n int) {
		for ; listed < min(n, len(tickets)); listed++ {
			b.files = append(b.files, &File{Ticket: tickets[listed], Offered: true, key: tickets[listed].Key()})
		}
	}
	for i := range b.Outsiders {
		listUpTo(b.Outsiders[i].After)
		b.files = append(b.files, &File{Ticket: journal.Ticket{Entry: &b.Outsiders[i].Entry}, isOutsider: true})
	}
	listUpTo(len(tickets))
	var earlier []*File
	for _, e := range b.Cursor.Delivered() {
		earlier = append(earlier, &File{Ticket: journal.Ticket{Entry: e, WasDelivered: true}, key: e.Key()})
	}
	byArrival := func(a, b *File) int { return cmp.Or(a.CompareArrival(b.Entry), cmp.Compare(a.Seq, b.Seq)) }
	slices.SortFunc(earlier, byArrival)
	for _, f := range earlier {
		b.earlier[f.key] = f
	}
	if b.Follow {
		b.files = append(b.files, earlier...)
		slices.SortFunc(b.files, byArrival)
	}
	for i, f := range b.files {
		f.View = &view.File{Order: i, Rank: f.Rank, Argument: f.Argument, TableDatabase: b.TableDatabase(f.Database)}
	}
}

func (b *batch) run(ctx context.Context) error {
	offered, err := b.admitOffered(ctx)
	if err != nil {
		return err
	}
	units, err := b.unitsOf(offered)
	if err != nil {
		return err
	}
	if err := b.emit(Step{Planned: offered}); err != nil {
		return err
	}
	// Each time that a file turns out to be bad, what is left is planned again without it.
	for len(units) > 0 {
		units, err = b.planAll(ctx, units)
		if err != nil {
			return err
		}
		units, err = b.deliverAll(ctx, units)
		if err != nil {
			return err
		}
	}
	return nil
}

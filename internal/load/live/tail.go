package live

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"slices"

	"tsload/internal/dataset"
	"tsload/internal/journal"
	"tsload/internal/load/plan"
	"tsload/internal/receipt"
	"tsload/internal/recovery"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/wal"
)

const (
	// maxTail is about how many bytes of the log one batch takes.
	maxTail = 64 << 20
	// maxNotesMemory bounds the receipts that the tail adds to a book before a review joins them.
	maxNotesMemory = 24 << 20
)

// A tail is a batch of pieces of the log.
type tail struct {
	*Cursor
	pieces []waitingPiece
	// memtables has the files whose rows are sent, by their path in the data folder.
	memtables map[string]*dataset.File
	// unconfirmed has the shelves of those, until the destination has their rows.
	unconfirmed map[Shelf]*progress
	rebuilt     *recovery.Result
}

func (*tail) IsReview() bool { return false }

func (c *Cursor) beginTail() *tail {
	t := &tail{Cursor: c, memtables: map[string]*dataset.File{}, unconfirmed: map[Shelf]*progress{}}
	var size int64
	for _, p := range c.waiting {
		if size >= maxTail {
			break
		}
		size += p.Bytes
		t.pieces = append(t.pieces, p)
	}
	l := c.source.latest.Load()
	for _, p := range t.pieces {
		if p.Gap {
			c.fallBehind(l, p)
		}
	}
	for _, p := range t.pieces {
		for _, m := range p.Memtables {
			t.take(l, p, m)
		}
	}
	return t
}

// fallBehind is for a piece of which, or before which, something is not read.
func (c *Cursor) fallBehind(l *listing, missed waitingPiece) {
	for shelf, p := range c.shelves {
		p.compare(l, c.source.Mirror)
		if len(p.Unflushed) > 0 || len(l.of(shelf).unflushed) > 0 || p.differs {
			p.mark(missed.after)
			p.behind = true
		}
	}
}

// take decides what becomes of a memtable's entries in one piece.
func (t *tail) take(l *listing, from waitingPiece, m wal.PieceMemtable) {
	origin, _ := source.OriginOf(m.File)
	if origin == nil || !l.follows(regionOf(origin), from.Node) || t.shelves[shelfOf(origin)] == nil {
		return
	}
	p := t.shelves[shelfOf(origin)]
	inserted, deleted := t.shape.Covering(m.Inserted), t.shape.Covering(m.Deleted)
	p.changed = p.changed.Union(inserted).Union(deleted)
	// Rows whose memtable has been flushed since may be older than what the destination has.
	file := l.unflushed[m.File]
	if file == nil || p.behind {
		p.mark(from.after)
		return
	}
	if !deleted.IsEmpty() || p.isOutranked(l, file, inserted) {
		p.mark(from.after)
	}
	t.memtables[m.File] = file
	t.unconfirmed[p.Shelf] = p
}

// isOutranked reports whether a sealed file may hide some of a memtable's rows, as one does that was loaded meanwhile.
func (p *progress) isOutranked(l *listing, memtable *dataset.File, rows timerange.Range) bool {
	for path, f := range l.of(p.Shelf).sealed {
		if f.Rank.Compare(memtable.Rank) > 0 && p.Sealed[path].Times.Overlaps(rows) {
			return true
		}
	}
	return false
}

// Groups leaves any failure to the review that follows it, which reports it if it lasts.
func (t *tail) Groups(ctx context.Context, _ Destinations) (groups []*plan.Group, err error) {
	if len(t.memtables) == 0 {
		return nil, nil
	}
	pieces := make([]*wal.Piece, len(t.pieces))
	for i, p := range t.pieces {
		pieces[i] = p.Piece
	}
	t.rebuilt, err = recovery.Replay(ctx, pieces, func(name string) bool { return t.memtables[name] != nil }, t.source.recoveryOptions())
	if err != nil {
		slog.Debug("the log could not be replayed", "error", err)
		return nil, context.Cause(ctx)
	}
	files := map[Shelf][]*journal.Entry{}
	failed := map[Shelf]bool{}
	for _, f := range t.rebuilt.Files {
		listed := t.memtables[f.Name]
		shelf := shelfOf(listed.Origin)
		failed[shelf] = failed[shelf] || f.Fault != nil
		if f.Data != nil {
			files[shelf] = append(files[shelf], entryOf(listed, source.FrozenBytes(f.Data)))
		}
	}
	for _, shelf := range slices.SortedFunc(maps.Keys(t.unconfirmed), Shelf.compare) {
		if !failed[shelf] {
			groups = append(groups, t.groupOf(t.unconfirmed[shelf], files[shelf]))
		}
	}
	return groups, nil
}

func (t *tail) groupOf(p *progress, files []*journal.Entry) *plan.Group {
	var note *receipt.Note
	return &plan.Group{
		Name: "the log of " + p.Shelf.String(), Files: inOrder(files),
		Choose: func(ctx context.Context, points *plan.GroupView) (choice plan.Choice, err error) {
			// A review sends whole rows.
			isPartial, err := p.book.HasPartialRows(ctx, points)
			if err != nil || isPartial {
				return choice, err
			}
			if err := t.noteUnflushed(p, files); err != nil {
				return choice, err
			}
			note, err = p.book.Note(ctx, points)
			return plan.Choice{Anything: true}, err
		},
		Done: func(failure error) error {
			if failure != nil {
				slog.Debug("rows of the log were not delivered", "error", failure)
				return nil
			}
			return t.confirm(p, note)
		},
	}
}

// noteUnflushed makes the next run review the shelf, whatever has become of these memtables by then.
func (t *tail) noteUnflushed(p *progress, files []*journal.Entry) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	before := len(p.Unflushed)
	for _, e := range files {
		if !slices.Contains(p.Unflushed, string(e.Path)) {
			p.Unflushed = append(p.Unflushed, string(e.Path))
		}
	}
	if len(p.Unflushed) == before {
		return nil
	}
	return t.save(p)
}

// confirm has no note if the rows were left to a review.
func (t *tail) confirm(p *progress, note *receipt.Note) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.unconfirmed, p.Shelf)
	if note == nil {
		p.mark(t.pieces[0].after)
		return nil
	}
	p.notesMemory += note.Memory
	p.marked = p.marked || p.notesMemory > maxNotesMemory
	return note.Confirm()
}

// end moves the cursor, once, past all the pieces.
func (t *tail) end() {
	for _, p := range t.unconfirmed {
		p.mark(t.pieces[0].after)
		p.behind = true
	}
	if t.rebuilt != nil {
		t.rebuilt.Close()
	}
	t.pass(len(t.pieces))
}

func entryOf(f *dataset.File, frozen *source.Frozen) *journal.Entry {
	e := &journal.Entry{Path: journal.Path(f.Real), Frozen: frozen, Database: f.Database, Rank: f.Rank}
	if frozen != nil {
		e.Stamp = frozen.Stamp()
		e.Size = e.Stamp.Size
	}
	return e
}

// inOrder sorts files into the order of overwrites.
func inOrder(files []*journal.Entry) []*journal.Entry {
	slices.SortFunc(files, func(a, b *journal.Entry) int { return cmp.Or(a.Rank.Compare(b.Rank), cmp.Compare(a.Path, b.Path)) })
	return files
}

package live

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"tsload/internal/receipt"
	"tsload/internal/source"
	"tsload/internal/timerange"
)

// A progress is how far one destination is with a shelf. The cursor's lock guards it.
type progress struct {
	record
	// book belongs to the batch in hand.
	book *receipt.Book
	// syncedTo is a moment at which the source had nothing of the shelf that is not delivered, or in a waiting piece.
	syncedTo time.Time

	// changed has the times that the log has touched since the last review began.
	changed timerange.Range
	// marked asks for a review. behind asks for one of all times, and until then nothing is sent from the log.
	marked, behind bool
	// resend has the next review send everything.
	resend bool
	// notesMemory is that of the receipts which the tail has added since the last review.
	notesMemory int64

	// differs says that the files were not those of the record at the last look, and pending is the new ones.
	differs bool
	pending Total
	// inReview says that the batch in hand reviews it.
	inReview bool
	// troubledSince is when a review first found the shelf in the middle of a change, and retryAt follows a failure.
	troubledSince, retryAt time.Time
}

// A Total counts files or entries.
type Total struct{ Count, Bytes int64 }

func (t *Total) add(more Total) {
	t.Count += more.Count
	t.Bytes += more.Bytes
}

// newProgress is for the record of an earlier run, or an empty one. That run's tail is not known.
func (f folder) newProgress(r *record, syncedTo time.Time) *progress {
	isSettled := r.FormatVersion != 0 && !r.InReview && r.Failure == nil && len(r.Unflushed) == 0 && r.UnmirroredPoints == 0
	p := &progress{record: *r, book: f.bookOf(r.Shelf), syncedTo: syncedTo, changed: timerange.None, behind: !isSettled}
	p.Failure = nil // until it has failed in this run
	return p
}

func (p *progress) needsReview() bool { return p.marked || p.behind || p.differs }

// mark asks for a review of what the source had after some moment.
func (p *progress) mark(after time.Time) {
	p.marked = true
	if after.Before(p.syncedTo) {
		p.syncedTo = after
	}
}

// compare holds the record against a listing.
func (p *progress) compare(l *listing, mirror bool) {
	files := l.of(p.Shelf)
	p.pending = Total{}
	for path, f := range files.sealed {
		if reviewed, ok := p.Sealed[path]; !ok || reviewed.Stamp != f.stamp {
			p.pending.add(Total{1, f.Size})
		}
	}
	p.differs = p.pending.Count > 0 || len(files.sealed) != len(p.Sealed) ||
		slices.ContainsFunc(p.Unflushed, func(path string) bool { return files.unflushed[path] == nil })
	if mirror && p.UnmirroredPoints > 0 && !p.Mirrored && !p.inReview && whyNotMirror(l, p.Shelf, p.straysIn(files)) == "" {
		p.behind = true
	}
}

// mayHaveSent reports whether a memtable was in a tail or a review, finished or not.
func (r *record) mayHaveSent(memtable string) bool {
	return slices.Contains(r.Unflushed, memtable) || slices.Contains(r.Strays, memtable)
}

// straysIn returns the record's files that are strays now.
func (r *record) straysIn(files *shelfFiles) (strays []string) {
	for _, path := range slices.Concat(r.Strays, r.Unflushed, slices.Collect(maps.Keys(r.Sealed))) {
		if !files.has(path) && isStray(path, files) {
			strays = append(strays, path)
		}
	}
	slices.Sort(strays)
	return slices.Compact(strays)
}

// isStray reports whether a file that is no longer listed may still have points that the source returns. It
// does if it is still there. And a whole region goes when its database is dropped, but also when it moves to
// another DataNode, or a disk is not mounted.
func isStray(path string, files *shelfFiles) bool {
	_, err := os.Lstat(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return true
	}
	_, err = os.Stat(filepath.Dir(filepath.Dir(path)))
	return err != nil && !files.hasMoved(path)
}

// hasMoved reports whether another data folder now has the file.
func (f *shelfFiles) hasMoved(path string) bool {
	origin, _ := source.OriginOf(path)
	for _, listed := range f.sealed {
		if origin != nil && regionOf(listed.Origin) == regionOf(origin) && filepath.Base(listed.Path) == filepath.Base(path) {
			return true
		}
	}
	return false
}

// whyNotMirror returns "" if what a listing lacks of a shelf is what the source has deleted.
func whyNotMirror(l *listing, s Shelf, strays []string) string {
	switch files := l.of(s); {
	case l.problem != nil:
		return "not all of the source's folders can be read"
	case files.doubtful:
		return "a file of this partition is missing"
	case files.excluded:
		return "--exclude leaves out a file of this partition"
	case len(strays) > 0:
		return strays[0] + " is no longer among the inputs, as when its database is dropped, its region moves or a disk is missing"
	default:
		return ""
	}
}

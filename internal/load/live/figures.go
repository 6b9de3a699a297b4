package live

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"tsload/internal/fault"
	"tsload/internal/journal"
	"tsload/internal/receipt"
	"tsload/internal/wal"
)

// Figures are a cursor's at one moment. They never change.
type Figures struct {
	// Files is the sealed files that wait for a review. A shelf that waits for another reason counts as one of no bytes.
	Files Total
	// Log is the entries after the Positions, which are by the folder of their WAL node.
	Log       Total
	Positions map[string]wal.Position
	// LagSince is when the two last rose from nothing.
	LagSince time.Time
	// CaughtUp is a moment at which the source had nothing on disk that is not delivered, or has failed.
	CaughtUp time.Time
	// Problem, if not nil, is why the source cannot be seen whole.
	Problem *fault.Error
	// Failed counts the files of the shelves that have failed, and at least one for each.
	Failed int64
	Done   Done
}

// Done is what a cursor has done in this run.
type Done struct {
	// Files counts the sealed files that were new to a review.
	Files int64
	// Failures counts those of shelves, but not their repeats.
	Failures int64
	// PointsMirrored were deleted at the destination.
	PointsMirrored int64
}

// Figures takes no lock and reads no file.
func (c *Cursor) Figures() *Figures { return c.figures.Load() }

// publish needs the lock.
func (c *Cursor) publish() {
	f := &Figures{Positions: maps.Clone(c.positions), CaughtUp: c.lookedAt, Problem: c.problem, Done: c.done}
	holdBack := func(to time.Time) {
		if to.Before(f.CaughtUp) {
			f.CaughtUp = to
		}
	}
	for _, p := range c.shelves {
		switch {
		case p.Failure != nil:
			f.Failed += max(p.pending.Count, 1)
		case p.needsReview() || p.inReview:
			f.Files.add(Total{max(p.pending.Count, 1), p.pending.Bytes})
			holdBack(p.syncedTo)
		}
	}
	if f.Files.Count == 0 && len(c.waiting) == 0 {
		c.skipped = Total{}
	}
	f.Log = c.skipped
	for _, p := range c.waiting {
		f.Log.add(Total{p.Entries, p.Bytes})
		holdBack(p.after)
	}
	if !c.hasReviewed && c.source.latest.Load().hasServers {
		holdBack(time.Time{})
	}
	f.LagSince = time.Now()
	if before := c.figures.Load(); before != nil && before.Files.Count+before.Log.Count > 0 {
		f.LagSince = before.LagSince
	}
	c.figures.Store(f)
}

// A Summary is where all shelves stand with one destination.
type Summary struct {
	Destination string
	// Delivered has the sealed files that the journal does not list, and Failed the shelves, each as one file.
	Delivered journal.Total
	Files     []journal.FileSummary
	Failed    int

	Unmirrored       []receipt.Deletion
	UnmirroredPoints int64
}

// Summarize reads a state folder, which a load may be using.
func Summarize(state string, listDelivered bool) (summaries []Summary, err error) {
	entries, err := os.ReadDir(filepath.Join(state, stateFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		d, records, err := folder{path: filepath.Join(state, stateFolder, entry.Name())}.read()
		if err != nil {
			return nil, err
		}
		if d == nil {
			continue
		}
		s := Summary{Destination: d.Destination}
		slices.SortFunc(records, func(a, b *record) int { return a.Shelf.compare(b.Shelf) })
		for _, r := range records {
			s.add(r, listDelivered)
		}
		summaries = append(summaries, s)
	}
	return summaries, nil
}

func (s *Summary) add(r *record, listDelivered bool) {
	if r.Failure != nil {
		s.Failed++
		s.Files = append(s.Files, journal.FileSummary{Path: r.Shelf.String(), State: journal.Failed, Reason: r.Failure.Error()})
	}
	for _, path := range slices.Sorted(maps.Keys(r.Sealed)) {
		if r.Sealed[path].Journaled {
			continue
		}
		s.Delivered.Files++
		s.Delivered.Bytes += r.Sealed[path].Stamp.Size
		if listDelivered {
			s.Files = append(s.Files, journal.FileSummary{Path: path, State: journal.Delivered})
		}
	}
	for _, d := range r.Unmirrored {
		d.Series = r.seriesName(d)
		s.Unmirrored = append(s.Unmirrored, d)
	}
	s.UnmirroredPoints += r.UnmirroredPoints
}

// seriesName puts the database before a table's series.
func (r *record) seriesName(d receipt.Deletion) string {
	database := *cmp.Or(r.ReshapedDatabase, &r.Shelf.Database)
	if database == "" || strings.HasPrefix(d.Series, "root.") {
		return d.Series
	}
	return database + "." + d.Series
}

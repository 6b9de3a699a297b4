package live

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"tsload/internal/fault"
	"tsload/internal/journal"
	"tsload/internal/load/plan"
	"tsload/internal/receipt"
	"tsload/internal/recovery"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/wal"
)

const (
	// retryDelay is the least time after which a shelf that has failed is tried again.
	retryDelay = 5 * time.Second
	// patience is how long a shelf may be in the middle of a change before that counts as a failure.
	patience = time.Minute
	// recheckAfter is far more than the few milliseconds in which a server moves a file.
	recheckAfter = 100 * time.Millisecond
)

// A review is a batch of shelves.
type review struct {
	*Cursor
	began time.Time
	// reaches is the look of which the review has everything, but for what waits in the log.
	reaches time.Time
	// until is how far the logs are read: as far as the destination has been sent them.
	until   map[string]wal.Position
	parts   []*shelfReview
	frozen  []*source.Frozen
	rebuilt *recovery.Result
}

// A shelfReview is one shelf's part of a review.
type shelfReview struct {
	*progress
	// before is the progress as the review found it.
	before progress
	// files are as they were listed, and entries are those that are read, in the order of overwrites.
	files   *shelfFiles
	entries []*journal.Entry
	// next is the record for when it has succeeded.
	next record
	// obstacle is why deletions cannot be mirrored, or "".
	obstacle  string
	result    *receipt.Review
	failure   error
	succeeded bool
}

func (*review) IsReview() bool { return true }

func (c *Cursor) beginReview(due []*progress) *review {
	r := &review{Cursor: c, began: time.Now(), reaches: c.lookedAt, until: maps.Clone(c.positions)}
	for _, p := range due {
		r.parts = append(r.parts, &shelfReview{progress: p, before: *p, next: record{Shelf: p.Shelf, Sealed: map[string]reviewedFile{}}})
		p.changed, p.marked, p.behind, p.inReview = timerange.None, false, false, true
	}
	c.hasReviewed = true
	return r
}

func (r *review) Groups(ctx context.Context, to Destinations) (groups []*plan.Group, err error) {
	r.gather(ctx)
	for _, s := range r.parts {
		// An interruption is no fault of the shelf.
		if ctx.Err() != nil {
			s.failure = nil
		}
		if s.failure != nil {
			continue
		}
		groups = append(groups, &plan.Group{
			Name: s.Shelf.String(), Files: inOrder(s.entries),
			Choose: func(ctx context.Context, points *plan.GroupView) (plan.Choice, error) {
				return r.choose(ctx, s, points, to(s.Shelf.Database))
			},
			Done: func(failure error) error { return r.settle(s, failure) },
		})
	}
	return groups, context.Cause(ctx)
}

func (r *review) choose(ctx context.Context, s *shelfReview, points *plan.GroupView, destination receipt.Destination) (choice plan.Choice, err error) {
	changed := s.noteFiles(points)
	if r.shape != nil {
		s.next.ReshapedDatabase = new(r.shape.Database(s.Shelf.Database))
		changed = changed.Union(s.deletedSinceFlush())
	}
	isDelivered, err := r.noteBegun(s)
	if err != nil {
		return choice, err
	}
	s.next.Mirrored = r.source.Mirror && s.obstacle == ""
	s.result, err = s.book.Review(ctx, points, receipt.Options{Changed: changed, Destination: destination, Mirror: s.next.Mirrored, RecheckAfter: recheckAfter})
	if err != nil {
		return choice, err
	}
	choice.Confirm, choice.ConfirmAt = s.result.Recheck, s.result.RecheckAt()
	switch {
	case isDelivered:
	case s.before.resend:
		choice.Anything = true
	default:
		choice.Selection, choice.Anything = s.result.Wanted()
	}
	return choice, nil
}

// noteFiles completes the next record, and returns the times at which the view may differ from the receipts.
func (s *shelfReview) noteFiles(points *plan.GroupView) timerange.Range {
	changed := s.before.changed
	for i, e := range s.entries {
		path := string(e.Path)
		if _, isSealed := s.files.sealed[path]; !isSealed {
			continue
		}
		now := reviewedFile{Stamp: e.Stamp, Times: points.Times(i), Journaled: s.before.Sealed[path].Journaled}
		s.next.Sealed[path] = now
		if now != s.before.Sealed[path] {
			changed = changed.Union(now.Times)
		}
	}
	for path, was := range s.before.Sealed {
		if was != s.next.Sealed[path] {
			changed = changed.Union(was.Times)
		}
	}
	// A memtable that has left no file has nothing that tells its times.
	if s.before.behind || slices.ContainsFunc(s.before.Unflushed, func(path string) bool { return !s.files.has(path) }) {
		return timerange.All
	}
	return changed
}

// deletedSinceFlush is for files that have a shape, whose times leave out what is deleted. Such points of a
// memtable that has just been flushed may have been sent, and nothing tells their times.
func (s *shelfReview) deletedSinceFlush() timerange.Range {
	hasDeletions := func(path string) bool { return s.files.sealed[path].stamp.DeletionSize > 0 }
	if slices.ContainsFunc(s.before.Unflushed, hasDeletions) {
		return timerange.All
	}
	return timerange.None
}

// noteBegun makes the next run review the shelf. It reports whether a load has delivered all of it before.
func (r *review) noteBegun(s *shelfReview) (isDelivered bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	isDelivered = len(s.Sealed)+len(s.Unflushed) == 0 && !s.InReview
	for _, e := range s.entries {
		journaled := r.journaled[e.Path]
		// A load does not journal a file of which nothing is selected.
		if reviewed, ok := s.next.Sealed[string(e.Path)]; ok && journaled == nil && reviewed.Times.IsEmpty() {
			continue
		}
		isDelivered = isDelivered && journaled != nil && journaled.Stamp == e.Stamp && s.files.unflushed[string(e.Path)] == nil
		if reviewed, ok := s.next.Sealed[string(e.Path)]; ok && journaled != nil {
			reviewed.Journaled = true
			s.next.Sealed[string(e.Path)] = reviewed
		}
	}
	s.InReview = true
	// Their points may be about to reach the destination, so it must be noticed if they stray.
	for _, e := range s.entries {
		if _, known := s.Sealed[string(e.Path)]; !known && !slices.Contains(s.Strays, string(e.Path)) {
			s.Strays = append(slices.Clip(s.Strays), string(e.Path))
		}
	}
	return isDelivered, r.save(s.progress)
}

// settle commits a shelf at once, so that a long batch keeps its progress.
func (r *review) settle(s *shelfReview, failure error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if failure != nil {
		s.failure = failure
		return nil
	}
	if err := s.result.Commit(); err != nil {
		return err
	}
	s.next.Unmirrored, s.next.UnmirroredPoints = s.result.Stranded, s.result.StrandedPoints
	if s.next.UnmirroredPoints == 0 {
		s.next.Strays = nil
	}
	s.record = s.next
	if err := r.save(s.progress); err != nil {
		return err
	}
	s.succeeded, s.inReview, s.resend = true, false, false
	s.notesMemory, s.troubledSince = 0, time.Time{}
	if !s.marked {
		s.syncedTo = r.reaches
	}
	s.compare(r.source.latest.Load(), r.source.Mirror)
	r.report(s)
	r.publish()
	return nil
}

func (r *review) report(s *shelfReview) {
	for path := range s.Sealed {
		if _, known := s.before.Sealed[path]; !known {
			r.done.Files++
		}
	}
	r.done.PointsMirrored += s.result.PointsDeleted
	slog.Info("reviewed", "shelf", s.Shelf, "destination", r.name, "files", len(s.entries), "points_deleted", s.result.PointsDeleted)
	r.source.Report(fault.Findings{Warnings: s.deletionWarnings(r.name, r.source.Mirror)})
}

// deletionWarnings are about what the review before did not list.
func (s *shelfReview) deletionWarnings(destination string, mirror bool) fault.List {
	advice := "run with --mirror to delete them there"
	switch {
	case s.obstacle != "":
		advice = "--mirror leaves them, since " + s.obstacle + "; if they should go, delete them there, and restart the load"
	case mirror:
		advice = "--mirror leaves them, since their rows have other values there, which it did not send"
	}
	warnings := fault.Tally{Keep: 10}
	for _, d := range s.Unmirrored {
		if !slices.Contains(s.before.Unmirrored, d) {
			warnings.Add(fault.New(fault.Deletions, destination, "the source has deleted the points from time %d to %d, of which the destination still has %d", d.Start, d.End, d.Points).
				In(s.seriesName(d)).Advise("%s", advice))
		}
	}
	return warnings.Faults()
}

func (r *review) end() {
	now := time.Now()
	took := now.Sub(r.began)
	for _, s := range r.parts {
		if !s.succeeded {
			r.putBack(s, now, took)
		}
	}
	for _, f := range r.frozen {
		f.Close()
	}
	if r.rebuilt != nil {
		r.rebuilt.Close()
	}
	// The tail gets at least as much time as reviews do, but a long review does not delay a cut-over twice.
	const longestRest = 5 * time.Second
	r.restUntil = now.Add(min(took, longestRest))
}

// putBack is for a shelf that has failed, was in the middle of a change, or was not got to.
func (r *review) putBack(s *shelfReview, now time.Time, took time.Duration) {
	s.inReview, s.marked = false, true
	s.changed = s.changed.Union(s.before.changed)
	s.behind = s.behind || s.before.behind || s.InReview
	if s.failure == nil {
		return
	}
	if s.troubledSince.IsZero() {
		s.troubledSince = now
	}
	failure := fault.Of(s.failure)
	if failure.Code == fault.Changed && now.Sub(s.troubledSince) < patience {
		slog.Debug("a review must wait", "shelf", s.Shelf, "error", failure)
		return
	}
	s.retryAt = now.Add(max(retryDelay, min(took, patience)))
	if s.Failure != nil && s.Failure.Message == failure.Message {
		return
	}
	s.Failure = failure
	r.done.Failures++
	problems := fault.List{failure}
	if err := r.save(s.progress); err != nil {
		problems = append(problems, fault.Of(err))
	}
	r.source.Report(fault.Findings{Problems: problems})
}

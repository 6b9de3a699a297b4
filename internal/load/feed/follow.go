package feed

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync/atomic"
	"time"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/journal"
	"tsload/internal/replica"
	"tsload/internal/source"
	"tsload/internal/storage"
	"tsload/internal/tsfile"
)

// A file that stays unsealed and unchanged for this long is worth a warning.
const unsealedPatience = time.Minute

// A follower offers files as they arrive.
type follower struct {
	*Feeder
	poll     time.Duration
	offered  *Watermark
	replicas *replica.Follower
	watched  map[string]*watchedFile // by real path
	// gone has the paths from which a file was seen to go. The next file there is a new one.
	gone map[journal.Path]bool
	// reported has the problems of the last look at the folders, which are not repeated.
	reported map[string]bool
	lastLook time.Time
}

// A Watermark is a moment at which the paths had no file that the journal does not have. It can be read at any time.
type Watermark struct{ at atomic.Pointer[time.Time] }

// Time returns the zero time before the first look.
func (w *Watermark) Time() time.Time { return *cmp.Or(w.at.Load(), new(time.Time)) }

type watchedFile struct {
	*dataset.File
	path journal.Path
	// arrival is when it was first seen, sealed or not. isNew says that it succeeds no entry.
	arrival int64
	isNew   bool
	stamp   source.Stamp
	since   time.Time // that it has had the stamp
	// after is a moment before it came or changed, for as long as it is not offered.
	after time.Time
	// These are about the file with that stamp.
	offered, warned bool
	present         bool
}

// A Lister returns the dataset as it is now.
type Lister func(context.Context) *dataset.Dataset

// Follow lists the files every poll, until ctx ends or the journal fails.
func (f *Feeder) Follow(ctx context.Context, list Lister, poll time.Duration, offered *Watermark) error {
	f.lastArrival = f.Journal.LastArrival()
	w := &follower{Feeder: f, poll: poll, offered: offered, watched: map[string]*watchedFile{}, gone: map[journal.Path]bool{}}
	w.replicas = &replica.Follower{Options: replica.Options{Pool: f.Pool}, IsKnown: w.isKnown}
	for {
		if err := w.look(ctx, list); err != nil {
			return err
		}
		select {
		case <-time.After(poll):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// look offers the files that are sealed and have not changed for a poll.
func (f *follower) look(ctx context.Context, list Lister) error {
	began := time.Now()
	data := list(ctx)
	if err := f.replicas.Choose(ctx, data); err != nil {
		return err
	}
	files, found := data.View()
	f.reportNew(slices.Concat(found.Problems, found.Warnings))
	now := time.Now()
	var due, unsealed []*watchedFile
	for _, file := range files {
		w := f.watch(file, now)
		switch {
		case w == nil || w.offered || now.Sub(w.since) < f.poll:
		case f.isSealed(w):
			due = append(due, w)
		case w.isNew:
			unsealed = append(unsealed, w)
		}
	}
	f.forgetAbsent(data)
	if err := f.keepPlaces(unsealed); err != nil {
		return err
	}
	if err := f.offer(ctx, due); err != nil {
		return err
	}
	f.lastLook = began
	if !slices.ContainsFunc(found.Problems, func(e *fault.Error) bool { return e.Code != fault.NoInput }) {
		f.raiseWatermark(began)
	}
	return nil
}

func (f *follower) raiseWatermark(to time.Time) {
	for _, w := range f.watched {
		if !w.offered && w.after.Before(to) {
			to = w.after
		}
	}
	f.offered.at.Store(&to)
}

func (f *follower) reportNew(faults fault.List) {
	now := map[string]bool{}
	for _, e := range faults {
		if e.Code != fault.NoInput && !f.reported[e.Error()] {
			f.Warn(e)
		}
		now[e.Error()] = true
	}
	f.reported = now
}

// watch notes how a file looks now. It returns nil for one that has just gone.
func (f *follower) watch(file *dataset.File, now time.Time) *watchedFile {
	stamp, err := source.StampOf(file.Path)
	if err != nil {
		return nil // the next look lists it again, or reports why not
	}
	w := f.watched[file.Real]
	if w == nil {
		w = &watchedFile{path: pathOf(file), arrival: f.nextArrival(), stamp: stamp, since: now, after: f.lastLook}
		known := f.Journal.AtPath(w.path)
		w.isNew = known == nil || known.Delivered && f.gone[w.path]
		w.offered = !w.isNew && known.Stamp == stamp && known.Fault == nil && !known.NeedsOffer && len(f.displacedKeys(file)) == 0
		delete(f.gone, w.path)
		f.watched[file.Real] = w
	}
	w.File = file
	w.present = true
	if stamp != w.stamp {
		if w.offered {
			w.after = f.lastLook
		}
		w.stamp, w.since = stamp, now
		w.offered, w.warned = false, false
	}
	return w
}

// maxGone bounds what is remembered of files that were cleared away.
const maxGone = 10_000

func (f *follower) forgetAbsent(data *dataset.Dataset) {
	// A file that is held back for now has not gone.
	for _, file := range data.Files {
		w := f.watched[file.Real]
		if w != nil && file.Standing != dataset.Counted {
			w.present = true
		}
	}
	for real, w := range f.watched {
		if !w.present {
			delete(f.watched, real)
			f.gone[w.path] = true
		}
		w.present = false
	}
	for path := range f.gone {
		if len(f.gone) <= maxGone {
			break
		}
		delete(f.gone, path)
	}
}

func (f *follower) isSealed(w *watchedFile) bool {
	file, err := storage.Open(w.Path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist) // so that it fails in its turn
	}
	defer file.Close()
	if tsfile.IsSealed(file, w.stamp.Size) {
		return true
	}
	if !w.warned && time.Since(w.since) >= unsealedPatience {
		w.warned = true
		f.Warn(fault.New(fault.Unsealed, w.Path, "the file is unsealed and has not changed for %v, so it is still not sent", unsealedPatience).
			Advise("if its writer has crashed, recover it with `tsload split --salvage`"))
	}
	return false
}

// keepPlaces records the arrival of files that stay unsealed. One that is mended, even after a restart,
// then does not overwrite those that came after it.
func (f *follower) keepPlaces(unsealed []*watchedFile) error {
	var entries []journal.Entry
	for _, w := range unsealed {
		e := entryOf(w.File)
		e.Arrival = w.arrival
		e.Fault = fault.New(fault.Unsealed, w.Path, "the file is unsealed")
		entries = append(entries, e)
		w.isNew = false
	}
	if len(entries) == 0 {
		return nil
	}
	return f.Journal.Note(entries...)
}

func (f *follower) offer(ctx context.Context, due []*watchedFile) error {
	if len(due) == 0 {
		return nil
	}
	files := make([]*dataset.File, len(due))
	for i, w := range due {
		files[i] = w.File
	}
	identified, err := f.identify(ctx, files)
	if err != nil {
		return err
	}
	var entries []journal.Entry
	var offered []*dataset.File
	for i, e := range identified {
		w := due[i]
		changingAgain := e.Stamp != w.stamp || e.Fault != nil && e.Fault.Code == fault.Changed
		if changingAgain {
			continue
		}
		f.place(&e, w)
		w.offered, w.isNew = true, false
		entries = append(entries, e)
		offered = append(offered, w.File)
	}
	f.displace(entries, offered)
	return f.Journal.Append(entries...)
}

// place gives an entry its arrival. A file that is mended, touched or given deletions keeps its place, and
// one that is written anew after it was delivered has arrived again.
func (f *follower) place(e *journal.Entry, w *watchedFile) {
	before := f.Journal.AtPath(e.Path)
	if before == nil || w.isNew {
		e.Arrival = w.arrival
		return
	}
	f.succeed(e, before)
	if before.Delivered && e.Fault == nil && e.Checksum != before.Checksum {
		e.Arrival = f.nextArrival()
	}
}

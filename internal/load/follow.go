package load

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"math"
	"os"
	"slices"
	"time"

	"tsload/internal/fault"
	"tsload/internal/journal"
	"tsload/internal/source"
	"tsload/internal/tsfile"
)

// A file that stays unsealed and unchanged for this long is worth a warning.
const unsealedPatience = time.Minute

// A follower appends files to the journal as they arrive.
type follower struct {
	*run
	lister  lister
	watched map[string]*watchedFile // by real path
	// complaints are the problems of the last look at the folders, which are not repeated.
	complaints map[string]bool
	// retryOwed says that files that failed are to be offered again.
	retryOwed bool
}

type watchedFile struct {
	Input
	stamp source.Stamp
	since time.Time
	// path is set once the journal has the file, and offered while it has it as it is now.
	path            journal.Path
	offered, warned bool
	present         bool
}

// followPaths calls inOrder once the files that failed in earlier runs have their turn again.
func (r *run) followPaths(ctx context.Context, paths []string, inOrder func()) error {
	f := &follower{run: r, watched: map[string]*watchedFile{}}
	for first := true; ; first = false {
		if err := f.look(ctx, paths, first); err != nil {
			return err
		}
		if !f.retryOwed {
			inOrder()
		}
		select {
		case <-time.After(r.Poll):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// look offers the files that are sealed and have not changed since the look before.
func (f *follower) look(ctx context.Context, paths []string, first bool) error {
	inputs, found := f.lister.list(paths)
	f.complain(slices.Concat(found.Problems, found.Warnings))
	var due []*watchedFile
	retry, unsettled := false, false
	for _, in := range inputs {
		w, err := f.watch(in)
		switch {
		case err != nil:
			return err
		case w == nil:
		case !w.offered && time.Since(w.since) < f.Poll:
			unsettled = true
		case !w.offered && f.isSealed(w):
			due = append(due, w)
			retry = retry || f.hasFailed(w)
		}
	}
	for real, w := range f.watched {
		if !w.present {
			retry = retry || f.hasFailed(w)
			delete(f.watched, real)
		} else if first {
			retry = retry || f.hasFailed(w)
		}
		w.present = false
	}
	// At the start, wait one look for the files that changed while tsload was down, as they may come first.
	if f.retryOwed = f.retryOwed || retry; f.retryOwed && (!first || !unsettled) {
		f.retryOwed = false
		return f.offerAgain(ctx, inputs, due)
	}
	for _, w := range due {
		if err := f.offer(ctx, w); err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) complain(problems fault.List) {
	now := map[string]bool{}
	for _, e := range problems {
		if text := e.Error(); e.Code != fault.NoInput {
			if now[text] = true; !f.complaints[text] {
				f.warn(e)
			}
		}
	}
	f.complaints = now
}

// watch notes how a file looks now. It returns nil for one that has just gone.
func (f *follower) watch(in Input) (*watchedFile, error) {
	stamp, err := source.StampOf(in.Path)
	if err != nil {
		return nil, nil //nolint:nilerr // the next look lists it again, or reports why not
	}
	w := f.watched[in.Real]
	if w == nil {
		w = &watchedFile{stamp: stamp, since: time.Now()}
		known, err := f.journal.AtPath(journalPath(in))
		if err != nil {
			return nil, err
		}
		if f.watched[in.Real] = w; known != nil {
			w.path, w.offered = known.Path, known.Stamp == stamp && known.Fault == nil
		}
	}
	if w.Input, w.present = in, true; stamp != w.stamp {
		w.stamp, w.since, w.offered, w.warned = stamp, time.Now(), false, false
	}
	return w, nil
}

func (f *follower) isSealed(w *watchedFile) bool {
	file, err := os.Open(w.Path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist) // so that it fails in its turn
	}
	defer file.Close()
	if tsfile.IsSealed(file, w.stamp.Size) {
		return true
	}
	if !w.warned && time.Since(w.since) >= unsealedPatience {
		w.warned = true
		f.warn(fault.New(fault.Unsealed, w.Path, "the file is unsealed and has not changed for %v, so it is still not sent", unsealedPatience).
			Advise("if its writer has crashed, recover it with `tsload split --salvage`"))
	}
	return false
}

// hasFailed reports whether some destination lacks the file and is not going to get it.
func (f *follower) hasFailed(w *watchedFile) bool {
	if w.path == "" {
		return false
	}
	known, _ := f.journal.AtPath(w.path)
	return known != nil && !known.Settled
}

// read returns nil for a file that is changing again, or gone.
func (f *follower) read(ctx context.Context, w *watchedFile) (*journal.Entry, error) {
	e, err := f.entryFor(ctx, w.Input)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case e.Stamp != w.stamp || err != nil && fault.Of(err).Code == fault.Changed:
		return nil, nil
	case err != nil:
		e = unreadable(e, w.Input, err)
	default:
		if err := f.warnIfChanged(&e); err != nil {
			return nil, err
		}
	}
	w.path, w.offered = e.Path, true
	twin, err := f.journal.WithKey(e.Key)
	if twin != nil && twin.Path != e.Path {
		if stamp, _ := source.StampOf(string(twin.Path)); stamp == twin.Stamp {
			return nil, nil // a copy, and the journal has the original
		}
	}
	return &e, err
}

func (f *follower) offer(ctx context.Context, w *watchedFile) error {
	e, err := f.read(ctx, w)
	if e == nil || err != nil {
		return err
	}
	return f.journal.Append(*e)
}

// offerAgain moves every undelivered file to the journal's end, in one step and in their order, so
// that one that failed, or its replacement, still comes before those that it held back.
func (f *follower) offerAgain(ctx context.Context, inputs []Input, due []*watchedFile) error {
	type turn struct {
		Input
		entry  *journal.Entry
		before int64
	}
	isDue := map[*watchedFile]bool{}
	for _, w := range due {
		isDue[w] = true
	}
	var turns []turn
	for _, in := range inputs {
		w := f.watched[in.Real]
		if w == nil {
			continue
		}
		t := turn{Input: in, before: math.MaxInt64}
		known, err := f.journal.AtPath(w.path)
		if known != nil && !known.Delivered {
			if t.before = known.Seq; w.offered {
				t.entry = &known.Entry
			}
		}
		if err == nil && (isDue[w] || t.entry != nil && t.entry.Fault != nil) {
			t.entry, err = f.read(ctx, w)
		}
		if err != nil {
			return err
		}
		if t.entry != nil {
			turns = append(turns, t)
		}
	}
	slices.SortStableFunc(turns, func(a, b turn) int { return cmp.Or(compareTurns(a.Input, b.Input), cmp.Compare(a.before, b.before)) })
	entries := make([]journal.Entry, len(turns))
	for i, t := range turns {
		entries[i] = *t.entry
	}
	return f.journal.Append(entries...)
}

package live

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/recovery"
	"tsload/internal/source"
)

// maxFrozen bounds the descriptors of a review. Its other files are read by their paths, and if one of
// those changes meanwhile, its shelf is reviewed again.
const maxFrozen = 500

// doubtPatience is how long a file may seem to be missing before a shelf is reviewed without it.
const doubtPatience = 10 * time.Second

// gather fixes each shelf as it was at one moment, or else gives it a failure. The files are opened between
// two listings that agree, so none was on its way from one name to another.
func (r *review) gather(ctx context.Context) {
	if len(r.parts) == 0 {
		return
	}
	first, _ := r.source.list()
	// The latest partitions are the likeliest to change.
	for _, s := range slices.SortedFunc(slices.Values(r.parts), func(a, b *shelfReview) int { return cmp.Compare(b.Shelf.Partition, a.Shelf.Partition) }) {
		s.files = first.of(s.Shelf)
		s.failure = r.freeze(s)
	}
	second, _ := r.source.list()
	for _, s := range r.parts {
		if s.failure == nil {
			s.failure = s.checkWhole(second)
		}
	}
	r.rebuild(ctx)
}

func (r *review) freeze(s *shelfReview) error {
	canFreeze := len(r.frozen)+len(s.files.sealed) <= maxFrozen
	for _, f := range s.files.sealed {
		e := entryOf(f.File, nil)
		e.Stamp, e.Size = f.stamp, f.stamp.Size
		s.entries = append(s.entries, e)
		if !canFreeze {
			continue
		}
		frozen, err := source.Freeze(source.Input{Path: f.Path, Real: f.Real})
		if err != nil {
			return err
		}
		r.frozen = append(r.frozen, frozen)
		e.Frozen = frozen
		if frozen.Stamp() != f.stamp {
			return s.changing("a file is changing")
		}
	}
	return nil
}

func (s *shelfReview) changing(what string) error {
	return fault.New(fault.Changed, s.Shelf.String(), "%s", what).Advise("it is tried again; see that the source server is well")
}

// checkWhole also finds what stands in the way of mirroring.
func (s *shelfReview) checkWhole(again *listing) error {
	if !s.files.isSameAs(again.of(s.Shelf)) {
		return s.changing("its files are changing")
	}
	s.next.Strays = s.before.straysIn(s.files)
	s.obstacle = whyNotMirror(again, s.Shelf, s.next.Strays)
	isNewTrouble := s.before.troubledSince.IsZero() || time.Since(s.before.troubledSince) < doubtPatience
	switch {
	case len(s.next.Strays) > 0 && again.problem != nil:
		return s.changing(again.problem.Error())
	case again.of(s.Shelf).doubtful && isNewTrouble:
		return s.changing("one of its files is missing")
	default:
		return nil
	}
}

// rebuild adds the memtables.
func (r *review) rebuild(ctx context.Context) {
	var unsealed []recovery.Unsealed
	owners := map[string]*shelfReview{}
	listed := map[string]*dataset.File{}
	for _, s := range r.parts {
		if s.failure != nil {
			continue
		}
		for _, path := range slices.Sorted(maps.Keys(s.files.unflushed)) {
			f := s.files.unflushed[path]
			name := f.PathInDataFolder()
			unsealed = append(unsealed, recovery.Unsealed{Name: name, Path: f.Path})
			owners[name], listed[name] = s, f
		}
	}
	if len(unsealed) == 0 {
		return
	}
	var err error
	r.rebuilt, err = recovery.RebuildUntil(ctx, r.until, unsealed, r.source.recoveryOptions())
	if err != nil {
		for _, s := range owners {
			s.failure = err
		}
		return
	}
	for _, f := range r.rebuilt.Files {
		s := owners[f.Name]
		s.failure = cmp.Or(s.failure, s.addMemtable(listed[f.Name], f))
	}
}

func (s *shelfReview) addMemtable(listed *dataset.File, f *recovery.File) error {
	switch {
	case f.Fault != nil:
		return f.Fault
	case len(listed.DataNode().Logs()) == 0:
		return fault.New(fault.NoLog, listed.Path, "its rows are in the server's write-ahead log, which was not found").
			Advise("name the log's folder with --wal, or follow only the flushed files with --no-wal")
	// A new memtable is in the log only once its first rows are. Any other has just been flushed, or is being recovered.
	case !f.Logged && (listed.Size > 0 || s.before.mayHaveSent(listed.Real)):
		return s.changing(listed.Path + " is unsealed, and the log has no memtable for it")
	case f.Data != nil:
		s.entries = append(s.entries, entryOf(listed, source.FrozenBytes(f.Data)))
		s.next.Unflushed = append(s.next.Unflushed, listed.Real)
	}
	return nil
}

package storage

import (
	"hash/maphash"
	"maps"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"tsload/internal/fault"
	"tsload/internal/storage/s3"
)

// Every download names the version that was listed, so the bytes of two are never mixed. This file finds the changes
// that no download met.

// Recheck has the next Stat of an object, and of the files beside it, tell how they are now. That takes a request, so it is
// done only for a large object, and only if some of it was downloaded since the last time. Changes covers the others.
func Recheck(name string) {
	if !IsURL(name) {
		return
	}
	s := current.Load()
	if s.spool.takeUnchecked(nameOf(name)) {
		s.relearn(nameOf(name))
		s.read.take(nameOf(name))
	}
}

// relearn keeps what is known if the store does not say.
func (s *Session) relearn(name s3.Name) {
	l, _, err := s.list(name, wholeLevel)
	if err != nil {
		return
	}
	s.keep(l)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.single, name)
}

// A readSet is the objects that a command has read, by a hash of their names.
type readSet struct {
	mu     sync.Mutex
	hashes map[uint64]struct{}
	// outputs are the prefixes that the command itself writes to.
	outputs []s3.Name
}

var seed = maphash.MakeSeed()

func (r *readSet) add(name s3.Name) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.hashes == nil {
		r.hashes = map[uint64]struct{}{}
	}
	r.hashes[maphash.Comparable(seed, name)] = struct{}{}
}

func (r *readSet) addOutput(prefix s3.Name) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.outputs = append(r.outputs, prefix)
}

// take removes an input from the set, and reports whether it was there.
func (r *readSet) take(name s3.Name) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	hash := maphash.Comparable(seed, name)
	_, wasRead := r.hashes[hash]
	delete(r.hashes, hash)
	return wasRead && !slices.ContainsFunc(r.outputs, func(prefix s3.Name) bool { return startsWith(name, prefix) })
}

// Changes lists again whatever the command has read from, and returns a fault for each input that is no longer as it was
// listed. A file whose name is the input's and one of the suffixes counts as part of it. It is called once, at the end.
func (s *Session) Changes(suffixes ...string) (changes fault.List) {
	s.mu.RLock()
	levels := slices.SortedFunc(maps.Values(s.levels), func(a, b *listing) int { return len(a.prefix.Key) - len(b.prefix.Key) })
	widestFirst := [][]*listing{slices.Collect(maps.Values(s.trees)), levels}
	s.mu.RUnlock()
	var mu sync.Mutex
	for _, listings := range widestFirst {
		var group errgroup.Group
		group.SetLimit(s3.Transfers)
		for _, l := range listings {
			group.Go(func() error {
				found := s.changesIn(l, suffixes)
				mu.Lock()
				defer mu.Unlock()
				changes = append(changes, found...)
				return nil
			})
		}
		_ = group.Wait()
	}
	slices.SortFunc(changes, func(a, b *fault.Error) int { return strings.Compare(a.File, b.File) })
	return changes
}

func (s *Session) changesIn(before *listing, suffixes []string) (changes fault.List) {
	relist := sync.OnceValues(func() (now *listing, err error) {
		d := wholeLevel
		if before.recursive {
			d = wholeTree
		}
		now, _, err = s.list(before.prefix, d)
		return now, err
	})
	for o := range before.from("") {
		if !s.read.take(o.Name) {
			continue
		}
		now, err := relist()
		if err != nil {
			return fault.List{fault.Of(err)}
		}
		differs := func(suffix string) bool { return before.etagOf(o.Key+suffix) != now.etagOf(o.Key+suffix) }
		if differs("") || slices.ContainsFunc(suffixes, differs) {
			changes = append(changes, fault.New(fault.Changed, o.String(), "the object or its deletion file changed during the run, which went by what was there at the start").
				Advise("stop whatever writes to it, and run the command again"))
		}
	}
	return changes
}

// etagOf returns "" for a key that holds nothing.
func (l *listing) etagOf(key string) string {
	o, _ := l.first(key)
	if o.Key != key || o.Size == 0 {
		return ""
	}
	return o.ETag
}

package storage

import (
	"cmp"
	"path"

	"tsload/internal/storage/s3"
)

// This file decides what the spool downloads. A request costs about as much time as a megabyte does, so a jump to a new place
// fetches little, and each further step in the same direction fetches more. An extent knows the streak that led to it, and so
// any number of readers can go through one object at different places. All but expectWhole are called under the spool's lock.
const (
	// smallSize is that of an object that is fetched whole, and of a gap that is fetched sooner than jumped.
	smallSize = 1 << 20
	// leastFetch is what a jump fetches. It mostly has a TsFile's footer and the top of its index.
	leastFetch = 128 << 10
	mostFetch  = 8 << 20
	// objectsAhead is the most objects that are fetched before their turn.
	objectsAhead = 2 * s3.Transfers
)

// fetchFor starts the download that a read needs at once.
func (s *spool) fetchFor(o s3.Object, from, to int64) (*extent, error) {
	if o.Size <= smallSize {
		return s.fetch(o, 0, o.Size, 0)
	}
	start, streak := from, int64(0)
	var gapStart int64
	before, _ := s.extentsAround(o, from)
	if before != nil {
		gapStart = before.to
	}
	switch {
	case o.Size-from < leastFetch:
		start = max(o.Size-leastFetch, gapStart)
	case before != nil && before.isWanted && from-gapStart <= smallSize:
		start, streak = gapStart, before.streak
	}
	size := min(max(to-from, streak, leastFetch), mostFetch)
	return s.fetch(o, start, from+size, streak)
}

// readAhead is for an extent that a reader has just come to.
func (s *spool) readAhead(e *extent) {
	switch {
	case e.object.Size <= smallSize || e.from == 0 && e.streak <= leastFetch:
		s.readFollowing(e.object, false)
	case e.streak >= 2*smallSize:
		s.fetchMissing(e.object, e.to, e.to+min(2*e.streak, s.window()), e.streak)
	}
}

// window is the most that is fetched ahead of one reader.
func (s *spool) window() int64 { return min(s3.Transfers*mostFetch, s.limit()/4) }

// fetchMissing fetches bytes that follow on a streak. An error is left to the read that needs them.
func (s *spool) fetchMissing(o s3.Object, from, to, streak int64) {
	size := min(streak/2, mostFetch)
	for at := from; at < min(to, o.Size); {
		e, _ := s.extentsAround(o, at)
		if e == nil || e.to <= at {
			var err error
			e, err = s.fetch(o, at, at+size, 0)
			if err != nil {
				return
			}
		}
		e.streak = max(e.streak, streak+e.to-from)
		at = e.to
	}
}

func (s *spool) expectWhole(o s3.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fetchMissing(o, 0, s.window(), s.window())
	s.readFollowing(o, true)
}

// readFollowing is for commands that go through many objects one at a time. Once two neighbours in a listing have been
// read, it fetches from the next that have the same ending, up to a window's worth. A small one comes whole, and of a large
// one the start if the reader wants all, or else both ends.
func (s *spool) readFollowing(o s3.Object, wantsAll bool) {
	isInTurn := s.expected[o.Name]
	delete(s.expected, o.Name)
	if len(s.expected) > extentsPerSegment {
		clear(s.expected)
	}
	wanted, room := 1, int64(0)
	if isInTurn {
		wanted, room = objectsAhead, s.window()
	}
	for _, next := range s.session.following(o.Name, wanted) {
		s.expected[next.Name] = true
		switch {
		case room <= 0:
		case wantsAll || next.Size <= smallSize:
			s.fetchMissing(next, 0, room, s.window())
			room -= next.Size
		case o.Size > smallSize && len(s.extents[versionOf(next)]) == 0:
			_, _ = s.fetch(next, 0, leastFetch, 0)
			_, _ = s.fetch(next, next.Size-leastFetch, next.Size, 0)
			room -= 2 * leastFetch
		}
	}
}

// following returns up to n of the objects after one in its listing that have the same ending, and are not empty.
func (k *knowledge) following(name s3.Name, n int) (objects []s3.Object) {
	k.mu.RLock()
	l := cmp.Or(k.treeAround(around(name)), k.levels[around(name)])
	k.mu.RUnlock()
	if l == nil {
		return nil
	}
	// A TsFile has up to three files beside it.
	left := 4 * objectsAhead
	for o := range l.from(name.Key + "\x00") {
		if o.Size > 0 && path.Ext(o.Key) == path.Ext(name.Key) {
			objects = append(objects, o)
		}
		left--
		if len(objects) == n || left == 0 {
			break
		}
	}
	return objects
}

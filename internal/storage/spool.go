package storage

import (
	"context"
	"io"
	"slices"
	"sort"
	"sync"

	"tsload/internal/spill"
	"tsload/internal/storage/s3"
)

// A spool keeps what has been downloaded in temporary files, and drops the oldest of those when it has no room.
//
//	object    |  extent  |  extent  |             | extent |       each came by one request
//	segments  [ oldest ] [ ... ] [ newest, which takes each new extent ]
//
// Work goes through a TsFile in the order of its index, and several times. So the spool makes room for the largest object
// that it has met, if the disk allows, and each byte is then downloaded once.
type spool struct {
	session *Session
	disk    *spill.Disk
	// slots has an element for each download that runs ahead of its reader.
	slots chan struct{}

	mu sync.Mutex // guards the rest, and the fields of each extent and segment that change
	// extents are sorted, and do not overlap.
	extents  map[version][]*extent
	segments []*segment
	size     int64
	// space is the most that size may be, and largest the size of the largest object so far.
	space, largest int64
	// expected has the objects that follow, in their listings, on some that were read.
	expected map[s3.Name]bool
	// unchecked has the large objects that there have been downloads of since their last Recheck.
	unchecked map[s3.Name]bool
}

const (
	// usualSpace is what the spool keeps besides the largest object, for merges of many files.
	usualSpace = 2 << 30
	// These bound the open files, and the memory for many small objects.
	maxSegments, extentsPerSegment = 24, 2048
)

type segment struct {
	file    *spill.File
	size    int64
	extents []*extent
	// users counts those that read or write the file, and the spool while that has the segment.
	users int
}

type extent struct {
	object   s3.Object
	from, to int64
	segment  *segment
	at       int64 // in the segment's file
	// streak is how many bytes up to its end have been asked for one after another.
	streak int64
	// wanted is closed once a reader has come to it, and done once err is known.
	wanted, done chan struct{}
	isWanted     bool
	err          error
}

func (s *spool) init(session *Session) {
	s.session = session
	s.disk = &spill.Disk{Purpose: "what is read from S3"}
	s.slots = make(chan struct{}, s3.Transfers)
	s.extents = map[version][]*extent{}
	s.expected, s.unchecked = map[s3.Name]bool{}, map[s3.Name]bool{}
}

func (s *spool) limit() int64 {
	if s.space == 0 {
		s.space = s.session.space()
	}
	return min(usualSpace+s.largest, s.space)
}

// readSome reads from the one extent that has an offset.
func (s *spool) readSome(o s3.Object, p []byte, offset int64) (int, error) {
	e, err := s.use(o, offset, offset+int64(len(p)))
	if err != nil {
		return 0, err
	}
	defer s.release(e.segment)
	<-e.done
	if e.err != nil {
		return 0, e.err
	}
	n, err := e.segment.file.ReadAt(p[:min(int64(len(p)), e.to-offset)], e.at+offset-e.from)
	if err != nil {
		return n, s.disk.Failure("read", err)
	}
	return n, nil
}

// use returns the extent in which a read starts. The caller releases its segment.
func (s *spool) use(o s3.Object, from, to int64) (e *extent, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e, _ = s.extentsAround(o, from)
	if e == nil || e.to <= from {
		e, err = s.fetchFor(o, from, to)
		if err != nil {
			return nil, err
		}
	}
	e.segment.users++
	if !e.isWanted {
		e.isWanted = true
		close(e.wanted)
		s.readAhead(e)
	}
	return e, nil
}

// extentsAround returns the last extent that starts at or before an offset, and the one after that. Either may be nil.
func (s *spool) extentsAround(o s3.Object, offset int64) (before, after *extent) {
	extents := s.extents[versionOf(o)]
	i := firstAfter(extents, offset)
	if i > 0 {
		before = extents[i-1]
	}
	if i < len(extents) {
		after = extents[i]
	}
	return before, after
}

func firstAfter(extents []*extent, offset int64) int {
	return sort.Search(len(extents), func(i int) bool { return extents[i].from > offset })
}

// fetch starts the download of some bytes, from one that the spool lacks up to the next that it has.
func (s *spool) fetch(o s3.Object, from, to, streakBefore int64) (*extent, error) {
	to = min(to, o.Size)
	if _, after := s.extentsAround(o, from); after != nil {
		to = min(to, after.from)
	}
	s.largest = max(s.largest, o.Size)
	segment, err := s.makeRoom(to - from)
	if err != nil {
		return nil, err
	}
	e := &extent{
		object: o, from: from, to: to, segment: segment, at: segment.size, streak: streakBefore + to - from,
		wanted: make(chan struct{}), done: make(chan struct{}),
	}
	segment.extents = append(segment.extents, e)
	segment.size += to - from
	segment.users++
	s.size += to - from
	extents := s.extents[versionOf(o)]
	s.extents[versionOf(o)] = slices.Insert(extents, firstAfter(extents, from), e)
	if o.Size > smallSize {
		s.unchecked[o.Name] = true
	}
	go s.download(s.session.context(), e)
	return e, nil
}

// makeRoom returns the segment for a new extent.
func (s *spool) makeRoom(size int64) (*segment, error) {
	for len(s.segments) > 0 && s.size+size > s.limit() {
		s.dropOldest()
	}
	if len(s.segments) > 0 {
		newest := s.segments[len(s.segments)-1]
		if newest.size < s.limit()/16 && len(newest.extents) < extentsPerSegment {
			return newest, nil
		}
	}
	if len(s.segments) == maxSegments {
		s.dropOldest()
	}
	file, err := s.disk.NewFile()
	if err != nil {
		return nil, err
	}
	s.segments = append(s.segments, &segment{file: file, users: 1})
	return s.segments[len(s.segments)-1], nil
}

func (s *spool) dropOldest() {
	oldest := s.segments[0]
	s.segments = slices.Delete(s.segments, 0, 1)
	s.size -= oldest.size
	for _, e := range oldest.extents {
		s.drop(e)
	}
	oldest.release()
}

func (s *spool) drop(e *extent) {
	key := versionOf(e.object)
	extents := s.extents[key]
	i := firstAfter(extents, e.from) - 1
	switch {
	case i < 0 || extents[i] != e:
	case len(extents) == 1:
		delete(s.extents, key)
		delete(s.unchecked, key.name)
	default:
		s.extents[key] = slices.Delete(extents, i, i+1)
	}
}

func (g *segment) release() {
	g.users--
	if g.users == 0 {
		g.file.Remove()
	}
}

func (s *spool) release(g *segment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	g.release()
}

// download waits for a slot, unless a reader waits for the extent.
func (s *spool) download(ctx context.Context, e *extent) {
	select {
	case s.slots <- struct{}{}:
		defer func() { <-s.slots }()
	case <-e.wanted:
	}
	client, err := s.session.client(e.object.Name)
	if err == nil {
		err = client.Download(ctx, e.object, e.from, e.to, spoolWriter{io.NewOffsetWriter(e.segment.file, e.at), s.disk})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	e.err = err
	if err != nil {
		s.drop(e)
	}
	e.segment.release()
	close(e.done)
}

// A spoolWriter's errors cannot be taken for the network's.
type spoolWriter struct {
	to   io.Writer
	disk *spill.Disk
}

func (w spoolWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	if err != nil {
		return n, w.disk.Failure("write", err)
	}
	return n, nil
}

func (s *spool) takeUnchecked(name s3.Name) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	isUnchecked := s.unchecked[name]
	delete(s.unchecked, name)
	return isUnchecked
}

func (s *spool) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.segments) > 0 {
		s.dropOldest()
	}
}

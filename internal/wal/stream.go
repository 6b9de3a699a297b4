package wal

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"tsload/internal/compression"
	"tsload/internal/fault"
)

// A segment is one write of the server. Their plain bytes, joined, are the stream of entries or of a
// checkpoint's records. An entry can span segments, but not files.
//
//	u8 0,  i32 n,                 n bytes
//	u8 7,  i32 n,  i32 plain size,  n bytes of one LZ4 block
//
// A V1 file counts as one plain segment with no header.
type segment struct {
	headerAt, dataAt, end int64 // in the file
	from, to              int64 // in the stream
	compressed            bool
}

const (
	plainSegment = 0
	lz4Segment   = 7

	plainHeaderSize = 5
	lz4HeaderSize   = 9

	// readSize is how much is read from the file at once, and the least that is added to a stream's bytes.
	readSize = 256 << 10
)

// A mark is a place in a stream at which reading can start again. The zero value is the start.
type mark struct {
	offset int64
	// headerAt and from are those of the segment in which the offset lies, or before which.
	headerAt, from int64
}

// A stream reads the whole segments of a file. One that is cut short it leaves out altogether.
type stream struct {
	*file
	*buffers
	// rest is the bytes that are loaded and not yet consumed, which start at offset.
	rest   []byte
	offset int64
	// segments[current] has that offset, unless it is past them all.
	current int
	// nextHeader is an offset in the file, and loaded that in the stream after rest.
	nextHeader, loaded int64
	// ended says that there is nothing more to load. Then torn says that the file goes on with a segment that
	// was never finished, and damage that it goes on with something else.
	ended, torn bool
	damage      *fault.Error
	aheadAt     int64
}

// buffers are the memory of a stream, which is worth keeping for the next.
type buffers struct {
	plain    []byte
	ahead    []byte // of the file, from aheadAt on
	segments []segment
	coder    compression.Coder
}

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

func newStream(f *file, start mark) *stream {
	s := &stream{file: f, buffers: spareBuffers.Get().(*buffers), offset: start.offset, loaded: start.offset}
	s.ahead = s.ahead[:0]
	// Segments follow on from this one, which is empty but for V1.
	before := segment{end: max(start.headerAt, f.dataStart), from: start.from, to: start.from}
	if f.format == V1 {
		before = segment{end: f.dataEnd, to: f.dataEnd}
	}
	s.segments = append(s.segments[:0], before)
	s.nextHeader = before.end
	return s
}

func (s *stream) close() { spareBuffers.Put(s.buffers) }

func (s *stream) consume(n int) {
	s.rest = s.rest[n:]
	s.offset += int64(n)
}

// segmentAt returns the segment that has an offset, which is not before the stream's. Past them all it is the last.
func (s *stream) segmentAt(offset int64) *segment {
	for s.current < len(s.segments)-1 && s.segments[s.current].to <= s.offset {
		s.current++
	}
	i := s.current
	for i < len(s.segments)-1 && s.segments[i].to <= offset {
		i++
	}
	return &s.segments[i]
}

// fileOffset returns where a byte of the stream is, or for a compressed one where its segment is.
func (s *stream) fileOffset(offset int64) int64 {
	in := s.segmentAt(offset)
	switch {
	case offset >= in.to:
		return in.end
	case in.compressed:
		return in.headerAt
	default:
		return in.dataAt + offset - in.from
	}
}

func (s *stream) mark() mark {
	in := s.segmentAt(s.offset)
	if s.offset >= in.to {
		return mark{offset: s.offset, headerAt: in.end, from: in.to}
	}
	return mark{offset: s.offset, headerAt: in.headerAt, from: in.from}
}

// load adds to rest, and reports whether there was anything to add. It doubles rest at least, so that a long
// entry is parsed only a few times before it is whole.
func (s *stream) load(ctx context.Context) (bool, error) {
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	s.segmentAt(s.offset)
	s.segments = slices.Delete(s.segments, 0, s.current)
	s.current = 0
	had := len(s.rest)
	s.plain = append(s.plain[:0], s.rest...)
	var err error
	for goal := had + max(had, readSize); len(s.plain) < goal && !s.ended && err == nil; {
		last := &s.segments[len(s.segments)-1]
		if s.loaded < last.to {
			err = s.loadPlain(last, goal-len(s.plain))
		} else {
			err = s.nextSegment(last.to)
		}
	}
	s.rest = s.plain
	return len(s.rest) > had, err
}

func (s *stream) loadPlain(from *segment, limit int) error {
	n := int(min(from.to-s.loaded, int64(limit)))
	data, err := s.stored(from.dataAt+s.loaded-from.from, min(n, readSize))
	s.plain = append(s.plain, data...)
	s.loaded += int64(len(data))
	return err
}

// stored returns n bytes of the file, which are valid until the next call.
func (s *stream) stored(at int64, n int) ([]byte, error) {
	if at < s.aheadAt || at+int64(n) > s.aheadAt+int64(len(s.ahead)) {
		size := max(n, int(min(readSize, s.size-at)))
		s.ahead = slices.Grow(s.ahead[:0], size)[:size]
		s.aheadAt = at
		if err := s.read(s.ahead, at); err != nil {
			s.ahead = s.ahead[:0]
			return nil, err
		}
	}
	return s.ahead[at-s.aheadAt:][:n], nil
}

// nextSegment reads a header, and decompresses the segment if need be.
func (s *stream) nextSegment(from int64) error {
	at := s.nextHeader
	if at >= s.dataEnd || at >= s.zerosFrom {
		s.ended = true
		s.torn = at < s.dataEnd
		return nil
	}
	header, err := s.stored(at, int(min(lz4HeaderSize, s.dataEnd-at)))
	if err != nil {
		return err
	}
	found := segment{headerAt: at, dataAt: at + plainHeaderSize, from: from, compressed: header[0] == lz4Segment}
	if found.compressed {
		found.dataAt = at + lz4HeaderSize
	}
	switch {
	case header[0] != plainSegment && !found.compressed:
		s.stop(false, "a segment starts with the unknown byte %#02x", header[0])
		return nil
	case found.dataAt > s.dataEnd:
		s.stop(true, "the header of a segment is cut short")
		return nil
	}
	size := int64(int32(binary.BigEndian.Uint32(header[1:])))
	found.end = found.dataAt + size
	found.to = from + size
	if found.compressed {
		found.to = from + int64(int32(binary.BigEndian.Uint32(header[5:])))
	}
	switch {
	case size <= 0 || found.to <= from || size > lz4Bound(found.to-from):
		s.stop(found.dataAt > s.zerosFrom, "a segment claims %d stored and %d plain bytes", size, found.to-from)
	case found.end > s.dataEnd:
		s.stop(true, "a segment claims %d bytes, and only %d follow", size, s.dataEnd-found.dataAt)
	case found.compressed && s.mayBeZeroed(found.end):
		s.stop(true, "a segment ends in zeros")
	case found.compressed:
		return s.decompress(found)
	default:
		s.accept(found)
	}
	return nil
}

// lz4Bound is the most that n bytes can take once compressed.
func lz4Bound(n int64) int64 { return n + n/255 + 16 }

func (s *stream) decompress(found segment) error {
	stored, err := s.stored(found.dataAt, int(found.end-found.dataAt))
	if err != nil {
		return err
	}
	had := len(s.plain)
	s.plain, err = s.coder.Decompress(s.plain, compression.LZ4, stored, int(found.to-found.from))
	if err != nil {
		s.stop(found.end >= s.zerosFrom, "a segment cannot be decompressed: %v", err)
		return nil
	}
	// A stream that starts at a mark has consumed a part already.
	s.plain = slices.Delete(s.plain, had, had+int(min(s.loaded, found.to)-found.from))
	s.loaded = max(s.loaded, found.to)
	s.accept(found)
	return nil
}

func (s *stream) accept(found segment) {
	s.segments = append(s.segments, found)
	s.nextHeader = found.end
}

// stop ends the stream before a segment that is not whole. A crash explains that only at the end of an open file.
func (s *stream) stop(atEnd bool, format string, args ...any) {
	s.ended = true
	s.torn = atEnd && s.footer == nil
	if !s.torn {
		s.damage = s.damaged(s.nextHeader, format, args...)
	}
}

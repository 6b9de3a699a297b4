package tsfile

import "errors"

// A stream is a cursor over a part of the index that may be too large to hold. The cursor has a window of it,
// and what it returns is valid until the window moves.
type stream struct {
	cursor
	through *readAhead
	// start is the offset of the window, and end that of the part's end.
	start, end int64
	// readErr is a failure of the file system, which also stops the cursor.
	readErr error
}

func newStream(through *readAhead, r indexRange) stream {
	return stream{through: through, start: r.from, end: r.to}
}

func (s *stream) offset() int64 { return s.start + int64(s.at) }

// unread returns how many bytes are left of the whole part.
func (s *stream) unread() int64 {
	if s.err != nil {
		return 0
	}
	return s.end - s.offset()
}

// need has the window hold the next n bytes, or as many as there are.
func (s *stream) need(n int) {
	if s.left() >= n || int64(s.left()) >= s.unread() {
		return
	}
	s.start = s.offset()
	data, err := s.through.from(s.start, int(min(int64(n), s.end-s.start)))
	s.cursor = cursor{data: data[:min(int64(len(data)), s.end-s.start)]}
	if err != nil {
		s.readErr = err
		s.fail(err)
	}
}

// skip passes over n bytes without reading them.
func (s *stream) skip(n int) {
	if n <= s.left() || int64(n) > s.unread() {
		s.bytes(n)
		return
	}
	s.start = s.offset() + int64(n)
	s.cursor = cursor{}
}

// read runs parse on an item of unknown length, with a larger window until that suffices.
func (s *stream) read(parse func()) {
	for n := 128; s.err == nil; n = 4 * s.left() {
		s.need(min(n, MaxPageSize))
		before, unread := s.cursor, s.unread()
		parse()
		switch {
		case !errors.Is(s.err, errShort) || int64(before.left()) >= unread:
			return
		case before.left() >= MaxPageSize:
			s.err = errTooLong
			return
		}
		s.cursor = before
	}
}

// count reads how many items of at least that size follow.
func (s *stream) count(least int64) int {
	s.need(maxVarintSize)
	n := s.size()
	if int64(n) > s.unread()/least {
		s.fail(errShort)
		return 0
	}
	return n
}

// narrow has the part end after the next n bytes, and returns the end that widen must be given.
func (s *stream) narrow(n int) (end int64) {
	end = s.end
	if int64(n) > s.unread() {
		s.fail(errShort)
		return end
	}
	s.end = s.offset() + int64(n)
	s.data = s.data[:s.at+min(n, s.left())]
	return end
}

func (s *stream) widen(end int64) { s.end = end }

package wal

import (
	"bytes"
	"encoding/binary"
	"errors"

	"tsload/internal/fault"
)

// With no checksums, what a crash left at the end of a file must be told from damage by its looks. A crash
// leaves the start of what was to be written, and a power cut perhaps zeros after that. Neither leaves anything
// whole behind something broken.

// explainBadEntry is for an entry that could not be parsed beyond its first n bytes.
func (r *reader) explainBadEntry(n int, cause error) error {
	if known, ok := errors.AsType[*fault.Error](cause); ok {
		return known
	}
	isOpen := r.footer == nil
	if isOpen && r.zeroed(r.offset+int64(max(n-1, 0))) {
		return r.end(Torn)
	}
	if r.rest[0] == endMarker && isOpen && r.endMarkerIsLast() {
		return r.end(Torn)
	}
	return r.damaged(r.fileOffset(r.offset), "cannot read this entry: %v", cause)
}

// endMarkerIsLast reports whether the server was closing the file: the marker has its segment to itself.
// In V1 nothing more follows it than a footer would take.
func (r *reader) endMarkerIsLast() bool {
	if r.format == V1 {
		const perEntry, fixed = 4 + 8, 32
		return !r.fromStart || r.size-r.offset < int64(perEntry*r.count+fixed)
	}
	in := r.segmentAt(r.offset)
	return in.to-in.from == 1
}

// diskBlock divides the size of every block of a disk. Zeros from a power cut begin at a multiple of it, or
// where a write began.
const diskBlock = 512

// mayBeZeroed reports whether what ends at an offset may have had its end replaced by the zeros that follow it.
// A few zeros can just be the start of the next segment's header.
func (f *file) mayBeZeroed(end int64) bool {
	firstLost := (f.zerosFrom + diskBlock - 1) &^ (diskBlock - 1)
	return firstLost < end && f.size-end >= plainHeaderSize
}

// zeroed reports whether a byte of the stream is among the zeros that end the file.
func (s *stream) zeroed(offset int64) bool { return s.fileOffset(offset) >= s.zerosFrom }

// tornBytes returns the start of what a plain segment has that runs past the end of the file, and otherwise nil.
func (s *stream) tornBytes() ([]byte, error) {
	const furthest = 16 << 20
	if !s.torn || len(s.rest) > 0 || s.size-s.nextHeader <= plainHeaderSize {
		return nil, nil
	}
	data, err := s.stored(s.nextHeader, int(min(s.size-s.nextHeader, furthest)))
	if err != nil || data[0] != plainSegment {
		return nil, err
	}
	return data[plainHeaderSize:], nil
}

func (s *stream) damagedSize() *fault.Error {
	return s.damaged(s.nextHeader, "a segment claims more bytes than the file has, although its content ends before")
}

// explainEnd is for a stream that has no more bytes, perhaps inside an entry.
func (r *reader) explainEnd() error {
	switch {
	case r.damage != nil:
		return r.damage
	case len(r.rest) > 0 && r.hidesEntries():
		return r.damaged(r.fileOffset(r.offset), "cannot read this entry: it claims more than the %d bytes that are left, among which are further entries", len(r.rest))
	case r.footer != nil:
		return r.end(Closed)
	case !r.torn && len(r.rest) == 0:
		return r.end(Open)
	}
	if err := r.checkTornSegment(); err != nil {
		return err
	}
	return r.end(Torn)
}

// hidesEntries reports whether the last entry is not cut short, but has a damaged count.
func (r *reader) hidesEntries() bool {
	if r.footer != nil && r.fromStart {
		// A footer that a restarted server rebuilt comes after the part of an entry that it does not count.
		return r.count < r.footer.entries
	}
	// Bytes that are made to look like entries must not take for ever.
	attempts := 16
	var probe Entry
	for at := 1; at < len(r.rest) && attempts > 0; at++ {
		if !startsAsEntry(r.rest[at:]) {
			continue
		}
		n, err := probe.parse(r.rest[at:])
		if err == nil && (len(r.rest)-at-n < entryHeadSize || startsAsEntry(r.rest[at+n:])) {
			return true
		}
		attempts--
	}
	return false
}

// startsAsEntry reports whether data has a type, a likely memtable and a form that go together.
func startsAsEntry(data []byte) bool {
	if len(data) < entryHeadSize || entryTypes[data[0]].tree == 0 {
		return false
	}
	c := cursor{data: data[1:]}
	memtable, form := c.i64(), c.i16()
	known := entryTypes[data[0]]
	return NoMemtable <= memtable && memtable < 1<<40 && (form == known.tree || form == known.table)
}

// checkTornSegment fails if the plain segment that runs past the end of the file has a damaged size: its
// entries then end early, and another segment follows them.
func (r *reader) checkTornSegment() error {
	data, err := r.tornBytes()
	if err != nil {
		return err
	}
	var probe Entry
	for entries := 0; ; entries++ {
		n, err := probe.parse(data)
		if err == nil {
			data = data[n:]
			continue
		}
		if entries > 0 && startsAsSegment(data) {
			return r.damagedSize()
		}
		return nil
	}
}

func startsAsSegment(data []byte) bool {
	if len(data) < lz4HeaderSize {
		return bytes.HasPrefix(data, endSegment)
	}
	size := int32(binary.BigEndian.Uint32(data[1:]))
	return size > 0 && (data[0] == lz4Segment || data[0] == plainSegment && startsAsEntry(data[plainHeaderSize:]))
}

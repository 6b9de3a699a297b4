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

// endsInZeros reports whether the entry of n bytes may have had its end replaced by the zeros that follow it.
func (r *reader) endsInZeros(n int) bool {
	firstLost := (r.zerosFrom + diskBlock - 1) &^ (diskBlock - 1)
	if firstLost >= r.size {
		return false
	}
	last := r.fileOffset(r.offset + int64(n) - 1)
	return firstLost <= last && last+1 < r.size && !r.endsInHeader(last+1)
}

// endsInHeader reports whether the zeros from an offset on can be the first bytes of a plain segment's header.
func (r *reader) endsInHeader(from int64) bool { return r.size-from < plainHeaderSize }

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
	const furthest = 16 << 20
	if !r.torn || len(r.rest) > 0 || r.size-r.nextHeader <= plainHeaderSize {
		return nil
	}
	data, err := r.stored(r.nextHeader, int(min(r.size-r.nextHeader, furthest)))
	if err != nil || data[0] != plainSegment {
		return err
	}
	var probe Entry
	data = data[plainHeaderSize:]
	for entries := 0; ; entries++ {
		n, err := probe.parse(data)
		if err == nil {
			data = data[n:]
			continue
		}
		if entries > 0 && startsAsSegment(data) {
			return r.damaged(r.nextHeader, "a segment claims more bytes than the file has, but other segments follow it")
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

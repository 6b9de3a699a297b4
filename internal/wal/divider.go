package wal

import (
	"github.com/zeebo/xxh3"

	"tsload/internal/timerange"
)

// pieceSize is the plain size at which a piece takes no further request.
const pieceSize = 4 << 20

// A divider gathers entries into requests, and those into pieces.
type divider struct {
	node string
	// held is the entries of a request that may go on, and request its search index.
	held    []note
	request int64
	// piece is the one that is being filled, or nil, and size that of all its entries.
	piece *Piece
	size  int64
	// gap is for the next piece.
	gap  bool
	done []*Piece
}

// A note is what a piece needs to know of an entry.
type note struct {
	file     *file
	start    mark
	size     int64
	sum      uint64
	kind     Kind
	memtable Memtable
	times    timerange.Range
}

// add takes the entry that a reader has just read from a mark on.
func (d *divider) add(r *reader, start mark, memtable Memtable) error {
	e := &r.entry
	n := note{file: r.file, start: start, size: int64(e.Size), sum: xxh3.Hash(r.raw), kind: e.Kind, memtable: memtable}
	ends := e.Kind == Separator || len(d.held) == 0
	if n.counts() {
		var err error
		_, n.times, err = e.Extent()
		if err != nil {
			return err
		}
		if e.request != d.request {
			d.endRequest()
		}
		d.request = e.request
		ends = e.request == noRequest || e.endsRequest
	}
	n.file.retain()
	d.held = append(d.held, n)
	if ends {
		d.endRequest()
	}
	return nil
}

func (n *note) counts() bool { return n.kind == Insertion || n.kind == Deletion }

// endRequest moves the held entries to the piece.
func (d *divider) endRequest() {
	for i := range d.held {
		d.commit(&d.held[i])
		d.held[i].file.release()
	}
	d.held = d.held[:0]
	if d.size >= pieceSize {
		d.endPiece()
	}
}

func (d *divider) commit(n *note) {
	p := d.begin()
	if len(p.spans) == 0 || p.spans[len(p.spans)-1].file.handle != n.file.handle {
		n.file.retain()
		p.spans = append(p.spans, span{start: n.start})
	}
	last := &p.spans[len(p.spans)-1]
	last.file = n.file // the later outline, which has this entry too
	last.end = n.start.offset + n.size
	last.sum = addToSum(last.sum, n.sum)
	p.End = Position{n.file.version, last.end}
	d.size += n.size
	if !n.counts() {
		return
	}
	p.Entries++
	p.Bytes += n.size
	m, found := p.Memtables[n.memtable.Number]
	if !found {
		m = PieceMemtable{File: n.memtable.File, Inserted: timerange.None, Deleted: timerange.None}
	}
	if n.kind == Insertion {
		m.Inserted = m.Inserted.Union(n.times)
	} else {
		m.Deleted = m.Deleted.Union(n.times)
	}
	if n.memtable.File == "" && n.memtable.Number != NoMemtable || n.memtable.File != m.File {
		m.File = ""
		p.Gap = true
	}
	p.Memtables[n.memtable.Number] = m
}

func (d *divider) begin() *Piece {
	if d.piece == nil {
		d.piece = &Piece{Node: d.node, Gap: d.gap, Memtables: map[int64]PieceMemtable{}}
		d.gap = false
	}
	return d.piece
}

func (d *divider) endPiece() {
	if d.piece != nil {
		d.done = append(d.done, d.piece)
	}
	d.piece = nil
	d.size = 0
}

// markGap says that something is missed between the entries so far and the next.
func (d *divider) markGap() {
	d.endRequest()
	d.endPiece()
	d.gap = true
}

// take returns the pieces so far. If no entry has come after a gap, an empty piece at that position tells of it.
func (d *divider) take(position Position) []*Piece {
	d.endPiece()
	if d.gap {
		if len(d.held) > 0 {
			position = Position{d.held[0].file.version, d.held[0].start.offset}
		}
		d.begin().End = position
		d.endPiece()
	}
	done := d.done
	d.done = nil
	return done
}

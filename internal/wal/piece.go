package wal

import (
	"context"
	"errors"
	"io"

	"github.com/zeebo/xxh3"

	"tsload/internal/timerange"
)

// A Piece is a stretch of one node's log: whole requests, of some megabytes unless one request is larger.
// It holds no entries in memory, but keeps their files open. Until Close it can be read again, by several
// goroutines at once, even if the server has deleted them.
type Piece struct {
	Node string
	// End is where the next piece starts.
	End Position
	// Entries counts those that insert or delete, and Bytes is their plain size.
	Entries, Bytes int64
	// Gap says that something before End may have been missed, which only the TsFiles and a rebuild up to End
	// can supply: a file was deleted unread, the server restarted, the folder went or came, or the piece has
	// entries of a memtable whose file is unknown. After a restart End can be less than it was before.
	Gap bool
	// Memtables has those that the entries are of, flushed ones too, by number.
	Memtables map[int64]PieceMemtable

	spans []span
}

// A PieceMemtable is what one piece does to a memtable.
type PieceMemtable struct {
	// File is as in a Memtable. It is "" for NoMemtable, and in a piece with Gap set if it is unknown.
	File string
	// Inserted and Deleted cover the times of its rows and of its deletions. Either can be empty.
	Inserted, Deleted timerange.Range
}

// A span is the part of a piece that lies in one file.
type span struct {
	file  *file
	start mark
	end   int64
	// sum is over its entries, since a restarted server rewrites the end of a file.
	sum uint64
}

func addToSum(sum, ofEntry uint64) uint64 { return sum*0x9E3779B97F4A7C15 + ofEntry }

// Read passes the entries to visit, in order. It fails with fault.Changed, perhaps only after the last, if they
// are no longer those that the Follower saw.
func (p *Piece) Read(ctx context.Context, visit func(*Entry) error) error {
	for _, s := range p.spans {
		if err := s.read(ctx, visit); err != nil {
			return err
		}
	}
	return nil
}

func (s *span) read(ctx context.Context, visit func(*Entry) error) error {
	r := newReader(s.file, s.start)
	defer r.close()
	var sum uint64
	for r.offset < s.end {
		e, err := r.next(ctx)
		if errors.Is(err, io.EOF) || IsDamage(err) {
			return r.changed()
		}
		if err != nil {
			return err
		}
		sum = addToSum(sum, xxh3.Hash(r.raw))
		if err := visit(e); err != nil {
			return err
		}
	}
	if sum != s.sum {
		return r.changed()
	}
	return nil
}

// Close lets go of the piece's files. Nothing may be reading it.
func (p *Piece) Close() {
	for _, s := range p.spans {
		s.file.release()
	}
	p.spans = nil
}

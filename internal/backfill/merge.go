package backfill

import (
	"bufio"
	"context"
	"io"
	"math"
	"math/bits"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/spill"
)

// A merger reads runs as one. It gives back their room on disk as it goes.
//
// The runs play a tournament, with their next records. Each match is a node of a binary tree that keeps its
// loser, so once the winner has moved on, only the matches on the way from its leaf to the root are played again.
type merger struct {
	readers []runReader
	// losers has the root at 1, and the parent of node i at i/2. The leaf of reader i would be at len(readers)+i.
	losers []rank
	winner rank
	// taken says that the winner's record has been handed out.
	taken bool
	// long has that record if it is longer than what its run reads ahead, so that only one such is held at a time.
	long record
}

// A rank is a record's device, time and reader as one number of 128 bits, which can be compared without a branch.
type rank struct{ high, low uint64 }

// exhausted is that of a run with no records left.
var exhausted = rank{math.MaxUint64, math.MaxUint64}

func rankOf(key sortKey, reader uint32) rank {
	time := uint64(key.time) ^ 1<<63
	return rank{high: uint64(key.device)<<32 | time>>32, low: time<<32 | uint64(reader)}
}

func (r rank) reader() uint32 { return uint32(r.low) }

// match returns the lower rank first.
func match(a, b rank) (winner, loser rank) {
	_, borrow := bits.Sub64(b.low, a.low, 0)
	_, borrow = bits.Sub64(b.high, a.high, borrow)
	high, low := (a.high^b.high)&-borrow, (a.low^b.low)&-borrow
	return rank{a.high ^ high, a.low ^ low}, rank{b.high ^ high, b.low ^ low}
}

type runReader struct {
	spill.Reader
	// discarded is the offset up to which the run's room has been given back.
	discarded int64
}

// newMerger takes runs in the order of the file.
func newMerger(runs []spill.Extent, readAhead int) (*merger, error) {
	n := len(runs)
	m := &merger{readers: make([]runReader, n), losers: make([]rank, n), winner: exhausted}
	winners := make([]rank, 2*n)
	for i, run := range runs {
		r := &m.readers[i]
		*r = runReader{Reader: spill.Reader{Unread: run, ReadAhead: readAhead}, discarded: run.At}
		if err := r.load(); err != nil {
			return nil, err
		}
		winners[n+i] = rankOf(record(r.Rest).key(), uint32(i))
	}
	for node := n - 1; node > 0; node-- {
		winners[node], m.losers[node] = match(winners[2*node], winners[2*node+1])
	}
	if n > 0 {
		m.winner = winners[1]
	}
	return m, nil
}

// load has Rest start with a whole record, or with as much of a long one as is read ahead.
func (r *runReader) load() error {
	if len(r.Rest) >= recordHeadSize && len(r.Rest) >= recordSize(r.Rest) {
		return nil
	}
	if err := r.Need(recordHeadSize); err != nil {
		return err
	}
	if len(r.Rest) < recordHeadSize || recordSize(r.Rest) < recordHeadSize || int64(recordSize(r.Rest)) > r.Left() {
		return errSorting()
	}
	err := r.Need(min(recordSize(r.Rest), r.ReadAhead))
	spill.Extent{In: r.Unread.In, At: r.discarded, Size: r.Unread.At - r.discarded}.Discard()
	r.discarded = r.Unread.At
	return err
}

func errSorting() error {
	return fault.Bug("the rows that came out of the temporary files are not those that went in")
}

// next returns a record that is valid until the next call, or nil at the end.
func (m *merger) next() (record, error) {
	if m.taken {
		if err := m.advance(); err != nil {
			return nil, err
		}
	}
	m.taken = m.winner != exhausted
	if !m.taken {
		return nil, nil
	}
	r := &m.readers[m.winner.reader()]
	size := recordSize(r.Rest)
	if size <= len(r.Rest) {
		return r.Rest[:size], nil
	}
	m.long = slices.Grow(m.long[:0], size)[:size]
	have := copy(m.long, r.Rest)
	_, err := r.Unread.In.ReadAt(m.long[have:], r.Unread.At)
	return m.long, err
}

func (m *merger) advance() error {
	reader := m.winner.reader()
	r := &m.readers[reader]
	r.Skip(int64(recordSize(r.Rest)))
	next := exhausted
	if r.Left() == 0 {
		*r = runReader{}
	} else {
		if err := r.load(); err != nil {
			return err
		}
		next = rankOf(record(r.Rest).key(), reader)
	}
	for node := (len(m.readers) + int(reader)) / 2; node > 0; node /= 2 {
		next, m.losers[node] = match(next, m.losers[node])
	}
	m.winner = next
	return nil
}

// reduceRuns merges neighbours until one merger can take all that are left.
func (c *conversion) reduceRuns(ctx context.Context, runs []spill.Extent) ([]spill.Extent, error) {
	fanIn := c.limits.fanIn
	for at := 0; len(runs) > fanIn; at++ {
		if len(runs)-at < 2 {
			at = 0
		}
		// No more are merged than must be, since each then goes through the disk once more.
		n := min(fanIn, len(runs)-fanIn+1, len(runs)-at)
		merged, err := c.mergeRuns(ctx, runs[at:at+n])
		if err != nil {
			return nil, err
		}
		runs = slices.Replace(runs, at, at+n, merged)
	}
	return runs, nil
}

func (c *conversion) mergeRuns(ctx context.Context, runs []spill.Extent) (spill.Extent, error) {
	var size int64
	for _, run := range runs {
		size += run.Size
	}
	merged := c.runs.Reserve(size)
	m, err := newMerger(runs, c.limits.readAhead)
	if err != nil {
		return merged, err
	}
	out := bufio.NewWriterSize(io.NewOffsetWriter(c.runs, merged.At), writeSize)
	for {
		r, err := m.next()
		switch {
		case err != nil:
			return merged, err
		case r == nil:
			return merged, out.Flush()
		case len(r) > out.Available() && ctx.Err() != nil:
			return merged, context.Cause(ctx)
		}
		if _, err := out.Write(r); err != nil {
			return merged, err
		}
	}
}

package tsfile

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// A Span is consecutive pages of one chunk: all of them, unless the chunk is very large.
type Span struct {
	Series *Series
	// Chunk is nil where an aligned column has no chunk for a time chunk.
	Chunk    *Chunk
	Stats    Statistics
	from, to int64
}

func wholeChunk(s *Series, c *Chunk) Span {
	if c == nil {
		return Span{Series: s, Stats: NoStatistics(s.Type)}
	}
	return Span{Series: s, Chunk: c, Stats: c.Stats, from: c.dataStart(), to: c.End()}
}

// Size returns the bytes of the pages.
func (s *Span) Size() int64 { return s.to - s.from }

// IsWhole reports whether the span is all of a chunk.
func (s *Span) IsWhole() bool {
	return s.Chunk != nil && s.from == s.Chunk.dataStart() && s.to == s.Chunk.End()
}

// A Piece is spans of one device that can be read with nothing else.
type Piece struct {
	Device *Device
	// Time is what the columns of an aligned device belong to. Otherwise its Chunk is nil.
	Time Span
	// Continues says that the piece before had the same Time, with earlier columns.
	Continues bool
	Columns   []Span
}

// A Batch is about a megabyte of work.
type Batch struct {
	Pieces []Piece
	// Size is the bytes of the data area that the batch accounts for.
	Size int64
	cost int64
	// decoded is the memory for the rows of an unusually long span.
	decoded int64
}

// Weight estimates the bytes that come out of the batch.
func (b *Batch) Weight() int64 { return b.cost }

// Cost estimates the memory that working on the batch takes.
func (b *Batch) Cost() int64 { return b.cost + b.decoded }

const (
	// Large enough to spread the cost of system calls, and small enough to stay in cache.
	batchCost = 1 << 20
	spanCost  = 256
)

// Batches divides devices into batches, keeping their order. Within a device, chunks come in file
// order, and a time chunk is followed by all of its columns, wherever the file has them.
// extraCost, if not nil, gives the further cost of each column over the rows that it is given.
func (f *File) Batches(devices iter.Seq2[*Device, error], extraCost func(rows Statistics) int64) iter.Seq2[*Batch, error] {
	return f.BatchesWithin(math.MinInt64, math.MaxInt64, devices, extraCost)
}

// BatchesWithin is Batches without the spans whose times all lie before from or after to.
func (f *File) BatchesWithin(from, to int64, devices iter.Seq2[*Device, error], extraCost func(rows Statistics) int64) iter.Seq2[*Batch, error] {
	outside := func(rows Statistics) bool { return rows.Count > 0 && (rows.End < from || to < rows.Start) }
	return func(yield func(*Batch, error) bool) {
		b := batcher{batch: new(Batch), extraCost: extraCost, yield: yield}
		for d, err := range devices {
			if err != nil {
				if b.flush() {
					yield(nil, err)
				}
				return
			}
			for spans := range d.chunkSets() {
				if outside(spans[0].Stats) {
					continue
				}
				for _, part := range f.divide(spans) {
					if !outside(part[0].Stats) && !b.add(d, part) {
						return
					}
				}
			}
		}
		b.flush()
	}
}

// chunkSets yields each non-aligned chunk alone, or each time chunk with its columns. It reuses the slice.
func (d *Device) chunkSets() iter.Seq[[]Span] {
	return func(yield func([]Span) bool) {
		if !d.Aligned() {
			var spans []Span
			for i := range d.Series {
				for k := range d.Series[i].Chunks {
					spans = append(spans, wholeChunk(&d.Series[i], &d.Series[i].Chunks[k]))
				}
			}
			slices.SortFunc(spans, func(a, b Span) int { return cmp.Compare(a.from, b.from) })
			slices.Chunk(spans, 1)(yield)
			return
		}
		spans := make([]Span, len(d.Series))
		for turn := range d.Series[0].Chunks {
			for i := range d.Series {
				spans[i] = wholeChunk(&d.Series[i], d.Series[i].ChunkFor(turn))
			}
			if !yield(spans) {
				return
			}
		}
	}
}

// ChunkFor returns the chunk of an aligned series that goes with a time chunk, or nil.
func (s *Series) ChunkFor(turn int) *Chunk {
	if turn < len(s.Chunks) && s.Chunks[turn].Turn == turn {
		return &s.Chunks[turn]
	}
	if k, found := slices.BinarySearchFunc(s.Chunks, turn, func(c Chunk, turn int) int { return c.Turn - turn }); found {
		return &s.Chunks[k]
	}
	return nil
}

type batcher struct {
	batch     *Batch
	extraCost func(Statistics) int64
	yield     func(*Batch, error) bool
}

func (b *batcher) flush() bool {
	full := b.batch
	b.batch = new(Batch)
	return len(full.Pieces) == 0 || b.yield(full, nil)
}

func (b *batcher) add(d *Device, spans []Span) bool {
	each := int64(spanCost)
	if b.extraCost != nil {
		each += b.extraCost(spans[0].Stats)
	}
	piece := Piece{Device: d}
	// After a set that took several batches, the next starts a new one, so that there are places to stop.
	if pieces := b.batch.Pieces; len(pieces) > 0 && pieces[0].Continues && !b.flush() {
		return false
	}
	for i, s := range spans {
		// A batch ends between chunk sets if it can, since the next would have to decode the times again.
		if b.batch.cost >= batchCost && i == 0 || b.batch.cost >= 2*batchCost && i > 1 {
			if !b.flush() {
				return false
			}
			piece.Continues = i > 0
		}
		pieces := &b.batch.Pieces
		if s.Series.Role == TimeColumn {
			piece.Time = s
			*pieces = append(*pieces, piece)
		} else {
			if n := len(*pieces); n == 0 || (*pieces)[n-1].Device != d {
				*pieces = append(*pieces, piece)
			}
			last := &(*pieces)[len(*pieces)-1]
			last.Columns = append(last.Columns, s)
		}
		if rows := spans[0].Stats.Count; rows > 2*spanRows {
			b.batch.decoded = max(b.batch.decoded, 16*rows)
		}
		b.batch.Size += s.to - s.from
		b.batch.cost += s.to - s.from + each
	}
	return true
}

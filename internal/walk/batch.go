package walk

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"tsload/internal/memory"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// A Piece is the part of a batch that belongs to one segment, or to several non-aligned ones of a device.
type Piece struct {
	Device *Device
	// Time is the times of an aligned device's Columns. Otherwise its Chunk is nil.
	Time tsfile.Span
	// Continues says that the piece before had the same Time, with earlier columns.
	Continues bool
	Columns   []tsfile.Span
	// Within is the times that are wanted of it.
	Within timerange.Range
}

// PieceOf returns all of a segment as a piece.
func PieceOf(d *Device, segment tsfile.Segment) Piece {
	if d.Aligned() {
		return Piece{Device: d, Time: segment[0], Columns: segment[1:], Within: timerange.All}
	}
	return Piece{Device: d, Columns: segment, Within: timerange.All}
}

// A Batch is about a megabyte of work, which one worker does alone.
type Batch struct {
	Pieces []Piece
	// Size is the bytes of the data area that the batch accounts for.
	Size int64
	// Weight estimates the bytes that come out of the batch.
	Weight int64
	// decoded is the memory for the rows of an unusually long span.
	decoded int64
}

// Cost estimates the memory that working on the batch takes.
func (b *Batch) Cost() int64 { return b.Weight + b.decoded }

const (
	// Large enough to spread the cost of system calls, and small enough to stay in cache.
	batchWeight = 1 << 20
	spanWeight  = 256
	// Two indexes below this size always fit.
	largeIndex = 2 << 20
)

// A segment above either of the large limits is worked on in parts of about the small ones, so that
// neither memory nor parallelism depends on how large a writer let its chunks grow. The limits are
// constants because they shape the outputs of a split.
const (
	largeSpanSize, largeSpanRows = 4 << 20, 1 << 21
	partSize, partRows           = 1 << 20, 1 << 19
)

// Divide returns a large segment in parts of whole pages, and any other as it is.
func Divide(segment tsfile.Segment) []tsfile.Segment {
	large := segment.Rows().Count > largeSpanRows
	for i := range segment {
		large = large || segment[i].Size() > largeSpanSize
	}
	if !large {
		return []tsfile.Segment{segment}
	}
	pages := segment.ByPage()
	if pages == nil {
		return []tsfile.Segment{segment}
	}
	var parts []tsfile.Segment
	first := 0 // page of the part in hand
	var rows int64
	for last, page := range pages {
		rows += page.Rows().Count
		full := rows >= partRows
		for i := range page {
			full = full || page[i].Offset()+page[i].Size()-pages[first][i].Offset() >= partSize
		}
		if full || last == len(pages)-1 {
			parts = append(parts, tsfile.Join(pages[first:last+1]))
			first = last + 1
			rows = 0
		}
	}
	return parts
}

// Segments yields the device in file order: each non-aligned chunk alone, or each time chunk with all
// of its columns, wherever the file has them. A segment is valid until the next.
func (d *Device) Segments() iter.Seq[tsfile.Segment] {
	return func(yield func(tsfile.Segment) bool) {
		if !d.Aligned() {
			segment := make(tsfile.Segment, 1)
			for _, c := range d.chunksInFileOrder() {
				series := &d.Series[c.series]
				segment[0] = d.Whole(series, &series.Chunks[c.chunk])
				if !yield(segment) {
					return
				}
			}
			return
		}
		segment := make(tsfile.Segment, len(d.Series))
		for ordinal := range d.Series[0].Chunks {
			for i := range d.Series {
				segment[i] = d.Whole(&d.Series[i], d.Series[i].ChunkFor(ordinal))
			}
			if !yield(segment) {
				return
			}
		}
	}
}

// A chunkPlace is a position among a device's series, and one among the chunks of that.
type chunkPlace struct{ series, chunk int32 }

func (d *Device) chunksInFileOrder() []chunkPlace {
	var places []chunkPlace
	for i := range d.Series {
		places = slices.Grow(places, len(d.Series[i].Chunks))
		for k := range d.Series[i].Chunks {
			places = append(places, chunkPlace{int32(i), int32(k)})
		}
	}
	slices.SortFunc(places, func(first, second chunkPlace) int {
		a, b := &d.Series[first.series].Chunks[first.chunk], &d.Series[second.series].Chunks[second.chunk]
		// A chunk that is made on reading has the place of the one that it replaces.
		return cmp.Or(cmp.Compare(d.File.StoredOffset(a.Offset), d.File.StoredOffset(b.Offset)), a.Ordinal-b.Ordinal)
	})
	return places
}

// Batches divides whole devices into batches, keeping their order. For extraWeight, see Batcher.
func Batches(devices iter.Seq2[*Device, error], extraWeight func(rows tsfile.Statistics) int64) iter.Seq2[*Batch, error] {
	return BatchesWithin(devices, timerange.All, extraWeight)
}

// BatchesWithin is Batches for only some times.
func BatchesWithin(devices iter.Seq2[*Device, error], within timerange.Range, extraWeight func(rows tsfile.Statistics) int64) iter.Seq2[*Batch, error] {
	return func(yield func(*Batch, error) bool) {
		b := Batcher{ExtraWeight: extraWeight, Yield: func(full *Batch) bool { return yield(full, nil) }}
		for d, err := range devices {
			if err != nil {
				if b.Flush() {
					yield(nil, err)
				}
				return
			}
			for segment := range d.Segments() {
				if !b.Add(d, segment, within) {
					return
				}
			}
			if !b.EndDevice(d.IndexMemory()) {
				return
			}
		}
		b.Flush()
	}
}

// A Batcher gathers segments, which can be of several files, into batches. Its methods return false
// once Yield has.
type Batcher struct {
	// ExtraWeight, if not nil, gives the further weight of each span over those rows.
	ExtraWeight func(rows tsfile.Statistics) int64
	Yield       func(*Batch) bool
	batch       Batch
}

// Flush yields the batch so far, unless it is empty.
func (b *Batcher) Flush() bool {
	full := b.batch
	b.batch = Batch{}
	return len(full.Pieces) == 0 || b.Yield(&full)
}

// EndDevice follows the segments of a device whose index takes that much. If two such might not fit, it
// yields a batch of no pieces that can only run alone, so that the next is read only when this one is done with.
func (b *Batcher) EndDevice(indexMemory int64) bool {
	if indexMemory < largeIndex || indexMemory < memory.Room()/2 {
		return true
	}
	if !b.Flush() || !b.Yield(&Batch{decoded: math.MaxInt64}) {
		return false
	}
	memory.Collect()
	return true
}

// Add takes the next segment, of which those times are wanted.
func (b *Batcher) Add(d *Device, segment tsfile.Segment, within timerange.Range) bool {
	isWanted := func(s tsfile.Segment) bool { return within == timerange.All || within.Overlaps(s.Rows().Times()) }
	if !isWanted(segment) {
		return true
	}
	for _, part := range Divide(segment) {
		if isWanted(part) && !b.addPart(d, part, within) {
			return false
		}
	}
	return true
}

func (b *Batcher) addPart(d *Device, segment tsfile.Segment, within timerange.Range) bool {
	rows := segment.Rows()
	overhead := int64(spanWeight)
	if b.ExtraWeight != nil {
		overhead += b.ExtraWeight(rows)
	}
	piece := Piece{Device: d, Within: within}
	for i, span := range segment {
		// A batch ends between segments if it can, since the next would have to decode the times again.
		fullBetween := i == 0 && b.batch.Weight >= batchWeight
		fullWithin := i > 1 && b.batch.Weight >= 2*batchWeight
		if fullBetween || fullWithin {
			if !b.Flush() {
				return false
			}
			piece.Continues = fullWithin
		}
		pieces := b.batch.Pieces
		if span.Series.Role == tsfile.TimeColumn {
			piece.Time = span
			pieces = append(pieces, piece)
		} else {
			n := len(pieces)
			joinsLast := n > 0 && pieces[n-1].Device == d && pieces[n-1].Within == within
			if !joinsLast {
				pieces = append(pieces, piece)
			}
			last := &pieces[len(pieces)-1]
			last.Columns = append(last.Columns, span)
		}
		b.batch.Pieces = pieces
		if rows.Count > 2*partRows {
			b.batch.decoded = max(b.batch.decoded, 16*rows.Count)
		}
		b.batch.Size += span.Size()
		b.batch.Weight += span.Size() + span.LongValuesSize() + overhead
	}
	return true
}

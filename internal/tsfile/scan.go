package tsfile

import (
	"context"
	"fmt"
	"hash/maphash"
	"iter"

	"tsload/internal/fault"
)

// A RecordKind is one of the things that the data area holds, each led by a marker:
//
//	0x00  device id       starts a chunk group
//	      a chunk         (chunk.go)
//	0x04  i64, i64        an operation index range, which IoTDB writes after a flush; it ends a group
//	0x02                  ends the data area
type RecordKind uint8

// The kinds of record.
const (
	GroupRecord RecordKind = iota
	ChunkRecord
	OperationRecord
)

const (
	groupMarker = 0x00
	// DataEndMarker is the byte that ends the data area.
	DataEndMarker   = 0x02
	operationMarker = 0x04
)

// A Record is an item of the data area.
type Record struct {
	Kind   RecordKind
	Device DeviceID
	// Measurement is valid until the next record.
	Measurement []byte
	Place
}

// A Place is where a chunk is, and what its header says.
type Place struct {
	Offset int64
	ChunkHeader
	headerSize int32
}

// IsPlaced reports whether the header has been read, without which only the offset is known.
func (p *Place) IsPlaced() bool { return p.headerSize > 0 }

// DataStart returns the offset of the first page.
func (p *Place) DataStart() int64 { return p.Offset + int64(p.headerSize) }

// End returns the offset after the last byte.
func (p *Place) End() int64 { return p.DataStart() + int64(p.DataSize) }

// Records yields the data area in order, reading only headers.
func (f *File) Records() iter.Seq2[*Record, error] { return f.RecordsFrom(int64(HeadSize), "") }

// RecordsFrom is Records from an offset on, which is in a chunk group of that device.
func (f *File) RecordsFrom(offset int64, device DeviceID) iter.Seq2[*Record, error] {
	return func(yield func(*Record, error) bool) {
		w := readAhead{file: f, end: min(f.dataEnd+1, f.Size)}
		r := Record{Device: device}
		var (
			c      cursor
			marker byte
			last   Place
		)
		read := func() { marker = c.record(&r, f.Version) }
		for at := offset; ; at = r.End() {
			if err := w.parse(&c, at, MaxHeaderSize, read); err != nil {
				yield(nil, err)
				return
			}
			r.Offset = at
			r.headerSize = int32(c.at)
			switch {
			case c.err == nil && marker == DataEndMarker && at == f.dataEnd:
				return
			case marker == DataEndMarker:
				c.failf("it is the end marker")
			case r.End() > f.dataEnd:
				c.failf("it runs to offset %d, past the end of the data at %d", r.End(), f.dataEnd)
			}
			if c.err != nil {
				yield(nil, f.brokenRecord(at, marker, c.err, last))
				return
			}
			switch r.Kind {
			case ChunkRecord:
				last = r.Place
			case GroupRecord:
				r.Device = f.canonical(r.Device)
			}
			if !yield(&r, nil) {
				return
			}
		}
	}
}

// record reads the record after r into r.
func (c *cursor) record(r *Record, v Version) (marker byte) {
	r.Place = Place{}
	if c.left() > 0 && isChunkMarker(c.data[0]) {
		marker = c.data[0]
		r.Kind = ChunkRecord
		r.ChunkHeader, r.Measurement = c.chunkHeader()
		if r.Device == "" {
			c.failf("the chunk is in no chunk group")
		}
		return marker
	}
	marker = c.u8()
	switch marker {
	case groupMarker:
		r.Kind = GroupRecord
		r.Device = c.deviceID(v)
	case operationMarker:
		r.Kind = OperationRecord
		r.Device = ""
		c.bytes(16)
	case DataEndMarker:
	default:
		c.failf("it has the unknown marker %#02x", marker)
	}
	return marker
}

func (f *File) brokenRecord(at int64, marker byte, cause error, last Place) *fault.Error {
	if at == int64(HeadSize) && marker > operationMarker && !isChunkMarker(marker) {
		return fault.New(fault.Unsupported, f.Path, "the data starts with the unknown marker %#02x, so the file is encrypted or damaged", marker).At(at)
	}
	e := f.Damaged(at, "cannot read this record: %v", cause)
	if last.Offset != 0 {
		e.Message += fmt.Sprintf(" (the chunk before it, at offset %d, declares %d bytes)", last.Offset, last.DataSize)
	}
	return e
}

var keySeed = maphash.MakeSeed()

func deviceKey(id DeviceID) uint64 { return 3 * maphash.String(keySeed, string(id)) }

func seriesKey(device uint64, measurement string) uint64 {
	return device + maphash.String(keySeed, measurement)
}

// A Pairer finds the time chunk of each value chunk. In a chunk group, the k-th value chunk of a
// name belongs to the k-th time chunk, which after IoTDB's compaction is not the nearest one:
//
//	plain:     T0 a0 b0 c0   T1 a1 b1 c1
//	batched:   T0 a0 b0   T1 a1 b1   c0   c1
//
// A column that IoTDB 2.x drops and makes again before a flush is written twice, first with no pages.
// Both chunks then belong to one time chunk:
//
//	remade:    T0 a0 b0 b0   T1 a1 b1 b1
type Pairer struct {
	chunks int32
	device uint64
	times  []int32
	seen   map[uint64]pairedColumn
}

// A pairedColumn is how far one column of a chunk group has come.
type pairedColumn struct {
	chunks      int
	lastIsEmpty bool
}

// Add takes the next record of the data area. For a value chunk it returns the number of its time
// chunk, counting all chunks from 0, and otherwise -1.
func (p *Pairer) Add(r *Record) int { return int(p.add(r).time) }

func (p *Pairer) add(r *Record) scannedChunk {
	if r.Kind != ChunkRecord {
		p.device = deviceKey(r.Device)
		p.times = p.times[:0]
		clear(p.seen)
		return scannedChunk{time: -1}
	}
	e := scannedChunk{Place: r.Place, series: seriesKey(p.device, string(r.Measurement)), time: -1}
	switch {
	case e.Type == Vector:
		p.times = append(p.times, p.chunks)
	case len(p.times) > 0:
		if p.seen == nil {
			p.seen = map[uint64]pairedColumn{}
		}
		column := p.seen[e.series]
		k := column.chunks
		if k == len(p.times) && column.lastIsEmpty {
			k--
		}
		p.seen[e.series] = pairedColumn{chunks: k + 1, lastIsEmpty: r.DataSize == 0}
		if k < len(p.times) {
			e.time = p.times[k]
		}
	}
	p.chunks++
	return e
}

// Scan is the second half of Open. It reads the headers of all chunks.
func (f *File) Scan(ctx context.Context) error {
	f.scanned = newScannedChunks()
	f.indexOnly = false
	var p Pairer
	for r, err := range f.Records() {
		if err != nil {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		f.addScanned(&p, r)
	}
	return f.scanned.Err()
}

func (f *File) addScanned(p *Pairer, r *Record) {
	chunk := p.add(r)
	f.flushed = f.flushed || r.Kind == OperationRecord
	if r.Kind == ChunkRecord {
		f.scanned.add(chunk)
	}
}

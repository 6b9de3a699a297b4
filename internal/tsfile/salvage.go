package tsfile

import (
	"context"
	"io"
	"slices"

	"tsload/internal/fault"
)

// Salvage says what Recover kept of a file.
type Salvage struct {
	Chunks int
	// LostFrom is the offset after the last record kept, and Cause is why nothing after it was.
	// If the data area is whole, only the index is lost and Cause is empty.
	LostFrom int64
	Cause    string
	// MissingSchemas names the tables whose devices were left out, because their tags have no names.
	MissingSchemas []string
	// Superseded counts chunks left out because their series later changed type, as in Apache's index.
	Superseded int
	// GuessedRLBE counts chunks of float RLBE for which nothing tells which meaning it has.
	GuessedRLBE int
}

// Recover opens a file without its index. It keeps each chunk from the start on that it can prove
// whole by decoding it, and stops at the first that it cannot.
func Recover(ctx context.Context, path string, r io.ReaderAt, size int64, schemas []TableSchema) (*File, *Salvage, error) {
	f := &File{Path: path, Size: size, r: r}
	if err := f.readHead(); err != nil {
		return nil, nil, err
	}
	// A damaged file may still have its schemas and properties.
	if err := f.readFooter(); err != nil {
		if code := fault.Of(err).Code; code != fault.Unsealed && code != fault.Damaged {
			return nil, nil, err
		}
		f.footer = footer{}
	}
	s := &salvager{file: f, statedEnd: f.dataEnd}
	// A schema shows that a device is a table's, whose trailing nulls an old C++ writer left out.
	own := f.Schemas
	f.dataEnd, f.Schemas = size, slices.Concat(own, schemas)
	err := s.findZeros()
	if err == nil {
		err = s.collect(ctx)
	}
	if err == nil && s.oldRLBE && s.report.GuessedRLBE > 0 {
		err = s.collect(ctx) // a later chunk showed the guess to be wrong
	}
	if err != nil {
		return nil, nil, err
	}
	if s.newRLBE {
		s.report.GuessedRLBE = 0
	}
	f.Schemas = own
	s.buildIndex(schemas)
	return f, &s.report, nil
}

type salvager struct {
	file    *File
	reader  Reader
	pairer  pairer
	devices map[DeviceID]*salvagedDevice
	report  Salvage
	// statedEnd is where the footer puts the end of the data, and 0 if there is none.
	statedEnd int64
	// zerosFrom is where the zeros that end the file begin.
	zerosFrom int64
	// turns has the position of each time chunk of the current group among those of its device.
	turns map[int32]int
	// Which meaning float RLBE has had in chunks with page statistics.
	oldRLBE, newRLBE bool
}

type salvagedDevice struct {
	time    Series
	columns map[string]*Series
}

// collect keeps what precedes the first damage, which it notes in the report and does not return.
func (s *salvager) collect(ctx context.Context) error {
	s.file.extents, s.devices, s.report = nil, map[DeviceID]*salvagedDevice{}, Salvage{LostFrom: int64(headSize)}
	err := s.scan(ctx)
	if err == nil || ctx.Err() != nil || fault.Of(err).Code.Class() != fault.Data {
		return err
	}
	s.report.Cause = fault.Of(err).Message
	return nil
}

func (s *salvager) scan(ctx context.Context) error {
	f := s.file
	for r, err := range f.Records() {
		at := s.report.LostFrom
		switch {
		case at == f.Size:
			return f.damaged(at, "the file ends here, and may have gone on")
		case at >= s.zerosFrom:
			return f.damaged(at, "only zeros follow")
		case err != nil:
			return s.explain(at, err)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		}
		f.extents = s.pairer.add(f.extents, r)
		if r.Kind != ChunkRecord {
			s.turns = map[int32]int{}
		} else if err := s.keep(r, len(f.extents)-1); err != nil {
			return err
		}
		s.report.LostFrom = r.End()
	}
	return nil
}

// explain returns nil if the scan stopped at the end of the data area.
func (s *salvager) explain(at int64, stop error) error {
	if at < s.statedEnd {
		return stop
	}
	var marker [1]byte
	if err := s.file.readAt(marker[:], at); err != nil || marker[0] == dataEndMarker {
		return err
	}
	return stop
}

func (s *salvager) keep(r *Record, number int) error {
	f, e := s.file, &s.file.extents[number]
	d := s.devices[r.Device]
	if d == nil {
		d = &salvagedDevice{time: Series{Type: Vector, Role: TimeColumn}, columns: map[string]*Series{}}
		s.devices[r.Device] = d
	}
	series := &Series{Name: string(r.Measurement), Type: r.Type}
	chunk := Chunk{Place: r.Place}
	piece := Piece{Device: &Device{ID: r.Device, Table: f.isTable(r.Device)}}
	switch {
	case r.Type == Vector && series.Name == "" && (len(d.time.Chunks) > 0 || len(d.columns) == 0):
		series, chunk.Turn = &d.time, len(d.time.Chunks)
		s.turns[int32(number)] = chunk.Turn
	case r.Type != Vector && series.Name != "" && e.time >= 0:
		series.Role, chunk.Turn = ValueColumn, s.turns[e.time]
		piece.Time = wholeChunk(&d.time, &d.time.Chunks[chunk.Turn])
	case r.Type == Vector || series.Name == "" || r.Role != NonAligned || len(d.time.Chunks) > 0:
		return f.damaged(r.Offset, "a %v chunk does not fit the chunks of its device before it", r.Role)
	}
	chunk.Role = series.Role
	if err := s.prove(&piece, series, &chunk); err != nil {
		return err
	}
	if series.Role != TimeColumn {
		if known := d.columns[series.Name]; known != nil && known.Type == series.Type {
			series = known
		} else if d.columns[series.Name] = series; known != nil {
			s.report.Superseded += len(known.Chunks)
		}
	}
	series.Chunks = append(series.Chunks, chunk)
	return nil
}

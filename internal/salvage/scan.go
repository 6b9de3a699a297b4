package salvage

import (
	"context"
	"io"
	"slices"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// Scan opens a file without its index. It keeps each chunk from the start on that it can prove
// whole by decoding it, and stops at the first that it cannot.
func Scan(ctx context.Context, path string, r io.ReaderAt, size int64, schemas []tsfile.TableSchema) (*walk.File, *Report, error) {
	f, statedEnd, err := tsfile.OpenUnindexed(path, r, size)
	if err != nil {
		return nil, nil, err
	}
	s := &scanner{file: &walk.File{File: f, DoubtTimes: true}, statedEnd: statedEnd}
	// A schema shows that a device is a table's, whose trailing nulls an old C++ writer left out.
	own := f.Schemas
	f.Schemas = slices.Concat(own, schemas)
	err = s.findZeros()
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
	return s.file, &s.report, nil
}

// A scanner finds chunks by their headers, one after the other.
type scanner struct {
	file    *walk.File
	walker  walk.Walker
	devices map[tsfile.DeviceID]*foundDevice
	report  Report
	// statedEnd is where the footer puts the end of the data, and 0 if there is none.
	statedEnd int64
	// zerosFrom is where the zeros that end the file begin.
	zerosFrom int64
	// ordinals has the ordinal of each time chunk of the current group, by its number in the file.
	ordinals       map[int]int
	loneTimeStream encoding.Stream
	// Which meaning float RLBE has had in chunks with page statistics.
	oldRLBE, newRLBE bool
}

type foundDevice struct {
	time    tsfile.Series
	columns map[string]*tsfile.Series
}

// collect keeps what precedes the first damage, which it notes in the report and does not return.
func (s *scanner) collect(ctx context.Context) error {
	s.devices = map[tsfile.DeviceID]*foundDevice{}
	s.report = Report{LostFrom: int64(tsfile.HeadSize)}
	err := s.scan(ctx)
	if err == nil || !isDamage(ctx, err) {
		return err
	}
	s.report.Cause = fault.Of(err).Message
	return nil
}

func (s *scanner) scan(ctx context.Context) error {
	f := s.file
	var pairer tsfile.Pairer
	number := 0
	for r, err := range f.Records() {
		at := s.report.LostFrom
		switch {
		case at == f.Size:
			return f.Damaged(at, "the file ends here, and may have gone on")
		case at >= s.zerosFrom:
			return f.Damaged(at, "only zeros follow")
		case err != nil:
			return s.explain(at, err)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		}
		timeNumber := pairer.Add(r)
		if r.Kind == tsfile.ChunkRecord {
			if err := s.keep(r, number, timeNumber); err != nil {
				return err
			}
			number++
		} else {
			s.ordinals = map[int]int{}
		}
		s.report.LostFrom = r.End()
	}
	return nil
}

// explain returns nil if the scan stopped at the end of the data area.
func (s *scanner) explain(at int64, stop error) error {
	if at < s.statedEnd {
		return stop
	}
	var marker [1]byte
	if err := s.file.ReadFull(marker[:], at); err != nil || marker[0] == tsfile.DataEndMarker {
		return err
	}
	return stop
}

// keep proves the chunk of that number, whose time chunk has timeNumber unless that is -1.
func (s *scanner) keep(r *tsfile.Record, number, timeNumber int) error {
	f := s.file
	d := s.devices[r.Device]
	if d == nil {
		d = &foundDevice{time: tsfile.Series{Type: tsfile.Vector, Role: tsfile.TimeColumn}, columns: map[string]*tsfile.Series{}}
		s.devices[r.Device] = d
	}
	series := &tsfile.Series{Name: string(r.Measurement), Type: r.Type}
	chunk := tsfile.Chunk{Place: r.Place}
	piece := walk.Piece{Device: &walk.Device{Device: f.NewDevice(r.Device), File: f}}
	isTime := r.Type == tsfile.Vector && series.Name == ""
	isColumn := r.Type != tsfile.Vector && series.Name != ""
	aligned := len(d.time.Chunks) > 0
	switch {
	case isTime && (aligned || len(d.columns) == 0):
		series = &d.time
		chunk.Ordinal = len(d.time.Chunks)
		s.ordinals[number] = chunk.Ordinal
	case isColumn && timeNumber >= 0:
		series.Role = tsfile.ValueColumn
		chunk.Ordinal = s.ordinals[timeNumber]
		piece.Time = piece.Device.Whole(&d.time, &d.time.Chunks[chunk.Ordinal])
	case !isColumn || r.Role != tsfile.NonAligned || aligned:
		return f.Damaged(r.Offset, "a %v chunk does not fit the chunks of its device before it", r.Role)
	}
	chunk.Role = series.Role
	if err := s.prove(&piece, series, &chunk); err != nil {
		return err
	}
	if series.Role != tsfile.TimeColumn {
		series = s.columnLike(d, series)
	}
	// A column that was made again has an empty chunk before its own.
	last := len(series.Chunks) - 1
	if series.Role == tsfile.ValueColumn && last >= 0 && series.Chunks[last].Ordinal == chunk.Ordinal {
		series.Chunks = series.Chunks[:last]
	}
	series.Chunks = append(series.Chunks, chunk)
	return nil
}

// columnLike returns the device's column of that name and type. One of another type is superseded.
func (s *scanner) columnLike(d *foundDevice, series *tsfile.Series) *tsfile.Series {
	known := d.columns[series.Name]
	if known != nil && known.Type == series.Type {
		return known
	}
	if known != nil {
		s.report.Superseded += len(known.Chunks)
	}
	d.columns[series.Name] = series
	return series
}

package tsfile

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"tsload/internal/compression"
	"tsload/internal/encoding"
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
	f.dataEnd = size
	s := salvager{file: f, devices: map[DeviceID]*salvagedDevice{}, report: Salvage{LostFrom: int64(headSize)}}
	if err := s.findZeros(); err != nil {
		return nil, nil, err
	}
	if err := s.scan(ctx); err != nil {
		e := fault.Of(err)
		if ctx.Err() != nil || e.Code.Class() != fault.Data {
			return nil, nil, err
		}
		s.report.Cause = e.Message
	}
	s.buildIndex(schemas)
	return f, &s.report, nil
}

type salvager struct {
	file    *File
	reader  Reader
	pairer  pairer
	devices map[DeviceID]*salvagedDevice
	report  Salvage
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

func (s *salvager) findZeros() error {
	block := make([]byte, min(64<<10, s.file.Size))
	for s.zerosFrom = s.file.Size; s.zerosFrom > 0; {
		tail := block[:min(int64(len(block)), s.zerosFrom)]
		if err := s.file.readAt(tail, s.zerosFrom-int64(len(tail))); err != nil {
			return err
		}
		kept := len(bytes.TrimRight(tail, "\x00"))
		if s.zerosFrom -= int64(len(tail) - kept); kept > 0 {
			break
		}
	}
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

// prove gives the chunk its statistics, once all of it has decoded and agrees with its page headers.
func (s *salvager) prove(p *Piece, series *Series, chunk *Chunk) error {
	r := &s.reader
	p.Columns = []Span{wholeChunk(series, chunk)}
	if err := r.Load(s.file, &Batch{Pieces: []Piece{*p}}); err != nil {
		return err
	}
	if series.Role == ValueColumn {
		if _, err := r.Sound(r.Time(p)); err != nil {
			return err
		}
	}
	var err error
	if chunk.Stats, err = s.outline(p.Device, p.Columns[0]); err != nil {
		return err
	}
	var c *Column
	if span := wholeChunk(series, chunk); series.Role == TimeColumn {
		c, err = r.Sound(r.Time(&Piece{Device: p.Device, Time: span}))
	} else {
		c, err = r.Sound(r.Column(p, span))
	}
	if err != nil {
		return err
	}
	if c.Misstated != nil {
		return c.Misstated
	}
	if c.Type.isFloat() && chunk.Encoding == encoding.RLBE && !chunk.OnePage {
		s.oldRLBE, s.newRLBE = s.oldRLBE || c.Encoding != encoding.RLBE, s.newRLBE || c.Encoding == encoding.RLBE
	}
	for i := range c.Pages {
		if c.Pages[i].IsEmpty() {
			continue
		}
		page, values, err := r.Decode(c, i)
		if err != nil {
			return err
		}
		if wrong := page.CheckValues(values); wrong != nil {
			return wrong
		}
	}
	if s.mayBeZeroed(chunk) {
		return s.file.damaged(chunk.Offset, "this chunk ends in zeros that cannot be told from the padding after it")
	}
	return nil
}

// mayBeZeroed reports whether the end of a chunk that decodes could still be padding. A lost write
// leaves zeros from the start of a disk sector, or from where an earlier write ended, which is
// between two chunks or after the header of one.
func (s *salvager) mayBeZeroed(c *Chunk) bool {
	const sector = 512
	firstSector := (s.zerosFrom + sector - 1) / sector * sector
	switch {
	case s.zerosFrom >= c.End() || c.DataSize == 0 && s.zerosFrom >= c.dataStart()-2:
		return false
	case c.Compression == compression.Gzip || c.Compression == compression.LZMA2:
		return false // they end in a checksum
	case c.Encoding == encoding.Gorilla || c.Encoding == encoding.Chimp:
		return false // they end in a known value
	case !c.OnePage && !c.Codec().Lossy() && c.Type != Blob && c.Type != Object:
		return false // the page's statistics have its last value
	}
	return firstSector < c.End() || c.End()-s.zerosFrom > 64
}

// outline returns the statistics that the index would have had for a chunk.
func (s *salvager) outline(d *Device, span Span) (Statistics, error) {
	r, t := &s.reader, span.Series.Type
	c := &Column{Span: span, Format: span.Chunk.Format, Device: d, path: s.file.Path}
	if !c.Compression.Supported() || !c.Codec().Supported() {
		return Statistics{}, c.unsupported()
	}
	// Until a lone page is decoded its count is unknown, but a count of none would be refused.
	c.Stats = NoStatistics(t)
	c.Stats.Count = 1
	if err := c.readPages(r.bytesOf(span)); err != nil {
		return Statistics{}, err
	}
	total := Summary{Type: t}
	if span.Chunk.OnePage && len(c.Pages) == 1 && !c.Pages[0].IsEmpty() {
		var err error
		if total, err = s.summarizeLonePage(c); err != nil {
			return Statistics{}, err
		}
	} else {
		for _, p := range c.Pages {
			if p.Stats.Count > 0 {
				total.Merge(p.Stats.Summary(t))
			}
		}
	}
	stats, _ := total.store(nil)
	return stats, nil
}

func (s *salvager) summarizeLonePage(c *Column) (Summary, error) {
	r, p := &s.reader, &c.Pages[0]
	body, err := r.decompress(c, p)
	if err != nil {
		return Summary{}, err
	}
	var times []int64
	if c.Role != ValueColumn {
		times, err = s.loneTimes(c, body.Times)
	} else if times, err = s.presentTimes(c, &body); len(times) == 0 {
		return Summary{Type: c.Type}, err
	}
	if err != nil {
		return Summary{}, err
	}
	start, end := times[0], times[len(times)-1]
	if c.Role == TimeColumn {
		return Summarize(c.Type, start, end, times, nil), nil
	}
	if p.Stats.Count = int64(len(times)); c.Type.isFloat() && c.Encoding == encoding.RLBE && len(times) > 1 {
		err = s.decodeAsSiblings(c, body.Values)
	} else {
		err = r.decodeAnyDialect(c, p, body.Values)
	}
	if err != nil {
		return Summary{}, err
	}
	return Summarize(c.Type, start, end, r.stream.Values, r.stream.Data), nil
}

// decodeAsSiblings decodes float RLBE that has no statistics to tell its two meanings apart. All
// pages of a file have the same one, so any page with statistics can; a V3 writer had only the old.
// Failing both it takes the meaning of today, as Apache's recovery does.
func (s *salvager) decodeAsSiblings(c *Column, values []byte) error {
	codec := c.Codec()
	if s.oldRLBE || s.file.Version == V3 {
		codec.Dialect = encoding.FloatDeltas
	} else if !s.newRLBE {
		s.report.GuessedRLBE++
	}
	return s.reader.decodeValues(c, &c.Pages[0], codec, values, nil)
}

func (s *salvager) loneTimes(c *Column, data []byte) ([]int64, error) {
	codecs := []encoding.Codec{standardTime, plainTime}
	if c.Role == TimeColumn {
		codecs = []encoding.Codec{c.Codec()}
	}
	var failures error
	for _, codec := range codecs {
		n, err := encoding.Count(codec, data)
		if err == nil && (n == 0 || n > MaxPagePoints) {
			err = errors.New("their number is out of range")
		}
		if err == nil {
			if err = s.reader.timeStream.Decode(codec, data, n, nil); err == nil {
				return s.reader.timeStream.Values, nil
			}
		}
		if failures == nil {
			failures = err
		}
	}
	return nil, c.Fault(fault.Damaged, c.Chunk.Offset, "cannot decode the page's times: %v", failures)
}

// presentTimes returns the times of a lone value page's values.
func (s *salvager) presentTimes(c *Column, body *Body) ([]int64, error) {
	var rows []int64
	for i := range s.reader.time.Pages {
		page, err := s.reader.RowTimes(i)
		if err != nil {
			return nil, err
		}
		rows = append(rows, page...)
	}
	if body.Rows > len(rows) {
		return nil, c.wrongRows(&c.Pages[0], body.Rows, len(rows))
	}
	return body.Bitmap.Select(nil, rows[:body.Rows]), nil
}

func (s *salvager) buildIndex(schemas []TableSchema) {
	f, missing := s.file, map[string]bool{}
	for _, id := range slices.SortedFunc(maps.Keys(s.devices), DeviceID.Compare) {
		found := s.devices[id]
		d := &Device{ID: id, Table: f.isTable(id)}
		if len(found.time.Chunks) > 0 {
			d.Series = append(d.Series, found.time)
		}
		for _, series := range found.columns {
			d.Series = append(d.Series, *series)
		}
		if len(d.Series) == 0 {
			continue
		}
		sortSeries(d.Series)
		if d.Table && d.Aligned() && f.Schema(id.Table()) == nil {
			i := slices.IndexFunc(schemas, func(t TableSchema) bool { return t.Name == id.Table() && t.fits(d) })
			if i < 0 {
				missing[id.Table()] = true
				continue
			}
			f.Schemas = append(f.Schemas, schemas[i])
		}
		f.devices = append(f.devices, deviceRef{id: id, salvaged: d})
	}
	// One device that a schema does not fit shows that it is not this table's.
	for _, ref := range f.devices {
		if schema := f.Schema(ref.id.Table()); ref.salvaged.Table && schema != nil && !schema.fits(ref.salvaged) {
			missing[schema.Name] = true
		}
	}
	f.Schemas = slices.DeleteFunc(f.Schemas, func(t TableSchema) bool { return missing[t.Name] })
	f.devices = slices.DeleteFunc(f.devices, func(ref deviceRef) bool { return missing[ref.id.Table()] })
	for _, ref := range f.devices {
		for i := range ref.salvaged.Series {
			series := &ref.salvaged.Series[i]
			total := Summary{Type: series.Type}
			for _, c := range series.Chunks {
				total.Merge(c.Stats.Summary(series.Type))
			}
			series.Stats, _ = total.store(nil)
			s.report.Chunks += len(series.Chunks)
		}
	}
	s.report.MissingSchemas = slices.Sorted(maps.Keys(missing))
	f.extents, f.dataEnd = nil, s.report.LostFrom
}

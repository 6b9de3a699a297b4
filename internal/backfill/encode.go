package backfill

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"sync"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/partition"
	"tsload/internal/rows"
	"tsload/internal/tsfile"
)

// formatOf returns what IoTDB chooses for a type by default. All of those are lossless.
func formatOf(t tsfile.DataType, role tsfile.Role) tsfile.Format {
	format := tsfile.Format{Role: role, Type: t, Encoding: t.CommonEncoding(), Compression: compression.LZ4}
	if t == tsfile.Boolean {
		format.Encoding = encoding.RLE
	}
	return format
}

// An encoder turns records into chunks. It keeps its memory from batch to batch.
type encoder struct {
	batch      *batch
	partitions partition.Scheme
	writer     rows.Writer
	// times has the rows so far of the device in hand, and points those of each of its series.
	times  []int64
	points []points
	// written has the positions of the series that the file has values of, in index order.
	written []int

	columns    []rows.Column
	ownTimes   []int64
	allPresent tsfile.Bitmap
}

// points are the values of one series, each with the position of its row.
type points struct {
	isBytes bool
	rows    []int32
	values  []int64
	data    []byte
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

func (d *directory) encodeBatch(b *batch) (*batch, error) {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	e.batch, e.partitions = b, cmp.Or(d.conversion.Partitions, partition.Widest)
	b.chunks.Reset(int64(len(b.records) / 4))
	e.writer.Reset(&b.chunks, partition.Widest, tsfile.V4)
	for rest := b.records; len(rest) > 0; {
		var err error
		rest, err = e.encodeDevice(d.devices[record(rest).key().device], rest)
		if err != nil {
			return nil, err
		}
	}
	return b, nil
}

// encodeDevice returns the records after those of the device.
func (e *encoder) encodeDevice(d *device, records []byte) (rest []byte, err error) {
	if err := e.begin(d); err != nil {
		return nil, err
	}
	defer e.writer.End()
	for len(records) > 0 && record(records).key().device == d.number {
		records = e.gather(d, records)
		if d.aligned {
			err = e.writeAligned(d)
		} else {
			err = e.writeSeries(d)
		}
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}

func (e *encoder) begin(d *device) error {
	described, role := rows.Device{ID: d.id}, tsfile.NonAligned
	if d.aligned {
		described.Time, role = &rows.DefaultTime, tsfile.ValueColumn
	}
	e.written = d.filledSeries(e.written[:0])
	for _, i := range e.written {
		described.Series = append(described.Series, rows.Series{Name: d.series[i].name, Format: formatOf(d.series[i].dataType, role)})
	}
	for len(e.points) < len(d.series) {
		e.points = append(e.points, points{})
	}
	return e.writer.Begin(described)
}

// filledSeries appends the positions of those that have a value, in index order.
func (d *device) filledSeries(positions []int) []int {
	for i := range d.series {
		if d.isFilled(i) {
			positions = append(positions, i)
		}
	}
	slices.SortFunc(positions, func(a, b int) int { return tsfile.CompareNames(d.series[a].name, d.series[b].name) })
	return positions
}

// leastRows is how many a chunk must have to end with a partition. Otherwise a wrong unit of time could make one of each row.
const leastRows = 100

// gather takes the device's records for one chunk of each series, and returns the others.
func (e *encoder) gather(d *device, records []byte) []byte {
	first := record(records).key().time
	// The writer would put the time chunks of two of its partitions before the value chunks of both.
	until, partitionEnd := partition.Widest.Of(first).End, e.partitions.Of(first).End
	e.times = e.times[:0]
	for _, i := range e.written {
		p := &e.points[i]
		*p = points{isBytes: d.series[i].dataType.Kind() == encoding.Bytes, rows: p.rows[:0], values: p.values[:0], data: p.data[:0]}
	}
	for len(records) > 0 {
		r := firstRecord(records)
		key := r.key()
		if key.device != d.number || key.time > until || key.time > partitionEnd && len(e.times) >= leastRows {
			break
		}
		if key.time > partitionEnd {
			partitionEnd = e.partitions.Of(key.time).End
		}
		isRepeat := len(e.times) > 0 && e.times[len(e.times)-1] == key.time
		if !isRepeat {
			e.times = append(e.times, key.time)
		}
		e.batch.addRecord(r, e.addValues(r.values(), isRepeat))
		records = records[len(r):]
	}
	return records
}

// addValues puts them in the last row, and returns how many there are.
func (e *encoder) addValues(values []byte, isRepeat bool) (n int) {
	row := int32(len(e.times) - 1)
	for ; len(values) > 0; n++ {
		series, width, rest := cutLabel(values)
		p := &e.points[series]
		var value int64
		switch width {
		case fourBytes:
			value, values = int64(int32(binary.LittleEndian.Uint32(rest))), rest[4:]
		case eightBytes:
			value, values = int64(binary.LittleEndian.Uint64(rest)), rest[8:]
		default:
			var text []byte
			text, values = cutSized(rest)
			value = encoding.Ref(len(p.data), len(text))
			p.data = append(p.data, text...)
		}
		if isRepeat && len(p.rows) > 0 && p.rows[len(p.rows)-1] == row {
			e.overwrite(p, value)
			continue
		}
		p.rows, p.values = append(p.rows, row), append(p.values, value)
	}
	return n
}

func (e *encoder) overwrite(p *points, value int64) {
	last := &p.values[len(p.values)-1]
	isSame := *last == value || p.isBytes && bytes.Equal(encoding.Deref(p.data, *last), encoding.Deref(p.data, value))
	e.batch.overwritten++
	if !isSame {
		e.batch.conflicting++
	}
	*last = value
}

// denseColumn is for a series that has a value in each row.
func (e *encoder) denseColumn(s series, p *points) rows.Column {
	for 8*len(e.allPresent) < len(p.values) {
		e.allPresent = append(e.allPresent, 0xFF)
	}
	return rows.Column{Name: s.name, Type: s.dataType, Present: e.allPresent, Values: p.values, Data: p.data}
}

// writeSeries is for a device that is not aligned, in which each has its own times.
func (e *encoder) writeSeries(d *device) error {
	for _, i := range e.written {
		p := &e.points[i]
		times := e.times
		if len(p.rows) < len(times) {
			times = e.ownTimes[:0]
			for _, row := range p.rows {
				times = append(times, e.times[row])
			}
			e.ownTimes = times
		}
		if len(times) == 0 {
			continue
		}
		if err := e.writer.Write(&rows.Rows{Times: times, Columns: []rows.Column{e.denseColumn(d.series[i], p)}}); err != nil {
			return err
		}
	}
	return nil
}

// columnsAtOnce is how many are spread over all rows at a time.
const columnsAtOnce = 8

func (e *encoder) writeAligned(d *device) error {
	// The first columns decide where pages end, so those with the most text go first.
	order := slices.Clone(e.written)
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(len(e.points[b].data), len(e.points[a].data)) })
	e.columns = append(e.columns, make([]rows.Column, columnsAtOnce-len(e.columns))...)
	r := rows.Rows{Times: e.times}
	for {
		n := min(len(order), columnsAtOnce)
		r.Columns = r.Columns[:0]
		for k, i := range order[:n] {
			r.Columns = append(r.Columns, e.spread(d.series[i], &e.points[i], &e.columns[k]))
		}
		order = order[n:]
		if err := e.writer.Write(&r); err != nil || len(order) == 0 {
			return err
		}
		r.Continues = true
	}
}

// spread returns a cell for each row, for which it may use the memory of a spare column.
func (e *encoder) spread(s series, p *points, spare *rows.Column) rows.Column {
	if len(p.rows) == len(e.times) {
		return e.denseColumn(s, p)
	}
	spare.Reset(s.name, s.dataType, len(e.times))
	for i, row := range p.rows {
		spare.Present.Set(int(row))
		spare.Values[row] = p.values[i]
	}
	column := *spare
	column.Data = p.data
	return column
}

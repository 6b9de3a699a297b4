package export

import (
	"encoding/json"
	"math"
	"slices"
	"sync"

	"tsload/internal/encoding"
	"tsload/internal/export/parquet"
	"tsload/internal/fault"
	"tsload/internal/manifest/exported"
	"tsload/internal/partition"
	"tsload/internal/tsfile"
	"tsload/internal/valuetext"
	"tsload/internal/view"
)

// parquetFormat makes a row group of each block.
type parquetFormat struct{ precision partition.Precision }

func (parquetFormat) columnNames(f *folder) []string { return distinctNames(f.columns) }

func (parquetFormat) stretchSize(f *folder) view.StretchSize {
	// A null takes a bit, so the bitmaps of a row group stay within 8 MiB.
	const maxCells = 64 << 20
	return view.StretchSize{Points: 1 << 19, MaxRows: min(1<<19, maxCells/len(f.columns))}
}

// holdsTime allows for DuckDB and Spark, which keep microseconds in 64 bits, and for DuckDB and pandas, which take
// the ends of that range for infinity and null.
func (p parquetFormat) holdsTime(t int64) bool {
	limit := int64(math.MaxInt64 - 1)
	if p.precision == partition.Millisecond {
		limit /= 1000
	}
	return -limit <= t && t <= limit
}

var (
	parquetTypes = map[tsfile.DataType]parquet.Type{
		tsfile.Boolean: parquet.Boolean, tsfile.Int32: parquet.Int32, tsfile.Int64: parquet.Int64,
		tsfile.Float: parquet.Float, tsfile.Double: parquet.Double, tsfile.Date: parquet.Date,
		tsfile.Text: parquet.String, tsfile.String: parquet.String, tsfile.Blob: parquet.Binary, tsfile.Object: parquet.Binary,
	}
	parquetTimestamps = map[partition.Precision]parquet.Type{
		partition.Millisecond: parquet.TimestampMillis, partition.Microsecond: parquet.TimestampMicros, partition.Nanosecond: parquet.TimestampNanos,
	}
)

func (p parquetFormat) columns(f *folder) (columns []parquet.Column) {
	for i, c := range f.columns {
		t := parquetTypes[c.storedAs]
		if c.storedAs == tsfile.Timestamp {
			t = parquetTimestamps[p.precision]
		}
		columns = append(columns, parquet.Column{Name: f.names[i], Type: t, Required: c.role == exported.TimeRole || c.role == exported.DeviceRole})
	}
	return columns
}

func (parquetFormat) head(*folder) ([]byte, fault.List) { return []byte(parquet.Magic), nil }

func (p parquetFormat) tail(f *folder, o *output) ([]byte, error) {
	metadata, err := json.Marshal(exported.Metadata{FormatVersion: exported.FormatVersion, Precision: p.precision, Schema: f.schema(o)})
	if err != nil {
		return nil, err
	}
	return o.footer.Encode(p.columns(f), exported.MetadataKey, string(metadata))
}

// A rowGroupWriter is one worker's buffers.
type rowGroupWriter struct {
	encoder parquet.Encoder
	cells   parquet.Cells
}

var rowGroupWriters = sync.Pool{New: func() any { return new(rowGroupWriter) }}

// A run is consecutive cells of a column, from a row on.
type run struct {
	row int
	parquet.Cells
}

func (p parquetFormat) encode(f *folder, batches []batch, b *block) (err error) {
	w := rowGroupWriters.Get().(*rowGroupWriter)
	defer rowGroupWriters.Put(w)
	fields := make([][]run, len(f.columns))
	height := 0
	for _, batch := range batches {
		for position, c := range f.fields(batch) {
			fields[position] = append(fields[position], run{height, parquet.Cells{Rows: len(batch.Times), Present: c.Present, Values: c.Values, Data: c.Data}})
		}
		height += len(batch.Times)
	}
	for position, c := range p.columns(f) {
		w.cells = parquet.Cells{Rows: height, Present: w.cells.Present[:0].Grown(height), Values: w.cells.Values[:0], Data: w.cells.Data[:0]}
		switch {
		case position == 0:
			w.gatherTimes(batches)
		case position <= f.keys:
			w.gatherKey(batches, position-1)
		default:
			w.gatherField(fields[position], f.columns[position].storedAs)
		}
		b.bytes, err = w.encoder.AddColumn(b.bytes, &b.rowGroup, c, &w.cells)
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *rowGroupWriter) gatherTimes(batches []batch) {
	for _, b := range batches {
		w.cells.Values = append(w.cells.Values, b.Times...)
	}
}

func (w *rowGroupWriter) gatherKey(batches []batch, key int) {
	cells := &w.cells
	row := 0
	for _, b := range batches {
		text := b.keys[key]
		if text != nil {
			ref := encoding.Ref(len(cells.Data), len(*text))
			cells.Data = append(cells.Data, *text...)
			cells.Values = slices.Grow(cells.Values, len(b.Times))
			for i := range b.Times {
				cells.Values = append(cells.Values, ref)
				cells.Present.Set(row + i)
			}
		}
		row += len(b.Times)
	}
}

func (w *rowGroupWriter) gatherField(runs []run, t tsfile.DataType) {
	cells := &w.cells
	for _, r := range runs {
		cells.Present.Merge(r.row, r.Present, 0, r.Rows)
		cells.Values, cells.Data = t.AppendValues(cells.Values, cells.Data, r.Values, r.Data)
	}
	if t == tsfile.Date {
		const secondsPerDay = 24 * 60 * 60
		for i, stored := range cells.Values {
			day, _ := valuetext.Date(stored)
			cells.Values[i] = day.Unix() / secondsPerDay
		}
	}
}

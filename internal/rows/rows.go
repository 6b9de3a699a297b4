// Package rows has decoded data, whatever format it came from, and the writer that turns it into chunks.
package rows

import (
	"slices"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/tsfile"
)

// Rows are a batch of one device, in typed columns.
type Rows struct {
	// Times rise strictly.
	Times   []int64
	Columns []Column
	// Continues says that these are further columns for the batch before, so that a wide device need
	// not be in memory all at once. Times is then the same slice as in that batch.
	Continues bool
}

// A Column has one cell for each row.
type Column struct {
	Name string
	Type tsfile.DataType
	// Present marks the cells that are not null.
	Present tsfile.Bitmap
	// Values are as encoding.Stream holds them, and mean nothing in a null cell. Byte strings are in Data.
	Values []int64
	Data   []byte
}

// Reset makes the column that many null cells, and keeps its memory.
func (c *Column) Reset(name string, t tsfile.DataType, rows int) {
	c.Name = name
	c.Type = t
	c.Present = c.Present[:0].Grown(rows)
	c.Values = slices.Grow(c.Values[:0], rows)[:rows]
	c.Data = c.Data[:0]
}

// Set fills a cell. If the value is a byte string, it is copied from data.
func (c *Column) Set(row int, value int64, data []byte) {
	c.Present.Set(row)
	c.Values[row] = value
	if c.Type.Kind() == encoding.Bytes {
		text := encoding.Deref(data, value)
		c.Values[row] = encoding.Ref(len(c.Data), len(text))
		c.Data = append(c.Data, text...)
	}
}

// At returns the value of a cell that is not null.
func (c *Column) At(row int) tsfile.Value { return c.Type.ValueOf(c.Values[row], c.Data) }

// A Device says how a device's rows are stored.
type Device struct {
	ID tsfile.DeviceID
	// Time is the format of an aligned device's time column. For any other device it is nil.
	Time *tsfile.Format
	// Series has every column that any batch will bring.
	Series []Series
}

// DefaultTime is the format that IoTDB gives a time column unless configured otherwise.
var DefaultTime = tsfile.Format{Role: tsfile.TimeColumn, Type: tsfile.Vector, Encoding: encoding.TS2Diff, Compression: compression.LZ4}

// A Series is one column of a device. Its format must be exact for any value.
type Series struct {
	Name   string
	Format tsfile.Format
}

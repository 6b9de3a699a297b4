package wal

import (
	"strconv"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/tsfile"
)

// A Column is a series or a table's column, as the server's schema had it.
//
//	columns:  i32 c,  c times column
//	column:   str name,  u8 data type,  u8 encoding,  u8 compression,  i32 k,  k times { str key,  str value }
type Column struct {
	Name []byte
	// Format has no role. Its encoding and compression may be ones that are not known.
	tsfile.Format
	// Digits is how many decimals its RLE or TS_2DIFF floats keep, or -1 if the server's setting decides.
	Digits int
}

const (
	leastColumnSize = 4 + 3 + 4
	digitsProperty  = "max_point_number"
)

// AppendColumns appends the columns of an Insert's ColumnBytes, of which their names are views.
func AppendColumns(dst []Column, data []byte) []Column {
	c := cursor{data: data}
	for range c.count(leastColumnSize) {
		dst = append(dst, c.column())
	}
	return dst
}

func (c *cursor) column() Column {
	column := Column{Name: c.str(), Digits: -1}
	column.Type = tsfile.DataType(c.u8())
	column.Encoding = encoding.Encoding(c.u8())
	column.Compression = compression.Method(c.u8())
	if len(column.Name) == 0 || !isValueType(column.Type) {
		c.failf("a column has the name %.80q and %v", column.Name, column.Type)
	}
	for range c.count(8) {
		key, value := c.str(), c.str()
		if string(key) != digitsProperty {
			continue
		}
		// The server falls back on its setting for anything but a natural number.
		digits, err := strconv.ParseInt(string(value), 10, 32)
		if err == nil && digits >= 0 {
			column.Digits = int(digits)
		}
	}
	return column
}

func isValueType(t tsfile.DataType) bool {
	return t <= tsfile.Text || tsfile.Timestamp <= t && t <= tsfile.Object
}

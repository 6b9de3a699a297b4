package tsfile

import (
	"bytes"
	"fmt"
	"slices"

	"tsload/internal/compression"
	"tsload/internal/encoding"
)

// A TableSchema names a table's columns. Its TAG columns, in order, are the segments of device ids.
//
//	vstr table name,  uvar columns,  each:
//	    istr name,  u8 data type,  u8 encoding,  u8 compression,
//	    i32 n,  n times { istr key, istr value },  i32 category
type TableSchema struct {
	Name    string
	Columns []ColumnSchema
}

// A ColumnSchema is one column of a table. Chunk headers, not the schema, say how data is encoded.
type ColumnSchema struct {
	Name        string
	Type        DataType
	Encoding    encoding.Encoding
	Compression compression.Method
	Category    Category
	properties  []byte // with their count, as stored; nil for none
}

// Category is the part that a column plays in its table.
type Category int32

// The categories, by their ids in a file.
const (
	Tag Category = iota
	Field
	Attribute
	Time
)

func (c Category) known() bool { return Tag <= c && c <= Time }

func (c Category) String() string {
	if !c.known() {
		return fmt.Sprintf("category %d", int32(c))
	}
	return [...]string{"TAG", "FIELD", "ATTRIBUTE", "TIME"}[c]
}

func (c *cursor) tableSchema() TableSchema {
	s := TableSchema{Name: string(c.vstr())}
	for range c.items(c.size(), 15) {
		column := ColumnSchema{Name: string(c.istr())}
		column.Type = DataType(c.u8())
		column.Encoding = encoding.Encoding(c.u8())
		column.Compression = compression.Method(c.u8())
		from := c.at
		for range 2 * c.items(int(c.i32()), 8) {
			n := c.i32()
			if n != -1 {
				c.bytes(int(n))
			}
		}
		if c.at > from+4 {
			column.properties = bytes.Clone(c.data[from:c.at])
		}
		column.Category = Category(c.i32())
		unknown := column.unknownID()
		if unknown != nil {
			c.failf("the column %q of table %q has the unknown %v", column.Name, s.Name, unknown)
		}
		s.Columns = append(s.Columns, column)
	}
	return s
}

// unknownID returns the first of the column's ids that Apache's libraries have no name for, or nil.
// They cannot open a file that has one, and a schema is copied to every output.
func (c *ColumnSchema) unknownID() fmt.Stringer {
	const unknownType = 7 // Apache's UNKNOWN, which no series can have
	switch {
	case !c.Type.known() && c.Type != unknownType:
		return c.Type
	case c.Encoding > encoding.Camel:
		return c.Encoding
	case c.Compression > compression.LZMA2:
		return c.Compression
	case !c.Category.known():
		return c.Category
	}
	return nil
}

func (s *TableSchema) appendTo(dst []byte) []byte {
	dst = appendSize(appendVstr(dst, s.Name), len(s.Columns))
	for _, column := range s.Columns {
		dst = append(appendIstr(dst, column.Name), byte(column.Type), byte(column.Encoding), byte(column.Compression))
		if column.properties == nil {
			dst = appendI32(dst, 0)
		}
		dst = appendI32(append(dst, column.properties...), int32(column.Category))
	}
	return dst
}

func (s *TableSchema) memory() int64 {
	const perSchema, perColumn = 96, 96
	return int64(perSchema + perColumn*len(s.Columns))
}

// IsForTree reports whether Apache's writer made the schema up for tree devices.
func (s *TableSchema) IsForTree() bool {
	return slices.ContainsFunc(s.Columns, func(c ColumnSchema) bool { return c.Name == "__level1" })
}

// Fits reports whether the schema has enough tags for the device, and each of its columns.
func (s *TableSchema) Fits(d *Device) bool {
	tags := 0
	fields := map[string]DataType{}
	for _, column := range s.Columns {
		if column.Category == Tag {
			tags++
		} else {
			fields[column.Name] = column.Type
		}
	}
	for _, series := range d.Columns() {
		if t, ok := fields[series.Name]; !ok || t != series.Type {
			return false
		}
	}
	return len(d.ID.Segments()) <= 1+tags
}

// Tags returns the names of the TAG columns, in the order of a device id's segments.
func (s *TableSchema) Tags() (names []string) {
	for _, column := range s.Columns {
		if column.Category == Tag {
			names = append(names, column.Name)
		}
	}
	return names
}

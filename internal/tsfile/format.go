// Package tsfile reads and writes the TsFile container, versions 3 and 4.
//
//	"TsFile"  u8 version
//	data area        chunk group headers and chunks (scan.go, chunk.go)
//	u8 0x02
//	index area       series records and index nodes (index.go)
//	file metadata    index roots, schemas, bloom filter, properties (footer.go)
//	i32 size of the file metadata
//	"TsFile"
//
// Fixed-size numbers are big-endian. A uvar is an unsigned 32-bit varint and an svar a zigzag one.
// A vstr is an svar length, -1 for null, and the bytes; an istr has an i32 length.
//
// A File yields its devices one at a time. A Reader turns their chunks into columns of pages, and
// decodes those. A ChunkWriter makes chunks of pages, and a Writer a file of chunks.
package tsfile

import (
	"fmt"

	"tsload/internal/encoding"
)

const (
	magic = "TsFile"
	// HeadSize is the offset of the data area.
	HeadSize = len(magic) + 1
	tailSize = 4 + len(magic)
)

// Version is the format version, byte 6 of a file.
type Version uint8

// The versions that IoTDB 1.x and 2.x write.
const (
	V3 Version = 3
	V4 Version = 4
)

// Limits on what a file may ask for. Apache's writers end a page at 10,000 points or 64 KiB, and
// an index of their usual degree holds four billion keys in four levels.
const (
	MaxPageSize   = 128 << 20
	MaxPagePoints = 1 << 22
	MaxIndexDepth = 32
	// MaxUndividedRows bounds a chunk that must be held whole, because its pages are out of step.
	MaxUndividedRows = 1 << 24
	// MaxHeaderSize bounds a chunk header or a device id, and so the length of names.
	MaxHeaderSize = 1 << 20
)

// DataType is the type of a series.
type DataType uint8

// The data types, by their ids in a file.
const (
	Boolean   DataType = 0
	Int32     DataType = 1
	Int64     DataType = 2
	Float     DataType = 3
	Double    DataType = 4
	Text      DataType = 5
	Vector    DataType = 6 // the time column of an aligned device
	Timestamp DataType = 8
	Date      DataType = 9
	Blob      DataType = 10
	String    DataType = 11
	Object    DataType = 12
)

var dataTypes = [256]struct {
	name string
	kind encoding.Kind
}{
	Boolean:   {"BOOLEAN", encoding.Bool},
	Int32:     {"INT32", encoding.Int32},
	Int64:     {"INT64", encoding.Int64},
	Float:     {"FLOAT", encoding.Float32},
	Double:    {"DOUBLE", encoding.Float64},
	Text:      {"TEXT", encoding.Bytes},
	Vector:    {"VECTOR", encoding.Int64},
	Timestamp: {"TIMESTAMP", encoding.Int64},
	Date:      {"DATE", encoding.Int32},
	Blob:      {"BLOB", encoding.Bytes},
	String:    {"STRING", encoding.Bytes},
	Object:    {"OBJECT", encoding.Bytes},
}

func (t DataType) known() bool { return dataTypes[t].name != "" }

// Kind returns how values of the type are held.
func (t DataType) Kind() encoding.Kind { return dataTypes[t].kind }

func (t DataType) String() string {
	if !t.known() {
		return fmt.Sprintf("data type %d", uint8(t))
	}
	return dataTypes[t].name
}

// Role is what a chunk holds. Its value is the high bits of the chunk's marker.
type Role uint8

// The roles of chunks and series.
const (
	NonAligned  Role = 0x00 // times and values
	TimeColumn  Role = 0x80 // the times of an aligned device
	ValueColumn Role = 0x40 // one column of an aligned device, with nulls
	roleMask         = 0xC0
)

func (r Role) String() string {
	switch r {
	case TimeColumn:
		return "time"
	case ValueColumn:
		return "value"
	default:
		return "non-aligned"
	}
}

// CommonEncoding returns an encoding that is exact for the type, and that every release reads.
func (t DataType) CommonEncoding() encoding.Encoding {
	switch t.Kind() {
	case encoding.Float32, encoding.Float64:
		return encoding.Gorilla
	case encoding.Int32, encoding.Int64:
		return encoding.TS2Diff
	default:
		return encoding.Plain
	}
}

package waltest

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/tsfile"
)

// An Entry is one for a Node to write.
type Entry struct {
	Type     byte
	Memtable int64
	// Form is 0 for a snapshot, which has neither that nor an index.
	Form int16
	// Index is the search index, which Node.Write sets.
	Index int64
	Body  []byte
}

// Bytes returns the entry as the log has it.
func (e Entry) Bytes() []byte {
	b := i64([]byte{e.Type}, e.Memtable)
	if e.Form != 0 {
		b = i64(binary.BigEndian.AppendUint16(b, uint16(e.Form)), e.Index)
	}
	return append(b, e.Body...)
}

// A Column is a series, or a table's column. The zero values give a PLAIN, uncompressed field.
type Column struct {
	Name        string
	Type        tsfile.DataType
	Encoding    encoding.Encoding
	Compression compression.Method
	Tag         bool
	Attribute   bool
	// Properties are keys and values in turn.
	Properties []string
}

// Tag returns a tag column.
func Tag(name string) Column { return Column{Name: name, Type: tsfile.String, Tag: true} }

// An Insert is rows of a tree device or of a table.
type Insert struct {
	// Target is a device's path, which starts with root., or else a table's name.
	Target  string
	Aligned bool
	Columns []Column
	Rows    []Row
}

// A Row has a value for each column: nil for null, a bool, an int, an int64, a float64, a string or Bits.
type Row struct {
	Time   int64
	Values []any
}

// Bits are those of a float.
type Bits int64

// At returns a row.
func At(time int64, values ...any) Row { return Row{time, values} }

// Points returns an insert of the INT64 series s of a device that is not aligned, from times and values in turn.
func Points(device string, timesAndValues ...int64) Insert {
	in := Insert{Target: device, Columns: []Column{{Name: "s", Type: tsfile.Int64}}}
	for pair := range slices.Chunk(timesAndValues, 2) {
		in.Rows = append(in.Rows, At(pair[0], pair[1]))
	}
	return in
}

func (in *Insert) isTable() bool { return !strings.HasPrefix(in.Target, "root.") }

func (in *Insert) form(tree, table int16) int16 {
	if in.isTable() {
		return table
	}
	return tree
}

// Rows returns an entry that has the inserts row by row: of type 4 for one row, and otherwise of type 8.
func Rows(memtable int64, inserts ...Insert) Entry {
	var body []byte
	n := 0
	for _, in := range inserts {
		for _, row := range in.Rows {
			body = in.appendRow(body, row)
			n++
		}
	}
	if n == 1 {
		return Entry{4, memtable, inserts[0].form(14, 2001), -1, body}
	}
	return Entry{8, memtable, inserts[0].form(15, 2002), -1, append(i32(nil, n), body...)}
}

func (in *Insert) appendRow(b []byte, row Row) []byte {
	b = appendColumns(str(i64(b, row.Time), in.Target), in.Columns)
	for i, c := range in.Columns {
		switch {
		case row.Values[i] != nil:
			b = appendValue(append(b, byte(c.Type)), c.Type, row.Values[i])
		case row.Time%2 == 0: // servers have both forms of null
			b = append(b, 0xFE)
		default:
			b = append(b, 0xFD, byte(c.Type))
		}
	}
	return in.appendEnd(b)
}

// Tablet returns an entry that has an insert column by column.
func Tablet(memtable int64, in Insert) Entry {
	b := i32(appendColumns(str(nil, in.Target), in.Columns), len(in.Rows))
	for _, row := range in.Rows {
		b = i64(b, row.Time)
	}
	anyNull := slices.ContainsFunc(in.Rows, func(r Row) bool { return slices.Contains(r.Values, nil) })
	b = flag(b, anyNull)
	for i := 0; anyNull && i < len(in.Columns); i++ {
		bitmap := make([]byte, len(in.Rows)/8+1)
		hasNull := false
		for k, row := range in.Rows {
			if row.Values[i] == nil {
				bitmap[k/8] |= 1 << (k % 8)
				hasNull = true
			}
		}
		b = flag(b, hasNull)
		if hasNull {
			b = append(b, bitmap...)
		}
	}
	for i, c := range in.Columns {
		for _, row := range in.Rows {
			b = appendValue(b, c.Type, row.Values[i])
		}
	}
	return Entry{5, memtable, in.form(13, 2000), -1, in.appendEnd(b)}
}

func (in *Insert) appendEnd(b []byte) []byte {
	b = flag(b, in.Aligned || in.isTable())
	for i := 0; in.isTable() && i < len(in.Columns); i++ {
		switch c := in.Columns[i]; {
		case c.Tag:
			b = append(b, 0)
		case c.Attribute:
			b = append(b, 1)
		default:
			b = append(b, 3)
		}
	}
	return b
}

// DeleteTree returns the deletion of some times, both ends included, from the series that a pattern matches.
func DeleteTree(memtable int64, pattern string, start, end int64) Entry {
	return Entry{6, memtable, 44, -1, i64(i64(str(i32(nil, 1), pattern), start), end)}
}

// A TableDeletion says what to delete from a table.
type TableDeletion struct {
	Table string
	// Tags has the values that devices must have, by the place of the tag from 1 on. A nil one is null.
	Tags map[int]any
	// Columns may be empty, for whole rows.
	Columns []string
}

// DeleteTable returns the deletion of some times, both ends included.
func DeleteTable(memtable int64, d TableDeletion, start, end int64) Entry {
	const and, segmentIs = 3, 2
	b := vstr(i64(i64(append(svar(nil, 1), 0), start), end), d.Table)
	b = svar(append(b, and), len(d.Tags))
	for _, place := range slices.Sorted(maps.Keys(d.Tags)) {
		b = svar(vstr(append(b, segmentIs), d.Tags[place]), place)
	}
	b = svar(b, len(d.Columns))
	for _, name := range d.Columns {
		b = vstr(b, name)
	}
	return Entry{11, memtable, 2003, -1, b}
}

// Separator returns the entry that ends a request under IoTConsensus.
func Separator() Entry { return Entry{9, -1, 97, -1, nil} }

func appendColumns(b []byte, columns []Column) []byte {
	b = i32(b, len(columns))
	for _, c := range columns {
		b = c.appendTo(b)
	}
	return b
}

func (c Column) appendTo(b []byte) []byte {
	b = i32(append(str(b, c.Name), byte(c.Type), byte(c.Encoding), byte(c.Compression)), len(c.Properties)/2)
	for _, text := range c.Properties {
		b = str(b, text)
	}
	return b
}

// appendValue gives a null a filler that is no zero, so that a reader which takes it shows.
func appendValue(b []byte, t tsfile.DataType, value any) []byte {
	var bits int64
	switch v := value.(type) {
	case nil:
		if t.Kind() == encoding.Bytes {
			return str(b, "?")
		}
		bits = 1
	case string:
		return str(b, v)
	case bool:
		return flag(b, v)
	case int:
		bits = int64(v)
	case int64:
		bits = v
	case Bits:
		bits = int64(v)
	case float64:
		bits = int64(math.Float64bits(v))
		if t == tsfile.Float {
			bits = int64(math.Float32bits(float32(v)))
		}
	default:
		panic(fmt.Sprintf("a value is of type %T", v))
	}
	switch t.Kind() {
	case encoding.Bool:
		return append(b, byte(bits))
	case encoding.Int32, encoding.Float32:
		return i32(b, int(bits))
	default:
		return i64(b, bits)
	}
}

func flag(b []byte, set bool) []byte {
	if set {
		return append(b, 1)
	}
	return append(b, 0)
}

func i32(b []byte, v int) []byte       { return binary.BigEndian.AppendUint32(b, uint32(v)) }
func i64(b []byte, v int64) []byte     { return binary.BigEndian.AppendUint64(b, uint64(v)) }
func str(b []byte, text string) []byte { return append(i32(b, len(text)), text...) }
func svar(b []byte, v int) []byte      { return binary.AppendVarint(b, int64(v)) }

// vstr takes a string, or nil for null.
func vstr(b []byte, value any) []byte {
	text, ok := value.(string)
	if !ok {
		return svar(b, -1)
	}
	return append(svar(b, len(text)), text...)
}

package wal

import (
	"bytes"
	"encoding/binary"
	"slices"

	"tsload/internal/encoding"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// An Insert is some rows, column by column, as views of the log's bytes. It is valid until the next.
//
//	row:     i64 time,  str target,  columns,
//	         for each column { u8 data type,  value } or 0xFE or { 0xFD,  u8 data type }     the last two are null
//	         bool aligned,  in a table a u8 category for each column
//
//	tablet:  str target,  columns,  i32 r,  r times i64 time,
//	         bool,  if set for each column { bool,  if set r/8+1 bytes of bitmap },
//	         for each column r values,  bool aligned,  categories as in a row
//
//	value:   1, 4 or 8 bytes, or a str
type Insert struct {
	// Target is the path of a tree device, or the name of a table.
	Target         []byte
	Table, Aligned bool
	// Tags are set only by a snapshot of a table, which has no columns for them. A nil one is null.
	Tags [][]byte
	// Columns are what AppendColumns makes of ColumnBytes.
	Columns     []Column
	ColumnBytes []byte
	// Categories has one for each column of a table. Without them every column is a Field.
	Categories []byte
	// Times has eight bytes for each row. They can be in any order, and repeat.
	Times []byte
	Cells []Cells
}

// The categories of a table's columns.
const (
	Tag       = 0
	Attribute = 1
	Field     = 3
)

// Cells are one column of an Insert.
type Cells struct {
	// Nulls has bit k%8 of byte k/8 set if row k is null, counted from the lowest. It may be nil.
	Nulls []byte
	// Values has one for each row, null or not. It is empty if all are null.
	Values []byte
}

// IsNull reports whether a row has no value.
func (c *Cells) IsNull(row int) bool {
	return len(c.Values) == 0 || c.Nulls != nil && c.Nulls[row/8]>>(row%8)&1 != 0
}

// Rows returns how many there are.
func (in *Insert) Rows() int { return len(in.Times) / 8 }

// Span returns the earliest and the latest of the times.
func (in *Insert) Span() timerange.Range {
	span := timerange.None
	for rest := in.Times; len(rest) >= 8; rest = rest[8:] {
		t := int64(binary.BigEndian.Uint64(rest))
		span = span.Union(timerange.Of(t, t))
	}
	return span
}

// Category returns that of a column.
func (in *Insert) Category(column int) byte {
	if len(in.Categories) == 0 {
		return Field
	}
	return in.Categories[column]
}

var kindWidths = [...]int{encoding.Bool: 1, encoding.Int32: 4, encoding.Float32: 4, encoding.Int64: 8, encoding.Float64: 8, encoding.Bytes: 0}

// Width returns the size of a value, or 0 for a byte string.
func Width(t tsfile.DataType) int { return kindWidths[t.Kind()] }

// CutString takes the first of some byte strings, which the parser has checked.
func CutString(values []byte) (first, rest []byte) {
	end := 4 + max(0, int(int32(binary.BigEndian.Uint32(values))))
	return values[4:end], values[end:]
}

const (
	nullCell      = 0xFE
	typedNullCell = 0xFD

	leastRowSize = 8 + 4 + 4 + 1
)

// A parser reads the inserts of entries, and reuses its memory.
type parser struct {
	cursor
	insert Insert
	// visit takes each insert. If it is nil they are only checked.
	visit func(*Insert) error
	// known is a copy of the columns that were read last, which the next insert mostly repeats.
	known        []byte
	knownColumns []Column
	lists        listBuffers
}

func (p *parser) row(table bool) {
	in := &p.insert
	in.Times = p.bytes(8)
	p.targetAndColumns(table)
	for i := range in.Columns {
		in.Cells[i] = Cells{}
		switch t := tsfile.DataType(p.u8()); {
		case t == nullCell:
		case t == typedNullCell:
			p.u8()
		case t == in.Columns[i].Type || isValueType(t) && t.Kind() == in.Columns[i].Type.Kind():
			in.Cells[i].Values = p.values(t, 1)
		default:
			p.failf("the %v column %q has a cell of %v", in.Columns[i].Type, in.Columns[i].Name, t)
		}
	}
	p.finishInsert()
}

func (p *parser) tablet(table bool) {
	in := &p.insert
	p.targetAndColumns(table)
	rows := p.count(8)
	in.Times = p.bytes(8 * rows)
	hasNulls := p.bool()
	for i := range in.Cells {
		in.Cells[i].Nulls = nil
		if hasNulls && p.bool() {
			in.Cells[i].Nulls = p.bytes(rows/8 + 1)
		}
	}
	for i := range in.Cells {
		in.Cells[i].Values = p.values(in.Columns[i].Type, rows)
	}
	p.finishInsert()
}

func (p *parser) targetAndColumns(table bool) {
	in := &p.insert
	in.Table = table
	in.Tags = nil
	in.Target = p.str()
	if !isTreePath(in.Target) && !table || len(in.Target) == 0 {
		p.failf("%.80q is no device and no table", in.Target)
	}
	if len(p.known) == 0 || !bytes.HasPrefix(p.data[p.at:], p.known) {
		p.learnColumns()
	}
	p.bytes(len(p.known))
	in.Columns = p.knownColumns
	in.ColumnBytes = p.known
	in.Cells = slices.Grow(in.Cells[:0], len(in.Columns))[:len(in.Columns)]
}

// isTreePath tells the path of a tree device, or its first segment, from the name of a table.
func isTreePath(path []byte) bool {
	return string(path) == "root" || bytes.HasPrefix(path, []byte("root."))
}

// learnColumns reads the columns at the cursor, and leaves it where it is.
func (p *parser) learnColumns() {
	from := p.at
	p.known = p.known[:0]
	p.knownColumns = p.knownColumns[:0]
	for range p.count(leastColumnSize) {
		p.column()
	}
	if p.err != nil {
		return
	}
	p.known = append(p.known, p.data[from:p.at]...)
	p.knownColumns = AppendColumns(p.knownColumns, p.known)
	p.at = from
}

func (c *cursor) values(t tsfile.DataType, n int) []byte {
	width := Width(t)
	if width > 0 {
		return c.bytes(width * n)
	}
	from := c.at
	for i := 0; i < n && c.err == nil; i++ {
		c.str()
	}
	return c.data[from:c.at]
}

func (p *parser) finishInsert() {
	in := &p.insert
	in.Aligned = p.bool() || in.Table
	in.Categories = nil
	if in.Table {
		in.Categories = p.bytes(len(in.Columns))
	}
	for i, category := range in.Categories {
		column := &in.Columns[i]
		if category > Field || category == Tag && Width(column.Type) != 0 {
			p.failf("the %v column %q has the category %d", column.Type, column.Name, category)
		}
	}
	p.emit()
}

func (p *parser) emit() {
	if p.visit != nil && p.err == nil {
		p.fail(p.visit(&p.insert))
	}
}

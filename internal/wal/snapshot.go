package wal

import (
	"bytes"
	"encoding/binary"
	"slices"

	"tsload/internal/tsfile"
)

// A snapshot is all of a memtable, in lists of rows of which the later win.
//
//	u8 marker,  52 bytes of counters,  i32 n,  n times device
//
//	device:   its id,  bool aligned,  then
//	          if not aligned:  i32 n,  n times { str name,  column,  lists }
//	          if aligned:      columns,  lists
//	id:       in type 3 a str;  in type 10 uvar n,  n times vstr segment
//	lists:    if old one list;  if new i32 k,  k+1 lists
//
//	list:          u8 data type,  i32 r,  r times { i64 time,  value,  if new bool deleted }
//	aligned list:  u8 6,  i32 w,  w times u8 data type,  i32 r,  r times i64 time,
//	               w times r times { value,  bool null },
//	               in type 10 { bool,  if set i32 n,  n bytes of bitmap of deleted rows }
//
// A list's data type says only how values are stored. It can lack the last columns.
const (
	oldLists  = 0x00
	noContent = 0x01
	newLists  = 0xFF

	snapshotCounters = 4 + 6*8
)

// listBuffers hold a list in the form of an Insert.
type listBuffers struct {
	columnBytes []byte
	columns     []Column
	segments    [][]byte
	times       []byte
	cells       []Cells
}

func (p *parser) snapshot(segmented bool) {
	marker := p.u8()
	if marker != oldLists && marker != newLists {
		if marker != noContent {
			p.failf("the snapshot has the unknown marker %#02x", marker)
		}
		return
	}
	isNew := marker == newLists
	p.bytes(snapshotCounters)
	for devices := p.count(6); devices > 0 && p.err == nil; devices-- {
		p.snapshotDevice(segmented)
		p.insert.Aligned = p.bool()
		if p.insert.Aligned {
			p.snapshotColumns(p.count(leastColumnSize))
			p.eachList(isNew, func() { p.alignedList(segmented) })
			continue
		}
		for series := p.count(4 + leastColumnSize); series > 0 && p.err == nil; series-- {
			p.str()
			p.snapshotColumns(1)
			p.eachList(isNew, func() { p.plainList(isNew) })
		}
	}
}

func (p *parser) snapshotDevice(segmented bool) {
	segments := p.lists.segments[:0]
	if segmented {
		for range p.fitting(p.uvar(), 1) {
			segments = append(segments, p.vstr())
		}
	} else {
		segments = append(segments, p.str())
	}
	p.lists.segments = segments
	if len(segments) == 0 || len(segments[0]) == 0 {
		p.failf("a device of the snapshot has no name")
		return
	}
	in := &p.insert
	in.Categories = nil
	in.Table = !isTreePath(segments[0])
	if in.Table {
		in.Target, in.Tags = segments[0], segments[1:]
	} else {
		in.Target, in.Tags = bytes.Join(segments, []byte(".")), nil
	}
}

func (p *parser) snapshotColumns(n int) {
	from := p.at
	for range n {
		p.column()
	}
	b := &p.lists
	b.columnBytes = append(binary.BigEndian.AppendUint32(b.columnBytes[:0], uint32(n)), p.data[from:p.at]...)
	b.columns = AppendColumns(b.columns[:0], b.columnBytes)
}

func (p *parser) eachList(isNew bool, list func()) {
	n := 1
	if isNew {
		n += p.count(5)
	}
	for ; n > 0 && p.err == nil; n-- {
		b := &p.lists
		b.times = b.times[:0]
		b.cells = slices.Grow(b.cells[:0], len(b.columns))[:len(b.columns)]
		for i := range b.cells {
			b.cells[i] = Cells{Nulls: b.cells[i].Nulls[:0], Values: b.cells[i].Values[:0]}
		}
		list()
		in := &p.insert
		in.Columns, in.ColumnBytes, in.Times = b.columns, b.columnBytes, b.times
		in.Cells = append(in.Cells[:0], b.cells...)
		p.emit()
	}
}

func (p *parser) plainList(isNew bool) {
	t := p.listType(p.u8(), 0)
	b := &p.lists
	for rows := p.count(9); rows > 0 && p.err == nil; rows-- {
		time, value := p.bytes(8), p.values(t, 1)
		deleted := isNew && p.bool()
		if p.visit != nil && !deleted {
			b.cells[0].add(len(b.times)/8, value, false)
			b.times = append(b.times, time...)
		}
	}
}

func (p *parser) alignedList(hasDeletedRows bool) {
	if tsfile.DataType(p.u8()) != tsfile.Vector {
		p.failf("an aligned device of the snapshot has a list of another kind")
	}
	types := p.bytes(p.count(1))
	rows := p.count(8)
	times := p.bytes(8 * rows)
	// The deleted rows come last, so the cells are stepped over first.
	cellsAt := p.at
	p.alignedCells(types, rows, nil)
	var deleted []byte
	if hasDeletedRows && p.bool() {
		deleted = p.bytes(p.count(1))
	}
	if p.visit == nil || p.err != nil {
		return
	}
	keep := func(row int) bool { return row/8 >= len(deleted) || deleted[row/8]>>(row%8)&1 == 0 }
	for row := range rows {
		if keep(row) {
			p.lists.times = append(p.lists.times, times[8*row:][:8]...)
		}
	}
	end := p.at
	p.at = cellsAt
	p.alignedCells(types, rows, keep)
	if p.err == nil {
		p.at = end
	}
}

// alignedCells takes the rows that keep accepts, and none if it is nil.
func (p *parser) alignedCells(types []byte, rows int, keep func(row int) bool) {
	for column := range types {
		t := p.listType(types[column], column)
		kept := 0
		for row := 0; row < rows && p.err == nil; row++ {
			value, null := p.values(t, 1), p.bool()
			if keep != nil && keep(row) {
				p.lists.cells[column].add(kept, value, null)
				kept++
			}
		}
	}
}

// listType checks the type of a list against its column only if the rows are wanted: a snapshot that is
// ignored need only be stepped over.
func (p *parser) listType(id byte, column int) tsfile.DataType {
	t := tsfile.DataType(id)
	columns := p.lists.columns
	switch {
	case !isValueType(t):
		p.failf("a list of the snapshot has %v", t)
	case p.visit != nil && (column >= len(columns) || columns[column].Type.Kind() != t.Kind()):
		p.failf("a list of %v in the snapshot does not fit the columns of %.80q", t, p.insert.Target)
	}
	return t
}

func (c *Cells) add(row int, value []byte, null bool) {
	if row%8 == 0 {
		c.Nulls = append(c.Nulls, 0)
	}
	if null {
		c.Nulls[row/8] |= 1 << (row % 8)
	}
	c.Values = append(c.Values, value...)
}

package waltest

import (
	"encoding/binary"
	"slices"

	"tsload/internal/tsfile"
)

// A SnapshotForm is one of the ways in which servers write a snapshot. The zero value is that of the latest.
type SnapshotForm struct {
	// Paths gives type 3, as 1.3 does, and otherwise it is type 10.
	Paths bool
	// OldLists gives a device one list, in which a series that is not aligned marks no row as deleted.
	OldLists bool
	// RowsPerList divides new lists, unless it is 0.
	RowsPerList int
	// Deleted says which rows are there but marked as deleted. It may be nil, and must be for a form that cannot mark them.
	Deleted func(Row) bool
}

// Snapshot returns the entry of a memtable that has these devices. The rows of an insert into a table must all
// have the same tags.
func Snapshot(memtable int64, form SnapshotForm, devices ...Insert) Entry {
	e := Entry{Type: 10, Memtable: memtable, Body: []byte{0xFF}}
	if form.Paths {
		e.Type = 3
	}
	if form.OldLists {
		e.Body[0] = 0
	}
	if form.Deleted == nil {
		form.Deleted = func(Row) bool { return false }
	}
	e.Body = i32(append(e.Body, make([]byte, 52)...), len(devices))
	for _, in := range devices {
		e.Body = form.appendDevice(e.Body, in)
	}
	return e
}

func (f SnapshotForm) appendDevice(b []byte, in Insert) []byte {
	var fields []int
	var columns []Column
	for i, c := range in.Columns {
		if !c.Tag && !c.Attribute {
			fields = append(fields, i)
			columns = append(columns, c)
		}
	}
	aligned := in.Aligned || in.isTable()
	b = flag(f.appendID(b, in), aligned)
	if aligned {
		return f.appendLists(appendColumns(b, columns), in.Rows, func(b []byte, rows []Row) []byte { return f.appendAligned(b, in, fields, rows) })
	}
	b = i32(b, len(columns))
	for i, c := range columns {
		filled := slices.DeleteFunc(slices.Clone(in.Rows), func(r Row) bool { return r.Values[i] == nil })
		b = f.appendLists(c.appendTo(str(b, c.Name)), filled, func(b []byte, rows []Row) []byte { return f.appendPlain(b, c.Type, i, rows) })
	}
	return b
}

func (f SnapshotForm) appendID(b []byte, in Insert) []byte {
	if f.Paths {
		return str(b, in.Target)
	}
	segments := []any{in.Target}
	if !in.isTable() {
		segments = nil
		for _, s := range tsfile.TreeDeviceID(in.Target, tsfile.V4).Segments() {
			segments = append(segments, *s)
		}
	}
	for i, c := range in.Columns {
		if c.Tag {
			segments = append(segments, in.Rows[0].Values[i])
		}
	}
	b = binary.AppendUvarint(b, uint64(len(segments)))
	for _, s := range segments {
		b = vstr(b, s)
	}
	return b
}

func (f SnapshotForm) appendLists(b []byte, rows []Row, list func([]byte, []Row) []byte) []byte {
	lists := [][]Row{rows}
	if !f.OldLists && f.RowsPerList > 0 && len(rows) > 0 {
		lists = slices.Collect(slices.Chunk(rows, f.RowsPerList))
	}
	if !f.OldLists {
		b = i32(b, len(lists)-1)
	}
	for _, rows := range lists {
		b = list(b, rows)
	}
	return b
}

func (f SnapshotForm) appendPlain(b []byte, t tsfile.DataType, column int, rows []Row) []byte {
	// The kinds are numbered like the types that they are stored as.
	b = i32(append(b, byte(t.Kind())), len(rows))
	for _, row := range rows {
		b = appendValue(i64(b, row.Time), t, row.Values[column])
		if !f.OldLists {
			b = flag(b, f.Deleted(row))
		}
	}
	return b
}

func (f SnapshotForm) appendAligned(b []byte, in Insert, fields []int, rows []Row) []byte {
	// A list from before its last columns were added lacks them.
	for len(fields) > 0 && !slices.ContainsFunc(rows, func(r Row) bool { return r.Values[fields[len(fields)-1]] != nil }) {
		fields = fields[:len(fields)-1]
	}
	b = i32(append(b, byte(tsfile.Vector)), len(fields))
	for _, i := range fields {
		b = append(b, byte(in.Columns[i].Type))
	}
	b = i32(b, len(rows))
	var deleted []byte
	for k, row := range rows {
		b = i64(b, row.Time)
		if f.Deleted(row) {
			deleted = append(deleted, make([]byte, k/8+1-len(deleted))...)
			deleted[k/8] |= 1 << (k % 8)
		}
	}
	for _, i := range fields {
		for _, row := range rows {
			b = flag(appendValue(b, in.Columns[i].Type, row.Values[i]), row.Values[i] == nil)
		}
	}
	if !f.Paths {
		b = flag(b, deleted != nil)
	}
	if !f.Paths && deleted != nil {
		b = append(i32(b, len(deleted)), deleted...)
	}
	return b
}

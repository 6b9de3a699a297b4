package recovery

import (
	"encoding/binary"

	"tsload/internal/wal"
)

// A record is some rows of one device, on their way from a sorter to a builder.
//
//	record:  uvar size of the layout,  uvar size of the body,  layout,  body
//	layout:  u8 flags,  uvar n,  n categories,  the columns as the log has them
//	body:    uvar slot of the memtable,  uvar moment,  uvar rows,  times,  cells of each field
//	cells:   u8 state,  if someNull a bitmap,  unless allNull { for byte strings uvar size,  values }
//
// An empty layout is that of the device's record before. Times, bitmaps and values are as in a wal.Insert.
// Records never leave the process, so they are read without checks.
const (
	alignedFlag = 1 << iota
	tableFlag
)

const (
	allNull = iota
	noneNull
	someNull
)

// longestRecordHead is that of the two sizes.
const longestRecordHead = 2 * binary.MaxVarintLen64

func appendLayout(dst []byte, in *wal.Insert) []byte {
	var flags byte
	if in.Aligned {
		flags |= alignedFlag
	}
	if in.Table {
		flags |= tableFlag
	}
	dst = binary.AppendUvarint(append(dst, flags), uint64(len(in.Categories)))
	return append(append(dst, in.Categories...), in.ColumnBytes...)
}

// readLayout fills in the fields of an insert that a layout has.
func readLayout(in *wal.Insert, layout []byte) {
	in.Aligned = layout[0]&alignedFlag != 0
	in.Table = layout[0]&tableFlag != 0
	n, rest := cutUvarint(layout[1:])
	in.Categories = rest[:n]
	in.Columns = wal.AppendColumns(in.Columns[:0], rest[n:])
}

func cutUvarint(data []byte) (int64, []byte) {
	if data[0] < 0x80 {
		return int64(data[0]), data[1:]
	}
	v, n := binary.Uvarint(data)
	return int64(v), data[n:]
}

// appendCells writes the rows of a column from a row on, whose values are given.
func appendCells(dst []byte, cells *wal.Cells, from, rows int, values []byte, width int) []byte {
	switch {
	case len(values) == 0:
		return append(dst, allNull)
	case cells.Nulls == nil:
		dst = append(dst, noneNull)
	default:
		dst = appendBits(append(dst, someNull), cells.Nulls, from, rows)
	}
	if width == 0 {
		dst = binary.AppendUvarint(dst, uint64(len(values)))
	}
	return append(dst, values...)
}

// appendBits writes n bits of a bitmap from one on. The spare bits of the last byte can be anything.
func appendBits(dst, bitmap []byte, from, n int) []byte {
	bitmap = bitmap[from/8:]
	shift := from % 8
	if shift == 0 {
		return append(dst, bitmap[:(n+7)/8]...)
	}
	for i := range (n + 7) / 8 {
		b := bitmap[i] >> shift
		if i+1 < len(bitmap) {
			b |= bitmap[i+1] << (8 - shift)
		}
		dst = append(dst, b)
	}
	return dst
}

func cutCells(body []byte, rows, width int) (cells wal.Cells, rest []byte) {
	state, rest := body[0], body[1:]
	if state == allNull {
		return cells, rest
	}
	if state == someNull {
		cells.Nulls, rest = rest[:(rows+7)/8], rest[(rows+7)/8:]
	}
	size := int64(rows * width)
	if width == 0 {
		size, rest = cutUvarint(rest)
	}
	cells.Values = rest[:size]
	return cells, rest[size:]
}

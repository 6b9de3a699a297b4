package iotdbtest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"tsload/internal/iotdb/wire"
	"tsload/internal/tsfile"
)

// blockRows is where a server ends a block.
const blockRows = 1000

// A result is the answer to a statement.
type result struct {
	names []string
	types []tsfile.DataType
	rows  []row
}

// A row has a time only in a tree query of points.
type row struct {
	time  int64
	cells []cell
}

// A cell is a value. The zero cell is null.
type cell struct {
	tsfile.Value
	dataType tsfile.DataType
	present  bool
}

func textCell(text string) cell {
	return cell{Value: tsfile.Value{Bytes: []byte(text)}, dataType: tsfile.Text, present: true}
}

func integerCell(n int64) cell {
	return cell{Value: tsfile.Value{Bits: n}, dataType: tsfile.Int64, present: true}
}

// compare orders two texts or two numbers, with null last.
func (c cell) compare(other cell) int {
	switch {
	case !c.present && !other.present:
		return 0
	case !c.present:
		return 1
	case !other.present:
		return -1
	case c.isFloat() || other.isFloat():
		return cmp.Compare(c.dataType.Number(c.Value), other.dataType.Number(other.Value))
	}
	return cmp.Or(cmp.Compare(c.Bits, other.Bits), bytes.Compare(c.Bytes, other.Bytes))
}

func (c cell) isFloat() bool { return c.dataType == tsfile.Float || c.dataType == tsfile.Double }

func (r *result) addColumn(name string, t tsfile.DataType) {
	r.names = append(r.names, name)
	r.types = append(r.types, t)
}

func (r *result) addRow(cells ...cell) { r.rows = append(r.rows, row{cells: cells}) }

func textResult(names []string, rows [][]string) result {
	var r result
	for _, name := range names {
		r.addColumn(name, tsfile.Text)
	}
	for _, texts := range rows {
		var cells []cell
		for _, text := range texts {
			cells = append(cells, textCell(text))
		}
		r.addRow(cells...)
	}
	return r
}

// takeBlocks removes up to n rows, and returns them encoded.
func (r *result) takeBlocks(n int) (blocks wire.List) {
	n = min(n, len(r.rows))
	for rows := range slices.Chunk(r.rows[:n], blockRows) {
		blocks = append(blocks, encodeBlock(r.types, rows))
	}
	r.rows = r.rows[n:]
	return blocks
}

// The encodings of a block's columns.
const (
	encodingBits byte = iota
	encodingI32
	encodingI64
	encodingBytes
)

func encodingOf(t tsfile.DataType) byte {
	switch t {
	case tsfile.Boolean:
		return encodingBits
	case tsfile.Int32, tsfile.Date, tsfile.Float:
		return encodingI32
	case tsfile.Int64, tsfile.Timestamp, tsfile.Double:
		return encodingI64
	}
	return encodingBytes
}

// encodeBlock writes the layout that iotdb.Block describes.
func encodeBlock(types []tsfile.DataType, rows []row) []byte {
	block := binary.BigEndian.AppendUint32(nil, uint32(len(types)))
	for _, t := range types {
		block = append(block, byte(t))
	}
	block = binary.BigEndian.AppendUint32(block, uint32(len(rows)))
	block = append(block, encodingI64)
	for _, t := range types {
		block = append(block, encodingOf(t))
	}
	column := make([]cell, len(rows))
	for i, r := range rows {
		column[i] = integerCell(r.time)
	}
	block = appendColumn(block, encodingI64, column)
	for k, t := range types {
		for i, r := range rows {
			column[i] = r.cells[k]
		}
		block = appendColumn(block, encodingOf(t), column)
	}
	return block
}

func appendColumn(block []byte, encoding byte, cells []cell) []byte {
	isNull := func(c cell) bool { return !c.present }
	if slices.ContainsFunc(cells, isNull) {
		block = append(block, 1)
		block = append(block, bitmapOf(cells, isNull)...)
	} else {
		block = append(block, 0)
	}
	if encoding == encodingBits {
		return append(block, bitmapOf(cells, func(c cell) bool { return c.Bits != 0 })...)
	}
	for _, c := range cells {
		switch {
		case !c.present:
		case encoding == encodingI32:
			block = binary.BigEndian.AppendUint32(block, uint32(c.Bits))
		case encoding == encodingI64:
			block = binary.BigEndian.AppendUint64(block, uint64(c.Bits))
		default:
			block = binary.BigEndian.AppendUint32(block, uint32(len(c.Bytes)))
			block = append(block, c.Bytes...)
		}
	}
	return block
}

func bitmapOf(cells []cell, isSet func(cell) bool) tsfile.Bitmap {
	bitmap := make(tsfile.Bitmap, (len(cells)+7)/8)
	for i, c := range cells {
		if isSet(c) {
			bitmap.Set(i)
		}
	}
	return bitmap
}

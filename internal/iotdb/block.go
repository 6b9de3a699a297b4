package iotdb

import (
	"encoding/binary"
	"errors"
	"fmt"

	"tsload/internal/tsfile"
)

// maxCells bounds the memory of a block, whose rows can take a bit each on the wire. Servers end a
// block at 1,000 rows or 128 KiB.
const maxCells = 1 << 24

// A Block is some rows of a result:
//
//	block:   i32 n,  n u8 data types,  i32 rows,  n+1 u8 encodings,  the time column,  n columns
//	column:  u8 may have nulls,  if so a bitmap that is set for null,  the values
//
// The values depend on the column's encoding:
//
//	0  a bitmap of all rows
//	1  an i32 for each row that is not null
//	2  an i64 for each
//	3  an i32 size and the bytes for each
//
// A column of encoding 4 is instead a u8 encoding, and then a column of one row that stands for all.
type Block struct {
	Rows int
	// Time means something only for a tree query of points.
	Time    Column
	Columns []Column
}

// A Column is one column of a block.
type Column struct {
	constant bool          // row 0 stands for all
	nulls    tsfile.Bitmap // nil if there are none
	bits     []int64       // by row, unless the column has texts
	texts    [][]byte
}

// At returns the value in a row, as a file would hold it, or false if it is null.
func (c *Column) At(row int) (v tsfile.Value, ok bool) {
	if c.constant {
		row = 0
	}
	switch {
	case c.nulls != nil && c.nulls.Has(row):
		return v, false
	case c.texts != nil:
		return tsfile.Value{Bytes: c.texts[row]}, true
	default:
		return tsfile.Value{Bits: c.bits[row]}, true
	}
}

const (
	encodingBits = iota
	encodingI32
	encodingI64
	encodingBytes
	encodingConstant
)

var errCutShort = errors.New("it is cut short")

// A blockReader remembers its first error, after which it yields nothing.
type blockReader struct {
	data []byte
	err  error
}

func (r *blockReader) take(n int) []byte {
	if r.err == nil && (n < 0 || n > len(r.data)) {
		r.err = errCutShort
	}
	if r.err != nil {
		return nil
	}
	taken := r.data[:n:n]
	r.data = r.data[n:]
	return taken
}

func (r *blockReader) u8() byte {
	b := r.take(1)
	if r.err != nil {
		return 0
	}
	return b[0]
}

func (r *blockReader) i32() int {
	b := r.take(4)
	if r.err != nil {
		return 0
	}
	return int(int32(binary.BigEndian.Uint32(b)))
}

func (r *blockReader) i64() int64 {
	b := r.take(8)
	if r.err != nil {
		return 0
	}
	return int64(binary.BigEndian.Uint64(b))
}

func parseBlock(data []byte) (*Block, error) {
	r := blockReader{data: data}
	dataTypes := r.take(r.i32())
	n := len(dataTypes)
	b := &Block{Rows: r.i32()}
	encodings := r.take(n + 1)
	if b.Rows < 0 || b.Rows > maxCells/(n+1) {
		return nil, fmt.Errorf("it claims %d rows of %d columns", b.Rows, n)
	}
	for i := 0; i < len(encodings) && r.err == nil; i++ {
		c := r.column(encodings[i], b.Rows)
		if i == 0 {
			b.Time = c
		} else {
			b.Columns = append(b.Columns, c)
		}
	}
	if r.err == nil && len(r.data) > 0 {
		return nil, fmt.Errorf("%d unknown bytes follow it", len(r.data))
	}
	return b, r.err
}

func (r *blockReader) column(encoding byte, rows int) (c Column) {
	if encoding == encodingConstant {
		c.constant = true
		encoding = r.u8()
		rows = 1
	}
	present := rows
	mayHaveNulls := r.u8() != 0
	if mayHaveNulls {
		c.nulls = r.take((rows + 7) / 8)
		if r.err == nil && rows > 0 {
			present -= c.nulls.Count(0, rows)
		}
	}
	var flags tsfile.Bitmap
	switch {
	case r.err != nil:
	case encoding == encodingBits:
		flags = r.take((rows + 7) / 8)
	case encoding > encodingBytes:
		r.err = fmt.Errorf("a column has the unknown encoding %d", encoding)
	case present > len(r.data)/4: // each takes four bytes or more; this refuses a false count before it is allocated
		r.err = errCutShort
	}
	if r.err != nil {
		return c
	}
	if encoding == encodingBytes {
		c.texts = make([][]byte, rows)
	} else {
		c.bits = make([]int64, rows)
	}
	for row := range rows {
		switch {
		case c.nulls != nil && c.nulls.Has(row):
		case encoding == encodingI64:
			c.bits[row] = r.i64()
		case encoding == encodingI32:
			c.bits[row] = int64(r.i32())
		case encoding == encodingBytes:
			c.texts[row] = r.take(r.i32())
		case flags.Has(row):
			c.bits[row] = 1
		}
	}
	return c
}

package readback

import (
	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
)

// sliceBytes is about the memory of a slice. Each slice reads the chunks at its ends again.
const sliceBytes = 16 << 20

// A slice is consecutive rows that the server returned.
type slice struct {
	times   []int64
	columns []column
	size    int
}

type column struct {
	name     string
	typeName string
	cells    []cell
	bits     []int64
	texts    [][]byte // for each row, or empty until the first byte string
}

type cell uint8

const (
	null cell = iota
	unclaimed
	claimed // by the point that wins at its time
)

func newSlice(names []string) *slice {
	s := &slice{columns: make([]column, len(names))}
	for i, name := range names {
		s.columns[i].name = name
	}
	return s
}

func (s *slice) full() bool { return s.size >= sliceBytes }

func (s *slice) reset() {
	s.times, s.size = s.times[:0], 0
	for i := range s.columns {
		c := &s.columns[i]
		c.cells, c.bits, c.texts = c.cells[:0], c.bits[:0], nil
	}
}

// add appends the rows of a block from first up to end.
func (s *slice) add(r *reply, first, end int) {
	for row := first; row < end; row++ {
		s.times = append(s.times, r.timeAt(row))
	}
	n := end - first
	s.size += n * (8 + 9*len(s.columns))
	for i := range s.columns {
		c := &s.columns[i]
		from := len(c.cells)
		c.cells, c.bits = append(c.cells, make([]cell, n)...), append(c.bits, make([]int64, n)...)
		if at, ok := r.columns[c.name]; ok {
			c.typeName = r.header.Types[at]
			s.size += c.fill(from, &r.block.Columns[at], first)
		} else if c.name == "" {
			c.typeName = tsfile.Vector.String()
			for row := from; row < len(c.cells); row++ {
				c.cells[row] = unclaimed
			}
		}
	}
}

// fill sets the rows that were added last, and returns the memory of their byte strings.
func (c *column) fill(from int, values *iotdb.Column, first int) (size int) {
	for row := from; row < len(c.cells); row++ {
		v, ok := values.At(first + row - from)
		if !ok {
			continue
		}
		if c.cells[row], c.bits[row] = unclaimed, v.Bits; len(v.Bytes) > 0 {
			gap := row - len(c.texts)
			c.texts, size = append(append(c.texts, make([][]byte, gap)...), v.Bytes), size+24*(gap+1)+len(v.Bytes)
		}
	}
	return size
}

func (c *column) value(row int) tsfile.Value {
	if row < len(c.texts) {
		return tsfile.Value{Bits: c.bits[row], Bytes: c.texts[row]}
	}
	return tsfile.Value{Bits: c.bits[row]}
}

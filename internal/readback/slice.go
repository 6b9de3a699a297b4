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

// A column has an element for each row, except that texts ends at the last byte string.
type column struct {
	name     string
	typeName string
	present  []bool
	bits     []int64
	texts    [][]byte
}

func newSlice(names []string) *slice {
	s := &slice{columns: make([]column, len(names))}
	for i, name := range names {
		s.columns[i].name = name
	}
	return s
}

func (s *slice) full() bool { return s.size >= sliceBytes }

func (s *slice) reset() {
	s.times = s.times[:0]
	s.size = 0
	for i, c := range s.columns {
		s.columns[i] = column{name: c.name, present: c.present[:0], bits: c.bits[:0]}
	}
}

// add appends the rows of a block from first up to end, and returns the memory that they take.
func (s *slice) add(r *reply, first, end int) (size int) {
	for row := first; row < end; row++ {
		s.times = append(s.times, r.timeAt(row))
	}
	n := end - first
	size = n * (8 + 9*len(s.columns))
	for i := range s.columns {
		c := &s.columns[i]
		from := len(c.present)
		c.present = append(c.present, make([]bool, n)...)
		c.bits = append(c.bits, make([]int64, n)...)
		if at, ok := r.columns[c.name]; ok {
			c.typeName = r.header.Types[at]
			size += c.fill(from, &r.block.Columns[at], first)
		} else if c.name == "" {
			c.typeName = tsfile.Vector.String()
			for row := from; row < len(c.present); row++ {
				c.present[row] = true
			}
		}
	}
	s.size += size
	return size
}

// fill sets the rows that were added last, and returns the memory of their byte strings.
func (c *column) fill(from int, values *iotdb.Column, first int) (size int) {
	for row := from; row < len(c.present); row++ {
		v, ok := values.At(first + row - from)
		if !ok {
			continue
		}
		c.present[row] = true
		c.bits[row] = v.Bits
		if len(v.Bytes) > 0 {
			added := row + 1 - len(c.texts)
			c.texts = append(c.texts, make([][]byte, added)...)
			c.texts[row] = v.Bytes
			size += 24*added + len(v.Bytes)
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

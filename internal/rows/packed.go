package rows

import (
	"slices"

	"tsload/internal/encoding"
	"tsload/internal/tsfile"
)

// Packed rows are a batch of one device in which a null cell takes only a bit.
type Packed struct {
	// Times rise strictly.
	Times   []int64
	Columns []PackedColumn
}

// A PackedColumn has one bit for each row, and a value for each bit that is set.
type PackedColumn struct {
	Name    string
	Type    tsfile.DataType
	Present tsfile.Bitmap
	// Values are as encoding.Stream holds them. Byte strings are in Data.
	Values []int64
	Data   []byte
}

// Points counts the values.
func (p *Packed) Points() (n int64) {
	for i := range p.Columns {
		n += int64(len(p.Columns[i].Values))
	}
	return n
}

// DropEmptyRows removes the rows that have only nulls.
func (p *Packed) DropEmptyRows() {
	height := len(p.Times)
	filled := tsfile.Bitmap(nil).Grown(height)
	for i := range p.Columns {
		if len(p.Columns[i].Values) == height {
			return
		}
		filled.Merge(0, p.Columns[i].Present, 0, height)
	}
	if filled.Count(0, height) == height {
		return
	}
	var kept []int
	for row, t := range p.Times {
		if filled.Has(row) {
			p.Times[len(kept)] = t
			kept = append(kept, row)
		}
	}
	p.Times = p.Times[:len(kept)]
	var before tsfile.Bitmap
	for i := range p.Columns {
		c := &p.Columns[i]
		before = append(before[:0], c.Present...)
		c.Present = c.Present[:0].Grown(len(kept))
		for row, oldRow := range kept {
			if before.Has(oldRow) {
				c.Present.Set(row)
			}
		}
	}
}

// An Arena is the memory of any number of packed batches. The zero value is ready. Assigning an earlier
// copy of it frees what was packed since.
type Arena struct {
	numbers []int64
	bytes   []byte
}

// Reset frees all batches, and makes room for about that many times and values.
func (a *Arena) Reset(numbers int) {
	a.numbers = slices.Grow(a.numbers[:0], numbers)
	a.bytes = a.bytes[:0]
}

// Size returns the bytes in use.
func (a *Arena) Size() int64 { return int64(8*len(a.numbers) + len(a.bytes)) }

// Times returns a copy of a batch's times.
func (a *Arena) Times(times []int64) []int64 { return keep(&a.numbers, times) }

// Pack returns a copy of a column that has that many rows.
func (a *Arena) Pack(c *Column, height int) PackedColumn {
	packed := PackedColumn{Name: c.Name, Type: c.Type, Present: keep(&a.bytes, c.Present)}
	if c.Type.Kind() == encoding.Bytes {
		packed.Data = keep(&a.bytes, c.Data)
	}
	if c.Present.Count(0, height) == height {
		packed.Values = keep(&a.numbers, c.Values)
		return packed
	}
	from := len(a.numbers)
	a.numbers = c.Present.Select(a.numbers, c.Values)
	packed.Values = slices.Clip(a.numbers[from:])
	return packed
}

// keep appends items to a store, and returns them there.
func keep[T any](store *[]T, items []T) []T {
	from := len(*store)
	*store = append(*store, items...)
	return slices.Clip((*store)[from:])
}

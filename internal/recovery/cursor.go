package recovery

import (
	"math"
	"slices"
	"sort"

	"tsload/internal/encoding"
	"tsload/internal/spill"
)

// A cursor goes through the points of a series in time order. They are in memory, or else in blocks, of which it
// holds nothing. It remembers its first failure.
type cursor struct {
	text   bool
	memory points

	file   *spill.Scratch
	blocks []block
	// taken is how many points of the first block are behind it.
	taken int64
	err   error
}

func (c *cursor) isDone() bool { return len(c.memory.times) == 0 && len(c.blocks) == 0 }

// bound returns the latest time up to which there are no more than that many points and bytes of text. There is
// always one point, unless the cursor is done.
func (c *cursor) bound(points, bytes int64) int64 {
	if c.file == nil {
		return c.boundInMemory(points, bytes)
	}
	until := int64(math.MaxInt64)
	from := c.taken
	for i := range c.blocks {
		b := &c.blocks[i]
		n := min(points, b.points-from)
		if c.text && n > 0 {
			start := int64(0)
			if from > 0 {
				start = textStart(c.number(b.valuesAt(), from))
			}
			if b.dataSize-start > bytes {
				n = search(n, func(k int64) bool { return textEnd(c.number(b.valuesAt(), from+k))-start > bytes })
			}
			bytes -= b.dataSize - start
		}
		switch {
		case n == b.points-from:
			until = b.last
		case n == 0 && i > 0:
			return until
		default:
			return c.number(b.timesAt(), from+max(n, 1)-1)
		}
		points -= n
		from = 0
	}
	return math.MaxInt64
}

func (c *cursor) boundInMemory(points, bytes int64) int64 {
	m := &c.memory
	n := min(points, int64(len(m.times)))
	if c.text && n > 0 {
		start := textStart(m.values[0])
		n = search(n, func(k int64) bool { return textEnd(m.values[k])-start > bytes })
	}
	if n == int64(len(m.times)) {
		return math.MaxInt64
	}
	return m.times[max(n, 1)-1]
}

func search(n int64, isPast func(int64) bool) int64 {
	return int64(sort.Search(int(n), func(i int) bool { return isPast(int64(i)) }))
}

// number reads one of an array in the file.
func (c *cursor) number(array, i int64) int64 {
	var number [1]int64
	c.read(bytesOf(number[:]), array+8*i)
	return number[0]
}

func (c *cursor) read(dst []byte, at int64) {
	if c.err == nil && len(dst) > 0 {
		_, c.err = c.file.ReadAt(dst, at)
	}
}

// take returns the points up to a time, as a view of the memory or in spare.
func (c *cursor) take(until int64, spare *points) points {
	if c.file != nil {
		spare.reset()
		c.appendUntil(spare, until)
		return *spare
	}
	m := &c.memory
	n := search(int64(len(m.times)), func(i int64) bool { return m.times[i] > until })
	values := min(n, int64(len(m.values)))
	taken := points{m.times[:n], m.values[:values], m.data}
	m.times, m.values = m.times[n:], m.values[values:]
	return taken
}

// appendUntil takes the points of the blocks up to a time.
func (c *cursor) appendUntil(dst *points, until int64) {
	for len(c.blocks) > 0 && c.blocks[0].first <= until && c.err == nil {
		b := &c.blocks[0]
		n := b.points - c.taken
		if b.last > until {
			n = search(n, func(k int64) bool { return c.number(b.timesAt(), c.taken+k) > until })
		}
		c.appendPoints(dst, b, n)
		c.taken += n
		if c.taken < b.points {
			b.first = c.number(b.timesAt(), c.taken)
			return
		}
		c.blocks, c.taken = c.blocks[1:], 0
	}
}

func (c *cursor) appendPoints(dst *points, b *block, n int64) {
	c.read(bytesOf(extend(&dst.times, n)), b.timesAt()+8*c.taken)
	if b.valuesSize == 0 || n == 0 {
		return
	}
	values := extend(&dst.values, n)
	c.read(bytesOf(values), b.valuesAt()+8*c.taken)
	if !c.text || c.err != nil {
		return
	}
	start, end := textStart(values[0]), textEnd(values[n-1])
	shift := encoding.Ref(len(dst.data), 0) - encoding.Ref(int(start), 0)
	for i := range values {
		values[i] += shift
	}
	c.read(extend(&dst.data, end-start), b.dataAt()+start)
}

// extend adds n items to a slice, and returns those.
func extend[T any](s *[]T, n int64) []T {
	from := len(*s)
	*s = slices.Grow(*s, int(n))[:from+int(n)]
	return (*s)[from:]
}

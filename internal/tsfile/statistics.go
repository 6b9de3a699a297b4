package tsfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"

	"tsload/internal/timerange"
)

// Statistics describe the non-null points of a page, a chunk or a series, as stored:
//
//	uvar count,  i64 start,  i64 end,  then by type
//	BOOLEAN            first, last u8;  sum i64
//	INT32, DATE        min, max, first, last i32;  sum i64
//	INT64, TIMESTAMP   min, max, first, last i64;  sum f64
//	FLOAT              min, max, first, last f32;  sum f64
//	DOUBLE             min, max, first, last f64;  sum f64
//	TEXT               first, last istr
//	STRING             first, last, min, max istr
//	the others         nothing
//
// The part that depends on the type stays a view of the bytes read; a Summary opens it.
type Statistics struct {
	Count      int64
	Start, End int64 // both included
	values     []byte
}

// NoStatistics returns the statistics of no points.
func NoStatistics(t DataType) Statistics {
	var zeros [40]byte
	c := cursor{data: zeros[:]}
	c.skipStatisticsValues(t)
	return Statistics{Start: math.MaxInt64, End: math.MinInt64, values: noValues[:c.at]}
}

var noValues [40]byte

func (c *cursor) statistics(t DataType) Statistics {
	s := Statistics{Count: int64(c.size()), Start: c.i64(), End: c.i64()}
	from := c.at
	c.skipStatisticsValues(t)
	s.values = c.data[from:c.at]
	return s
}

// checkEnds is apart from reading, because an old writer's chunks can have such statistics and yet be whole.
func (s *Statistics) checkEnds() error {
	if s.Count > 0 && s.Start > s.End {
		return fmt.Errorf("its statistics start at %d and end at %d", s.Start, s.End)
	}
	return nil
}

func (c *cursor) skipStatisticsValues(t DataType) {
	c.bytes(max(t.valuesSize(), 0))
	for range t.TextsInStatistics() {
		c.istr()
	}
}

// valuesSize returns that of the part of statistics that depends on the type, or -1 if that varies.
func (t DataType) valuesSize() int {
	switch t {
	case Boolean:
		return 10
	case Int32, Date, Float:
		return 24
	case Int64, Timestamp, Double:
		return 40
	case String, Text:
		return -1
	}
	return 0
}

// TextsInStatistics returns how many values of any length the statistics of the type have.
func (t DataType) TextsInStatistics() int {
	switch t {
	case String:
		return 4
	case Text:
		return 2
	}
	return 0
}

func (s Statistics) withoutValues() Statistics {
	s.values = nil
	return s
}

// join returns the count and the times of two statistics together.
func (s Statistics) join(other Statistics) Statistics {
	switch {
	case other.Count == 0:
		return s.withoutValues()
	case s.Count == 0:
		return other.withoutValues()
	}
	return Statistics{Count: s.Count + other.Count, Start: min(s.Start, other.Start), End: max(s.End, other.End)}
}

func (s Statistics) appendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(s.Count))
	return append(appendI64(appendI64(dst, s.Start), s.End), s.values...)
}

// Summary opens the statistics of a page or a column of type t. Those of the index may lack their values; see Series.
func (s Statistics) Summary(t DataType) Summary {
	if s.values == nil && s.Count > 0 && t.valuesSize() != 0 {
		// Going on would put zeros in the statistics of an output.
		panic("tsfile: the values of these statistics have not been read")
	}
	m := Summary{Type: t, Count: s.Count, Start: s.Start, End: s.End}
	c := cursor{data: s.values}
	switch t {
	case Boolean:
		m.First.Bits, m.Last.Bits = truth(c.u8()), truth(c.u8())
		m.IntSum = c.i64()
	case Int32, Date, Float:
		m.Min.Bits, m.Max.Bits = int64(c.i32()), int64(c.i32())
		m.First.Bits, m.Last.Bits = int64(c.i32()), int64(c.i32())
		sum := c.i64()
		if t == Float {
			m.Sum = math.Float64frombits(uint64(sum))
		} else {
			m.IntSum = sum
		}
	case Int64, Timestamp, Double:
		m.Min.Bits, m.Max.Bits = c.i64(), c.i64()
		m.First.Bits, m.Last.Bits = c.i64(), c.i64()
		m.Sum = math.Float64frombits(uint64(c.i64()))
	case Text:
		m.First.Bytes, m.Last.Bytes = c.istr(), c.istr()
	case String:
		m.First.Bytes, m.Last.Bytes = c.istr(), c.istr()
		m.Min.Bytes, m.Max.Bytes = c.istr(), c.istr()
	}
	return m
}

func truth(b byte) int64 {
	if b == 1 {
		return 1
	}
	return 0
}

// Store appends the summary's values to arena, and returns statistics that view them there.
func (m *Summary) Store(arena []byte) (Statistics, []byte) {
	if m.Count == 0 {
		return NoStatistics(m.Type), arena
	}
	from := len(arena)
	sum := int64(math.Float64bits(m.Sum))
	if math.IsNaN(m.Sum) {
		sum = 0x7FF8 << 48 // which NaN an addition gives depends on the processor
	}
	switch m.Type {
	case Boolean:
		arena = appendI64(append(arena, byte(m.First.Bits), byte(m.Last.Bits)), m.IntSum)
	case Int32, Date, Float:
		for _, v := range [...]int64{m.Min.Bits, m.Max.Bits, m.First.Bits, m.Last.Bits} {
			arena = appendI32(arena, int32(v))
		}
		if m.Type != Float {
			sum = m.IntSum
		}
		arena = appendI64(arena, sum)
	case Int64, Timestamp, Double:
		for _, v := range [...]int64{m.Min.Bits, m.Max.Bits, m.First.Bits, m.Last.Bits, sum} {
			arena = appendI64(arena, v)
		}
	case Text, String:
		arena = appendIstr(appendIstr(arena, m.First.Bytes), m.Last.Bytes)
		if m.Type == String {
			arena = appendIstr(appendIstr(arena, m.Min.Bytes), m.Max.Bytes)
		}
	}
	return Statistics{Count: m.Count, Start: m.Start, End: m.End, values: arena[from:]}, arena
}

// mostStored returns the most that Store appends.
func (m *Summary) mostStored() int {
	const numbers = 5 * 8
	return numbers + len(m.First.Bytes) + len(m.Last.Bytes) + len(m.Min.Bytes) + len(m.Max.Bytes)
}

// ValuesSize returns the bytes of the part that depends on the type. Texts can make it larger than their chunk.
func (s Statistics) ValuesSize() int { return len(s.values) }

// Clone returns statistics that view no other bytes.
func (s Statistics) Clone() Statistics {
	s.values = bytes.Clone(s.values)
	return s
}

// Times returns the range from the first point to the last, which is empty if there are none.
func (s Statistics) Times() timerange.Range {
	if s.Count == 0 {
		return timerange.None
	}
	return timerange.Of(s.Start, s.End)
}

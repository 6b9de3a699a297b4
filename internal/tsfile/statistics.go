package tsfile

import (
	"bytes"
	"encoding/binary"
	"math"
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
	if s.Count > 0 && s.Start > s.End {
		c.failf("its statistics start at %d and end at %d", s.Start, s.End)
	}
	return s
}

func (c *cursor) skipStatisticsValues(t DataType) {
	switch t {
	case Boolean:
		c.bytes(10)
	case Int32, Date, Float:
		c.bytes(24)
	case Int64, Timestamp, Double:
		c.bytes(40)
	case String:
		c.istr()
		c.istr()
		fallthrough
	case Text:
		c.istr()
		c.istr()
	}
}

func (s Statistics) appendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(s.Count))
	return append(appendI64(appendI64(dst, s.Start), s.End), s.values...)
}

// Summary opens the statistics of a series of type t.
func (s Statistics) Summary(t DataType) Summary {
	m := Summary{Type: t, Count: s.Count, Start: s.Start, End: s.End}
	c := cursor{data: s.values}
	switch t {
	case Boolean:
		m.first.Bits, m.last.Bits, m.intSum = truth(c.u8()), truth(c.u8()), c.i64()
	case Int32, Date, Float:
		m.min.Bits, m.max.Bits, m.first.Bits, m.last.Bits = int64(c.i32()), int64(c.i32()), int64(c.i32()), int64(c.i32())
		if sum := c.i64(); t == Float {
			m.sum = math.Float64frombits(uint64(sum))
		} else {
			m.intSum = sum
		}
	case Int64, Timestamp, Double:
		m.min.Bits, m.max.Bits, m.first.Bits, m.last.Bits = c.i64(), c.i64(), c.i64(), c.i64()
		m.sum = math.Float64frombits(uint64(c.i64()))
	case Text:
		m.first.Bytes, m.last.Bytes = c.istr(), c.istr()
	case String:
		m.first.Bytes, m.last.Bytes, m.min.Bytes, m.max.Bytes = c.istr(), c.istr(), c.istr(), c.istr()
	}
	return m
}

func truth(b byte) int64 {
	if b == 1 {
		return 1
	}
	return 0
}

// store appends the summary's values to arena, and returns statistics that view them there.
func (m *Summary) store(arena []byte) (Statistics, []byte) {
	if m.Count == 0 {
		return NoStatistics(m.Type), arena
	}
	from := len(arena)
	sum := int64(math.Float64bits(m.sum))
	if math.IsNaN(m.sum) {
		sum = 0x7FF8 << 48 // which NaN an addition gives depends on the processor
	}
	switch m.Type {
	case Boolean:
		arena = appendI64(append(arena, byte(m.first.Bits), byte(m.last.Bits)), m.intSum)
	case Int32, Date, Float:
		for _, v := range [...]int64{m.min.Bits, m.max.Bits, m.first.Bits, m.last.Bits} {
			arena = appendI32(arena, int32(v))
		}
		if m.Type != Float {
			sum = m.intSum
		}
		arena = appendI64(arena, sum)
	case Int64, Timestamp, Double:
		for _, v := range [...]int64{m.min.Bits, m.max.Bits, m.first.Bits, m.last.Bits, sum} {
			arena = appendI64(arena, v)
		}
	case Text, String:
		arena = appendIstr(appendIstr(arena, m.first.Bytes), m.last.Bytes)
		if m.Type == String {
			arena = appendIstr(appendIstr(arena, m.min.Bytes), m.max.Bytes)
		}
	}
	return Statistics{Count: m.Count, Start: m.Start, End: m.End, values: arena[from:]}, arena
}

// Clone returns statistics that view no other bytes.
func (s Statistics) Clone() Statistics {
	s.values = bytes.Clone(s.values)
	return s
}

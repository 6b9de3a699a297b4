package tsfile

import (
	"bytes"
	"fmt"
	"math"

	"tsload/internal/encoding"
)

// A Summary is statistics that can be computed, merged and compared. It follows Apache's rules: the
// first value seeds min and max, and later ones replace them only when strictly beyond, so that a
// leading NaN stays and a later one changes nothing. Its byte strings are views of its inputs.
type Summary struct {
	Type                  DataType
	Count                 int64
	Start, End            int64
	min, max, first, last Value
	intSum                int64   // BOOLEAN, INT32, DATE
	sum                   float64 // the other numbers
}

// Summarize describes one or more values whose times run from start to end.
func Summarize(t DataType, start, end int64, values []int64, data []byte) Summary {
	m := Summary{Type: t, Count: int64(len(values)), Start: start, End: end}
	if t == Vector || t == Blob || t == Object {
		return m
	}
	m.first, m.last = t.ValueOf(values[0], data), t.ValueOf(values[len(values)-1], data)
	switch t {
	case Boolean:
		_, _, m.intSum = reduceInt32(values)
	case Int32, Date:
		m.min.Bits, m.max.Bits, m.intSum = reduceInt32(values)
	case Int64, Timestamp:
		m.min.Bits, m.max.Bits, m.sum = reduceInt64(values)
	case Float:
		m.min.Bits, m.max.Bits, m.sum = reduceFloat(values)
	case Double:
		m.min.Bits, m.max.Bits, m.sum = reduceDouble(values)
	case String:
		m.min.Bytes, m.max.Bytes = reduceStrings(values, data)
	}
	return m
}

func reduceStrings(refs []int64, data []byte) (least, most []byte) {
	least = encoding.Deref(data, refs[0])
	most = least
	for _, ref := range refs[1:] {
		if s := encoding.Deref(data, ref); bytes.Compare(s, least) < 0 {
			least = s
		} else if bytes.Compare(s, most) > 0 {
			most = s
		}
	}
	return least, most
}

// Merge adds a part of the same type. Where times tie, the part's value wins.
func (m *Summary) Merge(part Summary) {
	if part.Count == 0 {
		return
	}
	if m.Count == 0 {
		*m = part
		return
	}
	m.Count += part.Count
	m.intSum += part.intSum
	m.sum += part.sum
	if part.Start <= m.Start {
		m.Start, m.first = part.Start, part.first
	}
	if part.End >= m.End {
		m.End, m.last = part.End, part.last
	}
	if m.Type.less(part.min, m.min) {
		m.min = part.min
	}
	if m.Type.less(m.max, part.max) {
		m.max = part.max
	}
}

// CheckExtent compares the count and the times of stored statistics with those found, which must
// agree in every valid file. It returns what differs, or "".
func (s Statistics) CheckExtent(count, start, end int64) string {
	switch {
	case s.Count != count:
		return fmt.Sprintf("the statistics count %d points, but there are %d", s.Count, count)
	case count > 0 && (s.Start != start || s.End != end):
		return fmt.Sprintf("the statistics give the times %d to %d, but they are %d to %d", s.Start, s.End, start, end)
	}
	return ""
}

// Check compares stored statistics with what was found. It returns what differs, or "".
func (s Statistics) Check(found *Summary) string {
	if wrong := s.CheckExtent(found.Count, found.Start, found.End); wrong != "" || s.Count == 0 {
		return wrong
	}
	t := found.Type
	stored := s.Summary(t)
	differ := func(field string, a, b any) string {
		return fmt.Sprintf("the statistics give %v as the %s, but it is %v", a, field, b)
	}
	// With a NaN among the values, min and max depend on where pages were cut.
	ordered := !math.IsNaN(found.sum)
	switch {
	case !t.same(stored.first, found.first):
		return differ("first value", t.Describe(stored.first), t.Describe(found.first))
	case !t.same(stored.last, found.last):
		return differ("last value", t.Describe(stored.last), t.Describe(found.last))
	case ordered && !t.sameRank(stored.min, found.min):
		return differ("minimum", t.Describe(stored.min), t.Describe(found.min))
	case ordered && !t.sameRank(stored.max, found.max):
		return differ("maximum", t.Describe(stored.max), t.Describe(found.max))
	case stored.intSum != found.intSum:
		return differ("sum", stored.intSum, found.intSum)
	case !found.sumIsNear(stored.sum):
		return differ("sum", stored.sum, found.sum)
	}
	return ""
}

// same ignores the payload of a NaN, which statistics do not keep.
func (t DataType) same(a, b Value) bool {
	return a.Equal(b) || t.isFloat() && math.IsNaN(t.Number(a)) && math.IsNaN(t.Number(b))
}

// sameRank takes -0 and +0 as equal.
func (t DataType) sameRank(a, b Value) bool {
	return a.Equal(b) || t.isFloat() && t.Number(a) == t.Number(b)
}

// magnitude is the largest absolute value.
func (m *Summary) magnitude() float64 {
	return max(math.Abs(m.Type.Number(m.min)), math.Abs(m.Type.Number(m.max)))
}

// sumIsNear allows for the order of addition. A sum that can overflow has no one right answer.
func (m *Summary) sumIsNear(sum float64) bool {
	if sum == m.sum || math.IsNaN(sum) && math.IsNaN(m.sum) {
		return true
	}
	n := float64(m.Count)
	scale := n * m.magnitude()
	return math.IsInf(scale, 0) || math.Abs(sum-m.sum) <= scale*min(n*0x1p-51, 1e-9)
}

package tsfile

import (
	"bytes"
	"fmt"
	"math"

	"tsload/internal/encoding"
	"tsload/internal/reduce"
)

// A Summary is statistics that can be computed, merged and compared. It follows Apache's rules: the
// first value seeds min and max, and later ones replace them only when strictly beyond, so that a
// leading NaN stays and a later one changes nothing. Its byte strings are views of its inputs.
type Summary struct {
	Type                  DataType
	Count                 int64
	Start, End            int64
	Min, Max, First, Last Value
	IntSum                int64   // BOOLEAN, INT32, DATE
	Sum                   float64 // the other numbers
}

// Summarize describes one or more values whose times run from start to end.
func Summarize(t DataType, start, end int64, values []int64, data []byte) Summary {
	m := Summary{Type: t, Count: int64(len(values)), Start: start, End: end}
	if t == Vector || t == Blob || t == Object {
		return m
	}
	m.First, m.Last = t.ValueOf(values[0], data), t.ValueOf(values[len(values)-1], data)
	switch t {
	case Boolean:
		_, _, m.IntSum = reduce.Int32(values)
	case Int32, Date:
		m.Min.Bits, m.Max.Bits, m.IntSum = reduce.Int32(values)
	case Int64, Timestamp:
		m.Min.Bits, m.Max.Bits, m.Sum = reduce.Int64(values)
	case Float:
		m.Min.Bits, m.Max.Bits, m.Sum = reduce.Float(values)
	case Double:
		m.Min.Bits, m.Max.Bits, m.Sum = reduce.Double(values)
	case String:
		m.Min.Bytes, m.Max.Bytes = reduceStrings(values, data)
	}
	return m
}

// SummarizePages adds up the statistics of pages.
func SummarizePages(t DataType, pages []Page) Summary {
	total := Summary{Type: t}
	for i := range pages {
		if pages[i].Stats.Count > 0 {
			total.Merge(pages[i].Stats.Summary(t))
		}
	}
	return total
}

func reduceStrings(refs []int64, data []byte) (least, most []byte) {
	least = encoding.Deref(data, refs[0])
	most = least
	for _, ref := range refs[1:] {
		s := encoding.Deref(data, ref)
		if bytes.Compare(s, least) < 0 {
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
	m.IntSum += part.IntSum
	m.Sum += part.Sum
	if part.Start <= m.Start {
		m.Start, m.First = part.Start, part.First
	}
	if part.End >= m.End {
		m.End, m.Last = part.End, part.Last
	}
	if m.Type.less(part.Min, m.Min) {
		m.Min = part.Min
	}
	if m.Type.less(m.Max, part.Max) {
		m.Max = part.Max
	}
}

// mergeCopy is Merge for statistics whose bytes do not stay valid.
func (m *Summary) mergeCopy(part Statistics) {
	if m.Type.TextsInStatistics() > 0 {
		part = part.Clone()
	}
	m.Merge(part.Summary(m.Type))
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
	wrong := s.CheckExtent(found.Count, found.Start, found.End)
	if wrong != "" || s.Count == 0 {
		return wrong
	}
	t := found.Type
	stored := s.Summary(t)
	differ := func(field string, a, b any) string {
		return fmt.Sprintf("the statistics give %v as the %s, but it is %v", a, field, b)
	}
	// With a NaN among the values, min and max depend on where pages were cut.
	ordered := !math.IsNaN(found.Sum)
	switch {
	case !t.same(stored.First, found.First):
		return differ("first value", t.Describe(stored.First), t.Describe(found.First))
	case !t.same(stored.Last, found.Last):
		return differ("last value", t.Describe(stored.Last), t.Describe(found.Last))
	case ordered && !t.sameRank(stored.Min, found.Min):
		return differ("minimum", t.Describe(stored.Min), t.Describe(found.Min))
	case ordered && !t.sameRank(stored.Max, found.Max):
		return differ("maximum", t.Describe(stored.Max), t.Describe(found.Max))
	case stored.IntSum != found.IntSum:
		return differ("sum", stored.IntSum, found.IntSum)
	case !found.sumIsNear(stored.Sum):
		return differ("sum", stored.Sum, found.Sum)
	}
	return ""
}

// same ignores the payload of a NaN, which statistics do not keep.
func (t DataType) same(a, b Value) bool {
	return a.Equal(b) || t.IsFloat() && math.IsNaN(t.Number(a)) && math.IsNaN(t.Number(b))
}

// sameRank takes -0 and +0 as equal.
func (t DataType) sameRank(a, b Value) bool {
	return a.Equal(b) || t.IsFloat() && t.Number(a) == t.Number(b)
}

// Magnitude is the largest absolute value.
func (m *Summary) Magnitude() float64 {
	return max(math.Abs(m.Type.Number(m.Min)), math.Abs(m.Type.Number(m.Max)))
}

// sumIsNear allows for the order of addition. A sum that can overflow has no one right answer.
func (m *Summary) sumIsNear(sum float64) bool {
	if sum == m.Sum || math.IsNaN(sum) && math.IsNaN(m.Sum) {
		return true
	}
	n := float64(m.Count)
	scale := n * m.Magnitude()
	return math.IsInf(scale, 0) || math.Abs(sum-m.Sum) <= scale*min(n*0x1p-51, 1e-9)
}

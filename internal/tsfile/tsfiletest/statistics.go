package tsfiletest

import (
	"math"

	"tsload/internal/tsfile"
)

type statistics struct {
	count                 int
	min, max, first, last Point
	intSum                int64
	sum                   float64
}

func number(t tsfile.DataType, p Point) float64 { return t.Number(tsfile.Value{Bits: p.Bits}) }

func less(t tsfile.DataType, a, b Point) bool {
	if t == tsfile.Float || t == tsfile.Double {
		return number(t, a) < number(t, b)
	}
	return a.Bits < b.Bits || a.Text < b.Text
}

func statisticsOf(t tsfile.DataType, points []Point) (s statistics) {
	for _, p := range points {
		s.merge(t, statistics{1, p, p, p, p, p.Bits, number(t, p)})
	}
	return s
}

func (s *statistics) merge(t tsfile.DataType, part statistics) {
	if part.count == 0 {
		return
	}
	if s.count == 0 {
		*s = part
		return
	}
	s.count, s.intSum, s.sum = s.count+part.count, s.intSum+part.intSum, s.sum+part.sum
	if part.first.Time <= s.first.Time {
		s.first = part.first
	}
	if part.last.Time >= s.last.Time {
		s.last = part.last
	}
	if less(t, part.min, s.min) {
		s.min = part.min
	}
	if less(t, s.max, part.max) {
		s.max = part.max
	}
}

func (b *buffer) statistics(t tsfile.DataType, s statistics) {
	if s.count == 0 {
		s.first.Time, s.last.Time = math.MaxInt64, math.MinInt64
	}
	b.uvar(s.count)
	b.i64(s.first.Time)
	b.i64(s.last.Time)
	write, sum := b.i64, int64(math.Float64bits(s.sum))
	switch t {
	case tsfile.Boolean:
		b.add(byte(s.first.Bits), byte(s.last.Bits))
		b.i64(s.intSum)
	case tsfile.Int32, tsfile.Date:
		sum = s.intSum
		fallthrough
	case tsfile.Float:
		write = b.i32
		fallthrough
	case tsfile.Int64, tsfile.Timestamp, tsfile.Double:
		for _, p := range []Point{s.min, s.max, s.first, s.last} {
			write(p.Bits)
		}
		b.i64(sum)
	case tsfile.Text, tsfile.String:
		b.istr(s.first.Text)
		b.istr(s.last.Text)
		if t == tsfile.String {
			b.istr(s.min.Text)
			b.istr(s.max.Text)
		}
	}
}

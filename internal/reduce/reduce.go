// Package reduce takes the minimum, maximum and sum of a page's values, with vector instructions where
// the processor has them.
package reduce

import "math"

// The reductions take one or more values, and return their minimum, maximum and sum. They work on
// rows of eight, which vector instructions do at once. The portable code adds in the same order, so
// that every processor writes the same bytes.
const laneCount = 8

// lanes are eight reductions side by side: value i goes to lane i%8.
type lanes[T, S any] struct {
	least, most [laneCount]T
	sum         [laneCount]S
}

// splitRows returns the values that fill whole rows, and the rest.
func splitRows(values []int64) (rows, rest []int64) {
	n := len(values) &^ (laneCount - 1)
	if !hasVectors {
		n = 0
	}
	return values[:n], values[n:]
}

// Int32 reduces values that fit 32 bits.
func Int32(values []int64) (least, most, sum int64) {
	least, most = values[0], values[0]
	rows, rest := splitRows(values)
	if len(rows) > 0 {
		var l lanes[int64, int64]
		reduceInt32Rows(&l, rows)
		for i := range laneCount {
			least, most, sum = min(least, int64(int32(l.least[i]))), max(most, int64(int32(l.most[i]))), sum+l.sum[i]
		}
	}
	for _, v := range rest {
		least, most, sum = min(least, v), max(most, v), sum+v
	}
	return least, most, sum
}

// Int64 adds the high and the low halves as integers, which is exact for a page's count.
func Int64(values []int64) (least, most int64, sum float64) {
	least, most = values[0], values[0]
	var high, low int64
	rows, rest := splitRows(values)
	if len(rows) > 0 {
		// The first four sums are of the high halves plus 2^31, and the others of the low halves.
		var l lanes[int64, int64]
		reduceInt64Rows(&l, rows)
		for i := range laneCount / 2 {
			least, most = min(least, l.least[i], l.least[4+i]), max(most, l.most[i], l.most[4+i])
			high, low = high+l.sum[i], low+l.sum[4+i]
		}
		high -= int64(len(rows)) << 31
	}
	for _, v := range rest {
		least, most, high, low = min(least, v), max(most, v), high+v>>32, low+v&math.MaxUint32
	}
	return least, most, float64(float64(high+low>>32)*(1<<32)) + float64(low&math.MaxUint32)
}

// Float reduces the bits of 32-bit floats.
func Float(values []int64) (least, most int64, sum float64) {
	l := seeded[float32](math.Float32frombits(uint32(values[0])))
	rows, rest := splitRows(values)
	if len(rows) > 0 {
		reduceFloatRows(&l, rows)
	}
	for i, v := range rest {
		takeIn(&l, i%laneCount, math.Float32frombits(uint32(v)))
	}
	low, high, sum := gather(&l)
	bits := func(x float32) int64 { return int64(int32(math.Float32bits(x))) }
	return earliest(values, low, bits), earliest(values, high, bits), sum
}

// Double reduces the bits of 64-bit floats.
func Double(values []int64) (least, most int64, sum float64) {
	l := seeded[float64](math.Float64frombits(uint64(values[0])))
	rows, rest := splitRows(values)
	if len(rows) > 0 {
		reduceDoubleRows(&l, rows)
	}
	for i, v := range rest {
		takeIn(&l, i%laneCount, math.Float64frombits(uint64(v)))
	}
	low, high, sum := gather(&l)
	bits := func(x float64) int64 { return int64(math.Float64bits(x)) }
	return earliest(values, low, bits), earliest(values, high, bits), sum
}

type float interface{ float32 | float64 }

func seeded[T float](first T) (l lanes[T, float64]) {
	for i := range laneCount {
		l.least[i], l.most[i] = first, first
	}
	return l
}

func takeIn[T float](l *lanes[T, float64], lane int, x T) {
	if x < l.least[lane] {
		l.least[lane] = x
	}
	if x > l.most[lane] {
		l.most[lane] = x
	}
	l.sum[lane] += float64(x)
}

func gather[T float](l *lanes[T, float64]) (least, most T, sum float64) {
	least, most = l.least[0], l.most[0]
	for i := range laneCount {
		if l.least[i] < least {
			least = l.least[i]
		}
		if l.most[i] > most {
			most = l.most[i]
		}
		sum += l.sum[i]
	}
	return least, most, sum
}

// earliest returns the bits of the first value that equals x, which matters only for -0 and +0.
func earliest[T float](values []int64, x T, bits func(T) int64) int64 {
	own := bits(x)
	if x != 0 {
		return own
	}
	other := bits(-x)
	for _, v := range values {
		if v == own || v == other {
			return v
		}
	}
	return own
}

// AscendingPrefix returns how many of the values, from the first, ascend strictly.
func AscendingPrefix(values []int64) int {
	from := 1
	rows, _ := splitRows(values[1:])
	if len(rows) > 0 {
		from += ascendingRows(values[:1+len(rows)])
	}
	for i := from; i < len(values); i++ {
		if values[i] <= values[i-1] {
			return i
		}
	}
	return len(values)
}

// OneIf compiles to no branch.
func OneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

package view

import (
	"slices"

	"tsload/internal/reduce"
)

// A locator finds the rows of a slice that a page's points belong in.
type locator struct {
	all []int64
	// The columns of an aligned page mostly have the same times, so the last answer is kept.
	times []int64
	rows  []int32
}

// reset takes the times of a slice's rows.
func (l *locator) reset(all []int64) {
	l.all = all
	l.times = l.times[:0]
	l.rows = l.rows[:0]
}

// locate returns the row of each of some times, which rise strictly, or false if one has none. The
// result is valid until the next call.
func (l *locator) locate(some []int64) ([]int32, bool) {
	if slices.Equal(some, l.times) {
		return l.rows, true
	}
	l.times = append(l.times[:0], some...)
	l.rows = slices.Grow(l.rows[:0], len(some))[:len(some)]
	if len(some) > 0 && !locateAll(l.rows, l.all, some) {
		l.reset(l.all)
		return nil, false
	}
	return l.rows, true
}

func locateAll(rows []int32, all, some []int64) bool {
	first, _ := slices.BinarySearch(all, some[0])
	last, found := slices.BinarySearch(all, some[len(some)-1])
	// Stepping through the rows is quicker unless the points are far apart.
	const sparse = 16
	switch {
	case !found:
		return false
	case last-first > sparse*len(some):
		return locateBySearch(rows, all, some)
	default:
		return locateByStepping(rows, all, first, last, some)
	}
}

// locateBySearch doubles its stride until it has passed each time, which keeps the search near the last row found.
func locateBySearch(rows []int32, all, some []int64) bool {
	row := 0
	for i, t := range some {
		stride := 16
		for row+stride < len(all) && all[row+stride] < t {
			row += stride
			stride *= 2
		}
		skipped, found := slices.BinarySearch(all[row:min(row+stride+1, len(all))], t)
		if !found {
			return false
		}
		row += skipped
		rows[i] = int32(row)
	}
	return true
}

// locateByStepping has no branch on the times: it gives each row to the next point, and moves on to
// the point after that only if the row was the right one. Each step waits for the one before, so it
// works from both ends at once. The points lie in the rows from low to high.
func locateByStepping(rows []int32, all []int64, low, high int, some []int64) bool {
	front, back := 0, len(some)-1
	for front < back && low < high {
		rows[front] = int32(low)
		rows[back] = int32(high)
		front += reduce.OneIf(all[low] == some[front])
		back -= reduce.OneIf(all[high] == some[back])
		low++
		high--
	}
	// At most one point is left, unless some have no row.
	return locateBySearch(rows[front:back+1], all, some[front:back+1])
}

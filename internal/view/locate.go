package view

import "slices"

// A locator finds the rows of a slice that a page's points belong in, and reuses its buffer.
type locator struct{ rows []int32 }

// locate returns the position in all of each of some times, or false if one is not there. Both lists
// rise strictly. The result is valid until the next call.
func (l *locator) locate(all, some []int64) ([]int32, bool) {
	l.rows = slices.Grow(l.rows[:0], len(some))[:len(some)]
	if len(some) == 0 {
		return l.rows, true
	}
	first, _ := slices.BinarySearch(all, some[0])
	last, found := slices.BinarySearch(all, some[len(some)-1])
	// Stepping through the rows is quicker unless the points are far apart.
	const sparse = 16
	switch {
	case !found:
		return nil, false
	case last-first > sparse*len(some):
		return l.rows, locateBySearch(l.rows, all, some)
	default:
		return l.rows, locateByStepping(l.rows, all[:last+1], first, some)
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
// the point after that only if the row was the right one.
func locateByStepping(rows []int32, all []int64, first int, some []int64) bool {
	i := 0
	for row := first; row < len(all) && i < len(some); row++ {
		rows[i] = int32(row)
		i += oneIf(all[row] == some[i])
	}
	return i == len(some)
}

// oneIf compiles to no branch.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

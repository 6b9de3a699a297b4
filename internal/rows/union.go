package rows

import (
	"slices"

	"tsload/internal/reduce"
	"tsload/internal/timerange"
	"tsload/internal/walk"
)

// A Union finds the first distinct times of many rising lists, up to a limit, in memory that does not
// depend on how many lists there are.
//
// It keeps a stack of rising runs, each at least twice as long as the one above it, and merges the top two
// whenever that stops being so. Each time is thus merged a logarithmic number of times. Once a run is
// longer than the limit, nothing after its last allowed time can matter, and the range is narrowed.
type Union struct {
	// Within is the range of which the result has all the times.
	Within timerange.Range
	limit  int
	// times has the runs end to end, and starts where each begins.
	times   []int64
	starts  []int
	scratch []int64
}

// Reset starts on the times in a range.
func (u *Union) Reset(within timerange.Range, limit int) {
	u.Within = within
	u.limit = limit
	u.times = u.times[:0]
	u.starts = u.starts[:0]
}

// Add takes times that rise strictly.
func (u *Union) Add(times []int64) {
	wanted := walk.RowsWithin(times, u.Within)
	times = times[wanted.From:wanted.To]
	if len(times) == 0 {
		return
	}
	extendsTop := len(u.times) > 0 && times[0] > u.times[len(u.times)-1]
	if !extendsTop {
		u.starts = append(u.starts, len(u.times))
	}
	u.times = append(u.times, times...)
	u.trimTop()
	for len(u.starts) > 1 && 2*len(u.run(0)) > len(u.run(1)) {
		u.mergeTop()
	}
}

// run returns the run that is depth below the top.
func (u *Union) run(depth int) []int64 {
	i := len(u.starts) - 1 - depth
	if depth == 0 {
		return u.times[u.starts[i]:]
	}
	return u.times[u.starts[i]:u.starts[i+1]]
}

func (u *Union) trimTop() {
	top := u.run(0)
	if len(top) > u.limit {
		u.Within.End = min(u.Within.End, top[u.limit-1])
	}
	kept := walk.RowsWithin(top, u.Within).To
	u.times = u.times[:len(u.times)-len(top)+kept]
}

func (u *Union) mergeTop() {
	below, top := u.run(1), u.run(0)
	// What comes before the top run stays where it is.
	settled := len(below)
	if len(top) > 0 {
		settled, _ = slices.BinarySearch(below, top[0])
	}
	u.scratch = mergeTimes(u.scratch[:0], below[settled:], top)
	u.starts = u.starts[:len(u.starts)-1]
	u.times = append(u.times[:u.starts[len(u.starts)-1]+settled], u.scratch...)
	u.trimTop()
}

// mergeTimes has no branch on the times, since files that interleave would make it unpredictable.
func mergeTimes(dst, a, b []int64) []int64 {
	n := len(dst)
	dst = slices.Grow(dst, len(a)+len(b))[:n+len(a)+len(b)]
	i, k := 0, 0
	for ; i < len(a) && k < len(b); n++ {
		fromA, fromB := a[i], b[k]
		dst[n] = min(fromA, fromB)
		i += reduce.OneIf(fromA <= fromB)
		k += reduce.OneIf(fromB <= fromA)
	}
	return append(append(dst[:n], a[i:]...), b[k:]...)
}

// Finish returns the times, which are valid until Reset.
func (u *Union) Finish() []int64 {
	for len(u.starts) > 1 {
		u.mergeTop()
	}
	return u.times
}

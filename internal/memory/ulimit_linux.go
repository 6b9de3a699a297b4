package memory

import (
	"fmt"
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// ulimit returns what `ulimit -d` and `ulimit -v` leave for the heap.
func ulimit() uint64 {
	data, space := softLimit(unix.RLIMIT_DATA), softLimit(unix.RLIMIT_AS)
	// The first also counts what Go has mapped and never touched, or has given back.
	const untouched = 64 * mebibyte
	data -= min(data, untouched)
	if space == unix.RLIM_INFINITY {
		return data
	}
	// Go takes much address space at its start, which it never fills.
	var pages uint64
	status, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(status), &pages)
	return min(data, space-min(space, pages*uint64(os.Getpagesize())))
}

func softLimit(resource int) uint64 {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil {
		return math.MaxUint64
	}
	return limit.Cur
}

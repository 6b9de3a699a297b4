package iotdb

import (
	"fmt"
	"slices"
)

// A Release is the version that a server states, such as "2.0.1-beta".
type Release string

// numbers returns nil for a version that does not start with three.
func (r Release) numbers() []int {
	n := make([]int, 3)
	if _, err := fmt.Sscanf(string(r), "%d.%d.%d", &n[0], &n[1], &n[2]); err != nil {
		return nil
	}
	return n
}

// IsKnown reports whether the version can be compared with others.
func (r Release) IsKnown() bool { return r.numbers() != nil }

// Since reports whether it is that release or a later one. One that is not known is taken for the latest.
func (r Release) Since(major, minor, patch int) bool {
	return !r.IsKnown() || slices.Compare(r.numbers(), []int{major, minor, patch}) >= 0
}

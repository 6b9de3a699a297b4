//go:build !linux

package memory

import "math"

// ulimit is none, since only Linux counts a Go program's heap against one.
func ulimit() uint64 { return math.MaxUint64 }

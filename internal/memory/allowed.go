package memory

import (
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Allowed returns the bytes past which the system ends the process: the least of the machine's memory, and the
// limits of its container and of ulimit.
func Allowed() int64 {
	allowed := min(math.MaxInt64, ulimit())
	for _, read := range []memlimit.Provider{memlimit.FromCgroup, memlimit.FromSystem} {
		limit, err := read()
		if err == nil {
			allowed = min(allowed, limit)
		}
	}
	return int64(allowed)
}

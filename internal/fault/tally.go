package fault

import (
	"fmt"
	"slices"
)

// A Tally keeps the first few faults of each code and counts the rest, so that a file with one
// fault in every chunk fills neither memory nor the screen.
type Tally struct {
	Keep   int // of each code
	faults []*Error
	counts map[Code]int
}

// Add records faults.
func (t *Tally) Add(faults ...*Error) {
	for _, e := range faults {
		if t.counts == nil {
			t.counts = map[Code]int{}
		}
		t.counts[e.Code]++
		if t.counts[e.Code] <= t.Keep {
			t.faults = append(t.faults, e)
		}
	}
}

// Faults returns those kept. The last of each code says how many more there were.
func (t *Tally) Faults() []*Error {
	faults := slices.Clone(t.faults)
	seen := map[Code]int{}
	for i, e := range faults {
		seen[e.Code]++
		more := t.counts[e.Code] - t.Keep
		if more > 0 && seen[e.Code] == t.Keep {
			last := *e
			last.Message += fmt.Sprintf(" (and %d more like it)", more)
			faults[i] = &last
		}
	}
	return faults
}

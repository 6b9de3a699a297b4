package fault

import "encoding/json"

// Findings are what a command has to say besides its results. Problems make it fail; warnings do not.
type Findings struct {
	Problems List `json:"problems"`
	Warnings List `json:"warnings"`
}

// Add appends more findings.
func (f *Findings) Add(more Findings) {
	f.Problems, f.Warnings = append(f.Problems, more.Problems...), append(f.Warnings, more.Warnings...)
}

// A List is faults. In JSON it is never null.
type List []*Error

func (l List) MarshalJSON() ([]byte, error) { return json.Marshal(append([]*Error{}, l...)) }

// Worst returns the most urgent class in the list, or 0 if it is empty.
func (l List) Worst() (worst Class) {
	for _, e := range l {
		worst = max(worst, e.Code.Class())
	}
	return worst
}

package csvfile

import (
	"strings"

	"tsload/internal/fault"
)

// NoHeader is the error of Open, as a pointer, if IsHeader accepts no line. It wraps a *fault.Error, for callers
// that have nothing better to say.
type NoHeader struct {
	Path string
	// FirstLines are those that were tried. An empty file has none.
	FirstLines []string
	// Likely is the best guess at the header, and LikelyLine its number.
	Likely     []Name
	LikelyLine int64
}

func (e *NoHeader) Error() string { return e.Unwrap().Error() }

func (e *NoHeader) Unwrap() error {
	if len(e.FirstLines) == 0 {
		return fault.New(fault.BadRows, e.Path, "is empty").Advise("leave it out, or export it again")
	}
	return fault.New(fault.BadRows, e.Path, "has no header in its first %d lines", maxTitleLines).
		Advise("put the names of the columns above the rows, and pass that of the time with --time-column")
}

// isLikelierThan compares with an earlier candidate, which wins a tie unless it splits the same line into less.
func (c candidate) isLikelierThan(earlier candidate) bool {
	if earlier.names == nil {
		return c.names != nil
	}
	score, earlierScore := headerScore(c.names), headerScore(earlier.names)
	if score != earlierScore {
		return score > earlierScore
	}
	return c.line == earlier.line && len(c.names) > len(earlier.names)
}

// headerScore ranks a title, which fills one cell, below a row of numbers, and that below a row of words.
func headerScore(names []Name) int {
	filled, words := 0, 0
	for _, name := range names {
		if name.Text == "" {
			continue
		}
		filled++
		if strings.IndexByte("0123456789+-.", name.Text[0]) < 0 {
			words++
		}
	}
	if filled < 2 {
		return 0
	}
	return 1 + words
}

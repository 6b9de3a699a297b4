package mods

import (
	"fmt"
	"math"
	"unicode/utf8"

	"tsload/internal/timerange"
)

// everyChunk is the file offset of a deletion that spares no chunk.
const everyChunk = math.MaxInt64

// A deletion removes a time range from the chunks that start before a file
// offset. Later chunks were written after it and keep their points.
type deletion struct {
	timerange.Range
	before int64
}

// A record is one deletion and its target: either pattern or table is set.
type record struct {
	deletion
	pattern []string
	table   *tableTarget
	line    int // in a text file
}

type tableTarget struct {
	name    string
	devices *predicate
	columns []string // none means whole rows
}

func checkRange(r timerange.Range) error {
	if r.Start > r.End {
		return fmt.Errorf("start time %d is after end time %d", r.Start, r.End)
	}
	return nil
}

// excerpt quotes input for a message, shortened if it is long.
func excerpt(text string) string {
	const limit = 120
	if utf8.RuneCountInString(text) > limit {
		return fmt.Sprintf("%.*q...", limit, text)
	}
	return fmt.Sprintf("%q", text)
}

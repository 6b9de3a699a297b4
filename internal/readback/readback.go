// Package readback compares what a server returns with what files hold: quickly by counts, or point
// by point.
package readback

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"tsload/internal/timerange"
)

const problemsOfEachKind = 20

// condition is a range in SQL. It leaves out a bound at the end of int64, which servers do not parse.
func condition(time string, s timerange.Range) string {
	if s.Start == math.MinInt64 {
		return fmt.Sprintf("%s <= %d", time, max(s.End, s.Start+1))
	}
	return fmt.Sprintf("%s >= %d and %s <= %d", time, s.Start, time, s.End)
}

var errColumns = errors.New("the server's result does not have the columns that were asked for")

func quoteAll(names []string, quote func(string) string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return quoted
}

// listSome joins the first few items for a message, and counts the others.
func listSome(items []string) string {
	const most = 5
	if len(items) > most {
		items = append(slices.Clone(items[:most-1]), fmt.Sprintf("%d more", len(items)-most+1))
	}
	last := len(items) - 1
	if last == 0 {
		return items[0]
	}
	return strings.Join(items[:last], ", ") + " and " + items[last]
}

// Package readback compares what a server returns with what files hold: quickly by counts, or point
// by point.
package readback

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"tsload/internal/tsfile"
)

const problemsOfEachKind = 20

// A span is the times from first to last, both included.
type span struct{ first, last int64 }

var noTime = span{math.MaxInt64, math.MinInt64}

func spanOf(s tsfile.Statistics) span {
	if s.Count == 0 {
		return noTime
	}
	return span{s.Start, s.End}
}

func (s span) empty() bool           { return s.first > s.last }
func (s span) union(other span) span { return span{min(s.first, other.first), max(s.last, other.last)} }
func (s span) overlap(other span) span {
	return span{max(s.first, other.first), min(s.last, other.last)}
}
func (s span) length() float64 { return float64(s.last) - float64(s.first) + 1 }

func (s span) selection() tsfile.Selection { return tsfile.Selection{From: s.first, To: s.last} }

// condition is the span in SQL. It leaves out a bound at the end of int64, which servers do not parse.
func (s span) condition(time string) string {
	upper := fmt.Sprintf("%s <= %d", time, s.last)
	if s.first == math.MinInt64 {
		return fmt.Sprintf("%s <= %d", time, max(s.last, s.first+1))
	}
	return fmt.Sprintf("%s >= %d and %s", time, s.first, upper)
}

// extent returns the times of a device. It goes by the chunks, as reading does.
func extent(d *tsfile.Device) span {
	all := noTime
	for i := range d.Series {
		for k := range d.Series[i].Chunks {
			all = all.union(spanOf(d.Series[i].Chunks[k].Stats))
		}
	}
	return all
}

func seriesNamed(d *tsfile.Device, name string) *tsfile.Series {
	i, found := slices.BinarySearchFunc(d.Series, name, func(s tsfile.Series, name string) int { return tsfile.CompareNames(s.Name, name) })
	if !found {
		return nil
	}
	return &d.Series[i]
}

var errColumns = errors.New("the server's result does not have the columns that were asked for")

func quoteAll(names []string, quote func(string) string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return quoted
}

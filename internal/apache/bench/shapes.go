//go:build unix

package main

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"tsload/internal/apache"
)

const (
	day  = 24 * time.Hour
	week = 7 * day

	// firstTime starts every input, in the middle of a default partition.
	firstTime = 2800*week + week/2
)

// partitioning is an interval and an origin, the latter counted from the epoch.
type partitioning struct {
	interval, origin time.Duration
}

func (p partitioning) flags() []string {
	return []string{"--interval", milliseconds(p.interval), "--origin", milliseconds(p.origin)}
}

func (p partitioning) String() string {
	switch {
	case p.interval%day == 0:
		return fmt.Sprintf("%dd", p.interval/day)
	case p.interval%time.Hour == 0:
		return fmt.Sprintf("%dh", p.interval/time.Hour)
	default:
		return fmt.Sprintf("%.0fm", p.interval.Minutes())
	}
}

func milliseconds(d time.Duration) string {
	return strconv.FormatInt(d.Milliseconds(), 10)
}

// A shape is a kind of input that Generate.java writes.
type shape struct {
	name   string
	writer apache.Artifact
	// groups is the number of chunk groups that make about that many megabytes.
	groups, megabytes int
	// fewCut gives several partitions yet cuts at most 1% of the pages; mostCut cuts over half.
	// Only the shapes of one file have them.
	fewCut, mostCut partitioning
}

var (
	daily  = partitioning{interval: day}
	weekly = partitioning{interval: week}
)

// Where a series has under a hundred pages, one cut is already over 1%, so fewCut puts the
// boundaries between chunks.
var (
	mixed = shape{"mixed", apache.JavaV4, 336, 200, partitioning{30_000 * 20 * time.Second, firstTime}, daily}

	oneFileShapes = []shape{
		mixed,
		{"wide", apache.JavaV4, 50, 200, partitioning{13_500 * 20 * time.Second, firstTime}, daily},
		{"devices", apache.JavaV4, 10_000, 200, daily, partitioning{interval: 4 * time.Hour}},
		{"long", apache.JavaV4, 31, 200, partitioning{interval: 30 * day}, partitioning{interval: 270 * time.Minute}},
		{"old", apache.JavaV3, 281, 200, mixed.fewCut, daily},
	}

	overlap = shape{name: "overlap", writer: apache.JavaV4, groups: 336, megabytes: 200}
	// year is 52 weeks of 28 files, each with a group for each of 5 devices.
	year = shape{name: "year", writer: apache.JavaV4, groups: 52 * 28 * 5, megabytes: 16}

	shapes = slices.Concat(oneFileShapes, []shape{overlap, year})
)

func (s shape) isOneFile() bool {
	return slices.Contains(oneFileShapes, s)
}

// fiveThousand cuts the mixed shape into 5,000 partitions, each with rows of most devices.
var fiveThousand = partitioning{14 * time.Minute, firstTime}

//go:build unix

package main

import (
	"fmt"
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
	// groups is the number of chunk groups that make 200 MB.
	groups int
	// fewCut gives several partitions yet cuts at most 1% of the pages; mostCut cuts over half.
	fewCut, mostCut partitioning
}

// Where a series has under a hundred pages, one cut is already over 1%, so fewCut puts the
// boundaries between chunks.
var shapes = []shape{
	{"mixed", apache.JavaV4, 336, partitioning{30_000 * 20 * time.Second, firstTime}, partitioning{interval: day}},
	{"wide", apache.JavaV4, 50, partitioning{13_500 * 20 * time.Second, firstTime}, partitioning{interval: day}},
	{"devices", apache.JavaV4, 10_000, partitioning{interval: day}, partitioning{interval: 4 * time.Hour}},
	{"long", apache.JavaV4, 31, partitioning{interval: 30 * day}, partitioning{interval: 270 * time.Minute}},
	{"old", apache.JavaV3, 281, partitioning{30_000 * 20 * time.Second, firstTime}, partitioning{interval: day}},
}

// fiveThousand cuts the mixed shape into 5,000 partitions, each with rows of most devices.
var fiveThousand = partitioning{14 * time.Minute, firstTime}

package history

import (
	"fmt"
	"slices"
)

// Times are whole ticks, or next to one, so that writes and the ends of deletions often meet each other and
// the boundaries of partitions.
const (
	tick      = int64(3 * 60 * 60 * 1000)
	firstTime = int64(1_704_067_200_000) // the start of 2024
	// partitionLength is that of the server that runs a history.
	partitionLength = 16 * tick
)

// times returns up to n different times in ascending order: new ones, late ones, or some around 1970.
func (g *generator) times(n int) []int64 {
	if g.staysInPartition {
		return g.timesInLatestPartition(n)
	}
	var start int64
	switch {
	case g.oneIn(8):
		start = -g.random.Int64N(12) * tick
	case g.oneIn(2):
		start = g.pastTime()
	default:
		start = g.now + tick
	}
	var times []int64
	for range n {
		t := start + g.random.Int64N(int64(n))*tick
		g.now = max(g.now, t)
		if g.oneIn(6) {
			t--
		}
		times = append(times, t)
	}
	slices.Sort(times)
	return slices.Compact(times)
}

func (g *generator) timesInLatestPartition(n int) (times []int64) {
	start := g.now - g.now%partitionLength
	for range n {
		times = append(times, start+g.random.Int64N(partitionLength/tick)*tick)
	}
	slices.Sort(times)
	g.now = max(g.now, slices.Max(times))
	return slices.Compact(times)
}

// pastTime returns a tick that has been reached, more often a recent one.
func (g *generator) pastTime() int64 {
	ticks := (g.now-firstTime)/tick + 1
	return firstTime + max(g.random.Int64N(ticks), g.random.Int64N(ticks))*tick
}

// timeCondition returns a condition for a deletion, which both dialects take.
func (g *generator) timeCondition() string {
	t := g.pastTime()
	length := (1 + g.random.Int64N(20)) * tick
	return pick(g, []string{
		fmt.Sprintf("time = %d", t),
		fmt.Sprintf("time >= %d and time <= %d", t-length, t),
		fmt.Sprintf("time > %d and time < %d", t-length, t),
		fmt.Sprintf("time >= %d", t),
		fmt.Sprintf("time < %d", t-length),
		fmt.Sprintf("time <= %d", -tick),
	})
}

package iotdbtest

import (
	"maps"
	"math"
	"strconv"
	"strings"
	"time"

	"tsload/internal/partition"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
)

// infinite is the TTL that hides nothing.
const infinite = math.MaxInt64

// AdvanceClock moves the server's clock on. It may be called from a Hook.
func (f *Fake) AdvanceClock(by time.Duration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.store.clockAhead += by
}

// ticks returns a duration in a server's unit of time.
func ticks(d time.Duration, precision partition.Precision) int64 {
	return int64(d / precision.Time(1).Sub(precision.Time(0)))
}

func (s *store) now(precision partition.Precision) int64 {
	return ticks(time.Duration(time.Now().UnixNano())+s.clockAhead, precision)
}

// firstLive returns the earliest time that a TTL does not hide.
func (s *store) firstLive(ttlMS int64, precision partition.Precision) int64 {
	if ttlMS == infinite {
		return math.MinInt64
	}
	return s.now(precision) - ttlMS*ticks(time.Millisecond, precision)
}

// showTime answers in milliseconds, whatever the precision.
func (s *store) showTime() result {
	var r result
	r.addColumn("CurrentTimestamp", tsfile.Timestamp)
	r.addRow(integerCell(s.now(partition.Millisecond)))
	return r
}

// rulesFor returns what a statement's path stands for. A database stands for all that is below it too.
func (s *store) rulesFor(on path) []string {
	name := strings.Join(on, ".")
	if s.treeDatabases[name] {
		return []string{name, name + ".**"}
	}
	return []string{name}
}

func (s *store) setTTL(on path, ms int64) {
	for _, rule := range s.rulesFor(on) {
		s.treeTTLs[rule] = ms
	}
}

func (s *store) unsetTTL(on path) {
	for _, rule := range s.rulesFor(on) {
		delete(s.treeTTLs, rule)
	}
}

func (s *store) showTTLs() result {
	var rows [][]string
	for _, on := range sortedKeys(s.treeTTLs) {
		rows = append(rows, []string{on, formatTTL(s.treeTTLs[on])})
	}
	return textResult([]string{"Device", "TTL(ms)"}, rows)
}

func formatTTL(ms int64) string {
	if ms == infinite {
		return "INF"
	}
	return strconv.FormatInt(ms, 10)
}

// ttlOf goes down from the root to a device, and takes the last rule that it meets.
func (s *store) ttlOf(device string) int64 {
	var ttl int64 = infinite
	nodes := treepath.Split(device)
	for n := 1; n <= len(nodes); n++ {
		on := strings.Join(nodes[:n], ".")
		if n < len(nodes) {
			on += ".**"
		}
		if ms, isSet := s.treeTTLs[on]; isSet {
			ttl = ms
		}
	}
	return ttl
}

// from returns the series without its points before a time.
func (s *series) from(first int64) *series {
	if first == math.MinInt64 {
		return s
	}
	points := maps.Clone(s.points)
	maps.DeleteFunc(points, func(time int64, _ tsfile.Value) bool { return time < first })
	return &series{dataType: s.dataType, points: points}
}

package backfill

import (
	"slices"
	"sync"

	"tsload/internal/spill"
)

// A sorter gathers records, and writes them out in order as a run.
type sorter struct {
	records []byte
	// The order of a key is where its record starts.
	keys, spareKeys []sortKey
	out             []byte
}

var sorters = sync.Pool{New: func() any { return new(sorter) }}

// writeSize is how much goes to a temporary file at a time.
const writeSize = 256 << 10

func (s *sorter) reset() { s.records, s.keys = s.records[:0], s.keys[:0] }

// writeRun leaves the sorter empty.
func (s *sorter) writeRun(to *spill.Scratch) (spill.Extent, error) {
	defer s.reset()
	if isSorted(s.keys) {
		return to.Add(s.records)
	}
	s.sort()
	run := to.Reserve(int64(len(s.records)))
	at := run.At
	for keys := s.keys; len(keys) > 0; {
		s.out = s.out[:0]
		for ; len(keys) > 0 && len(s.out) < writeSize; keys = keys[1:] {
			s.out = append(s.out, firstRecord(s.records[keys[0].order:])...)
		}
		if _, err := to.WriteAt(s.out, at); err != nil {
			return run, err
		}
		at += int64(len(s.out))
	}
	return run, nil
}

func isSorted(keys []sortKey) bool {
	for i := 1; i < len(keys); i++ {
		if keys[i].isBefore(keys[i-1]) {
			return false
		}
	}
	return true
}

// sort groups the keys by device first, as the rows of each are then mostly in order already.
func (s *sorter) sort() {
	var highest uint32
	for _, key := range s.keys {
		highest = max(highest, key.device)
	}
	for shift := 0; highest>>shift > 0; shift += 8 {
		s.groupByByte(shift)
	}
	for rest := s.keys; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].device == rest[0].device {
			n++
		}
		if !isSorted(rest[:n]) {
			slices.SortFunc(rest[:n], compareTimes)
		}
		rest = rest[n:]
	}
}

// groupByByte is one pass of a radix sort on the device's number. It keeps the order within a group.
func (s *sorter) groupByByte(shift int) {
	var next [256]int
	for _, key := range s.keys {
		next[byte(key.device>>shift)]++
	}
	start := 0
	for group, count := range next {
		next[group] = start
		start += count
	}
	grouped := slices.Grow(s.spareKeys[:0], len(s.keys))[:len(s.keys)]
	for _, key := range s.keys {
		group := byte(key.device >> shift)
		grouped[next[group]] = key
		next[group]++
	}
	s.keys, s.spareKeys = grouped, s.keys
}

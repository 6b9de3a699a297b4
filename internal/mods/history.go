package mods

import (
	"fmt"
	"sort"

	"tsload/internal/timerange"
)

// A Deletion is one record, as a write-ahead log has it.
type Deletion struct{ record record }

// Times returns those that it deletes, which can be none.
func (d Deletion) Times() timerange.Range {
	if d.record.IsEmpty() {
		return timerange.None
	}
	return d.record.Range
}

// TreeDeletion returns the deletion of some times from the series that a path pattern matches.
func TreeDeletion(path string, times timerange.Range) (Deletion, error) {
	pattern, err := parsePattern(path)
	return Deletion{record{deletion: deletion{Range: times}, pattern: pattern}}, err
}

// ReadTableDeletion reads the table record that data starts with, and returns how many bytes it read.
func ReadTableDeletion(data []byte) (Deletion, int, error) {
	c := &cursor{data: data}
	kind := c.u8()
	if kind != recordTable {
		c.fail(fmt.Errorf("record type %d is not that of a table", kind))
	}
	r := record{deletion: deletion{Range: timerange.Of(c.i64(), c.i64())}}
	r.table = readTableTarget(c)
	return Deletion{r}, c.pos, c.err
}

// A History is deletions that each remove only what was written before them, as in a memtable. Moments are
// any numbers that order writes and deletions. The zero value is empty.
//
// Add all of them and call Seal. From then on it is safe for concurrent use.
type History struct {
	set Set
	// latest has for each bucket the latest deletion of each time: ranges that are sorted and disjoint.
	latest map[*bucket][]deletion
}

// Add takes a deletion that is later than those so far.
func (h *History) Add(d Deletion, moment int64) {
	if d.record.IsEmpty() {
		return
	}
	if h.latest == nil {
		h.latest = map[*bucket][]deletion{}
	}
	for _, b := range h.set.bucketsFor(d.record) {
		h.latest[b] = append(h.latest[b], deletion{d.record.Range, moment})
	}
	h.set.records++
}

// Seal ends the adding.
func (h *History) Seal() {
	for b, deletions := range h.latest {
		h.latest[b] = latestOf(deletions)
	}
}

// latestOf takes deletions in the order in which they were made.
func latestOf(deletions []deletion) []deletion {
	if len(deletions) == 1 {
		return deletions
	}
	half := len(deletions) / 2
	return overlay(latestOf(deletions[:half]), latestOf(deletions[half:]))
}

// overlay returns the later ranges, and between them what they leave of the earlier. It changes the earlier.
func overlay(earlier, later []deletion) []deletion {
	var both []deletion
	for _, top := range later {
		for len(earlier) > 0 && earlier[0].Start <= top.End {
			under := &earlier[0]
			if under.Start < top.Start {
				both = append(both, deletion{timerange.Of(under.Start, min(under.End, top.Start-1)), under.before})
			}
			if under.End > top.End {
				under.Start = top.End + 1
				break
			}
			earlier = earlier[1:]
		}
		both = append(both, top)
	}
	return append(both, earlier...)
}

// A DeviceHistory is the part of a History that can touch one device. A nil one deletes nothing.
type DeviceHistory struct {
	history *History
	device  *Device
}

// Device is like that of a Set.
func (h *History) Device(segments []*string, table bool) *DeviceHistory {
	device := h.set.Device(segments, table)
	if device == nil {
		return nil
	}
	return &DeviceHistory{h, device}
}

// IsEmpty reports whether it has no deletion.
func (h *History) IsEmpty() bool { return h.set.Len() == 0 }

// A Timeline is the deletions of one series, or of a table device's rows. It is nil if there are none.
type Timeline [][]deletion

// Rows returns the deletions of whole rows, which only tables have.
func (d *DeviceHistory) Rows() Timeline {
	if d == nil {
		return nil
	}
	return d.history.timeline(rowBuckets(d.device.selections))
}

// Column returns the deletions of a measurement, those of rows included.
func (d *DeviceHistory) Column(measurement string) Timeline {
	if d == nil {
		return nil
	}
	return d.history.timeline(d.device.buckets(measurement))
}

func (h *History) timeline(buckets []*bucket) (t Timeline) {
	for _, b := range buckets {
		t = append(t, h.latest[b])
	}
	return t
}

// After returns what is deleted after a moment, as far as it overlaps the times.
func (t Timeline) After(moment int64, times timerange.Range) timerange.Set {
	var ranges []timerange.Range
	for _, latest := range t {
		first := sort.Search(len(latest), func(i int) bool { return latest[i].End >= times.Start })
		for _, d := range latest[first:] {
			if d.Start > times.End {
				break
			}
			if d.before > moment {
				ranges = append(ranges, d.Range)
			}
		}
	}
	return timerange.NewSet(ranges)
}

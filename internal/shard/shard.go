// Package shard says which units of a dataset each of several runs takes, and whether those runs together
// have done all of it. Package divide decides the shares.
package shard

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"tsload/internal/checksum"
	"tsload/internal/timerange"
)

// MaxCount is the most pods that a Kubernetes Indexed Job runs at once.
const MaxCount = 100_000

// A Shard is one of several runs of a command. The zero value is a run that does everything.
type Shard struct {
	// Index counts from 0.
	Index int `json:"index"`
	Count int `json:"count"`
}

var flagForm = regexp.MustCompile(`^(\d{1,9})/(\d{1,9})$`)

// Parse reads I/N.
func Parse(text string) (Shard, error) {
	m := flagForm.FindStringSubmatch(text)
	if m == nil {
		return Shard{}, errors.New("use I/N, such as 0/3 for the first of three shards")
	}
	index, _ := strconv.Atoi(m[1])
	count, _ := strconv.Atoi(m[2])
	switch {
	case count < 1 || count > MaxCount:
		return Shard{}, fmt.Errorf("the number of shards must be from 1 to %d", MaxCount)
	case index >= count:
		return Shard{}, fmt.Errorf("shards count from 0, so the last of %d is %d/%[1]d", count, count-1)
	}
	return Shard{index, count}, nil
}

// IsZero reports whether there are no shards.
func (s Shard) IsZero() bool { return s == Shard{} }

// IsValid reports whether Parse could have returned it.
func (s Shard) IsValid() bool { return 0 <= s.Index && s.Index < s.Count && s.Count <= MaxCount }

func (s Shard) String() string { return fmt.Sprintf("%d/%d", s.Index, s.Count) }

// FolderName is that of the shard's own folder among the others'.
func (s Shard) FolderName() string { return fmt.Sprintf("%d-of-%d", s.Index, s.Count) }

// OfFolder returns the shard that has a FolderName, if one does.
func OfFolder(name string) (Shard, bool) {
	s, err := Parse(strings.Replace(name, "-of-", "/", 1))
	return s, err == nil && s.FolderName() == name
}

// Compare puts the shards of one count together, in order.
func (s Shard) Compare(other Shard) int {
	return cmp.Or(cmp.Compare(s.Count, other.Count), cmp.Compare(s.Index, other.Index))
}

// A Unit is one partition of one database.
type Unit struct {
	Partition timerange.Range `json:"partition"`
	Database  string          `json:"database"`
}

// Compare orders units by time first, so that few shards meet a file that spans partitions or databases.
func (u Unit) Compare(other Unit) int {
	return cmp.Or(cmp.Compare(u.Partition.Start, other.Partition.Start), strings.Compare(u.Database, other.Database))
}

// A Fingerprint is the same for shards that belong together.
type Fingerprint struct {
	// Dataset covers the index and the deletions of each file, in the order of overwrites.
	Dataset checksum.Sum `json:"dataset"`
	// Division covers where each share ends, and the settings that decide what comes of it.
	Division checksum.Sum `json:"division"`
}

// A Share is the units that one shard takes: all from one on, up to but without another.
//
//	             partition 1   partition 2   partition 3
//	root.north     shard 0       shard 0       shard 1
//	root.south     shard 0       shard 1       shard 1
//
// So the shares of a division have every time of every database exactly once, whether or not an index
// showed data there. A nil Share has everything.
type Share struct {
	Shard
	Fingerprint Fingerprint `json:"fingerprint,omitzero"`
	// From is nil for the first shard, and Until for the last.
	From  *Unit `json:"from,omitempty"`
	Until *Unit `json:"until,omitempty"`
	// These are what the indexes show, of the share and of the whole dataset.
	Units      int   `json:"units"`
	Bytes      int64 `json:"bytes"`
	TotalUnits int   `json:"total_units"`
	TotalBytes int64 `json:"total_bytes"`
}

// Times returns the whole partitions that the share has of a database.
func (s *Share) Times(database string) timerange.Range {
	if s == nil {
		return timerange.All
	}
	times := timerange.All
	if s.From != nil {
		times = timesFrom(*s.From, database)
	}
	if s.Until != nil {
		times = times.Intersect(timesBefore(*s.Until, database))
	}
	if times.IsEmpty() {
		return timerange.None
	}
	return times
}

func timesFrom(u Unit, database string) timerange.Range {
	switch {
	case database >= u.Database:
		return timerange.Of(u.Partition.Start, timerange.All.End)
	case u.Partition.End == timerange.All.End:
		return timerange.None
	default:
		return timerange.Of(u.Partition.End+1, timerange.All.End)
	}
}

func timesBefore(u Unit, database string) timerange.Range {
	switch {
	case database < u.Database:
		return timerange.Of(timerange.All.Start, u.Partition.End)
	case u.Partition.Start == timerange.All.Start:
		return timerange.None
	default:
		return timerange.Of(timerange.All.Start, u.Partition.Start-1)
	}
}

// Has reports whether a unit is in the share.
func (s *Share) Has(u Unit) bool { return s.Times(u.Database).Contains(u.Partition.Start) }

// Span returns times that cover those of every database.
func (s *Share) Span() timerange.Range {
	span := timerange.All
	if s != nil && s.From != nil {
		span.Start = s.From.Partition.Start
	}
	if s != nil && s.Until != nil {
		span.End = s.Until.Partition.End
	}
	return span
}

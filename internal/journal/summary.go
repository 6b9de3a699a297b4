package journal

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
)

// A Summary is where all files stand with one destination.
type Summary struct {
	Destination string `json:"destination"`
	// Cursor is the first entry that is pending, or the next to be appended.
	Cursor    int64 `json:"cursor"`
	Delivered Total `json:"delivered"`
	Pending   Total `json:"pending"`
	Failed    Total `json:"failed"`
	// Files lists those not delivered, or all on request.
	Files []FileSummary `json:"files"`
}

// A Total counts files.
type Total struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
}

// A FileSummary is where one file stands.
type FileSummary struct {
	Entry int64  `json:"entry"`
	Path  string `json:"path"`
	State State  `json:"state"`
	// PartsLoaded counts the units that the destination has of a file that it does not have whole.
	PartsLoaded int    `json:"parts_loaded"`
	Reason      string `json:"reason,omitempty"`
}

// Summarize reads the journal in the folder of a load, which may be running.
func Summarize(dir string, listDelivered bool) ([]Summary, error) {
	l, err := readLedger(filepath.Join(dir, FileName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, unused(dir)
	}
	if err != nil {
		return nil, err
	}
	files, summaries := l.inOrder(), []Summary{}
	for _, to := range slices.Sorted(maps.Keys(l.destinations)) {
		s := Summary{Destination: to, Cursor: l.lastSeq + 1, Files: []FileSummary{}}
		totals := map[State]*Total{Delivered: &s.Delivered, Pending: &s.Pending, Failed: &s.Failed}
		partsLoaded := l.destinations[to].partsLoaded()
		for _, f := range files {
			standing := f.standingWith(to)
			if totals[standing.state] == nil {
				continue
			}
			totals[standing.state].Files++
			totals[standing.state].Bytes += f.Size
			if standing.state == Pending {
				s.Cursor = min(s.Cursor, f.Seq)
			}
			if standing.state != Delivered || listDelivered {
				s.Files = append(s.Files, FileSummary{f.Seq, string(f.Path), standing.state, partsLoaded(f), standing.reason})
			}
		}
		summaries = append(summaries, s)
	}
	return summaries, nil
}

// partsLoaded returns a count of the units that a file which is not delivered has whole.
func (d *destination) partsLoaded() func(*file) int {
	whole := map[Key]int{}
	for _, h := range d.units {
		for _, layer := range h.Layers {
			if !layer.Partial {
				whole[layer.Key]++
			}
		}
	}
	return func(f *file) int {
		if f.standingWith(d.name).state == Delivered {
			return 0
		}
		if old, ok := d.inherited[f.heir()]; ok {
			return len(old.Parts)
		}
		return whole[f.key]
	}
}

package manifest

import "slices"

// A Recovery is what became of the rows that servers had not flushed, and so had only in their write-ahead logs.
type Recovery struct {
	// Files is how many unflushed files were rebuilt, Rows how many rows the logs had for them, and Logs where those are.
	Files int      `json:"files"`
	Rows  int64    `json:"rows"`
	Logs  []string `json:"logs,omitempty"`
	// Named has the folders of --wal.
	Named []string `json:"named,omitempty"`
	// LeftOut has the files that --no-wal went without.
	LeftOut []Unflushed `json:"left_out,omitempty"`
	// Salvaged has the places in the logs at which --salvage stopped.
	Salvaged []LogDamage `json:"salvaged,omitempty"`
}

// AddLosses takes over what another recovery went without.
func (r *Recovery) AddLosses(other Recovery) {
	for _, file := range other.LeftOut {
		if !slices.ContainsFunc(r.LeftOut, func(own Unflushed) bool { return own.Path == file.Path }) {
			r.LeftOut = append(slices.Clip(r.LeftOut), file)
		}
	}
	for _, damage := range other.Salvaged {
		if !slices.Contains(r.Salvaged, damage) {
			r.Salvaged = append(slices.Clip(r.Salvaged), damage)
		}
	}
}

// Unflushed is a file whose rows are in a log.
type Unflushed struct {
	Path string `json:"path"`
	// Rows is nil if the log was not there to count them.
	Rows *int64 `json:"rows,omitempty"`
}

// LogDamage is the first place in a log that cannot be read.
type LogDamage struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
}

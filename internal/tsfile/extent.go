package tsfile

import "tsload/internal/timerange"

// An Extent is how much data there is. With no data the times are 0.
type Extent struct {
	// Points counts non-null values.
	Points int64 `json:"points"`
	// Rows counts the timestamps of aligned devices, those with only nulls too.
	Rows    int64 `json:"rows"`
	MinTime int64 `json:"min_time"`
	MaxTime int64 `json:"max_time"`
}

// Add takes in more data.
func (e *Extent) Add(more Extent) {
	switch {
	case more.IsEmpty():
	case e.IsEmpty():
		*e = more
	default:
		*e = Extent{e.Points + more.Points, e.Rows + more.Rows, min(e.MinTime, more.MinTime), max(e.MaxTime, more.MaxTime)}
	}
}

// ExtentOf returns the extent of a chunk or series.
func ExtentOf(role Role, s Statistics) Extent {
	if role == TimeColumn {
		return Extent{Rows: s.Count, MinTime: s.Start, MaxTime: s.End}
	}
	return Extent{Points: s.Count, MinTime: s.Start, MaxTime: s.End}
}

// IsEmpty reports whether there is no point and no row.
func (e Extent) IsEmpty() bool { return e.Points+e.Rows == 0 }

// Times returns the range from the first time to the last.
func (e Extent) Times() timerange.Range {
	if e.IsEmpty() {
		return timerange.None
	}
	return timerange.Of(e.MinTime, e.MaxTime)
}

// Extent returns what the device's chunks hold. It does not go by the series' own statistics, which no
// reading checks.
func (d *Device) Extent() (e Extent) {
	for i := range d.Series {
		for k := range d.Series[i].Chunks {
			e.Add(ExtentOf(d.Series[i].Role, d.Series[i].Chunks[k].Stats))
		}
	}
	return e
}

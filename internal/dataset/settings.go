package dataset

import "tsload/internal/partition"

// ServerSettings are those of the servers that wrote a dataset, as far as their properties files tell.
type ServerSettings struct {
	// Precision is "" if no file tells it.
	Precision partition.Precision `json:"precision,omitempty"`
	// These are nil if no file tells them, or if the servers differ in them.
	IntervalMS *int64 `json:"interval_ms,omitempty"`
	OriginMS   *int64 `json:"origin_ms,omitempty"`
	// File is the properties file that says so.
	File string `json:"file"`
}

// ServerSettings returns the zero value if nothing is known. Servers that differ in precision are a problem of the View.
func (d *Dataset) ServerSettings() ServerSettings { return d.settings }

package manifest

import (
	"reflect"

	"tsload/internal/partition"
)

// RowFlags say how files of CSV and Parquet are read. Each field is the flag of its name in JSON.
type RowFlags struct {
	TimeColumn string `json:"time_column,omitempty"`
	Timezone   string `json:"timezone,omitempty"`
	TimeFormat string `json:"time_format,omitempty"`

	Table   string   `json:"table,omitempty"`
	Tags    []string `json:"tags,omitempty"`
	Into    string   `json:"into,omitempty"`
	Aligned bool     `json:"aligned,omitempty"`
	Types   []string `json:"type,omitempty"`

	Encoding string   `json:"encoding,omitempty"`
	Quoting  string   `json:"quoting,omitempty"`
	Decimal  string   `json:"decimal,omitempty"`
	Nulls    []string `json:"null,omitempty"`
}

// IsZero reports whether no flag is given.
func (f RowFlags) IsZero() bool { return reflect.ValueOf(f).IsZero() }

// A Conversion is what it takes to get the same points from a file of CSV or Parquet again.
type Conversion struct {
	RowFlags
	Precision partition.Precision `json:"precision"`
	// Inferred has, by column, the types that came from values. Those of other files had a say in them.
	Inferred map[string]string `json:"inferred,omitempty"`
}

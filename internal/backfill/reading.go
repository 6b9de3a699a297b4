package backfill

import (
	"tsload/internal/partition"
	"tsload/internal/source"
)

// A Reading says how a file was understood, and what it came to.
type Reading struct {
	Path   string `json:"path"`
	Format Format `json:"format"`
	Form   Form   `json:"form"`
	// Exported says that tsload exported the file, and recorded what is in it.
	Exported  bool                `json:"exported,omitempty"`
	Precision partition.Precision `json:"precision"`
	Timezone  string              `json:"timezone,omitempty"`
	Table     string              `json:"table,omitempty"`
	Into      string              `json:"into,omitempty"`

	// These are for CSV.
	Compression string `json:"compression,omitempty"`
	Encoding    string `json:"encoding,omitempty"`
	Delimiter   string `json:"delimiter,omitempty"`
	Decimal     string `json:"decimal,omitempty"`
	Quoting     string `json:"quoting,omitempty"`
	HeaderLine  int64  `json:"header_line,omitempty"`

	Columns []ColumnReading `json:"columns"`

	Rows   int64 `json:"rows"`
	Points int64 `json:"points"`
	// PointsOverwritten is how many more values it has, each of which a later row replaces.
	PointsOverwritten int64 `json:"points_overwritten"`
}

// A ColumnReading says what became of a column.
type ColumnReading struct {
	Name string `json:"name"`
	Role Role   `json:"role"`
	// Series is a tag's or a field's name in IoTDB, or the whole path where the header has that.
	Series string `json:"series,omitempty"`
	// Type is "" for a field with no values. Where a server's devices differ in it, it is that of one of them.
	Type     string     `json:"type,omitempty"`
	TypeFrom TypeSource `json:"type_from,omitempty"`
	// Stored is its type in Parquet, or "folder" for a key=value folder.
	Stored string `json:"stored,omitempty"`
}

func (d *directory) describe(rows int64, w *written) Reading {
	r := Reading{
		Path: source.ValidName(d.Path), Format: d.Format, Form: d.layout.form, Exported: d.Export != nil,
		Precision: d.rules.precision, Timezone: d.rules.Timezone, Table: d.layout.table, Into: d.rules.Into,
		Compression: d.stored.Compression, Encoding: d.stored.Encoding,
		Rows: rows, Points: w.values - w.overwritten, PointsOverwritten: w.overwritten,
	}
	if d.Format == CSV {
		r.Delimiter, r.Decimal = string(d.stored.Delimiter), string(d.dialect.mark)
		r.Quoting, r.HeaderLine = d.dialect.quoting, d.stored.HeaderLine
	}
	for _, c := range d.layout.columns {
		r.Columns = append(r.Columns, describeColumn(c))
	}
	for position, s := range d.examples {
		if s.typeFrom != "" && s.dataType != noType {
			r.Columns[position].Type, r.Columns[position].TypeFrom = s.dataType.String(), s.typeFrom
		}
	}
	return r
}

func describeColumn(c column) ColumnReading {
	described := ColumnReading{Name: c.name, Role: c.role}
	if c.role == FieldRole || c.role == TagRole {
		described.Series = c.measurement
	}
	if c.role == FieldRole && c.device != "" {
		described.Series = c.device + "." + c.measurement
	}
	switch {
	case c.stored != nil:
		described.Stored = c.stored.Described
	case c.inFolder:
		described.Stored = "folder"
	}
	return described
}

// Package schema reads the schema of a running IoTDB, compares it with another server's, and makes there
// what is missing. It never alters or drops what a server has.
//
// Paths and the names of series are in the form that a server keeps: in backquotes only where they need them.
package schema

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/tsfile"
)

// A Schema is what a server holds besides points. Whatever is left unset is neither compared nor made.
type Schema struct {
	Databases []Database
	// Devices are those of the tree, by path.
	Devices map[string]*Device
	// Templates are by name.
	Templates map[string]*Template
	// Tables are by "database.table".
	Tables map[string]*Table
	// TTLs are the tree's rules, by a device's path or a path that ends in ".**". An empty map means that
	// nothing expires, and a nil map that TTLs do not matter.
	TTLs map[string]TTL
	// NotCarried is what else the server has.
	NotCarried []Omission
}

// A Database belongs to the tree if its name starts with "root.", and otherwise holds tables.
// A setting of 0 is left to the server.
type Database struct {
	Name                string
	PartitionIntervalMS int64
	// SchemaRegions and DataRegions are the least numbers of region groups.
	SchemaRegions, DataRegions int64
	// SchemaReplicas and DataReplicas are settings of a whole cluster, so they can only be compared.
	SchemaReplicas, DataReplicas int64
	// TTL is what new tables get.
	TTL *TTL
}

// IsTree reports whether the database belongs to the tree model.
func (d Database) IsTree() bool { return strings.HasPrefix(d.Name, "root.") }

// A Device has series of its own, or those of its template.
type Device struct {
	Path    string
	Aligned bool
	// Series are by name.
	Series map[string]Series
	// Template is the name of the template that is activated on the device, or "".
	Template string
}

// A Series is a series of a device or a template.
type Series struct {
	Type        tsfile.DataType
	Encoding    encoding.Encoding
	Compression compression.Method
	Alias       string
	Tags        map[string]string
	Attributes  map[string]string
	// Deadband has the properties of a lossy filter, as CREATE TIMESERIES takes them.
	Deadband map[string]string
}

// A Template is a set of series that devices share.
type Template struct {
	Name string
	// Aligned is nil if no device uses the template, as only a device shows it.
	Aligned *bool
	Series  map[string]Series
	// SetOn are the paths at and below which devices take the template.
	SetOn []string
}

// A Table is a table with its devices' attribute values.
type Table struct {
	Database, Name string
	Columns        []Column
	Comment        string
	TTL            *TTL
	// Devices are those that have the value of some ATTRIBUTE column, whether or not they have rows.
	Devices []TableDevice
}

// A Column is a column of a table.
type Column struct {
	Name     string
	Type     tsfile.DataType
	Category tsfile.Category
	Comment  string
}

// A TableDevice has the values of a device's TAG and ATTRIBUTE columns by name, except those that are null.
type TableDevice map[string]string

// A TTL is how many milliseconds points are kept.
type TTL int64

// Forever is the TTL of points that never expire.
const Forever TTL = math.MaxInt64

func (t TTL) String() string {
	if t == Forever {
		return "INF"
	}
	return strconv.FormatInt(int64(t), 10)
}

// SeriesOf returns a device's series, which may be its template's. It returns nil for an unknown device.
func (s *Schema) SeriesOf(device string) map[string]Series {
	d := s.Devices[device]
	if d == nil {
		return nil
	}
	if template := s.Templates[d.Template]; template != nil {
		return template.Series
	}
	return d.Series
}

// Table returns a table, or nil.
func (s *Schema) Table(database, name string) *Table { return s.Tables[database+"."+name] }

// Column returns a column, or false if the table has none of that name.
func (t *Table) Column(name string) (Column, bool) {
	at := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
	if at < 0 {
		return Column{}, false
	}
	return t.Columns[at], true
}

// Names returns the names of the table's columns of one category, in order.
func (t *Table) Names(category tsfile.Category) (names []string) {
	for _, column := range t.columnsOf(category) {
		names = append(names, column.Name)
	}
	return names
}

func (t *Table) columnsOf(category tsfile.Category) []Column {
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return c.Category != category })
}

func (t *Table) fullName() string { return t.Database + "." + t.Name }

func newSchema() *Schema {
	return &Schema{Devices: map[string]*Device{}, Templates: map[string]*Template{}, Tables: map[string]*Table{}, TTLs: map[string]TTL{}}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

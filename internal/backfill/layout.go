package backfill

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"tsload/internal/fault"
	"tsload/internal/manifest/exported"
	"tsload/internal/tsfile"
)

// A Form is the way in which a file says which series each cell belongs to.
type Form string

// The forms.
const (
	PathsForm   Form = "paths"   // Time,root.a.d.s1,root.a.e.s1
	DevicesForm Form = "devices" // Time,Device,s1,s2
	PointsForm  Form = "points"  // device,measurement,type,time,value, as cat prints
	TableForm   Form = "table"   // --table
	IntoForm    Form = "into"    // --into
)

// A layout is what a file's columns mean.
type layout struct {
	form    Form
	columns []column
	// width counts those that the file itself has. Its folders come after them.
	width int
	// The rest refers to columns by their positions.
	time int
	// keys are the columns that tell a row's device, and in the form of points its series.
	keys []int
	// groups has the fields of each device that a row has. Only in the form of paths is that more than one.
	groups [][]int

	table string
	// export is nil unless tsload exported the file, and says what is in it.
	export *exported.Schema
	// usedTypes has the columns of --type that the file has.
	usedTypes []string
}

// isOwn reports whether tsload wrote the file. Its names and values are then taken as they are, whatever a server allows.
func (l *layout) isOwn() bool { return l.export != nil || l.form == PointsForm }

func (l *layout) fields() []int { return slices.Concat(l.groups...) }

var (
	pointColumns = []string{"device", "measurement", "type", "time", "value"}
	timeNames    = []string{"time", "timestamp", "datetime"}
)

func badHeader(format string, args ...any) *fault.Error {
	return fault.New(fault.BadRows, "", format, args...)
}

// newLayout returns the layout even with a fault. Its time is then -1 if the columns are probably not a header at all.
func newLayout(columns []column, r *rules, export *exported.Schema) (*layout, *fault.Error) {
	l := &layout{columns: columns, time: -1, export: export}
	var e *fault.Error
	switch {
	case export != nil:
		e = l.followExport()
	case l.hasNames(pointColumns):
		l.form, l.time, l.keys, l.groups = PointsForm, 3, []int{0, 1, 2}, [][]int{{4}}
		l.setRoles()
	default:
		e = l.followHeader(r)
	}
	hasOwnDevices := l.isOwn() || l.form == PathsForm
	if e == nil && hasOwnDevices && r.Table+r.Into != "" {
		e = badHeader("the file names its own devices, so it takes neither --table nor --into").Advise("leave the flag out; --rename and --to-table change names")
	}
	if e != nil || l.form == PointsForm {
		return l, e
	}
	l.applyTypes(r)
	return l, l.groupFields()
}

func (l *layout) hasNames(names []string) bool {
	return slices.EqualFunc(l.columns, names, func(c column, name string) bool { return strings.EqualFold(c.name, name) })
}

// find returns the position of a column, or -1. Case matters only where it must.
func (l *layout) find(name string) int {
	exact := slices.IndexFunc(l.columns, func(c column) bool { return c.name == name })
	if exact >= 0 {
		return exact
	}
	return slices.IndexFunc(l.columns, func(c column) bool { return strings.EqualFold(c.name, name) })
}

// listColumns is for a message.
func (l *layout) listColumns() string {
	const shown = 12
	var names []string
	for _, c := range l.columns[:min(shown, len(l.columns))] {
		names = append(names, quoteCell([]byte(c.name)))
	}
	if len(l.columns) > shown {
		names = append(names, fmt.Sprintf("and %d more", len(l.columns)-shown))
	}
	return strings.Join(names, ", ")
}

func (l *layout) followExport() *fault.Error {
	l.time = 0
	if len(l.columns) != len(l.export.Columns) {
		return badHeader("the file has %d columns, but was exported with %d", len(l.columns), len(l.export.Columns)).Advise(exportAgain)
	}
	l.form, l.table = DevicesForm, l.export.Table
	if l.export.Model == "table" {
		l.form = TableForm
	}
	for i, described := range l.export.Columns {
		c := &l.columns[i]
		t, isType := ParseType(described.Type)
		if !isType {
			return badHeader("the export gives the column %q the unknown type %q", described.Name, described.Type).Advise("use a newer tsload")
		}
		*c = column{name: described.Name, measurement: described.Name, dataType: t, typeFrom: FromFile, stored: c.stored}
		c.isHex = c.stored == nil && described.StoredAs == tsfile.Blob.String()
		if described.IoTDBName != "" {
			c.measurement = described.IoTDBName
		}
		if described.Role == exported.DeviceRole || described.Role == exported.TagRole {
			l.keys = append(l.keys, i)
		}
	}
	if l.form == DevicesForm && len(l.keys) != 1 {
		return badHeader("the export describes no column of devices").Advise(exportAgain)
	}
	l.setRoles()
	return nil
}

const exportAgain = "export it again; to use a file that was changed on purpose, move it out of the export's folder"

func (l *layout) followHeader(r *rules) *fault.Error {
	if e := l.findTime(r); e != nil {
		return e
	}
	if slices.ContainsFunc(l.columns, func(c column) bool { return !utf8.ValidString(c.name) }) {
		return badHeader("the header is not UTF-8").Advise("name the file's encoding, as in --encoding gbk or --encoding windows-1252")
	}
	var keys []string
	switch {
	case l.hasPaths():
		l.form = PathsForm
	case r.Table != "":
		l.form, l.table, keys = TableForm, r.tableName(), slices.Concat(r.Tags, r.serverTags)
	case r.Into != "":
		l.form, keys = IntoForm, r.into.columns
	case l.find("device") >= 0 && len(r.Tags) == 0:
		l.form, keys = DevicesForm, []string{"device"}
	default:
		return badHeader("nothing says where the columns %s belong", l.listColumns()).
			Advise("give --table NAME with --tags for the columns that tell devices apart, or --into with a device such as root.plant.press")
	}
	for _, name := range keys {
		key := l.find(name)
		if key < 0 || key == l.time {
			return badHeader("there is no column %q to tell devices apart, only %s", name, l.listColumns()).Advise("check --tags or --into")
		}
		l.keys = append(l.keys, key)
	}
	l.setRoles()
	l.nameSeries()
	return nil
}

func (l *layout) findTime(r *rules) *fault.Error {
	names := timeNames
	if r.TimeColumn != "" {
		names = []string{r.TimeColumn}
	}
	for _, name := range names {
		if l.time < 0 && len(l.columns) > 1 {
			l.time = l.find(name)
		}
	}
	if l.time < 0 && r.TimeColumn == "" {
		l.time = l.onlyTimestamp()
	}
	if l.time < 0 {
		return badHeader("no column is named %q: the header seems to be %s", names[0], l.listColumns()).Advise("name the column of times with --time-column")
	}
	return nil
}

// onlyTimestamp returns -1 unless just one column has that type.
func (l *layout) onlyTimestamp() int {
	isTimestamp := func(c column) bool { return c.dataType == tsfile.Timestamp }
	first := slices.IndexFunc(l.columns, isTimestamp)
	if slices.ContainsFunc(l.columns[first+1:], isTimestamp) {
		return -1
	}
	return first
}

// hasPaths reports whether the header names series in full. One such name is enough, so that a slip in another is told.
func (l *layout) hasPaths() bool {
	return slices.ContainsFunc(l.columns, func(c column) bool { return strings.HasPrefix(strings.ToLower(c.name), "root.") })
}

func (l *layout) setRoles() {
	for i := range l.columns {
		c := &l.columns[i]
		isKey := slices.Contains(l.keys, i)
		switch {
		case i == l.time:
			c.role = TimeRole
		case isKey && l.form == TableForm:
			c.role = TagRole
		case isKey:
			c.role = DeviceRole
		case c.isIndex || c.name == "" || l.form == PathsForm && (c.inFolder || !strings.Contains(c.name, ".")):
			c.role = SkippedRole
		default:
			c.role = FieldRole
		}
	}
}

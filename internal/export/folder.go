package export

import (
	"cmp"
	"iter"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/manifest/exported"
	"tsload/internal/tsfile"
	"tsload/internal/view"
)

// A folder is files that have the same columns: those of a table, or of some tree devices.
type folder struct {
	space view.Space
	// table is "" in the tree.
	table string
	// columns are the time, the keys, and the fields.
	columns []column
	// keys is how many columns say which device a row is of: one in the tree, and in a table one for each tag.
	keys int
	// positionOf finds a field among the columns, by its name in IoTDB.
	positionOf map[string]int
	devices    []*device
	// names are what the files call the columns.
	names []string
	// adaptations has a warning for each column that was given a plainer type.
	adaptations fault.List

	written
}

// written is what has come of a folder's devices.
type written struct {
	outputs  []*output
	figures  view.Figures
	warnings fault.Tally
	// unfit has the positions of the columns that turned out to need a plainer type.
	unfit map[int]*fault.Error
}

// A column is one of a folder's.
type column struct {
	// name and dataType are IoTDB's.
	name     string
	dataType tsfile.DataType
	role     exported.Role
	// storedAs is dataType, unless a value needs a plainer one.
	storedAs tsfile.DataType
}

// A device is one of the view's, or some columns of a very wide one.
type device struct {
	place   view.Place
	id      tsfile.DeviceID
	aligned bool
	// first and last are the names of the columns that it is narrowed to, or "".
	first, last string
}

func newFolder(space view.Space, table string, tags []string, fields []view.Column) *folder {
	f := &folder{space: space, table: table, positionOf: map[string]int{}}
	f.addColumn("time", tsfile.Timestamp, exported.TimeRole)
	if !space.Table {
		f.addColumn("device", tsfile.String, exported.DeviceRole)
	}
	for _, tag := range tags {
		f.addColumn(tag, tsfile.String, exported.TagRole)
	}
	f.keys = len(f.columns) - 1
	for _, c := range fields {
		f.positionOf[c.Name] = len(f.columns)
		f.addColumn(c.Name, c.Type, exported.FieldRole)
	}
	return f
}

func (f *folder) addColumn(name string, t tsfile.DataType, role exported.Role) {
	f.columns = append(f.columns, column{name: name, dataType: t, role: role, storedAs: t})
}

// wants reports whether a series of one of the folder's devices belongs in it.
func (f *folder) wants(d *device, measurement string) bool {
	_, has := f.positionOf[measurement]
	isWhole := d.first == ""
	return has && (isWhole || tsfile.CompareNames(d.first, measurement) <= 0 && tsfile.CompareNames(measurement, d.last) <= 0)
}

// keysOf returns a device's cells in the key columns. Those that are null are nil.
func (f *folder) keysOf(d *device) []*string {
	if !f.space.Table {
		return []*string{new(d.path())}
	}
	keys := make([]*string, f.keys)
	copy(keys, d.id.Segments()[1:])
	return keys
}

// path returns that of a tree device. The id's own String would take one that is not under root for a table's.
func (d *device) path() string {
	var nodes []string
	for _, segment := range d.id.Segments() {
		nodes = append(nodes, *cmp.Or(segment, new("null")))
	}
	return strings.Join(nodes, ".")
}

// checkTypes guards against values that would be written as another type than their own.
func (f *folder) checkTypes(b batch) error {
	for position, c := range f.fields(b) {
		if c.Type != f.columns[position].dataType {
			return fault.Bug("%s is %v, but its column is %v", f.seriesName(b.device, position), c.Type, f.columns[position].dataType)
		}
	}
	return nil
}

// seriesName names a column of a device in a message.
func (f *folder) seriesName(d *device, position int) string {
	if f.columns[position].role == exported.FieldRole {
		return d.id.String() + "." + f.columns[position].name
	}
	return d.id.String()
}

// maxFields is the most that a folder has. Readers slow down with every column, and spreadsheets and databases
// stop at one or a few thousand.
const maxFields = 1000

// shares divides columns evenly into as few lists as fit a folder each. It yields one list even for no columns.
func shares(columns []view.Column) iter.Seq[[]view.Column] {
	n := max((len(columns)+maxFields-1)/maxFields, 1)
	return func(yield func([]view.Column) bool) {
		for i := range n {
			if !yield(columns[i*len(columns)/n : (i+1)*len(columns)/n]) {
				return
			}
		}
	}
}

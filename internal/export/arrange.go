package export

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"tsload/internal/fault"
	"tsload/internal/memory"
	"tsload/internal/tsfile"
	"tsload/internal/view"
)

// arrange puts each device of a space in a folder, or a very wide one in several.
func arrange(ctx context.Context, reader *view.Reader, space view.Space) (folders []*folder, err error) {
	if err := reserve(space, reader.DeviceCount()); err != nil {
		return nil, err
	}
	var tree grouping
	tables := map[string][]*device{}
	for o, err := range reader.Outlines() {
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case err != nil:
			return nil, err
		case space.Table:
			tables[o.ID.Table()] = append(tables[o.ID.Table()], &device{place: o.Place, id: o.ID, aligned: true})
		default:
			tree.add(o)
		}
	}
	for _, g := range tree.groups {
		folders = append(folders, g.folder(space))
	}
	for i := range reader.Metadata.Schemas {
		schema := &reader.Metadata.Schemas[i]
		for fields := range shares(fieldsOf(schema)) {
			f := newFolder(space, schema.Name, schema.Tags(), fields)
			f.devices = tables[schema.Name]
			folders = append(folders, f)
		}
		delete(tables, schema.Name)
	}
	for name := range tables {
		return nil, fault.Bug("the table %q has rows and no schema", name)
	}
	return folders, checkNames(folders)
}

// reserve makes room for the devices of a space, which are held until the manifest is written.
func reserve(space view.Space, devices int) error {
	const perDevice = 160
	purpose, needed := fmt.Sprint("the devices of ", space), perDevice*int64(devices)
	if !memory.Reserve(purpose, needed) {
		return memory.RefusalToReserve(purpose, needed, "", "an export lists its devices, and one database has %d", devices)
	}
	return nil
}

func fieldsOf(schema *tsfile.TableSchema) (fields []view.Column) {
	// A schema can list a column of Apache's type UNKNOWN, which no series has.
	const unknown = tsfile.Vector + 1
	for _, c := range schema.Columns {
		if c.Category == tsfile.Field && c.Type != tsfile.Vector && c.Type != unknown {
			fields = append(fields, view.Column{Name: c.Name, Type: c.Type})
		}
	}
	return fields
}

// checkNames refuses what neither a header nor the manifest could hold exactly.
func checkNames(folders []*folder) error {
	for _, f := range folders {
		names := []string{f.table}
		for _, c := range f.columns {
			names = append(names, c.name)
		}
		for _, name := range names {
			if !utf8.ValidString(name) {
				return fault.New(fault.IllegalName, "", "the name %q is not UTF-8", name).Advise("leave it out with --device or --measurement")
			}
		}
	}
	return nil
}

// A grouping gathers tree devices that can share a folder. A device joins the group to which it adds the
// fewest columns, among those that have none of its measurements in another type and do not grow too wide.
type grouping struct {
	groups []*group
	// byColumns has the group of each list of columns so far, so that devices of one kind stay together.
	byColumns map[string]*group
}

type group struct {
	types   map[string]tsfile.DataType
	devices []*device
	// widest is the most columns that one device has.
	widest int
}

const (
	// A group may have this many columns however few its devices share. Beyond that it may have twice those of
	// its widest device, so that most cells are not null.
	freeWidth = 250
	// Only the latest groups are tried, which keeps the time linear in the devices.
	groupsTried = 64
)

func (g *grouping) add(o view.Outline) {
	if len(o.Columns) == 0 {
		return
	}
	// Any two shares of one device are together wider than a folder, and so never meet.
	for columns := range shares(o.Columns) {
		d := &device{place: o.Place, id: o.ID, aligned: o.Aligned}
		if len(columns) < len(o.Columns) {
			d.first, d.last = columns[0].Name, columns[len(columns)-1].Name
		}
		chosen := g.groupFor(columns)
		chosen.devices = append(chosen.devices, d)
	}
}

func (g *grouping) groupFor(columns []view.Column) *group {
	var key []byte
	for _, c := range columns {
		key = append(append(key, c.Name...), 0xFF, byte(c.Type))
	}
	if known := g.byColumns[string(key)]; known != nil {
		return known
	}
	chosen := g.closest(columns)
	if chosen == nil {
		chosen = &group{types: map[string]tsfile.DataType{}}
		g.groups = append(g.groups, chosen)
	}
	chosen.widest = max(chosen.widest, len(columns))
	for _, c := range columns {
		chosen.types[c.Name] = c.Type
	}
	if g.byColumns == nil {
		g.byColumns = map[string]*group{}
	}
	g.byColumns[string(key)] = chosen
	return chosen
}

// closest returns nil if no group can take the columns.
func (g *grouping) closest(columns []view.Column) (closest *group) {
	fewest := len(columns) + 1
	for _, candidate := range g.groups[max(len(g.groups)-groupsTried, 0):] {
		added, fits := candidate.admits(columns)
		if fits && added < fewest {
			closest, fewest = candidate, added
		}
	}
	return closest
}

// admits returns how many of the columns the group lacks, and whether it can take them.
func (g *group) admits(columns []view.Column) (added int, fits bool) {
	for _, c := range columns {
		t, has := g.types[c.Name]
		if has && t != c.Type {
			return 0, false
		}
		if !has {
			added++
		}
	}
	limit := min(max(freeWidth, 2*g.widest, 2*len(columns)), maxFields)
	return added, len(g.types)+added <= limit
}

func (g *group) folder(space view.Space) *folder {
	var fields []view.Column
	for _, name := range slices.SortedFunc(maps.Keys(g.types), tsfile.CompareNames) {
		fields = append(fields, view.Column{Name: name, Type: g.types[name]})
	}
	f := newFolder(space, "", nil, fields)
	f.devices = g.devices
	return f
}

package schema

import (
	"cmp"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/shape"
	"tsload/internal/treepath"
)

// A reshaping builds the schema that goes with reshaped data.
type reshaping struct {
	shape    *shape.Shape
	old, new *Schema
	// tableDatabase is where tree devices go that become rows.
	tableDatabase string
	// origins has the old devices from which each new device of the tree has series.
	origins map[string][]*Device
	// taken has the old name of each new series or alias of the tree, and of each field of a table's device that was one.
	taken map[shape.Series]string
}

// Reshaped returns what a shape leaves of the schema, under its new names. tableDatabase is that of the tables which
// are made of tree devices. What a new name or a table cannot keep is added to NotCarried, and two things that cannot
// be one are an error. The shape may be nil. The result shares memory with the schema, which is not changed.
func (s *Schema) Reshaped(to *shape.Shape, tableDatabase string) (*Schema, error) {
	if to == nil || !to.SelectsNames() && !to.ChangesNames() {
		return s, nil
	}
	r := &reshaping{
		shape: to, old: s, new: newSchema(), tableDatabase: strings.ToLower(tableDatabase),
		origins: map[string][]*Device{}, taken: map[shape.Series]string{},
	}
	r.keepOmissions()
	for _, name := range sortedKeys(s.Tables) {
		if err := r.moveTable(s.Tables[name]); err != nil {
			return nil, err
		}
	}
	for _, path := range sortedKeys(s.Devices) {
		if err := r.moveDevice(s.Devices[path]); err != nil {
			return nil, err
		}
	}
	if err := r.checkLeaves(); err != nil {
		return nil, err
	}
	r.moveDatabases()
	if r.shape.MakesTables() {
		r.new.TTLs = nil
	} else {
		r.coverDevices()
		r.moveTemplates()
		r.moveTTLs()
	}
	r.new.noteUnusedTemplates()
	r.new.sortOmissions()
	return r.new, nil
}

// keepOmissions leaves out the kind that depends on which templates are left.
func (r *reshaping) keepOmissions() {
	for _, o := range r.old.NotCarried {
		if o.Kind != unknownAlignments {
			o.Names = slices.Clone(o.Names)
			r.new.NotCarried = append(r.new.NotCarried, o)
		}
	}
}

func collision(thing, format string, args ...any) error {
	return fault.New(fault.Shape, "", "in the old server's schema, "+format, args...).In(thing).
		Advise("give one of them another name with --rename, or leave it out with --device or --measurement")
}

// moveDevice gives every device series of its own. moveTemplates takes them back where a template still fits.
func (r *reshaping) moveDevice(d *Device) error {
	from := shape.TreeDevice(d.Path)
	if !r.shape.HasDevice(from.ID) {
		return nil
	}
	route, all := r.shape.Route(from), r.old.SeriesOf(d.Path)
	for _, name := range sortedKeys(all) {
		if !r.shape.HasMeasurement(name) {
			continue
		}
		to, err := route.Series(name)
		if err != nil {
			refusal := fault.Of(err)
			refusal.Message = "in the old server's schema, " + refusal.Message
			return refusal
		}
		if err := r.take(to, d.Path+"."+name); err != nil {
			return err
		}
		if to.Table {
			err = r.addField(d, name, to)
		} else {
			err = r.addSeries(d, name, to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reshaping) take(name shape.Series, old string) error {
	if first, isTaken := r.taken[name]; isTaken {
		return collision(name.String(), "both %s and %s would get this name", first, old)
	}
	r.taken[name] = old
	return nil
}

func (r *reshaping) addSeries(from *Device, name string, to shape.Series) error {
	path := to.Device.String()
	if r.new.Devices[path] == nil {
		r.new.Devices[path] = &Device{Path: path, Aligned: from.Aligned, Series: map[string]Series{}}
	}
	if !slices.Contains(r.origins[path], from) {
		r.origins[path] = append(r.origins[path], from)
	}
	if first := r.origins[path][0]; first.Aligned != from.Aligned {
		return collision(path, "%s is %s and %s is %s, so they cannot be one device", first.Path, alignment(first.Aligned), from.Path, alignment(from.Aligned))
	}
	series := r.old.SeriesOf(from.Path)[name]
	r.new.Devices[path].Series[to.Measurement] = series
	if series.Alias == "" {
		return nil
	}
	to.Measurement = treepath.Stored(series.Alias)
	return r.take(to, "the alias of "+from.Path+"."+name)
}

// checkLeaves refuses a device at or below a series.
func (r *reshaping) checkLeaves() error {
	for _, device := range sortedKeys(r.new.Devices) {
		for path := range upwards(device) {
			parent, name := treepath.Cut(path)
			if series, isSeries := r.taken[shape.Series{Device: shape.TreeDevice(parent), Measurement: name}]; isSeries {
				return collision(path, "%s would get this name, and %s lie at or below it", series, r.origins[device][0].Path)
			}
		}
	}
	return nil
}

// moveDatabases keeps the settings of the first of several that become one, and the outer of two that would lie in each other.
func (r *reshaping) moveDatabases() {
	used := r.usedDatabases()
	var moved []Database
	for _, d := range r.old.Databases {
		if d.IsTree() && r.shape.MakesTables() {
			continue
		}
		d.Name = r.shape.Database(d.Name)
		if d.Name != "" && (used[d.Name] || !r.shape.SelectsNames()) {
			moved = append(moved, d)
		}
	}
	if r.shape.MakesTables() && used[r.tableDatabase] {
		moved = append(moved, Database{Name: r.tableDatabase})
	}
	slices.SortStableFunc(moved, func(a, b Database) int { return cmp.Compare(a.Name, b.Name) })
	for _, d := range moved {
		switch holder := r.databaseOf(d.Name); holder {
		case "":
			r.new.Databases = append(r.new.Databases, d)
		case d.Name:
		default:
			r.new.omit(nestedDatabases, d.Name)
		}
	}
}

// usedDatabases returns those of the new tables, and every path at or above a new device.
func (r *reshaping) usedDatabases() map[string]bool {
	used := map[string]bool{}
	for path := range r.new.Devices {
		markUpwards(used, path)
	}
	for _, table := range r.new.Tables {
		used[table.Database] = true
	}
	return used
}

// databaseOf returns the new database that has a name or is above it, or "".
func (r *reshaping) databaseOf(name string) string {
	for _, d := range r.new.Databases {
		if treepath.Covers(d.Name, name) {
			return d.Name
		}
	}
	return ""
}

// coverDevices gives a device that has left its database the highest one that holds no other.
func (r *reshaping) coverDevices() {
	for _, device := range sortedKeys(r.new.Devices) {
		if r.databaseOf(device) != "" {
			continue
		}
		highest := ""
		for path := range upwards(device) {
			holdsOne := func(d Database) bool { return treepath.Covers(path, d.Name) }
			if path != "root" && !slices.ContainsFunc(r.new.Databases, holdsOne) {
				highest = path
			}
		}
		if highest != "" {
			r.new.Databases = append(r.new.Databases, Database{Name: highest})
		}
	}
}

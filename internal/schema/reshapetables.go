package schema

import (
	"slices"

	"tsload/internal/fault"
	"tsload/internal/shape"
	"tsload/internal/tsfile"
)

// moveTable keeps all tags and attributes of a table of which any field and any device may be selected.
func (r *reshaping) moveTable(t *Table) error {
	moved := *t
	moved.Database, moved.Name = r.shape.Database(t.Database), r.shape.Table(t.Database, t.Name)
	moved.Columns = slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool {
		return c.Category == tsfile.Field && !r.shape.HasMeasurement(c.Name)
	})
	hasLostItsFields := len(moved.Columns) < len(t.Columns) && len(moved.Names(tsfile.Field)) == 0
	if hasLostItsFields || !r.shape.MayHaveTable(t.Name) {
		return nil
	}
	tags := t.Names(tsfile.Tag)
	moved.Devices = slices.DeleteFunc(slices.Clone(t.Devices), func(d TableDevice) bool { return !r.shape.HasDevice(d.id(t.Name, tags)) })
	return r.addTable(&moved, t.fullName())
}

func (d TableDevice) id(table string, tags []string) tsfile.DeviceID {
	segments := make([]*string, 1+len(tags))
	segments[0] = &table
	for i, tag := range tags {
		if value, present := d[tag]; present {
			segments[1+i] = &value
		}
	}
	return tsfile.NewDeviceID(segments...)
}

// addField makes a series of the tree a field of a table.
func (r *reshaping) addField(from *Device, name string, to shape.Series) error {
	path, series := from.Path+"."+name, r.old.SeriesOf(from.Path)[name]
	if r.tableDatabase == "" {
		return fault.New(fault.BadUsage, "", "nothing says which database the table %s belongs to", to.ID.Table()).
			Advise("end the URL with /DATABASE, or the rule of --to-table with =DATABASE.TABLE")
	}
	if series.Alias != "" || len(series.Tags)+len(series.Attributes)+len(series.Deadband) > 0 {
		r.new.omit(lostLabels, path)
	}
	if from.Template != "" {
		r.new.omit(templatesOfRows, from.Template)
	}
	_, ttl := ruleFor(r.old.TTLs, from.Path)
	t := &Table{Database: r.tableDatabase, Name: to.ID.Table(), TTL: &ttl}
	t.Columns = append(t.Columns, Column{Name: usualTimeColumn, Type: tsfile.Timestamp, Category: tsfile.Time})
	for _, tag := range r.shape.Tags(t.Name) {
		t.Columns = append(t.Columns, Column{Name: tag, Type: tsfile.String, Category: tsfile.Tag})
	}
	t.Columns = append(t.Columns, Column{Name: to.Measurement, Type: series.Type, Category: tsfile.Field})
	return r.addTable(t, path)
}

// addTable joins a table with the one that has its name, if there is one. from is its old name.
func (r *reshaping) addTable(t *Table, from string) error {
	name := t.fullName()
	first := r.new.Tables[name]
	if first == nil {
		r.new.Tables[name] = t
		return nil
	}
	if !slices.Equal(first.Names(tsfile.Tag), t.Names(tsfile.Tag)) || timeColumn(first) != timeColumn(t) {
		return collision(name, "%s has other tags or another time column than something else that would become this table", from)
	}
	for _, c := range t.Columns {
		had, exists := first.Column(c.Name)
		switch {
		case !exists:
			first.Columns = append(first.Columns, c)
		case had.Type != c.Type || had.Category != c.Category:
			return collision(name+"."+c.Name, "this column would be a %v %v from %s, and a %v %v from something else", c.Type, c.Category, from, had.Type, had.Category)
		}
	}
	if first.TTL != nil && t.TTL != nil {
		first.TTL = new(r.longerTTL(name, *first.TTL, *t.TTL))
	}
	return first.addDevices(t.Devices, from)
}

func (t *Table) addDevices(devices []TableDevice, from string) error {
	if len(devices) == 0 {
		return nil
	}
	tags, known := t.Names(tsfile.Tag), map[string]bool{}
	for _, d := range t.Devices {
		known[d.condition(tags)] = true
	}
	for _, d := range devices {
		if known[d.condition(tags)] {
			return collision(t.fullName()+enclose(" where ", d.condition(tags), ""), "both %s and another table have attribute values for this device", from)
		}
	}
	t.Devices = append(t.Devices, devices...)
	return nil
}

package backfill

import (
	"fmt"
	"strings"

	"tsload/internal/tsfile"
)

// schemas returns those of the file's tables.
func (d *directory) schemas() (all []tsfile.TableSchema) {
	for i := 0; i < len(d.devices); {
		first := d.devices[i]
		n := 1
		for i+n < len(d.devices) && d.devices[i+n].id.Table() == first.id.Table() {
			n++
		}
		if first.isTable {
			all = append(all, d.schemaOf(d.devices[i:i+n]))
		}
		i += n
	}
	return all
}

func (d *directory) schemaOf(devices []*device) tsfile.TableSchema {
	schema := tsfile.TableSchema{Name: devices[0].id.Table()}
	has := map[string]bool{}
	add := func(name string, t tsfile.DataType, category tsfile.Category) {
		if t != noType && !has[name] {
			has[name] = true
			format := formatOf(t, tsfile.ValueColumn)
			schema.Columns = append(schema.Columns, tsfile.ColumnSchema{Name: name, Type: t, Encoding: format.Encoding, Compression: format.Compression, Category: category})
		}
	}
	for _, tag := range d.tagsOf(devices) {
		add(tag, tsfile.String, tsfile.Tag)
	}
	// Only in the form of points do a table's devices differ in their series.
	if d.layout.form != PointsForm {
		devices = devices[:1]
	}
	for _, each := range devices {
		for _, s := range each.series {
			add(s.name, s.dataType, tsfile.Field)
		}
	}
	return schema
}

// tagsOf returns the tags of a table's devices.
func (d *directory) tagsOf(devices []*device) (tags []string) {
	if d.layout.form != PointsForm {
		for _, position := range d.layout.keys {
			tags = append(tags, d.layout.columns[position].measurement)
		}
		return tags
	}
	for _, tag := range d.rules.Tags {
		tags = append(tags, strings.ToLower(tag))
	}
	named := len(tags)
	for _, each := range devices {
		for len(tags) < len(each.id.Segments())-1 {
			tags = append(tags, fmt.Sprintf("tag%d", len(tags)+1))
		}
	}
	if len(tags) > named {
		d.warn(nil, adapted("cat does not print the names of tags, so those of the table %q are called %s", devices[0].id.Table(), strings.Join(tags, ", ")).
			Advise("name them with --tags"))
	}
	return tags
}

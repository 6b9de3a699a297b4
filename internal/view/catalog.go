package view

import (
	"hash/maphash"
	"maps"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A catalog has the one type of each series and the one schema of each table, over all admitted files.
// What deletions erase does not count, since its name may have been given to something else since.
type catalog struct {
	// forms is by a hash of the series' or device's name, which takes less memory than the name.
	forms   map[uint64]form
	schemas map[tableName]*tsfile.TableSchema
}

// A form is what a series or a device must keep: a series its type, and a device the role of its columns.
type form struct {
	dataType tsfile.DataType
	role     tsfile.Role
	from     *File
}

type tableName struct{ database, table string }

func newCatalog() catalog {
	return catalog{forms: map[uint64]form{}, schemas: map[tableName]*tsfile.TableSchema{}}
}

// additions are what one file adds to a catalog, or changes in it.
type additions struct {
	catalog
	file *File
	// tables has those whose schema in this file has been looked at.
	tables map[tableName]bool
}

func newAdditions(f *File) additions {
	return additions{catalog: newCatalog(), file: f, tables: map[tableName]bool{}}
}

func (c *catalog) isEmpty() bool { return len(c.forms)+len(c.schemas) == 0 }

func (c *catalog) add(a *additions) {
	maps.Copy(c.forms, a.forms)
	maps.Copy(c.schemas, a.schemas)
}

var nameSeed = maphash.MakeSeed()

// formKey is for a device if the measurement is "". The owner of a table's column is the table.
func formKey(space Space, owner, measurement string) uint64 {
	type name struct {
		space              Space
		owner, measurement string
	}
	return maphash.Comparable(nameSeed, name{space, owner, measurement})
}

const disagreementAdvice = "compare the two with `tsload inspect --series`, and leave one out"

func (a *additions) addDevice(known *catalog, space Space, d *walk.Device) error {
	if d.IsErased() {
		return nil
	}
	device := d.ID.String()
	role := tsfile.NonAligned
	if d.Aligned() {
		role = tsfile.ValueColumn
	}
	first := a.addForm(known, formKey(space, device, ""), form{role: role, from: a.file})
	if first.role != role {
		return a.disagreement("the device is %s here, and %s in %s", alignment(role), alignment(first.role), first.from.Input.Path).In(device)
	}

	owner := device
	if d.Table {
		owner = d.ID.Table()
	}
	for _, s := range d.LiveColumns() {
		first := a.addForm(known, formKey(space, owner, s.Name), form{dataType: s.Type, from: a.file})
		if first.dataType != s.Type {
			return a.disagreement("the series is %v here, and %v in %s", s.Type, first.dataType, first.from.Input.Path).In(d.NameOf(s))
		}
	}
	return a.addSchema(known, space, d.Schema())
}

func alignment(role tsfile.Role) string {
	if role == tsfile.NonAligned {
		return "not aligned"
	}
	return "aligned"
}

// addForm returns the form that came first under a key.
func (a *additions) addForm(known *catalog, key uint64, f form) form {
	if first, ok := known.forms[key]; ok {
		return first
	}
	if first, ok := a.forms[key]; ok {
		return first
	}
	a.forms[key] = f
	return f
}

func (a *additions) disagreement(format string, args ...any) *fault.Error {
	return fault.New(fault.Schema, a.file.Input.Path, format, args...).Advise(disagreementAdvice)
}

// addSchema joins a table's schema with the one so far. Tags can only be added, at the end, since
// device ids hold them by position. Of any other column the later description counts.
func (a *additions) addSchema(known *catalog, space Space, schema *tsfile.TableSchema) error {
	if schema == nil || a.tables[tableName{space.Database, schema.Name}] {
		return nil
	}
	name := tableName{space.Database, schema.Name}
	a.tables[name] = true
	before := known.schemas[name]
	if before == nil {
		a.schemas[name] = schema
		return nil
	}
	tags, tagsBefore := schema.Tags(), before.Tags()
	shared := min(len(tags), len(tagsBefore))
	if !slices.Equal(tags[:shared], tagsBefore[:shared]) {
		return a.disagreement("the table's tags are %q here, and %q in an earlier file", tags, tagsBefore).In(schema.Name)
	}

	joined := &tsfile.TableSchema{Name: schema.Name, Columns: slices.Clone(before.Columns)}
	positions := map[string]int{}
	for i, column := range joined.Columns {
		positions[column.Name] = i
	}
	for _, column := range schema.Columns {
		i, exists := positions[column.Name]
		switch {
		case !exists:
			joined.Columns = append(joined.Columns, column)
		case joined.Columns[i].Category != column.Category:
			return a.disagreement("the column is a %v here, and a %v in an earlier file", column.Category, joined.Columns[i].Category).
				In(schema.Name + "." + column.Name)
		case joined.Columns[i].Type != column.Type:
			joined.Columns[i] = column
		default:
			continue
		}
		a.schemas[name] = joined
	}
	return nil
}

// schemaOf returns a table's schema, or nil. A field that has data anywhere has the type of that data.
func (c *catalog) schemaOf(space Space, table string) *tsfile.TableSchema {
	joined := c.schemas[tableName{space.Database, table}]
	if joined == nil {
		return nil
	}
	schema := &tsfile.TableSchema{Name: table, Columns: slices.Clone(joined.Columns)}
	for i := range schema.Columns {
		column := &schema.Columns[i]
		data, hasData := c.forms[formKey(space, table, column.Name)]
		if hasData && column.Category == tsfile.Field && column.Type != data.dataType {
			column.Type, column.Encoding = data.dataType, data.dataType.CommonEncoding()
		}
	}
	return schema
}

package compat

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A table is one that has devices in the source.
type table struct {
	schema *tsfile.TableSchema // nil if the file has none
	tags   []string
	fields map[string]tsfile.DataType
	// sent holds the fields that some device will send.
	sent map[string]bool
}

func (c *check) tableDevice(d *walk.Device, columns []*tsfile.Series) {
	t := c.tables[d.ID.Table()]
	if t == nil {
		t = c.newTable(d.ID.Table())
		c.tables[d.ID.Table()] = t
	}
	if t.schema == nil {
		return
	}
	const advice = "write the file again with a schema that fits its data"
	tags := d.ID.Segments()[1:]
	switch {
	case !d.Aligned():
		c.reasons.Add(c.reason(fault.Schema, "the device is not aligned, as every device of a table must be").In(d.ID.String()).Advise(advice))
	case len(tags) > len(t.tags):
		c.reasons.Add(c.reason(fault.Schema, "the device has %d tags, and its table only %d", len(tags), len(t.tags)).In(d.ID.String()).Advise(advice))
	case slices.ContainsFunc(tags, func(tag *string) bool { return tag != nil && !utf8.ValidString(*tag) }):
		c.reasons.Add(c.reason(fault.IllegalName, "a tag of the device is not UTF-8").In(d.ID.String()).Advise(renameAdvice))
	}
	for _, s := range columns {
		t.sent[s.Name] = true
		if declared, ok := t.fields[s.Name]; !ok || declared != s.Type {
			c.reasons.Add(c.reason(fault.Schema, "the table's schema has no %v FIELD of this name, so no query would find its data", s.Type).In(d.NameOf(s)).Advise(advice))
		}
	}
}

func (c *check) newTable(name string) *table {
	t := &table{schema: c.src.Schema(name), fields: map[string]tsfile.DataType{}, sent: map[string]bool{}}
	if t.schema == nil {
		c.reasons.Add(c.reason(fault.Schema, "the file has no schema for the table %q, so its tags have no names", name).
			Advise("write the file again with the table's schema; a tree device's path starts with root"))
		return t
	}
	c.legalName(name, name)
	timeIsNamed := c.readsTimeName && slices.ContainsFunc(t.schema.Columns, func(c tsfile.ColumnSchema) bool { return c.Category == tsfile.Time })
	seen := map[string]bool{}
	for _, column := range t.schema.Columns {
		in := name + "." + column.Name
		c.legalName(column.Name, in)
		clashesWithTime := column.Name == "time" && column.Category != tsfile.Time && !timeIsNamed
		if seen[column.Name] || clashesWithTime {
			c.reasons.Add(c.reason(fault.IllegalName, "the table would have two columns of this name").In(in).Advise(renameAdvice))
		}
		seen[column.Name] = true
		switch column.Category {
		case tsfile.Tag:
			t.tags = append(t.tags, column.Name)
		case tsfile.Field:
			t.fields[column.Name] = column.Type
		}
	}
	if len(t.fields) == 0 {
		c.reasons.Add(c.reason(fault.Schema, "the table %q has no FIELD column, which a server requires", name).Advise("write the file again with at least one"))
	}
	return t
}

// legalName checks the name of a table or a column. A server lowers its case, and then looks for that.
func (c *check) legalName(name, in string) {
	if name == "" || !utf8.ValidString(name) || name != strings.ToLower(name) {
		c.reasons.Add(c.reason(fault.IllegalName, "the name %q must be UTF-8 in lower case, as IoTDB keeps it", name).In(in).Advise(renameAdvice))
	}
}

// checkDatabase reports whether there are tables, and a database that they can go to.
func (c *check) checkDatabase() bool {
	switch {
	case len(c.tables) == 0:
		return false
	case c.database == "":
		c.reasons.Add(c.reason(fault.Schema, "the file has tables, and does not say which database they belong to").Advise("end the URL with /DATABASE"))
		return false
	case !iotdb.LegalDatabase(c.database) || strings.EqualFold(c.database, "information_schema"):
		c.reasons.Add(c.reason(fault.IllegalName, "%q cannot be a database of tables", c.database).Advise("end the URL with /DATABASE: up to 64 letters, digits, _ and -"))
		return false
	}
	return true
}

func (c *check) tablesOnServer(ctx context.Context) error {
	existing, err := c.conn.Tables(ctx, c.database)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.tables)) {
		t := c.tables[name]
		if existing[name] && t.schema != nil {
			columns, err := c.conn.Columns(ctx, c.database, name)
			if err != nil {
				return err
			}
			c.compareTable(t, columns)
		}
	}
	return nil
}

func (c *check) compareTable(t *table, columns []iotdb.TableColumn) {
	const advice = "load into another database, or drop the server's table"
	var tags []string
	byName := map[string]iotdb.TableColumn{}
	for _, column := range columns {
		byName[column.Name] = column
		if column.Category == tsfile.Tag.String() {
			tags = append(tags, column.Name)
		}
	}
	n := min(len(tags), len(t.tags))
	if !slices.Equal(tags[:n], t.tags[:n]) {
		c.reasons.Add(c.reason(fault.Schema, "the table's tags are %q in the file, and %q on the server", t.tags, tags).In(t.schema.Name).Advise(advice))
	}
	for _, column := range t.schema.Columns {
		theirs, exists := byName[column.Name]
		in := t.schema.Name + "." + column.Name
		switch {
		case !exists || column.Category == tsfile.Time && !c.readsTimeName:
		case theirs.Category != column.Category.String():
			c.reasons.Add(c.reason(fault.Schema, "the column is a %v in the file, and a %s on the server", column.Category, theirs.Category).In(in).Advise(advice))
		case t.sent[column.Name] && theirs.Type != column.Type.String():
			c.reasons.Add(c.reason(fault.Schema, "the column is %v in the file, and %s on the server", column.Type, theirs.Type).In(in).Advise(advice))
		}
	}
}

package compat

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"tsload/internal/backfill"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A table is one that has devices in the source.
type table struct {
	schema *tsfile.TableSchema // nil if the dataset has a conflict about it
	// sent holds the fields that some device will send.
	sent map[string]bool
}

func (c *check) tableDevice(d *walk.Device, columns []*tsfile.Series) {
	t := c.tables[d.ID.Table()]
	if t == nil {
		t = c.newTable(d.ID.Table())
		c.tables[d.ID.Table()] = t
	}
	isGarbled := func(tag *string) bool { return tag != nil && !utf8.ValidString(*tag) }
	switch {
	case !d.Aligned():
		c.reasons.Add(c.reason(fault.Schema, "the device is not aligned, as every device of a table must be").In(d.ID.String()).
			Advise("write the file again with a schema that fits its data"))
	case slices.ContainsFunc(d.ID.Segments()[1:], isGarbled):
		c.reasons.Add(c.reason(fault.IllegalName, "a tag of the device is not UTF-8").In(d.ID.String()).Advise(rewriteAdvice))
	}
	for _, s := range columns {
		t.sent[s.Name] = true
	}
}

func (c *check) newTable(name string) *table {
	t := &table{schema: c.Planned.Table(name), sent: map[string]bool{}}
	if t.schema == nil {
		return t
	}
	c.legalName(name, name, renameAdvice)
	has := func(category tsfile.Category) bool {
		return slices.ContainsFunc(t.schema.Columns, func(c tsfile.ColumnSchema) bool { return c.Category == category })
	}
	timeIsNamed := c.readsTimeName && has(tsfile.Time)
	for _, column := range t.schema.Columns {
		in := name + "." + column.Name
		c.legalName(column.Name, in, rewriteAdvice)
		if column.Name == "time" && column.Category != tsfile.Time && !timeIsNamed {
			c.reasons.Add(c.reason(fault.IllegalName, "the table would have two columns of this name").In(in).Advise(rewriteAdvice))
		}
	}
	if !has(tsfile.Field) {
		c.reasons.Add(c.reason(fault.Schema, "no file has a FIELD column of the table %q, and a server takes no rows without one", name).
			Advise("load it with --schema-from, or create the table on the destination first, or write the file again with at least one"))
	}
	return t
}

// legalName checks the name of a table or a column. A server lowers its case, and then looks for that.
func (c *check) legalName(name, in, advice string) {
	if name == "" || !utf8.ValidString(name) || name != strings.ToLower(name) {
		c.reasons.Add(c.reason(fault.IllegalName, "the name %q must be UTF-8 in lower case, as IoTDB keeps it", name).In(in).Advise("%s", advice))
	}
}

// checkDatabase reports whether there are tables, and a database that they can go to.
func (c *check) checkDatabase() bool {
	switch {
	case len(c.tables) == 0:
		return false
	case !c.ReadsV4:
		c.reasons.Add(c.reason(fault.Incompatible, "the file has tables, and IoTDB %s has only the tree model", c.version).Advise("load it into IoTDB 2.0 or later"))
		return false
	case c.Database == "":
		c.reasons.Add(c.reason(fault.Schema, "the file has tables, and does not say which database they belong to").Advise("end the URL with /DATABASE"))
		return false
	case !iotdb.LegalDatabase(c.Database) || strings.EqualFold(c.Database, "information_schema"):
		c.reasons.Add(c.reason(fault.IllegalName, "%q cannot be a database of tables", c.Database).Advise("end the URL with /DATABASE: up to 64 letters, digits, _ and -"))
		return false
	}
	return true
}

func (c *check) tablesOnServer(ctx context.Context) error {
	existing, err := c.conn.Tables(ctx, c.Database)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.tables)) {
		t := c.tables[name]
		if existing[name] && t.schema != nil {
			columns, err := c.conn.Columns(ctx, c.Database, name)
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
	tags := tagsAmong(columns)
	byName := map[string]iotdb.TableColumn{}
	for _, column := range columns {
		byName[column.Name] = column
	}
	ours := t.schema.Tags()
	n := min(len(tags), len(ours))
	if !slices.Equal(tags[:n], ours[:n]) {
		c.reasons.Add(c.reason(fault.Schema, "the table's tags are %q in the file, and %q on the server", ours, tags).In(t.schema.Name).Advise(advice))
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

// ColumnsOf returns the tags and fields that a table has on the server, or nil if it is not there.
func (p Profile) ColumnsOf(ctx context.Context, conn *iotdb.Conn, database, table string) (columns []tsfile.ColumnSchema, err error) {
	listed, err := p.columnsIfAny(ctx, conn, database, table)
	for _, column := range listed {
		t, isKnown := backfill.ParseType(column.Type)
		switch {
		case column.Category == tsfile.Tag.String():
			columns = append(columns, tsfile.ColumnSchema{Name: column.Name, Type: tsfile.String, Category: tsfile.Tag})
		case column.Category == tsfile.Field.String() && isKnown:
			columns = append(columns, tsfile.ColumnSchema{Name: column.Name, Type: t, Encoding: t.CommonEncoding(), Category: tsfile.Field})
		}
	}
	return columns, err
}

// columnsIfAny returns nil if the server has no such table.
func (p Profile) columnsIfAny(ctx context.Context, conn *iotdb.Conn, database, table string) ([]iotdb.TableColumn, error) {
	if !p.ReadsV4 || !iotdb.LegalDatabase(database) {
		return nil, nil
	}
	existing, err := conn.Tables(ctx, database)
	if err != nil || !existing[table] {
		return nil, err
	}
	return conn.Columns(ctx, database, table)
}

func tagsAmong(columns []iotdb.TableColumn) (tags []string) {
	for _, column := range columns {
		if column.Category == tsfile.Tag.String() {
			tags = append(tags, column.Name)
		}
	}
	return tags
}

package readback

import (
	"context"
	"maps"
	"slices"
	"strings"

	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
)

// A table is a server's table.
type table struct {
	name   string // quoted, with its database
	time   string // quoted
	tags   []string
	fields map[string]bool
}

// A catalog asks the server about each table once.
type catalog struct {
	conn   *iotdb.Conn
	names  map[string]map[string]bool
	tables map[[2]string]*table
}

func newCatalog(conn *iotdb.Conn) *catalog {
	return &catalog{conn: conn, names: map[string]map[string]bool{}, tables: map[[2]string]*table{}}
}

// table returns nil if the server has no such table.
func (c *catalog) table(ctx context.Context, database, name string) (*table, error) {
	if c.names[database] == nil {
		names, err := c.conn.Tables(ctx, database)
		if err != nil {
			return nil, err
		}
		c.names[database] = names
	}
	if !c.names[database][name] {
		return nil, nil
	}
	key := [2]string{database, name}
	if t, ok := c.tables[key]; ok {
		return t, nil
	}
	columns, err := c.conn.Columns(ctx, database, name)
	if err != nil {
		return nil, err
	}
	t := &table{name: iotdb.QuoteTable(database, name), fields: map[string]bool{}}
	for _, column := range columns {
		switch column.Category {
		case tsfile.Time.String():
			t.time = iotdb.QuoteName(column.Name)
		case tsfile.Tag.String():
			t.tags = append(t.tags, column.Name)
		case tsfile.Field.String():
			t.fields[column.Name] = true
		}
	}
	c.tables[key] = t
	return t, nil
}

// holds reports whether a device's tags mean in this table what the files call them. Those may name only
// the first of them, or none, since a server can add tags while it writes a file.
func (t *table) holds(names []string, id tsfile.DeviceID) bool {
	values := len(id.Segments()) - 1
	if t == nil || values > len(t.tags) {
		return false
	}
	named := min(values, len(names))
	return slices.Equal(names[:named], t.tags[:named])
}

// tagOf returns the value of a device's tag, or nil for null.
func tagOf(id tsfile.DeviceID, tag int) *string {
	segments := id.Segments()
	if tag+1 < len(segments) {
		return segments[tag+1]
	}
	return nil
}

func deviceAt(table string, tags []iotdb.Column, row int) tsfile.DeviceID {
	segments := make([]*string, 1+len(tags))
	segments[0] = &table
	for i := range tags {
		if v, ok := tags[i].At(row); ok {
			segments[1+i] = new(string(v.Bytes))
		}
	}
	return tsfile.NewDeviceID(segments...)
}

// narrowest returns a condition that all the devices meet, on the tag in which they differ most.
func narrowest(tags []string, ids []tsfile.DeviceID) (condition string) {
	most := -1
	for i, tag := range tags {
		values := map[string]bool{}
		var tests []string
		for _, id := range ids {
			value := tagOf(id, i)
			if value != nil {
				values[iotdb.QuoteText(*value)] = true
			} else {
				tests = []string{tag + " is null"}
			}
		}
		if len(values) > 0 {
			tests = append(tests, tag+" in ("+strings.Join(slices.Sorted(maps.Keys(values)), ",")+")")
		}
		if len(values) > most {
			most = len(values)
			condition = "(" + strings.Join(tests, " or ") + ")"
		}
	}
	return condition
}

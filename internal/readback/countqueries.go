package readback

import (
	"context"
	"maps"
	"slices"
	"strings"

	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
)

func counting(quoted []string) []string {
	return quoteAll(quoted, func(name string) string { return "count(" + name + ")" })
}

// askTree gets one row, with a column count(path) for each series that exists.
func (c *counter) askTree(ctx context.Context, g *group) error {
	byPath := map[string]*tally{}
	var paths []string
	for _, t := range g.tallies {
		path := t.id.String()
		byPath[path], paths = t, append(paths, iotdb.QuotePath(path))
	}
	// The server pairs every name with every device, which is wasteful if the devices share few.
	names := quoteAll(g.measurements(), iotdb.QuoteNode)
	if len(names)*len(paths) > 4*treeBatchSeries {
		names = []string{"*"}
	}
	sql := "select " + strings.Join(counting(names), ",") + " from " + strings.Join(paths, ",") + " where " + g.times.condition("time")
	return c.conn.Query(ctx, iotdb.Tree, sql, func(h *iotdb.Header, b *iotdb.Block) error {
		for i, column := range h.Names {
			device, name := iotdb.CutPath(strings.TrimSuffix(strings.TrimPrefix(column, "count("), ")"))
			if t := byPath[device]; t != nil {
				count, _ := b.Columns[i].At(0)
				t.got[name] = count.Bits
			}
		}
		return nil
	})
}

// askTable gets a row for each device: its tags, its rows, and the points of each field.
func (c *counter) askTable(ctx context.Context, g *group) error {
	name := g.tallies[0].id.Table()
	table, err := c.catalog.table(ctx, c.database, name)
	byID := map[tsfile.DeviceID]*tally{}
	for _, t := range g.tallies {
		if table.holds(c.src.Schema(name), t.id) {
			byID[t.id] = t
		}
	}
	if len(byID) == 0 {
		return err
	}
	fields := slices.DeleteFunc(g.measurements(), func(name string) bool { return !table.fields[name] })
	tags := quoteAll(table.tags, iotdb.QuoteName)
	columns := slices.Concat(tags, []string{"count(*)"}, counting(quoteAll(fields, iotdb.QuoteName)))
	sql := "select " + strings.Join(columns, ",") + " from " + table.name + " where " + g.times.condition(table.time)
	if len(tags) > 0 {
		sql += " and " + narrowest(tags, slices.Collect(maps.Keys(byID))) + " group by " + strings.Join(tags, ",")
	}
	return c.conn.Query(ctx, iotdb.Table, sql, func(_ *iotdb.Header, b *iotdb.Block) error {
		if len(b.Columns) != len(columns) {
			return errColumns
		}
		for row := range b.Rows {
			if t := byID[deviceAt(name, b.Columns[:len(tags)], row)]; t != nil {
				for i, field := range append([]string{""}, fields...) {
					count, _ := b.Columns[len(tags)+i].At(row)
					t.got[field] = count.Bits
				}
			}
		}
		return nil
	})
}

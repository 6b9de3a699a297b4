package readback

import (
	"context"
	"maps"
	"slices"
	"strings"

	"tsload/internal/iotdb"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
)

func counting(quoted []string) []string {
	return quoteAll(quoted, func(name string) string { return "count(" + name + ")" })
}

// askTree gets one row, with a column count(path) for each series that exists.
func (c *counter) askTree(ctx context.Context, g *group) error {
	byPath := map[[2]string]*seriesCount{}
	var paths []string
	for _, t := range g.tallies {
		path := t.id.String()
		paths = append(paths, iotdb.QuotePath(path))
		for i, s := range t.series {
			byPath[[2]string{path, s.name}] = &t.series[i]
		}
	}
	// The server pairs every name with every device, which is wasteful if the devices share few.
	names := quoteAll(g.measurements(), treepath.Quote)
	if len(names)*len(paths) > 4*treeBatchSeries {
		names = []string{"*"}
	}
	sql := "select " + strings.Join(counting(names), ",") + " from " + strings.Join(paths, ",") + " where " + condition("time", g.times)
	return c.conn.Query(ctx, iotdb.Tree, sql, func(h *iotdb.Header, b *iotdb.Block) error {
		for i, column := range h.Names {
			device, name := treepath.Cut(strings.TrimSuffix(strings.TrimPrefix(column, "count("), ")"))
			if s, ok := byPath[[2]string{device, name}]; ok {
				count, _ := b.Columns[i].At(0)
				s.got = count.Bits
			}
		}
		return nil
	})
}

// askTable gets a row for each device: its tags, its rows, and the points of each field.
func (c *counter) askTable(ctx context.Context, g *group) error {
	name := g.tallies[0].id.Table()
	table, err := c.catalog.table(ctx, c.database, name)
	if err != nil {
		return err
	}
	byID := map[tsfile.DeviceID]*tally{}
	for _, t := range g.tallies {
		if table.holds(c.tags[name], t.id) {
			byID[t.id] = t
		}
	}
	if len(byID) == 0 {
		return nil
	}
	fields := slices.DeleteFunc(g.measurements(), func(name string) bool { return !table.fields[name] })
	tags := quoteAll(table.tags, iotdb.QuoteName)
	columns := slices.Concat(tags, []string{"count(*)"}, counting(quoteAll(fields, iotdb.QuoteName)))
	sql := "select " + strings.Join(columns, ",") + " from " + table.name + " where " + condition(table.time, g.times)
	if len(tags) > 0 {
		sql += " and " + narrowest(tags, slices.Collect(maps.Keys(byID))) + " group by " + strings.Join(tags, ",")
	}
	positions := map[string]int{"": len(tags)}
	for i, field := range fields {
		positions[field] = len(tags) + 1 + i
	}
	return c.conn.Query(ctx, iotdb.Table, sql, func(_ *iotdb.Header, b *iotdb.Block) error {
		if len(b.Columns) != len(columns) {
			return errColumns
		}
		for row := range b.Rows {
			t := byID[deviceAt(name, b.Columns[:len(tags)], row)]
			if t == nil {
				continue
			}
			for i, s := range t.series {
				if position, ok := positions[s.name]; ok {
					count, _ := b.Columns[position].At(row)
					t.series[i].got = count.Bits
				}
			}
		}
		return nil
	})
}

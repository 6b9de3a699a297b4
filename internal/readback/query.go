package readback

import (
	"context"
	"maps"
	"slices"
	"strings"

	"tsload/internal/iotdb"
	"tsload/internal/timerange"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
)

// A reply is a block of points, with what its columns mean.
type reply struct {
	header *iotdb.Header
	block  *iotdb.Block
	time   *iotdb.Column
	// columns has the position of each measurement that the server knows.
	columns map[string]int
	// keyAt returns the key of a row's device, if several were asked for.
	keyAt func(row int) string
}

func (r *reply) timeAt(row int) int64 {
	t, _ := r.time.At(row)
	return t.Bits
}

// key tells a device from the others of its model and database, in either format version.
func (d *device) key() string {
	if d.Table {
		return string(d.ID)
	}
	return d.ID.String()
}

// read streams some measurements of devices, which are all of the tree or all of one table. Each device's
// rows come in time order. Rows of other devices and times may come too, unless there is only one device.
func (c *comparison) read(ctx context.Context, devices []*device, names []string, times timerange.Range, visit func(*reply) error) error {
	if devices[0].Table {
		return c.readTable(ctx, devices, names, times, visit)
	}
	return c.readTree(ctx, devices, names, times, visit)
}

func (c *comparison) readTree(ctx context.Context, devices []*device, names []string, times timerange.Range, visit func(*reply) error) error {
	var paths []string
	for _, d := range devices {
		paths = append(paths, iotdb.QuotePath(d.key()))
	}
	sql := "select " + strings.Join(quoteAll(names, treepath.Quote), ",") + " from " + strings.Join(paths, ",") + " where " + condition("time", times)
	// The columns are full paths, or with "align by device" the device and then measurements.
	first := 0
	if len(devices) > 1 {
		sql += " align by device"
		first = 1
	}
	return c.conn.Query(ctx, iotdb.Tree, sql, func(h *iotdb.Header, b *iotdb.Block) error {
		if len(b.Columns) < first {
			return errColumns
		}
		r := reply{header: h, block: b, time: &b.Time, columns: map[string]int{}, keyAt: func(row int) string {
			path, _ := b.Columns[0].At(row)
			return string(path.Bytes)
		}}
		for i := first; i < len(h.Names); i++ {
			_, name := treepath.Cut(h.Names[i])
			r.columns[name] = i
		}
		return visit(&r)
	})
}

func (c *comparison) readTable(ctx context.Context, devices []*device, names []string, times timerange.Range, visit func(*reply) error) error {
	name := devices[0].ID.Table()
	table, err := c.catalog.table(ctx, devices[0].Database, name)
	if err != nil {
		return err
	}
	held := map[tsfile.DeviceID]bool{}
	for _, d := range devices {
		if table.holds(d.tags, d.ID) {
			held[d.ID] = true
		}
	}
	ids := slices.Collect(maps.Keys(held))
	if len(ids) == 0 {
		return nil
	}
	tags := quoteAll(table.tags, iotdb.QuoteName)
	conditions := []string{condition(table.time, times)}
	if len(devices) > 1 && len(tags) > 0 {
		conditions = append(conditions, narrowest(tags, ids))
	} else {
		for i, tag := range tags {
			conditions = append(conditions, tagIs(tag, tagOf(ids[0], i)))
		}
		tags = nil
	}
	selected := append(slices.Clone(tags), table.time)
	order := append(slices.Clone(tags), c.timeOrder(table))
	columns := map[string]int{}
	for _, field := range names {
		if table.fields[field] {
			columns[field] = len(selected)
			selected = append(selected, iotdb.QuoteName(field))
		}
	}
	sql := "select " + strings.Join(selected, ",") + " from " + table.name + " where " + strings.Join(conditions, " and ") + " order by " + strings.Join(order, ",")
	return c.conn.Query(ctx, iotdb.Table, sql, func(h *iotdb.Header, b *iotdb.Block) error {
		if len(b.Columns) != len(selected) {
			return errColumns
		}
		return visit(&reply{header: h, block: b, time: &b.Columns[len(tags)], columns: columns, keyAt: func(row int) string {
			id := deviceAt(name, b.Columns[:len(tags)], row)
			if held[id] {
				return string(id)
			}
			return ""
		}})
	})
}

// timeOrder returns what to order a table's rows by. 2.0.1 takes them for ordered by time as it reads them, but they
// are not if a chunk of the table's only field begins with a null. It does sort by an expression.
func (c *comparison) timeOrder(t *table) string {
	_, version := c.conn.Login()
	if len(t.fields) <= 1 && !iotdb.Release(version).Since(2, 0, 2) {
		return "cast(" + t.time + " as int64)"
	}
	return t.time
}

func tagIs(tag string, value *string) string {
	if value == nil {
		return tag + " is null"
	}
	return tag + " = " + iotdb.QuoteText(*value)
}

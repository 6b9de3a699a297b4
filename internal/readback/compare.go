package readback

import (
	"context"
	"maps"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/source"
	"tsload/internal/tsfile"
)

// A File is an input, and the database that has its tables.
type File struct {
	Input    source.Input
	Database string
}

// A Result says how many files could be read, and how many of their points the server has as they are.
type Result struct {
	Files  int
	Points int64
	fault.Findings
}

// A device is one device's part of a window, over all files.
type device struct {
	id       tsfile.DeviceID
	database string // "" in the tree model
	schema   *tsfile.TableSchema
	times    span
	// holders are in load order.
	holders []holder
}

type holder struct {
	*member
	id    tsfile.DeviceID // V3 and V4 write the same path differently
	times span
}

type comparison struct {
	conn    *iotdb.Conn
	catalog *catalog
	shelf   shelf
	reader  tsfile.Reader

	points, extra int64
	firstExtra    string
	differing     map[string]bool
	differences   fault.Tally
	unreadable    fault.List
}

// Compare reads every point of the files back from the server. The files are in load order: at equal
// timestamps the later file wins, and within a file the later chunk. If progress is not nil, it is
// called with amounts that add up to the size of the files.
func Compare(ctx context.Context, conn *iotdb.Conn, files []File, progress func(bytes int64)) (Result, error) {
	c := comparison{conn: conn, catalog: newCatalog(conn), differing: map[string]bool{}, differences: fault.Tally{Keep: maxDifferences}}
	defer c.shelf.closeAll()
	meter := newMeter(progress)
	members := make([]*member, len(files))
	for i, file := range files {
		m := &member{File: file, times: noTime}
		members[i] = m
		c.eachDevice(ctx, m, func(_ *tsfile.Device, times span) { m.times = m.times.union(times) })
	}
	for _, window := range windows(members) {
		devices := c.devicesIn(ctx, members, window)
		var size float64
		for _, m := range members {
			if !m.times.empty() && window.first <= m.times.last && m.times.last <= window.last {
				size += float64(m.Input.Size)
			}
		}
		for _, d := range devices {
			if err := c.compareDevice(ctx, d); err != nil {
				return Result{}, err
			}
			meter.add(size / float64(len(devices)))
		}
	}
	if ctx.Err() != nil {
		return Result{}, ctx.Err()
	}
	result := Result{Points: c.points, Findings: fault.Findings{Problems: append(c.unreadable, c.differences.Faults()...)}}
	var size int64
	for _, m := range members {
		if size += m.Input.Size; !m.failed {
			result.Files++
		}
	}
	meter.finish(size)
	if c.extra > 0 {
		result.Warnings = append(result.Warnings, fault.New(fault.Extra, "", "the server has %d more points in these series and times, the first in %s", c.extra, c.firstExtra).
			Advise("that is as expected if other data was loaded too"))
	}
	return result, nil
}

const maxDifferences = 1000

// A meter reports fractions of bytes as whole ones.
type meter struct {
	report   func(int64)
	done     float64
	reported int64
}

func newMeter(report func(int64)) *meter {
	if report == nil {
		report = func(int64) {}
	}
	return &meter{report: report}
}

func (m *meter) add(bytes float64) {
	m.done += bytes
	m.finish(int64(m.done))
}

func (m *meter) finish(total int64) {
	if total > m.reported {
		m.report(total - m.reported)
		m.reported = total
	}
}

// giveUp reports a file that cannot be read, and leaves it out from here on.
func (c *comparison) giveUp(m *member, err error) {
	m.failed = true
	c.unreadable = append(c.unreadable, fault.Of(err))
	c.shelf.close(m)
}

func (c *comparison) eachDevice(ctx context.Context, m *member, visit func(*tsfile.Device, span)) {
	if m.failed || ctx.Err() != nil {
		return
	}
	if err := c.shelf.take(ctx, m); err != nil {
		c.giveUp(m, err)
		return
	}
	for d, err := range m.src.Devices() {
		if err == nil && d.Table && m.Database == "" {
			err = fault.New(fault.Schema, m.Input.Path, "the file has tables, and does not say which database they belong to").Advise("end the URL with /DATABASE")
		}
		if err != nil {
			c.giveUp(m, err)
			return
		}
		visit(d, extent(d))
	}
}

func (c *comparison) devicesIn(ctx context.Context, members []*member, window span) (devices []*device) {
	byName := map[[2]string]*device{}
	for _, m := range members {
		if m.times.overlap(window).empty() {
			c.shelf.close(m)
			continue
		}
		c.eachDevice(ctx, m, func(found *tsfile.Device, times span) {
			if times = times.overlap(window); times.empty() {
				return
			}
			key := [2]string{"", found.ID.String()}
			if found.Table {
				key = [2]string{strings.ToLower(m.Database), string(found.ID)}
			}
			d := byName[key]
			if d == nil {
				d = &device{id: found.ID, database: key[0], times: noTime}
				byName[key], devices = d, append(devices, d)
			}
			if found.Table {
				d.schema = m.src.Schema(found.ID.Table())
			}
			d.times, d.holders = d.times.union(times), append(d.holders, holder{m, found.ID, times})
		})
	}
	return devices
}

// columnsPerQuery bounds the nulls in a result, as the series of a device need not share their times.
const columnsPerQuery = 64

func (c *comparison) compareDevice(ctx context.Context, d *device) error {
	names := map[string]bool{}
	for _, h := range d.holders {
		if !c.seek(ctx, h) {
			continue
		}
		for i := range h.device.Series {
			if s := &h.device.Series[i]; (s.Name != "" || h.device.Table) && !h.deletions.Erases(s) {
				names[s.Name] = true
			}
		}
	}
	for part := range slices.Chunk(slices.Sorted(maps.Keys(names)), columnsPerQuery) {
		err := c.compareColumns(ctx, d, part)
		if iotdb.Threw(err) {
			c.differences.Add(unreadable(d.holders[len(d.holders)-1].Input.Path, d.id.String(), err))
			return nil
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (c *comparison) seek(ctx context.Context, h holder) bool {
	if !h.failed {
		if err := c.shelf.seek(ctx, h.member, h.id); err != nil {
			c.giveUp(h.member, err)
		}
	}
	return !h.failed
}

// compareColumns streams the server's rows, and compares them a slice at a time. The name "" stands
// for a table's rows.
func (c *comparison) compareColumns(ctx context.Context, d *device, names []string) error {
	q, err := c.queryFor(ctx, d, names)
	if err != nil {
		return err
	}
	rows, rest := newSlice(names), d.times
	if q.sql != "" {
		err = c.conn.Query(ctx, q.dialect, q.sql, func(h *iotdb.Header, b *iotdb.Block) error {
			if rows.full() {
				last := rows.times[len(rows.times)-1]
				if last < rest.last {
					c.compareSlice(ctx, d, rows, span{rest.first, last})
					rest.first = last + 1
					rows.reset()
				}
			}
			return rows.add(q, h, b)
		})
	}
	if err == nil {
		c.compareSlice(ctx, d, rows, rest)
	}
	return err
}

// A query reads some columns of a device in time order.
type query struct {
	dialect iotdb.Dialect
	// sql is "" if the server cannot have the device.
	sql string
	// names maps the result's columns to measurements.
	names map[string]string
}

func (c *comparison) queryFor(ctx context.Context, d *device, names []string) (query, error) {
	q := query{dialect: iotdb.Tree, names: map[string]string{}}
	if d.database == "" {
		path := d.id.String()
		for _, name := range names {
			q.names[path+"."+name] = name
		}
		q.sql = "select " + strings.Join(quoteAll(names, iotdb.QuoteNode), ",") + " from " + iotdb.QuotePath(path) + " where " + d.times.condition("time")
		return q, nil
	}
	table, err := c.catalog.table(ctx, d.database, d.id.Table())
	if !table.holds(d.schema, d.id) {
		return q, err
	}
	columns := []string{table.time}
	for _, name := range names {
		if table.fields[name] {
			q.names[name], columns = name, append(columns, iotdb.QuoteName(name))
		}
	}
	q.dialect, q.sql = iotdb.Table, "select "+strings.Join(columns, ",")+" from "+table.name+" where "+d.times.condition(table.time)
	for i, tag := range quoteAll(table.tags, iotdb.QuoteName) {
		if value := tagOf(d.id, i); value != nil {
			q.sql += " and " + tag + " = " + iotdb.QuoteText(*value)
		} else {
			q.sql += " and " + tag + " is null"
		}
	}
	q.sql += " order by " + table.time
	return q, nil
}

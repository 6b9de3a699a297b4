package readback

import (
	"context"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

const maxDifferences = 1000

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
	times    timerange.Range
	// points is an upper bound.
	points int64
	// holders are in load order.
	holders []holder
}

type holder struct {
	*member
	id    tsfile.DeviceID // V3 and V4 write the same path differently
	times timerange.Range
}

type comparison struct {
	conn    *iotdb.Conn
	catalog *catalog
	shelf   shelf
	walker  walk.Walker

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
		m := &member{File: file, times: timerange.None}
		members[i] = m
		c.eachDevice(ctx, m, func(_ *walk.Device, times timerange.Range) { m.times = m.times.Union(times) })
	}
	for _, window := range windows(members) {
		devices := c.devicesIn(ctx, members, window)
		var size float64
		for _, m := range members {
			if !m.times.IsEmpty() && window.Start <= m.times.End && m.times.End <= window.End {
				size += float64(m.Input.Size)
			}
		}
		for rest := devices; len(rest) > 0; {
			n, err := c.compareSome(ctx, rest)
			if err != nil {
				return Result{}, err
			}
			meter.add(size * float64(n) / float64(len(devices)))
			rest = rest[n:]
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

// giveUp reports a file that cannot be read, and leaves it out from here on.
func (c *comparison) giveUp(m *member, err error) {
	m.failed = true
	c.unreadable = append(c.unreadable, fault.Of(err))
	c.shelf.close(m)
}

func (c *comparison) eachDevice(ctx context.Context, m *member, visit func(*walk.Device, timerange.Range)) {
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
		visit(d, d.Extent().Times())
	}
}

func (c *comparison) devicesIn(ctx context.Context, members []*member, window timerange.Range) (devices []*device) {
	byName := map[[2]string]*device{}
	for _, m := range members {
		if m.times.Intersect(window).IsEmpty() {
			c.shelf.close(m)
			continue
		}
		c.eachDevice(ctx, m, func(found *walk.Device, times timerange.Range) {
			if times = times.Intersect(window); times.IsEmpty() {
				return
			}
			key := [2]string{"", found.ID.String()}
			if found.Table {
				key = [2]string{strings.ToLower(m.Database), string(found.ID)}
			}
			d := byName[key]
			if d == nil {
				d = &device{id: found.ID, database: key[0], times: timerange.None}
				byName[key], devices = d, append(devices, d)
			}
			if found.Table {
				d.schema = m.src.Schema(found.ID.Table())
			}
			for i := range found.Series {
				d.points += found.Series[i].Stats.Count
			}
			d.times, d.holders = d.times.Union(times), append(d.holders, holder{m, found.ID, times})
		})
	}
	return devices
}

// measurements returns the sorted names of a device's series. The name "" stands for a table's rows.
func (c *comparison) measurements(ctx context.Context, d *device) []string {
	var names []string
	for _, h := range d.holders {
		if !c.seek(ctx, h) {
			continue
		}
		for i := range h.device.Series {
			if s := &h.device.Series[i]; (s.Name != "" || h.device.Table) && !h.device.Erases(s) {
				names = append(names, s.Name)
			}
		}
		slices.Sort(names)
		names = slices.Compact(names)
	}
	return names
}

func (c *comparison) seek(ctx context.Context, h holder) bool {
	if !h.failed {
		if err := c.shelf.seek(ctx, h.member, h.id); err != nil {
			c.giveUp(h.member, err)
		}
	}
	return !h.failed
}

package readback

import (
	"context"
	"maps"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// Bounds on a batch. A tree query has a column for each series, and a table query a row for each device.
const (
	treeBatchSeries   = 2000
	tableBatchSeries  = 100_000
	tableBatchDevices = 4000
	queriesPerBatch   = 4
)

// serverCounts is what is left to say once a server's counts are in their tallies.
type serverCounts struct {
	// unreadable has the devices that it failed to count, and problems says why.
	unreadable map[tsfile.DeviceID]bool
	problems   fault.List
}

// A counter has a server count the series of some Counts.
type counter struct {
	*Counts
	conn    *iotdb.Conn
	catalog *catalog
	// limit is the most series in one batch. It falls when the server finds a query too large.
	limit      int
	problems   fault.Tally
	unreadable map[tsfile.DeviceID]bool
}

// askServer has the server count what lies within some times, and puts its counts in the tallies.
func (c *Counts) askServer(ctx context.Context, tables *catalog, tallies []*tally, times timerange.Range) (serverCounts, error) {
	k := &counter{
		Counts: c, conn: tables.conn, catalog: tables, limit: treeBatchSeries,
		problems: fault.Tally{Keep: problemsOfEachKind}, unreadable: map[tsfile.DeviceID]bool{},
	}
	if c.database != "" {
		k.limit = tableBatchSeries
	}
	var asked []*tally
	for _, t := range tallies {
		for i := range t.series {
			t.series[i].got = 0
		}
		if t.times.Overlaps(times) {
			asked = append(asked, &tally{id: t.id, times: t.times.Intersect(times), series: t.series})
		}
	}
	err := k.checkAll(ctx, asked)
	return serverCounts{unreadable: k.unreadable, problems: k.problems.Faults()}, err
}

func (c *counter) checkAll(ctx context.Context, tallies []*tally) error {
	for len(tallies) > 0 {
		var batch []*tally
		batch, tallies = c.nextBatch(tallies)
		for _, g := range groupByTime(batch) {
			if err := c.check(ctx, g); err != nil {
				return err
			}
		}
	}
	return nil
}

// nextBatch takes devices that can share a query, or some of the series of a very wide one.
func (c *counter) nextBatch(tallies []*tally) (batch, rest []*tally) {
	first := tallies[0]
	width := min(c.limit, treeBatchSeries)
	if len(first.series) > width {
		tallies[0] = &tally{id: first.id, times: first.times, series: first.series[width:]}
		return []*tally{{id: first.id, times: first.times, series: first.series[:width]}}, tallies
	}
	series := len(first.series)
	n := 1
	for ; n < len(tallies) && n < tableBatchDevices; n++ {
		next := tallies[n]
		series += len(next.series)
		otherTable := c.database != "" && next.id.Table() != first.id.Table()
		if series > c.limit || len(next.series) > width || otherTable {
			break
		}
	}
	return tallies[:n], tallies[n:]
}

func (c *counter) check(ctx context.Context, g *group) error {
	ask := c.askTree
	if c.database != "" {
		ask = c.askTable
	}
	series := 0
	for _, t := range g.tallies {
		series += len(t.series)
		for i := range t.series {
			t.series[i].got = 0
		}
	}
	if series > c.limit {
		return c.checkAll(ctx, g.tallies)
	}
	err := ask(ctx, g)
	switch {
	case iotdb.AskedTooMuch(err) && series > 1:
		c.limit = series / 2
		return c.checkAll(ctx, g.tallies)
	case iotdb.Threw(err):
		return c.blame(ctx, g, err)
	}
	return err
}

// blame halves a group whose query threw, to name the devices at fault while there is room for them.
func (c *counter) blame(ctx context.Context, g *group, thrown error) error {
	n := len(g.tallies)
	if n == 1 || len(c.problems.Faults()) >= problemsOfEachKind {
		c.problems.Add(unreadable("", g.tallies[0].id.String(), thrown))
		for _, t := range g.tallies {
			c.unreadable[t.id] = true
		}
		return nil
	}
	if err := c.check(ctx, &group{g.times, g.tallies[:n/2]}); err != nil {
		return err
	}
	return c.check(ctx, &group{g.times, g.tallies[n/2:]})
}

// describeSeries returns what a series is a count of, and its name, for a message.
func describeSeries(device tsfile.DeviceID, measurement string) (what, name string) {
	if measurement == "" {
		return "row", device.String()
	}
	return "point", device.String() + "." + measurement
}

func (g *group) measurements() []string {
	names := map[string]bool{}
	for _, t := range g.tallies {
		for _, s := range t.series {
			names[s.name] = true
		}
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

// A group is devices that one query counts.
type group struct {
	times   timerange.Range
	tallies []*tally
}

// groupByTime keeps devices apart whose times differ much, so that other data near them counts less.
func groupByTime(tallies []*tally) (groups []*group) {
	const harmless = 1.1
	for _, t := range tallies {
		var best *group
		var least float64
		for _, g := range groups {
			widening := g.times.Union(t.times).Width() / min(g.times.Width(), t.times.Width())
			if best == nil || widening < least {
				best, least = g, widening
			}
		}
		if best == nil || least > harmless && len(groups) < queriesPerBatch {
			best = &group{times: timerange.None}
			groups = append(groups, best)
		}
		best.times = best.times.Union(t.times)
		best.tallies = append(best.tallies, t)
	}
	return groups
}

func unreadable(file, device string, thrown error) *fault.Error {
	return fault.New(fault.NotArrived, file, "the server cannot read the data back: %v", thrown).In(device).Advise("look for the cause in the DataNode's log")
}

const (
	missingAdvice = "check that no deletion has removed the data and that the user may read it, then load the file again"
	emptyAdvice   = "check that the URL names the right server and database; if the server was emptied or replaced, load the files again with --replay-from 1"
)

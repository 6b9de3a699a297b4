package readback

import (
	"context"
	"maps"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/sink"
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

// Counts are how many points a view has in each series, and how many rows in each table device. They are a
// sink for its chunks, which must all be of the tree, or all of one table database.
type Counts struct {
	database string
	schemas  map[string]*tsfile.TableSchema
	// tallies are by device. A tree device goes by its path, which V3 and V4 share.
	tallies map[string]*tally

	// current is the device of the last chunk, and positions has where its series are in its tally.
	current   tsfile.DeviceID
	tally     *tally
	positions map[string]int
}

// A tally is the counts of some series of one device. A table's rows are under the name "".
type tally struct {
	id     tsfile.DeviceID
	times  timerange.Range
	series []seriesCount
}

type seriesCount struct {
	name      string
	want, got int64
}

// NewCounts returns the counts of nothing. The database is "" for the tree model.
func NewCounts(database string) *Counts {
	return &Counts{database: database, schemas: map[string]*tsfile.TableSchema{}, tallies: map[string]*tally{}}
}

// AddSchemas says what the tags of tables are. Of two schemas for a table, the one with more tags counts.
func (c *Counts) AddSchemas(schemas []tsfile.TableSchema) {
	for i, schema := range schemas {
		known := c.schemas[schema.Name]
		if known == nil || len(known.Tags()) < len(schema.Tags()) {
			c.schemas[schema.Name] = &schemas[i]
		}
	}
}

// Add counts a chunk, which must share no time with another of its series.
func (c *Counts) Add(chunk *sink.Chunk) error {
	// Nothing can read a tree device's rows apart from its values.
	if chunk.Stats.Count == 0 || chunk.Role == tsfile.TimeColumn && c.database == "" {
		return nil
	}
	if chunk.Device != c.current {
		c.seek(chunk.Device)
	}
	t := c.tally
	i, known := c.positions[chunk.Measurement]
	if !known {
		i = len(t.series)
		c.positions[chunk.Measurement] = i
		t.series = append(t.series, seriesCount{name: chunk.Measurement})
	}
	t.series[i].want += chunk.Stats.Count
	t.times = t.times.Union(chunk.Stats.Times())
	return nil
}

// AddFile counts a file that has no deletions, and no time twice in a series.
func (c *Counts) AddFile(f *tsfile.File) error {
	c.AddSchemas(f.Schemas)
	for d, err := range f.Devices() {
		if err != nil {
			return err
		}
		for _, s := range d.Series {
			for _, chunk := range s.Chunks {
				stated := tsfile.EncodedChunk{Measurement: s.Name, Role: s.Role, Stats: chunk.Stats}
				if err := c.Add(&sink.Chunk{EncodedChunk: stated, Device: d.ID}); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (c *Counts) seek(id tsfile.DeviceID) {
	key := string(id)
	if c.database == "" {
		key = id.String()
	}
	if c.tallies[key] == nil {
		c.tallies[key] = &tally{id: id, times: timerange.None}
	}
	c.current = id
	c.tally = c.tallies[key]
	c.positions = c.tally.positions()
}

func (t *tally) positions() map[string]int {
	positions := make(map[string]int, len(t.series))
	for i, s := range t.series {
		positions[s.name] = i
	}
	return positions
}

// Counted is what a server showed.
type Counted struct {
	// Points is how many were looked for, and Extra how many more the server has in those series and about those times.
	Points, Extra int64
	// Problems are the series of which it has fewer. They name no file.
	Problems fault.List
}

// A counter is one check.
type counter struct {
	*Counts
	conn    *iotdb.Conn
	catalog *catalog
	// limit is the most series in one batch. It falls when the server finds a query too large.
	limit    int
	counted  Counted
	problems fault.Tally
}

// Check asks the server for its counts. More is no problem, since it may have had other data.
func (c *Counts) Check(ctx context.Context, conn *iotdb.Conn) (Counted, error) {
	k := counter{Counts: c, conn: conn, catalog: newCatalog(conn), limit: treeBatchSeries, problems: fault.Tally{Keep: problemsOfEachKind}}
	if c.database != "" {
		k.limit = tableBatchSeries
	}
	err := k.checkAll(ctx, slices.SortedFunc(maps.Values(c.tallies), func(a, b *tally) int { return a.id.Compare(b.id) }))
	k.counted.Problems = k.problems.Faults()
	return k.counted, err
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
	n, series := 1, len(first.series)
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
	case err != nil:
		return err
	}
	for _, t := range g.tallies {
		c.judge(t)
	}
	return nil
}

// blame halves a group whose query threw, to name the devices at fault while there is room for them.
func (c *counter) blame(ctx context.Context, g *group, thrown error) error {
	n := len(g.tallies)
	if n == 1 || len(c.problems.Faults()) >= problemsOfEachKind {
		c.problems.Add(unreadable("", g.tallies[0].id.String(), thrown))
		return nil
	}
	if err := c.check(ctx, &group{g.times, g.tallies[:n/2]}); err != nil {
		return err
	}
	return c.check(ctx, &group{g.times, g.tallies[n/2:]})
}

func (c *counter) judge(t *tally) {
	for _, s := range t.series {
		what, in := "rows", t.id.String()
		if s.name != "" {
			what, in = "points", in+"."+s.name
			c.counted.Points += s.want
			c.counted.Extra += max(s.got-s.want, 0)
		}
		if s.got < s.want {
			c.problems.Add(fault.New(fault.NotArrived, "", "the files have %d %s from time %d to %d, and the server only %d", s.want, what, t.times.Start, t.times.End, s.got).
				In(in).Advise(missingAdvice))
		}
	}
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
		best.times, best.tallies = best.times.Union(t.times), append(best.tallies, t)
	}
	return groups
}

func unreadable(file, device string, thrown error) *fault.Error {
	return fault.New(fault.NotArrived, file, "the server cannot read the data back: %v", thrown).In(device).Advise("look for the cause in the DataNode's log")
}

const missingAdvice = "check that no TTL or deletion has removed the data and that the user may read it, then load the file again"

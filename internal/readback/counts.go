package readback

import (
	"context"
	"maps"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/source"
	"tsload/internal/tsfile"
)

// Bounds on a batch. A tree query has a column for each series, and a table query a row for each device.
const (
	treeBatchSeries   = 2000
	tableBatchSeries  = 100_000
	tableBatchDevices = 4000
	queriesPerBatch   = 4
)

// A tally is the counts of one device, by measurement. A table's rows are under "".
type tally struct {
	id        tsfile.DeviceID
	times     span
	want, got map[string]int64
}

type counter struct {
	conn     *iotdb.Conn
	catalog  *catalog
	src      *source.Source
	database string
	reader   tsfile.Reader

	batch    []*tally
	series   int
	isTable  bool
	points   int64
	problems fault.Tally
}

// Counts checks that the server has, for each series and within about its device's times, at least as
// many points as the source has distinct timestamps, and likewise for a table's rows. That allows for
// overwrites and for earlier data, which can also hide a loss; Compare is exact. It returns the number
// of points that it looked for.
func Counts(ctx context.Context, conn *iotdb.Conn, src *source.Source, database string) (points int64, problems []*fault.Error, err error) {
	c := counter{conn: conn, catalog: newCatalog(conn), src: src, database: database, problems: fault.Tally{Keep: problemsOfEachKind}}
	for d, err := range src.Devices() {
		if err != nil {
			return 0, nil, fault.Of(err)
		}
		if err := c.add(ctx, d); err != nil {
			return 0, nil, err
		}
	}
	if err := c.flush(ctx); err != nil {
		return 0, nil, err
	}
	return c.points, c.problems.Faults(), nil
}

func (c *counter) add(ctx context.Context, d *tsfile.Device) error {
	deletions := c.src.DeletionsOf(d)
	series := d.Columns()
	if d.Table {
		series = d.Series
	}
	times := extent(d)
	// A very wide tree device goes in several batches.
	for part := range slices.Chunk(series, treeBatchSeries) {
		t := &tally{id: d.ID, times: times, want: map[string]int64{}, got: map[string]int64{}}
		for i := range part {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			count, err := c.distinctTimes(d, &deletions, &part[i])
			if err != nil {
				return err
			}
			if count > 0 {
				t.want[part[i].Name] = count
			}
		}
		if len(t.want) == 0 {
			continue
		}
		if !c.fits(d, len(t.want)) {
			if err := c.flush(ctx); err != nil {
				return err
			}
		}
		c.batch, c.series, c.isTable = append(c.batch, t), c.series+len(t.want), d.Table
	}
	return nil
}

func (c *counter) fits(d *tsfile.Device, series int) bool {
	switch {
	case len(c.batch) == 0:
		return true
	case d.Table != c.isTable || d.ID == c.batch[len(c.batch)-1].id:
		return false
	case d.Table:
		return d.ID.Table() == c.batch[0].id.Table() && c.series+series <= tableBatchSeries && len(c.batch) < tableBatchDevices
	default:
		return c.series+series <= treeBatchSeries
	}
}

func (c *counter) flush(ctx context.Context) error {
	for _, g := range groupByTime(c.batch) {
		if err := c.settle(ctx, g); err != nil {
			return err
		}
	}
	c.batch, c.series = nil, 0
	return nil
}

// A group is devices that one query counts.
type group struct {
	times   span
	tallies []*tally
}

// groupByTime keeps devices apart whose times differ much, so that other data near them counts less.
func groupByTime(tallies []*tally) (groups []*group) {
	const harmless = 1.1
	for _, t := range tallies {
		var best *group
		var least float64
		for _, g := range groups {
			if widening := g.times.union(t.times).length() / max(1, min(g.times.length(), t.times.length())); best == nil || widening < least {
				best, least = g, widening
			}
		}
		if best == nil || least > harmless && len(groups) < queriesPerBatch {
			best = &group{times: noTime}
			groups = append(groups, best)
		}
		best.times, best.tallies = best.times.union(t.times), append(best.tallies, t)
	}
	return groups
}

func (g *group) measurements() []string {
	names := map[string]int64{}
	for _, t := range g.tallies {
		maps.Copy(names, t.want)
	}
	delete(names, "")
	return slices.Sorted(maps.Keys(names))
}

func (c *counter) settle(ctx context.Context, g *group) error {
	ask := c.askTree
	if c.isTable {
		ask = c.askTable
	}
	err := ask(ctx, g)
	if iotdb.Threw(err) {
		return c.blame(ctx, g, err)
	}
	for _, t := range g.tallies {
		for _, name := range slices.Sorted(maps.Keys(t.want)) {
			if err == nil {
				err = c.judge(t, name)
			}
		}
	}
	return err
}

// blame halves a group whose query threw, to name the devices at fault while there is room for them.
func (c *counter) blame(ctx context.Context, g *group, thrown error) error {
	if n := len(g.tallies); n > 1 && len(c.problems.Faults()) < problemsOfEachKind {
		if err := c.settle(ctx, &group{g.times, g.tallies[:n/2]}); err != nil {
			return err
		}
		return c.settle(ctx, &group{g.times, g.tallies[n/2:]})
	}
	c.problems.Add(unreadable(c.src.Input.Path, g.tallies[0].id.String(), thrown))
	return nil
}

func unreadable(file, device string, thrown error) *fault.Error {
	return fault.New(fault.NotArrived, file, "the server cannot read the data back: %v", thrown).In(device).Advise("look for the cause in the DataNode's log")
}

const missingAdvice = "check that no TTL or deletion has removed the data and that the user may read it, then load the file again"

func (c *counter) judge(t *tally, name string) error {
	want, got := t.want[name], t.got[name]
	// Statistics count a timestamp twice if one chunk has it twice. Once the check has failed, that is moot.
	if got < want && len(c.problems.Faults()) < problemsOfEachKind {
		d, err := c.src.Device(t.id)
		if err != nil {
			return fault.Of(err)
		}
		deletions := c.src.DeletionsOf(d)
		if want, err = c.decodedTimes(d, &deletions, seriesNamed(d, name), t.times); err != nil {
			return err
		}
	}
	what, in := "rows", t.id.String()
	if name != "" {
		what, in, c.points = "points", in+"."+name, c.points+want
	}
	if got < want {
		c.problems.Add(fault.New(fault.NotArrived, c.src.Input.Path, "the file has %d %s from time %d to %d, and the server only %d", want, what, t.times.first, t.times.last, got).
			In(in).Advise(missingAdvice))
	}
	return nil
}

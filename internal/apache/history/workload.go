package history

import (
	"fmt"

	"tsload/internal/iotdb"
)

// A Workload is a history without an end. It does only what a follower can mirror, so it never drops a database
// or a table, nor changes a type. Most of its deletions are short, so that what went wrong earlier stays in sight.
type Workload struct {
	g *generator
}

// NewWorkload returns the workload of a seed. Its first steps create devices, aligned and not, and tables.
func NewWorkload(seed uint64, features Features) *Workload {
	g := newGenerator(seed, features)
	g.begin()
	database := g.treeDatabase()
	for _, aligned := range []bool{true, false} {
		g.addDevice(&device{database: database, path: fmt.Sprintf("%s.line.aligned_%t", database, aligned), aligned: aligned})
	}
	return &Workload{g}
}

// Next returns the steps of one more action. There may be none.
func (w *Workload) Next() []Step {
	g := w.g
	actions := []action{
		{120, g.insertIntoDevice},
		{3, g.createDevice},
		{1, g.addSeries},
		{1, g.insertNewSeries},
		{12, g.deleteSomePoints},
		{2, g.deleteSeriesAndRewrite},
		{3, g.flush},
	}
	if g.features.Tables {
		actions = append(actions, action{70, g.insertIntoTable}, action{2, g.createTable}, action{1, g.addColumn}, action{5, g.deleteSomeRows})
	}
	// A live server flushes when it likes.
	g.mayFlush()
	g.act(1, actions)
	steps := g.steps
	g.steps = nil
	return steps
}

// shortRange returns a condition for a deletion, and a time within it.
func (g *generator) shortRange() (condition string, within int64) {
	end := g.pastTime()
	if g.oneIn(2) {
		end = g.now - g.random.Int64N(20)*tick
	}
	return fmt.Sprintf("time >= %d and time <= %d", end-g.random.Int64N(30)*tick, end), end
}

// rewrite inserts a row at a time that has just been deleted.
func (g *generator) rewrite(rows Rows, time int64) {
	rows.Times = []int64{time}
	rows.Values = [][]any{g.sparseRow(rows, nil)}
	g.insert(InsertRow, rows)
}

func (g *generator) deleteSomePoints() {
	d := pick(g, g.devices)
	condition, within := g.shortRange()
	g.deletePointsOf(d, g.pattern(d), " where "+condition)
	if g.oneIn(2) {
		g.rewrite(d.rows(d.series), within)
	}
}

// deleteSeriesAndRewrite deletes all points of a series, or drops it and makes it again with the same type.
func (g *generator) deleteSeriesAndRewrite() {
	d := pick(g, g.devices)
	series := pick(g, d.series)
	path := d.path + "." + series.Name
	if len(d.series) == 1 || g.oneIn(2) {
		g.deletePointsOf(d, path, "")
	} else {
		g.add(DropSeries, iotdb.Tree, "delete timeseries %s", path)
		g.declareSeries(d, series.Name, series.Type.String())
		if d.aligned {
			g.avoidFaultyFlush()
		}
	}
	g.insertSome(InsertRows, d.rows(d.series))
}

func (g *generator) deleteSomeRows() {
	t := pick(g, g.tables)
	var conditions []string
	if !g.oneIn(3) {
		conditions = g.tagConditions(t.columnsOf(Tag))
	}
	condition, within := g.shortRange()
	deletesDevices := len(conditions) > 0 && g.oneIn(6)
	if !deletesDevices {
		conditions = append(conditions, condition)
	}
	g.deleteRowsOf(t, conditions)
	if g.oneIn(2) {
		g.rewrite(t.rows(t.columns), within)
	}
}

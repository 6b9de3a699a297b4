package history

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"tsload/internal/iotdb"
)

// actionsPerHistory keeps a history to some seconds, and lets most things happen to the same few devices.
const actionsPerHistory = 90

// A generator knows the server's schema at each step, so that every statement is accepted. It does not
// know the points: the source server is the judge of those.
type generator struct {
	random   *rand.Rand
	features Features
	// seed is part of the name of all that is global to a server, so that one server can run many histories.
	seed  uint64
	steps []Step
	// now is the latest time written so far.
	now int64

	treeDatabases []string
	devices       []*device
	hasTemplate   bool

	tableDatabases []string
	tables         []*table
	droppedTables  []string

	hasPipe bool

	// flushes counts the moments at which the server may have flushed. copies has its value at each write of a row.
	flushes int
	copies  map[rowKey][]int

	// fillsFirstField gives each row of a table a value that is never dropped.
	fillsFirstField bool
	// staysInPartition keeps new rows in the latest partition.
	staysInPartition bool
	// isLastFlushDone says that the server will be killed, so that what it would flush wrongly can be done.
	// Once that has been done, mustNotFlush is set.
	isLastFlushDone, mustNotFlush bool
}

// An action adds some steps, or none if the schema has nothing for it to work on.
type action struct {
	weight int
	run    func()
}

// Generate returns the history of a seed. It is the same on every call.
func Generate(seed uint64, features Features) History {
	g := newGenerator(seed, features)
	g.begin()
	g.act(actionsPerHistory, g.serverActions(), g.dataActions())
	g.flush()
	g.leaveTraces()
	g.flush()
	steps := g.steps

	g.steps = nil
	g.epilogue()
	return History{Steps: steps, Epilogue: g.steps}
}

func newGenerator(seed uint64, features Features) *generator {
	return &generator{random: rand.New(rand.NewPCG(seed, 0)), features: features, seed: seed, now: firstTime, copies: map[rowKey][]int{}}
}

// begin creates a device, and a table if it may.
func (g *generator) begin() {
	g.createDevice()
	if g.features.Tables {
		g.createTable()
	}
}

// act draws that many actions from the lists, by their weights.
func (g *generator) act(count int, lists ...[]action) {
	var lots []func()
	for _, a := range slices.Concat(lists...) {
		lots = append(lots, slices.Repeat([]func(){a.run}, a.weight)...)
	}
	for range count {
		pick(g, lots)()
	}
}

func (g *generator) dataActions() []action {
	if g.features.Tables {
		return slices.Concat(g.treeActions(), g.tableActions())
	}
	return g.treeActions()
}

func (g *generator) serverActions() []action {
	return []action{{20, g.flush}, {4, g.compact}, {1, g.stopPipe}}
}

// leaveTraces writes a last row wherever the schema has changed in a way that only a later write
// records. An altered type is in no file until then. Nor are the names of tags, if 2.0.1-beta added one or
// made the table again while a file was open: the file keeps the schema that it began with.
func (g *generator) leaveTraces() {
	for _, d := range g.devices {
		if d.needsTrace && len(d.series) > 0 {
			g.insert(InsertRow, g.fullRow(d.rows(d.series)))
		}
	}
	for _, t := range g.tables {
		if t.needsTrace {
			g.insert(InsertRow, g.fullRow(t.rows(t.columns)))
		}
	}
}

func (g *generator) epilogue() {
	g.addSeries()
	g.describeSeries()
	g.retypeSeries()
	g.expireTree()
	if g.features.Tables {
		g.addColumn()
		g.retypeColumn()
		g.expireTable()
	}
}

const year = 365 * 24 * time.Hour

// The TTLs, in milliseconds. Until 2070, the first hides no point, and the second only those of around 1970.
var (
	longTTL  = (150 * year).Milliseconds()
	shortTTL = (50 * year).Milliseconds()
)

func (g *generator) flush() {
	g.add(Flush, iotdb.Tree, "flush")
}

// avoidFaultyFlush is called where a server's next flush would come out wrong, unless it flushes now. One that
// is about to be killed never flushes again instead.
func (g *generator) avoidFaultyFlush() {
	if g.isLastFlushDone {
		g.mustNotFlush = true
		return
	}
	g.flush()
}

// compact leaves compaction off again, so that the history decides which files are merged, and not the clock.
func (g *generator) compact() {
	g.flush()
	g.add(Compact, iotdb.Tree, "%s", Compaction(true))
	g.add(Compact, iotdb.Tree, "%s", Compaction(false))
}

// stopPipe makes the server keep hard links to the files that it seals from now on, without their deletions.
func (g *generator) stopPipe() {
	if g.hasPipe {
		return
	}
	g.hasPipe = true
	const source = "'history.enable'='false', 'realtime.mode'='file'"
	g.add(StoppedPipe, iotdb.Tree, "create pipe pipe%d with source (%s) with sink ('sink'='do-nothing-sink')", g.seed, source)
	g.add(StoppedPipe, iotdb.Tree, "stop pipe pipe%d", g.seed)
}

func (g *generator) add(kind Kind, dialect iotdb.Dialect, format string, args ...any) {
	if slices.Contains([]Kind{Flush, FlushOneSpace, Snapshot, StoppedPipe, RetypeSeries, RetypeColumn}, kind) {
		g.mayFlush()
	}
	g.steps = append(g.steps, Step{Kind: kind, Dialect: dialect, SQL: fmt.Sprintf(format, args...)})
}

// oneIn is true once in n calls, on average.
func (g *generator) oneIn(n int) bool { return g.random.IntN(n) == 0 }

// pick returns one of the items, or the zero value if there are none.
func pick[T any](g *generator, items []T) (item T) {
	if len(items) == 0 {
		return item
	}
	return items[g.random.IntN(len(items))]
}

// some returns at least one of the items, and mostly more, in any order.
func some[T any](g *generator, items []T) []T {
	chosen := slices.Clone(items)
	shuffle(g, chosen)
	leftOut := min(g.random.IntN(len(items)), g.random.IntN(len(items)))
	return chosen[leftOut:]
}

func shuffle[T any](g *generator, items []T) {
	g.random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
}

// filter returns the items that pass a test.
func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

// without returns the items other than one.
func without[T comparable](items []T, unwanted T) []T {
	return filter(items, func(item T) bool { return item != unwanted })
}

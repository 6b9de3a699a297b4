package readback

import (
	"context"
	"fmt"
	"math"

	"tsload/internal/cast"
	"tsload/internal/fault"
	"tsload/internal/plainmerge"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// compareSlice compares what the files have within some times with the rows, which are all that the
// server has in them.
func (c *comparison) compareSlice(ctx context.Context, d *device, rows *slice, times timerange.Range) {
	// The rows have come, so whatever is live now was live when the server read them.
	live := c.clock.live(d.ttl.MS)
	for i := range rows.columns {
		column := &rows.columns[i]
		m := matcher{comparison: c, name: seriesName{d.Name, column.name}, ttl: d.ttl, live: live, times: rows.times, column: column, sought: timerange.None}
		m.run(c.reader.Open(ctx, d.parts, column.name, times))
	}
}

// A matcher goes through the files' series and one column of a slice side by side.
type matcher struct {
	*comparison
	name   seriesName
	ttl    TTL
	live   timerange.Range
	times  []int64
	column *column

	row   int
	found sharedPoints
	// Each of the files' points is returned, missing or hidden by the TTL. sought has the times of the first two kinds.
	returned, missing, hidden int64
	sought                    timerange.Range
}

func (m *matcher) run(files *plainmerge.Cursor) {
	m.found = m.shared[m.name]
	for p, ok := files.NextWinner(); ok; p, ok = files.NextWinner() {
		for m.row < len(m.times) && m.times[m.row] < p.Time {
			m.passExtra()
		}
		m.match(p)
	}
	for m.row < len(m.times) {
		m.passExtra()
	}
	if m.shared != nil {
		m.shared[m.name] = m.found
	}
	if !m.sought.IsEmpty() {
		m.census.add(m.name.device, amountOf(m.column.name, m.returned+m.missing, m.sought), m.returned > 0)
	}
	if m.hidden > 0 {
		m.expired.add(m.ttl, amountOf(m.column.name, m.hidden, timerange.None).points)
	}
}

// passExtra passes a row at whose time the files have nothing.
func (m *matcher) passExtra() {
	row := m.row
	m.row++
	if !m.column.present[row] {
		return
	}
	if m.found.extraTime == nil {
		m.found.extraTime = new(m.times[row])
	}
	if m.column.name == "" {
		return
	}
	if m.extra == 0 {
		m.firstExtra = fmt.Sprintf("%s.%s at time %d", m.name.device.ID, m.column.name, m.times[row])
	}
	m.extra++
}

// match compares a point with the server's, and passes the rows of its time.
func (m *matcher) match(p plainmerge.Point) {
	// Where one page has a timestamp twice, a server returns both rows. The later one counts.
	row := -1
	for ; m.row < len(m.times) && m.times[m.row] == p.Time; m.row++ {
		if m.column.present[m.row] {
			row = m.row
			m.found.add(p.Time)
		}
	}
	if row < 0 && !m.live.Contains(p.Time) {
		m.hidden++
		m.found.count = 0 // the points before it have expired too
		return
	}
	m.sought = m.sought.Union(timerange.Of(p.Time, p.Time))
	if row < 0 {
		m.missing++
		m.report(p, fault.NotArrived, missingAdvice, func() string { return "nothing" })
		return
	}
	m.returned++
	t := p.Type
	switch {
	case m.column.typeName != t.String():
		m.matchAltered(p, m.column.value(row))
	case !same(t, p.Value, m.column.value(row)):
		m.report(p, fault.Different, valueAdvice, func() string { return t.Describe(m.column.value(row)) })
	case t != tsfile.Vector:
		m.points++
	}
}

// matchAltered compares a point with a value of another type. The old server's series may have been altered
// with no write since, and its schema copied, so that the new server has a type which no file has.
func (m *matcher) matchAltered(p plainmerge.Point, theirs tsfile.Value) {
	theirType, isPossible := alteredType(p, m.column.typeName)
	describeTheirs := func() string { return fmt.Sprintf("%s of type %v", theirType.Describe(theirs), theirType) }
	switch {
	case !isPossible:
		m.report(p, fault.Different, typeAdvice, func() string { return fmt.Sprintf("a value of type %s, not %v", m.column.typeName, p.Type) })
	case !same(theirType, cast.Value(p.From.Type, theirType, p.Stored), theirs):
		m.report(p, fault.Different, valueAdvice, describeTheirs)
	case cast.Rounds(p.From.Type, theirType, p.Stored):
		m.report(p, fault.Different, roundedAdvice, describeTheirs)
	default:
		m.points++
		m.warnOfAlteration(p, theirType)
	}
}

// alteredType returns the type of that name, if a point's series can have been altered to it.
func alteredType(p plainmerge.Point, name string) (tsfile.DataType, bool) {
	if !p.From.Part.Owner.Rank.InDataDirectory() {
		return 0, false
	}
	for t := range tsfile.Object {
		if t.String() == name {
			return t, cast.Possible(p.Type, t) && cast.Possible(p.From.Type, t)
		}
	}
	return 0, false
}

func (m *matcher) warnOfAlteration(p plainmerge.Point, theirType tsfile.DataType) {
	if m.altered[m.name] {
		return
	}
	m.altered[m.name] = true
	part := p.From.Part
	warning := fault.New(fault.Adapted, part.File.Path, "the server has the series as %v, so the files' %v values were compared as %[1]v", theirType, p.Type)
	m.alterations.Add(warning.In(part.NameOf(p.From.Series)).Advise("that is as expected if its type was altered on the old server"))
}

const (
	roundedAdvice = "the value was rounded, which is right only if the series' type was altered on the old server, as a point written there since would show; if not, " + typeAdvice
	typeAdvice    = "load into a server on which the series has the file's type"
	valueAdvice   = "see whether something else wrote to the series; loading the file again overwrites it"
)

// report keeps only the first difference of a series, and describes the server's side only for that one.
func (m *matcher) report(p plainmerge.Point, code fault.Code, advice string, describeTheirs func() string) {
	if m.differing[m.name] {
		return
	}
	m.differing[m.name] = true
	if len(m.differences) >= maxDescribed {
		m.differences = append(m.differences, seriesProblem{name: m.name, code: code})
		return
	}
	part := p.From.Part
	problem := fault.New(code, part.File.Path, "at time %d the file has %s, and the server has %s", p.Time, p.Type.Describe(p.Value), describeTheirs())
	m.differences = append(m.differences, seriesProblem{name: m.name, problem: problem.In(part.NameOf(p.From.Series)).Advise("%s", advice)})
}

// same takes all NaNs as equal, since SQL returns only the canonical one.
func same(t tsfile.DataType, ours, theirs tsfile.Value) bool {
	return ours.Equal(theirs) || math.IsNaN(t.Number(ours)) && math.IsNaN(t.Number(theirs))
}

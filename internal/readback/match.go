package readback

import (
	"context"
	"fmt"
	"math"

	"tsload/internal/fault"
	"tsload/internal/plainmerge"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// compareSlice compares what the files have within some times with the rows, which are all that the
// server has in them.
func (c *comparison) compareSlice(ctx context.Context, d *device, rows *slice, times timerange.Range) {
	for i := range rows.columns {
		column := &rows.columns[i]
		m := matcher{comparison: c, name: seriesName{d.Name, column.name}, times: rows.times, column: column}
		m.run(c.reader.Open(ctx, d.parts, column.name, times))
	}
}

// A matcher goes through the files' series and one column of a slice side by side.
type matcher struct {
	*comparison
	name   seriesName
	times  []int64
	column *column

	row   int
	found sharedPoints
}

func (m *matcher) run(files *plainmerge.Cursor) {
	m.found = m.shared[m.name]
	for p, ok := files.NextWinner(); ok; p, ok = files.NextWinner() {
		m.anyCompared = true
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
			m.found.count++
		}
	}
	t := p.From.Type
	switch {
	case row < 0:
		m.report(p, fault.NotArrived, missingAdvice, func() string { return "nothing" })
	case m.column.typeName != t.String():
		m.report(p, fault.Different, typeAdvice, func() string { return fmt.Sprintf("a value of type %s, not %v", m.column.typeName, t) })
	case !same(t, p.Value, m.column.value(row)):
		m.report(p, fault.Different, valueAdvice, func() string { return t.Describe(m.column.value(row)) })
	case t != tsfile.Vector:
		m.points++
	}
}

const (
	typeAdvice  = "load into a server on which the series has the file's type"
	valueAdvice = "see whether something else wrote to the series; loading the file again overwrites it"
)

// report keeps only the first difference of a series, and describes the server's side only for that one.
func (m *matcher) report(p plainmerge.Point, code fault.Code, advice string, describeTheirs func() string) {
	if m.differing[m.name] {
		return
	}
	m.differing[m.name] = true
	part := p.From.Part
	problem := fault.New(code, part.File.Path, "at time %d the file has %s, and the server has %s", p.Time, p.From.Type.Describe(p.Value), describeTheirs())
	m.differences.Add(problem.In(part.NameOf(p.From.Series)).Advise("%s", advice))
}

// same takes all NaNs as equal, since SQL returns only the canonical one.
func same(t tsfile.DataType, ours, theirs tsfile.Value) bool {
	return ours.Equal(theirs) || math.IsNaN(t.Number(ours)) && math.IsNaN(t.Number(theirs))
}

package readback

import (
	"context"
	"fmt"
	"math"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A difference is a point that the server does not have as it is.
type difference struct {
	time int64
	*fault.Error
}

// compareSlice compares all that the files have in a span with the rows, which are all that the server
// has in it. Later files go first, so the first point to reach a cell is the one that wins.
func (c *comparison) compareSlice(ctx context.Context, d *device, rows *slice, times timerange.Range) {
	earliest := make([]*difference, len(rows.columns))
	for _, h := range slices.Backward(d.holders) {
		if h.times.Intersect(times).IsEmpty() {
			continue
		}
		for i := 0; i < len(rows.columns) && ctx.Err() == nil && c.seek(ctx, h); i++ {
			if s := h.device.Named(rows.columns[i].name); s != nil {
				m := matcher{comparison: c, holder: h, series: s, times: rows.times, column: &rows.columns[i], earliest: &earliest[i]}
				if err := m.run(times); err != nil {
					c.giveUp(h.member, err)
				}
			}
		}
	}
	for i := range rows.columns {
		column := &rows.columns[i]
		if key := d.database + "/" + d.id.String() + "/" + column.name; earliest[i] != nil && !c.differing[key] {
			c.differing[key] = true
			c.differences.Add(earliest[i].Error)
		}
		for row, state := range column.cells {
			if state == unclaimed && column.name != "" {
				if c.extra++; c.extra == 1 {
					c.firstExtra = fmt.Sprintf("%s.%s at time %d", d.id, column.name, rows.times[row])
				}
			}
		}
	}
}

// A matcher walks one file's series along one column of a slice.
type matcher struct {
	*comparison
	holder   holder
	series   *tsfile.Series
	times    []int64
	column   *column
	earliest **difference

	row      int
	sameType bool
}

func (m *matcher) run(times timerange.Range) error {
	h := m.holder
	m.row, _ = slices.BinarySearch(m.times, h.times.Start)
	m.sameType = m.column.typeName == m.series.Type.String()
	var held walk.Point
	holding := false
	for p, err := range m.walker.Points(h.device, m.series, walk.Selection{Times: times}) {
		if err != nil {
			return err
		}
		if holding && p.Time != held.Time {
			m.match(held)
		}
		held, holding = p, true
	}
	if holding {
		m.match(held)
	}
	return nil
}

func (m *matcher) match(p walk.Point) {
	// Where one page has a timestamp twice, a server returns both rows. The later one counts.
	for m.row < len(m.times) && (m.times[m.row] < p.Time || m.row+1 < len(m.times) && m.times[m.row+1] == p.Time) {
		m.row++
	}
	t := m.series.Type
	if m.row == len(m.times) || m.times[m.row] != p.Time || m.column.cells[m.row] == null {
		if m.isEarliest(p) {
			m.report(p, fault.NotArrived, "nothing", missingAdvice)
		}
		return
	}
	if m.column.cells[m.row] == claimed {
		return
	}
	m.column.cells[m.row] = claimed
	const advice = "see whether something else wrote to the series; loading the file again overwrites it"
	switch theirs := m.column.value(m.row); {
	case m.sameType && same(t, p.Value, theirs):
		if t != tsfile.Vector {
			m.points++
		}
	case !m.isEarliest(p):
	case m.sameType:
		m.report(p, fault.Different, t.Describe(theirs), advice)
	default:
		m.report(p, fault.Different, fmt.Sprintf("a value of type %s, not %v", m.column.typeName, t), "load into a server on which the series has the file's type")
	}
}

func (m *matcher) isEarliest(p walk.Point) bool {
	return *m.earliest == nil || p.Time < (*m.earliest).time
}

func (m *matcher) report(p walk.Point, code fault.Code, theirs, advice string) {
	problem := fault.New(code, m.holder.Input.Path, "at time %d the file has %s, and the server has %s", p.Time, m.series.Type.Describe(p.Value), theirs).
		In(m.holder.device.NameOf(m.series)).Advise("%s", advice)
	*m.earliest = &difference{p.Time, problem}
}

// same takes all NaNs as equal, since SQL returns only the canonical one.
func same(t tsfile.DataType, ours, theirs tsfile.Value) bool {
	return ours.Equal(theirs) || math.IsNaN(t.Number(ours)) && math.IsNaN(t.Number(theirs))
}

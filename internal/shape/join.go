package shape

import (
	"context"
	"slices"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/rows"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// Series that are not aligned become the columns of rows, a window of time after another. A window's rows are the
// times at which any series has a point. A row has one value for each series, so of two at one time the later wins.

// describeWindows makes the stretches of a device whose series are joined.
func (m *maker) describeWindows(ctx context.Context) error {
	for rest := timerange.All; ; {
		times, window, err := m.timesWithin(rest)
		if err != nil || len(times) == 0 {
			return err
		}
		s := &stretch{window: window, replaces: m.layout.timelines[0].lead().Chunks[0].Offset}
		makeChunk := func(position int) (tsfile.EncodedChunk, error) { return m.joinedChunk(times, window, position) }
		if err := m.addStretch(ctx, s, 1+len(m.layout.timelines), makeChunk); err != nil {
			return err
		}
		if window.End == rest.End {
			return nil
		}
		rest.Start = window.End + 1
	}
}

// rowLimits returns how many rows a page and a window may have. Pages end about where IoTDB ends them.
func (l *layout) rowLimits() (pageRows, windowRows int) {
	const mostPageRows, pageBytes, mostWindowRows = 10_000, 64 << 10, 1 << 17
	var rowBytes, widestText int64
	for _, t := range l.timelines {
		var pointBytes int64
		for _, c := range t.lead().Chunks {
			pointBytes = max(pointBytes, int64(c.DataSize)/max(c.Stats.Count, 1))
		}
		rowBytes += pointBytes
		if t.lead().Type.Kind() == encoding.Bytes {
			widestText = max(widestText, pointBytes)
		}
	}
	pageRows = int(min(max(pageBytes/max(widestText, 1), 1), mostPageRows))
	pages := min(stretchSize/max(rowBytes, 1), mostWindowRows) / int64(pageRows)
	return pageRows, pageRows * int(max(pages, 1))
}

// timesWithin returns the rows of the first window in a range, and the part of the range that they are all of.
func (m *maker) timesWithin(within timerange.Range) ([]int64, timerange.Range, error) {
	m.union.Reset(within, m.layout.windowRows)
	for _, t := range m.layout.timelines {
		if err := m.eachSpan(t, &m.union.Within, m.addTimes); err != nil {
			return nil, within, err
		}
	}
	return slices.Clone(m.union.Finish()), m.union.Within, nil
}

// eachSpan visits, in the order written, those of a series that reach into a range, which do may narrow.
func (m *maker) eachSpan(t *timeline, within *timerange.Range, do func(*walk.Column, walk.Repair) error) error {
	lead := t.lead()
	for ordinal := range lead.Chunks {
		chunk := &lead.Chunks[ordinal]
		if !chunk.Stats.Times().Overlaps(*within) {
			continue
		}
		for _, part := range m.layout.partsOf(t, ordinal) {
			times := part.Rows().Times()
			if !times.Overlaps(*within) || !times.Overlaps(m.Times) {
				continue
			}
			if err := m.visit(t, part, 0, do); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *maker) addTimes(c *walk.Column, _ walk.Repair) error {
	for i := range c.Pages {
		if !c.Pages[i].Stats.Times().Overlaps(m.union.Within) || !hasValues(c, i) {
			continue
		}
		page, err := m.walker.Open(c.Column, i)
		if err != nil {
			return err
		}
		if page.Repeats {
			return c.RepeatedTime(page.Page)
		}
		m.ranges = walk.Kept(m.ranges[:0], page.Times, encoding.Range{To: len(page.Times)}, c.Deleted)
		for _, run := range m.ranges {
			m.union.Add(page.Times[run.From:run.To])
		}
	}
	return nil
}

// joinedChunk returns the time chunk of a window's rows, or the value chunk at a later position.
func (m *maker) joinedChunk(times []int64, window timerange.Range, position int) (tsfile.EncodedChunk, error) {
	t := m.layout.timelines[max(position-1, 0)]
	series := t.lead()
	format := tsfile.Format{Role: tsfile.TimeColumn, Type: tsfile.Vector, Compression: series.Chunks[len(series.Chunks)-1].Compression}
	name := ""
	if position > 0 {
		format.Role, format.Type, name = tsfile.ValueColumn, series.Type, t.nameAt(0)
		if err := m.fillCells(t, times, window); err != nil {
			return tsfile.EncodedChunk{}, err
		}
	}
	format.Encoding = defaultEncoding(format.Type)
	m.writer.Reset(format, name)
	for from := 0; from < len(times); from += m.layout.pageRows {
		if err := m.joinedPage(t, times, encoding.Range{From: from, To: min(from+m.layout.pageRows, len(times))}, position > 0); err != nil {
			return tsfile.EncodedChunk{}, err
		}
	}
	return m.finish(), nil
}

func (m *maker) joinedPage(t *timeline, times []int64, page encoding.Range, hasCells bool) error {
	m.times = append(m.times[:0], times[page.From:page.To]...)
	if refused, ok := m.scale.apply(m.times); !ok {
		return m.blame(m.scale.refusal("time", refused).In(t.origin.String()))
	}
	if !hasCells {
		return m.writer.EncodePage(m.times, nil, nil, nil)
	}
	m.present = m.present[:0].Grown(len(m.times))
	m.present.Merge(0, m.cells.Present, page.From, page.To)
	m.values = m.present.Select(m.values[:0], m.cells.Values[page.From:page.To])
	if err := m.rescaleValues(t, t.lead(), m.values); err != nil {
		return err
	}
	return m.writer.EncodePage(m.times, m.present, m.values, m.cells.Data)
}

// fillCells leaves in m.cells the values that a series has in a window's rows.
func (m *maker) fillCells(t *timeline, times []int64, window timerange.Range) error {
	m.cells.Reset("", t.lead().Type, len(times))
	return m.eachSpan(t, &window, func(c *walk.Column, repaired walk.Repair) error {
		if err := m.account(c, repaired, window); err != nil {
			return err
		}
		for i := range c.Pages {
			if !c.Pages[i].Stats.Times().Overlaps(window) || !hasValues(c, i) {
				continue
			}
			stored, values, err := m.decode(c, i)
			if err != nil {
				return err
			}
			if !placePoints(&m.cells, times, m.walker.PointsOf(c, stored, values), window) {
				return fault.Bug("a time of %s was not among those of its rows", t.device.NameOf(c.Series))
			}
		}
		return nil
	})
}

// placePoints puts a page's points within a window in the cells of their times. It returns false if one has none.
func placePoints(cells *rows.Column, times []int64, page *walk.Page, window timerange.Range) bool {
	points := walk.RowsWithin(page.Times, window)
	if points.From == points.To {
		return true
	}
	row, _ := slices.BinarySearch(times, page.Times[points.From])
	for k := points.From; k < points.To; k++ {
		for row < len(times) && times[row] < page.Times[k] {
			row++
		}
		if row == len(times) || times[row] != page.Times[k] {
			return false
		}
		cells.Set(row, page.Values[k], page.Data)
	}
	return true
}

// defaultEncoding is IoTDB's for the columns of a table. Some releases damage a column that they hold in two encodings.
func defaultEncoding(t tsfile.DataType) encoding.Encoding {
	if t == tsfile.Boolean {
		return encoding.RLE
	}
	return t.CommonEncoding()
}

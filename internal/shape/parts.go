package shape

import (
	"context"
	"slices"

	"tsload/internal/encoding"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// describeSegments makes the stretches of all segments that cannot be kept as they are.
func (m *maker) describeSegments(ctx context.Context) error {
	for i, t := range m.layout.timelines {
		if !m.mayChange(t) {
			continue
		}
		for ordinal := range t.lead().Chunks {
			if err := m.describeSegment(ctx, i, ordinal); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *maker) describeSegment(ctx context.Context, timeline, ordinal int) error {
	t := m.layout.timelines[timeline]
	segment := t.segment(ordinal)
	switch m.fateOf(t, segment) {
	case kept:
		return nil
	case dropped:
		m.countDropped(segment)
		return nil
	}
	for i, part := range m.layout.partsOf(t, ordinal) {
		if m.fateOf(t, part) == dropped {
			m.countDropped(part)
			continue
		}
		pages, err := m.alignedRows(t, part)
		if err != nil {
			return err
		}
		s := &stretch{timeline: timeline, ordinal: ordinal, part: i, replaces: segment[0].Chunk.Offset}
		makeChunk := func(position int) (tsfile.EncodedChunk, error) { return m.remake(t, part, pages, position) }
		if err := m.addStretch(ctx, s, len(part), makeChunk); err != nil {
			return err
		}
	}
	return nil
}

// countDropped takes what lies within the selected times, and is dropped all the same, for deleted.
func (m *maker) countDropped(segment tsfile.Segment) {
	for _, span := range segment {
		if m.Times.Covers(span.Stats.Times()) {
			m.first.pointsDeleted += tsfile.ExtentOf(span.Series.Role, span.Stats).Points
		}
	}
}

// partsOf returns a segment in parts of whole pages, each about a stretch at most.
func (l *layout) partsOf(t *timeline, ordinal int) []tsfile.Segment {
	lead := &t.lead().Chunks[ordinal]
	parts, known := l.parts.Load(lead)
	if !known {
		parts, _ = l.parts.LoadOrStore(lead, divide(t.segment(ordinal)))
	}
	return parts.([]tsfile.Segment)
}

func divide(segment tsfile.Segment) (parts []tsfile.Segment) {
	const stretchRows = 1 << 19
	var pages []tsfile.Segment
	if segment.Size() > stretchSize || segment.Rows().Count > stretchRows {
		pages = segment.ByPage()
	}
	if pages == nil {
		return []tsfile.Segment{segment}
	}
	var size, rows int64
	first := 0 // page of the part in hand
	for last, page := range pages {
		size += page.Size()
		rows += page.Rows().Count
		if size >= stretchSize || rows >= stretchRows || last == len(pages)-1 {
			parts = append(parts, tsfile.Join(pages[first:last+1]))
			first, size, rows = last+1, 0, 0
		}
	}
	return parts
}

// rowsLeft are the rows of a page that the shape keeps.
type rowsLeft struct {
	// isAll says that it keeps every one, and runs is then not used.
	isAll bool
	runs  []encoding.Range
}

func (r rowsLeft) isNone() bool { return !r.isAll && len(r.runs) == 0 }

func memoryOf(pages []rowsLeft) (size int64) {
	for _, page := range pages {
		size += 32 + 16*int64(cap(page.runs))
	}
	return size
}

// alignedRows returns what is left of each time page of a part, or nil if it is not aligned.
func (m *maker) alignedRows(t *timeline, part tsfile.Segment) (pages []rowsLeft, err error) {
	if t.time == nil {
		return nil, nil
	}
	var counts []int64
	err = m.visit(t, part, 0, func(c *walk.Column, _ walk.Repair) (err error) {
		for i := range c.Pages {
			counts = append(counts, c.Pages[i].Stats.Count)
		}
		pages, err = m.undeletedRows(c)
		return err
	})
	if err == nil && t.dropsEmptyRows {
		err = m.dropEmptyRows(t, part, pages, counts)
	}
	return pages, err
}

// undeletedRows takes a column that has its own times.
func (m *maker) undeletedRows(c *walk.Column) ([]rowsLeft, error) {
	pages := make([]rowsLeft, len(c.Pages))
	for i := range c.Pages {
		times := c.Pages[i].Stats.Times()
		switch {
		case c.Deleted.Covers(times):
		case !c.Deleted.Overlaps(times):
			pages[i].isAll = true
		default:
			page, err := m.walker.Open(c.Column, i)
			if err != nil {
				return nil, err
			}
			pages[i].runs = walk.Kept(nil, page.Times, encoding.Range{To: len(page.Times)}, c.Deleted)
		}
	}
	return pages, nil
}

// dropEmptyRows narrows pages to the rows in which some column has a value. counts has the rows that each has stored.
func (m *maker) dropEmptyRows(t *timeline, part tsfile.Segment, pages []rowsLeft, counts []int64) error {
	filled := make([]tsfile.Bitmap, len(counts))
	for i, count := range counts {
		filled[i] = tsfile.Bitmap(nil).Grown(int(count))
	}
	isSettled := make([]bool, len(counts))
	for i := range isSettled {
		isSettled[i] = pages[i].isNone()
	}
	for position := 1; position < len(part) && slices.Contains(isSettled, false); position++ {
		if part[position].Stats.Count == 0 {
			continue
		}
		err := m.visit(t, part, position, func(c *walk.Column, _ walk.Repair) error { return m.markValues(c, filled, isSettled, counts) })
		if err != nil {
			return err
		}
	}
	for i := range pages {
		if !isSettled[i] {
			pages[i] = pages[i].within(filled[i], int(counts[i]))
		}
	}
	return nil
}

// markValues marks the rows in which a column has a value that is not deleted, and settles the pages in which all have one.
func (m *maker) markValues(c *walk.Column, filled []tsfile.Bitmap, isSettled []bool, counts []int64) error {
	for i := range c.Pages {
		stats := c.Pages[i].Stats
		switch {
		case isSettled[i] || stats.Count == 0 || c.Deleted.Covers(stats.Times()):
			continue
		case stats.Count == counts[i] && !c.Deleted.Overlaps(stats.Times()) && !m.plain:
			isSettled[i] = true
			continue
		}
		page, err := m.walker.Open(c.Column, i)
		if err != nil {
			return err
		}
		m.ranges = walk.Kept(m.ranges[:0], page.Times, encoding.Range{To: len(page.Times)}, c.Deleted)
		for _, run := range m.ranges {
			filled[i].Merge(run.From, page.Bitmap, run.From, run.To)
		}
		isSettled[i] = filled[i].Count(0, len(page.Times)) == len(page.Times)
	}
	return nil
}

// of returns the runs in a page of that many rows.
func (r rowsLeft) of(rows int) []encoding.Range {
	if r.isAll {
		return []encoding.Range{{To: rows}}
	}
	return r.runs
}

// within returns those of the rows that a bitmap marks.
func (r rowsLeft) within(marked tsfile.Bitmap, rows int) (left rowsLeft) {
	for _, run := range r.of(rows) {
		for row := run.From; row < run.To; row++ {
			last := len(left.runs) - 1
			switch {
			case !marked.Has(row):
			case last >= 0 && left.runs[last].To == row:
				left.runs[last].To++
			default:
				left.runs = append(left.runs, encoding.Range{From: row, To: row + 1})
			}
		}
	}
	return left
}

// remake returns what is left of one span of a part, in the new unit of time. pages is from alignedRows.
func (m *maker) remake(t *timeline, part tsfile.Segment, pages []rowsLeft, position int) (chunk tsfile.EncodedChunk, err error) {
	err = m.visit(t, part, position, func(c *walk.Column, repaired walk.Repair) (err error) {
		if err := m.account(c, repaired, timerange.All); err != nil {
			return err
		}
		if t.time == nil {
			pages, err = m.undeletedRows(c)
		}
		if err == nil {
			chunk, err = m.remakeColumn(t, c, pages, t.nameAt(position))
		}
		return err
	})
	return chunk, err
}

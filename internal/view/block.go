package view

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"tsload/internal/cast"
	"tsload/internal/cut"
	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/rows"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// fillBlock leaves some columns of the slice in m.block.
func (m *merger) fillBlock(ctx context.Context, columns encoding.Range, times []int64, slice timerange.Range) error {
	series := m.overlap.device.Series[columns.From:columns.To]
	m.resetBlock(series, len(times))
	for _, in := range m.byAge {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !in.times.Overlaps(slice) {
			continue
		}
		piece := walk.PieceOf(in.device, in.segment)
		piece.Columns = spansAmong(piece.Columns, series)
		isFirstBlock := columns.From == 0
		if len(piece.Columns) == 0 && !isFirstBlock {
			continue
		}
		position := 0
		err := m.visit(piece, func(c *walk.Column, repaired walk.Repair) error {
			isTime := c.Role == tsfile.TimeColumn
			if slice.Contains(in.times.Start) && (isFirstBlock || !isTime) {
				m.account(c, repaired)
			}
			if isTime {
				return nil
			}
			for series[position].Name != c.Series.Name {
				position++
			}
			return m.fillColumn(position, c, in.file, times, slice)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// spansAmong returns those of an input's columns that are among some consecutive ones of its timeline.
func spansAmong(spans []tsfile.Span, series []rows.Series) []tsfile.Span {
	if len(series) == 0 {
		return nil
	}
	first, last := series[0].Name, series[len(series)-1].Name
	from := sort.Search(len(spans), func(i int) bool { return tsfile.CompareNames(spans[i].Series.Name, first) >= 0 })
	to := sort.Search(len(spans), func(i int) bool { return tsfile.CompareNames(spans[i].Series.Name, last) > 0 })
	return spans[from:to]
}

func (m *merger) resetBlock(series []rows.Series, height int) {
	// Columns that were tall for one device must not all stay so for a wide one.
	cells := 0
	for _, c := range m.block[:cap(m.block)] {
		cells += cap(c.Values)
	}
	if cells > 2*max(m.view.limits.blockCells, height) {
		m.block = nil
	}
	m.block = slices.Grow(m.block[:0], len(series))[:len(series)]
	for i, s := range series {
		m.block[i].Reset(s.Name, s.Format.Type, height)
	}
	m.blockText = 0
	if m.separate {
		m.winners = slices.Grow(m.winners[:0], len(series)*height)[:len(series)*height]
	}
}

// account notes the work on a column, which may be visited many times, once.
func (m *merger) account(c *walk.Column, repaired walk.Repair) {
	pages, bytes := cut.CountPages(c.Pages)
	m.out.Work.PagesCut += pages
	m.out.Work.BytesReencoded += bytes
	m.out.SourceBytes += c.Size()
	for _, defect := range repaired.Defects {
		m.out.Warnings = append(m.out.Warnings, defect.Advise(cut.Rewritten))
	}
}

// fillColumn puts the points of one file's column in the block's column at a position.
func (m *merger) fillColumn(position int, c *walk.Column, file int, times []int64, slice timerange.Range) error {
	deleted, err := m.walker.CountDeleted(c, slice.Intersect(m.part))
	if err != nil {
		return err
	}
	m.out.PointsDeleted += deleted
	for i := range c.Pages {
		stated := c.Pages[i].Stats.Times()
		if !stated.Overlaps(slice) || c.Deleted.Covers(stated) {
			continue
		}
		page, err := m.walker.Decode(c, i)
		if err != nil {
			return err
		}
		if err := cut.RefuseMisstated(page.Check()); err != nil {
			return err
		}
		if c.Type != m.block[position].Type {
			page = m.castPage(page, c.Type, m.block[position].Type)
		}
		if err := m.fillPage(position, page, file, times, slice); err != nil {
			return err
		}
	}
	return nil
}

// castPage returns a page's points in another type. They are valid until the next.
func (m *merger) castPage(page *walk.Page, from, to tsfile.DataType) *walk.Page {
	if from.Kind() == to.Kind() {
		return page
	}
	out := &m.cast
	*out = walk.Page{Times: page.Times, Values: out.Values[:0], Data: out.Data[:0]}
	for _, stored := range page.Values {
		v := cast.Value(from, to, tsfile.Value{Bits: stored})
		if to.Kind() == encoding.Bytes {
			v.Bits = encoding.Ref(len(out.Data), len(v.Bytes))
			out.Data = append(out.Data, v.Bytes...)
		}
		out.Values = append(out.Values, v.Bits)
	}
	return out
}

// fillPage leaves out of the figures what lies outside the Reader's part.
func (m *merger) fillPage(position int, page *walk.Page, file int, times []int64, slice timerange.Range) error {
	if m.part.Covers(slice) {
		return m.fillCells(position, page, file, times, slice)
	}
	inside := timerange.Set{m.part}
	runs := slices.Concat(inside, inside.Complement())
	slices.SortFunc(runs, func(a, b timerange.Range) int { return cmp.Compare(a.Start, b.Start) })
	for _, run := range runs {
		before := m.out.figures
		if err := m.fillCells(position, page, file, times, slice.Intersect(run)); err != nil {
			return err
		}
		if run != m.part {
			m.out.figures = before
		}
	}
	return nil
}

func (m *merger) fillCells(position int, page *walk.Page, file int, times []int64, slice timerange.Range) error {
	column := &m.block[position]
	var winners []int32
	if m.separate {
		winners = m.winners[position*len(times):]
	}
	isText := column.Type.Kind() == encoding.Bytes

	wanted := walk.RowsWithin(page.Times, slice)
	located, found := m.locator.locate(page.Times[wanted.From:wanted.To])
	if !found {
		return fault.Bug("a time of %v.%s was not among the times of its slice", m.overlap.device.ID, column.Name)
	}
	if !isText && winners == nil {
		m.out.figures.Overwritten += fillNumbers(column, located, page.Values[wanted.From:wanted.To])
		return nil
	}
	for i, at := range located {
		k := wanted.From + i
		row := int(at)
		switch {
		case column.Present.Has(row):
			m.out.figures.Overwritten++
			if winners != nil {
				m.noteConflict(column, row, int(winners[row]), page, k, file)
			}
			continue
		case m.blockText > m.view.limits.sliceText && len(times) > 1:
			return errSliceTooLarge
		default:
			before := len(column.Data)
			column.Set(row, page.Values[k], page.Data)
			m.blockText += len(column.Data) - before
		}
		if winners != nil {
			winners[row] = int32(file)
		}
	}
	return nil
}

// fillNumbers is the usual case of fillCells. It returns how many of the cells were full already.
func fillNumbers(column *rows.Column, located []int32, values []int64) (overwritten int64) {
	present, cells := column.Present, column.Values
	for i, at := range located {
		row := int(at)
		if present.Has(row) {
			overwritten++
			continue
		}
		present.Set(row)
		cells[row] = values[i]
	}
	return overwritten
}

// noteConflict compares the cell at a row, which the file winner filled, with point k of the loser's page.
func (m *merger) noteConflict(column *rows.Column, row, winner int, page *walk.Page, k, loser int) {
	namedTogether := m.files[winner].Argument == m.files[loser].Argument
	if namedTogether || column.At(row).Equal(column.Type.ValueOf(page.Values[k], page.Data)) {
		return
	}
	figures := &m.out.figures
	figures.Conflicts++
	if figures.FirstConflict == nil {
		figures.FirstConflict = &Conflict{
			Series: m.overlap.device.ID.String() + "." + column.Name, Time: page.Times[k],
			Loser: m.files[loser].Input.Path, Winner: m.files[winner].Input.Path,
		}
	}
}

package cut

import (
	"tsload/internal/encoding"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A slicer holds the scratch space for cutting one page.
type slicer struct {
	runs     []run
	cuts     []int
	kept     []encoding.Range
	gathered []int64
	body     tsfile.Body
}

// A run is consecutive rows of a page that keep their values, with the values that they have.
type run struct {
	rows, values encoding.Range
	part         int
	at           int // the row that it starts at in its part
}

// slicePage decodes a page once, and writes one page for each of its parts.
func (c *cutter) slicePage(page *tsfile.OpenPage, parts []part) error {
	c.work.PagesCut++
	c.work.BytesReencoded += int64(len(page.Body))
	c.findRuns(page, parts)
	values := page.TimeStream
	if c.column.Role != tsfile.TimeColumn {
		var err error
		values, err = c.walker.Values(c.cuts)
		if err != nil {
			return err
		}
	}
	// A page that compression hardly shrank will not shrink in pieces either.
	compress := len(page.Body) < page.Size-page.Size/64 || c.recompresses()
	var whole tsfile.Summary
	runs := c.runs
	for i, p := range parts {
		n := 0
		for n < len(runs) && runs[n].part == i {
			n++
		}
		c.startChunk(p.partition)
		summary := c.encodePart(page, values, p, runs[:n])
		if err := c.writer.AddPage(&c.body, &summary, compress); err != nil {
			return err
		}
		whole.Merge(summary)
		runs = runs[n:]
	}
	// The new pages get new statistics, so this is the last chance to notice that the old ones differ.
	if whole.Count == page.Stats.Count {
		return RefuseMisstated(c.column.CheckSummary(page.Page, &whole))
	}
	return RefuseMisstated(c.column.CheckValues(page.Page, values))
}

func (p *part) rowsOf(page *tsfile.OpenPage) []encoding.Range {
	if p.rows == nil {
		return []encoding.Range{{To: len(page.Times)}}
	}
	return p.rows
}

// findRuns lists the runs of each part, and in c.cuts the values at which the stream must be cut.
//
// A value page stores values only for the rows that are not null, so the values of some rows are
// found by counting the bits of the bitmap before them. Deleted rows count too: their values are
// still in the stream.
func (c *cutter) findRuns(page *tsfile.OpenPage, parts []part) {
	c.runs, c.cuts = c.runs[:0], c.cuts[:0]
	row, value := 0, 0
	valueAt := func(to int) int {
		if page.Bitmap == nil {
			return to
		}
		value += page.Bitmap.Count(row, to)
		row = to
		return value
	}
	for i := range parts {
		at := 0
		for _, rows := range parts[i].rowsOf(page) {
			c.kept = walk.Kept(c.kept[:0], page.Times, rows, c.column.Deleted)
			for _, kept := range c.kept {
				values := encoding.Range{From: valueAt(kept.From), To: valueAt(kept.To)}
				if values.From == values.To {
					continue
				}
				c.runs = append(c.runs, run{rows: kept, values: values, part: i, at: at + kept.From - rows.From})
				if len(c.cuts) == 0 || c.cuts[len(c.cuts)-1] < values.From {
					c.cuts = append(c.cuts, values.From)
				}
				c.cuts = append(c.cuts, values.To)
			}
			at += rows.To - rows.From
		}
	}
}

// encodePart leaves one part of a page in c.body, and returns the summary of its values.
func (c *cutter) encodePart(page *tsfile.OpenPage, values *encoding.Stream, p part, runs []run) tsfile.Summary {
	if len(runs) == 0 {
		return tsfile.Summary{}
	}
	b := &c.body
	b.Whole = &page.Whole
	head, tail := runs[0].rows, runs[len(runs)-1].rows
	first, last := head.From, tail.To-1
	if page.Bitmap == nil {
		b.Times = page.TimeStream.AppendRanges(b.Times[:0], p.rows)
		b.CopiedTimes = page.TimeStream.Copied()
	} else {
		b.Rows = 0
		for _, rows := range p.rowsOf(page) {
			b.Rows += rows.To - rows.From
		}
		b.Bitmap = b.Bitmap[:0].Grown(b.Rows)
		for _, r := range runs {
			b.Bitmap.Merge(r.at, page.Bitmap, r.rows.From, r.rows.To)
		}
		first, _ = page.Bitmap.Bounds(head.From, head.To)
		_, last = page.Bitmap.Bounds(tail.From, tail.To)
	}

	c.kept = c.kept[:0]
	for _, r := range runs {
		c.kept = append(c.kept, r.values)
	}
	if c.column.Role != tsfile.TimeColumn {
		b.Values = values.AppendRanges(b.Values[:0], c.kept)
		b.CopiedValues = values.Copied()
	}
	own := values.Values[c.kept[0].From:c.kept[0].To]
	if len(runs) > 1 {
		c.gathered = c.gathered[:0]
		for _, r := range c.kept {
			c.gathered = append(c.gathered, values.Values[r.From:r.To]...)
		}
		own = c.gathered
	}
	return tsfile.Summarize(c.column.Type, page.Times[first], page.Times[last], own, values.Data)
}

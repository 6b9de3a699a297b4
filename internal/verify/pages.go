package verify

import (
	"tsload/internal/fault"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A checker reads the pages of batches. One worker uses it at a time.
type checker struct {
	*scan
	out    *checkedBatch
	walker walk.Walker
	// silent is set for a time column that an earlier batch has dealt with.
	silent bool
}

func (c *checker) piece(p *walk.Piece) {
	for col, err := range c.walker.Columns(p) {
		c.silent = col.Again
		// Without their times, the columns cannot be checked.
		whole := c.column(col, err)
		if !whole && col.Series.Role == tsfile.TimeColumn {
			return
		}
	}
}

// unreadable reports a fault that hides points.
func (c *checker) unreadable(err error) {
	if !c.silent {
		c.out.Problems = append(c.out.Problems, fault.Of(err))
	}
}

// unsound reports a fault that does not.
func (c *checker) unsound(e *fault.Error) {
	switch {
	case e == nil || c.silent || c.strictness < everything:
	case e.Code == fault.PlainTime || e.Code == fault.OldRLBE || e.Code == fault.GorillaNaN || e.Code == fault.WideSprintz:
		// The file is as its writer meant it, though today's readers take it otherwise.
		c.out.Warnings = append(c.out.Warnings, e)
	default:
		c.out.Problems = append(c.out.Problems, e)
	}
}

// misstated reports statistics that do not fit the values.
func (c *checker) misstated(e *fault.Error) {
	if e != nil && !c.silent && c.strictness >= trueValues {
		c.out.Problems = append(c.out.Problems, e)
	}
}

// column reports whether all of it could be read.
func (c *checker) column(col *walk.Column, err error) bool {
	if err != nil {
		c.unreadable(err)
		return false
	}
	c.checkHeaders(col)
	var repaired walk.Repair
	if c.quick {
		repaired.Defects, err = c.walker.Examine(col)
	} else {
		repaired, err = c.walker.Repair(col, nil)
	}
	c.misstated(repaired.Misstated)
	for _, defect := range repaired.Defects {
		if err == nil {
			defect.Advice = "`tsload split` rewrites it where that is certain"
		}
		c.unsound(defect)
	}
	if err != nil {
		c.unreadable(err)
		return false
	}
	whole := true
	for i := range col.Pages {
		if c.quick || c.silent || col.Pages[i].IsEmpty() {
			continue
		}
		if err := c.page(col, i); err != nil {
			c.unreadable(err)
			whole = false
		}
	}
	return whole
}

func (c *checker) checkHeaders(col *walk.Column) {
	if col.Chunk == nil {
		return
	}
	at := col.Chunk.Offset
	switch {
	case len(col.Pages) == 0 && col.Role != tsfile.ValueColumn:
		c.unsound(col.Fault(fault.ChunkForm, at, "a %v chunk has no pages, for which Apache's reader takes the file for crashed", col.Role).Advise("`tsload split` leaves it out"))
	case len(col.Pages) <= 1 && !col.Chunk.OnePage && col.IsWhole():
		c.unsound(col.Fault(fault.ChunkForm, at, "the chunk is marked as many pages, but has %d", len(col.Pages)).Advise(resplit))
	}
	var before *tsfile.Page
	for i := range col.Pages {
		page := &col.Pages[i]
		if page.Stats.Count == 0 {
			continue
		}
		if before != nil && page.Stats.Start == before.Stats.End {
			c.unsound(col.RepeatedTime(page))
		}
		before = page
	}
	if !c.source.TakenAsDecoded[at] {
		total := tsfile.SummarizePages(col.Type, col.Pages)
		c.misstated(col.CheckIndexed(&total))
	}
}

func (c *checker) page(col *walk.Column, i int) error {
	// Only a digest needs the times of the values, which take long to pick from among nulls.
	stored, values, err := c.walker.Reader.Decode(col.Column, i)
	if err != nil {
		return err
	}
	if stored.Repeats {
		c.unsound(col.RepeatedTime(stored.Page))
	}
	if c.strictness >= trueValues {
		c.misstated(col.CheckValues(stored.Page, values))
	}
	if c.digests != nil {
		c.digestPage(col, c.walker.PointsOf(col, stored, values))
	}
	return nil
}

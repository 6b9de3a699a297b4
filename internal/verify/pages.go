package verify

import (
	"tsload/internal/fault"
	"tsload/internal/source"
	"tsload/internal/tsfile"
)

// A checker reads the pages of batches. One worker uses it at a time.
type checker struct {
	*scan
	out    *checkedBatch
	reader tsfile.Reader
	times  []int64
	// silent is set for a time column that an earlier batch has dealt with.
	silent    bool
	deletions source.Deletions
}

func (c *checker) piece(p *tsfile.Piece) {
	if c.digests != nil {
		c.deletions = c.source.DeletionsOf(p.Device)
	}
	if p.Time.Chunk != nil {
		c.silent = p.Continues
		// Without their times, the columns cannot be checked.
		if !c.column(c.reader.Time(p)) {
			return
		}
	}
	c.silent = false
	for _, span := range p.Columns {
		c.column(c.reader.Column(p, span))
	}
}

// unreadable reports a fault that hides points.
func (c *checker) unreadable(err error) bool {
	if !c.silent {
		c.out.Problems = append(c.out.Problems, fault.Of(err))
	}
	return false
}

// unsound reports a fault that does not.
func (c *checker) unsound(e *fault.Error) {
	switch {
	case e == nil || c.silent || c.lenient:
	case e.Code == fault.PlainTime || e.Code == fault.OldRLBE || e.Code == fault.GorillaNaN || e.Code == fault.WideSprintz:
		// The file is as its writer meant it, though today's readers take it otherwise.
		c.out.Warnings = append(c.out.Warnings, e)
	default:
		c.out.Problems = append(c.out.Problems, e)
	}
}

// column reports whether all of it could be read.
func (c *checker) column(col *tsfile.Column, err error) bool {
	if err != nil {
		return c.unreadable(err)
	}
	c.checkHeaders(col)
	defects, err := c.reader.Examine(col)
	if err != nil {
		return c.unreadable(err)
	}
	if len(defects) > 0 && !c.quick {
		if err := c.reader.Rewrite(col); err != nil {
			defer c.unreadable(err)
			for _, defect := range defects {
				c.unsound(defect.Advise(""))
			}
			return false
		}
		c.unsound(col.Misstated)
	}
	for _, defect := range defects {
		c.unsound(defect)
	}
	readable := true
	for i := range col.Pages {
		if c.quick || c.silent || col.Pages[i].IsEmpty() {
			continue
		}
		if err := c.page(col, i); err != nil {
			readable = c.unreadable(err)
		}
	}
	return readable
}

func (c *checker) checkHeaders(col *tsfile.Column) {
	if col.Chunk == nil {
		return
	}
	switch at := col.Chunk.Offset; {
	case len(col.Pages) == 0 && col.Role != tsfile.ValueColumn:
		c.unsound(col.Fault(fault.ChunkForm, at, "a %v chunk has no pages, for which Apache's reader takes the file for crashed", col.Role).Advise("`tsload split` leaves it out"))
	case len(col.Pages) <= 1 && !col.Chunk.OnePage && col.IsWhole():
		c.unsound(col.Fault(fault.ChunkForm, at, "the chunk is marked as many pages, but has %d", len(col.Pages)).Advise(resplit))
	}
	total := tsfile.Summary{Type: col.Type}
	for i := range col.Pages {
		page := &col.Pages[i]
		if page.Stats.Count == 0 {
			continue
		}
		if total.Count > 0 && page.Stats.Start == total.End {
			c.unsound(repeated(col, page))
		}
		total.Merge(page.Stats.Summary(col.Type))
	}
	if wrong := col.Stats.Check(&total); wrong != "" {
		c.unsound(col.Fault(fault.Statistics, col.Chunk.Offset, "the index and the chunk's pages disagree: %s", wrong).Advise("compare the file with another copy"))
	}
}

func repeated(col *tsfile.Column, page *tsfile.Page) *fault.Error {
	return col.Fault(fault.TimeOrder, page.Offset, "the chunk has the same time twice, but its times must rise").
		Advise("write the data again from its origin, with one value for each time")
}

func (c *checker) page(col *tsfile.Column, i int) error {
	page, values, err := c.reader.Decode(col, i)
	if err != nil {
		return err
	}
	if page.Repeats {
		c.unsound(repeated(col, page.Page))
	}
	if !c.lenient {
		c.unsound(page.CheckValues(values))
	}
	if c.digests != nil {
		times := page.Times
		if page.Bitmap != nil && len(values.Values) < len(times) {
			c.times = page.Bitmap.Select(c.times[:0], times)
			times = c.times
		}
		c.digestPage(col, times, values)
	}
	return nil
}

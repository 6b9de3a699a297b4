package cut

import (
	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A cutter turns batches into chunks, each of one partition. One worker uses it at a time.
//
// The column that has the times leads: its pages decide the parts, each of which is some rows of one
// page that go to one partition. The value columns of an aligned device then follow that plan, so
// that every page of theirs has the rows of its time page.
type cutter struct {
	*Options
	out *Result

	walker walk.Walker
	writer tsfile.ChunkWriter
	coder  compression.Coder

	// The plan.
	parts      []part
	rows       []encoding.Range // which the parts refer to
	partitions int

	// The column in hand, and the partition of the chunk that is being written for it.
	column    *walk.Column
	work      Work
	partition timerange.Range
	writing   bool

	slicer
}

func (c *cutter) cutPiece(p *walk.Piece) error {
	for column, err := range c.walker.Columns(p) {
		// Nothing of an erased series is needed, so nothing in it can be wrong.
		if p.Device.Erases(column.Series) {
			if p.Within.Contains(column.Rows.Start) {
				c.out.PointsDeleted += column.Stats.Count
			}
			continue
		}
		if err != nil {
			return err
		}
		c.column = column
		if err := c.cutColumn(); err != nil {
			return err
		}
	}
	return nil
}

func (c *cutter) cutColumn() error {
	pages, bytes := CountPages(c.column.Pages)
	rewritten, err := c.prepare()
	if err != nil {
		return err
	}
	if c.RefuseRepeats {
		if err := c.column.CheckPagesRise(); err != nil {
			return err
		}
	}
	deleted, err := c.walker.CountDeleted(c.column, c.column.Piece.Within)
	if err != nil {
		return err
	}
	c.out.PointsDeleted += deleted

	c.work = Work{}
	chunksBefore := len(c.out.Chunks)
	if c.column.Role == tsfile.ValueColumn {
		err = c.follow()
	} else {
		err = c.lead()
	}
	if err != nil {
		return err
	}
	c.finishChunk()

	copiedWhole := pages > 0 && c.work.PagesCopied == pages && len(c.out.Chunks) == chunksBefore+1
	switch {
	case c.column.Again:
		return nil
	case rewritten:
		c.work = Work{PagesRewritten: pages, BytesReencoded: bytes}
	case c.column.Chunk != nil && c.column.Chunk.IsReencoded:
		c.work = Work{PagesCut: c.work.pages(), BytesReencoded: c.work.bytes()}
	case copiedWhole:
		c.work.ChunksCopied++
	}
	c.out.Work.Add(c.work)
	return nil
}

// CountPages returns how many pages are not empty, and the size of their bodies.
func CountPages(all []tsfile.Page) (pages, bytes int64) {
	for i := range all {
		if !all[i].IsEmpty() {
			pages++
			bytes += int64(len(all[i].Body))
		}
	}
	return pages, bytes
}

// lead routes a column that has its own times, and leaves its plan in c.parts.
func (c *cutter) lead() error {
	c.parts, c.rows = c.parts[:0], c.rows[:0]
	c.partitions = 0
	for i := range c.column.Pages {
		stats := c.column.Pages[i].Stats
		if !c.column.Piece.Within.Overlaps(stats.Times()) {
			continue
		}
		partition := c.Scheme.Of(stats.Start)
		var err error
		switch ActionFor(stats, partition, c.column.Deleted) {
		case Copy:
			err = c.addPart(part{partition: partition, page: i})
			if err == nil {
				err = c.copyPage(i, partition)
			}
		case Cut:
			err = c.cutLeadingPage(i)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *cutter) cutLeadingPage(i int) error {
	page, err := c.walker.Open(c.column.Column, i)
	if err != nil {
		return err
	}
	if page.Repeats && c.RefuseRepeats {
		return c.column.RepeatedTime(page.Page)
	}
	first := len(c.parts)
	if err := c.planPage(i, page.Times); err != nil || c.column.Again {
		return err
	}
	return c.slicePage(page, c.parts[first:])
}

// follow routes a value column by the plan of its time column: one page slot for each part.
func (c *cutter) follow() error {
	for rest := c.parts; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].page == rest[0].page {
			n++
		}
		if err := c.followPage(rest[0].page, rest[:n]); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

func (c *cutter) followPage(i int, parts []part) error {
	action := Drop
	if i < len(c.column.Pages) {
		action = ActionFor(c.column.Pages[i].Stats, timerange.All, c.column.Deleted)
	}
	switch {
	case action == Drop:
		for _, p := range parts {
			c.startChunk(p.partition)
			c.writer.AddEmptyPage()
		}
		return nil
	case action == Copy && parts[0].rows == nil:
		return c.copyPage(i, parts[0].partition)
	}
	page, err := c.walker.Open(c.column.Column, i)
	if err != nil {
		return err
	}
	return c.slicePage(page, parts)
}

func (c *cutter) copyPage(i int, partition timerange.Range) error {
	if c.column.Again {
		return nil
	}
	if c.DecodeCopies {
		if err := c.checkPage(i); err != nil {
			return err
		}
	}
	page := &c.column.Pages[i]
	c.startChunk(partition)
	if c.recompresses() {
		return c.recompressPage(page)
	}
	c.writer.CopyPage(page)
	c.work.PagesCopied++
	c.work.BytesCopied += int64(len(page.Body))
	return nil
}

func (c *cutter) recompresses() bool { return c.Compressed(c.column.Format) != c.column.Format }

func (c *cutter) recompressPage(page *tsfile.Page) error {
	body, err := c.walker.Decompress(c.column.Column, page)
	if err != nil {
		return err
	}
	c.work.PagesRecompressed++
	c.work.BytesRecompressed += int64(len(page.Body))
	return c.writer.CompressPage(page.Stats, body)
}

func (c *cutter) checkPage(i int) error {
	page, values, err := c.walker.Reader.Decode(c.column.Column, i)
	switch {
	case err != nil:
		return err
	case page.Repeats && c.RefuseRepeats:
		return c.column.RepeatedTime(page.Page)
	}
	return RefuseMisstated(c.column.CheckValues(page.Page, values))
}

// startChunk directs the pages that follow to the column's chunk in a partition.
func (c *cutter) startChunk(partition timerange.Range) {
	if c.writing && partition == c.partition {
		return
	}
	c.finishChunk()
	c.writer.Reset(c.Compressed(c.column.Format), c.column.Series.Name)
	c.partition = partition
	c.writing = true
}

func (c *cutter) finishChunk() {
	if c.writing {
		c.out.Finish(&c.writer, c.column.Device.ID, c.partition)
		c.writing = false
	}
}

func (c *cutter) warn(e *fault.Error) {
	if !c.column.Again {
		c.out.Warnings = append(c.out.Warnings, e)
	}
}

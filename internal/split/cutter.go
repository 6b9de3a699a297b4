package split

import (
	"sync"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/mods"
	"tsload/internal/partition"
	"tsload/internal/tsfile"
)

// Work counts what became of a source's pages. Bytes are those of page bodies in the source.
type Work struct {
	// ChunksCopied counts the chunks that went to one output with every page unchanged.
	ChunksCopied int64 `json:"chunks_copied"`
	PagesCopied  int64 `json:"pages_copied"`
	// PagesCut crossed a boundary or met a deletion, and were decoded.
	PagesCut int64 `json:"pages_cut"`
	// PagesRewritten were decoded because a reader would have got them wrong.
	PagesRewritten int64 `json:"pages_rewritten"`
	BytesCopied    int64 `json:"bytes_copied"`
	BytesReencoded int64 `json:"bytes_reencoded"`
}

// Add takes in more work.
func (w *Work) Add(more Work) {
	w.ChunksCopied += more.ChunksCopied
	w.PagesCopied += more.PagesCopied
	w.PagesCut += more.PagesCut
	w.PagesRewritten += more.PagesRewritten
	w.BytesCopied += more.BytesCopied
	w.BytesReencoded += more.BytesReencoded
}

// A cutBatch is the output chunks of one batch, in the order that each output must get them.
type cutBatch struct {
	chunks   []routedChunk
	data     []byte
	work     Work
	points   int64 // in the source
	size     int64
	warnings []*fault.Error
}

type routedChunk struct {
	tsfile.EncodedChunk
	device tsfile.DeviceID
	slot   partition.Slot
}

// A cutter turns batches into output chunks. One worker uses it at a time.
type cutter struct {
	*recipe
	out *cutBatch

	reader tsfile.Reader
	writer tsfile.ChunkWriter
	coder  compression.Coder

	// The plan of the column that has the times, which the value columns then follow.
	parts []part
	rows  []encoding.Range
	slots int

	// The column in hand.
	column  *tsfile.Column
	deleted mods.Ranges
	silent  bool // its chunks were written by an earlier batch
	work    Work
	slot    partition.Slot
	writing bool

	slicer
}

var (
	cutters    = sync.Pool{New: func() any { return new(cutter) }}
	cutBatches = sync.Pool{New: func() any { return new(cutBatch) }}
)

func (r *recipe) cut(b *tsfile.Batch) (*cutBatch, error) {
	c, out := cutters.Get().(*cutter), cutBatches.Get().(*cutBatch)
	defer cutters.Put(c)
	*out = cutBatch{chunks: out.chunks[:0], data: out.data[:0], size: b.Size}
	if int64(cap(out.data)) < b.Weight() {
		// With room to spare, as the next batch is likely to be a little larger.
		out.data = make([]byte, 0, b.Weight()*5/4)
	}
	c.recipe, c.out, c.writer.Coder, c.writing = r, out, &c.coder, false
	if err := c.reader.Load(r.source.File, b); err != nil {
		return nil, err
	}
	for i := range b.Pieces {
		if err := c.piece(&b.Pieces[i]); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func (c *cutter) piece(p *tsfile.Piece) error {
	deletions := c.source.DeletionsOf(p.Device)
	aligned := p.Time.Chunk != nil
	if aligned {
		time, err := c.reader.Time(p)
		if err != nil {
			return err
		}
		c.column, c.deleted, c.silent = time, deletions.Rows, p.Continues
		if err := c.cutColumn(time.Stats, c.lead); err != nil {
			return err
		}
	}
	for _, span := range p.Columns {
		c.out.points += span.Stats.Count
		if deletions.Erases(span.Series) {
			continue
		}
		column, err := c.reader.Column(p, span)
		if err != nil {
			return err
		}
		c.column, c.deleted, c.silent = column, deletions.Of(span.Series, span.Chunk), false
		if aligned {
			err = c.cutColumn(p.Time.Stats, c.follow)
		} else {
			err = c.cutColumn(span.Stats, c.lead)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *cutter) cutColumn(rows tsfile.Statistics, route func() error) error {
	var all Work
	for i := range c.column.Pages {
		if page := &c.column.Pages[i]; !page.IsEmpty() {
			all.PagesRewritten++
			all.BytesReencoded += int64(len(page.Body))
		}
	}
	rewritten, err := c.prepare(c.column, rows, c.deleted)
	if err != nil {
		return err
	}
	c.work = Work{}
	chunks := len(c.out.chunks)
	if err := route(); err != nil {
		return err
	}
	c.finishChunk()
	if rewritten {
		c.work = all
	} else if len(c.out.chunks) == chunks+1 && c.work.PagesCopied == all.PagesRewritten && c.work.PagesCopied > 0 {
		c.work.ChunksCopied++
	}
	if !c.silent {
		c.out.work.Add(c.work)
	}
	return nil
}

// lead routes a column that has its own times, and leaves its plan in c.parts.
func (c *cutter) lead() error {
	c.parts, c.rows, c.slots = c.parts[:0], c.rows[:0], 0
	for i := range c.column.Pages {
		page := &c.column.Pages[i]
		if !c.window.Overlaps(page.Stats.Start, page.Stats.End) {
			continue
		}
		slot := c.scheme.Of(page.Stats.Start)
		switch ActionFor(page.Stats, slot, c.deleted) {
		case Copy:
			if err := c.addPart(part{slot: slot, page: i}); err != nil {
				return err
			}
			c.copyPage(slot, page)
		case Cut:
			open, err := c.reader.Open(c.column, i)
			if err != nil {
				return err
			}
			first := len(c.parts)
			if err = c.planPage(i, open.Times, c.deleted); err == nil && !c.silent {
				err = c.slicePage(open, c.parts[first:])
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// follow routes a value column by the plan of its time column: one page slot for each part.
func (c *cutter) follow() error {
	for rest := c.parts; len(rest) > 0; {
		i, n := rest[0].page, 1
		for n < len(rest) && rest[n].page == i {
			n++
		}
		parts := rest[:n]
		rest = rest[n:]

		todo := Drop
		if i < len(c.column.Pages) {
			todo = ActionFor(c.column.Pages[i].Stats, partition.All, c.deleted)
		}
		switch {
		case todo == Drop:
			for _, p := range parts {
				c.turnTo(p.slot)
				c.writer.AddEmptyPage()
			}
		case todo == Copy && parts[0].rows == nil:
			c.copyPage(parts[0].slot, &c.column.Pages[i])
		default:
			open, err := c.reader.Open(c.column, i)
			if err == nil {
				err = c.slicePage(open, parts)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *cutter) copyPage(slot partition.Slot, page *tsfile.Page) {
	if c.silent {
		return
	}
	c.turnTo(slot)
	c.writer.CopyPage(page)
	c.work.PagesCopied++
	c.work.BytesCopied += int64(len(page.Body))
}

// turnTo directs the pages that follow to the column's chunk in a partition.
func (c *cutter) turnTo(slot partition.Slot) {
	if !c.writing || slot != c.slot {
		c.finishChunk()
		c.writer.Reset(c.column.Format, c.column.Series.Name)
		c.slot, c.writing = slot, true
	}
}

func (c *cutter) finishChunk() {
	if c.writing {
		chunk := routedChunk{device: c.column.Device.ID, slot: c.slot}
		chunk.EncodedChunk, c.out.data = c.writer.Finish(c.out.data)
		c.out.chunks, c.writing = append(c.out.chunks, chunk), false
	}
}

func (c *cutter) warnMisstated(e *fault.Error) {
	if e != nil {
		c.warn(e.Advise("the outputs have the values as they decode; compare the file with another copy"))
	}
}

func (c *cutter) warn(e *fault.Error) {
	if !c.silent {
		c.out.warnings = append(c.out.warnings, e)
	}
}

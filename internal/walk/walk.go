// Package walk is the one way through a file's data. It divides devices into batches for workers,
// opens each column of a batch, has it repaired if need be, and applies the file's deletions.
package walk

import (
	"iter"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/repair"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// A Walker goes through pieces, and reuses its buffers. One goroutine uses it at a time. The zero
// value is ready: Load some pieces, and then range over the Columns of each.
type Walker struct {
	tsfile.Reader
	time, column Column
	page         Page
	// Scratch space for a page's points.
	times, values []int64
	kept          []encoding.Range
}

// A Column is a span with its page headers read. It is valid until the next, and a time column
// until the next piece.
type Column struct {
	*tsfile.Column
	Piece *Piece
	// Rows describes its times, which for a value column are those of the time column.
	Rows    tsfile.Statistics
	Deleted timerange.Sets
	// Again marks a time column that the batch before has had too.
	Again bool
}

// Load reads the pages of pieces, in place of those loaded before.
func (w *Walker) Load(pieces ...Piece) error {
	return w.Reader.Load(func(yield func(*tsfile.Span) bool) {
		for i := range pieces {
			p := &pieces[i]
			if !yield(&p.Time) {
				return
			}
			for k := range p.Columns {
				if !yield(&p.Columns[k]) {
					return
				}
			}
		}
	})
}

// Columns yields the columns of a loaded piece, its time column first. After an error it can go on
// with the next, unless it was the time column that failed.
func (w *Walker) Columns(p *Piece) iter.Seq2[*Column, error] {
	return func(yield func(*Column, error) bool) {
		if p.Time.Chunk != nil {
			err := w.open(&w.time, p, p.Time)
			w.time.Again = p.Continues
			if !yield(&w.time, err) || err != nil {
				return
			}
		}
		for _, span := range p.Columns {
			if !yield(&w.column, w.open(&w.column, p, span)) {
				return
			}
		}
	}
}

func (w *Walker) open(c *Column, p *Piece, span tsfile.Span) (err error) {
	*c = Column{Piece: p, Rows: span.Stats, Deleted: p.Device.Deleted(span.Series, span.Chunk)}
	if p.Time.Chunk != nil {
		c.Rows = p.Time.Stats
	}
	c.Column, err = w.Column(span)
	return err
}

// A Repair is what Walker.Repair did to a column.
type Repair struct {
	Rewritten bool
	// Defects are the faults of its writer that the rewriting mended.
	Defects []*fault.Error
	// Misstated is the first page whose statistics did not fit its values. The new ones hide that.
	Misstated *fault.Error
}

// Examine returns the defects that Repair would mend.
func (w *Walker) Examine(c *Column) ([]*fault.Error, error) {
	return repair.Examine(&w.Reader, c.Column, c.Piece.Device.File.DoubtTimes)
}

// Repair makes a column's pages fit to be decoded or copied, by rewriting them if they have defects.
// It also rewrites them if want is not nil, and then in that format.
func (w *Walker) Repair(c *Column, want *tsfile.Format) (done Repair, err error) {
	done.Defects, err = w.Examine(c)
	if err != nil {
		return done, err
	}
	takenAsDecoded := c.Chunk != nil && c.Piece.Device.File.TakenAsDecoded[c.Chunk.Offset]
	if want == nil && len(done.Defects) == 0 && !takenAsDecoded {
		return done, nil
	}
	if want == nil {
		want = new(repair.ExactFormat(c.Format))
	}
	done.Rewritten = true
	done.Misstated, err = repair.Rewrite(&w.Reader, c.Column, *want)
	if takenAsDecoded {
		done.Misstated = nil
	}
	return done, err
}

// A Page is a decoded page. It is valid until the next.
type Page struct {
	// Stored is the page as the file has it.
	Stored *tsfile.OpenPage
	// Times and Values are the points that are neither null nor deleted. Byte strings are in Data. The
	// values of a time page are its times.
	Times, Values []int64
	Data          []byte
	// PresentTimes are the times of the points that are not null, the deleted ones too.
	PresentTimes []int64

	column *Column
	stream *encoding.Stream
}

// Decode decodes page i of a repaired column, which must not be empty.
func (w *Walker) Decode(c *Column, i int) (*Page, error) {
	stored, stream, err := w.Reader.Decode(c.Column, i)
	if err != nil {
		return nil, err
	}
	return w.PointsOf(c, stored, stream), nil
}

// PointsOf is the second half of Decode, for a page that the Reader has decoded.
func (w *Walker) PointsOf(c *Column, stored *tsfile.OpenPage, stream *encoding.Stream) *Page {
	present := stored.Times
	if len(stream.Values) < len(present) {
		w.times = stored.Bitmap.Select(w.times[:0], stored.Times)
		present = w.times
	}
	w.page = Page{Stored: stored, Times: present, Values: stream.Values, Data: stream.Data, PresentTimes: present, column: c, stream: stream}
	if len(present) > 0 && c.Deleted.Overlaps(stored.Stats.Times()) {
		w.dropDeleted(&w.page)
	}
	return &w.page
}

func (w *Walker) dropDeleted(p *Page) {
	w.kept = Kept(w.kept[:0], p.Times, encoding.Range{To: len(p.Times)}, p.column.Deleted)
	// One buffer holds the times and then the values, since the stream must stay whole for Check.
	w.values = w.values[:0]
	for _, from := range [][]int64{p.Times, p.Values} {
		for _, run := range w.kept {
			w.values = append(w.values, from[run.From:run.To]...)
		}
	}
	n := len(w.values) / 2
	p.Times, p.Values = w.values[:n], w.values[n:]
}

// Check compares the page's statistics with all of its values, the deleted ones too.
func (p *Page) Check() *fault.Error { return p.column.CheckValues(p.Stored.Page, p.stream) }

// RepeatedTime returns the fault of a page that has a time twice, or has the last time of the page before.
func (c *Column) RepeatedTime(page *tsfile.Page) *fault.Error {
	return c.Fault(fault.TimeOrder, page.Offset, "the chunk has the same time twice, but its times must rise").
		Advise("write the data again from its origin, with one value for each time")
}

// CheckPagesRise fails if a page starts at the time at which the one before ends.
func (c *Column) CheckPagesRise() *fault.Error {
	before := timerange.None
	for i := range c.Pages {
		times := c.Pages[i].Stats.Times()
		if times.Overlaps(before) {
			return c.RepeatedTime(&c.Pages[i])
		}
		before = before.Union(times)
	}
	return nil
}

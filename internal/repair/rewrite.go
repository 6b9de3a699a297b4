package repair

import (
	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/tsfile"
)

// ExactFormat returns a format like f in which any values can be written exactly, and sliced.
func ExactFormat(f tsfile.Format) tsfile.Format {
	codec := f.Codec()
	if f.Role == tsfile.TimeColumn || !codec.Sliceable() || codec.Lossy() || f.Encoding == encoding.GorillaV1 {
		f.Encoding = f.Type.CommonEncoding()
	}
	return f
}

// A rewriter is the rewriting of one column.
type rewriter struct {
	reader    *tsfile.Reader
	column    *tsfile.Column
	out       tsfile.ChunkWriter
	misstated *fault.Error
}

// Rewrite decodes a whole column, whatever its defects, and replaces its pages by sound ones that hold
// the same points in a format that is exact. The new pages get new statistics, so it returns the
// first page whose old ones did not fit its values, if any.
func Rewrite(r *tsfile.Reader, c *tsfile.Column, format tsfile.Format) (misstated *fault.Error, err error) {
	if len(c.Pages) == 0 {
		c.Format = format
		return nil, nil
	}
	w := rewriter{reader: r, column: c, out: tsfile.ChunkWriter{Coder: r.Coder()}}
	w.out.Reset(format, c.Series.Name)
	if c.Role == tsfile.ValueColumn {
		err = w.valuePages()
	} else {
		err = w.timedPages()
	}
	if err != nil {
		return nil, err
	}
	c.Format = format
	c.Pages = w.out.Pages()
	for i := range c.Pages {
		c.Pages[i].Offset = c.Chunk.Offset
	}
	return w.misstated, nil
}

func (w *rewriter) decode(p *tsfile.Page, values []byte) (*encoding.Stream, error) {
	stream, err := DecodeAnyDialect(w.reader, w.column, p, values)
	if err == nil && w.misstated == nil {
		w.misstated = w.column.CheckValues(p, stream)
	}
	return stream, err
}

// timedPages rewrites pages that have their own times, one for one.
func (w *rewriter) timedPages() error {
	r, c := w.reader, w.column
	for i := range c.Pages {
		p := &c.Pages[i]
		body, err := r.Body(c, p)
		if err != nil {
			return err
		}
		times, _, err := decodeAnyTimes(r, c, p, body.Times)
		if err != nil {
			return err
		}
		values := new(encoding.Stream)
		if c.Role == tsfile.NonAligned {
			values, err = w.decode(p, body.Values)
			if err != nil {
				return err
			}
		}
		if err := w.out.EncodePage(times, nil, values.Values, values.Data); err != nil {
			return err
		}
	}
	return nil
}

// adviceForUnplaceable names the writers that are known to put value pages out of step.
const adviceForUnplaceable = "write the data again from its origin; Apache's C++ and Python writers before 2.5 do this when a row omits a column, " +
	"and so do some IoTDB 2.0 servers when they flush rows of which some were deleted in memory, after which their own queries return the values at the wrong times"

// keepsDeletedRows reports whether each value page has at least the rows of its time page, and so none
// that belong to another. IoTDB 2.0 leaves a deleted row in the value pages, as a null.
func (w *rewriter) keepsDeletedRows() (bool, error) {
	r, c := w.reader, w.column
	timePages := r.TimeColumn().Pages
	if len(c.Pages) != len(timePages) {
		return false, nil
	}
	for i := range c.Pages {
		if c.Pages[i].IsEmpty() {
			continue
		}
		body, err := r.Body(c, &c.Pages[i])
		if err != nil || int64(body.Rows) < timePages[i].Stats.Count {
			return false, err
		}
	}
	return true, nil
}

// valuePages joins the column's bitmaps end to end and cuts them again at the time pages.
// That is right if they add up to the time chunk's rows. It is also right in a table if they fall
// short, since the C++ writer left out only trailing nulls there. In the tree model it dropped rows
// from anywhere. Deleted rows that a server has left in do no harm if they follow the page's last value.
// Each page's statistics must confirm the times that it ends up with.
func (w *rewriter) valuePages() error {
	r, c := w.reader, w.column
	var times []int64
	pageEnds := make([]int, len(r.TimeColumn().Pages))
	for i := range pageEnds {
		page, err := r.RowTimes(i)
		if err != nil {
			return err
		}
		times = append(times, page...)
		pageEnds[i] = len(times)
	}
	unplaceable := func(format string, args ...any) error {
		return c.Fault(fault.PageRows, c.Chunk.Offset, format+", so there is no telling which times its values have", args...).
			Advise(adviceForUnplaceable)
	}

	keepsDeleted, err := w.keepsDeletedRows()
	if err != nil {
		return err
	}

	present := tsfile.Bitmap(nil).Grown(len(times))
	var values []int64
	var data []byte
	rows := 0
	for i := range c.Pages {
		p := &c.Pages[i]
		if p.IsEmpty() {
			if i >= len(pageEnds) || rows != pageEnds[i]-int(r.TimeColumn().Pages[i].Stats.Count) {
				return unplaceable("the value chunk has an empty page that is out of step with the time pages")
			}
			rows = pageEnds[i]
			continue
		}
		body, err := r.Body(c, p)
		if err != nil {
			return err
		}
		if keepsDeleted && body.Bitmap.Count(pageEnds[i]-rows, body.Rows) == 0 {
			body.Rows = pageEnds[i] - rows
		}
		if rows+body.Rows > len(times) {
			return unplaceable("the value chunk has more rows than the %d of its time chunk", len(times))
		}
		if c.CheckPresent(p, body.Bitmap, times[rows:][:body.Rows]) != nil {
			return unplaceable("the value pages do not have the rows of their time pages, and their statistics name other times")
		}
		present.Merge(rows, body.Bitmap, 0, body.Rows)
		rows += body.Rows
		if p.Stats.Count == 0 {
			continue
		}
		stream, err := w.decode(p, body.Values)
		if err != nil {
			return err
		}
		values, data = c.Type.AppendValues(values, data, stream.Values, stream.Data)
		if len(data) > 8*tsfile.MaxPageSize {
			return c.Fault(fault.Limit, c.Chunk.Offset, "the chunk must be rewritten, and holds more than %d bytes of values", 8*tsfile.MaxPageSize)
		}
	}
	if rows < len(times) && (c.Device.Schema() == nil || c.Device.FromTree) {
		return unplaceable("the value chunk has %d rows, fewer than the %d of its time chunk", rows, len(times))
	}

	from := 0
	for _, to := range pageEnds {
		n := present.Count(from, to)
		bitmap := tsfile.Bitmap(nil).Grown(to - from)
		bitmap.Merge(0, present, from, to)
		if err := w.out.EncodePage(times[from:to], bitmap, values[:n], data); err != nil {
			return err
		}
		from = to
		values = values[n:]
	}
	return nil
}

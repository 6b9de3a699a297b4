package tsfile

import (
	"tsload/internal/encoding"
	"tsload/internal/fault"
)

// Rewrite decodes a whole column, whatever its defects, and replaces its pages by sound ones that
// hold the same points, in an encoding that is exact and can be sliced.
func (r *Reader) Rewrite(c *Column) error {
	format := c.Format
	if codec := c.Codec(); c.Role == TimeColumn || !codec.Sliceable() || codec.Lossy() || c.Encoding == encoding.GorillaV1 {
		format.Encoding = c.Type.CommonEncoding()
	}
	return r.RewriteAs(c, format)
}

// RewriteAs is Rewrite into a format that the caller knows to be exact.
func (r *Reader) RewriteAs(c *Column, format Format) error {
	if len(c.Pages) == 0 {
		c.Format = format
		return nil
	}
	out := ChunkWriter{Coder: &r.coder}
	out.Reset(format, c.Series.Name)
	rewrite := r.rewritePages
	if c.Role == ValueColumn {
		rewrite = r.rewriteValuePages
	}
	if err := rewrite(c, &out); err != nil {
		return err
	}
	for i := range out.pages {
		out.pages[i].Offset = c.Chunk.Offset
	}
	c.Format, c.Pages = format, out.pages
	return nil
}

// decodeAnyDialect leaves a page's values in r.stream.
func (r *Reader) decodeAnyDialect(c *Column, p *Page, values []byte) error {
	codec, err := r.valueCodec(c, p, values)
	if err != nil {
		return err
	}
	if err := r.decodeValues(c, p, codec, values, nil); err != nil {
		return err
	}
	if c.Misstated == nil {
		c.Misstated = (&OpenPage{Page: p, column: c}).CheckValues(&r.stream)
	}
	return nil
}

func (r *Reader) rewritePages(c *Column, out *ChunkWriter) error {
	for i := range c.Pages {
		p := &c.Pages[i]
		body, err := r.decompress(c, p)
		if err != nil {
			return err
		}
		if _, err = r.decodeTimes(c, p, r.timeCodec(c, p, body.Times), body.Times); err != nil {
			return err
		}
		if c.Role == NonAligned {
			if err = r.decodeAnyDialect(c, p, body.Values); err != nil {
				return err
			}
		}
		if err = out.EncodePage(r.timeStream.Values, nil, r.stream.Values, r.stream.Data); err != nil {
			return err
		}
	}
	return nil
}

// rewriteValuePages joins the column's bitmaps end to end and cuts them again at the time pages.
// That is right if they add up to the time chunk's rows. It is also right in a table if they fall
// short, since the C++ writer left out only trailing nulls there. In the tree model it dropped rows
// from anywhere. Each page's statistics must confirm the times that it ends up with.
func (r *Reader) rewriteValuePages(c *Column, out *ChunkWriter) error {
	var times []int64
	pageEnds := make([]int, len(r.time.Pages))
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
			Advise("write the data again from its origin; Apache's C++ and Python writers before 2.5 do this when a row omits a column")
	}

	present := Bitmap(nil).Grown(len(times))
	var values []int64
	var data []byte
	rows := 0
	for i := range c.Pages {
		p := &c.Pages[i]
		if p.IsEmpty() {
			if i >= len(pageEnds) || rows != pageEnds[i]-int(r.time.Pages[i].Stats.Count) {
				return unplaceable("the value chunk has an empty page that is out of step with the time pages")
			}
			rows = pageEnds[i]
			continue
		}
		body, err := r.decompress(c, p)
		if err != nil {
			return err
		}
		if rows+body.Rows > len(times) {
			return unplaceable("the value chunk has more rows than the %d of its time chunk", len(times))
		}
		if c.checkPresent(p, body.Bitmap, times[rows:][:body.Rows]) != nil {
			return unplaceable("the value pages do not have the rows of their time pages, and their statistics name other times")
		}
		present.Merge(rows, body.Bitmap, 0, body.Rows)
		if rows += body.Rows; p.Stats.Count == 0 {
			continue
		}
		if err := r.decodeAnyDialect(c, p, body.Values); err != nil {
			return err
		}
		if values, data = appendValues(values, data, c.Type, &r.stream); len(data) > 8*MaxPageSize {
			return c.Fault(fault.Limit, c.Chunk.Offset, "the chunk must be rewritten, and holds more than %d bytes of values", 8*MaxPageSize)
		}
	}
	if rows < len(times) && (!c.Device.Table || r.file.Schema(c.Device.ID.Table()) == nil) {
		return unplaceable("the value chunk has %d rows, fewer than the %d of its time chunk", rows, len(times))
	}

	from := 0
	for _, to := range pageEnds {
		bitmap, n := Bitmap(nil).Grown(to-from), present.Count(from, to)
		bitmap.Merge(0, present, from, to)
		if err := out.EncodePage(times[from:to], bitmap, values[:n], data); err != nil {
			return err
		}
		from, values = to, values[n:]
	}
	return nil
}

// appendValues appends a stream's values, and to data the bytes that they refer to.
func appendValues(values []int64, data []byte, t DataType, s *encoding.Stream) ([]int64, []byte) {
	from := len(values)
	values = append(values, s.Values...)
	if t.Kind() == encoding.Bytes {
		for i := range values[from:] {
			values[from+i] += encoding.Ref(len(data), 0)
		}
		data = append(data, s.Data...)
	}
	return values, data
}

package tsfile

import (
	"errors"
	"slices"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/reduce"
)

type pageDecoder struct {
	coder              compression.Coder
	timeBody, body     []byte
	timeStream, stream encoding.Stream
	page               OpenPage

	// The time column's pages are decoded once for all of its columns.
	rowTimes []int64
	rowsAt   []int // of each page in rowTimes, or -1
}

// An OpenPage is a page of a sound column with its times decoded. It is valid until the next.
type OpenPage struct {
	*Page
	// Times has the time of each row, and ascends.
	Times []int64
	// Repeats says that the page's own times hold the same one twice.
	Repeats bool
	// TimeStream is the page's own times, and nil in a value page.
	TimeStream *encoding.Stream
	// Bitmap is nil unless this is a value page.
	Bitmap Bitmap
	// Whole is for the bodies of its parts.
	Whole WholePage

	column *Column
	values []byte
}

func (r *Reader) forgetRows(pages int) {
	r.rowTimes, r.rowsAt = r.rowTimes[:0], r.rowsAt[:0]
	for range pages {
		r.rowsAt = append(r.rowsAt, -1)
	}
}

// RowTimes returns the times of page i of the current time column.
func (r *Reader) RowTimes(i int) ([]int64, error) {
	if r.rowsAt[i] < 0 {
		if _, err := r.Open(&r.time, i); err != nil {
			return nil, err
		}
	}
	return r.rowTimes[r.rowsAt[i]:][:r.time.Pages[i].Stats.Count], nil
}

// Open decompresses page i, which must not be empty, and checks the count and the times of its points.
func (r *Reader) Open(c *Column, i int) (*OpenPage, error) {
	open := OpenPage{Page: &c.Pages[i], column: c}
	data, body, err := r.openBody(c, open.Page)
	if err != nil {
		return nil, err
	}
	open.Whole.compressed = compression.NewPage(c.Compression, data, open.Body)
	open.Whole.timesAt, open.Whole.valuesAt = body.streamsAt(len(data), c.Role)
	open.values = body.Values
	if c.Role == ValueColumn {
		open.Times, err = r.RowTimes(i)
		if err != nil {
			return nil, err
		}
		if body.Rows != len(open.Times) {
			return nil, c.WrongRows(open.Page, body.Rows, len(open.Times))
		}
		open.Bitmap = body.Bitmap
		err = c.CheckPresent(open.Page, body.Bitmap, open.Times)
	} else {
		_, open.Repeats, err = r.DecodeTimes(c, open.Page, StandardTime, body.Times)
		open.TimeStream = &r.timeStream
		open.Times = r.timeStream.Values
	}
	if err != nil {
		return nil, err
	}
	if c.Role == TimeColumn && r.rowsAt[i] < 0 {
		r.rowsAt[i] = len(r.rowTimes)
		if len(r.rowTimes)+len(open.Times) > cap(r.rowTimes) {
			// Doubling, since append would copy a large slice many times over.
			toCome := int(c.Stats.Count) - len(r.rowTimes)
			doubling := min(len(r.rowTimes), toCome)
			r.rowTimes = slices.Grow(r.rowTimes, max(len(open.Times), doubling))
		}
		r.rowTimes = append(r.rowTimes, open.Times...)
	}
	r.page = open
	return &r.page, nil
}

// EncodedValues returns the stream that Reader.Values decodes.
func (p *OpenPage) EncodedValues() []byte { return p.values }

// Values decodes the non-null values of the open page. For cuts, see encoding.Stream.Decode.
func (r *Reader) Values(cuts []int) (*encoding.Stream, error) {
	p := &r.page
	return &r.stream, r.decodeValues(p.column, p.Page, p.column.Codec(), p.values, cuts)
}

// Decode is Open and Values. The values of a time page are its times.
func (r *Reader) Decode(c *Column, i int) (*OpenPage, *encoding.Stream, error) {
	page, err := r.Open(c, i)
	if err != nil {
		return nil, nil, err
	}
	if c.Role == TimeColumn {
		return page, page.TimeStream, nil
	}
	values, err := r.Values(nil)
	return page, values, err
}

// CheckValues compares a page's statistics with its values.
func (c *Column) CheckValues(p *Page, values *encoding.Stream) *fault.Error {
	found := Summarize(c.Type, p.Stats.Start, p.Stats.End, values.Values, values.Data)
	return c.CheckSummary(p, &found)
}

// CheckSummary compares a page's statistics with a summary of its values. Writers take statistics
// before encoding, so those of a codec that can change values say nothing.
func (c *Column) CheckSummary(p *Page, found *Summary) *fault.Error {
	wrong := p.Stats.Check(found)
	if wrong == "" || c.Codec().Lossy() {
		return nil
	}
	return c.Fault(fault.Statistics, p.Offset, "in this page %s", wrong).Advise("compare the file with another copy")
}

// CheckIndexed compares the statistics that the index has for the column with a summary of its pages.
func (c *Column) CheckIndexed(pages *Summary) *fault.Error {
	if !c.IsWhole() {
		return nil // Segment.ByPage has compared them
	}
	wrong := c.Stats.Check(pages)
	if wrong == "" {
		return nil
	}
	return c.Fault(fault.Statistics, c.Chunk.Offset, "the index and the chunk's pages disagree: %s", wrong).Advise("compare the file with another copy")
}

// Decompress returns the body of a page. It is valid until the next page of a column of that kind.
func (r *Reader) Decompress(c *Column, p *Page) ([]byte, error) {
	if c.Compression == compression.Uncompressed {
		return p.Body, nil
	}
	buffer := &r.body
	if c.Role == TimeColumn {
		buffer = &r.timeBody
	}
	data, err := r.coder.Decompress((*buffer)[:0], c.Compression, p.Body, p.Size)
	if err != nil {
		return nil, c.undecompressed(p, err)
	}
	*buffer = data
	return data, nil
}

// Body is Decompress, and finds the parts of the body.
func (r *Reader) Body(c *Column, p *Page) (Body, error) {
	_, body, err := r.openBody(c, p)
	return body, err
}

func (r *Reader) openBody(c *Column, p *Page) ([]byte, Body, error) {
	data, err := r.Decompress(c, p)
	if err != nil {
		return nil, Body{}, err
	}
	in := cursor{data: data}
	body := in.body(c.Role)
	if in.err != nil {
		return data, body, c.Fault(fault.Damaged, p.Offset, "cannot read the page: %v", in.err)
	}
	return data, body, nil
}

func (c *Column) undecompressed(p *Page, err error) error {
	return c.Fault(fault.Damaged, p.Offset, "cannot decompress the page: %v", err)
}

// WrongRows returns the fault of a value page that is out of step with its time page.
func (c *Column) WrongRows(p *Page, rows, timeRows int) *fault.Error {
	return c.Fault(fault.PageRows, p.Offset, "the value page has %d rows, but its time page has %d", rows, timeRows)
}

func (c *Column) wrongExtent(p *Page, count int, start, end int64) error {
	wrong := p.Stats.CheckExtent(int64(count), start, end)
	if wrong != "" {
		return c.Fault(fault.Statistics, p.Offset, "in this page %s", wrong).Advise(Restore)
	}
	return nil
}

// CheckPresent compares a value page's statistics with the times at which its bitmap has values.
func (c *Column) CheckPresent(p *Page, bitmap Bitmap, times []int64) error {
	count := bitmap.Count(0, len(times))
	if count == 0 {
		return c.wrongExtent(p, 0, 0, 0)
	}
	first, last := bitmap.Bounds(0, len(times))
	return c.wrongExtent(p, count, times[first], times[last])
}

// DecodeUncheckedTimes decodes as many times as a page's statistics count, in whatever order they are.
func (r *Reader) DecodeUncheckedTimes(c *Column, p *Page, codec encoding.Codec, data []byte) ([]int64, error) {
	if err := r.timeStream.Decode(codec, data, int(p.Stats.Count), nil); err != nil {
		n, countErr := encoding.Count(codec, data)
		if countErr == nil && int64(n) != p.Stats.Count {
			return nil, c.wrongExtent(p, n, 0, 0)
		}
		return nil, c.Fault(fault.Damaged, p.Offset, "cannot decode the page's times: %v", err)
	}
	return r.timeStream.Values, nil
}

// DecodeTimes decodes the times of a page in a codec, and checks them against its statistics. They
// ascend, but for a time that repeats.
func (r *Reader) DecodeTimes(c *Column, p *Page, codec encoding.Codec, data []byte) (times []int64, repeats bool, err error) {
	times, err = r.DecodeUncheckedTimes(c, p, codec, data)
	if err != nil {
		return nil, false, err
	}
	for rest := times; ; {
		i := reduce.AscendingPrefix(rest)
		if i == len(rest) {
			break
		}
		if rest[i] < rest[i-1] {
			return nil, false, c.Fault(fault.TimeOrder, p.Offset, "time %d follows time %d", rest[i], rest[i-1]).Advise(Restore)
		}
		repeats = true
		rest = rest[i:]
	}
	return times, repeats, c.wrongExtent(p, len(times), times[0], times[len(times)-1])
}

// DecodeValues decodes the values of a page in a codec. The stream is valid until the next call.
func (r *Reader) DecodeValues(c *Column, p *Page, codec encoding.Codec, data []byte) (*encoding.Stream, error) {
	return &r.stream, r.decodeValues(c, p, codec, data, nil)
}

func (r *Reader) decodeValues(c *Column, p *Page, codec encoding.Codec, data []byte, cuts []int) error {
	err := r.stream.Decode(codec, data, int(p.Stats.Count), cuts)
	switch {
	case errors.Is(err, encoding.ErrValuesLost):
		return c.LostValues(p)
	case err != nil:
		return c.Fault(fault.Damaged, p.Offset, "cannot decode the page's %v values: %v", codec.Encoding, err)
	}
	return nil
}

// Peek returns the first n bytes of a page's body, and decompresses no more than it must.
func (r *Reader) Peek(c *Column, p *Page, n int) ([]byte, error) {
	if p.Size < n {
		return nil, c.Fault(fault.Damaged, p.Offset, "the page has only %d bytes", p.Size)
	}
	head, err := r.coder.Peek(r.body[:0], c.Compression, p.Body, p.Size, n)
	if err != nil {
		return nil, c.undecompressed(p, err)
	}
	r.body = head
	return head, nil
}

// LostValues returns the fault of a page whose writer did not store all of its values.
func (c *Column) LostValues(p *Page) error {
	return c.Fault(fault.LostValues, p.Offset, "the page has lost values: Apache's C++ writer stored only the first of a TS_2DIFF block whose steps overflowed").
		Advise("write the data again from its origin, in another encoding such as GORILLA")
}

// Coder returns the Reader's compressors, which its user may borrow between two calls.
func (r *Reader) Coder() *compression.Coder { return &r.coder }

package tsfile

import (
	"cmp"
	"iter"
	"slices"
	"sort"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/fault"
)

// A Reader opens the pages of spans, and reuses its buffers. The zero value is ready.
//
// Load comes first. Then Column opens one loaded span at a time, a time column before the value
// columns that go with it. Open and Values decode a page of the column in hand.
type Reader struct {
	buffer []byte
	loaded []loadedRange
	// index serves the values of statistics, of which those of the next span mostly follow.
	index readAhead

	time, column Column
	pageDecoder
}

type loadedRange struct {
	file     *File
	from, to int64
	at       int // in the buffer
}

func (a loadedRange) compare(b loadedRange) int {
	return cmp.Or(cmp.Compare(a.file.serial, b.file.serial), cmp.Compare(a.from, b.from))
}

const (
	// Reading a gap this small costs less than another system call.
	readThroughGap = 8 << 10
	// Past this size no gap is read, so that tiny spans far apart do not add up to a large buffer.
	readThroughLimit = 2 << 20
)

// Load reads the pages of spans, which can be of several files, in place of those loaded before.
// Spans that lie near each other are joined into one read.
func (r *Reader) Load(spans iter.Seq[*Span]) error {
	wanted := r.loaded[:0]
	for s := range spans {
		if s.Size() > 0 {
			wanted = append(wanted, loadedRange{file: s.Device.file, from: s.from, to: s.to})
		}
		left := s.leftValues()
		if left.size > 0 {
			wanted = append(wanted, loadedRange{file: s.Device.file, from: left.offset(), to: left.offset() + int64(left.size)})
		}
	}
	slices.SortFunc(wanted, loadedRange.compare)
	r.loaded = wanted[:0]
	size := 0
	for _, next := range wanted {
		if len(r.loaded) > 0 {
			last := &r.loaded[len(r.loaded)-1]
			gap := next.from - last.to
			near := gap <= 0 || gap <= readThroughGap && size < readThroughLimit
			if next.file == last.file && near {
				size += int(max(next.to-last.to, 0))
				last.to = max(last.to, next.to)
				continue
			}
		}
		next.at = size
		size += int(next.to - next.from)
		r.loaded = append(r.loaded, next)
	}
	r.buffer = slices.Grow(r.buffer[:0], size)[:size]
	for _, l := range r.loaded {
		if err := r.read(r.buffer[l.at:][:l.to-l.from], l.file, l.from); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) read(dst []byte, file *File, from int64) error {
	isInIndex := file.dataEnd < from && from < file.Size
	if !isInIndex || len(dst) > maxHeldValues {
		return file.ReadFull(dst, from)
	}
	if r.index.file != file {
		r.index = readAhead{file: file, end: file.Size, data: r.index.data[:0]}
	}
	data, err := r.index.from(from, len(dst))
	copy(dst, data)
	return err
}

func (r *Reader) loadedBytes(file *File, from, size int64) []byte {
	if size == 0 {
		return nil
	}
	wanted := loadedRange{file: file, from: from}
	after := sort.Search(len(r.loaded), func(i int) bool { return r.loaded[i].compare(wanted) > 0 })
	l := r.loaded[after-1]
	return r.buffer[l.at+int(from-l.from):][:size]
}

// A Column is a span's pages, with their headers read and their bodies untouched. If it is a whole chunk, its statistics have their values.
type Column struct {
	Span
	Format
	Pages []Page
}

// Fault returns a fault in this column.
func (c *Column) Fault(code fault.Code, offset int64, format string, args ...any) *fault.Error {
	return fault.New(code, c.Device.file.Path, format, args...).At(c.Device.file.StoredOffset(offset)).In(c.Device.NameOf(c.Series))
}

// Column opens a loaded span. A time column stays valid for the value columns that follow it, and any
// other until the next.
func (r *Reader) Column(s Span) (*Column, error) {
	c := &r.column
	if s.Series.Role == TimeColumn {
		c = &r.time
		defer func() { r.forgetRows(len(r.time.Pages)) }()
	}
	if err := r.readColumn(c, s); err != nil {
		return c, err
	}
	return c, c.checkExtent()
}

// UncheckedColumn opens a loaded span without comparing its pages with its statistics. It leaves
// the Reader's own columns as they are.
func (r *Reader) UncheckedColumn(s Span) (*Column, error) {
	c := new(Column)
	return c, r.readColumn(c, s)
}

// TimeColumn returns the time column that was opened last.
func (r *Reader) TimeColumn() *Column { return &r.time }

// Restore is the advice for damage that nothing can mend.
const Restore = "restore the file from a copy"

func (r *Reader) readColumn(c *Column, s Span) error {
	*c = Column{Span: s, Pages: c.Pages[:0]}
	if s.Chunk == nil {
		c.Format = s.Series.Chunks[0].Format
		return nil
	}
	c.Format = s.Chunk.Format
	if !c.Compression.Supported() || !c.Codec().Supported() {
		return c.unsupported()
	}
	left := s.leftValues()
	switch {
	case left.size > 0:
		c.Stats.values = r.loadedBytes(s.Device.file, left.offset(), int64(left.size))
	case s.IsWhole() && c.Stats.values == nil:
		c.Stats.values = s.Chunk.Stats.values
	}
	return c.readPages(r.loadedBytes(s.Device.file, s.from, s.Size()))
}

// checkExtent compares the counts and times of the page headers with each other and with the index.
func (c *Column) checkExtent() error {
	var found Statistics
	for i := range c.Pages {
		p := &c.Pages[i]
		if p.Stats.Count == 0 {
			continue
		}
		if err := p.Stats.checkEnds(); err != nil {
			return c.Fault(fault.ChunkForm, p.Offset, "cannot read this page: %v", err).Advise(Restore)
		}
		if found.Count == 0 {
			found.Start = p.Stats.Start
		} else if p.Stats.Start < found.End {
			return c.Fault(fault.TimeOrder, p.Offset, "the page starts at time %d, before the page before it ends at %d", p.Stats.Start, found.End).Advise(Restore)
		}
		found.Count += p.Stats.Count
		found.End = p.Stats.End
	}
	wrong := c.Stats.CheckExtent(found.Count, found.Start, found.End)
	if wrong != "" {
		return c.Fault(fault.Statistics, c.Chunk.Offset, "the index and the chunk's pages disagree: %s", wrong).Advise(Restore)
	}
	if found.Count > MaxUndividedRows {
		return c.Fault(fault.Limit, c.Chunk.Offset, "the chunk has %d rows and cannot be read a part at a time, for which the limit is %d", found.Count, MaxUndividedRows)
	}
	return nil
}

func (c *Column) unsupported() error {
	e := c.Fault(fault.Unsupported, c.Chunk.Offset, "cannot read %v in %v with %v", c.Type, c.Encoding, c.Compression)
	if c.Encoding == encoding.Freq {
		return e.Advise("only IoTDB 1.0 and 1.1 read FREQ: with 1.1.2, copy the series into one of another encoding by SELECT INTO, or export it as CSV")
	}
	return e
}

func (c *Column) readPages(data []byte) error {
	h := &c.Chunk.ChunkHeader
	for in := (cursor{data: data}); in.left() > 0; {
		offset := c.from + int64(in.at)
		if h.OnePage && len(c.Pages) == 1 {
			return c.Fault(fault.ChunkForm, c.Chunk.Offset, "the chunk is marked as one page, but %d of its %d bytes follow that page", in.left(), h.DataSize).Advise(Restore)
		}
		p, bodySize := in.pageHeader(h)
		p.Offset = offset
		p.Body = in.bytes(bodySize)
		if h.OnePage && !p.IsEmpty() {
			p.Stats = c.Stats
		}
		switch {
		case in.err != nil:
			return c.Fault(fault.ChunkForm, offset, "the chunk declares %d bytes, which this page does not fit: %v", h.DataSize, in.err).Advise(Restore)
		case p.Size > MaxPageSize:
			return c.Fault(fault.Limit, offset, "the page claims %d bytes, above the limit of %d", p.Size, MaxPageSize)
		case p.Stats.Count > MaxPagePoints:
			return c.Fault(fault.Limit, offset, "the page claims %d points, above the limit of %d", p.Stats.Count, MaxPagePoints)
		case p.Stats.Count == 0 && c.Role != ValueColumn:
			return c.Fault(fault.Damaged, offset, "a %v chunk has a page with no points", c.Role)
		case c.Compression == compression.Uncompressed && p.Size != len(p.Body):
			return c.Fault(fault.Damaged, offset, "an uncompressed page of %d bytes claims %d", len(p.Body), p.Size)
		}
		c.Pages = append(c.Pages, p)
	}
	return nil
}

// The codecs of times: the one that readers assume, and one that some writers have used.
var (
	StandardTime = encoding.Codec{Encoding: encoding.TS2Diff, Kind: encoding.Int64}
	PlainTime    = encoding.Codec{Encoding: encoding.Plain, Kind: encoding.Int64}
)

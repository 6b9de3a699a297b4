package tsfile

import (
	"cmp"
	"slices"
	"sort"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/fault"
)

// A Reader works through one batch at a time, and reuses its buffers for the next. The zero value is
// ready. After Load, and for each piece: Time, then Column for each of its columns.
type Reader struct {
	file   *File
	buffer []byte
	loaded []loadedRange

	time, column Column
	pageDecoder
}

type loadedRange struct {
	from, to int64
	at       int // in the buffer
}

// Reading a gap this small costs less than another system call.
const readThroughGap = 8 << 10

// Load reads the batch's pages from the file.
func (r *Reader) Load(f *File, b *Batch) error {
	ranges := r.loaded[:0]
	add := func(s Span) {
		if s.to > s.from {
			ranges = append(ranges, loadedRange{from: s.from, to: s.to})
		}
	}
	for _, p := range b.Pieces {
		add(p.Time)
		for _, s := range p.Columns {
			add(s)
		}
	}
	slices.SortFunc(ranges, func(a, b loadedRange) int { return cmp.Compare(a.from, b.from) })
	r.file, r.loaded = f, ranges[:0]
	size := 0
	for _, next := range ranges {
		// Tiny spans with gaps between them must not add up to a large buffer.
		if n := len(r.loaded); n > 0 && next.from-r.loaded[n-1].to <= readThroughGap && size < 2*batchCost {
			last := &r.loaded[n-1]
			size += int(max(next.to-last.to, 0))
			last.to = max(last.to, next.to)
			continue
		}
		next.at = size
		size += int(next.to - next.from)
		r.loaded = append(r.loaded, next)
	}
	r.buffer = slices.Grow(r.buffer[:0], size)[:size]
	for _, l := range r.loaded {
		if err := f.readAt(r.buffer[l.at:l.at+int(l.to-l.from)], l.from); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) bytesOf(s Span) []byte {
	if s.to == s.from {
		return nil
	}
	l := r.loaded[sort.Search(len(r.loaded), func(i int) bool { return r.loaded[i].to >= s.to })]
	return r.buffer[l.at+int(s.from-l.from):][:s.to-s.from]
}

// A Column is a span's pages, with their headers read and their bodies untouched.
type Column struct {
	Span
	Format
	Device *Device
	Pages  []Page
	// Misstated is set by Rewrite if a page's statistics disagreed with its values.
	Misstated *fault.Error
	path      string
}

// Fault returns a fault in this column.
func (c *Column) Fault(code fault.Code, offset int64, format string, args ...any) *fault.Error {
	return fault.New(code, c.path, format, args...).At(offset).In(c.Device.NameOf(c.Series))
}

// Time returns the piece's time column, which stays valid for all of its other columns.
func (r *Reader) Time(p *Piece) (*Column, error) {
	err := r.open(&r.time, p.Device, p.Time)
	r.forgetRows(len(r.time.Pages))
	return &r.time, err
}

// Column returns one of the piece's columns, which is valid until the next.
func (r *Reader) Column(p *Piece, s Span) (*Column, error) {
	return &r.column, r.open(&r.column, p.Device, s)
}

const restore = "restore the file from a copy"

func (r *Reader) open(c *Column, d *Device, s Span) error {
	*c = Column{Span: s, Device: d, Pages: c.Pages[:0], path: r.file.Path}
	if s.Chunk == nil {
		c.Format = s.Series.Chunks[0].Format
		return nil
	}
	c.Format = s.Chunk.Format
	if !c.Compression.Supported() || !c.Codec().Supported() {
		return c.unsupported()
	}
	if err := c.readPages(r.bytesOf(s)); err != nil {
		return err
	}
	var found Statistics
	for i := range c.Pages {
		p := &c.Pages[i]
		if p.Stats.Count == 0 {
			continue
		}
		if found.Count == 0 {
			found.Start = p.Stats.Start
		} else if p.Stats.Start < found.End {
			return c.Fault(fault.TimeOrder, p.Offset, "the page starts at time %d, before the page before it ends at %d", p.Stats.Start, found.End).Advise(restore)
		}
		found.Count, found.End = found.Count+p.Stats.Count, p.Stats.End
	}
	if wrong := s.Stats.CheckExtent(found.Count, found.Start, found.End); wrong != "" {
		return c.Fault(fault.Statistics, s.Chunk.Offset, "the index and the chunk's pages disagree: %s", wrong).Advise(restore)
	}
	if found.Count > MaxUndividedRows {
		return c.Fault(fault.Limit, s.Chunk.Offset, "the chunk has %d rows and cannot be read a part at a time, for which the limit is %d", found.Count, MaxUndividedRows)
	}
	return nil
}

func (c *Column) unsupported() error {
	return c.Fault(fault.Unsupported, c.Chunk.Offset, "cannot read %v in %v with %v", c.Type, c.Encoding, c.Compression)
}

func (c *Column) readPages(data []byte) error {
	h := &c.Chunk.ChunkHeader
	for in := (cursor{data: data}); in.left() > 0; {
		offset := c.from + int64(in.at)
		if h.OnePage && len(c.Pages) == 1 {
			return c.Fault(fault.ChunkForm, c.Chunk.Offset, "the chunk is marked as one page, but %d of its %d bytes follow that page", in.left(), h.DataSize).Advise(restore)
		}
		p, bodySize := in.pageHeader(h)
		p.Offset, p.Body = offset, in.bytes(bodySize)
		if h.OnePage && !p.IsEmpty() {
			p.Stats = c.Stats
		}
		switch {
		case in.err != nil:
			return c.Fault(fault.ChunkForm, offset, "the chunk declares %d bytes, which this page does not fit: %v", h.DataSize, in.err).Advise(restore)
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

var (
	standardTime = encoding.Codec{Encoding: encoding.TS2Diff, Kind: encoding.Int64}
	plainTime    = encoding.Codec{Encoding: encoding.Plain, Kind: encoding.Int64}
)

package tsfile

import "slices"

// A Span is consecutive pages of one chunk. Of its statistics, only the count and the times may be used.
type Span struct {
	Device *Device
	Series *Series
	// Chunk is nil where an aligned column has no chunk for a time chunk.
	Chunk    *Chunk
	Stats    Statistics
	from, to int64
}

// Whole returns all of a chunk, which may be nil.
func (d *Device) Whole(s *Series, c *Chunk) Span {
	if c == nil {
		return Span{Device: d, Series: s, Stats: NoStatistics(s.Type)}
	}
	return Span{Device: d, Series: s, Chunk: c, Stats: c.Stats, from: c.DataStart(), to: c.End()}
}

// Offset returns where the first page is.
func (s *Span) Offset() int64 { return s.from }

// Size returns the bytes of the pages.
func (s *Span) Size() int64 { return s.to - s.from }

// leftValues returns where the file has the values of the span's statistics, if they are not in memory.
func (s *Span) leftValues() leftValues {
	if !s.IsWhole() {
		return leftValues{}
	}
	return s.Chunk.left
}

// LongValuesSize returns what a Reader loads besides the pages, if its statistics have long texts.
func (s *Span) LongValuesSize() int64 {
	size := s.leftValues().size
	if size <= maxHeldValues {
		return 0
	}
	return int64(size)
}

// IsWhole reports whether the span is all of a chunk.
func (s *Span) IsWhole() bool {
	return s.Chunk != nil && s.from == s.Chunk.DataStart() && s.to == s.Chunk.End()
}

// ChunkFor returns the chunk of an aligned series that goes with the time chunk of that ordinal, or nil.
func (s *Series) ChunkFor(ordinal int) *Chunk {
	// Those of a time column go by their positions, even in a file that has not been scanned.
	if ordinal < len(s.Chunks) && (s.Chunks[ordinal].Ordinal == ordinal || s.Role == TimeColumn) {
		return &s.Chunks[ordinal]
	}
	if k, found := slices.BinarySearchFunc(s.Chunks, ordinal, func(c Chunk, ordinal int) int { return c.Ordinal - ordinal }); found {
		return &s.Chunks[k]
	}
	return nil
}

// A Segment is spans over the same rows, which can be read with nothing else: one span of a
// non-aligned series, or a span of a time column followed by those of its value columns.
type Segment []Span

// Rows returns the statistics of the span that has the times.
func (s Segment) Rows() Statistics { return s[0].Stats }

// Size returns the bytes of all the pages.
func (s Segment) Size() (size int64) {
	for i := range s {
		size += s[i].Size()
	}
	return size
}

// ByPage divides a segment into one for each page of its times, reading the page headers of all its
// spans in step. It returns nil if there is only one page, or anything is wrong with the headers:
// such a segment must stay whole, for a Reader to report or for a repair.
func (s Segment) ByPage() []Segment {
	if s[0].Chunk.OnePage {
		return nil
	}
	cursors := make([]pageCursor, len(s))
	for i, span := range s {
		cursors[i] = pageCursor{reader: readAhead{file: span.Device.file, end: span.to}, span: span, at: span.from, total: Summary{Type: span.Series.Type}}
	}
	var pages []Segment
	for cursors[0].at < s[0].to {
		page := make(Segment, len(s))
		for i := range cursors {
			var ok bool
			page[i], ok = cursors[i].next()
			if !ok || !page[i].Stats.Within(page.Rows()) {
				return nil
			}
		}
		if page.Rows().Count == 0 {
			return nil
		}
		pages = append(pages, page)
	}
	for _, c := range cursors {
		if c.at != c.span.to || !c.addsUp() {
			return nil
		}
	}
	return pages
}

// Join is the reverse of ByPage, for some consecutive pages.
func Join(pages []Segment) Segment {
	joined := slices.Clone(pages[0])
	for i := range joined {
		for _, page := range pages[1:] {
			joined[i].Stats = joined[i].Stats.join(page[i].Stats)
		}
		joined[i].to = pages[len(pages)-1][i].to
	}
	return joined
}

// Within reports whether these can be the statistics of some of the rows.
func (s Statistics) Within(rows Statistics) bool {
	return s.Count == 0 || s.Count <= rows.Count && rows.Times().Covers(s.Times())
}

// A pageCursor steps through the page headers of a span.
type pageCursor struct {
	reader readAhead
	span   Span
	at     int64   // of the next page
	total  Summary // of the pages before it
}

// next returns the next page as a span, or false if there is no sound one. A span of no pages yields itself.
func (c *pageCursor) next() (Span, bool) {
	if c.span.Size() == 0 {
		return c.span, true
	}
	if c.at >= c.span.to || c.span.Chunk.OnePage {
		return Span{}, false
	}
	header, err := c.reader.pageHeader(&c.span.Chunk.Place, c.at)
	if err != nil {
		return Span{}, false
	}
	page := c.span
	page.from, page.to = c.at, header.End
	page.Stats = NoStatistics(page.Series.Type)
	c.at = header.End
	if header.Stats.Count == 0 {
		return page, true
	}
	if header.Stats.checkEnds() != nil || c.total.Count > 0 && header.Stats.Start <= c.total.End {
		return Span{}, false
	}
	page.Stats = header.Stats.withoutValues()
	c.total.mergeCopy(header.Stats)
	return page, true
}

// addsUp reports whether the pages together have the statistics of the span.
func (c *pageCursor) addsUp() bool {
	if !c.span.IsWhole() {
		return c.span.Stats.CheckExtent(c.total.Count, c.total.Start, c.total.End) == ""
	}
	stats, err := c.span.Device.file.indexReader().withValues(c.span.Chunk.Stats, c.span.Chunk.left)
	return err == nil && stats.Check(&c.total) == ""
}

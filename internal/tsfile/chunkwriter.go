package tsfile

import (
	"slices"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/fault"
)

// A ChunkWriter gathers the pages of one chunk at a time, copied or new, and chooses the chunk's
// form only at the end. For a value chunk it keeps what readers depend on:
//
//   - every call adds one page slot, so that page k goes with page k of the time chunk;
//   - a page with no value is the single byte 0x00, wherever it stands;
//   - a chunk with no value has no pages at all.
type ChunkWriter struct {
	Coder *compression.Coder

	format      Format
	measurement string
	pages       []Page
	arena       []byte // the bodies and statistics of the latest new pages
	scratch     []byte
	// These are the streams of the page that is being encoded.
	timeStream, valueStream []byte
}

// An EncodedChunk is a chunk's bytes, with what the index needs to know of it.
type EncodedChunk struct {
	Measurement string
	Role        Role
	Type        DataType
	Pages       int
	Stats       Statistics
	Bytes       []byte
}

// Reset starts a chunk.
func (w *ChunkWriter) Reset(format Format, measurement string) {
	w.format = format
	w.measurement = measurement
	w.pages = w.pages[:0]
	w.arena = w.arena[:0]
}

// CopyPage adds a page of the same format as it is. Its bytes must stay valid until Finish.
func (w *ChunkWriter) CopyPage(p *Page) { w.pages = append(w.pages, *p) }

// AddEmptyPage adds a value page in which every row is null.
func (w *ChunkWriter) AddEmptyPage() { w.pages = append(w.pages, Page{}) }

// AddPage adds a page from its encoded parts and the summary of its non-null points. For a page that
// is known not to shrink, compress can be false.
func (w *ChunkWriter) AddPage(body *Body, m *Summary, compress bool) error {
	if m.Count == 0 {
		w.AddEmptyPage()
		return nil
	}
	if w.format.Role == ValueColumn && (len(body.Bitmap) != (body.Rows+7)/8 || int64(body.Bitmap.Count(0, body.Rows)) != m.Count) {
		return fault.Bug("the bitmap of %q does not match its %d rows and %d values", w.measurement, body.Rows, m.Count)
	}
	w.scratch = body.appendTo(w.scratch[:0], w.format.Role)
	w.makeRoom(m.mostStored())
	var stats Statistics
	stats, w.arena = m.Store(w.arena)
	switch {
	case !compress:
		return w.packPage(stats, w.scratch, w.Coder.Store)
	case body.Whole == nil:
		return w.CompressPage(stats, w.scratch)
	}
	return w.packPage(stats, w.scratch, func(dst []byte, m compression.Method, part []byte) ([]byte, error) {
		return w.Coder.CompressPart(dst, m, part, &body.Whole.compressed, body.copies(len(part), w.format.Role))
	})
}

// CompressPage adds a page from its whole body. The statistics must stay valid until Finish.
func (w *ChunkWriter) CompressPage(stats Statistics, body []byte) error {
	return w.packPage(stats, body, w.Coder.Compress)
}

func (w *ChunkWriter) packPage(stats Statistics, body []byte, pack func([]byte, compression.Method, []byte) ([]byte, error)) error {
	// A compressor asks for a sixth more than the body, at most.
	w.makeRoom(len(body) + len(body)/6 + 128)
	arena, err := pack(w.arena, w.format.Compression, body)
	if err != nil {
		return err
	}
	w.pages = append(w.pages, Page{Size: len(body), Stats: stats, Body: arena[len(w.arena):]})
	w.arena = arena
	return nil
}

// makeRoom starts another arena if n bytes do not fit. Growing it would copy the pages, and they would still hold the old one.
func (w *ChunkWriter) makeRoom(n int) {
	const largest = 4 << 20
	if cap(w.arena)-len(w.arena) < n {
		w.arena = make([]byte, 0, max(n, min(2*cap(w.arena), largest)))
	}
}

// EncodePage adds a page of rows at these times. In a value page, values has one item for each row
// that present marks; in a time page it is not used. Byte strings are in data.
func (w *ChunkWriter) EncodePage(times []int64, present Bitmap, values []int64, data []byte) (err error) {
	body := Body{Rows: len(times), Bitmap: present}
	first, last := 0, len(times)-1
	switch w.format.Role {
	case ValueColumn:
		if len(values) == 0 {
			w.AddEmptyPage()
			return nil
		}
		first, last = present.Bounds(0, len(times))
	case TimeColumn:
		values = times
		fallthrough
	default:
		w.timeStream, err = encoding.Append(w.timeStream[:0], StandardTime, times, nil)
		if err != nil {
			return err
		}
		body.Times = w.timeStream
	}
	if w.format.Role != TimeColumn {
		w.valueStream, err = encoding.Append(w.valueStream[:0], w.format.Codec(), values, data)
		if err != nil {
			return err
		}
		body.Values = w.valueStream
	}
	m := Summarize(w.format.Type, times[first], times[last], values, data)
	return w.AddPage(&body, &m, true)
}

// Finish appends the chunk to dst. The result views dst, and nothing else.
func (w *ChunkWriter) Finish(dst []byte) (EncodedChunk, []byte) {
	total := SummarizePages(w.format.Type, w.pages)
	pages := w.pages
	if total.Count == 0 {
		pages = nil
	}
	header := ChunkHeader{Format: w.format, OnePage: len(pages) <= 1}
	size := 0
	for i := range pages {
		w.scratch = pages[i].appendHeader(w.scratch[:0], header.OnePage)
		size += len(w.scratch) + len(pages[i].Body)
	}
	header.DataSize = int32(size)

	chunk := EncodedChunk{Measurement: w.measurement, Role: w.format.Role, Type: w.format.Type, Pages: len(pages)}
	dst = slices.Grow(dst, size+len(w.measurement)+64+total.mostStored())
	from := len(dst)
	dst = header.appendTo(dst, w.measurement)
	for i := range pages {
		dst = append(pages[i].appendHeader(dst, header.OnePage), pages[i].Body...)
	}
	chunk.Bytes = dst[from:]
	chunk.Stats, dst = total.Store(dst)
	return chunk, dst
}

// Pages returns the pages added so far, which are valid until Reset.
func (w *ChunkWriter) Pages() []Page { return w.pages }

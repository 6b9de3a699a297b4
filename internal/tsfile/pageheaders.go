package tsfile

import "iter"

// A PageHeader is a page without its body, and where the page ends.
type PageHeader struct {
	Page
	BodySize int
	End      int64
}

// PageHeaders yields the pages of a chunk, reading only their headers. The page of a one-page chunk
// comes without statistics. Those of the others are valid until the next page.
func (f *File) PageHeaders(chunk *Place) iter.Seq2[PageHeader, error] {
	return func(yield func(PageHeader, error) bool) {
		w := readAhead{file: f, end: chunk.End()}
		for at := chunk.DataStart(); at < w.end; {
			page, err := w.pageHeader(chunk, at)
			if !yield(page, err) || err != nil {
				return
			}
			at = page.End
		}
	}
}

func (w *readAhead) pageHeader(chunk *Place, at int64) (h PageHeader, err error) {
	var c cursor
	if err := w.parse(&c, at, MaxPageSize, func() { h.Page, h.BodySize = c.pageHeader(&chunk.ChunkHeader) }); err != nil {
		return h, err
	}
	h.Offset = at
	h.End = at + int64(c.at+h.BodySize)
	if h.End > chunk.End() {
		c.fail(errShort)
	}
	if c.err != nil {
		return h, w.file.Damaged(at, "cannot read this page: %v", c.err)
	}
	return h, nil
}

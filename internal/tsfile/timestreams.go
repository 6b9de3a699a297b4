package tsfile

import (
	"encoding/binary"
	"iter"

	"tsload/internal/compression"
)

// NonAlignedChunks yields the chunks of the data area that have both times and values. The index may not
// list them all. It works until Shed.
func (f *File) NonAlignedChunks() iter.Seq2[*Place, error] {
	return func(yield func(*Place, error) bool) {
		if f.scanned == nil {
			return
		}
		var chunk scannedChunk
		for i := range f.scanned.Len() {
			chunk = f.scanned.Get(i)
			if err := f.scanned.Err(); err != nil {
				yield(nil, err)
				return
			}
			// Early C++ files mark every chunk as non-aligned.
			nonAligned := chunk.Role == NonAligned && chunk.Type != Vector && chunk.time < 0
			if nonAligned && !yield(&chunk.Place, nil) {
				return
			}
		}
	}
}

// TimeStreams reads the encoded times of non-aligned pages, and as little of their values as it can.
type TimeStreams struct {
	reader readAhead
	coder  compression.Coder
	head   []byte
}

// A TimeStream is a page's header and its encoded times, which are valid until the next page.
type TimeStream struct {
	PageHeader
	Times []byte
}

// NewTimeStreams returns a reader that is quickest for chunks in file order.
func (f *File) NewTimeStreams() *TimeStreams {
	return &TimeStreams{reader: readAhead{file: f, end: f.dataEnd}}
}

// Of yields the pages of a chunk, up to the first error.
func (s *TimeStreams) Of(chunk *Place) iter.Seq2[TimeStream, error] {
	return func(yield func(TimeStream, error) bool) {
		for at := chunk.DataStart(); at < chunk.End(); {
			var page TimeStream
			var err error
			page.PageHeader, err = s.reader.pageHeader(chunk, at)
			if err == nil {
				page.Times, err = s.times(chunk, &page.PageHeader)
			}
			if !yield(page, err) || err != nil {
				return
			}
			at = page.End
		}
	}
}

func (s *TimeStreams) times(chunk *Place, page *PageHeader) ([]byte, error) {
	if page.Size > MaxPageSize {
		return nil, s.reader.file.Damaged(page.Offset, "the page claims %d bytes", page.Size)
	}
	head, err := s.peek(chunk, page, min(page.Size, binary.MaxVarintLen32))
	if err != nil {
		return nil, err
	}
	c := cursor{data: head}
	size := c.size()
	if c.err != nil || c.at+size > page.Size {
		return nil, s.reader.file.Damaged(page.Offset, "the page's times do not fit in it")
	}
	head, err = s.peek(chunk, page, c.at+size)
	if err != nil {
		return nil, err
	}
	return head[c.at:], nil
}

// peek returns the first n bytes of a page's body. No compressor needs much more than n bytes for them,
// so it tries with those before it reads the whole page.
func (s *TimeStreams) peek(chunk *Place, page *PageHeader, n int) ([]byte, error) {
	const slack = 64
	for _, size := range []int{min(n+n/128+slack, page.BodySize), page.BodySize} {
		body, err := s.reader.from(page.End-int64(page.BodySize), size)
		if err != nil {
			return nil, err
		}
		body = body[:min(len(body), page.BodySize)]
		if len(body) < page.BodySize {
			head, ok := compression.PeekStart(s.head[:0], chunk.Compression, body, page.Size, n)
			if ok {
				s.head = head
				return head, nil
			}
			continue
		}
		s.head, err = s.coder.Peek(s.head[:0], chunk.Compression, body, page.Size, n)
		if err == nil {
			return s.head, nil
		}
		break
	}
	return nil, s.reader.file.Damaged(page.Offset, "cannot decompress the page")
}

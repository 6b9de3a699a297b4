package source

import (
	"context"
	"io"
	"slices"

	"tsload/internal/checksum"
	"tsload/internal/tsfile"
)

// maxKeptIndex is the largest index that stays in memory.
const maxKeptIndex = 8 << 20

// parseAndHash is Parse and Content with one read of each byte. The index is read first and kept, and
// the data area is hashed as the scan of its chunk headers moves through it. A file that cannot be
// parsed still has a content, and is left with a nil File.
func (s *Source) parseAndHash(ctx context.Context) (Content, error) {
	// Giving a file its shape can take long, and may differ for each who reads it.
	if s.Input.Reshaping.Shape != nil || s.Input.Frozen.IsConversion() {
		return s.Content(ctx)
	}
	if s.Input.isPart() {
		_ = s.Parse(ctx) // whoever reads the file next meets the fault
		return s.Content(ctx)
	}
	h := s.handle
	h.expectWhole()
	indexOffset, err := tsfile.IndexOffset(h.path, tailKeeper{h}, h.size())
	if err != nil || s.Input.Salvage != nil {
		return s.Content(ctx)
	}
	if err := h.keepTail(indexOffset); err != nil {
		return Content{}, err
	}
	r := &hashingReader{ctx: ctx, file: h.held(), end: min(indexOffset+1, h.tailStart())}
	h.hashing = r
	_ = s.Parse(ctx) // whoever reads the file next meets the fault
	h.hashing = nil
	if err := r.advance(h.tailStart(), h.tailStart()); err != nil {
		return Content{}, err
	}
	r.hash.Add(h.tail)
	return s.contentWith(r.hash.Sum()), nil
}

// keepTail extends the tail back to an offset, unless it would then be too large.
func (h *handle) keepTail(from int64) error {
	if from >= h.tailStart() || h.size()-from > maxKeptIndex {
		return nil
	}
	tail := make([]byte, h.size()-from)
	if _, err := h.ReadAt(tail, from); err != nil {
		return err
	}
	h.tail = tail
	return nil
}

// A tailKeeper keeps all that is read of a file but its head.
type tailKeeper struct{ *handle }

func (k tailKeeper) ReadAt(p []byte, offset int64) (int, error) {
	if offset > 0 {
		if err := k.keepTail(offset); err != nil {
			return 0, err
		}
	}
	return k.handle.ReadAt(p, offset)
}

// A hashingReader serves reads whose offsets rise, and hashes every byte that it passes.
type hashingReader struct {
	ctx  context.Context
	file io.ReaderAt
	end  int64 // of what it serves
	hash checksum.Hash
	// buffer is the last bytes hashed, from the offset start on.
	buffer []byte
	start  int64
}

// Small enough to stay in cache between the read and the hash.
const hashBlock = 256 << 10

func (r *hashingReader) serves(offset int64) bool { return r.start <= offset && offset < r.end }

func (r *hashingReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.advance(offset, offset+int64(len(p))); err != nil {
		return 0, err
	}
	return copy(p, r.buffer[offset-r.start:]), nil
}

// advance hashes up to the offset to, and keeps at least the bytes from the offset from on.
func (r *hashingReader) advance(from, to int64) error {
	for {
		hashed := r.start + int64(len(r.buffer))
		if hashed >= to {
			return nil
		}
		if r.ctx.Err() != nil {
			return context.Cause(r.ctx)
		}
		keepFrom := min(max(from, r.start), hashed)
		kept := copy(r.buffer, r.buffer[keepFrom-r.start:])
		size := int(min(hashBlock, max(to, r.end)-hashed))
		r.start = keepFrom
		r.buffer = slices.Grow(r.buffer[:kept], size)[:kept+size]
		n, err := r.file.ReadAt(r.buffer[kept:], hashed)
		bytesRead.Add(int64(n))
		r.buffer = r.buffer[:kept+n]
		r.hash.Add(r.buffer[kept:])
		if err != nil {
			return err
		}
	}
}

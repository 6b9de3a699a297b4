package spill

import "slices"

// A Reader reads an extent in order.
type Reader struct {
	// Rest is what has been read and not yet used. Unread is the part of the extent after it.
	Rest      []byte
	Unread    Extent
	ReadAhead int
	buffer    []byte
}

// Position returns the offset of Rest in the scratch.
func (r *Reader) Position() int64 { return r.Unread.At - int64(len(r.Rest)) }

// Left returns how many bytes have not been used.
func (r *Reader) Left() int64 { return int64(len(r.Rest)) + r.Unread.Size }

// Need makes Rest that long at least, or all that is left.
func (r *Reader) Need(n int) error {
	if len(r.Rest) >= n || r.Unread.Size == 0 {
		return nil
	}
	have := len(r.Rest)
	size := int(min(int64(max(n, r.ReadAhead)), r.Left()))
	r.buffer = slices.Grow(append(r.buffer[:0], r.Rest...), size-have)[:size]
	r.Rest = r.buffer
	_, err := r.Unread.In.ReadAt(r.buffer[have:], r.Unread.At)
	r.Unread = r.Unread.From(int64(size - have))
	return err
}

// Skip steps over n bytes, and returns where they are.
func (r *Reader) Skip(n int64) Extent {
	skipped := Extent{r.Unread.In, r.Position(), n}
	buffered := min(n, int64(len(r.Rest)))
	r.Rest = r.Rest[buffered:]
	r.Unread = r.Unread.From(n - buffered)
	return skipped
}

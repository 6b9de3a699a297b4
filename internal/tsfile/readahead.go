package tsfile

import (
	"errors"
	"io"
	"slices"

	"tsload/internal/fault"
)

// ReadFull fills dst from an offset.
func (f *File) ReadFull(dst []byte, offset int64) error {
	if f.derivation != nil {
		return f.readDerived(dst, offset)
	}
	if f.standIns != nil && offset >= firstStandIn {
		return f.standIns.read(dst, offset)
	}
	n, err := f.r.ReadAt(dst, offset)
	switch {
	case n == len(dst):
		return nil
	case errors.Is(err, io.EOF):
		return fault.New(fault.Changed, f.Path, "the file became shorter while it was read").At(offset).
			Advise("run the command again when nothing writes to it")
	default:
		return err
	}
}

const (
	minReadAhead = 512
	maxReadAhead = 256 << 10
)

// A readAhead serves many small reads from few large ones. It reads further ahead while the requests
// stay close together, and starts small again after a jump.
type readAhead struct {
	file  *File
	end   int64 // nothing is read from here on
	start int64
	data  []byte
	ahead int
	// keepsBehind is for several workers, whose requests come only roughly in order.
	keepsBehind bool
}

// from returns the bytes from offset on, at least n of them unless the end comes first. They are
// valid until the next call.
func (w *readAhead) from(offset int64, n int) ([]byte, error) {
	n = int(min(int64(n), w.end-offset))
	held := w.start + int64(len(w.data))
	if w.start <= offset && offset+int64(n) <= held {
		return w.data[offset-w.start:], nil
	}
	const near = 4096
	if w.start <= offset && offset <= held+near {
		w.ahead = min(max(2*w.ahead, minReadAhead), maxReadAhead)
	} else {
		w.ahead = minReadAhead
	}
	var behind int64
	if w.keepsBehind {
		behind = min(offset, int64(w.ahead/8))
	}
	size := behind + min(int64(max(n, w.ahead)), w.end-offset)
	w.start = offset - behind
	w.data = slices.Grow(w.data[:0], int(size))[:size]
	if err := w.file.ReadFull(w.data, w.start); err != nil {
		w.data = w.data[:0]
		return nil, err
	}
	return w.data[behind:], nil
}

// parse runs read on a record of unknown length, at most limit, with more bytes until they suffice.
// The error is from the file system; what is wrong with the record is left in c.
func (w *readAhead) parse(c *cursor, offset int64, limit int, read func()) error {
	for n := 128; ; n = 4 * len(c.data[:cap(c.data)]) {
		data, err := w.from(offset, min(n, limit))
		if err != nil {
			return err
		}
		*c = cursor{data: slices.Clip(data)}
		read()
		if !errors.Is(c.err, errShort) || offset+int64(len(data)) >= w.end {
			return nil
		}
		if len(data) >= limit {
			c.err = errTooLong
			return nil
		}
	}
}

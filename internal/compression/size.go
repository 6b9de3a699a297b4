package compression

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

var errTooLong = errors.New("holds more bytes than the page header says")

func checkSize(got, want int) error {
	if got != want {
		return fmt.Errorf("holds %d bytes, but the page header says %d", got, want)
	}
	return nil
}

// checkRatio refuses a size that no body of this length reaches, in a format that expands at most ratio times.
func checkRatio(src []byte, size, ratio int) error {
	if size/ratio > len(src) {
		return fmt.Errorf("is too short to hold the %d bytes that the page header says", size)
	}
	return nil
}

// inStages decompresses a format whose ratio has no useful bound. It allows attempt a limited amount of memory, and
// starts over with more only once real output has filled that. Ordinary pages take one attempt.
//
// An attempt returns errTooLong when there are more than limit bytes.
func inStages(dst, src []byte, size int, attempt func(dst, src []byte, size, limit int) ([]byte, error)) ([]byte, error) {
	for limit := max(1<<20, 16*len(src)); ; limit *= 4 {
		out, err := attempt(dst, src, size, min(limit, size))
		if err == nil {
			return out, checkSize(len(out)-len(dst), size)
		}
		if limit >= size || !errors.Is(err, errTooLong) {
			return nil, err
		}
	}
}

// readAtMost appends all of r, or returns errTooLong if that is more than limit bytes. Reading up to the end makes r
// compare its checksum.
func (c *Coder) readAtMost(dst []byte, r io.Reader, limit int) ([]byte, error) {
	dst = slices.Grow(dst, limit)
	end := len(dst) + limit
	for {
		room := dst[len(dst):end]
		if len(room) == 0 {
			room = c.excess[:]
		}
		n, err := r.Read(room)
		if len(dst)+n > end {
			return nil, errTooLong
		}
		dst = dst[:len(dst)+n]
		if err == io.EOF {
			return dst, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// appender is an io.Writer that appends to a slice.
type appender struct{ buf []byte }

func (a *appender) Write(p []byte) (int, error) {
	a.buf = append(a.buf, p...)
	return len(p), nil
}

// writeAndClose sends src through w, which writes to a, and returns what a then holds.
func (a *appender) writeAndClose(w io.WriteCloser, src []byte) ([]byte, error) {
	_, err := w.Write(src)
	err = errors.Join(err, w.Close())
	out := a.buf
	a.buf = nil
	return out, err
}

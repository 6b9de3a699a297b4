package vfs

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// maxBuffers is how many buffers one call of writev takes.
const maxBuffers = 1024

// writeAll uses writev, which may stop anywhere. The buffer at which it stops is finished by Write,
// which goes on until it is done or has an error to report, so every round makes progress.
func (f osFile) writeAll(buffers [][]byte) error {
	for len(buffers) > 0 {
		n, err := unix.Writev(int(f.Fd()), buffers[:min(len(buffers), maxBuffers)])
		if err != nil && !errors.Is(err, unix.EINTR) {
			return &fs.PathError{Op: "write", Path: f.Name(), Err: err}
		}
		n = max(n, 0) // an interrupted call returns -1
		for len(buffers) > 0 && n >= len(buffers[0]) {
			n -= len(buffers[0])
			buffers = buffers[1:]
		}
		if len(buffers) > 0 {
			if _, err := f.Write(buffers[0][n:]); err != nil {
				return err
			}
			buffers = buffers[1:]
		}
	}
	return nil
}

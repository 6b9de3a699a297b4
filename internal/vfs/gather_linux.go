package vfs

import (
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// maxPieces is how many one call takes.
const maxPieces = 1024

func (f osFile) writeAll(pieces [][]byte) error {
	for len(pieces) > 0 {
		n, err := unix.Writev(int(f.Fd()), pieces[:min(len(pieces), maxPieces)])
		if err != nil && !errors.Is(err, unix.EINTR) {
			return &fs.PathError{Op: "write", Path: f.Name(), Err: err}
		}
		for n = max(n, 0); len(pieces) > 0 && n >= len(pieces[0]); pieces = pieces[1:] {
			n -= len(pieces[0])
		}
		if len(pieces) > 0 {
			if _, err := f.Write(pieces[0][n:]); err != nil {
				return err
			}
			pieces = pieces[1:]
		}
	}
	return nil
}

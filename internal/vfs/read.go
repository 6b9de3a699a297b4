package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// ErrNotRegular says that a name leads to a folder, a pipe or a device.
var ErrNotRegular = errors.New("not a regular file")

// OpenRegular opens a file for reading. It refuses anything else, since opening a pipe waits for ever.
func OpenRegular(name string) (*os.File, error) {
	info, err := os.Stat(name)
	if err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "read", Path: name, Err: ErrNotRegular}
	}
	return os.Open(name)
}

// ReadRegular returns all that a regular file holds.
func ReadRegular(name string) ([]byte, error) {
	f, err := OpenRegular(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(f)
}

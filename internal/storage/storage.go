// Package storage is the one way to name, list and read inputs. A path is that of a local file, or s3://bucket/key.
// The functions are those of the packages os and path/filepath. Of the latter, Base, Ext, Rel and Split suit both kinds of path as they are.
package storage

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A File is open for reading. ReadAt is safe for concurrent use.
type File interface {
	io.ReadSeekCloser
	io.ReaderAt
	// Name returns the path that it was opened by.
	Name() string
	Stat() (fs.FileInfo, error)
}

// ErrNotRegular says that a name leads to a folder, a pipe or a device.
var ErrNotRegular = errors.New("not a regular file")

// Stat is os.Stat.
func Stat(name string) (fs.FileInfo, error) { return os.Stat(name) }

// Lstat is os.Lstat.
func Lstat(name string) (fs.FileInfo, error) { return os.Lstat(name) }

// SameFile is os.SameFile.
func SameFile(a, b fs.FileInfo) bool { return os.SameFile(a, b) }

// ReadDir is os.ReadDir.
func ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }

// WalkDir is filepath.WalkDir.
func WalkDir(root string, visit fs.WalkDirFunc) error { return filepath.WalkDir(root, visit) }

// Open opens a file for reading. It refuses anything else, since opening a pipe waits for ever.
func Open(name string) (File, error) {
	file, err := openLocal(name)
	if err != nil {
		return nil, err
	}
	return file, nil
}

func openLocal(name string) (*os.File, error) {
	info, err := os.Stat(name)
	if err == nil && !info.Mode().IsRegular() {
		return nil, &fs.PathError{Op: "read", Path: name, Err: ErrNotRegular}
	}
	return os.Open(name)
}

// ReadFile returns all that a regular file holds.
func ReadFile(name string) ([]byte, error) {
	file, err := openLocal(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

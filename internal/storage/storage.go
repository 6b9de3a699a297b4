// Package storage is the one way to name, list and read inputs. A path is that of a local file, or s3://bucket/key.
// The functions are those of the packages os and path/filepath. Of the latter, Base, Ext, Rel and Split suit both kinds of path as they are.
//
// A request to a store takes a thousand times as long as one to a disk, and callers need not know:
//
//	Stat, ReadDir ─► listings, each made once ──────────────────────────────────► store
//	ReadAt ────────► the spool: temporary files with what has been downloaded ──► store, in large ranges and ahead of the reader
package storage

import (
	"bytes"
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
func Stat(name string) (fs.FileInfo, error) {
	if !IsURL(name) {
		return os.Stat(name)
	}
	info, err := current.Load().stat(nameOf(name))
	if err != nil {
		return nil, err
	}
	return info, nil
}

// Lstat is os.Lstat.
func Lstat(name string) (fs.FileInfo, error) {
	if IsURL(name) {
		return Stat(name)
	}
	return os.Lstat(name)
}

// SameFile is os.SameFile. Two versions of an object are not the same.
func SameFile(a, b fs.FileInfo) bool {
	one, isObject := a.(*objectInfo)
	other, isAlsoObject := b.(*objectInfo)
	if isObject && isAlsoObject {
		return one.version() == other.version()
	}
	return os.SameFile(a, b)
}

// ReadDir is os.ReadDir.
func ReadDir(name string) ([]fs.DirEntry, error) {
	if IsURL(name) {
		return current.Load().readDir(nameOf(name))
	}
	return os.ReadDir(name)
}

// EachEntry is ReadDir in any order, without holding them all.
func EachEntry(name string, visit func(fs.DirEntry)) error {
	if IsURL(name) {
		entries, err := ReadDir(name)
		for _, entry := range entries {
			visit(entry)
		}
		return err
	}
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	for {
		entries, err := dir.ReadDir(1024)
		for _, entry := range entries {
			visit(entry)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// WalkDir is filepath.WalkDir.
func WalkDir(root string, visit fs.WalkDirFunc) error {
	if !IsURL(root) {
		return filepath.WalkDir(root, visit)
	}
	return fs.WalkDir(folderFS(root), ".", func(name string, entry fs.DirEntry, err error) error { return visit(Join(root, name), entry, err) })
}

// A folderFS is the file system below a path.
type folderFS string

func (root folderFS) Open(name string) (fs.File, error)     { return Open(Join(string(root), name)) }
func (root folderFS) Stat(name string) (fs.FileInfo, error) { return Stat(Join(string(root), name)) }
func (root folderFS) ReadDir(name string) ([]fs.DirEntry, error) {
	return ReadDir(Join(string(root), name))
}

// Open opens a file for reading. It refuses anything else, since opening a pipe waits for ever.
func Open(name string) (File, error) {
	if IsURL(name) {
		return current.Load().open(name)
	}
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
	file, err := Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var data bytes.Buffer
	if info, err := file.Stat(); err == nil {
		data.Grow(int(info.Size()) + bytes.MinRead)
	}
	_, err = data.ReadFrom(file)
	return data.Bytes(), err
}

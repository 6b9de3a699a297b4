// Package vfs is the seam through which every change to the file system passes, so that tests can
// fail any one of them.
package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// FS changes the file system.
type FS interface {
	// Create makes a file that must not exist yet.
	Create(name string) (File, error)
	// Append opens a file that Create made, at its end.
	Append(name string) (File, error)
	Mkdir(name string) error
	Rename(from, to string) error
	// Remove removes a file or an empty folder.
	Remove(name string) error
	// SyncDir makes the entries of a folder durable.
	SyncDir(name string) error
}

// A File is open for appending.
type File interface {
	io.WriteCloser
	// StartSync asks the disk to begin on these bytes without waiting, so that Sync has little left.
	StartSync(offset, length int64)
	Sync() error
}

// OS is the real file system.
type OS struct{}

type osFile struct{ *os.File }

func open(name string, flag int) (File, error) {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_APPEND|flag, 0o666)
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

func (OS) Create(name string) (File, error) { return open(name, os.O_CREATE|os.O_EXCL) }
func (OS) Append(name string) (File, error) { return open(name, 0) }
func (OS) Mkdir(name string) error          { return os.Mkdir(name, 0o777) }
func (OS) Rename(from, to string) error     { return os.Rename(from, to) }
func (OS) Remove(name string) error         { return os.Remove(name) }

// Scratch is the real file system for files that need not outlast the process, and so are never synced.
type Scratch struct{ OS }

type scratchFile struct{ osFile }

func (scratchFile) StartSync(_, _ int64) {}
func (scratchFile) Sync() error          { return nil }

func unsynced(f File, err error) (File, error) {
	if err != nil {
		return nil, err
	}
	return scratchFile{f.(osFile)}, nil
}

func (s Scratch) Create(name string) (File, error) { return unsynced(s.OS.Create(name)) }
func (s Scratch) Append(name string) (File, error) { return unsynced(s.OS.Append(name)) }

// Replace durably gives name these contents, all at once, by way of the file temp.
func Replace(fsys FS, name, temp string, data []byte) error {
	return ReplaceWith(fsys, name, temp, Bytes(data).Write)
}

// Bytes are contents that are already in memory.
type Bytes []byte

func (b Bytes) Write(to io.Writer) error {
	_, err := to.Write(b)
	return err
}

// ReplaceWith is Replace for contents that a function writes.
func ReplaceWith(fsys FS, name, temp string, write func(io.Writer) error) error {
	if err := RemoveIfPresent(fsys, temp); err != nil {
		return err
	}
	f, err := fsys.Create(temp)
	if err != nil {
		return err
	}
	if err = write(f); err == nil {
		err = f.Sync()
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	if err := fsys.Rename(temp, name); err != nil {
		return err
	}
	return fsys.SyncDir(filepath.Dir(name))
}

// RemoveIfPresent is Remove, for which a missing file is no error.
func RemoveIfPresent(fsys FS, name string) error {
	if err := fsys.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// MkdirAll makes a folder and its parents. It returns those that it made, outermost first.
func MkdirAll(fsys FS, name string) ([]string, error) {
	_, err := os.Stat(name)
	missing := errors.Is(err, fs.ErrNotExist)
	parent := filepath.Dir(name)
	if !missing || parent == name {
		return nil, err
	}
	made, err := MkdirAll(fsys, parent)
	if err != nil {
		return made, err
	}
	err = fsys.Mkdir(name)
	if errors.Is(err, fs.ErrExist) {
		return made, nil // another process has made it meanwhile
	}
	if err != nil {
		return made, err
	}
	return append(made, name), nil
}

// ErrLocked says that another process holds a folder.
var ErrLocked = errors.New("locked by another process")

// Package vfstest lets tests watch and fail changes to the real file system.
package vfstest

import (
	"io/fs"
	"sync"

	"tsload/internal/vfs"
)

// An Op is one change. Its kind is create, append, write, sync, close, mkdir, rename, remove or syncdir.
type Op struct {
	Kind, Name string
	To         string // of a rename
	Size       int    // of a write
}

// An FS passes changes on to the real file system, except syncs, which only cost time in a test.
type FS struct {
	// Before, if not nil, is called for one change at a time, and fails it by returning an error.
	// A failed write stores half of its bytes.
	Before func(Op) error
	mu     sync.Mutex
}

func (f *FS) do(op Op, change func() error) error {
	if f.Before == nil {
		return change()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.Before(op); err != nil {
		return &fs.PathError{Op: op.Kind, Path: op.Name, Err: err}
	}
	return change()
}

func nothing() error { return nil }

func (f *FS) open(kind, name string, open func(string) (vfs.File, error)) (opened vfs.File, err error) {
	err = f.do(Op{Kind: kind, Name: name}, func() error {
		opened, err = open(name)
		return err
	})
	if err != nil {
		return nil, err
	}
	return &file{real: opened, fs: f, name: name}, nil
}

func (f *FS) Create(name string) (vfs.File, error) { return f.open("create", name, vfs.OS{}.Create) }
func (f *FS) Append(name string) (vfs.File, error) { return f.open("append", name, vfs.OS{}.Append) }
func (f *FS) SyncDir(name string) error            { return f.do(Op{Kind: "syncdir", Name: name}, nothing) }

func (f *FS) Mkdir(name string) error {
	return f.do(Op{Kind: "mkdir", Name: name}, func() error { return vfs.OS{}.Mkdir(name) })
}

func (f *FS) Rename(from, to string) error {
	return f.do(Op{Kind: "rename", Name: from, To: to}, func() error { return vfs.OS{}.Rename(from, to) })
}

func (f *FS) Remove(name string) error {
	return f.do(Op{Kind: "remove", Name: name}, func() error { return vfs.OS{}.Remove(name) })
}

type file struct {
	real vfs.File
	fs   *FS
	name string
}

func (f *file) StartSync(_, _ int64) {}
func (f *file) Sync() error          { return f.fs.do(Op{Kind: "sync", Name: f.name}, nothing) }

func (f *file) Write(p []byte) (int, error) {
	if err := f.fs.do(Op{Kind: "write", Name: f.name, Size: len(p)}, nothing); err != nil {
		n, _ := f.real.Write(p[:len(p)/2])
		return n, err
	}
	return f.real.Write(p)
}

func (f *file) Close() error {
	err := f.real.Close()
	return f.fs.do(Op{Kind: "close", Name: f.name}, func() error { return err })
}

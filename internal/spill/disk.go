package spill

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"tsload/internal/fault"
)

// PageSize is the unit in which disk space is handed out.
const PageSize = 256 << 10

var folder atomic.Value

// SetFolder names the one for all temporary files of the process. With "" that is the system's.
func SetFolder(name string) { folder.Store(name) }

// Folder returns the one for temporary files.
func Folder() string {
	name, _ := folder.Load().(string)
	return cmp.Or(name, os.TempDir())
}

// A Disk hands out pages of temporary files. Those that are given back go out again first, so what is
// merged takes the place of the runs that it is made from.
type Disk struct {
	// Purpose says in a message what they are for.
	Purpose string

	lock  sync.Mutex // guards the rest, and the size of each file
	files []*tempFile
	free  []page
}

// A File is temporary. It has no name, so that nothing is left if the process is killed.
type File struct {
	*os.File
	// named says that the system would not remove the file while it is open.
	named bool
}

// NewFile returns a file that is not divided into pages, and that the caller removes.
func (d *Disk) NewFile() (*File, error) {
	file, err := os.CreateTemp(Folder(), "tsload-spill-*")
	if err != nil {
		return nil, d.Failure("make", err)
	}
	return &File{File: file, named: os.Remove(file.Name()) != nil}, nil
}

// Remove closes the file, and gives back its space.
func (f *File) Remove() {
	f.Close()
	if f.named {
		os.Remove(f.Name())
	}
}

type tempFile struct {
	*File
	size int64
}

type page struct {
	file *tempFile
	at   int64
}

// take returns a free page, or else a new one in the caller's own file, which it makes if that is nil. Writers
// have a file each because a system lets only one at a time write to a file.
func (d *Disk) take(own **tempFile) (page, error) {
	d.lock.Lock()
	defer d.lock.Unlock()
	if n := len(d.free); n > 0 {
		p := d.free[n-1]
		d.free = d.free[:n-1]
		return p, nil
	}
	if *own == nil {
		file, err := d.NewFile()
		if err != nil {
			return page{}, err
		}
		*own = &tempFile{File: file}
		d.files = append(d.files, *own)
	}
	(*own).size += PageSize
	return page{*own, (*own).size - PageSize}, nil
}

func (d *Disk) giveBack(p page) {
	d.lock.Lock()
	defer d.lock.Unlock()
	d.free = append(d.free, p)
}

// NewScratch returns one that keeps that many bytes in memory.
func (d *Disk) NewScratch(inMemory int64) *Scratch { return &Scratch{disk: d, inMemory: inMemory} }

// Close frees all that it has handed out.
func (d *Disk) Close() { d.CloseAllBut(nil) }

// CloseAllBut closes the files in which a scratch, which may be nil, has no page. Nothing may be written afterwards.
func (d *Disk) CloseAllBut(s *Scratch) {
	var kept []page
	if s != nil {
		kept = s.pages
	}
	d.free = nil
	d.files = slices.DeleteFunc(d.files, func(f *tempFile) bool {
		if slices.ContainsFunc(kept, func(p page) bool { return p.file == f }) {
			return false
		}
		f.Remove()
		return true
	})
}

// An Error is the failure of a temporary file, which is no fault of the input in hand.
type Error struct{ fault *fault.Error }

func (e Error) Error() string { return e.fault.Error() }
func (e Error) Unwrap() error { return e.fault }

// Failure returns the Error of an action, which is a verb.
func (d *Disk) Failure(action string, err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return Error{fault.New(fault.IO, Folder(), "cannot %s a temporary file for %s: %v", action, d.Purpose, err).
		Advise("make room in this folder, or name another with --spill-dir")}
}

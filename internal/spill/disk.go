package spill

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"

	"tsload/internal/fault"
)

// PageSize is the unit in which disk space is handed out.
const PageSize = 256 << 10

// A Disk hands out pages of temporary files. Those that are given back go out again first, so what is
// merged takes the place of the runs that it is made from.
type Disk struct {
	// Dir takes the files. "" is the system's folder for those.
	Dir string
	// Purpose says in a message what they are for.
	Purpose string

	lock  sync.Mutex // guards the rest, and the size of each file
	files []*tempFile
	free  []page
}

type tempFile struct {
	*os.File
	size int64
	// named says that the system would not remove the file while it is open.
	named bool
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
		file, err := os.CreateTemp(d.Dir, "tsload-spill-*")
		if err != nil {
			return page{}, d.failure("make", err)
		}
		// Without a name, nothing is left if the process is killed.
		*own = &tempFile{File: file, named: os.Remove(file.Name()) != nil}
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
		f.Close()
		if f.named {
			os.Remove(f.Name())
		}
		return true
	})
}

// An Error is the failure of a temporary file, which is no fault of the input in hand.
type Error struct{ fault *fault.Error }

func (e Error) Error() string { return e.fault.Error() }
func (e Error) Unwrap() error { return e.fault }

func (d *Disk) failure(action string, err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return Error{fault.New(fault.IO, cmp.Or(d.Dir, os.TempDir()), "cannot %s a temporary file for %s: %v", action, d.Purpose, err).
		Advise("make room in this folder, or name another with --spill-dir")}
}

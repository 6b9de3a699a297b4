package recovery

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"

	"tsload/internal/fault"
)

// pageSize is the unit in which disk space is handed out.
const pageSize = 256 << 10

// A disk hands out pages of temporary files. Those that are given back go out again first, so the rebuilt
// files take the place of the runs that they are made from.
type disk struct {
	dir string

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
func (d *disk) take(own **tempFile) (page, error) {
	d.lock.Lock()
	defer d.lock.Unlock()
	if n := len(d.free); n > 0 {
		p := d.free[n-1]
		d.free = d.free[:n-1]
		return p, nil
	}
	if *own == nil {
		file, err := os.CreateTemp(d.dir, "tsload-spill-*")
		if err != nil {
			return page{}, d.failure("make", err)
		}
		// Without a name, nothing is left if the process is killed.
		*own = &tempFile{File: file, named: os.Remove(file.Name()) != nil}
		d.files = append(d.files, *own)
	}
	(*own).size += pageSize
	return page{*own, (*own).size - pageSize}, nil
}

func (d *disk) giveBack(p page) {
	d.lock.Lock()
	defer d.lock.Unlock()
	d.free = append(d.free, p)
}

// closeAllBut closes the files that have none of these pages. No page may be taken afterwards.
func (d *disk) closeAllBut(kept []page) {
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

// A spillError is the failure of a temporary file, which ends a whole recovery.
type spillError struct{ fault *fault.Error }

func (e spillError) Error() string { return e.fault.Error() }
func (e spillError) Unwrap() error { return e.fault }

func (d *disk) failure(action string, err error) error {
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return spillError{fault.New(fault.IO, cmp.Or(d.dir, os.TempDir()), "cannot %s a temporary file for the rows of the write-ahead log: %v", action, err).
		Advise("make room in this folder, or name another with --spill-dir")}
}

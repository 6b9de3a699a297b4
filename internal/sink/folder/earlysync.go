package folder

import (
	"errors"
	"sync"
	"sync/atomic"

	"tsload/internal/vfs"
)

// earlySyncSize is how much is written between two early syncs.
const earlySyncSize = 8 << 20

// An earlySync syncs some output now and then while the work goes on. StartSync gets data only as
// far as the device's cache; a real sync of any file empties that, so the last one finds little there.
type earlySync struct {
	written int64
	busy    atomic.Bool
	running sync.WaitGroup
	err     error
}

// note counts bytes that were written to a file.
func (e *earlySync) note(fsys vfs.FS, name string, size int64) {
	e.written += size
	if e.written < earlySyncSize || !e.busy.CompareAndSwap(false, true) {
		return
	}
	e.written = 0
	e.running.Go(func() {
		defer e.busy.Store(false)
		f, err := fsys.Append(name)
		if err == nil {
			err = errors.Join(f.Sync(), f.Close())
		}
		// The system reports a lost write only once, so this may be the only word of it.
		e.err = errors.Join(e.err, err)
	})
}

func (e *earlySync) wait() error {
	e.running.Wait()
	return e.err
}

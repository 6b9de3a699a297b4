package publish

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"tsload/internal/vfs"
)

// An output is first staged: written to a local file under a temporary name. For a bucket those files lie in a temporary
// folder, which holds one backlog that is being sent and one that is growing.

// WorkName returns the path for a temporary file. It is local, except in a dry run.
func (f *Folder) WorkName(name string) string {
	if f.bucket == nil || f.dryRun {
		return f.inWork(name)
	}
	return filepath.Join(f.bucket.staging.path, name)
}

// FS returns what to write the temporary files with.
func (f *Folder) FS() vfs.FS { return f.fs }

// NoteStaged counts the bytes of an output that is whole.
func (f *Folder) NoteStaged(size int64) {
	if f.bucket != nil {
		f.bucket.backlog.Add(size)
	}
}

// IsDue reports whether to publish now, for a caller that means to at a certain time. A bucket is due sooner if its backlog
// is full, and otherwise not while it is sending.
func (f *Folder) IsDue(at time.Time) bool {
	if f.bucket != nil && f.bucket.isBacklogFull() {
		return true
	}
	return time.Now().After(at) && f.sending.isIdle()
}

// Park takes a whole output that gets its path only at the end. Once a bucket's backlog is full, such outputs are
// uploaded to the work folder, from which the store later copies them.
func (f *Folder) Park(o File, size int64) error {
	b := f.bucket
	if b == nil {
		return nil
	}
	f.NoteStaged(size)
	b.toPark = append(b.toPark, o)
	if !b.isBacklogFull() {
		return nil
	}
	if err := f.Wait(); err != nil {
		return err
	}
	outputs := b.toPark
	b.toPark = nil
	b.startBacklog(0)
	f.sending.start(func() error { return b.park(outputs) })
	return nil
}

// Discard removes a temporary file that will not be published.
func (f *Folder) Discard(temp string) error {
	if f.bucket == nil {
		return f.fs.Remove(temp)
	}
	if err := f.Wait(); err != nil {
		return err
	}
	f.bucket.toPark = slices.DeleteFunc(f.bucket.toPark, func(o File) bool { return o.Temp == temp })
	// One that is parked goes with the work folder.
	return vfs.RemoveIfPresent(f.fs, temp)
}

// Sync makes temporary files durable, several at a time, which lets the file system commit them together.
func (f *Folder) Sync(outputs []File) error {
	if f.bucket != nil {
		return nil
	}
	return each(outputs, MaxSyncs, func(_ int, o File) error {
		file, err := f.fs.Append(o.Temp)
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	})
}

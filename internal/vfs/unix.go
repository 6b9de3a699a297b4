//go:build unix

package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// openFolder refuses anything but a folder. A plain open of a FIFO would wait for a writer.
func openFolder(name string) (*os.File, error) {
	return os.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY, 0)
}

func (OS) SyncDir(name string) error {
	dir, err := openFolder(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	// Some network file systems cannot sync a folder, and have no need to.
	err = dir.Sync()
	if errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// Lock takes a folder for this process until the result is closed or the process ends. It locks
// the folder itself, which leaves no file behind.
func Lock(name string) (io.Closer, error) {
	dir, err := openFolder(name)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(dir.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		dir.Close()
		if errors.Is(err, unix.EWOULDBLOCK) {
			return nil, ErrLocked
		}
		return nil, &fs.PathError{Op: "lock", Path: name, Err: err}
	}
	// The last holder may have removed the folder between the open and the lock.
	locked, _ := dir.Stat()
	current, err := os.Stat(name)
	if err != nil || !os.SameFile(locked, current) {
		dir.Close()
		return nil, ErrLocked
	}
	return dir, nil
}

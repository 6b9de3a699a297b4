//go:build windows

package vfs

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// SyncDir does nothing: Windows has no call for it, and NTFS journals renames in order.
func (OS) SyncDir(string) error { return nil }

// Lock takes a folder for this process until the result is closed or the process ends, through a
// file that nobody else can open and that Windows then deletes.
func Lock(name string) (io.Closer, error) {
	path := filepath.Join(name, ".tsload-lock")
	wide, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, &fs.PathError{Op: "lock", Path: name, Err: err}
	}
	handle, err := windows.CreateFile(wide, windows.GENERIC_WRITE, 0, nil, windows.OPEN_ALWAYS, windows.FILE_FLAG_DELETE_ON_CLOSE, 0)
	if errors.Is(err, windows.ERROR_SHARING_VIOLATION) {
		return nil, ErrLocked
	}
	if err != nil {
		return nil, &fs.PathError{Op: "lock", Path: name, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

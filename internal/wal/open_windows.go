package wal

import (
	"io/fs"
	"os"
	"syscall"

	"tsload/internal/storage"
)

// openShared opens a file for reading, and leaves the server free to rename or delete it, which os.Open does not.
func openShared(path string) (storage.File, error) {
	if storage.IsURL(path) {
		return storage.Open(path)
	}
	const everything = syscall.FILE_SHARE_READ | syscall.FILE_SHARE_WRITE | syscall.FILE_SHARE_DELETE
	name, err := syscall.UTF16PtrFromString(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	h, err := syscall.CreateFile(name, syscall.GENERIC_READ, everything, nil, syscall.OPEN_EXISTING, syscall.FILE_ATTRIBUTE_NORMAL, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(h), path), nil
}

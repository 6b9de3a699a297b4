//go:build !windows

package wal

import "tsload/internal/storage"

// openShared opens a file for reading, and leaves the server free to rename or delete it.
func openShared(path string) (storage.File, error) { return storage.Open(path) }

//go:build !windows

package wal

import (
	"os"

	"tsload/internal/vfs"
)

// openShared opens a file for reading, and leaves the server free to rename or delete it.
func openShared(path string) (*os.File, error) { return vfs.OpenRegular(path) }

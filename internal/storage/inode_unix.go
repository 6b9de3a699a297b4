//go:build unix

package storage

import (
	"io/fs"
	"syscall"
)

func inodeOf(info fs.FileInfo) (inode any, known bool) {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok {
		return nil, false
	}
	return [2]uint64{uint64(stat.Dev), stat.Ino}, true //nolint:unconvert // it is signed on some systems
}

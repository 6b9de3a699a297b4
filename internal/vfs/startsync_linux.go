package vfs

import "golang.org/x/sys/unix"

func (f osFile) StartSync(offset, length int64) {
	// Without a wait flag this call consumes no write error, so Sync still reports it.
	_ = unix.SyncFileRange(int(f.Fd()), offset, length, unix.SYNC_FILE_RANGE_WRITE)
}

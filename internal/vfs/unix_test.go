//go:build unix

package vfs_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"tsload/internal/vfs"
)

func TestAFIFOIsRefusedAsAFolder(t *testing.T) {
	name := filepath.Join(t.TempDir(), "fifo")
	require.NoError(t, unix.Mkfifo(name, 0o600))
	// With a writer, opening the FIFO would succeed instead of waiting, so a failure here is not a hang.
	writer, err := os.OpenFile(name, os.O_RDWR, 0)
	require.NoError(t, err)
	defer writer.Close()

	_, err = vfs.Lock(name)
	require.ErrorIs(t, err, unix.ENOTDIR)
	require.ErrorIs(t, vfs.OS{}.SyncDir(name), unix.ENOTDIR)
}

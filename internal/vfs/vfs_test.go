package vfs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/vfs"
	"tsload/internal/vfs/vfstest"
)

func TestReplaceLeavesTheOldContentsOrTheNew(t *testing.T) {
	dir := t.TempDir()
	name, temp := filepath.Join(dir, "file"), filepath.Join(dir, "temp")
	require.NoError(t, vfs.Replace(vfs.OS{}, name, temp, []byte("old")))
	for _, step := range []string{"remove", "create", "write", "sync", "close", "rename", "syncdir"} {
		err := vfs.Replace(&vfstest.FS{Before: func(op vfstest.Op) error {
			if op.Kind == step {
				return syscall.EIO
			}
			return nil
		}}, name, temp, []byte("new"))
		require.ErrorIs(t, err, syscall.EIO, step)
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		require.Equal(t, map[bool]string{false: "old", true: "new"}[step == "syncdir"], string(data), step)
	}
}

func TestCreateNeverOverwrites(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(name, nil, 0o666))
	_, err := vfs.OS{}.Create(name)
	require.ErrorIs(t, err, fs.ErrExist)
}

func TestMkdirAllNamesWhatItMade(t *testing.T) {
	outer := filepath.Join(t.TempDir(), "a")
	inner := filepath.Join(outer, "b")
	for _, want := range [][]string{{outer, inner}, nil} {
		made, err := vfs.MkdirAll(vfs.OS{}, inner)
		require.NoError(t, err)
		require.Equal(t, want, made)
	}
}

func TestLockHasOneHolderAtATime(t *testing.T) {
	dir := t.TempDir()
	for range 2 {
		lock, err := vfs.Lock(dir)
		require.NoError(t, err)
		_, err = vfs.Lock(dir)
		require.ErrorIs(t, err, vfs.ErrLocked)
		require.NoError(t, lock.Close())
	}
}

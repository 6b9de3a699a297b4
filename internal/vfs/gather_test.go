package vfs

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWriteAllKeepsTheOrderOfMorePiecesThanOneCallTakes(t *testing.T) {
	name := filepath.Join(t.TempDir(), "file")
	f, err := OS{}.Create(name)
	require.NoError(t, err)
	var pieces [][]byte
	for i := range 2500 {
		pieces = append(pieces, bytes.Repeat([]byte{byte(i)}, i%7))
	}
	require.NoError(t, WriteAll(f, pieces))
	require.NoError(t, f.Close())
	got, err := os.ReadFile(name)
	require.NoError(t, err)
	require.Equal(t, bytes.Join(pieces, nil), got)
	require.Error(t, WriteAll(f, pieces), "the file is closed")
}

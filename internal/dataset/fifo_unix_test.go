//go:build unix

package dataset_test

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/dataset"
	"tsload/internal/fault"
)

// Opening a FIFO would wait for a writer.
func TestFIFOIsRefused(t *testing.T) {
	for name, want := range map[string]fault.Code{"in/pipe.tsfile": fault.BadUsage, "in/manifest.json": fault.Manifest} {
		inFolderWith(t, "in/a.tsfile")
		require.NoError(t, syscall.Mkfifo(name, 0o666))
		_, found := dataset.List([]string{"in"}).View()
		require.Equal(t, []fault.Code{want}, codesOf(found.Problems))
		require.ErrorContains(t, found.Problems[0], name+": not a regular file")
	}
}

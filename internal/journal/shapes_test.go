package journal

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/shape"
	"tsload/internal/vfs/vfstest"
)

// A later tsload must find a load in the folder where this one left it, and an earlier one must refuse only a shape's.
func TestFolderAndHeaderOfEachLoad(t *testing.T) {
	state := t.TempDir()
	north := shape.Spec{Renames: []string{"root.plant=root.north"}, From: "2024-03-04"}
	want := []Load{{Dir: state}, {Dir: filepath.Join(state, "shapes", "64e4c22342096a07e9a063e2afa8be30"), Shape: north}}
	for i, header := range []string{
		`{"header":{"format_version":2,"last_seq":0}}`,
		`{"header":{"format_version":3,"last_seq":0,"shape":{"from":"2024-03-04","rename":["root.plant=root.north"]}}}`,
	} {
		j, err := Open(&vfstest.FS{}, LoadOf(state, want[i].Shape))
		require.NoError(t, err)
		defer j.Close()
		written, err := os.ReadFile(filepath.Join(want[i].Dir, FileName))
		require.NoError(t, err)
		require.Equal(t, string(frame([]byte(header))), string(written))
	}
	loads, err := Loads(state)
	require.NoError(t, err)
	require.Equal(t, want, loads)

	require.NoError(t, os.WriteFile(filepath.Join(want[1].Dir, FileName), []byte("damaged\n"), 0o666))
	_, err = Loads(state)
	require.ErrorContains(t, err, "first record is damaged")
}

package source

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/storage"
	tt "tsload/internal/tsfile/tsfiletest"
)

func link(t *testing.T, target, name string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o777))
	if err := os.Symlink(target, name); err != nil {
		t.Skip("cannot make symbolic links: ", err)
	}
}

func TestOriginComesFromThePathInADataDirectory(t *testing.T) {
	for name, want := range map[string]*Origin{
		"/d/unsequence/root.db/3/-1/170-12-1-0.tsfile": {Database: "root.db", Space: "unsequence", Region: 3, Partition: -1, CreatedMS: new(int64(170)), Version: new(int64(12))},
		"/d/sequence/db/0/5/170-2-0.tsfile":            {Database: "db", Space: "sequence", Partition: 5, CreatedMS: new(int64(170)), Version: new(int64(2))},
		"/d/sequence/db/0/5/renamed.tsfile":            {Database: "db", Space: "sequence", Partition: 5},
		"/d/consequence/db/0/5/170-2-0-0.tsfile":       nil,
	} {
		got, _ := OriginOf(name)
		require.Equal(t, want, got, name)
	}
}

func TestDeletionFilesAreNeverPassedOver(t *testing.T) {
	t.Chdir(t.TempDir())
	tt.OneDevice(tt.SeriesChunk("s", []int64{1})).Write(t, "a.tsfile")
	link(t, "a.tsfile", "link.tsfile")
	realPath, err := storage.RealPath("link.tsfile")
	require.NoError(t, err)
	input := Input{Path: "link.tsfile", Real: realPath}

	tt.WriteFile(t, "a.tsfile.mods", []byte("\uFEFF\r\nDELETION,root.db.d.s,999,0,5\r\n"))
	s, err := Open(input)
	require.NoError(t, err)
	s.Close()
	require.Equal(t, 1, s.deletions.Len(), "those beside the target of a link")

	tt.WriteFile(t, "link.tsfile.mods", []byte("\nDELETION,root.db.d.s\n"))
	_, err = Open(input)
	require.Equal(t, fault.Deletions, fault.Of(err).Code)
	require.ErrorContains(t, err, "link.tsfile.mods: line 2")

	require.NoError(t, os.Remove("link.tsfile.mods"))
	link(t, "nowhere", "link.tsfile.mods2")
	_, err = Open(input)
	require.ErrorContains(t, err, "link.tsfile.mods2")
}

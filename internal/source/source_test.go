package source

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	tt "tsload/internal/tsfile/tsfiletest"
)

func link(t *testing.T, target, name string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o777))
	if err := os.Symlink(target, name); err != nil {
		t.Skip("cannot make symbolic links: ", err)
	}
}

func TestFindListsEachTsFileOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"in/b.tsfile", "in/b.tsfile.resource", "in/a/x.TSFILE", "in/out/0/b.tsfile", "disk/c.tsfile", "named.bin"} {
		tt.WriteFile(t, name, nil)
	}
	link(t, "../disk", "in/mounted")
	link(t, "..", "in/a/loop")
	link(t, "b.tsfile", "in/same.tsfile")
	inputs, problems := Find([]string{"in", "named.bin", "in/a", "in/b.tsfile"}, "in/out")
	require.Empty(t, problems)
	var found []string
	for _, in := range inputs {
		found = append(found, in.Folder+":"+filepath.ToSlash(in.Path))
	}
	require.Equal(t, []string{"a:in/a/x.TSFILE", ":in/b.tsfile", "mounted:in/mounted/c.tsfile", ":named.bin"}, found)
}

func TestFindReportsWhatHoldsNoInput(t *testing.T) {
	t.Chdir(t.TempDir())
	tt.WriteFile(t, "empty/notes.txt", nil)
	tt.WriteFile(t, "out/a.tsfile", nil)
	link(t, ".", "loop/self")
	link(t, "nowhere", "unmounted/disk")
	for name, want := range map[string]fault.Code{
		"empty": fault.NoInput, "loop": fault.NoInput, "unmounted": fault.IO, "absent": fault.BadUsage, "out": fault.BadUsage, os.DevNull: fault.BadUsage,
	} {
		inputs, problems := Find([]string{name}, "out")
		require.Empty(t, inputs, name)
		require.Len(t, problems, 1, name)
		require.Equal(t, want, problems[0].Code, name)
	}
}

func TestOriginComesFromThePathInADataDirectory(t *testing.T) {
	for name, want := range map[string]*source.Origin{
		"/d/unsequence/root.db/3/-1/170-12-1-0.tsfile": {Database: "root.db", Space: "unsequence", Region: 3, Partition: -1, CreatedMS: new(int64(170)), Version: new(int64(12))},
		"/d/sequence/db/0/5/170-2-0.tsfile":            {Database: "db", Space: "sequence", Partition: 5, CreatedMS: new(int64(170)), Version: new(int64(2))},
		"/d/sequence/db/0/5/renamed.tsfile":            {Database: "db", Space: "sequence", Partition: 5},
		"/d/consequence/db/0/5/170-2-0-0.tsfile":       nil,
	} {
		require.Equal(t, want, Input{Path: name, Real: name}.Origin(), name)
	}
}

func TestDeletionFilesAreNeverPassedOver(t *testing.T) {
	t.Chdir(t.TempDir())
	tt.OneDevice(tt.SeriesChunk("s", []int64{1})).Write(t, "a.tsfile")
	link(t, "a.tsfile", "link.tsfile")
	inputs, _ := Find([]string{"link.tsfile"})

	tt.WriteFile(t, "a.tsfile.mods", []byte("\uFEFF\r\nDELETION,root.db.d.s,999,0,5\r\n"))
	s, err := Open(inputs[0])
	require.NoError(t, err)
	s.Close()
	require.Equal(t, 1, s.DeletionRecords(), "those beside the target of a link")

	tt.WriteFile(t, "link.tsfile.mods", []byte("\nDELETION,root.db.d.s\n"))
	_, err = Open(inputs[0])
	require.Equal(t, fault.Deletions, fault.Of(err).Code)
	require.ErrorContains(t, err, "link.tsfile.mods: line 2")

	require.NoError(t, os.Remove("link.tsfile.mods"))
	link(t, "nowhere", "link.tsfile.mods2")
	_, err = Open(inputs[0])
	require.ErrorContains(t, err, "link.tsfile.mods2")
}

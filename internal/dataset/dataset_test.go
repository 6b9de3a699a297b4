package dataset_test

import (
	"math/big"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/source"
	tt "tsload/internal/tsfile/tsfiletest"
)

// inFolderWith makes empty files in a new working directory.
func inFolderWith(t *testing.T, names ...string) {
	t.Chdir(t.TempDir())
	for _, name := range names {
		tt.WriteFile(t, name, nil)
	}
}

func link(t *testing.T, target, name string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o777))
	if err := os.Symlink(target, name); err != nil {
		t.Skip("cannot make symbolic links: ", err)
	}
}

func pathsOf(files []*dataset.File) (paths []string) {
	for _, f := range files {
		paths = append(paths, filepath.ToSlash(f.Path))
	}
	return paths
}

func codesOf(list fault.List) (codes []fault.Code) {
	for _, e := range list {
		codes = append(codes, e.Code)
	}
	return codes
}

func TestListHasEachTsFileOnce(t *testing.T) {
	inFolderWith(t, "in/b.tsfile", "in/b.tsfile.resource", "in/a/x.TSFILE", "in/out/0/b.tsfile", "disk/c.tsfile", "named.bin")
	link(t, "../disk", "in/mounted")
	link(t, "..", "in/a/loop")
	link(t, "b.tsfile", "in/same.tsfile")
	data := dataset.List([]string{"in", "named.bin", "in/a", "in/b.tsfile"}, "in/out")
	require.Empty(t, data.Problems)
	require.Equal(t, []string{"in/a/x.TSFILE", "in/b.tsfile", "in/mounted/c.tsfile", "named.bin"}, pathsOf(data.Files))
	for i, folder := range []string{"a", "", "mounted", ""} {
		require.Equal(t, folder, data.Files[i].Folder)
	}
	require.Equal(t, 0, data.Files[2].Argument)
	require.Equal(t, 1, data.Files[3].Argument)
}

func TestListReportsWhatHoldsNoInput(t *testing.T) {
	inFolderWith(t, "empty/notes.txt", "out/a.tsfile")
	link(t, ".", "loop/self")
	link(t, "nowhere", "unmounted/disk")
	for name, want := range map[string]fault.Code{
		"empty": fault.NoInput, "loop": fault.NoInput, "unmounted": fault.IO, "absent": fault.BadUsage, "out": fault.BadUsage, os.DevNull: fault.BadUsage,
	} {
		data := dataset.List([]string{name}, "out")
		require.Empty(t, data.Files, name)
		require.Equal(t, []fault.Code{want}, codesOf(data.Problems), name)
	}
}

func TestOrderIsByRankAndThenAsNamed(t *testing.T) {
	want := []string{
		"z.tsfile", "a.tsfile",
		"loose/9-7-0-0.tsfile", "loose/10-1-0-0.tsfile",
		"data/sequence/root.db/1/0/500-9-0-0.tsfile", "data/sequence/root.db/1/0/400-10-0-0.tsfile",
		"data/unsequence/root.db/1/0/100-2-0-0.tsfile",
	}
	inFolderWith(t, want...)
	files := dataset.List([]string{"data/unsequence", "z.tsfile", "data", "loose", "a.tsfile"}).InOrder()
	require.Equal(t, want, pathsOf(files))
	require.Empty(t, files[3].Database)
	require.Equal(t, "root.db", files[4].Database)
}

func TestViewLeavesOutTheServersOwnDatabasesUnlessTheyAreNamed(t *testing.T) {
	const own, audit, users = "own/sequence/root.__system/1/0/1-1-0-0.tsfile", "own/sequence/__audit/1/0/1-1-0-0.tsfile", "data/sequence/root.db/1/0/1-1-0-0.tsfile"
	inFolderWith(t, own, audit, users)

	files, found := dataset.List([]string{"own", "data"}).View()
	require.Equal(t, []string{users}, pathsOf(files))
	require.Empty(t, found.Problems)
	require.NotEmpty(t, found.Warnings)

	files, found = dataset.List([]string{"own"}).View()
	require.Empty(t, files)
	require.Equal(t, []fault.Code{fault.NoInput}, codesOf(found.Problems))

	files, found = dataset.List([]string{"own/sequence/root.__system"}).View()
	require.Equal(t, []string{own}, pathsOf(files))
	require.Empty(t, found.Warnings)
}

// writeSplit makes "out" a split folder with one empty output of each source, and lets edit change its manifest.
func writeSplit(t *testing.T, edit func(*manifest.Manifest), names ...string) {
	m := &manifest.Manifest{Settings: partition.Default}
	for i, name := range names {
		output := manifest.Output{Path: "0/" + name, Partition: new(big.Int)}
		m.Sources = append(m.Sources, &manifest.Source{Name: name, Order: i + 1, Outputs: []manifest.Output{output}})
		tt.WriteFile(t, "out/"+output.Path, nil)
	}
	edit(m)
	data, err := m.Encode()
	require.NoError(t, err)
	tt.WriteFile(t, "out/manifest.json", data)
}

func TestOutputsStandInForTheirSources(t *testing.T) {
	inFolderWith(t, "before.tsfile", "after.tsfile")
	writeSplit(t, func(m *manifest.Manifest) {
		m.Sources[0].IoTDB = &source.Origin{Database: "root.db", Space: "sequence"}
		m.Sources[0].Rank = source.RankOf("", m.Sources[0].IoTDB)
	}, "server.tsfile", "z.tsfile", "a.tsfile")
	for _, path := range []string{"out", "out/0"} {
		files, found := dataset.List([]string{"before.tsfile", path, "after.tsfile"}).View()
		require.Empty(t, found.Problems)
		require.Equal(t, []string{"before.tsfile", "out/0/z.tsfile", "out/0/a.tsfile", "after.tsfile", "out/0/server.tsfile"}, pathsOf(files))
		require.Equal(t, "root.db", files[4].Database)
	}
}

func TestViewSaysWhatASplitFolderLacks(t *testing.T) {
	for name, test := range map[string]struct {
		edit func(*manifest.Manifest)
		want fault.Code
	}{
		"a source failed":  {func(m *manifest.Manifest) { m.Failed = []*manifest.Failure{{Path: "/data/b.tsfile"}} }, fault.Missing},
		"an output lost":   {func(*manifest.Manifest) { require.NoError(t, os.Remove("out/0/b.tsfile")) }, fault.Missing},
		"a file too many":  {func(m *manifest.Manifest) { m.Sources = m.Sources[:1] }, fault.Extra},
		"a split killed":   {func(*manifest.Manifest) { require.NoError(t, os.Mkdir("out/"+manifest.WorkFolder, 0o777)) }, fault.Unfinished},
		"a merge stopped":  {func(m *manifest.Manifest) { m.Merge = new(manifest.Merge) }, fault.Unfinished},
		"a wrong manifest": {func(m *manifest.Manifest) { m.Settings.IntervalMS = 0 }, fault.Manifest},
	} {
		inFolderWith(t)
		writeSplit(t, test.edit, "a.tsfile", "b.tsfile")
		_, found := dataset.List([]string{"out"}).View()
		require.Equal(t, []fault.Code{test.want}, codesOf(found.Problems), name)
	}
}

func TestListerSeesAManifestChange(t *testing.T) {
	inFolderWith(t)
	var lister dataset.Lister
	for _, names := range [][]string{{"b.tsfile"}, {"b.tsfile"}, {"b.tsfile", "a.tsfile"}} {
		writeSplit(t, func(*manifest.Manifest) {}, names...)
		files, found := lister.List([]string{"out"}).View()
		require.Empty(t, found.Problems)
		require.Len(t, files, len(names))
	}
}

func TestTableDatabaseIsNeverATreeDatabase(t *testing.T) {
	require.Equal(t, "named", dataset.TableDatabase("named", "own"))
	require.Equal(t, "own", dataset.TableDatabase("", "own"))
	require.Empty(t, dataset.TableDatabase("", "root.db"))
}

package split_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	tt "tsload/internal/tsfile/tsfiletest"
)

// valuesInOrder returns the first value of each file that a folder's dataset has, in the order of overwrites.
func valuesInOrder(t *testing.T, folder string) (values []int64) {
	for _, f := range dataset.List([]string{folder}).InOrder() {
		for _, points := range tt.Read(t, f.Path) {
			values = append(values, points[0].Bits)
		}
	}
	return values
}

func writeVersions(t *testing.T) (old, middle, newest string) {
	t.Chdir(t.TempDir())
	return valued(1, 1).Write(t, "old/x.tsfile"), valued(2, 1).Write(t, "middle/x.tsfile"), valued(3, 1).Write(t, "new/x.tsfile")
}

func TestFolderKeepsTheOrderOfItsSources(t *testing.T) {
	old, middle, newest := writeVersions(t)
	newCommand("forward", 1000, old, newest).run(t)
	require.Equal(t, []int64{1, 3}, valuesInOrder(t, "forward"))
	newCommand("backward", 1000, newest, old).run(t)
	require.Equal(t, []int64{3, 1}, valuesInOrder(t, "backward"))

	require.Equal(t, 2, newCommand("backward", 1000, old, newest).run(t).SourcesSkipped)
	require.Equal(t, []int64{1, 3}, valuesInOrder(t, "backward"), "the latest command decides")
	newCommand("forward", 1000, old, middle, newest).run(t)
	require.Equal(t, []int64{1, 2, 3}, valuesInOrder(t, "forward"))
	newCommand("forward", 1000, valued(4, 1).Write(t, "a.tsfile")).run(t)
	require.Equal(t, []int64{1, 2, 3, 4}, valuesInOrder(t, "forward"), "a source that is added by itself comes last")
}

func TestFailedSourceKeepsItsPlaceWhenItIsMended(t *testing.T) {
	for _, alone := range []bool{false, true} {
		old, middle, newest := writeVersions(t)
		tt.WriteFile(t, middle, nil)
		c := newCommand("out", 1000, old, middle, newest)
		require.Equal(t, 1, c.try(t.Context()).SourcesFailed)
		failed := c.manifest(t).Failed
		require.Len(t, failed, 1)
		require.Equal(t, "middle", filepath.Base(filepath.Dir(failed[0].Path)))
		require.Equal(t, 2, failed[0].Order)
		require.Equal(t, []fault.Code{fault.Missing}, codesOf(c.problemsAsInput()))

		valued(2, 1).Write(t, middle)
		if alone {
			c.paths = []string{middle}
		}
		require.Equal(t, 1, c.run(t).SourcesSplit)
		require.Empty(t, c.manifest(t).Failed)
		require.Equal(t, []int64{1, 2, 3}, valuesInOrder(t, "out"))
	}
}

func TestFailedSourceIsListedUntilTheUserGivesItUp(t *testing.T) {
	for _, byForce := range []bool{false, true} {
		old, middle, _ := writeVersions(t)
		tt.WriteFile(t, middle, nil)
		newCommand("out", 1000, old, middle).try(t.Context())
		c := newCommand("out", 1000, old)
		c.run(t)
		require.Len(t, c.manifest(t).Failed, 1)

		c.Force = byForce
		if !byForce {
			require.NoError(t, os.Remove(middle))
		}
		c.run(t)
		require.Empty(t, c.problemsAsInput())
	}
}

// The release before manifests kept an order wrote testdata/version1/out, at an interval of 1000, from
// old/x.tsfile and then new/x.tsfile. Only the paths in its manifest were edited.
func TestFolderOfManifestVersion1Resumes(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/version1")))
	t.Chdir(dir)
	c := newCommand("out", 1000, "old/x.tsfile", "new/x.tsfile")
	require.Equal(t, 1, c.manifest(t).FormatVersion)
	require.Equal(t, []int64{1, 1, 2, 2}, valuesInOrder(t, "out"))
	before := map[string]os.FileInfo{}
	for path := range c.manifest(t).Paths() {
		info, err := os.Stat(c.output(path))
		require.NoError(t, err)
		before[path] = info
	}

	report, _ := c.check(t)
	require.Equal(t, 2, report.SourcesSkipped)
	require.Empty(t, report.Written())
	for path, info := range before {
		now, err := os.Stat(c.output(path))
		require.NoError(t, err)
		require.True(t, os.SameFile(info, now) && info.ModTime().Equal(now.ModTime()), path)
	}

	c.paths = append(c.paths, valued(3, 1).Write(t, "a.tsfile"))
	require.Equal(t, 1, c.run(t).SourcesSplit)
	require.Equal(t, manifest.FormatVersion, c.manifest(t).FormatVersion)
	require.Equal(t, []int64{1, 1, 2, 2, 3}, valuesInOrder(t, "out"))
}

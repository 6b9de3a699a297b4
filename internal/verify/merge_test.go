package verify_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/split"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/verify"
)

func merge(t *testing.T, paths ...string) {
	require.Empty(t, runSplit(t, split.Options{Merge: true}, paths...).Problems)
}

// mergeSample leaves two sources in "in" and their merge in "out". The later is of V3, and has a deletion.
// The merge has the values 1, 20, null, 4 and 50 at the times 1 to 5.
func mergeSample(t *testing.T) {
	t.Chdir(t.TempDir())
	tt.OneDevice(rows([]int64{1, 2, 3, 4}, 1, 2, nil, 4)...).Write(t, "in/a.tsfile")
	later := tt.Group{Device: tt.Device("root.db.d"), Chunks: rows([]int64{1, 2, 4, 5}, nil, 20, 40, 50)}
	tt.File{Version: tsfile.V3, Groups: []tt.Group{later}}.Write(t, "in/b.tsfile")
	tt.WriteFile(t, "in/b.tsfile.mods", []byte("DELETION,root.db.d.v,9999,4,4\n"))
	merge(t, "in")
	report := run(t, withSource, "out")
	require.Empty(t, report.Problems)
	require.Equal(t, []int{1, 2, 4}, []int{report.Files, report.SourcesCompared, int(report.Points)})
	require.True(t, report.Merged)
}

// forgeUnit puts a sound file in the place of the first unit's output, with a manifest to match.
func forgeUnit(t *testing.T, f tt.File) {
	editManifest(t, func(m *manifest.Manifest) { replaceOutput(t, &m.Merge.Units[0].Outputs[0], f) })
	require.Empty(t, run(t, verify.Options{}, "out").Problems)
}

func TestForgedMergeIsCaught(t *testing.T) {
	times := []int64{1, 2, 3, 4, 5}
	right := rows(times, 1, 20, nil, 4, 50)
	mergeSample(t)
	forgeUnit(t, tt.OneDevice(right...))
	require.Empty(t, run(t, withSource, "out").Problems)

	otherDevice := tt.OneDevice(right...)
	otherDevice.Groups = append(otherDevice.Groups, tt.Group{Device: tt.Device("root.db", "e"), Chunks: rows([]int64{1}, 1)})
	for reason, f := range map[string]tt.File{
		"at time 2 the output has 2 (0x4000000000000000), but the source that wins, in/b.tsfile, has 20": tt.OneDevice(rows(times, 1, 2, nil, 4, 50)...),
		"at time 4 the output has 40 (0x4044000000000000), but the source that wins, in/a.tsfile, has 4": tt.OneDevice(rows(times, 1, 20, nil, 40, 50)...),
		"at time 1 the source has 1 (0x3ff0000000000000), but the outputs have nothing":                  tt.OneDevice(rows(times, nil, 20, nil, 4, 50)...),
		"at time 3 the output has 3 (0x4008000000000000), but the source has nothing":                    tt.OneDevice(rows(times, 1, 20, 3, 4, 50)...),
		"(time column): at time 3 the source has a row, but the outputs have nothing":                    tt.OneDevice(rows([]int64{1, 2, 4, 5}, 1, 20, 4, 50)...),
		"d.v: at time 5 the outputs have a second point":                                                 tt.OneDevice(slices.Concat(right, rows([]int64{5}, 50))...),
		"root.db.e.v: at time 1 the output has 1":                                                        otherDevice,
	} {
		forgeUnit(t, f)
		report := run(t, withSource, "out")
		requireOnly(t, report, fault.Different, "")
		require.ErrorContains(t, report.Problems[len(report.Problems)-1], filepath.FromSlash(reason))
	}

	editManifest(t, func(m *manifest.Manifest) { m.Merge.Units = nil })
	require.NoError(t, os.RemoveAll("out/0"))
	requireOnly(t, run(t, withSource, "out"), fault.Different, "the outputs have nothing")
}

func TestMergeNeedsAllItsSourcesUnchanged(t *testing.T) {
	mergeSample(t)
	for _, quick := range []bool{false, true} {
		report := run(t, verify.Options{Sources: []string{"in/b.tsfile"}, Quick: quick}, "out")
		requireOnly(t, report, fault.Extra, "a.tsfile, which is not among the sources given")
	}
	require.Empty(t, run(t, verify.Options{Sources: []string{"in/b.tsfile", "in/a.tsfile"}}, "out").Problems, "the manifest has the order")

	require.NoError(t, os.Remove("in/b.tsfile.mods"))
	report := run(t, withSource, "out")
	requireOnly(t, report, fault.Different, "b.tsfile: the file or its deletions are not those")
	require.Zero(t, report.SourcesCompared)
}

func TestIncompleteMergeFails(t *testing.T) {
	mergeSample(t)
	editManifest(t, func(m *manifest.Manifest) { m.Merge.Complete = false })
	requireOnly(t, run(t, verify.Options{}, "out"), fault.Unfinished, "running or was interrupted")
}

func tableFile(tag string, value int) tt.File {
	f := tt.File{Groups: []tt.Group{{Device: tt.Device("t", "x"), Chunks: rows([]int64{1}, value)}}}
	f.Schemas = []tsfile.TableSchema{{Name: "t", Columns: []tsfile.ColumnSchema{
		{Name: tag, Type: tsfile.String, Category: tsfile.Tag}, {Name: "v", Type: tsfile.Double, Category: tsfile.Field},
	}}}
	return f
}

func TestMergeOfADataDirectoryGoesByDatabaseAndRank(t *testing.T) {
	t.Chdir(t.TempDir())
	tableFile("k", 3).Write(t, "in/unsequence/one/1/0/1-1-0-0.tsfile")
	tableFile("k", 1).Write(t, "in/sequence/one/1/0/2-2-0-0.tsfile")
	tableFile("k", 2).Write(t, "in/sequence/two/2/0/1-1-0-0.tsfile")
	tt.OneDevice(rows([]int64{1}, 1)...).Write(t, "in/sequence/root.__system/3/0/1-1-0-0.tsfile")
	merge(t, "in")
	report := run(t, withSource, "out")
	require.Empty(t, report.Problems)
	require.Equal(t, 3, report.SourcesCompared)
	require.ErrorContains(t, report.Warnings[0], "left out, as root.__system")

	forgeUnit(t, tableFile("k", 1))
	requireOnly(t, run(t, withSource, "out"), fault.Different, "the output has 1")
	forgeUnit(t, tableFile("renamed", 3))
	requireOnly(t, run(t, withSource, "out"), fault.Different, `the table's tags are ["renamed"]`)
}

func TestMergesOfServersFoldersPass(t *testing.T) {
	folders, err := filepath.Glob(tt.Testdata("corpus/server/*/data"))
	require.NoError(t, err)
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		t.Chdir(t.TempDir())
		require.Empty(t, runSplit(t, split.Options{Merge: true, Settings: partition.Default}, folder).Problems, folder)
		report := run(t, verify.Options{Sources: []string{folder}}, "out")
		require.Empty(t, report.Problems, folder)
		require.Positive(t, report.SourcesCompared)
	}
}

func TestMergesOfRandomFilesPass(t *testing.T) {
	t.Chdir(t.TempDir())
	tt.Check(t, func(rt *rapid.T) {
		require.NoError(rt, os.RemoveAll("in"))
		require.NoError(rt, os.RemoveAll("out"))
		f := tt.Files(tt.Shape{Base: 950, Step: 3}).Draw(rt, "file")
		// Files must agree on their types, so each has some chunk groups of one file, in some order.
		for i := range rapid.IntRange(1, 4).Draw(rt, "files") {
			part := f
			part.Groups = rapid.Permutation(f.Groups).Draw(rt, "groups")[:rapid.IntRange(1, len(f.Groups)).Draw(rt, "kept")]
			name := part.Write(rt, fmt.Sprint("in/", i, ".tsfile"))
			from := rapid.Int64Range(850, 1100).Draw(rt, "deleted from")
			pattern := rapid.SampledFrom([]string{"root.**", "root.**.s4"}).Draw(rt, "deleted")
			tt.WriteFile(rt, name+".mods", fmt.Appendf(nil, "DELETION,%s,%d,%d,%d\n", pattern, math.MaxInt32, from, from+40))
		}
		require.Empty(rt, runSplit(t, split.Options{Merge: true}, "in").Problems)
		require.Empty(rt, run(t, withSource, "out").Problems)
	})
}

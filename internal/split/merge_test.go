package split_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/split"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/verify"
)

// newMerge returns a merge into "out", at an interval of 1000.
func newMerge(paths ...string) *command {
	c := newCommand("out", 1000, paths...)
	c.Merge = true
	return c
}

// valued returns a file whose series has one value at all its times.
func valued(value int, times ...int64) tt.File {
	f := series(times...)
	f.Groups[0].Chunks[0].Pages[0].Values = slices.Repeat([]any{value}, len(times))
	return f
}

// undecodable returns a file whose index is sound, and whose page is not.
func undecodable(times ...int64) tt.File {
	f := series(times...)
	f.Groups[0].Chunks[0].Pages[0].Body = []byte{0xFF, 0xFF, 0xFF}
	return f
}

// writeOverlapping fills "in", in a new working directory, with files that merge into overlappingValues.
func writeOverlapping(t *testing.T) {
	t.Chdir(t.TempDir())
	valued(1, 1, 2, 1001).Write(t, "in/a.tsfile")
	valued(2, 1001, 1002).Write(t, "in/b.tsfile")
	valued(3, 1002, 2001, 2002).Write(t, "in/c.tsfile")
	tt.WriteFile(t, "in/c.tsfile.mods", []byte("DELETION,root.db.d.s,9999,2002,2002\n"))
}

var overlappingValues = map[int64]int64{1: 1, 2: 1, 1001: 2, 1002: 3, 2001: 3}

func (c *command) mergedFiles(t require.TestingT) (names []string) {
	for _, o := range c.manifest(t).Outputs() {
		names = append(names, c.output(o.Path))
	}
	return names
}

// mergedValues returns the one series of a merge by time, and requires that no time comes twice.
func (c *command) mergedValues(t require.TestingT) map[int64]int64 {
	values := map[int64]int64{}
	for _, points := range tt.Read(t, c.mergedFiles(t)...) {
		for _, p := range points {
			require.NotContains(t, values, p.Time)
			values[p.Time] = p.Bits
		}
	}
	return values
}

// problemsAsInput returns what a command that is given the output folder would say of it.
func (c *command) problemsAsInput() fault.List {
	_, found := dataset.List([]string{c.Out}).View()
	return found.Problems
}

func writtenPaths(r *split.Report) []string {
	return slices.Sorted(maps.Keys(manifest.PathsOf(r.Written())))
}

func TestMergeWritesOneFileForEachUnitAndThenHasNothingToDo(t *testing.T) {
	writeOverlapping(t)
	sources := snapshot(t, "in")
	c := newMerge("in")
	report := c.run(t)
	require.Equal(t, []string{"0/tree.tsfile", "1/tree.tsfile", "2/tree.tsfile", "manifest.json"}, namesIn(t, "out"))
	require.Equal(t, overlappingValues, c.mergedValues(t))
	require.Equal(t, []int64{8, 1, 2, 5}, []int64{report.PointsRead, report.PointsDeleted, report.PointsOverwritten, report.Points})
	require.Equal(t, 3, report.SourcesSplit)
	require.Empty(t, report.Warnings)
	require.Empty(t, c.problemsAsInput())

	m := c.manifest(t)
	require.True(t, m.Merge.Complete)
	require.Len(t, m.Sources, 3)
	for i, s := range m.Sources {
		require.Equal(t, i+1, s.Order)
		require.Empty(t, s.Outputs)
	}
	outputs := snapshot(t, "out")
	for _, o := range m.Outputs() {
		require.Equal(t, outputs[o.Path], o.Checksum)
	}

	again := c.run(t)
	require.Equal(t, 3, again.SourcesSkipped)
	require.Empty(t, again.Written())
	require.Equal(t, outputs, snapshot(t, "out"))
	require.Equal(t, sources, snapshot(t, "in"))
}

func TestMergeOfADataDirectoryIsWhatIoTDBReturns(t *testing.T) {
	for _, name := range []string{
		"corpus/server/1.3-tree", "corpus/server/2.0-tree", "corpus/server/2.0-table",
		"deletions/tree-names", "deletions/tree-patterns", "deletions/table-rows", "deletions/table-columns",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCommand(t.TempDir(), day, tt.Testdata(name+"/data"))
			c.Merge = true
			report := c.run(t)
			model := tt.Read(t, c.mergedFiles(t)...)
			require.Equal(t, string(tt.ReadFile(t, tt.Testdata(name+"/expect.tsv"))), model.Merged().Digest())
			require.Equal(t, model.Merged().Points(), model.Points(), "no time twice")
			require.Equal(t, report.Points, model.Points())
			for _, u := range c.manifest(t).Units() {
				require.NotEmpty(t, u.Database)
				require.Equal(t, u.Database+"/"+u.Partition.String()+"/"+u.Model+".tsfile", u.OutputPath(0))
			}
			verified, err := verify.Run(t.Context(), c.mergedFiles(t), verify.Options{Pool: c.Pool})
			require.NoError(t, err)
			require.Empty(t, verified.Problems)
		})
	}
}

func TestMergeRedoesOnlyTheUnitsThatChanged(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*testing.T)
		force  bool
		redone []string
	}{
		"added first": {change: func(t *testing.T) { valued(9, 2, 3).Write(t, "in/0.tsfile") }, redone: []string{"0/tree.tsfile"}},
		"added last":  {change: func(t *testing.T) { valued(9, 2001, 3001).Write(t, "in/d.tsfile") }, redone: []string{"2/tree.tsfile", "3/tree.tsfile"}},
		"reordered":   {change: func(t *testing.T) { require.NoError(t, os.Rename("in/b.tsfile", "in/z.tsfile")) }, redone: []string{"1/tree.tsfile"}},
		"output lost": {change: func(t *testing.T) { require.NoError(t, os.Remove("out/2/tree.tsfile")) }, redone: []string{"2/tree.tsfile"}},
		"replaced":    {change: func(t *testing.T) { valued(9, 1001).Write(t, "in/b.tsfile") }, force: true, redone: []string{"1/tree.tsfile"}},
		"removed":     {change: func(t *testing.T) { require.NoError(t, os.Remove("in/a.tsfile")) }, force: true, redone: []string{"1/tree.tsfile"}},
		"deletions added": {
			change: func(t *testing.T) { tt.WriteFile(t, "in/a.tsfile.mods", []byte("DELETION,root.db.d.s,9999,0,5\n")) },
			force:  true, redone: []string{"1/tree.tsfile"},
		},
		"replaced, and an output altered": {
			change: func(t *testing.T) {
				valued(9, 1001).Write(t, "in/b.tsfile")
				tt.WriteFile(t, "out/0/tree.tsfile", []byte("altered"))
			},
			force: true, redone: []string{"0/tree.tsfile", "1/tree.tsfile"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			writeOverlapping(t)
			c := newMerge("in")
			c.run(t)
			test.change(t)
			if test.force {
				before := snapshot(t, "out")
				c.fail(t, fault.Exists, "has changed or is not among the sources")
				require.Equal(t, before, snapshot(t, "out"))
			}
			c.Force = test.force
			require.Equal(t, test.redone, writtenPaths(c.run(t)))
			requireSameAsFresh(t, c)
		})
	}
}

// requireSameAsFresh compares the folder with what the same command makes of a new one. The bytes of a
// unit may differ, since they depend on which others were read with it.
func requireSameAsFresh(t *testing.T, c *command) {
	fresh := *c
	fresh.Out = filepath.Join(t.TempDir(), "fresh")
	fresh.try(t.Context())
	require.Equal(t, namesIn(t, fresh.Out), namesIn(t, c.Out))
	want, got := fresh.manifest(t), c.manifest(t)
	require.Equal(t, want.Sources, got.Sources)
	require.Equal(t, want.Failed, got.Failed)
	require.Len(t, got.Units(), len(want.Units()))
	for path := range want.Paths() {
		require.Equal(t, tt.Read(t, fresh.output(path)), tt.Read(t, c.output(path)), path)
	}
}

func TestMergeWithForceAndTheSameSourcesRedoesEverything(t *testing.T) {
	writeOverlapping(t)
	c := newMerge("in")
	c.run(t)
	outputs := snapshot(t, "out")
	tt.WriteFile(t, "out/0/tree.tsfile", []byte("altered"))
	c.fail(t, fault.Altered, "has changed since")
	c.Force = true
	require.Len(t, c.run(t).Written(), 3)
	require.Equal(t, outputs, snapshot(t, "out"))
}

// A device belongs to the database that any source names, so one source can move the data of another.
func TestMergeFollowsDevicesIntoAnotherDatabase(t *testing.T) {
	t.Chdir(t.TempDir())
	loose := valued(1, 1)
	loose.Groups = append(loose.Groups, tt.Group{Device: tt.Device("root.other", "d"), Chunks: []tt.Chunk{tt.SeriesChunk("s", []int64{2})}})
	loose.Write(t, "in/loose.tsfile")
	c := newMerge("in")
	c.run(t)

	const inDataDirectory = "in/sequence/root.db/1/5/1-1-0-0.tsfile"
	valued(2, 5000).Write(t, inDataDirectory)
	c.run(t)
	require.Equal(t, []string{"0/tree.tsfile", "manifest.json", "root.db/0/tree.tsfile", "root.db/5/tree.tsfile"}, namesIn(t, "out"))
	require.Equal(t, map[int64]int64{1: 1, 2: 3, 5000: 2}, c.mergedValues(t))

	require.NoError(t, os.Rename(inDataDirectory, "in/moved.tsfile"))
	c.run(t)
	require.Equal(t, map[int64]int64{1: 1, 2: 3, 5000: 2}, c.mergedValues(t))
	requireSameAsFresh(t, c)
}

func TestMergeNamesABadSourceAndGoesOnUntilItIsMended(t *testing.T) {
	for name, bad := range map[string][]byte{
		"empty":       nil,
		"cut short":   series(1001).Bytes()[:40],
		"undecodable": undecodable(1001, 1002).Bytes(),
	} {
		t.Run(name, func(t *testing.T) {
			writeOverlapping(t)
			good := tt.ReadFile(t, "in/b.tsfile")
			tt.WriteFile(t, "in/b.tsfile", bad)
			c := newMerge("in")
			for range 2 {
				report := c.try(t.Context())
				require.Len(t, report.Problems, 1)
				require.Equal(t, "b.tsfile", filepath.Base(report.Problems[0].File))
				require.Equal(t, split.Failed, report.Sources[1].Status)
				require.Equal(t, map[int64]int64{1: 1, 2: 1, 1001: 1, 1002: 3, 2001: 3}, c.mergedValues(t))
				failed := c.manifest(t).Failed
				require.Len(t, failed, 1)
				require.Equal(t, 2, failed[0].Order)
				require.Equal(t, []fault.Code{fault.Missing}, codesOf(c.problemsAsInput()))
			}

			tt.WriteFile(t, "in/b.tsfile", good)
			require.Equal(t, []string{"1/tree.tsfile"}, writtenPaths(c.run(t)))
			require.Equal(t, overlappingValues, c.mergedValues(t))
			requireSameAsFresh(t, c)
		})
	}
}

func TestMergeDropsAllOfASourceThatTurnsOutBadLate(t *testing.T) {
	t.Chdir(t.TempDir())
	bad := undecodable(1, 2)
	bad.Groups[0].Device = tt.Device("root.z", "d")
	bad.Groups = append(bad.Groups, valued(9, 1, 7000).Groups[0])
	bad.Write(t, "in/sequence/root.z/1/0/1-1-0-0.tsfile")
	valued(1, 1).Write(t, "in/sequence/root.db/1/0/1-0-0-0.tsfile")
	overlapping := valued(2, 2)
	overlapping.Groups[0].Device = bad.Groups[0].Device
	overlapping.Write(t, "in/sequence/root.z/1/0/1-2-0-0.tsfile")

	c := newMerge("in")
	report := c.try(t.Context())
	require.Equal(t, []split.Status{split.Done, split.Failed, split.Done}, statusesOf(report))
	require.Equal(t, map[int64]int64{1: 1, 2: 2}, c.mergedValues(t))
	require.Equal(t, []string{"manifest.json", "root.db/0/tree.tsfile", "root.z/0/tree.tsfile"}, namesIn(t, "out"))
	require.EqualValues(t, 2, report.PointsRead)
}

func TestMergeKeepsTheDataOfASourceThatWentBad(t *testing.T) {
	writeOverlapping(t)
	c := newMerge("in")
	c.run(t)
	outputs := snapshot(t, "out")
	tt.WriteFile(t, "in/b.tsfile", nil)
	for _, c.Force = range []bool{false, true} {
		require.Contains(t, codesOf(c.try(t.Context()).Problems), fault.Exists)
		require.Equal(t, outputs, snapshot(t, "out"))
	}
}

func TestMergeOfOnlyBadSourcesMakesNoFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	undecodable(1, 1001).Write(t, "in/a.tsfile")
	tt.WriteFile(t, "in/b.tsfile", nil)
	require.Equal(t, 2, newMerge("in").try(t.Context()).SourcesFailed)
	require.NoDirExists(t, "out")
}

func TestMergeRefusesTheLaterOfTwoSourcesThatDisagree(t *testing.T) {
	ofDoubles := valued(2, 5000)
	ofDoubles.Groups[0].Chunks[0].Type = tsfile.Double
	for reason, later := range map[string]tt.File{
		"the series is DOUBLE here, and INT64 in z.tsfile":        ofDoubles,
		"the device is aligned here, and not aligned in z.tsfile": tt.OneDevice(tt.TimeChunk([]int64{1}), tt.ValueChunk("s", tsfile.Int64, []any{2})),
	} {
		t.Chdir(t.TempDir())
		c := newMerge(valued(1, 1).Write(t, "z.tsfile"), later.Write(t, "a.tsfile"))
		require.Equal(t, "a.tsfile", c.fail(t, fault.Schema, reason).File)
		require.Equal(t, map[int64]int64{1: 1}, c.mergedValues(t))
	}
}

func TestMergeWarnsOnlyWhenSeparateInputsGiveOtherValues(t *testing.T) {
	t.Chdir(t.TempDir())
	older, newer := valued(1, 1, 2, 3).Write(t, "in/older.tsfile"), valued(2, 2, 3, 4).Write(t, "in/the-newer.tsfile")
	for _, test := range []struct {
		paths     []string
		conflicts int64
	}{
		{[]string{"in"}, 0},
		{[]string{older, valued(1, 2, 3, 4).Write(t, "same.tsfile")}, 0},
		{[]string{older, newer}, 2},
	} {
		c := newMerge(test.paths...)
		c.Out = t.TempDir()
		report := c.run(t)
		require.EqualValues(t, 2, report.PointsOverwritten)
		require.Equal(t, test.conflicts, report.PointsConflicting)
		if test.conflicts == 0 {
			require.Empty(t, report.Warnings)
			continue
		}
		require.Equal(t, []fault.Code{fault.Overwritten}, codesOf(report.Warnings))
		require.Equal(t, older, report.Warnings[0].File)
		require.ErrorContains(t, report.Warnings[0], "at 2 points; at time 2 this one loses to "+newer)
	}
}

func TestMergeDryRunPlansWhatTheRunWillDo(t *testing.T) {
	writeOverlapping(t)
	for _, added := range []string{"in/d.tsfile", "in/e.tsfile"} {
		valued(len(added), 2).Write(t, added)
		before := snapshot(t, ".")
		dry := newMerge("in")
		dry.DryRun = true
		plan := dry.run(t)
		require.Equal(t, before, snapshot(t, "."))
		require.NotEmpty(t, plan.Written())
		plan.DryRun = false
		require.Equal(t, newMerge("in").run(t), plan)
	}
}

func TestSwitchBetweenPlainAndMergedNeedsForce(t *testing.T) {
	writeOverlapping(t)
	c := newMerge("in")
	c.run(t)
	for _, held := range []string{"the folder holds a merged split", "the folder holds a split"} {
		before := snapshot(t, "out")
		c.Merge = !strings.Contains(held, "merged")
		c.Force = false
		c.fail(t, fault.Exists, held)
		require.Equal(t, before, snapshot(t, "out"))
		c.Force = true
		c.run(t)
		requireSameAsFresh(t, c)
	}
}

func TestMergeOfASplitFolderEqualsTheMergeOfItsSources(t *testing.T) {
	writeOverlapping(t)
	newCommand("plain", 500, "in/c.tsfile", "in/b.tsfile", "in/a.tsfile").run(t)
	c := newMerge("plain")
	c.run(t)
	require.Equal(t, map[int64]int64{1: 1, 2: 1, 1001: 1, 1002: 2, 2001: 3}, c.mergedValues(t))
}

func TestMergeLeavesAFileThatIsNotItsOwn(t *testing.T) {
	writeOverlapping(t)
	tt.WriteFile(t, "out/1/tree.tsfile", []byte("someone else's"))
	before := snapshot(t, "out")
	newMerge("in").fail(t, fault.Exists, "no manifest lists it")
	require.Equal(t, before, snapshot(t, "out"))
}

// Every page of a file overlaps its copy's, so every codec and every repair goes through the merge.
func TestMergeOfACorpusFileWithItsCopyKeepsEachPointOnce(t *testing.T) {
	for _, sample := range slices.Concat(tt.Cases(t, "corpus"), tt.Cases(t, "corpus/faulty")) {
		if sample.Is("unsealed") || sample.Is("encrypted") || sample.Name == "py-2.3.0-float-ts2diff" {
			continue
		}
		t.Run(sample.Name, func(t *testing.T) {
			t.Parallel()
			c := commandFor(t, tt.ReadFile(t, sample.Path))
			c.paths = append(c.paths, sample.Path)
			c.Settings = sample.Settings
			c.Merge = true
			report := c.run(t)
			want, got := tt.Read(t, sample.Path).Merged(), tt.Read(t, c.mergedFiles(t)...)
			requireModel(t, want, got.Merged())
			require.Equal(t, want.Points(), got.Points())
			require.Zero(t, report.PagesCopied)
			verified, err := verify.Run(t.Context(), c.mergedFiles(t), verify.Options{Pool: c.Pool})
			require.NoError(t, err)
			require.Empty(t, verified.Findings)
		})
	}
}

func TestMergeTakesWhatSalvageRecovers(t *testing.T) {
	writeOverlapping(t)
	sealed := tt.ReadFile(t, "in/b.tsfile")
	tt.WriteFile(t, "in/b.tsfile", sealed[:7+tt.Open(t, sealed).DataSize()+1])
	c := newMerge("in")
	c.fail(t, fault.Unsealed, "--salvage")
	c.Salvage = true
	report := c.run(t)
	require.Equal(t, []string{"1/tree.tsfile"}, writtenPaths(report))
	require.Equal(t, []fault.Code{fault.Salvaged}, codesOf(report.Warnings))
	require.Equal(t, overlappingValues, c.mergedValues(t))
	require.NotNil(t, c.manifest(t).Sources[1].Salvage)
	require.Empty(t, c.run(t).Written())
}

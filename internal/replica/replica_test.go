package replica_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/pipeline"
	"tsload/internal/replica"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

var options = replica.Options{Pool: pipeline.NewPool(2, 64<<20)}

// A view is a dataset's, after the choice.
type view struct {
	fault.Findings
	dataset.ReplicaSummary
	paths []string
}

func viewOf(data *dataset.Dataset) view {
	files, found := data.View()
	v := view{Findings: found, ReplicaSummary: data.Summary().Replicas}
	for _, f := range files {
		v.paths = append(v.paths, filepath.ToSlash(f.Path))
	}
	return v
}

func choose(t *testing.T, o dataset.Options, paths ...string) view {
	data := o.List(paths)
	require.NoError(t, replica.Choose(t.Context(), data, options))
	return viewOf(data)
}

func prefer(dirs ...string) dataset.Options { return dataset.Options{Prefer: dirs} }

// values returns, by time, those of the one series that write makes.
func (v view) values(t *testing.T) map[int64]int64 {
	values := map[int64]int64{}
	for _, points := range tt.Read(t, v.paths...).Merged() {
		for _, p := range points {
			values[p.Time] = p.Bits
		}
	}
	return values
}

func fileWith(value int, times ...int64) tt.File {
	chunk := tt.SeriesChunk("s", times)
	chunk.Pages[0].Values = slices.Repeat([]any{value}, len(times))
	return tt.OneDevice(chunk)
}

// nameIn returns the path of a sequence file of root.db's region 1.
func nameIn(folder string, partition, version int) string {
	return fmt.Sprintf("%s/sequence/root.db/1/%d/100-%d-0-0.tsfile", folder, partition, version)
}

func write(t *testing.T, name string, value int, times ...int64) string {
	return fileWith(value, times...).Write(t, name)
}

// identify gives the data folder node/data the properties of a DataNode.
func identify(t *testing.T, node, cluster string, id int) {
	tt.WriteFile(t, node+"/system/system.properties", fmt.Appendf(nil, "cluster_id=%s\ndata_node_id=%d\n", cluster, id))
}

func TestReportedReplicas(t *testing.T) {
	t.Chdir(tt.Testdata("reported/replicas"))
	want := string(tt.ReadFile(t, "expect.tsv"))
	digest := func(v view) string {
		require.Empty(t, v.Problems)
		return tt.Read(t, v.paths...).Merged().Digest()
	}
	same := choose(t, prefer(), "a", "b")
	require.Equal(t, want, digest(same))
	require.Equal(t, dataset.ReplicaSummary{Same: 1, FilesSetAside: 8}, same.ReplicaSummary)
	require.Empty(t, same.Warnings)
	require.ElementsMatch(t, same.paths, choose(t, prefer("b"), "b", "a").paths, "equal replicas give the same files in any command")
	require.Equal(t, want, digest(choose(t, dataset.Options{Exclude: []string{"c"}}, ".")))

	for _, paths := range [][]string{{"."}, {"c/data", "a", "b"}} {
		refused := choose(t, prefer(), paths...)
		require.Empty(t, refused.paths)
		require.Len(t, refused.Problems, 2)
		require.Equal(t, fault.Replicas, refused.Problems[0].Code)
		require.Regexp(t, `^root.f.d0.s: .*partition 19600 of root.f, region 5.*1693440005000 b.data has 999 .* c.data has 102 `, refused.Problems[0].Error())

		require.Len(t, choose(t, prefer("a"), paths...).Problems, 1, "a has no replica of region 5")
		require.Len(t, choose(t, prefer("."), paths...).Problems, 2, "a folder that has both settles nothing")
		for _, dirs := range [][]string{{"a", "b"}, {"b/data", "a", "c"}, {".", "b/data/unsequence/root.f/5", "a"}} {
			settled := choose(t, prefer(dirs...), paths...)
			require.Equal(t, want, digest(settled))
			require.Len(t, settled.Warnings, 2)
			require.Len(t, settled.Preferred, 2)
		}
		require.NotEqual(t, want, digest(choose(t, prefer("c", "a", "b"), paths...)))
	}
}

func TestDataFolderCanBePreferredToItsOwnSnapshot(t *testing.T) {
	t.Chdir(tt.Testdata("reported/snapshot-folder"))
	require.Equal(t, 1, choose(t, prefer(), "data", "data/snapshot").Different)
	require.Equal(t, choose(t, prefer(), "data").paths, choose(t, prefer("data"), "data", "data/snapshot").paths)
	require.Equal(t, choose(t, prefer(), "data/snapshot").paths, choose(t, prefer("data/snapshot"), "data", "data/snapshot").paths)
}

func TestAnyDifferenceHoldsBackItsUnitAlone(t *testing.T) {
	for want, spoil := range map[string]func(name string){
		"at time 2 (a has 7, but b has 8|b has 8, but a has 7)": func(name string) { write(t, strings.Replace(name, "-1-0", "-2-0", 1), 8, 2) },
		"at time 3 a has nothing, but b has 7":                  func(name string) { write(t, name, 7, 1, 2, 3) },
		"at time 2 a has 7, but b has nothing":                  func(name string) { tt.WriteFile(t, name+".mods", []byte("DELETION,root.db.d.s,99999,2,2\n")) },
		"b has no file of the partition, but a has 7":           func(name string) { require.NoError(t, os.RemoveAll(filepath.Dir(name))) },
		"cannot be compared: b.*100-1-0-0.tsfile":               func(name string) { require.NoError(t, os.Truncate(name, 40)) },
		`root.db.d.other: .* a has nothing`: func(name string) {
			tt.OneDevice(tt.SeriesChunk("other", []int64{1})).Write(t, strings.Replace(name, "-1-0", "-2-0", 1))
		},
		"has the BOOLEAN": func(name string) {
			f := fileWith(7, 1, 2)
			f.Groups[0].Chunks[0].Type = tsfile.Boolean
			f.Groups[0].Chunks[0].Pages[0].Values = []any{true, true}
			f.Write(t, name)
		},
	} {
		t.Chdir(t.TempDir())
		for _, folder := range []string{"a", "b"} {
			write(t, nameIn(folder, 0, 1), 7, 1, 2)
			write(t, nameIn(folder, 1, 1), 7, 1001)
		}
		otherRegion := write(t, "b/sequence/root.db/2/0/100-1-0-0.tsfile", 9, 50)
		otherDatabase := write(t, "b/sequence/root.other/3/0/100-1-0-0.tsfile", 9, 60)
		spoil(nameIn("b", 0, 1))

		refused := choose(t, prefer(), "a", "b")
		require.Len(t, refused.Problems, 1, want)
		require.Regexp(t, want, refused.Problems[0].Error())
		require.ElementsMatch(t, []string{nameIn("a", 1, 1), otherDatabase}, refused.paths, want)

		settled := choose(t, prefer("a"), "a", "b")
		require.Empty(t, settled.Problems)
		require.ElementsMatch(t, []string{nameIn("a", 0, 1), nameIn("a", 1, 1), otherRegion, otherDatabase}, settled.paths, want)
	}
}

func TestOtherFilesWithTheSameViewAreTheSame(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, nameIn("flushed", 0, 1), 5, 1, 2, 3)
	tt.WriteFile(t, nameIn("flushed", 0, 1)+".mods", []byte("DELETION,root.db.d.s,99999,3,3\n"))
	write(t, "flushed/unsequence/root.db/1/0/100-2-0-0.tsfile", 7, 1, 2)
	write(t, nameIn("compacted", 0, 1), 7, 1, 2)
	// A partition whose points were all deleted is the same as none.
	write(t, nameIn("flushed", 1, 1), 5, 1001)
	tt.WriteFile(t, nameIn("flushed", 1, 1)+".mods", []byte("DELETION,root.db.d.s,99999,0,2000\n"))

	v := choose(t, prefer(), ".")
	require.Empty(t, v.Findings)
	require.Equal(t, []string{"./" + nameIn("compacted", 0, 1)}, v.paths)
}

func TestIdenticalReplicasAreNotDecoded(t *testing.T) {
	t.Chdir(t.TempDir())
	undecodable := fileWith(1, 1, 2)
	undecodable.Groups[0].Chunks[0].Pages[0].Body = []byte{0xFF, 0xFF, 0xFF}
	undecodable.Write(t, nameIn("a", 0, 1))
	undecodable.Write(t, "b/sequence/root.db/1/0/999-1-0-0.tsfile")
	require.Equal(t, 1, choose(t, prefer(), ".").Same)

	write(t, nameIn("b", 0, 2), 1, 5)
	require.Contains(t, choose(t, prefer(), ".").Problems[0].Message, "cannot be compared")
}

func TestDisksOfADataNodeAreNotReplicas(t *testing.T) {
	t.Chdir(t.TempDir())
	// By their versions alone, a/odd could as well go with b/even.
	for _, node := range []string{"a", "b"} {
		write(t, nameIn(node+"/odd", 0, 1), 1, 1)
		write(t, nameIn(node+"/even", 1, 1), 4, 1001)
	}
	write(t, nameIn("a/even", 0, 2), 2, 2)
	write(t, nameIn("a/odd", 0, 3), 2, 3)
	write(t, nameIn("b/even", 0, 2), 2, 2, 3)
	want := map[int64]int64{1: 1, 2: 2, 3: 2, 1001: 4}

	alone := choose(t, prefer(), "a/odd", "a/even")
	require.Len(t, alone.paths, 4)
	require.Zero(t, alone.ReplicaSummary)

	both := choose(t, prefer(), "a/odd", "b/even", "b/odd", "a/even")
	require.Empty(t, both.Findings)
	require.Equal(t, 2, both.Same)
	require.Equal(t, want, both.values(t))

	write(t, nameIn("b/odd", 0, 3), 9, 3)
	require.Equal(t, want, choose(t, prefer("a/even"), ".").values(t), "one disk stands for its DataNode")
}

func TestPropertiesTellReplicasWhoseVersionsDoNotRepeat(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, nameIn("a/data", 0, 1), 1, 1)
	write(t, nameIn("b/data", 0, 2), 2, 1)
	identify(t, "a", "x", 1)
	identify(t, "b", "x", 2)
	require.Equal(t, 1, choose(t, prefer(), ".").Different)

	// A DataNode that was down from the start has the region only in its own list.
	require.NoError(t, os.RemoveAll("b/data/sequence/root.db"))
	require.Zero(t, choose(t, prefer(), "a", "b").Different)
	require.NoError(t, os.MkdirAll("b/system/databases/root.db/1", 0o777))
	require.NoError(t, os.MkdirAll("b/consensus/data_region/1_1", 0o777))
	require.Equal(t, 1, choose(t, prefer(), "a", "b").Different)
}

func TestBackupsOfOneServerDifferInADatabaseThatOneLacks(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, backup := range []string{"monday", "tuesday"} {
		write(t, nameIn(backup+"/data", 0, 1), 1, 1)
		identify(t, backup, "x", 1)
	}
	write(t, "monday/data/sequence/root.dropped/2/0/100-1-0-0.tsfile", 2, 2)
	require.Equal(t, 1, choose(t, prefer(), ".").Different)
	require.Equal(t, map[int64]int64{1: 1}, choose(t, prefer("tuesday"), ".").values(t))
	require.Zero(t, choose(t, prefer(), "monday", "tuesday/data/sequence/root.db").Different, "only a whole folder shows what it lacks")
}

func TestUnrelatedClustersAllCountInTheOrderNamed(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, nameIn("north/data", 0, 1), 1, 1, 2)
	write(t, "north/data/unsequence/root.db/1/0/100-9-0-0.tsfile", 1, 2)
	write(t, nameIn("south/data", 0, 1), 2, 2, 3)
	require.Contains(t, choose(t, prefer(), ".").Problems[0].Advice, "unrelated servers")

	identify(t, "north", "x", 1)
	identify(t, "south", "y", 1)
	v := choose(t, prefer(), ".")
	require.Empty(t, v.Problems)
	require.Len(t, v.Warnings, 1)
	require.Equal(t, map[int64]int64{1: 1, 2: 2, 3: 2}, v.values(t))
	require.Equal(t, map[int64]int64{1: 1, 2: 1, 3: 2}, choose(t, prefer(), "south", "north").values(t))
	require.Equal(t, map[int64]int64{1: 1, 2: 1, 3: 2}, choose(t, prefer("north"), ".").values(t))
}

func TestWhatIsNotListedOrNotDataIsNoDifference(t *testing.T) {
	t.Chdir(t.TempDir())
	for i, folder := range []string{"a", "b"} {
		write(t, nameIn(folder, 0, 1), 1, 1)
		write(t, nameIn(folder, 1, 1), i, 1001)
		write(t, folder+"/sequence/root.__system/0/0/100-1-0-0.tsfile", i, 5)
	}
	want := map[int64]int64{1: 1, 1001: 0}
	require.Equal(t, want, choose(t, dataset.Options{Exclude: []string{nameIn("b", 1, 1)}}, ".").values(t))
	require.Equal(t, want, choose(t, prefer(), "a", "b/sequence/root.db/1/0").values(t))
}

func TestInterruptedChoiceSaysNothing(t *testing.T) {
	t.Chdir(tt.Testdata("reported/replicas"))
	ctx, interrupt := context.WithCancel(t.Context())
	o := options
	o.Progress = func(int64) { interrupt() }
	data := dataset.List([]string{"."})
	require.ErrorIs(t, replica.Choose(ctx, data, o), context.Canceled)
	require.Empty(t, data.Problems)
}

func TestFollowerComparesWhatStandsStillAndKeepsItsReplica(t *testing.T) {
	t.Chdir(t.TempDir())
	follower := &replica.Follower{Options: options, IsKnown: func(f *dataset.File) bool { return f.Path == nameIn("b", 0, 1) }}
	look := func(o dataset.Options) view {
		data := o.List([]string{"a", "b"})
		require.NoError(t, follower.Choose(t.Context(), data))
		return viewOf(data)
	}
	write(t, nameIn("a", 0, 1), 1, 1)
	write(t, nameIn("b", 0, 1), 1, 1)
	require.Empty(t, look(prefer()).paths)
	require.Equal(t, []string{nameIn("b", 0, 1)}, look(prefer()).paths)

	write(t, nameIn("a", 0, 2), 2, 2)
	require.Equal(t, []string{nameIn("a", 0, 1), nameIn("a", 0, 2)}, look(prefer("a")).paths, "a preferred replica does not wait")
	require.Empty(t, look(prefer()).paths)
	require.Equal(t, fault.Replicas, look(prefer()).Problems[0].Code)

	write(t, nameIn("b", 0, 2), 2, 2)
	look(prefer())
	require.Equal(t, []string{nameIn("b", 0, 1), nameIn("b", 0, 2)}, look(prefer()).paths)
}

package split_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/checksum"
	"tsload/internal/compression"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/pipeline"
	"tsload/internal/shape"
	"tsload/internal/shape/shapetest"
	"tsload/internal/shard"
	"tsload/internal/source"
	"tsload/internal/split"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/verify"
)

// asShard returns a copy of the command. A shape remembers the files that it has seen, so the copy has its own.
func (c *command) asShard(t require.TestingT, index, count int) *command {
	own := *c
	own.Shard = shard.Shard{Index: index, Count: count}
	if c.Shape != nil {
		var err error
		own.Shape, err = shape.New(c.Shape.Spec, c.Shape.Precision)
		require.NoError(t, err)
	}
	return &own
}

// runShards runs all at once, each with other workers.
func (c *command) runShards(t require.TestingT, count int) []*split.Report {
	reports := make([]*split.Report, count)
	var running sync.WaitGroup
	for i := range count {
		one := c.asShard(t, i, count)
		one.Pool = pipeline.NewPool(1+i%3, c.Pool.Memory())
		running.Go(func() { reports[i] = one.try(context.Background()) })
	}
	running.Wait()
	for _, report := range reports {
		require.Empty(t, report.Problems)
	}
	return reports
}

func (c *command) verifyShard(t require.TestingT, index, count int) *verify.Report {
	o := verify.Options{Sources: c.paths, Pool: c.Pool, Shard: shard.Shard{Index: index, Count: count}}
	report, err := verify.Run(context.Background(), []string{c.Out}, o)
	require.NoError(t, err)
	report.Close()
	return report
}

func outputsIn(t require.TestingT, dir string) map[string]checksum.Sum {
	files := snapshot(t, dir)
	maps.DeleteFunc(files, func(name string, _ checksum.Sum) bool { return !strings.HasSuffix(name, ".tsfile") })
	return files
}

// comparableManifest leaves out what goes by the checksums that a shard has of its parts of files.
func comparableManifest(t require.TestingT, c *command) string {
	m := c.manifest(t)
	for _, u := range m.Units() {
		u.Inputs = ""
	}
	text, err := m.Encode()
	require.NoError(t, err)
	return string(text)
}

// requireShardsEqual takes a command that has been run, with its report. It returns how many shards had outputs.
func requireShardsEqual(t require.TestingT, alone *command, whole *split.Report, count int) (busy int) {
	together := *alone
	together.Out = fmt.Sprint(alone.Out, "-by-", count)
	var outputs int
	var deleted, overwritten int64
	for i, report := range together.runShards(t, count) {
		outputs += report.Outputs
		deleted += report.PointsDeleted
		overwritten += report.PointsOverwritten
		busy += min(report.Outputs, 1)
		verified := together.verifyShard(t, i, count)
		require.Empty(t, verified.Problems)
		require.Equal(t, report.Points, verified.Points)
	}
	require.Equal(t, outputsIn(t, alone.Out), outputsIn(t, together.Out))
	require.Equal(t, comparableManifest(t, alone), comparableManifest(t, &together))
	require.Equal(t, []int64{int64(whole.Outputs), whole.PointsDeleted, whole.PointsOverwritten}, []int64{int64(outputs), deleted, overwritten})
	verified := together.verify(t)
	verified.Close()
	require.Empty(t, verified.Problems)
	require.Equal(t, count, verified.ShardsFinished)
	return busy
}

func TestPropertyShardsWriteWhatOneRunDoes(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "case")
	divided := 0
	tt.Check(t, func(t *rapid.T) {
		require.NoError(t, os.RemoveAll(dir))
		drawn := shapetest.Cases().Draw(t, "case")
		c := newCommand(filepath.Join(dir, "out"), drawn.IntervalMS)
		c.Settings.Precision = drawn.Precision
		c.Merge = rapid.Bool().Draw(t, "merge")
		if rapid.Bool().Draw(t, "shaped") {
			c.Shape = drawn.NewShape(t)
		}
		for i, file := range drawn.Files {
			c.paths = append(c.paths, file.Write(t, filepath.Join(dir, fmt.Sprintf("in%d.tsfile", i))))
			writeDeletions(t, c.paths[i], file, drawn.Around, rapid.IntRange(0, 3).Draw(t, "deletions"))
		}
		whole := c.try(t.Context())
		if len(whole.Problems) == 0 && requireShardsEqual(t, c, whole, rapid.IntRange(2, 4).Draw(t, "shards")) > 1 {
			divided++
		}
	})
	require.Greater(t, divided, 3, "enough cases must have outputs of several shards")
}

func TestShardsOfServersFoldersWriteWhatOneRunDoes(t *testing.T) {
	for input, intervalMS := range map[string]int64{
		"corpus/server/1.3-tree": day, "corpus/server/2.0-table": day, "crashed/2.0-tree": 7 * day, "crashed/2.0-table": day,
		"reported/altered-type": 1, "reported/added-column": 1, "reported/dropped-column": 1, "reported/unordered-0.12": 3,
		"old/iotdb-0.12.6.tsfile": day,
	} {
		for _, merge := range []bool{false, true} {
			t.Run(fmt.Sprint(input, " merge=", merge), func(t *testing.T) {
				c := newCommand(filepath.Join(t.TempDir(), "out"), intervalMS, tt.Testdata(input))
				c.Merge = merge
				require.Greater(t, requireShardsEqual(t, c, c.run(t), 3), 1)
			})
		}
	}
}

// A scope takes its format version and its columns from all its files, also for the units that have only one of them.
func TestShardsMergeUnitsAsTheirWholeScopeDoes(t *testing.T) {
	t.Chdir(t.TempDir())
	aligned := func(version tsfile.Version, column string, times ...int64) tt.File {
		values := tt.ValueChunk(column, tsfile.Int32, slices.Repeat([]any{1}, len(times)))
		return tt.File{Version: version, Groups: []tt.Group{{Device: tsfile.TreeDeviceID("root.db.d", version), Chunks: []tt.Chunk{tt.TimeChunk(times), values}}}}
	}
	aligned(tsfile.V3, "a", 1, 1001).Write(t, "in/1.tsfile")
	aligned(tsfile.V3, "a", 1001, 2001).Write(t, "in/2.tsfile")
	aligned(tsfile.V4, "b", 3001).Write(t, "in/3.tsfile")
	c := newMerge("in")
	require.Equal(t, 4, requireShardsEqual(t, c, c.run(t), 9))
}

// What is learnt from compressing one part of a page must not shape the next, which may be another shard's.
func TestPartsOfALargePageAreTheSameWhicheverShardCutsThem(t *testing.T) {
	t.Chdir(t.TempDir())
	const rowsPerPart = 2000
	random := rand.New(rand.NewPCG(1, 2))
	page := tt.Page{Times: tt.Times(0, 1, 6*rowsPerPart)}
	for row := range page.Times {
		// The first part compresses far worse than the page as a whole.
		if row < rowsPerPart {
			page.Values = append(page.Values, random.Float64())
		} else {
			page.Values = append(page.Values, float64(random.IntN(8))/7)
		}
	}
	tt.OneDevice(tt.Chunk{Name: "s", Type: tsfile.Double, Compression: compression.LZ4, Pages: []tt.Page{page}}).Write(t, "in.tsfile")
	c := newCommand("out", rowsPerPart, "in.tsfile")
	require.Equal(t, 6, requireShardsEqual(t, c, c.run(t), 6))
}

func TestShardReadsOnlyTheIndexOfOtherFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	const files = 10
	for _, node := range []string{"a", "b"} {
		for i := range int64(files) {
			file := series(tt.Times(i*day, 1, 20_000)...)
			file.Write(t, fmt.Sprintf("%s/sequence/root.db/1/%d/1-1-0-0.tsfile", node, i))
		}
	}
	for _, merge := range []bool{false, true} {
		bytesRead := func(c *command) int64 {
			c.Merge = merge
			before := source.BytesRead()
			c.run(t)
			return source.BytesRead() - before
		}
		whole := bytesRead(newCommand(t.TempDir(), day, "a", "b"))
		share := bytesRead(newCommand(t.TempDir(), day, "a", "b").asShard(t, 4, files))
		require.Less(t, share, whole/files*3/2, "merge=%t", merge)
	}
}

// writeFourSeconds gives two shards two partitions each, of two files.
func writeFourSeconds(t *testing.T) {
	t.Chdir(t.TempDir())
	valued(1, 1, 1001, 2001, 3001).Write(t, "in/a.tsfile")
	valued(2, 1, 1002, 2002, 3001).Write(t, "in/b.tsfile")
}

func TestShardCanCrashAtEveryStepAndLeavesTheOthersAlone(t *testing.T) {
	for _, merge := range []bool{false, true} {
		writeFourSeconds(t)
		c := newCommand("out", 1000, "in")
		c.Merge = merge
		c.runShards(t, 2)
		finished := snapshot(t, "out")
		for _, isRerun := range []bool{false, true} {
			for at, crashed := 1, true; crashed; at++ {
				require.NoError(t, os.RemoveAll("out"))
				c.asShard(t, 0, 2).run(t)
				others := snapshot(t, "out")
				if isRerun {
					c.asShard(t, 1, 2).run(t)
				}
				crashing := forced(c.asShard(t, 1, 2))
				crashing.FS = failingAt(at, "crash", nil)
				crashed = len(crashing.try(t.Context()).Problems) > 0
				require.True(t, crashed || at > 20)
				require.Subset(t, snapshot(t, "out"), others)
				if len(c.problemsAsInput()) == 0 {
					require.Equal(t, finished, snapshot(t, "out"), "it passes for finished after step %d", at)
				}
				c.asShard(t, 1, 2).run(t)
				require.Equal(t, finished, snapshot(t, "out"), "step %d", at)
			}
		}
	}
}

// requireRefusedAsInput holds for every command, since each lists its paths so.
func requireRefusedAsInput(t *testing.T, dir, reason string) {
	t.Helper()
	data := dataset.List([]string{dir})
	require.Empty(t, data.Files)
	require.Len(t, data.Problems, 1)
	require.ErrorContains(t, data.Problems[0], reason)
	require.Equal(t, fault.Shards, data.Problems[0].Code)
}

func TestFolderCountsOnlyOnceAllShardsHaveFinished(t *testing.T) {
	writeFourSeconds(t)
	c := newCommand("out", 1000, "in")
	c.asShard(t, 0, 9).run(t)
	require.Empty(t, outputsIn(t, "out"), "the first share is empty")
	c.asShard(t, 1, 9).run(t)
	c.asShard(t, 4, 9).run(t)
	requireRefusedAsInput(t, "out", "not all 9 shards have finished: shards 2, 3, 5-8 are missing")
	requireRefusedAsInput(t, "out/0", "shards 2, 3, 5-8 are missing")
	require.Empty(t, c.verifyShard(t, 1, 9).Problems)
	require.ErrorContains(t, c.verifyShard(t, 2, 9).Problems[0], "the folder has nothing of shard 2/9")

	c.runShards(t, 9)
	require.Empty(t, c.verify(t).Problems)
	require.NoError(t, os.Mkdir("out/manifest.shards/3-of-9/.tsload-work", 0o777))
	requireRefusedAsInput(t, "out", "shard 3 is running or was interrupted")
	require.ErrorContains(t, c.verifyShard(t, 3, 9).Problems[0], "shard 3/9 is running or was interrupted")
}

func TestShardWithABadPageHasFailedUntilThatIsMended(t *testing.T) {
	for _, merge := range []bool{false, true} {
		writeFourSeconds(t)
		undecodable(2500, 3500).Write(t, "in/c.tsfile")
		c := newCommand("out", 1000, "in")
		c.Merge = merge
		c.asShard(t, 0, 2).run(t)
		require.NotEmpty(t, c.asShard(t, 1, 2).try(t.Context()).Problems)
		requireRefusedAsInput(t, "out", "shard 1 has failed (1: in/c.tsfile")
	}
}

func TestFolderKeepsItsShardsAndItsDataset(t *testing.T) {
	writeFourSeconds(t)
	c := forced(newCommand("out", 1000, "in"))
	c.asShard(t, 0, 2).run(t)
	before := snapshot(t, "out")
	c.fail(t, fault.Exists, "the folder holds a split by 2 shards")
	c.asShard(t, 0, 3).fail(t, fault.Exists, "the folder holds a split by 2 shards")
	for index := range 2 {
		forced(newMerge("in")).asShard(t, index, 2).fail(t, fault.Exists, "shard 0/2, which had other settings than this run")
		forced(newCommand("out", 1000, "in/a.tsfile")).asShard(t, index, 2).fail(t, fault.Exists, "shard 0/2, which saw other files")
	}
	require.Equal(t, before, snapshot(t, "out"))

	c.Out = "whole"
	c.run(t)
	before = snapshot(t, "whole")
	c.asShard(t, 0, 2).fail(t, fault.Exists, "the folder holds a split without shards")
	require.Equal(t, before, snapshot(t, "whole"))
	salvaging := c.asShard(t, 0, 2)
	salvaging.Salvage = true
	salvaging.fail(t, fault.BadUsage, "--shard does not go with --salvage")
}

func TestFoldersOfSeveralMachinesCanBeCopiedTogether(t *testing.T) {
	t.Chdir(t.TempDir())
	copyInto := func(to string, from ...string) string {
		for _, dir := range from {
			require.NoError(t, os.CopyFS(to, os.DirFS(dir)))
		}
		return to
	}
	splitOn := func(machine string, index, count int, change func(input string)) string {
		input := copyInto(machine+"/mount", tt.Testdata("corpus/server/1.3-tree"))
		change(input)
		c := newCommand(machine+"/out", day, input)
		if count > 0 {
			c = c.asShard(t, index, count)
		}
		c.run(t)
		return c.Out
	}
	asItIs := func(string) {}
	first, second := splitOn("north", 0, 2, asItIs), splitOn("south", 1, 2, asItIs)
	joined := newCommand(copyInto("joined", first, second), day, "south/mount")
	require.Empty(t, joined.verify(t).Problems)
	require.Empty(t, joined.verifyShard(t, 0, 2).Problems)
	require.Len(t, dataset.List([]string{joined.Out}).DataNodes(), 1, "two mount points are not two replicas")

	deleting := func(input string) {
		tt.WriteFile(t, input+"/data/sequence/root.plant/1/2799/1798172225368-1-0-0.tsfile.mods", []byte("DELETION,root.plant.**,9999,0,1\n"))
	}
	requireRefusedAsInput(t, copyInto("changed", first, splitOn("east", 1, 2, deleting)), "1: it saw other files or deletions than shard 0")
	joined.paths = []string{"east/mount"}
	require.ErrorContains(t, joined.verifyShard(t, 1, 2).Problems[0], "shard 1/2 saw other files or deletions than these sources")
	requireRefusedAsInput(t, copyInto("counts", first, splitOn("west", 2, 3, asItIs)), "by one of 2 shards, and by one of 3")

	tt.WriteFile(t, "joined/manifest.json", tt.ReadFile(t, splitOn("alone", 0, 0, asItIs)+"/manifest.json"))
	requireRefusedAsInput(t, "joined", "and by a split without shards")
	require.NoError(t, os.Rename(first+"/manifest.shards/0-of-2/manifest.json", first+"/manifest.json"))
	require.NoError(t, os.RemoveAll(first+"/manifest.shards"))
	_, err := manifest.Read(first)
	require.ErrorContains(t, err, "this is the manifest of shard 0/2 alone")
}

func TestVerifyOfOneShardFindsWhatIsWrongInItsShareOnly(t *testing.T) {
	for _, merge := range []bool{false, true} {
		writeFourSeconds(t)
		c := newCommand("out", 1000, "in")
		c.Merge = merge
		c.runShards(t, 2)
		own, err := manifest.ReadOwn("out", shard.Shard{Index: 1, Count: 2})
		require.NoError(t, err)

		// An output and its entry that agree with each other, and not with the source.
		output := own.Outputs()[0]
		times := slices.Compact([]int64{output.MinTime, output.MaxTime})
		wrong := tt.ReadFile(t, valued(7, times...).Write(t, c.output(output.Path)))
		const name = "out/manifest.shards/1-of-2/manifest.json"
		text := strings.Replace(string(tt.ReadFile(t, name)), string(output.Checksum), string(checksum.Of(wrong)), 1)
		tt.WriteFile(t, name, []byte(text))

		require.Empty(t, c.verifyShard(t, 0, 2).Problems)
		require.Contains(t, fmt.Sprint(c.verifyShard(t, 1, 2).Problems), "at time 2001 the output has 7")
		require.Contains(t, fmt.Sprint(c.verify(t).Problems), "at time 2001 the output has 7")
	}
}

func TestJoinAccountsForEveryPointOfASource(t *testing.T) {
	writeFourSeconds(t)
	newCommand("out", 1000, "in").runShards(t, 2)
	const name = "out/manifest.shards/1-of-2/manifest.json"
	tt.WriteFile(t, name, []byte(strings.Replace(string(tt.ReadFile(t, name)), `"points_deleted": 0`, `"points_deleted": 1`, 1)))
	requireRefusedAsInput(t, "out", `of "a.tsfile", the outputs have 4 points and the deletions 1, but the source 4`)
}

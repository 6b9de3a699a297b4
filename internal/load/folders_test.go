package load

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/partition"
	"tsload/internal/tsfile/tsfiletest"
)

func TestLinksBesideAServersDataBringNoDeletedPointBack(t *testing.T) {
	for name, leftOut := range map[string]string{"pipe-hardlink": "pipe", "snapshot-folder": "snapshot"} {
		t.Chdir(tsfiletest.Testdata("reported/" + name))
		out := t.TempDir()
		splitInto(t, out, partition.Default, "data")
		for _, path := range []string{".", "data", out} {
			fake := iotdbtest.NewFake(t, iotdbtest.Options{Settings: partition.Default})
			report := load(t, options(t, fake), path)
			require.Empty(t, report.Problems)
			require.Equal(t, string(tsfiletest.ReadFile(t, "expect.tsv")), received(t, fake, partition.Default).Digest(), name)
			require.Equal(t, path != out, slices.Contains(codes(report.Warnings), leftOut+" extra"))
		}
	}
}

// The folders were copied from a 2.0.1-beta that was paused in a compaction, during which a point was deleted.
func TestInterruptedCompactionGivesWhatItsServerAnswered(t *testing.T) {
	t.Chdir(tsfiletest.Testdata("compaction"))
	for folder, files := range map[string]int{"before-removing": 9, "after-removing": 3} {
		fake := iotdbtest.NewFake(t, iotdbtest.Options{Settings: partition.Default})
		report := load(t, options(t, fake), folder)
		require.Empty(t, report.Problems)
		require.Equal(t, fault.Compaction, report.Warnings[0].Code)
		require.Equal(t, files, report.Destinations[0].FilesDelivered)
		require.Equal(t, string(tsfiletest.ReadFile(t, "expect.tsv")), received(t, fake, partition.Default).Digest())
	}
}

func TestReportedReplicasAreLoadedOnceTheyAreSettled(t *testing.T) {
	t.Chdir(tsfiletest.Testdata("reported/replicas"))
	out := t.TempDir()
	require.Empty(t, splitInto(t, out, partition.Default, ".").Problems)
	for _, path := range []string{".", out} {
		fake := iotdbtest.NewFake(t, iotdbtest.Options{Settings: partition.Default})
		o := options(t, fake)
		require.Equal(t, []string{". replicas", ". replicas"}, codes(load(t, o, path).Problems))
		o.Dataset.Prefer = []string{"a", "b"}
		o.DryRun = true
		require.EqualValues(t, 240, load(t, o, path).Destinations[0].Points)
		require.Empty(t, fake.Uploads())

		o.DryRun = false
		report := load(t, o, path)
		require.Empty(t, report.Problems)
		require.Len(t, report.Inputs.Replicas.Preferred, 2)
		require.Equal(t, string(tsfiletest.ReadFile(t, "expect.tsv")), received(t, fake, partition.Default).Digest())
		require.Zero(t, load(t, o, path).Destinations[0].FilesDelivered)
	}
}

// writeReplicas makes two that differ in partition 0, where the stale one has the higher version.
func writeReplicas(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, folder := range []string{"in/fresh", "in/stale"} {
		oneSeries(t, folder+"/sequence/root.db/1/1/100-1-0-0.tsfile", "d", 5, 1001)
	}
	oneSeries(t, "in/fresh/sequence/root.db/1/0/100-1-0-0.tsfile", "d", 2, 1)
	oneSeries(t, "in/stale/unsequence/root.db/1/0/100-9-0-0.tsfile", "d", 1, 1)
}

func TestReplicaThatIsPreferredLastWinsOnTheServer(t *testing.T) {
	writeReplicas(t)
	fake := newFake(t)
	o := options(t, fake)
	require.Len(t, load(t, o, "in").Problems, 1)
	require.Equal(t, map[int64]int64{1001: 5}, valuesOf(t, fake, "d"), "the other unit goes on")

	for i, folder := range []string{"in/fresh", "in/stale", "in/fresh"} {
		o.Dataset.Prefer = []string{folder}
		report := load(t, o, "in")
		require.Empty(t, report.Problems)
		require.Equal(t, 1, report.Destinations[0].FilesDelivered)
		require.Equal(t, map[int64]int64{1: 2 - int64(i%2), 1001: 5}, valuesOf(t, fake, "d"), i)
		require.Zero(t, load(t, o, "in").Destinations[0].FilesDelivered)
	}
}

func TestSplitOfReplicasKnowsThePartitionThatOneLacks(t *testing.T) {
	writeReplicas(t)
	require.NoError(t, os.RemoveAll("in/stale/unsequence"))
	splitInto(t, "out", seconds, "in")
	require.NoError(t, os.RemoveAll("in"))
	fake := newFake(t)
	o := options(t, fake)
	require.Contains(t, load(t, o, "out").Problems[0].Message, "stale has no file")
	o.Dataset.Prefer = []string{"in/fresh"}
	require.Empty(t, load(t, o, "out").Problems)
	require.Equal(t, map[int64]int64{1: 2, 1001: 5}, valuesOf(t, fake, "d"))
}

func TestFolderThatMovedBetweenSplitsIsNoReplicaOfItself(t *testing.T) {
	writeReplicas(t)
	splitInto(t, "out", seconds, "in/fresh")
	require.NoError(t, os.Rename("in/fresh", "moved"))
	oneSeries(t, "moved/sequence/root.db/1/0/200-2-0-0.tsfile", "d", 3, 2)
	splitInto(t, "out", seconds, "moved")
	fake := newFake(t)
	report := load(t, options(t, fake), "out")
	require.Empty(t, report.Problems)
	require.Empty(t, report.Inputs.Disks)
	require.Equal(t, map[int64]int64{1: 2, 2: 3, 1001: 5}, valuesOf(t, fake, "d"))
}

func TestFollowSendsReplicasOnceTheyAgree(t *testing.T) {
	writeReplicas(t)
	fake := newFake(t)
	o := options(t, fake)
	log := captureLog(t)
	defer following(t, o, "in")()
	waitForLog(t, log, "differ")
	waitFor(t, o, 1, 0)
	require.Equal(t, map[int64]int64{1001: 5}, valuesOf(t, fake, "d"))

	caughtUp := oneSeries(t, filepath.Join(t.TempDir(), "next"), "d", 2, 1)
	require.NoError(t, os.Rename(caughtUp, "in/stale/unsequence/root.db/1/0/200-10-0-0.tsfile"))
	waitFor(t, o, 2, 0)
	require.Equal(t, map[int64]int64{1: 2, 1001: 5}, valuesOf(t, fake, "d"))
}

func TestFollowDoesNotMixInAReplicaThatWasLoadedBefore(t *testing.T) {
	writeReplicas(t)
	fake := newFake(t)
	o := options(t, fake)
	require.Empty(t, load(t, o, "in/stale").Problems)
	o.Dataset.Prefer = []string{"in/fresh"}
	defer following(t, o, "in")()
	require.Eventually(t, func() bool { return valuesOf(t, fake, "d")[1] == 2 }, 20*time.Second, time.Millisecond)
}

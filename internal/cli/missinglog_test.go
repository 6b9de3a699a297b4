package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/manifest"
	tt "tsload/internal/tsfile/tsfiletest"
)

// These are of the case 2.0-tree, which has eight unflushed files.
const (
	unflushedFiles = 8
	emptyName      = "1798190139273-2-0-0.tsfile"
	emptyPartition = crashedNode + "/data/sequence/root.plant/2/2799/"
	emptyFile      = emptyPartition + emptyName
	halfFlushed    = crashedNode + "/data/sequence/root.plant/2/2800/1798190128580-4-0-0.tsfile"
	sharedLog      = crashedNode + "/wal/0"
)

// everyCommand runs all five on the server, and passes each one's findings to check. cat has no JSON of its own, so it only has to exit alike.
func everyCommand(t *testing.T, exit int, check func(result), flags ...string) {
	t.Helper()
	fake := iotdbtest.NewFake(t, iotdbtest.Options{})
	for _, command := range [][]string{
		{"split", "--out", t.TempDir()}, {"split", "--merge", "--out", t.TempDir()}, {"verify"}, {"inspect"}, {"load", "--to", fake.URL(), "--state", t.TempDir()},
	} {
		check(tsload(t, exit, append(append(command, "home"), flags...)...))
	}
	text(t, exit, append([]string{"cat", "home"}, flags...)...)
}

func TestAMissingLogFailsEveryCommand(t *testing.T) {
	for pattern, message := range map[string]string{
		crashedNode + "/wal":        "its write-ahead log is missing: there is no folder " + crashedNode + "/wal",
		sharedLog:                   "has none for region",
		sharedLog + "/*.checkpoint": "has no .checkpoint file",
		sharedLog + "/*.wal":        "has no .wal file",
	} {
		inCrashedServer(t, "2.0-tree")
		remove(t, pattern)
		everyCommand(t, 1, func(r result) {
			require.Len(t, r.Problems, unflushedFiles)
			requireAll(t, r.Problems, fault.NoLog, message)
		})
		everyCommand(t, 0, func(r result) {
			require.Len(t, r.Inputs.WAL.LeftOut, unflushedFiles)
			require.Nil(t, r.Inputs.WAL.LeftOut[0].Rows)
		}, "--no-wal")
	}
}

func TestTheLogOfOneRegionDoesNotStandForAnother(t *testing.T) {
	inCrashedServer(t, "1.3-tree")
	requireAll(t, tsload(t, 1, "verify", "home", "--wal", crashedNode+"/wal/root.plant-2").Problems, fault.NoLog, "has none for region 3 of root.yard")
	requireAll(t, tsload(t, 1, "verify", "home", "--wal", tt.Testdata("crashed/2.0-beta-table/wal")).Problems, fault.NoLog, "has none for region")
	// This one is of another server with the same databases and regions.
	tsload(t, 1, "verify", "home", "--wal", tt.Testdata("crashed/2.0-tree/wal"))
}

func TestASplitThatLacksUnflushedRowsIsNotTakenForWhole(t *testing.T) {
	for _, kind := range []string{"--merge=false", "--merge"} {
		expected := inCrashedServer(t, "2.0-tree")
		move(t, crashedNode+"/wal", "log")
		tsload(t, 1, "split", "home", "--out", "out", kind)
		requireAll(t, tsload(t, 1, "verify", "out").Problems, fault.Missing, "write-ahead log is missing")

		tsload(t, 0, "split", "home", "--out", "out", kind, "--no-wal")
		require.Len(t, tsload(t, 0, "verify", "out").Inputs.WAL.LeftOut, unflushedFiles)

		tsload(t, 0, "split", "home", "--out", "out", kind, "--wal", "log")
		require.Empty(t, tsload(t, 0, "verify", "out").Inputs.WAL.LeftOut)
		require.Equal(t, unflushedFiles, tsload(t, 0, "verify", "out", "--source", "home").Inputs.WAL.Files)
		digest, _ := merged(t, "out")
		require.Equal(t, expected, digest)
	}
}

func TestNoWALSaysWhatItLeavesOut(t *testing.T) {
	expected := inCrashedServer(t, "2.0-tree")
	_, with := merged(t, "home")
	digest, without := merged(t, "home", "--no-wal")
	require.NotEqual(t, expected, digest)
	requireAll(t, without.Warnings, fault.NoLog, "--no-wal leaves out its ")
	var rows int64
	for _, file := range without.Inputs.WAL.LeftOut {
		rows += *file.Rows
	}
	require.Equal(t, with.Inputs.WAL.Rows, rows)

	stdout := text(t, 0, "split", "home", "--out", "out", "--no-wal")
	require.Contains(t, stdout, commas(rows)+" rows of 8 unflushed files, by --no-wal")
	fake := iotdbtest.NewFake(t, iotdbtest.Options{})
	stdout = text(t, 0, "load", "out", "--to", fake.URL())
	require.Contains(t, stdout, commas(rows)+" rows of 8 unflushed files, by --no-wal")
	tsload(t, 1, "verify", "home", "--server", fake.URL())
	tsload(t, 0, "verify", "home", "--server", fake.URL(), "--exact", "--no-wal")
}

func TestALoadWithTheLogCompletesOneWithout(t *testing.T) {
	for exit, first := range [][]string{{"--no-wal"}, {"--wal", "home"}} {
		expected := inCrashedServer(t, "2.0-tree")
		fake := iotdbtest.NewFake(t, iotdbtest.Options{})
		tsload(t, exit, append([]string{"load", "home", "--to", fake.URL()}, first...)...)
		tsload(t, 0, "load", "home", "--to", fake.URL())
		require.Equal(t, expected, digestOfServer(t, fake))
	}
}

func TestALogElsewhere(t *testing.T) {
	expected := inCrashedServer(t, "1.3-tree")
	move(t, crashedNode+"/wal", "home/ssd/log")
	for _, flags := range [][]string{{"--wal", "home/ssd/log"}, {"--wal", "home/ssd/log/root.plant-2", "--wal", "home/ssd/log/root.yard-3/"}} {
		digest, _ := merged(t, "home", flags...)
		require.Equal(t, expected, digest)
	}
	move(t, "home/ssd/log/root.yard-3", "home/second/root.yard-3")
	tt.WriteFile(t, "home/conf/iotdb-system.properties", []byte("dn_wal_dirs=ssd/log,second\r\n"))
	digest, r := merged(t, crashedNode+"/data")
	require.Equal(t, expected, digest)
	require.Len(t, r.Inputs.WAL.Logs, 2)
}

func TestALogThatWasNamedByMistakeIsForgotten(t *testing.T) {
	inCrashedServer(t, "2.0-tree")
	tsload(t, 1, "split", "home", "--out", "out", "--wal", t.TempDir())
	tsload(t, 0, "split", "home", "--out", "out")
	tsload(t, 0, "verify", "out", "--source", "home")
}

func TestAServerThatKeepsNoLog(t *testing.T) {
	inCrashedServer(t, "2.0-tree")
	remove(t, sharedLog)
	tt.WriteFile(t, crashedNode+"/system/system.properties", []byte("data_region_consensus_protocol=org.apache.iotdb.consensus.ratis.RatisConsensus\n"))
	everyCommand(t, 1, func(r result) {
		requireAll(t, r.Problems, fault.NoLog, "RatisConsensus, which keeps no write-ahead log")
		require.Contains(t, r.Problems[0].Advice, "--no-wal")
	})
	merged(t, "home", "--no-wal")
	require.Empty(t, tsload(t, 0, "verify", emptyPartition+"1798190125696-1-0-0.tsfile").Warnings, "what it has flushed needs no log")
}

func TestAFileThatTheLogHasNeverHeardOf(t *testing.T) {
	expected := inCrashedServer(t, "2.0-tree")
	const newest = emptyPartition + "1798190150000-9-0-0.tsfile"
	tt.WriteFile(t, newest, nil)
	digest, r := merged(t, "home")
	require.Equal(t, expected, digest)
	requireAll(t, r.Warnings, fault.NoLog, "any rows that it had acknowledged for it are lost")

	tt.WriteFile(t, newest, tt.ReadFile(t, halfFlushed))
	requireAll(t, tsload(t, 1, "verify", "home").Problems, fault.NoLog, "has no memtable for it")
	_, r = merged(t, "home", "--salvage")
	require.Contains(t, r.Warnings[0].Message, "a salvage may lack its latest rows")
}

func TestAFileThatTheLogCallsFlushed(t *testing.T) {
	expected := inCrashedServer(t, "2.0-tree")
	const flushed = crashedNode + "/data/sequence/root.plant/2/2800/1798190126978-1-0-0.tsfile"
	whole := tt.ReadFile(t, flushed)
	remove(t, flushed+".resource")
	tt.WriteFile(t, flushed, whole[:len(whole)-100])
	digest, _ := merged(t, "home")
	require.Equal(t, expected, digest, "the server stopped while it wrote the index")

	for _, size := range []int{0, 1000} {
		tt.WriteFile(t, flushed, whole[:size])
		requireAll(t, tsload(t, 1, "verify", "home").Problems, fault.NoLog, "says that the server has flushed it")
	}
}

func TestACopyWithoutItsEmptyFilesIsNoSuccess(t *testing.T) {
	expected := inCrashedServer(t, "2.0-tree")
	requireAll(t, tsload(t, 0, "verify", "home", "--exclude", emptyName).Warnings, fault.Excluded, "its rows in the write-ahead log are left out with it")

	remove(t, emptyFile)
	everyCommand(t, 1, func(r result) { requireAll(t, r.Problems, fault.Missing, emptyFile+": this file is not here") })
	tsload(t, 1, "split", "home", "--out", "out")
	requireAll(t, tsload(t, 1, "verify", "out").Problems, fault.Missing, emptyName)
	require.Empty(t, tsload(t, 0, "verify", crashedNode+"/data/unsequence").Warnings, "it is not within this path")

	_, r := merged(t, "home", "--exclude", emptyName)
	require.Len(t, r.Inputs.Excluded, 1)
	requireAll(t, r.Warnings, fault.Excluded, "left out with it")
	_, r = merged(t, "home", "--no-wal")
	require.Len(t, r.Inputs.WAL.LeftOut, unflushedFiles)

	tt.WriteFile(t, emptyFile, nil)
	tsload(t, 0, "split", "home", "--out", "out")
	digest, _ := merged(t, "out")
	require.Equal(t, expected, digest)
}

func TestFilesThatTheServerHasRemovedStayRemoved(t *testing.T) {
	inCrashedServer(t, "2.0-tree")
	remove(t, crashedNode+"/data/*/root.yard")
	digest, r := merged(t, "home")
	require.NotContains(t, digest, "root.yard")
	requireAll(t, r.Warnings, fault.Missing, "if its database was dropped")

	inCrashedServer(t, "2.0-tree")
	remove(t, emptyFile)
	for _, suffix := range []string{"", ".resource", ".mods2"} {
		move(t, emptyPartition+"1798190125696-1-0-0.tsfile"+suffix, emptyPartition+"1798190125696-1-1-0.tsfile"+suffix)
	}
	_, r = merged(t, "home")
	requireAll(t, r.Warnings, fault.Missing, "if the server had flushed and compacted it")
}

func TestDamageInALogIsNamedAndCanBeSalvaged(t *testing.T) {
	expected := inCrashedServer(t, "2.0-tree")
	const damaged = sharedLog + "/_11-0-0.wal"
	data := tt.ReadFile(t, damaged)
	const firstSegment = len("V2-WAL")
	data[firstSegment] = 0x55
	tt.WriteFile(t, damaged, data)
	everyCommand(t, 1, func(r result) { requireAll(t, r.Problems, fault.Damaged, damaged+": offset 6: ") })
	requireAll(t, tsload(t, 1, "inspect", sharedLog).Problems, fault.Damaged, damaged+": offset 6: ")

	everyCommand(t, 0, func(r result) {
		require.Len(t, r.Inputs.WAL.Salvaged, 1)
		require.True(t, strings.HasSuffix(filepath.ToSlash(r.Inputs.WAL.Salvaged[0].File), damaged))
		require.EqualValues(t, firstSegment, r.Inputs.WAL.Salvaged[0].Offset)
	}, "--salvage")
	salvaged, _ := merged(t, "home", "--salvage")
	require.NotEqual(t, expected, salvaged)

	// A log that ends before the damage must give the same.
	remove(t, sharedLog+"/_1[23]-*")
	require.NoError(t, os.Truncate(damaged, int64(firstSegment)))
	cut, _ := merged(t, "home")
	require.Equal(t, cut, salvaged)
}

func TestReplicasAreComparedWithTheirLogs(t *testing.T) {
	expected := inCrashedServer(t, "2.0-tree")
	copyFolder(t, "home", "nodes/a")
	copyFolder(t, "home", "nodes/b")
	digest, r := merged(t, "nodes")
	require.Equal(t, expected, digest)
	require.Equal(t, 4, r.Inputs.Replicas.Same)

	// Now the two differ in nothing but their logs.
	require.NoError(t, os.Truncate("nodes/b/data/datanode/wal/0/_13-0-1.wal", int64(len("V2-WAL"))))
	requireAll(t, tsload(t, 1, "split", "nodes", "--merge", "--out", "out").Problems, fault.Replicas, "differ")
	digest, _ = merged(t, "nodes", "--prefer", "nodes/a")
	require.Equal(t, expected, digest)

	move(t, "nodes/a/data/datanode/wal", "log")
	requireAll(t, tsload(t, 2, "verify", "nodes", "--wal", "log").Problems, fault.BadUsage, "may be that of")
}

func TestANamedLogGoesToTheDataNodeWhoseFilesItNames(t *testing.T) {
	inCrashedServer(t, "2.0-tree")
	move(t, crashedNode, "nodes/a")
	copyFolder(t, tt.Testdata("crashed/2.0-beta-tree"), "nodes/b")
	want := tsload(t, 0, "verify", "nodes").Inputs.WAL.Rows
	move(t, "nodes/a/wal", "nodes/b/of-a")
	move(t, "nodes/b/wal", "nodes/a/of-b")
	require.Equal(t, want, tsload(t, 0, "verify", "nodes", "--wal", "nodes/b/of-a", "--wal", "nodes/a/of-b").Inputs.WAL.Rows)
}

func TestTheSpillFolderMustExistAndBeNoInput(t *testing.T) {
	inCrashedServer(t, "2.0-table")
	for dir, message := range map[string]string{"typo": "names no folder", crashedNode + "/data": "never writes", crashedNode + "/wal/plant-1": "never writes"} {
		everyCommand(t, 2, func(r result) { requireAll(t, r.Problems, fault.BadUsage, message) }, "--spill-dir", dir)
	}
	tsload(t, 0, "split", "home", "--out", "out", "--spill-dir", t.TempDir())
	m, err := manifest.Read("out")
	require.NoError(t, err)
	require.Equal(t, 4, m.Inputs.WAL.Files)
}

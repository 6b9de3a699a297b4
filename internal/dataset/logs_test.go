package dataset_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	tt "tsload/internal/tsfile/tsfiletest"
)

func logsOf(d *dataset.Dataset) (logs [][]string) {
	for _, node := range d.DataNodes() {
		var own []string
		for _, log := range node.Logs() {
			own = append(own, filepath.ToSlash(dataset.ShortPath(log)))
		}
		logs = append(logs, own)
	}
	return logs
}

func TestEveryPathIntoAServerFindsItsLogs(t *testing.T) {
	inFolderWith(t, homeData+first, nodeFile)
	makeFolders(t, "home/data/datanode/wal", "home/fast/wal", "elsewhere")
	writeText(t, configuration, "dn_wal_dirs=data/datanode/wal, fast/wal, gone\n")
	for _, path := range []string{"home", "home/data", "home/data/datanode", homeData, homeData + "sequence/root.db", homeData + first} {
		want := [][]string{{"home/data/datanode/wal", "home/fast/wal"}}
		require.Equal(t, want, logsOf(dataset.List([]string{path})), path)
		require.Equal(t, want, logsOf(dataset.Options{NoWAL: true}.List([]string{path})), path)
		require.Equal(t, [][]string{{"elsewhere"}}, logsOf(dataset.Options{WAL: []string{"elsewhere"}}.List([]string{path})), path)
	}
}

func TestTheLogLiesBesideALinkToTheDataFolder(t *testing.T) {
	inFolderWith(t, "disk/data/"+first)
	link(t, "../disk/data", "node/data")
	makeFolders(t, "node/wal")
	require.Equal(t, [][]string{{"node/wal"}}, logsOf(dataset.List([]string{"node"})))
}

func TestANamedLogGoesToOneDataNode(t *testing.T) {
	inFolderWith(t, "a/data/"+first, "b/data/"+first, "plain/x.tsfile")
	makeFolders(t, "a/wal", "b/log", "log")
	require.Equal(t, [][]string{{"a/wal"}, {"b/log"}}, logsOf(dataset.Options{WAL: []string{"b/log"}}.List([]string{"a", "b"})))
	for message, d := range map[string]*dataset.Dataset{
		"may be that of":          dataset.Options{WAL: []string{"log"}}.List([]string{"a", "b"}),
		"names no folder":         dataset.Options{WAL: []string{"typo"}}.List([]string{"a"}),
		"no server's data folder": dataset.Options{WAL: []string{"log"}}.List([]string{"plain"}),
	} {
		require.Empty(t, d.Files)
		require.Equal(t, []fault.Code{fault.BadUsage}, codesOf(d.Problems))
		require.Contains(t, d.Problems[0].Message, message)
	}
}

func TestUnflushedFilesAreThoseWithoutSealOrResource(t *testing.T) {
	const partition = "data/sequence/root.db/1/0/"
	inFolderWith(t, partition+"1-1-0-0.tsfile", partition+"2-2-0-0.tsfile", partition+"renamed.tsfile", "data/4-4-0-0.tsfile")
	writeText(t, partition+"2-2-0-0.tsfile.resource", "sealed once")
	tt.OneDevice(tt.SeriesChunk("s", []int64{1})).Write(t, partition+"3-3-0-0.tsfile")
	var unflushed []string
	for _, f := range dataset.List([]string{"data"}).Files {
		if f.IsUnflushed() {
			unflushed = append(unflushed, f.PathInDataFolder())
		}
	}
	require.Equal(t, []string{"sequence/root.db/1/0/1-1-0-0.tsfile"}, unflushed)
}

func TestSettingsSayWhetherAServerKeepsALog(t *testing.T) {
	inFolderWith(t, homeData+first)
	check := func() error { return dataset.List([]string{"home"}).DataNodes()[0].CheckKeepsLog() }
	require.NoError(t, check())
	writeText(t, configuration, "wal_mode=DISABLE\n")
	require.ErrorContains(t, check(), "wal_mode is DISABLE")
	writeText(t, configuration, "data_region_consensus_protocol_class=org.apache.iotdb.consensus.ratis.RatisConsensus\n")
	require.ErrorContains(t, check(), "RatisConsensus")
	writeText(t, nodeFile, "data_region_consensus_protocol=org.apache.iotdb.consensus.iot.IoTConsensus\n")
	require.NoError(t, check(), "what the server recorded comes first")
}

func TestDoubtfulPartitionsAreThoseThatMayLackPoints(t *testing.T) {
	const region = "data/sequence/root.db/1/"
	inFolderWith(t, region+"0/1-1-0-0.tsfile", region+"1/5-1-0-0.tsfile.resource", region+"3/1-1-0-0.tsfile", region+"3/1-1-0-0.tsfile.mods.settle")
	writeText(t, region+"2/1-1-1-0.tsfile.inner-compaction.log", "source sequence root.db 1 2 1-1-0-0.tsfile\ntarget sequence root.db 1 2 1-1-1-0.inner\n")
	want := []dataset.DatabasePartition{{Database: "root.db", Partition: 1}, {Database: "root.db", Partition: 2}, {Database: "root.db", Partition: 3}}
	require.ElementsMatch(t, want, dataset.List([]string{"data"}).Doubtful())
}

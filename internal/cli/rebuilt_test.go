package cli

import (
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/wal/waltest"
)

const treeFile = "sequence/root.db/1/0/200-2-0-0.tsfile"

// inServerWithMemtable makes a server with one empty file in a new working directory, for a test to write the log of.
func inServerWithMemtable(t *testing.T, file string) (log *waltest.Node, memtable int64) {
	t.Chdir(t.TempDir())
	tt.WriteFile(t, crashedNode+"/data/"+file, nil)
	log = waltest.NewNode(t, sharedLog, waltest.Options{})
	return log, log.Memtable(file)
}

func TestFloatsAreRoundedAsTheServerIsSetTo(t *testing.T) {
	log, memtable := inServerWithMemtable(t, treeFile)
	log.Write(waltest.Tablet(memtable, waltest.Insert{
		Target: "root.db.d", Columns: []waltest.Column{{Name: "s", Type: tsfile.Double, Encoding: encoding.RLE}}, Rows: []waltest.Row{waltest.At(1, 1.23456)},
	}))
	require.Contains(t, text(t, 0, "cat", "home"), ",1,1.23\n")
	requireAll(t, tsload(t, 0, "verify", "home").Warnings, fault.Adapted, "float_precision")
	for setting, value := range map[string]string{"": "1.23", "float_precision=4": "1.2346"} {
		tt.WriteFile(t, "home/conf/iotdb-system.properties", []byte(setting))
		require.Contains(t, text(t, 0, "cat", "home"), ",1,"+value+"\n")
		require.Empty(t, tsload(t, 0, "verify", "home").Warnings)
	}
}

func TestAFileWhoseRowsAreAllDeletedDropsOut(t *testing.T) {
	log, memtable := inServerWithMemtable(t, treeFile)
	log.Write(waltest.Tablet(memtable, waltest.Points("root.db.d", 5, 50)))
	log.Write(waltest.DeleteTree(memtable, "root.db.d.s", 5, 5))
	requireAll(t, tsload(t, 1, "split", "home", "--out", "out").Problems, fault.NoInput, "no row is taken")

	tt.OneDevice(tt.SeriesChunk("s", []int64{1})).Write(t, crashedNode+"/data/sequence/root.db/1/0/100-1-0-0.tsfile")
	require.Equal(t, 1, tsload(t, 0, "split", "home", "--out", "out").SourcesSplit)
	tsload(t, 0, "verify", "out", "--source", "home")
}

func TestARebuiltFileHasTheFormatOfItsNeighbours(t *testing.T) {
	for name, format := range map[string]string{"1.3-tree": "V3,", "2.0-tree": "V4,"} {
		inCrashedServer(t, name)
		require.Regexp(t, "format +"+format+" tree model", text(t, 0, "inspect", "home"))
	}
}

func TestTagsThatTheLogDoesNotNameComeFromASealedFile(t *testing.T) {
	const file = "sequence/plant/1/2801/1798189700000-1-0-0.tsfile"
	sealed := tt.ReadFile(t, tt.Testdata("crashed/2.0-table/data/sequence/plant/1/2799/1798189672970-1-0-0.tsfile"))
	log, memtable := inServerWithMemtable(t, file)
	log.Write(waltest.Snapshot(memtable, waltest.SnapshotForm{}, waltest.Insert{
		Target: "pumps", Aligned: true, Columns: []waltest.Column{waltest.Tag("region"), waltest.Tag("id"), {Name: "s0", Type: tsfile.Int32}},
		Rows: []waltest.Row{waltest.At(1694100000000, "north", "p1", 7)},
	}))
	requireAll(t, tsload(t, 1, "verify", "home").Problems, fault.Schema, "names of the tags")

	tt.WriteFile(t, crashedNode+"/data/sequence/plant/1/2799/1798189672970-1-0-0.tsfile", sealed)
	require.Contains(t, text(t, 0, "inspect", crashedNode+"/data/"+file), "pumps, with tags (region, id) and 1 field")
}

func TestALargeLogSpillsWhereItIsTold(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("TMPDIR does not name the folder for temporary files")
	}
	log, memtable := inServerWithMemtable(t, treeFile)
	var timesAndValues []int64
	for i := range int64(300_000) {
		timesAndValues = append(timesAndValues, i, i*i)
	}
	log.Write(waltest.Tablet(memtable, waltest.Points("root.db.d", timesAndValues...)))
	spill := t.TempDir()
	t.Setenv("TMPDIR", "nowhere")
	requireAll(t, tsload(t, 3, "verify", "home").Problems, fault.IO, "--spill-dir")
	require.EqualValues(t, 300_000, tsload(t, 0, "verify", "home", "--spill-dir", spill).Inputs.WAL.Rows)
	left, err := os.ReadDir(spill)
	require.NoError(t, err)
	require.Empty(t, left)
}

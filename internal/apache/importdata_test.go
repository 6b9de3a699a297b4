//go:build interop && unix

package apache

import (
	"flag"
	"math"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

var importPort = flag.Int("import-port", 0, "start a server on this `port` and the six above it, and have import-data fill it from exports")

func TestImportDataReadsAnExport(t *testing.T) {
	if *importPort == 0 {
		t.Skip("`make import-data` runs this")
	}
	node, err := NewNode(t.TempDir(), *importPort)
	require.NoError(t, err)
	require.NoError(t, node.Up())
	t.Cleanup(func() { require.NoError(t, node.Kill()) })
	importData, err := node.DataTool("ImportData")
	require.NoError(t, err)

	ordinary := tt.File{Groups: []tt.Group{{Device: tt.Device("root.ordinary", "d"), Chunks: []tt.Chunk{
		valuesFrom1("flag", tsfile.Boolean, true, false), valuesFrom1("small", tsfile.Int32, math.MinInt32),
		valuesFrom1("large", tsfile.Int64, int64(9007199254740993)), valuesFrom1("seen", tsfile.Timestamp, int64(1.7e12)),
		valuesFrom1("f", tsfile.Float, 0.1, 3e38, math.Inf(-1), math.Copysign(0, -1)), valuesFrom1("d", tsfile.Double, 1e-300, 3.0, tt.Bits(0x7FF8<<48)),
		valuesFrom1("day", tsfile.Date, 20240229), valuesFrom1("bytes", tsfile.Blob, "\x00\xff", ""),
		valuesFrom1("note", tsfile.Text, "", "é 温度; it's", "null"), valuesFrom1("Note", tsfile.String, " padded "),
	}}}}
	awkward := tt.File{Groups: []tt.Group{{Device: tt.Device("root.awkward", "`a,b c`"), Chunks: []tt.Chunk{
		valuesFrom1("`1`", tsfile.Text, "a,b", `"`, `"quoted"`, `back\slash\`, "two\r\nlines", "`", "=1+1", "'", `\n`),
		valuesFrom1("`x,y`", tsfile.Int32, 1, 2),
	}}}}
	const corpus = "iotdb-2.0-tree"
	want := tt.Read(t, tt.Corpus(corpus)).Merged()
	outs := []string{runExport(t, tt.Corpus(corpus), "--format", "csv", "--quoting", "iotdb")}
	for quoting, file := range map[string]tt.File{"standard": ordinary, "iotdb": awkward} {
		source := file.Write(t, filepath.Join(t.TempDir(), "in.tsfile"))
		outs = append(outs, runExport(t, source, "--format", "csv", "--quoting", quoting))
		for s, points := range file.Model() {
			want.Add(s, points...)
		}
	}
	for _, out := range outs {
		printed, err := importData.Run("-s", filepath.Join(out, "tree"))
		require.NoError(t, err, printed)
	}
	found, err := node.Client("digest", "")
	require.NoError(t, err)
	require.Equal(t, sortedLines(want.Digest()), sortedLines(found))

	t.Run("and what export-data writes of that loads again", func(t *testing.T) { testLoadOfExportData(t, node) })
}

func testLoadOfExportData(t *testing.T, node *Node) {
	exportData, err := node.DataTool("ExportData")
	require.NoError(t, err)
	t.Setenv("TSLOAD_PASSWORD", "root")
	// export-data writes the text "null" as a null.
	_, err = node.Client("sql", "delete from root.ordinary.d.note where time = 3")
	require.NoError(t, err)
	before, err := node.Client("digest", "")
	require.NoError(t, err)
	var dumps [][]string
	for _, form := range [][]string{{"", "-dt", "true"}, {" align by device", "-dt", "true", "-tf", "timestamp"}, {"", "-dt", "false", "-tz", "+05:30"}} {
		dir := t.TempDir()
		for _, database := range []string{"ordinary", "awkward", "plant"} {
			printed, err := exportData.With("-t", dir, "-pfn", database, "-q", "select * from root."+database+".**"+form[0]).Run(form[1:]...)
			require.NoError(t, err, printed)
		}
		dumps = append(dumps, []string{dir, "--include", "*.csv"})
	}
	for i, dump := range dumps {
		// The last has no types, and takes those of the series.
		emptying := "delete database root.**"
		if i == len(dumps)-1 {
			emptying = "delete from root.**"
		}
		_, err := node.Client("sql", emptying)
		require.NoError(t, err)
		printed, err := tsload.With("load", "--to", node.URL(), "--state", t.TempDir()).Run(dump...)
		require.NoError(t, err, printed)
		after, err := node.Client("digest", "")
		require.NoError(t, err)
		require.Equal(t, before, after, i)
	}
}

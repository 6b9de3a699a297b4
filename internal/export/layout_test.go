package export_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/manifest/exported"
	"tsload/internal/memory"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/view"
)

func numbered(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, i))
	}
	return names
}

func deviceWith(path string, measurements []string) tt.Group {
	g := treeDevice(path)
	for i, name := range measurements {
		g.Chunks = append(g.Chunks, tt.SeriesChunk(name, []int64{int64(i / 700)}))
	}
	return g
}

func TestDevicesShareAFolderUnlessTheirTypesDiffer(t *testing.T) {
	aligned := treeDevice("root.db.b", tt.TimeChunk([]int64{1, 2}), tt.ValueChunk("speed", tsfile.Int32, []any{nil, 5}))
	report := exportedPoints(t, asParquet, tt.File{Groups: []tt.Group{
		treeDevice("root.db.a", series("speed", tsfile.Int32, 1), series("load", tsfile.Double, 1.0)),
		aligned,
		treeDevice("root.db.c", series("speed", tsfile.Double, 1.0)),
		treeDevice("root.db.d", series("other", tsfile.Text, "x")),
	}})
	require.Equal(t, []string{"tree", "tree-2"}, folderPaths(report))
	require.Equal(t, []string{"time", "device", "load", "other", "speed"}, columnNames(report.Folders[0]))
	require.Equal(t, []string{"some", "none"}, []string{report.Folders[0].Aligned, report.Folders[1].Aligned})
	require.Equal(t, []string{"root.db.b"}, report.Folders[0].AlignedDevices)
	require.Equal(t, report.Folders[0].Schema, metadataOf(t, openParquet(t, firstFile(t, report))).Schema)
}

func TestAMixedTreeGivesAFewFoldersOfBoundedWidth(t *testing.T) {
	var file tt.File
	for i := range 1000 {
		own := numbered(fmt.Sprintf("d%d_", i), 3)
		if i%2 == 0 {
			own = numbered("common", 3)
		}
		file.Groups = append(file.Groups, deviceWith(fmt.Sprint("root.db.d", i), own))
	}
	report := exportedPoints(t, asParquet, file)
	require.Len(t, report.Folders, 7)
	withCommon := 0
	for _, f := range report.Folders {
		require.LessOrEqual(t, len(f.Columns), 2+250)
		withCommon += strings.Count(strings.Join(columnNames(f), " "), "common0")
	}
	require.Equal(t, 1, withCommon, "devices of one kind are in several folders")
}

func TestAVeryWideDeviceOrTableIsDividedByItsColumns(t *testing.T) {
	// The second device's shares begin at other columns, and go to the first one's folders all the same.
	file := tt.File{Groups: []tt.Group{deviceWith("root.db.a", numbered("s", 2100)), deviceWith("root.db.b", numbered("s", 2010))}}
	addTable(&file, "wide", "tag", numbered("f", 1001), 1, nil)
	for _, settings := range []exported.Settings{asParquet, asCSV} {
		report := exportedPoints(t, settings, file)
		require.Equal(t, []string{"wide", "wide-2", "tree", "tree-2", "tree-3"}, folderPaths(report))
		for _, f := range report.Folders {
			require.LessOrEqual(t, len(f.Columns), 2+1000)
		}
	}
}

func TestAFolderGoesOnInAnotherFileWhenItsFooterIsFull(t *testing.T) {
	t.Chdir(t.TempDir())
	var file tt.File
	addTable(&file, "t", "tag", numbered("f", 998), 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18)
	c := newCommand("out", asParquet, file.Write(t, "in.tsfile"))
	c.stretches = view.StretchSize{Points: 1 << 19, MaxRows: 1}
	files := c.run(t).Folders[0].Files
	require.Equal(t, []string{"t/part-00000.parquet", "t/part-00001.parquet"}, []string{files[0].Path, files[1].Path})
	require.Equal(t, file.Model().Digest(), readBack(t, "out").Digest())
}

func TestColumnsThatReadersWouldConfuseAreRenamed(t *testing.T) {
	file := tt.File{Groups: []tt.Group{deviceWith("root.db.d", []string{"Device", "Speed", "speed", "speed_2", "time"})}}
	addTable(&file, "t", "Time", []string{"device"}, 1)
	report := exportedPoints(t, asParquet, file)
	require.Equal(t, []string{"time", "Time_2", "device"}, columnNames(report.Folders[0]))
	require.Equal(t, []string{"time", "device", "Device_2", "Speed", "speed_3", "speed_2", "time_2"}, columnNames(report.Folders[1]))
	require.Contains(t, warningsOf(report), `"speed" is the column "speed_3"`)

	report = exportedPoints(t, asCSV, file)
	require.Equal(t, []string{"Time", "Device", "Device(INT64)", "Speed(INT64)", "speed(INT64)", "speed_2(INT64)", "time(INT64)"}, columnNames(report.Folders[1]))
}

func TestFoldersHaveNamesThatAreSafeAnywhere(t *testing.T) {
	file := tt.OneDevice(series("s", tsfile.Int32, 1))
	for _, name := range []string{"../up", "A", "_manifest.json", "a", "a=*", "nul", "tree", "x.", "温度" + strings.Repeat("é", 100)} {
		addTable(&file, name, "tag", []string{"f"}, 1)
	}
	want := []string{"x.._up", "A", "x_manifest.json", "a-2", "a__", "xnul", "tree", "x._", "温度" + strings.Repeat("é", 47), "tree-2"}
	require.Equal(t, want, folderPaths(exportedPoints(t, asParquet, file)))
}

func TestANameThatIsNotUTF8IsRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	newCommand("out", asCSV, tt.OneDevice(series("s\xff", tsfile.Int32, 1)).Write(t, "in.tsfile")).fail(t, fault.IllegalName, `"s\xff"`)
	require.NoDirExists(t, "out")
}

func TestAColumnWithValuesIsAFieldWhateverItsSchemaCallsIt(t *testing.T) {
	var file tt.File
	addTable(&file, "t", "tag", []string{"a", "b"}, 1)
	file.Schemas[0].Columns[1].Category = tsfile.Attribute
	file.Schemas[0].Columns = append(file.Schemas[0].Columns,
		tsfile.ColumnSchema{Name: "empty", Type: tsfile.Double, Category: tsfile.Field},
		tsfile.ColumnSchema{Name: "model", Type: tsfile.String, Category: tsfile.Attribute},
		tsfile.ColumnSchema{Name: "time", Type: tsfile.Timestamp, Category: tsfile.Time})
	require.ElementsMatch(t, []string{"time", "tag", "a", "b", "empty"}, columnNames(exportedPoints(t, asParquet, file).Folders[0]))
}

func TestAPathThatIsNotUnderRootIsWrittenAsItIs(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, version := range []tsfile.Version{tsfile.V3, tsfile.V4} {
		group := tt.Group{Device: tt.Device("plant.line.d"), Chunks: []tt.Chunk{series(fmt.Sprint("v", version), tsfile.Int32, 1)}}
		if version == tsfile.V4 {
			group.Device = tt.Device("root.db", "d")
		}
		tt.File{Version: version, Groups: []tt.Group{group}}.Write(t, fmt.Sprint("in/", version, ".tsfile"))
	}
	report := newCommand("out", asCSV, "in").run(t)
	require.Equal(t, "Time,Device,v3(INT32),v4(INT32)\n1,plant.line.d,1,\n1,root.db.d,,1\n", string(firstFile(t, report)))
}

func TestAnExportOfNothingSaysSo(t *testing.T) {
	t.Chdir(t.TempDir())
	tt.OneDevice(series("s", tsfile.Int32, 1, 2)).Write(t, "in.tsfile")
	tt.WriteFile(t, "in.tsfile.mods", []byte("DELETION,root.db.d.s,9999,0,9\n"))
	report := newCommand("out", asParquet, "in.tsfile").run(t)
	require.EqualValues(t, 2, report.PointsDeleted)
	require.Contains(t, warningsOf(report), "the export has no rows")
	require.Len(t, snapshot(t, "out"), 1)
}

func TestDevicesThatDoNotFitAreRefusedWithTheMemoryThatTheyNeed(t *testing.T) {
	const mebibyte = 1 << 20
	t.Cleanup(func() { memory.SetLimit(256*mebibyte, 256*mebibyte) })
	var file tt.File
	for _, path := range numbered("root.db.d", 45_000) {
		file.Groups = append(file.Groups, deviceWith(path, []string{"s"}))
	}
	dir := t.TempDir()
	c := newCommand(filepath.Join(dir, "out"), asCSV, file.Write(t, filepath.Join(dir, "in.tsfile")))
	memory.SetLimit(memory.Least, memory.Least)
	refusal := c.fail(t, fault.Memory, "one database has 45000").Problems[0]

	var needed int64
	_, err := fmt.Sscanf(refusal.Advice, "run the command again with --memory %dMiB", &needed)
	require.NoError(t, err)
	memory.SetLimit(needed*mebibyte, needed*mebibyte)
	c.run(t)
}

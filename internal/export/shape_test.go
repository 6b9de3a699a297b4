package export_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/manifest/exported"
	"tsload/internal/partition"
	"tsload/internal/shape"
	"tsload/internal/source"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func shapedCommand(t *testing.T, file tt.File, spec shape.Spec) *command {
	t.Chdir(t.TempDir())
	c := newCommand("out", asParquet, file.Write(t, "in.tsfile"))
	var err error
	c.Shape, err = shape.New(spec, partition.Millisecond)
	require.NoError(t, err)
	return c
}

func TestOneDeviceOfManyReadsLittleOfTheFile(t *testing.T) {
	var file tt.File
	times := tt.Times(0, 1, 500)
	for i := range 1000 {
		file.Groups = append(file.Groups, treeDevice(fmt.Sprint("root.db.d", i), tt.SeriesChunk("s", times)))
	}
	c := shapedCommand(t, file, shape.Spec{Devices: []string{"root.db.d503"}})
	before := source.BytesRead()
	report := c.run(t)
	require.Less(t, 20*(source.BytesRead()-before), report.SourceBytes)
	require.Equal(t, tt.File{Groups: file.Groups[503:504]}.Model(), readBack(t, "out"))
}

func TestAShapeIsAppliedAndRecorded(t *testing.T) {
	file := tt.File{Groups: []tt.Group{
		treeDevice("root.plant.l1.m1", series("speed", tsfile.Int32, 1, 2, 3), series("load", tsfile.Int32, 4)),
		treeDevice("root.plant.l2.m1", series("speed", tsfile.Int32, 5, 6)),
	}}
	spec := shape.Spec{Measurements: []string{"speed"}, From: "2", ToTables: []string{"root.plant.{line}.{machine}=sensors"}, SourcePrecision: partition.Millisecond}
	c := shapedCommand(t, file, spec)
	c.Settings = asCSV
	c.Precision = partition.Microsecond
	report := c.run(t)
	require.Equal(t, "time,line,machine,speed\n2000,\"l1\",\"m1\",2\n3000,\"l1\",\"m1\",3\n2000,\"l2\",\"m1\",6\n", string(firstFile(t, report)))
	m, err := exported.ReadManifest("out")
	require.NoError(t, err)
	require.Equal(t, spec, m.Shape)

	c.Shape = nil
	c.fail(t, fault.Exists, "other flags")
}

func TestATableHasOnlyTheSelectedFields(t *testing.T) {
	var file tt.File
	addTable(&file, "t", "tag", []string{"speed", "load"}, 1)
	report := shapedCommand(t, file, shape.Spec{Measurements: []string{"load"}}).run(t)
	require.Equal(t, []string{"time", "tag", "load"}, columnNames(report.Folders[0]))
}

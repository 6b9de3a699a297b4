package compat

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/partition"
	"tsload/internal/source"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

func checkOn(t *testing.T, fake *iotdbtest.Fake, src *source.Source, database string) []*fault.Error {
	conn := iotdbtest.Dial(t, fake.Config())
	server, err := conn.Describe(t.Context())
	require.NoError(t, err)
	reasons, err := For(server).Check(t.Context(), conn, alone(t, src, database))
	require.NoError(t, err)
	return reasons
}

func TestCheckOnAnEmptyServer(t *testing.T) {
	// These are not tried on a real node, since some releases take them, or keep an illegal database after them.
	stricter := []namedCase{
		{"long database", v3(series("root."+strings.Repeat("x", 60)+".d", "s")), fault.IllegalName},
		{"no field", tableFile("t", "k", ""), fault.Schema},
		{"no root", v3(series("compat.d", "s")), fault.IllegalName},
		{"no schema", changed(tableFile("lost", "k", "s"), func(f *tsfiletest.File) { f.Schemas = nil }), fault.Schema},
		{"far past", at(-1e13 - 1), fault.Precision},
		{"too many tags", changed(tableFile("t", "k", "s"), func(f *tsfiletest.File) { f.Groups[0].Device = tsfiletest.Device("t", "a", "b") }), fault.Schema},
		{"tag not UTF-8", changed(tableFile("t", "k", "s"), func(f *tsfiletest.File) { f.Groups[0].Device = tsfiletest.Device("t", "\xff") }), fault.IllegalName},
		{"object", changed(tableFile("t", "k", "s"), func(f *tsfiletest.File) {
			f.Groups[0].Chunks[1], f.Schemas[0].Columns[1].Type = tsfiletest.ValueChunk("s", tsfile.Object, []any{"a", "b", "c"}), tsfile.Object
		}), fault.ObjectColumn},
	}
	fake := iotdbtest.NewFake(t, iotdbtest.Options{})
	for _, c := range append(stricter, casesOnEmptyServer...) {
		t.Run(c.name, func(t *testing.T) { requireReason(t, c.code, checkOn(t, fake, open(t, c.file), "db")) })
	}
}

func TestCheckDependsOnTheServer(t *testing.T) {
	nanoseconds := partition.Settings{Precision: partition.Nanosecond}
	dates := v3(retyped(series("root.a.d", "s"), tsfile.Date))
	for name, c := range map[string]struct {
		server   iotdbtest.Options
		file     tsfiletest.File
		database string
		code     fault.Code
	}{
		"V4 tree for 1.3":     {iotdbtest.Options{Version: "1.3.7"}, v4(aligned(tsfiletest.Device("root.a", "d"), "s")), "", ""},
		"table for 1.3":       {iotdbtest.Options{Version: "1.3.7"}, tableFile("t", "k", "s"), "db", fault.Incompatible},
		"DATE for 1.3.2":      {iotdbtest.Options{Version: "1.3.2"}, dates, "", fault.Incompatible},
		"DATE for 1.3.3":      {iotdbtest.Options{Version: "1.3.3"}, dates, "", ""},
		"ms for ns":           {iotdbtest.Options{Settings: nanoseconds}, at(1_700_000_000_000), "", fault.Precision},
		"small times for ns":  {iotdbtest.Options{Settings: nanoseconds}, at(5000), "", ""},
		"table, no database":  {iotdbtest.Options{}, tableFile("t", "k", "s"), "", fault.Schema},
		"table, bad database": {iotdbtest.Options{}, tableFile("t", "k", "s"), "a.b", fault.IllegalName},
	} {
		t.Run(name, func(t *testing.T) {
			requireReason(t, c.code, checkOn(t, iotdbtest.NewFake(t, c.server), open(t, c.file), c.database))
		})
	}
}

func TestCheckLeavesOutWhatIsDeleted(t *testing.T) {
	stray := tsfiletest.Group{Device: tsfiletest.Device("root.a.e"), Chunks: []tsfiletest.Chunk{tsfiletest.SeriesChunk("s", []int64{1, 1e15})}}
	path := v3(series("root.a.d", "s", "time"), stray).Write(t, filepath.Join(t.TempDir(), "a.tsfile"))
	fake := iotdbtest.NewFake(t, iotdbtest.Options{})
	require.Len(t, checkOn(t, fake, openPath(t, path), ""), 2)
	tsfiletest.WriteFile(t, path+".mods", []byte("DELETION,root.a.d.*ime,99999,0,9\nDELETION,root.a.e.s,99999,2,9000000000000000\n"))
	assert.Empty(t, checkOn(t, fake, openPath(t, path), ""))
}

func TestCheckAsksFewQuestionsAndCapsItsReasons(t *testing.T) {
	var groups []tsfiletest.Group
	var devices, types [][]string
	for i := range 1000 {
		path := fmt.Sprintf("root.a.g%d.d%d", i%10, i)
		groups, devices, types = append(groups, series(path, "s")), append(devices, []string{path, "false"}), append(types, []string{path + ".s", "FLOAT", "BASE"})
	}
	answers := map[string]iotdbtest.Answer{
		"show databases":                 {Columns: []string{"Database"}, Rows: [][]string{{"root.a"}}},
		"show devices root.`a`.*.*":      {Columns: []string{"Device", "IsAligned"}, Rows: devices},
		"show timeseries root.`a`.*.*.*": {Columns: []string{"Timeseries", "DataType", "ViewType"}, Rows: types},
	}
	fake := iotdbtest.NewFake(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) iotdbtest.Answer { return answers[r.SQL] }})
	reasons := checkOn(t, fake, open(t, v3(groups...)), "")
	require.Len(t, reasons, reasonsOfEachKind)
	assert.Equal(t, "the series is INT64 in the file, and FLOAT on the server (and 980 more like it)", reasons[reasonsOfEachKind-1].Message)
	assert.Less(t, fake.Seen(iotdbtest.Statement), 10)
}

func TestCheckFailsIfTheServerCannotAnswer(t *testing.T) {
	fake := iotdbtest.NewFake(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) iotdbtest.Answer {
		return iotdbtest.Answer{Drop: r.Kind == iotdbtest.Statement}
	}})
	p := For(iotdb.Server{Version: "2.0.8", Precision: partition.Millisecond})
	_, err := p.Check(t.Context(), iotdbtest.Dial(t, fake.Config()), alone(t, open(t, at(1)), ""))
	assert.ErrorContains(t, err, "closed the connection")
}

func TestAConflictIsFoundInAnyGroupOfDevices(t *testing.T) {
	fake := iotdbtest.NewFake(t, iotdbtest.Options{})
	conn := iotdbtest.Dial(t, fake.Config())
	onServer := v3(retyped(series("root.a.d1", "s"), tsfile.Date), series("root.a.d2.s", "below"), series("root.a.d3", "x"))
	data := tsfiletest.ReadFile(t, open(t, onServer).Path)
	require.NoError(t, conn.Upload(t.Context(), "", bytes.NewReader(data), int64(len(data)), nil))
	server, err := conn.Describe(t.Context())
	require.NoError(t, err)
	file := v3(series("root.a.d1", "s"), series("root.a.d2", "s"), series("root.a.d3", "s"), series("root.a.d3.x", "s"), series("root.a.d4", "s"))
	for _, groupSize := range []int{1, 2, devicesPerGroup} {
		reasons, err := For(server).checkInGroups(t.Context(), conn, alone(t, open(t, file), ""), groupSize)
		require.NoError(t, err)
		var names []string
		for _, reason := range reasons {
			names = append(names, reason.Series)
		}
		assert.ElementsMatch(t, []string{"root.a.d1.s", "root.a.d2.s", "root.a.d3.x"}, names, groupSize)
	}
}

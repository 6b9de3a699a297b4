package split_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/pipeline"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func TestColumnThatWasMadeAgainBeforeAFlushKeepsItsValues(t *testing.T) {
	for _, c := range []struct {
		name    string
		series  tt.Series
		bits    int64
		warning fault.Code
	}{
		{"same-type", tt.Series{Device: "root.m.d", Measurement: "s", Type: tsfile.Int32}, 20, fault.ChunkForm},
		{"table", tt.Series{Device: "t.x", Measurement: "s", Type: tsfile.Int32}, 20, fault.ChunkForm},
		{"other-type", tt.Series{Device: "root.m.d", Measurement: "s", Type: tsfile.Float}, 0x40200000, fault.StrayChunk},
	} {
		path := tt.Testdata("remade-column/" + c.name + ".tsfile")
		want := []tt.Point{{Time: 2, Bits: c.bits}}
		report, model := newCommand(filepath.Join(t.TempDir(), "out"), day, path).check(t)
		require.Equal(t, want, model[c.series], c.name)
		require.Equal(t, c.warning, report.Warnings[0].Code, c.name)

		// With so little memory, the file sheds what it knows of its chunks, and finds them again.
		merge := newCommand(filepath.Join(t.TempDir(), "out"), day, path)
		merge.Merge, merge.Pool = true, pipeline.NewPool(1, 1<<10)
		merge.run(t)
		require.Equal(t, want, tt.Read(t, merge.output(merge.manifest(t).Units()[0].OutputPath(0)))[c.series], c.name)
	}
}

func TestPartialWildcardOfATextDeletionIsAppliedWithAWarning(t *testing.T) {
	c := commandFor(t, tt.OneDevice(tt.SeriesChunk("s1", []int64{1, 2})).Bytes())
	tt.WriteFile(t, c.paths[0]+".mods", []byte("DELETION,root.db.d.other,9999,1,1\nDELETION,root.db.d.s*,9999,1,1\n"))
	report, model := c.check(t)
	require.EqualValues(t, 1, model.Points())
	require.Contains(t, fmt.Sprint(report.Warnings), "line 2: the deletion of root.db.d.s* is applied, but IoTDB 1.x overlooks")
}

func TestDeletedRowThatAServerLeftAfterTheLastValueDoesNoHarm(t *testing.T) {
	_, model := newCommand(filepath.Join(t.TempDir(), "out"), day, tt.Testdata("deletions/last-row-in-memory.tsfile")).check(t)
	require.Equal(t, tt.Model{
		{Device: "root.plant104", Type: tsfile.Vector}:                      {{Time: 1705503600000}},
		{Device: "root.plant104", Measurement: "`x.y`", Type: tsfile.Int32}: {{Time: 1705503600000, Bits: 6548}},
		{Device: "root.plant104", Measurement: "s1", Type: tsfile.Int64}:    {{Time: 1705503600000, Bits: 2858}},
	}, model)

	// Before the last value, it moves that to a later row, though no value lies past the time page.
	shifted := tt.ValueChunk("s", tsfile.Int64, []any{1, nil, 3, nil})
	shifted.Pages[0].Times = []int64{1, 2, 3, 4}
	commandFor(t, tt.OneDevice(tt.TimeChunk([]int64{1, 3, 4}), shifted).Bytes()).fail(t, fault.PageRows, "no telling which times")
}

package export_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest/exported"
	"tsload/internal/pipeline"
	"tsload/internal/source"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

// takeBack reads paths as an input with no flags.
func takeBack(t require.TestingT, paths ...string) (m tt.Model, aligned map[string]bool, problems fault.List) {
	ctx := context.Background()
	data := dataset.List(paths)
	defer data.Close()
	require.NoError(t, data.Convert(ctx, dataset.ConvertOptions{Precision: data.ServerSettings().Precision, Pool: pipeline.NewPool(2, 256<<20)}))
	m, aligned, problems = tt.Model{}, map[string]bool{}, data.Problems
	for _, f := range data.Files {
		src, err := source.Read(ctx, f.Input)
		if err != nil {
			problems = append(problems, fault.Of(err))
			continue
		}
		require.NoError(t, m.AddFile(src.File.File))
		for d, err := range src.Devices() {
			require.NoError(t, err)
			aligned[d.ID.String()] = d.Aligned()
		}
		src.Close()
	}
	return m.Merged(), aligned, problems
}

// requireExported requires that other libraries find a digest's points in an export, and so does tsload.
func requireExported(t require.TestingT, digest, out string) {
	require.Equal(t, digest, readBack(t, out).Digest())
	if digest == "" {
		return
	}
	back, _, problems := takeBack(t, out)
	require.Empty(t, problems)
	require.Equal(t, digest, back.Digest())
}

func TestAnExportStandsForItsSources(t *testing.T) {
	file := tt.File{Groups: []tt.Group{
		treeDevice("root.db.a", tt.TimeChunk([]int64{1}), tt.ValueChunk("s", tsfile.Int32, []any{1})),
		treeDevice("root.db.b", series("s", tsfile.Int32, 2)),
	}}
	addTable(&file, "t", "line", []string{"Speed", "speed"}, 1, nil)
	for _, settings := range []exported.Settings{asParquet, asCSV} {
		report := exportedPoints(t, settings, file)
		_, aligned, _ := takeBack(t, report.Out)
		require.Equal(t, map[string]bool{"root.db.a": true, "root.db.b": false, "t.a": true}, aligned)

		first := filepath.Join(report.Out, report.Folders[0].Files[0].Path)
		alone, _, problems := takeBack(t, filepath.Dir(first))
		require.Empty(t, problems)
		require.EqualValues(t, 2, alone.Points())

		stored := tt.ReadFile(t, first)
		if settings.Format == exported.Parquet {
			moved, _, problems := takeBack(t, tt.WriteFile(t, filepath.Join(t.TempDir(), "moved"), stored))
			require.Empty(t, problems)
			require.Equal(t, alone.Digest(), moved.Digest())
		} else {
			tt.WriteFile(t, first, append(stored, '\n'))
			_, _, problems = takeBack(t, report.Out)
			require.Len(t, problems, 1)
			require.Equal(t, fault.Altered, problems[0].Code)
		}
		require.NoError(t, os.Remove(first))
		_, _, problems = takeBack(t, report.Out)
		require.Len(t, problems, 1)
		require.Equal(t, fault.Missing, problems[0].Code)
	}
}

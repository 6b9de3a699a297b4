//go:build interop

package apache

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/parquetfile/parquetfiletest"
)

func TestParquetOfPyArrowAndDuckDBHasTheValuesTheyWereGiven(t *testing.T) {
	t.Parallel()
	python, err := DataFramePython()
	require.NoError(t, err)
	dir := t.TempDir()
	_, err = python.Run(filepath.Join("python", "parquet_files.py"), "matrix", dir)
	require.NoError(t, err)

	for stem, count := range map[string]int{"pyarrow": 32, "duckdb": 12, "int96": 1} {
		paths, err := filepath.Glob(filepath.Join(dir, stem+"*.parquet"))
		require.NoError(t, err)
		require.Len(t, paths, count)
		want := parquetfiletest.Expected(t, paths[0])
		for _, path := range paths {
			t.Run(filepath.Base(path), func(t *testing.T) { parquetfiletest.RequireColumns(t, want, path) })
		}
	}
}

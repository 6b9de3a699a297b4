package recovery

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/pipeline"
	"tsload/internal/timerange"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/wal"
	"tsload/internal/walk"
)

func TestCrashedServersGiveWhatTheyReturned(t *testing.T) {
	for folder, keptGroups := range map[string]int{"1.3-tree": 2, "2.0-beta-tree": 2, "2.0-beta-table": 0, "2.0-tree": 2, "2.0-table": 2} {
		t.Run(folder, func(t *testing.T) {
			dir := tsfiletest.Testdata("crashed/" + folder)
			all, unsealed := listCrashed(t, dir)
			nodes, err := wal.Nodes(filepath.Join(dir, "wal"))
			require.NoError(t, err)
			result, err := Rebuild(t.Context(), nodes, unsealed, Options{Pool: pipeline.NewPool(2, 1<<30)})
			require.NoError(t, err)
			defer result.Close()
			assert.Empty(t, result.Warnings)

			tight, err := Rebuild(t.Context(), nodes, unsealed, Options{Memory: 1 << 10})
			require.NoError(t, err)
			defer tight.Close()

			model := tsfiletest.Model{}
			kept := 0
			for _, f := range all {
				i := slices.IndexFunc(unsealed, func(u Unsealed) bool { return u.Name == f.Name })
				if i < 0 {
					addSealed(t, model, f.Path)
					continue
				}
				rebuilt := result.Files[i]
				require.Nil(t, rebuilt.Fault)
				assert.True(t, rebuilt.Logged, f.Name)
				assert.Equal(t, bytesIn(t, rebuilt), bytesIn(t, tight.Files[i]))
				kept += rebuilt.KeptGroups
				if rebuilt.Data != nil {
					require.NoError(t, model.AddFile(tsfiletest.Open(t, bytesIn(t, rebuilt))))
				}
			}
			assert.Equal(t, keptGroups, kept)
			assert.Equal(t, string(tsfiletest.ReadFile(t, filepath.Join(dir, "expect.tsv"))), model.Merged().Digest())
		})
	}
}

// listCrashed returns a server's files in the order of overwrites, and those among them that it did not finish.
func listCrashed(t *testing.T, dir string) (all, unsealed []Unsealed) {
	paths, err := filepath.Glob(filepath.Join(dir, "data", "*", "*", "*", "*", "*.tsfile"))
	require.NoError(t, err)
	for _, path := range paths {
		name, err := filepath.Rel(filepath.Join(dir, "data"), path)
		require.NoError(t, err)
		all = append(all, Unsealed{Name: filepath.ToSlash(name), Path: path})
	}
	version := func(f Unsealed) int {
		n, err := strconv.Atoi(strings.Split(filepath.Base(f.Path), "-")[1])
		require.NoError(t, err)
		return n
	}
	slices.SortFunc(all, func(a, b Unsealed) int {
		return cmp.Or(cmp.Compare(a.Name[0], b.Name[0]), cmp.Compare(version(a), version(b)))
	})
	for _, f := range all {
		if _, err := os.Stat(f.Path + ".resource"); err != nil {
			unsealed = append(unsealed, f)
		}
	}
	return all, unsealed
}

// addSealed adds what the deletion files leave of a file.
func addSealed(t *testing.T, model tsfiletest.Model, path string) {
	data := tsfiletest.ReadFile(t, path)
	f, err := walk.Open(t.Context(), path, bytes.NewReader(data), int64(len(data)), true)
	require.NoError(t, err)
	f.Deletions, err = readDeletions(path)
	require.NoError(t, err)
	var walker walk.Walker
	for d, err := range f.Devices() {
		require.NoError(t, err)
		for i := range d.Series {
			s := &d.Series[i]
			for p, err := range walker.Points(d, s, walk.Selection{Times: timerange.All}) {
				require.NoError(t, err)
				model.Add(tsfiletest.SeriesOf(d.ID, s.Name, s.Type), tsfiletest.Point{Time: p.Time, Bits: p.Bits, Text: string(p.Bytes)})
			}
		}
	}
}

package inspect

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func describe(t *testing.T, path string) (*Description, fault.Findings) {
	d, found, err := Describe(t.Context(), path, dataset.List([]string{path}), 0, Options{Settings: partition.Settings{IntervalMS: 1000, Precision: partition.Millisecond}, Layout: true})
	require.NoError(t, err)
	return d, found
}

func TestDescriptionNeedsNoPageBodies(t *testing.T) {
	f := tt.OneDevice(tt.TimeChunk([]int64{1, 2}, []int64{3}, []int64{998, 999, 1000, 1001}), tt.ValueChunk("v", tsfile.Int32, []any{1, 2}, nil, []any{1, 2, 3, 4}))
	for _, c := range f.Groups[0].Chunks {
		for i := range c.Pages {
			c.Pages[i].Body = []byte("garbage")
		}
	}
	d, found := describe(t, f.Write(t, filepath.Join(t.TempDir(), "f.tsfile")))
	require.Empty(t, found)
	require.Equal(t, tsfile.Extent{Points: 6, Rows: 7, MinTime: 1, MaxTime: 1001}, d.Extent)
	require.Equal(t, Plan{PagesCopied: 3, PagesCut: 2, BytesCopied: 21, BytesCut: 14}, d.Plan)
	require.Equal(t, "[{0 0 999 4} {1 1000 1999 2}]", fmt.Sprint(d.Partitions))

	var kinds []string
	end := int64(7)
	for _, item := range d.Layouts[0].Items {
		if kinds = append(kinds, item.Kind); item.Kind == GroupItem || item.Kind == ChunkItem {
			require.Equal(t, end, item.Offset)
			end += item.Size
		} else if item.Kind == EmptyPageItem {
			require.Equal(t, []byte{0}, f.Bytes()[item.Offset:][:item.Size])
		}
	}
	require.Equal(t, []string{"group", "chunk", "page", "page", "page", "chunk", "page", "empty-page", "page"}, kinds)
	require.Equal(t, 7+d.DataBytes, end)
}

func TestDescriptionsAgreeWithThePointsOfTheCorpus(t *testing.T) {
	for _, c := range tt.Cases(t, "corpus") {
		if !c.Is("unsealed") && !c.Is("encrypted") {
			d, found := describe(t, c.Path)
			require.Empty(t, found.Problems, c.Name)
			var points int64
			for line := range strings.Lines(tt.Expected(t, c.Path)) {
				if fields := strings.Split(line, "\t"); fields[2] != "VECTOR" {
					n, err := strconv.ParseInt(fields[3], 10, 64)
					require.NoError(t, err)
					points += n
				}
			}
			require.Equal(t, points, d.Points, c.Name)
		}
	}
}

func TestDirectoryCountsASeriesOnceAndGoesOnAfterABadFile(t *testing.T) {
	dir := t.TempDir()
	tt.WriteFile(t, filepath.Join(dir, "a.tsfile"), nil)
	tt.OneDevice(tt.SeriesChunk("s", []int64{1.7e15})).Write(t, filepath.Join(dir, "b.tsfile"))
	tt.File{Version: tsfile.V3, Groups: []tt.Group{{Device: tt.Device("root.db.d"), Chunks: []tt.Chunk{tt.SeriesChunk("s", []int64{1})}}}}.Write(t, filepath.Join(dir, "c.tsfile"))
	d, found := describe(t, dir)
	require.Equal(t, []int{2, 1, 1}, []int{d.Files, d.Devices, d.Series})
	require.Equal(t, []int{3, 4}, d.Versions)
	require.Equal(t, fault.NotTsFile, found.Problems[0].Code)
	require.ErrorContains(t, found.Warnings[0], "--precision us")
}

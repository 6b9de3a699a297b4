package split_test

import (
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/growthtest"
	tt "tsload/internal/tsfile/tsfiletest"
)

// The index of this many chunks passes through the disk, on its way in and on its way out.
func TestAVeryLargeIndexKeepsEveryChunk(t *testing.T) {
	if testing.Short() {
		t.Skip("it has a quarter of a million chunks")
	}
	t.Parallel()
	var file tt.File
	for i := range int64(125_000) {
		file.Groups = append(file.Groups, tt.OneDevice(tt.SeriesChunk("b", []int64{i}), tt.SeriesChunk("a", []int64{i})).Groups...)
	}
	data := file.Bytes()
	c := commandFor(t, data)
	c.Settings.IntervalMS = day
	report := c.run(t)
	assert.Empty(t, c.verify(t).Problems)

	written := tt.ReadFile(t, c.output(report.Sources[0].Outputs[0].Path))
	want, err := tt.Open(t, data).DeviceAt(0)
	require.NoError(t, err)
	got, err := tt.Open(t, written).DeviceAt(0)
	require.NoError(t, err)
	for i, series := range want.Series {
		assert.Equal(t, series.Stats, got.Series[i].Stats)
		assert.Len(t, got.Series[i].Chunks, len(series.Chunks))
	}
}

func TestAMergeJoinsVeryManyTinyChunks(t *testing.T) {
	in := t.TempDir()
	points, err := growthtest.Chunks(in, 20_000)
	require.NoError(t, err)
	c := newCommand(filepath.Join(t.TempDir(), "out"), day, in)
	c.Merge = true
	report := c.run(t)
	assert.Empty(t, c.verify(t).Problems)
	assert.Equal(t, points, report.Points)
	assert.Less(t, len(tt.Chunks(t, tt.ReadFile(t, c.output(report.MergedOutputs[0].Path)))), 10)
}

func TestStatisticsOfLongTextsSurviveCopyingCuttingAndMerging(t *testing.T) {
	long := func(letter string) string { return strings.Repeat(letter, 2000) }
	for _, kind := range []tsfile.DataType{tsfile.Text, tsfile.String} {
		chunk := func(pages ...tt.Page) tt.Chunk { return tt.Chunk{Name: "s", Type: kind, Pages: pages} }
		file := tt.OneDevice(
			chunk(tt.Page{Times: []int64{1, 2}, Values: []any{long("b"), long("a")}}),
			chunk(tt.Page{Times: []int64{900, 1100}, Values: []any{long("z"), "short"}}, tt.Page{Times: []int64{1200}, Values: []any{long("c")}}),
			chunk(tt.Page{Times: []int64{1150}, Values: []any{long("d")}}),
		)
		for _, merge := range []bool{false, true} {
			c := commandFor(t, file.Bytes())
			c.Merge = merge
			c.run(t)
			assert.Empty(t, c.verify(t).Problems)
			got := tt.Model{}
			for _, output := range c.manifest(t).Outputs() {
				require.NoError(t, got.AddFile(tt.Open(t, tt.ReadFile(t, c.output(output.Path)))))
			}
			requireModel(t, file.Model().Merged(), got.Merged())
		}
	}
}

func TestLargePagesKeepTheirPointsAndTheirCompressionWhenCut(t *testing.T) {
	const rows = 9000
	random := rand.New(rand.NewPCG(1, 2))
	page := tt.Page{Times: tt.Times(0, 1, rows)}
	for range rows {
		page.Values = append(page.Values, float64(2000+random.IntN(6))/100)
	}
	file := tt.OneDevice(tt.Chunk{Name: "s", Type: tsfile.Double, Encoding: encoding.Gorilla, Compression: compression.LZ4, Pages: []tt.Page{page}})
	c := commandFor(t, file.Bytes())
	c.Settings.IntervalMS = rows/3 + 1
	report, got := c.check(t)
	requireModel(t, file.Model(), got)
	assert.Less(t, report.OutputBytes, report.SourceBytes*5/4)
}

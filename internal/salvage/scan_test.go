package salvage_test

import (
	"bytes"
	"context"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/salvage"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func recoverFrom(t require.TestingT, data []byte, schemas ...tsfile.TableSchema) (tt.Model, *salvage.Report) {
	f, report, err := salvage.Scan(context.Background(), "test.tsfile", bytes.NewReader(data), int64(len(data)), schemas)
	require.NoError(t, err)
	m := tt.Model{}
	require.NoError(t, m.AddFile(f.File))
	return m, report
}

func withoutIndex(t require.TestingT, data []byte) []byte {
	return slices.Clone(data[:7+tt.Open(t, data).DataSize()+1])
}

func padded(data []byte, cut, size int) []byte {
	return append(slices.Clone(data[:cut]), make([]byte, size-cut)...)
}

// firstChunks returns the model of a file's first n chunks.
func firstChunks(f tt.File, n int) tt.Model {
	var kept tt.File
	for _, g := range f.Groups {
		g.Chunks = g.Chunks[:min(n, len(g.Chunks))]
		kept.Groups, n = append(kept.Groups, g), n-len(g.Chunks)
	}
	return kept.Model()
}

// requireSalvages cuts a file off, with and without zeros in place of the rest. Whole chunks must come
// back with their exact points, and among them all that end before the zeros begin.
func requireSalvages(t require.TestingT, f tt.File, data []byte, chunks []tsfile.Place, cut int) {
	for _, crashed := range [][]byte{data[:cut], padded(data, cut, len(data))} {
		zerosFrom := int64(len(bytes.TrimRight(crashed, "\x00")))
		certain := 0
		for _, c := range chunks {
			if c.End() <= zerosFrom {
				certain++
			}
		}
		got, report := recoverFrom(t, crashed, f.Schemas...)
		require.Equal(t, firstChunks(f, max(certain, report.Chunks)), got, "%d of %d bytes: %s", cut, len(crashed), report.Cause)
		require.NotEmpty(t, report.Cause)
	}
}

func TestSalvageAtAnyCutOfGeneratedFiles(t *testing.T) {
	tt.Check(t, func(t *rapid.T) {
		f := tt.Files(tt.Shape{Step: 10, Without: encoding.RLBE}).Draw(t, "file")
		data := f.Bytes()
		chunks := tt.Chunks(t, data)
		c := rapid.SampledFrom(chunks).Draw(t, "chunk")
		for cut := max(c.Offset, c.End()-12); cut <= c.End(); cut++ {
			requireSalvages(t, f, data, chunks, int(cut))
		}
	})
}

func TestSalvageTakesNoZerosForValues(t *testing.T) {
	const nan = tt.Bits(0x7FF8 << 48)
	series := func(dataType tsfile.DataType, e encoding.Encoding, last ...any) tt.Chunk {
		return tt.Chunk{Name: "s", Type: dataType, Encoding: e, Pages: []tt.Page{
			{Times: []int64{1}, Values: last[:1]}, {Times: tt.Times(2, 1, len(last)), Values: last},
		}}
	}
	for name, f := range map[string]tt.File{
		"one page":                         tt.OneDevice(tt.SeriesChunk("s", []int64{1000, 2000})),
		"a header that reads as BOOLEAN":   tt.OneDevice(tt.SeriesChunk("s", []int64{1}), tt.SeriesChunk("s", []int64{2}, []int64{3})),
		"values that cancel before a zero": tt.OneDevice(series(tsfile.Int64, encoding.Plain, 9, -9, 5, -5, 0)),
		"text before an empty one":         tt.OneDevice(series(tsfile.Text, encoding.Plain, "a", "xyz", "")),
		"a dictionary that ends as it starts": tt.OneDevice(series(tsfile.Text, encoding.Dictionary,
			"a", "b", "c", "b", "c", "b", "c", "a")),
		"the payload of a NaN":              tt.OneDevice(series(tsfile.Double, encoding.Plain, 1, nan+0x101)),
		"NaNs that repeat as the end value": tt.OneDevice(series(tsfile.Double, encoding.Chimp, nan, nan, nan+1)),
		"a bitmap before an end value": {
			Metadata: tsfile.Metadata{Schemas: []tsfile.TableSchema{{Name: "t", Columns: []tsfile.ColumnSchema{{Name: "v", Type: tsfile.Int32, Category: tsfile.Field}}}}},
			Groups: []tt.Group{{Device: tt.Device("t"), Chunks: []tt.Chunk{
				tt.TimeChunk([]int64{1}), {Name: "v", Type: tsfile.Int32, Encoding: encoding.Gorilla, Pages: []tt.Page{{Values: []any{7}}}},
			}}},
		},
		"pages that read as empty": tt.OneDevice(tt.TimeChunk([]int64{1}, []int64{2}, []int64{3}),
			tt.ValueChunk("v", tsfile.Int32, []any{1}, []any{2}, nil)),
	} {
		t.Run(name, func(t *testing.T) {
			data := f.Bytes()
			chunks := tt.Chunks(t, data)
			for cut := 7; cut <= int(chunks[len(chunks)-1].End()); cut++ {
				requireSalvages(t, f, data, chunks, cut)
			}
		})
	}
}

func TestSalvageKeepsAChunkWhoseOwnZerosAreProven(t *testing.T) {
	gorilla, gzip := tt.SeriesChunk("s", []int64{0, 1}), tt.SeriesChunk("s", []int64{0})
	gorilla.Encoding, gorilla.Pages[0].Values, gzip.Compression = encoding.Gorilla, []any{0, 0}, compression.Gzip
	for name, f := range map[string]tt.File{
		"by statistics":           tt.OneDevice(tt.SeriesChunk("s", []int64{1}, []int64{255})),
		"by a last value of zero": tt.OneDevice(tt.SeriesChunk("s", []int64{-9}, []int64{-5, -1})),
		"by an end value":         tt.OneDevice(gorilla),
		"by a checksum":           tt.OneDevice(gzip),
		"by the time pages":       tt.OneDevice(tt.TimeChunk([]int64{1}, []int64{2}), tt.ValueChunk("v", tsfile.Blob, []any{"x"}, nil)),
		"by its type":             tt.OneDevice(tt.TimeChunk([]int64{1}), tt.ValueChunk("v", tsfile.Blob)),
	} {
		data := withoutIndex(t, f.Bytes())
		end := len(data) - 1
		require.Zero(t, data[end-1], name)
		got, report := recoverFrom(t, padded(data, end, end+4096))
		require.Equal(t, f.Model(), got, name)
		require.Equal(t, salvage.Report{Chunks: len(f.Groups[0].Chunks), LostFrom: int64(end), Cause: "only zeros follow"}, *report, name)
	}
}

func TestSalvageOfTheCorpusWithoutItsIndexes(t *testing.T) {
	for _, c := range slices.Concat(tt.Cases(t, "corpus"), tt.Cases(t, "corpus/faulty")) {
		if c.Is("unsealed") || c.Is("encrypted") || c.Name[3:] == "unindexed-chunks" || c.Name == "py-2.3.0-float-ts2diff" {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			data := tt.ReadFile(t, c.Path)
			got, report := recoverFrom(t, withoutIndex(t, data), tt.Open(t, data).Schemas...)
			require.Empty(t, report.Cause)
			require.Equal(t, tt.Expected(t, c.Path), got.Digest())
		})
	}
}

func TestSalvageAtEveryCutOfApachesFiles(t *testing.T) {
	for _, name := range []string{"v3-one-page", "v4-batched-multi", "v4-sparse-5-empty-page-between"} {
		data := tt.ReadFile(t, tt.Corpus(name))
		schemas, chunks := tt.Open(t, data).Schemas, tt.Chunks(t, data)
		before, after, from := tt.Model{}, tt.Model{}, 7
		for _, c := range chunks {
			// An end marker after a chunk takes away any doubt about it.
			whole, _ := recoverFrom(t, append(slices.Clone(data[:c.End()]), 0x02), schemas...)
			allowed := []tt.Model{after, whole, before}
			for cut := from + 1; cut <= int(c.End()); cut += tt.Stride() {
				for _, crashed := range [][]byte{data[:cut], padded(data, cut, cut+600)} {
					got, _ := recoverFrom(t, crashed, schemas...)
					i := slices.IndexFunc(allowed, func(m tt.Model) bool { return maps.EqualFunc(m, got, slices.Equal) })
					require.True(t, i == 0 || i == 1 || i == 2 && len(bytes.TrimRight(crashed, "\x00")) < from, "%s cut at %d", name, cut)
				}
			}
			before, after, from = after, whole, int(c.End())
		}
		require.Equal(t, tt.Expected(t, tt.Corpus(name)), after.Digest())
	}
}

func TestSalvageLearnsTheMeaningOfRLBEFromLaterChunks(t *testing.T) {
	// Stored as differences of floats: 1.5, then 1.5 + 2.
	oldStream, err := encoding.Append(nil, encoding.Codec{Encoding: encoding.RLBE, Kind: encoding.Float64},
		[]int64{int64(math.Float64bits(1.5)), int64(math.Float64bits(1.5) + math.Float64bits(2))}, nil)
	require.NoError(t, err)
	old := tt.Page{Values: []any{1.5, 3.5}, Body: append([]byte{0, 0, 0, 2, 0xC0}, oldStream...)}
	f := tt.OneDevice(
		tt.TimeChunk([]int64{1, 2}), tt.Chunk{Name: "v", Type: tsfile.Double, Encoding: encoding.RLBE, Pages: []tt.Page{old}},
		tt.TimeChunk([]int64{3, 4}, []int64{5, 6}), tt.Chunk{Name: "v", Type: tsfile.Double, Encoding: encoding.RLBE, Pages: []tt.Page{old, old}})
	got, report := recoverFrom(t, withoutIndex(t, f.Bytes()))
	require.Equal(t, f.Model(), got)
	require.Zero(t, report.GuessedRLBE)

	f.Groups[0].Chunks = f.Groups[0].Chunks[:2]
	_, report = recoverFrom(t, withoutIndex(t, f.Bytes()))
	require.Equal(t, 1, report.GuessedRLBE)
}

func TestSalvageDoesNotTakeADamagedMarkerForTheEnd(t *testing.T) {
	data := tt.OneDevice(tt.SeriesChunk("a", []int64{1}), tt.SeriesChunk("b", []int64{1})).Bytes()
	second := tt.Chunks(t, data)[1].Offset
	data[second] = 0x02
	_, report := recoverFrom(t, data)
	require.Equal(t, second, report.LostFrom)
	require.NotEmpty(t, report.Cause)
}

func TestSalvageKeepsTheLastTypeOfASeries(t *testing.T) {
	first, second := tt.SeriesChunk("s", []int64{1}), tt.SeriesChunk("s", []int64{2})
	first.Unindexed, second.Type = true, tsfile.Int32
	f := tt.OneDevice(first, second)
	got, report := recoverFrom(t, withoutIndex(t, f.Bytes()))
	require.Equal(t, f.Model(), got)
	require.Equal(t, 1, report.Superseded)
}

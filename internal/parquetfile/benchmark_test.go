package parquetfile_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"

	"tsload/internal/compression"
)

func BenchmarkRead(b *testing.B) {
	const rowsPerPage, pages, distinct = 20_000, 10, 1000
	random := rand.New(rand.NewPCG(1, 2))
	var doubles, texts, present, levels []byte
	var times []int64
	var indexes []int32
	for i := range rowsPerPage {
		double := binary.LittleEndian.AppendUint64(nil, math.Float64bits(math.Round(random.NormFloat64()*1000)/100))
		doubles = append(doubles, double...)
		texts = append(texts, sized(fmt.Appendf(nil, "device-%d", i%distinct))...)
		times = append(times, int64(i)*1000+random.Int64N(50))
		indexes = append(indexes, random.Int32N(distinct))
		levels = append(levels, byte(min(1, random.IntN(10))))
		if levels[i] == 1 {
			present = append(present, double...)
		}
	}
	deltas, err := new(delta.BinaryPackedEncoding).EncodeInt64(nil, times)
	require.NoError(b, err)
	encodedIndexes, err := new(rle.DictionaryEncoding).EncodeInt32(nil, indexes)
	require.NoError(b, err)
	encodedLevels, err := (&rle.Encoding{BitWidth: 1}).EncodeLevels(nil, levels)
	require.NoError(b, err)
	chunk := func(encoding format.Encoding, parts ...[]byte) []page {
		return slices.Repeat([]page{dataPage(rowsPerPage, encoding, parts...)}, pages)
	}
	compressed := func(method compression.Method) []page {
		return slices.Repeat([]page{dataPage(rowsPerPage, format.Plain, compress(b, method, doubles)).stating(len(doubles))}, pages)
	}
	withDictionary := append([]page{dictionaryPage(distinct, doubles[:8*distinct])}, chunk(format.RLEDictionary, encodedIndexes)...)

	for _, c := range []struct {
		name string
		file spec
	}{
		{"plain", spec{field: required(format.Double), pages: chunk(format.Plain, doubles)}},
		{"snappy", spec{field: required(format.Double), codec: format.Snappy, pages: compressed(compression.Snappy)}},
		{"zstd", spec{field: required(format.Double), codec: format.Zstd, pages: compressed(compression.Zstd)}},
		{"nulls", spec{field: optional(format.Double), pages: chunk(format.Plain, sized(encodedLevels), present)}},
		{"dictionary", spec{field: required(format.Double), pages: withDictionary}},
		{"delta", spec{field: required(format.Int64), pages: chunk(format.DeltaBinaryPacked, deltas)}},
		{"split", spec{field: required(format.Double), pages: chunk(format.ByteStreamSplit, doubles)}},
		{"texts", spec{field: required(format.ByteArray), pages: chunk(format.Plain, texts)}},
		{"decimal", spec{field: oldDecimal(format.Int64, 18, 3), pages: chunk(format.DeltaBinaryPacked, deltas)}},
		{"wide", spec{field: required(format.Double), pages: withDictionary, columns: 1000}},
	} {
		b.Run(c.name, func(b *testing.B) {
			c.file.rows = rowsPerPage * pages
			f := open(b, c.file.build(b))
			columns := readableColumns(f)
			cells := 0
			b.ReportAllocs()
			for b.Loop() {
				rows, err := countRows(f, 0, columns)
				require.NoError(b, err)
				cells += rows * len(columns)
			}
			b.ReportMetric(float64(cells)/1e6/b.Elapsed().Seconds(), "Mcells/s")
		})
	}
}

package parquetfile_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"

	"tsload/internal/compression"
	"tsload/internal/parquetfile/parquetfiletest"
)

func compress(t testing.TB, method compression.Method, data []byte) []byte {
	out, err := new(compression.Coder).Compress(nil, method, data)
	require.NoError(t, err)
	return out
}

func hadoopFrame(t testing.TB, data []byte) []byte {
	block := compress(t, compression.LZ4, data)
	frame := binary.BigEndian.AppendUint32(nil, uint32(len(data)))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(block)))
	return append(frame, block...)
}

func dataPageV2(rows, nulls int, levels, values []byte) page {
	header := format.DataPageHeaderV2{
		NumValues: int32(rows), NumRows: int32(rows), NumNulls: int32(nulls), DefinitionLevelsByteLength: int32(len(levels)),
	}
	return page{format.PageHeader{Type: format.DataPageV2, DataPageHeaderV2: thrift.New(header)}, slices.Concat(levels, values)}
}

// unusualFiles are valid, and each has the values 7 and 8.
func unusualFiles(t testing.TB) map[string]spec {
	seven, eight, both := int32s(7), int32s(8), int32s(7, 8)
	plain := dataPage(2, format.Plain, both)
	empty := dataPage(0, format.Plain)
	files := map[string]spec{
		"Hadoop's LZ4":     {codec: format.Lz4, pages: []page{dataPage(2, format.Plain, hadoopFrame(t, seven), hadoopFrame(t, eight)).stating(8)}},
		"a bare LZ4 block": {codec: format.Lz4, pages: []page{dataPage(2, format.Plain, compress(t, compression.LZ4, both)).stating(8)}},
		"two gzip members": {codec: format.Gzip, pages: []page{
			dataPage(2, format.Plain, compress(t, compression.Gzip, seven), compress(t, compression.Gzip, eight)).stating(8),
		}},
		"empty pages":             {pages: []page{empty, dataPage(1, format.Plain, seven), empty, dataPage(1, format.Plain, eight), empty}},
		"an index page":           {pages: []page{{header: format.PageHeader{Type: format.IndexPage}}, plain}},
		"indexes without padding": {pages: []page{dictionaryPage(2, both), dataPage(2, format.RLEDictionary, []byte{8, 3, 0, 1})}},
		"indexes of no bits":      {pages: []page{dictionaryPage(1, seven), dataPage(1, format.RLEDictionary, []byte{0, 3}), dataPage(1, format.Plain, eight)}},
		"a long header": {pages: []page{plain.with(func(h *format.PageHeader) {
			h.DataPageHeader.V.Statistics.MaxValue = make([]byte, 5000)
		})}},
		"a page that opts out of compression": {codec: format.Snappy, pages: []page{dataPageV2(2, 0, nil, both).with(func(h *format.PageHeader) {
			h.DataPageHeaderV2.V.IsCompressed = thrift.New(false)
		})}},
		"no total of rows": {pages: []page{plain}, edit: func(m *format.FileMetaData) { m.NumRows = 0 }},
	}
	for name, file := range files {
		file.field = required(format.Int32)
		file.rows = 2
		files[name] = file
	}
	return files
}

func TestUnusualFiles(t *testing.T) {
	for name, file := range unusualFiles(t) {
		got, err := parquetfiletest.Read("in.parquet", file.build(t))
		require.NoError(t, err, name)
		require.Equal(t, []any{"7", "8"}, got[0].Cells, name)
	}
}

func TestBatchesOfNumbersHave64kCells(t *testing.T) {
	const rows, columns = 1 << 30, 2048
	file := spec{field: optional(format.Int32), rows: rows, columns: columns, pages: []page{
		dictionaryPage(1, int32s(7)),
		dataPage(rows, format.RLEDictionary, sized(repeated(rows, 1)), []byte{1}, repeated(rows, 0)),
	}}
	f := open(t, file.build(t))
	allocated := bytesAllocatedBy(func() {
		batch := firstBatch(t, f, 0, readableColumns(f)...)
		require.Equal(t, 32, batch.Rows)
		require.Equal(t, slices.Repeat([]uint64{7}, 32), batch.Columns[columns-1].Numbers)
	})
	require.Less(t, allocated, uint64(columns*4<<10))
}

func TestBatchesOfTextsHaveOneMiBOrOneRow(t *testing.T) {
	const rows = 50
	for length, rowsPerBatch := range map[int]int{300 << 10: 3, 1<<20 + 1: 1} {
		text := bytes.Repeat([]byte("x"), length)
		lengths := slices.Repeat([]int32{int32(length)}, rows)
		prefixes, err := new(delta.BinaryPackedEncoding).EncodeInt32(nil, append([]int32{0}, lengths[1:]...))
		require.NoError(t, err)
		suffixes, err := new(delta.BinaryPackedEncoding).EncodeInt32(nil, append(lengths[:1], make([]int32, rows-1)...))
		require.NoError(t, err)

		for _, pages := range [][]page{
			{dictionaryPage(1, sized(text)), dataPage(rows, format.RLEDictionary, []byte{1}, repeated(rows, 0))},
			{dataPage(rows, format.DeltaByteArray, prefixes, suffixes, text)},
		} {
			f := open(t, spec{field: required(format.ByteArray), rows: rows, pages: pages}.build(t))
			seen, largest := 0, 0
			allocated := bytesAllocatedBy(func() {
				for batch, err := range f.Read(0, []int{0}) {
					require.NoError(t, err)
					require.EqualValues(t, seen, batch.FirstRow)
					require.True(t, bytes.Equal(text, batch.Columns[0].Texts[batch.Rows-1]))
					seen += batch.Rows
					largest = max(largest, batch.Rows)
				}
			})
			require.Equal(t, rows, seen)
			require.Equal(t, rowsPerBatch, largest)
			require.Less(t, allocated, uint64(rows*length/2))
		}
	}
}

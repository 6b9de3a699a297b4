package parquetfile_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"io/fs"
	"math"
	"runtime/metrics"
	"slices"
	"syscall"
	"testing"

	"github.com/parquet-go/parquet-go/compress/brotli"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"

	"tsload/internal/compression"
	"tsload/internal/fault"
	"tsload/internal/parquetfile"
	"tsload/internal/parquetfile/parquetfiletest"
)

// modestAllocation has room for the largest window of a Brotli stream, which is 16 MiB.
const modestAllocation = 64 << 20

func bytesAllocatedBy(work func()) uint64 {
	// Unlike runtime.ReadMemStats, this does not stop the world, which would slow fuzzing.
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(allocated)
	before := allocated[0].Value.Uint64()
	work()
	metrics.Read(allocated)
	return allocated[0].Value.Uint64() - before
}

func readableColumns(f *parquetfile.File) (columns []int) {
	for i, column := range f.Columns {
		if column.Kind != parquetfile.Refused {
			columns = append(columns, i)
		}
	}
	return columns
}

// scan reads a file and checks the shape of its batches. It stops early, since a few valid bytes can hold billions of rows.
func scan(t *testing.T, source io.ReaderAt, size int) error {
	f, err := parquetfile.Open("in.parquet", source, int64(size))
	if err != nil {
		return err
	}
	columns := readableColumns(f)
	batchesLeft := 100
	for i, group := range f.Groups {
		var rows int64
		for batch, err := range f.Read(i, columns) {
			if err != nil {
				return err
			}
			for place, cells := range batch.Columns {
				if !hasShape(cells, f.Columns[columns[place]].Kind, batch.Rows) {
					t.Fatalf("a batch of %d rows has the cells %v", batch.Rows, cells)
				}
			}
			rows += int64(batch.Rows)
			batchesLeft--
			if batchesLeft == 0 {
				return nil
			}
		}
		require.Equal(t, group.Rows, rows)
	}
	return nil
}

func hasShape(cells parquetfile.Cells, kind parquetfile.Kind, rows int) bool {
	if cells.Null != nil && (len(cells.Null) != rows || !slices.Contains(cells.Null, true)) {
		return false
	}
	switch {
	case kind.InNumbers():
		return len(cells.Numbers) == rows && cells.Texts == nil
	case kind.InTexts():
		return len(cells.Texts) == rows && cells.Numbers == nil
	default:
		return cells.Null != nil && !slices.Contains(cells.Null, false)
	}
}

// scanSafely returns the fault in data, if any, and checks that it was found with modest memory and is well worded.
func scanSafely(t *testing.T, data []byte) *fault.Error {
	var err error
	allocated := bytesAllocatedBy(func() { err = scan(t, bytes.NewReader(data), len(data)) })
	require.Less(t, allocated, uint64(modestAllocation+1000*len(data)))
	if err == nil {
		return nil
	}
	found := fault.Of(err)
	require.Equal(t, fault.Data, found.Code.Class(), err)
	require.Equal(t, "in.parquet", found.File)
	require.NotEmpty(t, found.Advice)
	require.NotContains(t, found.Advice, "TsFile")
	require.NotContains(t, found.Advice, "--salvage")
	return found
}

func TestATruncatedFileIsRefused(t *testing.T) {
	data := sample(t, "encodings.snappy.parquet")
	for size := range data {
		require.NotNil(t, scanSafely(t, data[:size]), size)
	}
}

func TestAFileThatShrinksIsRefused(t *testing.T) {
	data := sample(t, "encodings.snappy.parquet")
	source := bytes.NewReader(data)
	f, err := parquetfile.Open("in.parquet", source, int64(len(data)))
	require.NoError(t, err)
	source.Reset(data[:100])
	_, err = countRows(f, 0, readableColumns(f))
	require.ErrorContains(t, err, "has become shorter")
}

func TestFlippedBytesDoNoHarm(t *testing.T) {
	for _, path := range samplePaths(t) {
		data := sample(t, path)
		// Larger files take longer for each flip, so they get fewer.
		step := 1 + len(data)/1000
		for at := 0; at < len(data); at += step {
			flipped := slices.Clone(data)
			flipped[at] ^= []byte{0x01, 0x80, 0xff}[at/step%3]
			_ = scanSafely(t, flipped)
		}
	}
}

func TestChecksumsLetNoFlipInAPageChangeAValue(t *testing.T) {
	data := sample(t, "encodings.v2-fallback-crc.parquet")
	want := parquetfiletest.Expected(t, samplesDir+"/encodings")
	footerSize := int(binary.LittleEndian.Uint32(data[len(data)-8:]))
	for at := range len(data) - 8 - footerSize {
		flipped := slices.Clone(data)
		flipped[at] ^= 0x40
		got, err := parquetfiletest.Read("in.parquet", flipped)
		if err == nil {
			require.Equal(t, want, got, at)
		}
	}
}

func TestFaultsInTheFrame(t *testing.T) {
	hugeList := []byte{0x29, 0xfc, 0xff, 0xff, 0xff, 0xff, 0x07}
	for _, c := range []struct {
		data    []byte
		code    fault.Code
		message string
	}{
		{[]byte("PAR1PAR1"), fault.Damaged, "too few"},
		{[]byte("Time,Device,s1\n"), fault.BadRows, "not Parquet"},
		{[]byte("PARE\x00\x00\x00\x00PARE"), fault.Encrypted, "encrypted"},
		{[]byte("PAR1 and some pages"), fault.Damaged, "still being written"},
		{[]byte("PAR1\xff\xff\xff\xffPAR1"), fault.Damaged, "4294967295 bytes"},
		{withFooter(nil, hugeList), fault.Damaged, "footer cannot be read"},
		{withFooter(nil, bytes.Repeat([]byte{0x19}, 1<<20)), fault.Damaged, "nested too deeply"},
	} {
		found := scanSafely(t, c.data)
		require.NotNil(t, found, c.message)
		require.Equal(t, c.code, found.Code)
		require.Contains(t, found.Message, c.message)
	}
}

func TestFaultsInTheFooter(t *testing.T) {
	type meta = format.FileMetaData
	for message, edit := range map[string]func(*meta){
		"states 3 rows, but its row groups have 2": func(m *meta) { m.NumRows = 3 },
		"row group 1 states -2 rows":               func(m *meta) { m.RowGroups[0].NumRows = -2 },
		"has 0 columns, but the schema has 1":      func(m *meta) { m.RowGroups[0].Columns = nil },
		"has no schema":                            func(m *meta) { m.Schema = nil },
		"fewer fields than it states":              func(m *meta) { m.Schema[0].NumChildren.V = math.MaxInt32 },
		"belong nowhere":                           func(m *meta) { m.Schema[0].NumChildren.V = 0 },
		"has 2 rows, but states 1":                 func(m *meta) { m.RowGroups[0].Columns[0].MetaData.NumValues = 1 },
		"stores it as FLOAT":                       func(m *meta) { m.RowGroups[0].Columns[0].MetaData.Type = format.Float },
		"outside the file's data":                  func(m *meta) { m.RowGroups[0].Columns[0].MetaData.TotalCompressedSize = math.MaxInt64 },
	} {
		file := spec{field: required(format.Int32), rows: 2, pages: []page{dataPage(2, format.Plain, int32s(7, 8))}, edit: edit}
		found := scanSafely(t, file.build(t))
		require.NotNil(t, found, message)
		require.Equal(t, fault.Damaged, found.Code)
		require.Contains(t, found.Message, message)
	}
}

func TestFaultsInPages(t *testing.T) {
	one, two := dataPage(1, format.Plain, int32s(7)), dataPage(2, format.Plain, int32s(7, 8))
	indexes := dataPage(2, format.RLEDictionary, []byte{1}, repeated(2, 1))
	// A block of 128 deltas in 4 miniblocks, the count, and the first value.
	deltas := func(count, first byte, block ...byte) []byte {
		return append([]byte{0x80, 1, 4, count, first << 1}, block...)
	}
	integers, nullable, texts := required(format.Int32), optional(format.Int32), required(format.ByteArray)

	for _, c := range []struct {
		message string
		field   format.SchemaElement
		pages   []page
	}{
		{"the pages have 1 rows, but the row group states 2", integers, []page{one}},
		{"has only 0 left", integers, []page{two, one}},
		{"has only 1 left", integers, []page{one, two}},
		{"ends before its last value", integers, []page{dataPage(2, format.Plain, int32s(7))}},
		{"4 bytes after its last value", integers, []page{dataPage(2, format.Plain, int32s(7, 8, 9))}},
		{"states 2147483647 bytes", integers, []page{two.with(func(h *format.PageHeader) { h.CompressedPageSize = math.MaxInt32 })}},
		{"its header states 00000001", integers, []page{two.with(func(h *format.PageHeader) { h.CRC = 1 })}},
		{"its column has none", integers, []page{indexes}},
		{"index 1 into a dictionary of 1", integers, []page{dictionaryPage(1, int32s(7)), indexes}},
		{"ends before its last value", texts, []page{dictionaryPage(math.MaxInt32, sized(nil)), indexes}},
		{"not the first of its column", integers, []page{one, dictionaryPage(1, int32s(7)), one}},
		{"definition level 2", nullable, []page{dataPage(2, format.Plain, sized(repeated(2, 2)))}},
		{"ends before its last value", nullable, []page{dataPage(2, format.Plain, sized(repeated(1, 0)))}},
		{"has 2 nulls, but its header states 1", nullable, []page{dataPageV2(2, 1, repeated(2, 0), nil)}},
		{"ends before its last value", integers, []page{dataPage(2, format.DeltaBinaryPacked, deltas(2, 7, 0, 16, 0, 0, 0, 1))}},
		{"has 3 values for 2 rows", integers, []page{dataPage(2, format.DeltaBinaryPacked, deltas(3, 7, 0, 0, 0, 0, 0))}},
		{"shares 5 bytes with one that has only 0", texts, []page{
			dataPage(2, format.DeltaByteArray, deltas(2, 5, 0, 0, 0, 0, 0), deltas(2, 0, 0, 0, 0, 0, 0)),
		}},
		{"12 bytes for 2 values", integers, []page{dataPage(2, format.ByteStreamSplit, int32s(7, 8, 9))}},
		{"256 is outside the column's type", converted(format.Int32, deprecated.Uint8), []page{dataPage(2, format.Plain, int32s(255, 256))}},
		{"a decimal has 0 bytes", oldDecimal(format.ByteArray, 9, 0), []page{dataPage(2, format.Plain, sized(nil), sized(nil))}},
		{"the column's type is null", logical(format.Int32, new(format.NullType)), []page{two}},
		{"in the encoding 77", integers, []page{dataPage(2, 77)}},
		{"in the encoding BIT_PACKED", nullable, []page{two.with(func(h *format.PageHeader) {
			h.DataPageHeader.V.DefinitionLevelEncoding = format.BitPacked
		})}},
	} {
		found := scanSafely(t, spec{field: c.field, rows: 2, pages: c.pages}.build(t))
		require.NotNil(t, found, c.message)
		require.Contains(t, found.Message, c.message)
		require.Equal(t, "c", found.Column)
		require.GreaterOrEqual(t, found.Offset, int64(4))
	}
}

func TestAPageOfAnotherSizeThanItStatesIsRefused(t *testing.T) {
	values := int32s(7, 8)
	brotliBody, err := new(brotli.Codec).Encode(nil, values)
	require.NoError(t, err)
	for codec, body := range map[format.CompressionCodec][]byte{
		format.Uncompressed: values,
		format.Snappy:       compress(t, compression.Snappy, values),
		format.Gzip:         compress(t, compression.Gzip, values),
		format.Zstd:         compress(t, compression.Zstd, values),
		format.Lz4Raw:       compress(t, compression.LZ4, values),
		format.Lz4:          hadoopFrame(t, values),
		format.Brotli:       brotliBody,
	} {
		for _, size := range []int{-1, 7, 8, 9, math.MaxInt32} {
			file := spec{field: required(format.Int32), codec: codec, rows: 2, pages: []page{dataPage(2, format.Plain, body).stating(size)}}
			require.Equal(t, size == len(values), scanSafely(t, file.build(t)) == nil, "%v, %d bytes", codec, size)
		}
	}
}

func TestLZOIsRefusedByName(t *testing.T) {
	file := spec{field: required(format.Int32), codec: format.LZO, rows: 1, pages: []page{dataPage(1, format.Plain, int32s(7))}}
	found := scanSafely(t, file.build(t))
	require.Equal(t, fault.Unsupported, found.Code)
	require.ErrorContains(t, found, `in.parquet: offset 4: column "c": it is compressed with LZO`)
}

// A failingSource fails once it has served some reads.
type failingSource struct {
	io.ReaderAt
	readsLeft int
	err       error
}

func (s *failingSource) ReadAt(dst []byte, offset int64) (int, error) {
	s.readsLeft--
	if s.readsLeft < 0 {
		return 0, s.err
	}
	return s.ReaderAt.ReadAt(dst, offset)
}

func TestAnErrorOfTheSourceIsPassedOn(t *testing.T) {
	data := sample(t, "encodings.gzip.parquet")
	failure := &fs.PathError{Op: "read", Path: "in.parquet", Err: syscall.EIO}
	for reads := 0; ; reads++ {
		source := &failingSource{bytes.NewReader(data), reads, failure}
		err := scan(t, source, len(data))
		if source.readsLeft == 0 && err == nil {
			return
		}
		require.Same(t, failure, err)
	}
}

func FuzzRead(f *testing.F) {
	for _, path := range samplePaths(f) {
		f.Add(sample(f, path))
	}
	for _, file := range unusualFiles(f) {
		f.Add(file.build(f))
	}
	f.Fuzz(func(t *testing.T, data []byte) { _ = scanSafely(t, data) })
}

package parquet

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"tsload/internal/encoding"
	"tsload/internal/tsfile"
)

// Cells are one column of a row group.
type Cells struct {
	Rows int
	// Present marks the rows that have a value. It is not looked at if all or none do.
	Present tsfile.Bitmap
	// Values are as encoding.Stream holds them. Byte strings are in Data.
	Values []int64
	Data   []byte
}

// A RowGroup describes column chunks that have been encoded. The zero value has none.
type RowGroup struct {
	// chunks have offsets from the start of the row group. That of the dictionary is where the chunk starts,
	// even if it has none.
	chunks []format.ColumnChunk
}

// IsEmpty reports whether no column has been added.
func (g RowGroup) IsEmpty() bool { return len(g.chunks) == 0 }

// An Encoder reuses its buffers. One goroutine uses it at a time. The zero value is ready.
type Encoder struct {
	zstd                     *zstd.Encoder
	page, packed, compressed []byte
	narrow                   []int32
	dictionary               dictionary
}

// AddColumn appends the next column to a row group, all of whose bytes so far are in dst.
func (e *Encoder) AddColumn(dst []byte, g *RowGroup, c Column, cells *Cells) (_ []byte, err error) {
	chunk := format.ColumnMetaData{
		Type: c.Type.physical(), PathInSchema: []string{c.Name}, Codec: format.Zstd, NumValues: int64(cells.Rows),
		Encoding: []format.Encoding{format.RLE}, DictionaryPageOffset: int64(len(dst)),
	}
	// Any bound of the values is also one of the distinct ones, which are fewer.
	distinct := cells.Values
	useDictionary := chunk.Type == format.ByteArray && e.dictionary.build(cells.Values, cells.Data)
	if useDictionary {
		distinct = e.dictionary.entries
		chunk.Encoding = append(chunk.Encoding, format.Plain)
		dst, err = e.addDictionaryPage(dst, &chunk, cells.Data)
		if err != nil {
			return nil, err
		}
	}
	chunk.Statistics.NullCount = int64(cells.Rows - len(cells.Values))
	chunk.Statistics.MinValue, chunk.Statistics.MaxValue = bounds(chunk.Type, distinct, cells.Data)
	chunk.DataPageOffset = int64(len(dst))

	e.page = e.page[:0]
	if !c.Required {
		e.page = appendLevels(e.page, cells)
	}
	used, err := e.appendValues(chunk.Type, cells, useDictionary)
	if err != nil {
		return nil, err
	}
	chunk.Encoding = append(chunk.Encoding, used)
	header := format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(format.DataPageHeader{
		NumValues: int32(cells.Rows), Encoding: used, DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
		Statistics: format.Statistics{NullCount: chunk.Statistics.NullCount},
	})}
	dst, err = e.addPage(dst, &chunk, header)
	g.chunks = append(g.chunks, format.ColumnChunk{MetaData: chunk})
	return dst, err
}

func (e *Encoder) addDictionaryPage(dst []byte, chunk *format.ColumnMetaData, data []byte) ([]byte, error) {
	entries := e.dictionary.entries
	e.page = appendPlain(e.page[:0], format.ByteArray, entries, data)
	described := format.DictionaryPageHeader{NumValues: int32(len(entries)), Encoding: format.Plain}
	return e.addPage(dst, chunk, format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(described)})
}

// addPage compresses e.page, and appends it under a header.
func (e *Encoder) addPage(dst []byte, chunk *format.ColumnMetaData, header format.PageHeader) (_ []byte, err error) {
	if e.zstd == nil {
		e.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
			zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true), zstd.WithWindowSize(1<<20))
		if err != nil {
			return nil, err
		}
	}
	e.compressed = e.zstd.EncodeAll(e.page, e.compressed[:0])
	header.UncompressedPageSize = int32(len(e.page))
	header.CompressedPageSize = int32(len(e.compressed))
	header.CRC = int32(crc32.ChecksumIEEE(e.compressed))
	head, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
	chunk.TotalUncompressedSize += int64(len(head) + len(e.page))
	chunk.TotalCompressedSize += int64(len(head) + len(e.compressed))
	return append(append(dst, head...), e.compressed...), err
}

// appendLevels writes which rows have a value, as one run. Where all are alike it has their count and one
// byte, and otherwise a bit for each, from the lowest bit of a byte on.
//
//	i32 size,  uvar rows<<1,       u8 0 or 1
//	i32 size,  uvar bytes<<1 | 1,  bytes
func appendLevels(dst []byte, cells *Cells) []byte {
	start := len(dst)
	dst = append(dst, 0, 0, 0, 0)
	switch len(cells.Values) {
	case 0:
		dst = append(binary.AppendUvarint(dst, uint64(cells.Rows)<<1), 0)
	case cells.Rows:
		dst = append(binary.AppendUvarint(dst, uint64(cells.Rows)<<1), 1)
	default:
		dst = binary.AppendUvarint(dst, uint64(len(cells.Present))<<1|1)
		for _, b := range cells.Present {
			dst = append(dst, bits.Reverse8(b))
		}
	}
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

// appendValues adds the values to e.page. Floats stay plain, since Spark before 4 cannot read their other encoding.
func (e *Encoder) appendValues(t format.Type, cells *Cells, useDictionary bool) (used format.Encoding, err error) {
	used = format.DeltaBinaryPacked
	switch {
	case useDictionary:
		used = format.RLEDictionary
		e.packed, err = new(rle.DictionaryEncoding).EncodeInt32(e.packed, e.dictionary.indexes)
	case t == format.Int64 && len(cells.Values) > 0:
		e.packed, err = new(delta.BinaryPackedEncoding).EncodeInt64(e.packed, cells.Values)
	case t == format.Int32 && len(cells.Values) > 0:
		e.narrow = slices.Grow(e.narrow[:0], len(cells.Values))[:len(cells.Values)]
		for i, v := range cells.Values {
			e.narrow[i] = int32(v)
		}
		e.packed, err = new(delta.BinaryPackedEncoding).EncodeInt32(e.packed, e.narrow)
	default:
		e.page = appendPlain(e.page, t, cells.Values, cells.Data)
		return format.Plain, nil
	}
	e.page = append(e.page, e.packed...)
	return used, err
}

// appendPlain writes numbers in little-endian order, booleans as bits, and byte strings each after an i32 length.
func appendPlain(dst []byte, t format.Type, values []int64, data []byte) []byte {
	switch t {
	case format.Boolean:
		for eight := range slices.Chunk(values, 8) {
			var b byte
			for i, v := range eight {
				b |= byte(v) << i
			}
			dst = append(dst, b)
		}
	case format.Int32, format.Float:
		for _, v := range values {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(v))
		}
	case format.Int64, format.Double:
		for _, v := range values {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(v))
		}
	default:
		for _, v := range values {
			text := encoding.Deref(data, v)
			dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(text))), text...)
		}
	}
	return dst
}

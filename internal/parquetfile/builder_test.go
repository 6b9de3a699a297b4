package parquetfile_test

import (
	"cmp"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/stretchr/testify/require"
)

// A spec describes a file that no writer would give: one row group, whose columns are all alike and named "c".
type spec struct {
	field   format.SchemaElement
	codec   format.CompressionCodec
	rows    int64
	pages   []page
	columns int // 1 if unset
	edit    func(*format.FileMetaData)
}

// A page's sizes are those of its body, unless its header has others.
type page struct {
	header format.PageHeader
	body   []byte
}

func required(physical format.Type) format.SchemaElement {
	return format.SchemaElement{Name: "c", Type: thrift.New(physical), RepetitionType: thrift.New(format.Required)}
}

func optional(physical format.Type) format.SchemaElement {
	field := required(physical)
	field.RepetitionType.V = format.Optional
	return field
}

func dataPage(rows int, encoding format.Encoding, parts ...[]byte) page {
	header := format.DataPageHeader{NumValues: int32(rows), Encoding: encoding, DefinitionLevelEncoding: format.RLE}
	return page{format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)}, slices.Concat(parts...)}
}

func dictionaryPage(count int, body []byte) page {
	header := format.DictionaryPageHeader{NumValues: int32(count)}
	return page{format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, body}
}

func (p page) with(edit func(*format.PageHeader)) page {
	edit(&p.header)
	return p
}

// stating sets the size after decompression.
func (p page) stating(size int) page {
	p.header.UncompressedPageSize = int32(size)
	return p
}

func int32s(values ...int32) (data []byte) {
	for _, v := range values {
		data = binary.LittleEndian.AppendUint32(data, uint32(v))
	}
	return data
}

func sized(data []byte) []byte { return append(int32s(int32(len(data))), data...) }

// repeated is an RLE run of a value that takes one byte.
func repeated(count int, value byte) []byte {
	return append(binary.AppendUvarint(nil, uint64(count)<<1), value)
}

func marshal(t testing.TB, structure any) []byte {
	data, err := thrift.Marshal(new(thrift.CompactProtocol), structure)
	require.NoError(t, err)
	return data
}

func withFooter(data, footer []byte) []byte {
	return slices.Concat([]byte("PAR1"), data, footer, int32s(int32(len(footer))), []byte("PAR1"))
}

func (s spec) build(t testing.TB) []byte {
	var chunk []byte
	for _, p := range s.pages {
		p.header.CompressedPageSize = cmp.Or(p.header.CompressedPageSize, int32(len(p.body)))
		p.header.UncompressedPageSize = cmp.Or(p.header.UncompressedPageSize, int32(len(p.body)))
		chunk = append(chunk, marshal(t, &p.header)...)
		chunk = append(chunk, p.body...)
	}
	columns := max(1, s.columns)
	root := format.SchemaElement{Name: "schema", NumChildren: thrift.New(int32(columns))}
	listed := format.ColumnChunk{MetaData: format.ColumnMetaData{
		Type: s.field.Type.V, Codec: s.codec, NumValues: s.rows, DataPageOffset: 4, TotalCompressedSize: int64(len(chunk)),
	}}
	meta := format.FileMetaData{
		Schema:    append([]format.SchemaElement{root}, slices.Repeat([]format.SchemaElement{s.field}, columns)...),
		NumRows:   s.rows,
		RowGroups: []format.RowGroup{{NumRows: s.rows, Columns: slices.Repeat([]format.ColumnChunk{listed}, columns)}},
	}
	if s.edit != nil {
		s.edit(&meta)
	}
	return withFooter(chunk, marshal(t, &meta))
}

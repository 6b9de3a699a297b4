package parquet

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Magic starts and ends a file.
const Magic = "PAR1"

// A Footer gathers the row groups of one file. The zero value is ready.
type Footer struct {
	groups []format.RowGroup
	rows   int64
	chunks int
}

// maxChunks keeps a footer to a few megabytes, and the number of a row group within its 16 bits.
const maxChunks = 1 << 14

// IsFull reports whether further row groups should go to another file.
func (f *Footer) IsFull() bool { return f.chunks >= maxChunks }

// Add lists a row group whose bytes were written at an offset.
func (f *Footer) Add(g RowGroup, offset int64) {
	listed := format.RowGroup{Columns: g.chunks, FileOffset: offset, Ordinal: int16(len(f.groups))}
	for i := range g.chunks {
		chunk := &g.chunks[i].MetaData
		hasDictionary := chunk.DataPageOffset > chunk.DictionaryPageOffset
		chunk.DataPageOffset += offset
		chunk.DictionaryPageOffset += offset
		if !hasDictionary {
			chunk.DictionaryPageOffset = 0
		}
		listed.NumRows = chunk.NumValues
		listed.TotalByteSize += chunk.TotalUncompressedSize
		listed.TotalCompressedSize += chunk.TotalCompressedSize
	}
	f.groups = append(f.groups, listed)
	f.rows += listed.NumRows
	f.chunks += len(g.chunks)
}

// Encode returns the end of the file, with one entry of key-value metadata.
func (f *Footer) Encode(columns []Column, key, value string) ([]byte, error) {
	meta := format.FileMetaData{
		Version: 2, NumRows: f.rows, RowGroups: f.groups,
		Schema:           []format.SchemaElement{{Name: "schema", NumChildren: thrift.New(int32(len(columns)))}},
		KeyValueMetadata: []format.KeyValue{{Key: key, Value: value}},
		// Parquet for Java ignores the statistics of texts unless it can parse this. The number is of this
		// package's way of writing, and not tsload's, so that a new release writes the same bytes.
		CreatedBy: "tsload version 1.0.0",
	}
	for _, c := range columns {
		meta.Schema = append(meta.Schema, c.element())
		meta.ColumnOrders = append(meta.ColumnOrders, format.ColumnOrder{Value: new(format.TypeDefinedOrder)})
	}
	data, err := thrift.Marshal(new(thrift.CompactProtocol), &meta)
	if err != nil {
		return nil, err
	}
	return append(binary.LittleEndian.AppendUint32(data, uint32(len(data))), Magic...), nil
}

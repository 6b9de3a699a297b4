package parquetfile

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"tsload/internal/fault"
)

const (
	tailSize      = 4 + len(magic)
	maxFooterSize = 256 << 20
)

// A footer is the part of format.FileMetaData that a reader needs. The whole would keep some 500 bytes for each column
// chunk, and cannot tell an unknown logical type from none.
type footer struct {
	Schema    []schemaElement `thrift:"2,required"`
	Rows      int64           `thrift:"3,required"`
	Groups    []rowGroup      `thrift:"4,required"`
	KeyValues []keyValue      `thrift:"5,optional"`
}

type keyValue struct {
	Key   string `thrift:"1,required"`
	Value string `thrift:"2,optional"`
}

type schemaElement struct {
	Physical   thrift.Null[format.Type]              `thrift:"1,optional"`
	Length     int32                                 `thrift:"2,optional"`
	Repetition format.FieldRepetitionType            `thrift:"3,optional"`
	Name       string                                `thrift:"4,required"`
	Children   int32                                 `thrift:"5,optional"`
	Converted  thrift.Null[deprecated.ConvertedType] `thrift:"6,optional"`
	Scale      int32                                 `thrift:"7,optional"`
	Precision  int32                                 `thrift:"8,optional"`
	Logical    thrift.Null[format.LogicalType]       `thrift:"10,optional"`
}

type rowGroup struct {
	Chunks []columnChunk `thrift:"1,required"`
	Rows   int64         `thrift:"3,required"`
}

type columnChunk struct {
	OtherFile  string                `thrift:"1,optional"`
	Meta       chunkMeta             `thrift:"3,optional"`
	Encryption thrift.Null[struct{}] `thrift:"8,optional"`
}

type chunkMeta struct {
	Physical         format.Type             `thrift:"1,required"`
	Codec            format.CompressionCodec `thrift:"4,required"`
	Cells            int64                   `thrift:"5,required"`
	PlainSize        int64                   `thrift:"6"`
	Size             int64                   `thrift:"7,required"`
	DataOffset       int64                   `thrift:"9,required"`
	DictionaryOffset int64                   `thrift:"11,optional"`
}

// start returns the offset of the first page. Writers give 0 for a kind of page that the chunk does not have.
func (m *chunkMeta) start() int64 {
	if m.DictionaryOffset > 0 && (m.DictionaryOffset < m.DataOffset || m.DataOffset == 0) {
		return m.DictionaryOffset
	}
	return m.DataOffset
}

func (f *File) readFooter(fileSize int64) (*footer, error) {
	size, err := f.readFooterSize(fileSize)
	if err != nil {
		return nil, f.explain(err, "", 0)
	}
	f.dataEnd = fileSize - int64(tailSize) - size
	data := make([]byte, size)
	if err := f.readAt(data, f.dataEnd); err != nil {
		return nil, f.explain(err, "", f.dataEnd)
	}
	// Bytes may be left over: a file with encrypted columns signs its footer.
	meta := new(footer)
	if _, err := decodeThrift(data, meta); err != nil {
		return nil, f.explain(damagef("the footer cannot be read: %v", err), "", f.dataEnd)
	}
	return meta, nil
}

// readFooterSize checks both ends of the file.
func (f *File) readFooterSize(fileSize int64) (int64, error) {
	room := fileSize - int64(len(magic)+tailSize)
	if room < 0 {
		return 0, damagef("%d bytes are too few for a Parquet file", fileSize)
	}
	var head [len(magic)]byte
	if err := f.readAt(head[:], 0); err != nil {
		return 0, err
	}
	var tail [tailSize]byte
	if err := f.readAt(tail[:], fileSize-int64(tailSize)); err != nil {
		return 0, err
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	switch {
	case string(head[:]) == encryptedMagic:
		return 0, fault.New(fault.Encrypted, "", "the Parquet file is encrypted").Advise(decryptAdvice)
	case string(head[:]) != magic:
		return 0, fault.New(fault.BadRows, "", "the file does not start with %s, so it is not Parquet", magic).
			Advise("check that this is the file you meant")
	case string(tail[4:]) != magic:
		return 0, fault.New(fault.Damaged, "", "the Parquet file has no footer, so it was cut short or is still being written").
			Advise("wait for its writer to finish, or copy or export it again")
	case size > room:
		return 0, damagef("the footer states a size of %d bytes, but the file has only %d", size, fileSize)
	case size > maxFooterSize:
		return 0, fault.New(fault.Limit, "", "the footer has %d bytes, and the limit is %d MiB", size, maxFooterSize>>20).
			Advise("write the data again as several Parquet files, or with larger row groups")
	}
	return size, nil
}

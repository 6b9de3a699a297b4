package parquetfile

import (
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// maxThriftDepth is several times the depth of Parquet's structures.
const maxThriftDepth = 32

// decodeThrift decodes the structure that data starts with, and returns its size. Strings in the result are views of
// data.
func decodeThrift(data []byte, into any) (size int, err error) {
	defer catchPanic(&err)
	r := new(thrift.CompactProtocol).NewReaderFromBytes(data)
	// The library allocates a list of whatever length is claimed, and recurses without limit. So first see that
	// everything is really there.
	if err := skipStruct(r, 0); err != nil {
		return 0, err
	}
	size = r.BytesRead()
	r.ResetBytes(data[:size])
	return size, thrift.NewDecoder(r).Decode(into)
}

func skipStruct(r thrift.Reader, depth int) error {
	for {
		field, err := r.ReadField()
		if err != nil || field.Type == thrift.STOP {
			return err
		}
		// The type of a boolean field is also its value.
		if field.Type == thrift.TRUE || field.Type == thrift.FALSE {
			continue
		}
		if err := skipValue(r, field.Type, depth+1); err != nil {
			return err
		}
	}
}

func skipList(r thrift.Reader, depth int) error {
	list, err := r.ReadList()
	if err != nil {
		return err
	}
	for range list.Size {
		if err := skipValue(r, list.Type, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func skipValue(r thrift.Reader, t thrift.Type, depth int) (err error) {
	if depth > maxThriftDepth {
		return errors.New("its structures are nested too deeply")
	}
	switch t {
	case thrift.TRUE, thrift.FALSE, thrift.I8:
		_, err = r.ReadInt8()
	case thrift.I16, thrift.I32, thrift.I64:
		_, err = r.ReadInt64()
	case thrift.DOUBLE:
		_, err = r.ReadFloat64()
	case thrift.BINARY:
		_, err = r.ReadBytes()
	case thrift.LIST, thrift.SET:
		err = skipList(r, depth)
	case thrift.STRUCT:
		err = skipStruct(r, depth)
	default:
		err = fmt.Errorf("a field has the Thrift type %d, which Parquet does not use", t)
	}
	return err
}

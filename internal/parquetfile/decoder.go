package parquetfile

import (
	"fmt"

	"github.com/parquet-go/parquet-go/format"
)

// A decoder reads the values of one page, some at a time, since a few bytes can stand for millions of them.
type decoder interface {
	// decode overwrites v with the next values. Over all calls, it is asked for no more than the page has.
	decode(v *values, count int) error
}

// newDecoder returns the decoder for a page that has count values and uses no dictionary.
func newDecoder(encoding format.Encoding, data []byte, count int, l *layout) (decoder, error) {
	isInteger := l.physical == format.Int32 || l.physical == format.Int64
	isBytes := l.physical == format.ByteArray || l.physical == format.FixedLenByteArray
	switch {
	case encoding == format.Plain:
		return newPlainDecoder(data, count, l)
	case encoding == format.RLE && l.physical == format.Boolean:
		return newRLEBooleanDecoder(data)
	case encoding == format.DeltaBinaryPacked && isInteger:
		return newDeltaDecoder(data, count, l.width)
	case encoding == format.DeltaLengthByteArray && l.physical == format.ByteArray:
		return newLengthDecoder(data, count)
	case encoding == format.DeltaByteArray && isBytes:
		return newPrefixDecoder(data, count, l.width)
	case encoding == format.ByteStreamSplit && l.width > 0:
		return newSplitDecoder(data, count, l)
	default:
		return nil, unsupportedf("a page has %v values in the encoding %s, which tsload does not read", l.physical, encodingName(encoding))
	}
}

func encodingName(encoding format.Encoding) string {
	if encoding < format.Plain || encoding > format.ByteStreamSplit {
		return fmt.Sprint(int32(encoding))
	}
	return encoding.String()
}

// checkLeftover refuses bytes after the last value of a page, which would be values that no row has. The exception is
// the zeros that fastparquet ends a page with.
func checkLeftover(rest []byte) error {
	const padding = 8
	if len(rest) > padding || littleEndian(rest) != 0 {
		return damagef("a page has %d bytes after its last value", len(rest))
	}
	return nil
}

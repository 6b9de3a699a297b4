package recovery

import (
	"encoding/binary"
	"strings"

	"tsload/internal/tsfile"
)

// A sortKey is a file's number and a device's id, written so that plain string order is that of the files, and
// then of their indexes. Comparing ids themselves would be most of the work for a log of many devices.
//
//	u32 number of the file,  for each segment:  0x01 if it is null,  else 0x02,  its bytes,  0x00
//
// The bytes that could be taken for that end are escaped. So are the two that Java's order of names puts last.
type sortKey string

const (
	fileNumberSize = 4

	segmentEnd  = 0x00
	nullSegment = 0x01
	textSegment = 0x02

	lowEscape, highEscape = "\x00\x01", "\xFF\xEE\xEF"
)

func appendFileNumber(dst []byte, file int) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(file))
}

func appendSortKey(dst []byte, file int, id tsfile.DeviceID) []byte {
	dst = appendFileNumber(dst, file)
	for rest := []byte(id); len(rest) > 0; {
		size, n := binary.Varint(rest)
		rest = rest[n:]
		if size < 0 {
			dst = append(dst, nullSegment)
			continue
		}
		dst = append(dst, textSegment)
		for _, b := range rest[:size] {
			switch b {
			case 0x00, 0x01:
				dst = append(dst, 0x01, 1+byte(strings.IndexByte(lowEscape, b)))
			case 0xFF, 0xEE, 0xEF:
				dst = append(dst, 0xFF, 1+byte(strings.IndexByte(highEscape, b)))
			default:
				dst = append(dst, b)
			}
		}
		dst = append(dst, segmentEnd)
		rest = rest[size:]
	}
	return dst
}

func (k sortKey) file() int { return int(binary.BigEndian.Uint32([]byte(k[:fileNumberSize]))) }

func (k sortKey) id() tsfile.DeviceID {
	id, segment := make([]byte, 0, len(k)), make([]byte, 0, len(k))
	for i := fileNumberSize; i < len(k); i++ {
		if k[i] == nullSegment {
			id = appendSegment(id, nil)
			continue
		}
		segment = segment[:0]
		for i++; k[i] != segmentEnd; i++ {
			switch k[i] {
			case 0x01:
				i++
				segment = append(segment, lowEscape[k[i]-1])
			case 0xFF:
				i++
				segment = append(segment, highEscape[k[i]-1])
			default:
				segment = append(segment, k[i])
			}
		}
		id = appendSegment(id, segment)
	}
	return tsfile.DeviceID(id)
}

// appendSegment writes one of a tsfile.DeviceID. Nil is null.
func appendSegment(dst, segment []byte) []byte {
	if segment == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(segment))), segment...)
}

package backfill

import (
	"cmp"
	"encoding/binary"

	"github.com/zeebo/xxh3"
)

// A record is what one row has for one device. It lives only in temporary files.
//
//	u32 size of the record,  u32 number of the device,  i64 time       little-endian
//	for each value:  uvar label,  then as that says:  i32;  i64;  or uvar size and that many bytes
//
// A label is the position of the series in its device, times four, plus the value's width.
type record []byte

// The widths.
const (
	fourBytes = iota
	eightBytes
	anyBytes
)

const recordHeadSize = 16

// beginRecord appends a head, which lacks the size until setSize.
func beginRecord(dst []byte, key sortKey) []byte {
	dst = binary.LittleEndian.AppendUint64(dst, uint64(key.device)<<32)
	return binary.LittleEndian.AppendUint64(dst, uint64(key.time))
}

func appendNumber(dst []byte, series int, value int64) []byte {
	if value == int64(int32(value)) {
		return binary.LittleEndian.AppendUint32(appendLabel(dst, series, fourBytes), uint32(value))
	}
	return binary.LittleEndian.AppendUint64(appendLabel(dst, series, eightBytes), uint64(value))
}

func appendBytes(dst []byte, series int, value []byte) []byte {
	return appendSized(appendLabel(dst, series, anyBytes), value)
}

func appendLabel(dst []byte, series, width int) []byte {
	return binary.AppendUvarint(dst, uint64(series<<2|width))
}

func (r record) setSize() { binary.LittleEndian.PutUint32(r, uint32(len(r))) }

// recordSize takes bytes that start with a record's head.
func recordSize(data []byte) int { return int(binary.LittleEndian.Uint32(data)) }

func firstRecord(data []byte) record { return data[:recordSize(data)] }

func (r record) key() sortKey {
	return sortKey{device: binary.LittleEndian.Uint32(r[4:]), time: int64(binary.LittleEndian.Uint64(r[8:]))}
}

func (r record) values() []byte { return r[recordHeadSize:] }

// textsFrom adds up the sizes of the byte strings that are at least that long.
func (r record) textsFrom(least int) (size int) {
	for values := r.values(); len(values) > 0; {
		_, width, rest := cutLabel(values)
		switch width {
		case fourBytes:
			values = rest[4:]
		case eightBytes:
			values = rest[8:]
		default:
			var text []byte
			text, values = cutSized(rest)
			if len(text) >= least {
				size += len(text)
			}
		}
	}
	return size
}

func cutLabel(values []byte) (series, width int, rest []byte) {
	label, n := uint64(values[0]), 1
	if label >= 0x80 {
		label, n = binary.Uvarint(values)
	}
	return int(label >> 2), int(label & 3), values[n:]
}

// A sortKey orders records by device and time. Among equals, the earlier in the file has the lower order.
type sortKey struct {
	time          int64
	device, order uint32
}

func (k sortKey) isBefore(other sortKey) bool {
	if k.device != other.device {
		return k.device < other.device
	}
	return k.time < other.time || k.time == other.time && k.order < other.order
}

// compareTimes is for keys of one device.
func compareTimes(a, b sortKey) int {
	if a.time != b.time {
		return cmp.Compare(a.time, b.time)
	}
	return cmp.Compare(a.order, b.order)
}

// A tally sums up records in any order. It is taken before they are sorted and again after, so that one that
// was lost, doubled or damaged on disk cannot go unnoticed.
type tally struct {
	values int64
	digest uint64
}

func (t *tally) addRecord(r record, values int) {
	t.values += int64(values)
	t.digest += xxh3.Hash(r)
}

func (t *tally) join(other tally) {
	t.values += other.values
	t.digest += other.digest
}

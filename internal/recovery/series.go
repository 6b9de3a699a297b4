package recovery

import (
	"encoding/binary"
	"slices"

	"tsload/internal/encoding"
	"tsload/internal/mods"
	"tsload/internal/rows"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/wal"
)

// A series is one of the device in hand, or its rows.
type series struct {
	name      string
	deletions mods.Timeline
	// used says that it has something that is not deleted: a point, or in a table a null. The fields from there
	// on are those of the first such thing, since the server too goes by the first.
	used bool
	field
	// digits is how many decimals its floats are rounded to, or -1 if they are not.
	digits        int
	assumedDigits bool

	// points are those in memory, in the log's order until they are sorted.
	points
	// lastBlock is the latest of its spilled blocks, which is empty if there are none.
	lastBlock block
}

func (s *series) isText() bool { return s.Type.Kind() == encoding.Bytes }

func (s *series) format(role tsfile.Role) tsfile.Format {
	return tsfile.Format{Role: role, Type: s.Type, Encoding: s.Encoding, Compression: s.Compression}
}

// columnSchema returns how a column is written: as its server would, if that can be done for any value.
func columnSchema(name string, f tsfile.Format, category tsfile.Category) tsfile.ColumnSchema {
	if !f.Codec().Sliceable() || f.Encoding == encoding.GorillaV1 {
		f.Encoding = f.Type.CommonEncoding()
	}
	if !f.Compression.Supported() {
		f.Compression = rows.DefaultTime.Compression
	}
	return tsfile.ColumnSchema{Name: name, Type: f.Type, Encoding: f.Encoding, Compression: f.Compression, Category: category}
}

// addAll adds every row, none of which is null.
func (p *points) addAll(times []int64, values []byte, kind encoding.Kind) {
	if kind == encoding.Bytes {
		for _, t := range times {
			var text []byte
			text, values = wal.CutString(values)
			p.addText(t, text)
		}
		return
	}
	p.times = append(p.times, times...)
	p.values = appendNumbers(p.values, values, len(times), kind)
}

// addSome adds the rows that are neither null nor deleted.
func (p *points) addSome(times []int64, cells *wal.Cells, kind encoding.Kind, deleted timerange.Set) {
	if kind == encoding.Bytes {
		values := cells.Values
		for row, t := range times {
			var text []byte
			text, values = wal.CutString(values)
			if !cells.IsNull(row) && (deleted == nil || !deleted.Contains(t)) {
				p.addText(t, text)
			}
		}
		return
	}
	from := len(p.times)
	p.addAll(times, cells.Values, kind)
	times, values := p.times[from:], p.values[from:]
	n := len(times)
	if cells.Nulls != nil {
		n = dropNulls(times, values, cells.Nulls)
	}
	if deleted != nil {
		n = dropDeleted(times[:n], values, deleted)
	}
	p.times, p.values = p.times[:from+n], p.values[:from+n]
}

// dropNulls moves the other rows to the front, and returns how many they are. It has no branch to mispredict.
func dropNulls(times, values []int64, nulls []byte) (kept int) {
	values = values[:len(times)]
	for row, t := range times {
		times[kept], values[kept] = t, values[row]
		kept += int(^nulls[row>>3] >> (row & 7) & 1)
	}
	return kept
}

func dropDeleted(times, values []int64, deleted timerange.Set) (kept int) {
	for row, t := range times {
		if !deleted.Contains(t) {
			times[kept], values[kept] = t, values[row]
			kept++
		}
	}
	return kept
}

// appendNumbers decodes n values of the log.
func appendNumbers(dst []int64, values []byte, n int, kind encoding.Kind) []int64 {
	from := len(dst)
	dst = slices.Grow(dst, n)[:from+n]
	out := dst[from:]
	switch kind {
	case encoding.Bool:
		for i := range out {
			out[i] = 0
			if values[i] == 1 {
				out[i] = 1
			}
		}
	case encoding.Int32, encoding.Float32:
		for i := range out {
			out[i] = int64(int32(binary.BigEndian.Uint32(values[4*i:])))
		}
	default:
		for i := range out {
			out[i] = int64(binary.BigEndian.Uint64(values[8*i:]))
		}
	}
	return dst
}

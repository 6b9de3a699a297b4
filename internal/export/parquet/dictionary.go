package parquet

import (
	"bytes"

	"tsload/internal/encoding"
)

// A dictionary has each distinct byte string of a column chunk once, and the values as numbers.
type dictionary struct {
	// entries refer to the chunk's data.
	entries []int64
	indexes []int32
	indexOf map[string]int32
}

// A dictionary with more entries or bytes than these saves little, and takes long to build.
const (
	maxDictionaryEntries = 1 << 14
	maxDictionaryBytes   = 1 << 20
)

// build returns false if the values are better written one by one.
func (d *dictionary) build(values []int64, data []byte) bool {
	d.entries, d.indexes = d.entries[:0], d.indexes[:0]
	if d.indexOf == nil {
		d.indexOf = map[string]int32{}
	}
	defer clear(d.indexOf)
	size := 0
	var before []byte
	for i, v := range values {
		text := encoding.Deref(data, v)
		if i > 0 && (v == values[i-1] || bytes.Equal(text, before)) {
			d.indexes = append(d.indexes, d.indexes[i-1])
			continue
		}
		before = text
		index, known := d.indexOf[string(text)]
		if !known {
			size += len(text)
			if size > maxDictionaryBytes || len(d.entries) == maxDictionaryEntries {
				return false
			}
			index = int32(len(d.entries))
			d.indexOf[string(text)] = index
			d.entries = append(d.entries, v)
		}
		d.indexes = append(d.indexes, index)
	}
	return len(values) > 0
}

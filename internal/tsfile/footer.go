package tsfile

import (
	"bytes"
	"iter"
	"strconv"
	"strings"

	"tsload/internal/checksum"
	"tsload/internal/memory"
)

// Metadata is what a V4 file says about itself besides its index.
type Metadata struct {
	Schemas    []TableSchema
	Properties []Property
}

// A Property's value is any bytes, and nil for null.
type Property struct {
	Key   string
	Value []byte
}

const pointCountPrefix = "tablePointCount."

// PointCount returns the property that counts a table's non-null values.
func PointCount(table string, points int64) Property {
	return Property{Key: pointCountPrefix + table, Value: strconv.AppendInt(nil, points, 10)}
}

// PointCountOf returns the table whose non-null values the property counts, if it is such a one.
func (p Property) PointCountOf() (table string, ok bool) {
	return strings.CutPrefix(p.Key, pointCountPrefix)
}

// Schema returns the schema of a table, or nil.
func (m *Metadata) Schema(table string) *TableSchema {
	for i := range m.Schemas {
		if m.Schemas[i].Name == table {
			return &m.Schemas[i]
		}
	}
	return nil
}

// Checksum is the same for metadata that differs only in its counts of points.
func (m *Metadata) Checksum() checksum.Sum {
	var data []byte
	for _, schema := range m.Schemas {
		data = schema.appendTo(data)
	}
	for _, p := range m.Properties {
		data = appendVstr(data, p.Key)
		_, counts := p.PointCountOf()
		if !counts {
			data = appendNullable(data, p.Value)
		}
	}
	return checksum.Of(data)
}

func (m *Metadata) schemaMemory() (size int64) {
	for i := range m.Schemas {
		size += m.Schemas[i].memory()
	}
	return size
}

func (m *Metadata) property(key string) []byte {
	for _, p := range m.Properties {
		if p.Key == key {
			return p.Value
		}
	}
	return nil
}

// A footer is the file metadata. It may end before the bloom filter or before the properties.
//
//	V3:  device root node
//	     i64 offset of the 0x02 that ends the data area
//	     bloom filter
//
//	V4:  uvar n,  n times { vstr table name, device root node }     sorted by name
//	     uvar n,  n table schemas
//	     i64 offset of the 0x02 that ends the data area
//	     bloom filter
//	     svar n,  n times { vstr key, vstr value }
type footer struct {
	Metadata
	dataEnd int64
	bloom   bloomFilter
}

// indexRoots is the start of a footer, to be read again once the rest is known. A tree device of four nodes
// has a table of its own, so there can be millions.
type indexRoots struct {
	stream  stream
	entries int64
}

// roots yields each table's name and root node.
func (s *stream) roots(v Version) iter.Seq2[string, *indexNode] {
	return func(yield func(string, *indexNode) bool) {
		tables := 1
		if v == V4 {
			tables = s.count(11)
		}
		var table string
		var root indexNode
		for range tables {
			s.read(func() {
				if v == V4 {
					table = string(s.vstr())
				}
				root = s.indexNode(v, true)
			})
			if s.err != nil || !yield(table, &root) {
				return
			}
		}
	}
}

// footer also returns how many bytes its schemas need. It keeps them only if there is room.
func (s *stream) footer(v Version) (f footer, roots indexRoots, needed int64) {
	roots.stream = newStream(s.through, indexRange{s.offset(), s.end})
	for _, root := range s.roots(v) {
		roots.entries += int64(len(root.entries))
	}
	if v == V4 {
		for range s.count(2) {
			var schema TableSchema
			s.read(func() { schema = s.tableSchema() })
			needed += schema.memory()
			if s.err == nil && memory.Allows(needed) {
				f.Schemas = append(f.Schemas, schema)
			}
		}
	}
	s.read(func() { f.dataEnd = s.i64() })
	if s.unread() > 0 {
		s.read(func() { f.bloom = s.bloomFilter(v) })
		f.bloom.bits = bytes.Clone(f.bloom.bits)
	}
	if s.unread() > 0 && v == V4 {
		s.read(func() { f.Properties = s.properties() })
	}
	return f, roots, needed
}

func (c *cursor) properties() (all []Property) {
	for range c.items(c.svar(), 2) {
		all = append(all, Property{string(c.vstr()), bytes.Clone(c.vstr())})
	}
	return all
}

func (f *footer) appendAfterRoots(dst []byte, v Version) []byte {
	if v == V3 {
		return f.bloom.appendTo(appendI64(dst, f.dataEnd), v)
	}
	dst = appendSize(dst, len(f.Schemas))
	for _, schema := range f.Schemas {
		dst = schema.appendTo(dst)
	}
	dst = f.bloom.appendTo(appendI64(dst, f.dataEnd), v)
	dst = appendSvar(dst, len(f.Properties))
	for _, p := range f.Properties {
		dst = appendNullable(appendVstr(dst, p.Key), p.Value)
	}
	return dst
}

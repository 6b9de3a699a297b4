package tsfile

import (
	"strconv"
	"strings"

	"tsload/internal/checksum"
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
	roots   []tableRoot
	dataEnd int64
	bloom   bloomFilter
}

type tableRoot struct {
	table string
	node  indexNode
}

func (c *cursor) footer(v Version) footer {
	var f footer
	if v == V3 {
		f.roots = []tableRoot{{node: c.indexNode(v, true)}}
	} else {
		for range c.items(c.size(), 11) {
			f.roots = append(f.roots, tableRoot{string(c.vstr()), c.indexNode(v, true)})
		}
		for range c.items(c.size(), 2) {
			f.Schemas = append(f.Schemas, c.tableSchema())
		}
	}
	f.dataEnd = c.i64()
	if c.left() > 0 {
		f.bloom = c.bloomFilter(v)
	}
	if c.left() > 0 && v == V4 {
		for range c.items(c.svar(), 2) {
			f.Properties = append(f.Properties, Property{string(c.vstr()), c.vstr()})
		}
	}
	return f
}

func (f *footer) appendTo(dst []byte, v Version) []byte {
	if v == V3 {
		dst = f.roots[0].node.appendTo(dst, v)
		return f.bloom.appendTo(appendI64(dst, f.dataEnd), v)
	}
	dst = appendSize(dst, len(f.roots))
	for _, root := range f.roots {
		dst = root.node.appendTo(appendVstr(dst, root.table), v)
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

package tsfiletest

import (
	"bytes"
	"maps"
	"slices"

	"tsload/internal/tsfile"
)

// An index is the series records by device and measurement. It is written with leaf nodes only.
type index map[tsfile.DeviceID]map[string]*record

type record struct {
	dataType tsfile.DataType
	role     tsfile.Role
	offsets  []int
	chunks   []statistics
}

func (x index) add(device tsfile.DeviceID, c *Chunk, role tsfile.Role, offset int, stats statistics) {
	if x[device] == nil {
		x[device] = map[string]*record{}
	}
	r := x[device][c.Name]
	if r == nil {
		r = &record{dataType: c.Type, role: role}
		x[device][c.Name] = r
	}
	r.offsets, r.chunks = append(r.offsets, offset), append(r.chunks, stats)
}

func (b *buffer) record(name string, r *record) {
	var list buffer
	var total statistics
	flags := byte(r.role)
	for i, stats := range r.chunks {
		total.merge(r.dataType, stats)
		list.i64(int64(r.offsets[i]))
		if len(r.chunks) > 1 {
			list.statistics(r.dataType, stats)
			flags |= 0x01
		}
	}
	b.add(flags)
	b.vstr(name)
	b.add(byte(r.dataType))
	b.uvar(len(list))
	b.statistics(r.dataType, total)
	b.add(list...)
}

const leafDevice, leafMeasurement = 1, 3

func (b *buffer) seal(f *File, x index) {
	dataEnd := len(*b)
	b.add(0x02)
	roots, tables := map[tsfile.DeviceID]buffer{}, map[string][]tsfile.DeviceID{}
	if f.Version == tsfile.V3 {
		tables[""] = nil
	}
	var keys []string
	for _, device := range slices.SortedFunc(maps.Keys(x), tsfile.DeviceID.Compare) {
		names := slices.SortedFunc(maps.Keys(x[device]), tsfile.CompareNames)
		root := buffer{1}
		root.vstr(names[0])
		root.i64(int64(len(*b)))
		for _, name := range names {
			b.record(name, x[device][name])
			if name == "" || name != f.NotInBloomFilter {
				keys = append(keys, joinSegments(device, "null", func(s string) string { return s })+"."+name)
			}
		}
		root.i64(int64(len(*b)))
		roots[device] = append(root, leafMeasurement)
		table := ""
		if f.Version == tsfile.V4 {
			table = device.Table()
		}
		tables[table] = append(tables[table], device)
	}

	var footer buffer
	if f.Version == tsfile.V4 {
		footer.uvar(len(tables))
	}
	for _, table := range slices.SortedFunc(maps.Keys(tables), tsfile.CompareNames) {
		if f.Version == tsfile.V4 {
			footer.vstr(table)
		}
		footer.uvar(len(tables[table]))
		for _, device := range tables[table] {
			footer.device(device, f.Version)
			footer.i64(int64(len(*b)))
			b.add(roots[device]...)
		}
		footer.i64(int64(len(*b)))
		footer.add(leafDevice)
	}
	if f.Version == tsfile.V4 {
		footer.schemas(f.Schemas)
	}
	footer.i64(int64(dataEnd))
	footer.bloomFilter(keys, f.Version)
	if f.Version == tsfile.V4 {
		footer.properties(f.Properties)
	}
	b.add(footer...)
	b.i32(int64(len(footer)))
	*b = append(*b, "TsFile"...)
}

func (b *buffer) schemas(schemas []tsfile.TableSchema) {
	b.uvar(len(schemas))
	for _, schema := range schemas {
		b.vstr(schema.Name)
		b.uvar(len(schema.Columns))
		for _, c := range schema.Columns {
			b.istr(c.Name)
			b.add(byte(c.Type), byte(c.Encoding), byte(c.Compression))
			b.i32(0)
			b.i32(int64(c.Category))
		}
	}
}

func (b *buffer) properties(properties []tsfile.Property) {
	b.svar(len(properties))
	for _, p := range properties {
		b.vstr(p.Key)
		if p.Value == nil {
			b.svar(-1)
		} else {
			b.vstr(string(p.Value))
		}
	}
}

func (b *buffer) bloomFilter(keys []string, v tsfile.Version) {
	size, seeds := 256+8*len(keys), []uint64{5, 7, 11, 19, 31}
	filter := make([]byte, size/8)
	for _, key := range keys {
		for _, seed := range seeds {
			h := BloomHash(key, seed)
			i := int(max(h, -h, 0)) % size
			filter[i/8] |= 1 << (i % 8)
		}
	}
	filter = bytes.TrimRight(filter, "\x00")
	b.uvar(len(filter))
	b.add(filter...)
	if len(filter) > 0 || v == tsfile.V3 {
		b.uvar(size)
		b.uvar(len(seeds))
	}
}

package mods

import (
	"encoding/binary"
	"slices"
)

// tableIndex finds the predicates of one table that a device meets. Each is
// filed under the devices it names or, failing that, the tag values it demands.
type tableIndex struct {
	byEncoding map[string]*selection
	byDevice   map[string][]*selection
	shapes     []*shape
	shapeByKey map[string]*shape
}

// A shape holds the predicates that compare the same segments. Tables have few
// tags, hence few shapes, and a device needs one lookup in each.
type shape struct {
	indexes  []int
	byValues map[string][]*selection
}

// A selection is what is deleted from the devices that meet one predicate.
type selection struct {
	devices *predicate
	rows    *bucket
	columns map[string]*bucket
}

func newTableIndex() *tableIndex {
	return &tableIndex{
		byEncoding: map[string]*selection{},
		byDevice:   map[string][]*selection{},
		shapeByKey: map[string]*shape{},
	}
}

func (t *tableIndex) selectionFor(devices *predicate) *selection {
	if sel, ok := t.byEncoding[devices.encoded]; ok {
		return sel
	}
	sel := &selection{devices: devices}
	t.byEncoding[devices.encoded] = sel
	if len(devices.among) == 0 {
		t.fileByTags(sel)
		return sel
	}
	for key := range slices.MinFunc(devices.among, func(a, b deviceSet) int { return len(a) - len(b) }) {
		t.byDevice[key] = append(t.byDevice[key], sel)
	}
	return sel
}

func (t *tableIndex) fileByTags(sel *selection) {
	equal := sel.devices.equal
	slices.SortFunc(equal, func(a, b segmentValue) int { return a.index - b.index })
	var indexes []int
	var shapeKey, values []byte
	for _, e := range equal {
		indexes = append(indexes, e.index)
		shapeKey = binary.AppendUvarint(shapeKey, uint64(e.index))
		values = appendSegmentKey(values, e.value)
	}
	s := t.shapeByKey[string(shapeKey)]
	if s == nil {
		s = &shape{indexes: indexes, byValues: map[string][]*selection{}}
		t.shapeByKey[string(shapeKey)] = s
		t.shapes = append(t.shapes, s)
	}
	s.byValues[string(values)] = append(s.byValues[string(values)], sel)
}

func (t *tableIndex) matching(segments []*string) []*selection {
	key := deviceKey(segments)
	candidates := slices.Clone(t.byDevice[key])
	values := make([]byte, 0, 64)
	for _, s := range t.shapes {
		values = values[:0]
		for _, index := range s.indexes {
			values = appendSegmentKey(values, segmentAt(segments, index))
		}
		candidates = append(candidates, s.byValues[string(values)]...)
	}
	return slices.DeleteFunc(candidates, func(sel *selection) bool { return !sel.devices.matches(segments, key) })
}

// bucketsFor returns the buckets of some columns, or that of whole rows if there are none.
func (s *selection) bucketsFor(columns []string) []*bucket {
	if len(columns) == 0 {
		if s.rows == nil {
			s.rows = new(bucket)
		}
		return []*bucket{s.rows}
	}
	if s.columns == nil {
		s.columns = map[string]*bucket{}
	}
	buckets := make([]*bucket, len(columns))
	for i, name := range columns {
		if s.columns[name] == nil {
			s.columns[name] = new(bucket)
		}
		buckets[i] = s.columns[name]
	}
	return buckets
}

package mods

import "encoding/binary"

// A predicate picks devices of a table. The file's only operator is AND, so
// any nesting flattens to conditions that must all hold.
type predicate struct {
	encoded string // its bytes in the file, by which repeats are recognised
	equal   []segmentValue
	notNull []int
	among   []deviceSet
}

type segmentValue struct {
	index int
	value *string
}

// A deviceSet holds results of deviceKey.
type deviceSet map[string]struct{}

// matches reports whether a device meets the predicate; key is its deviceKey.
func (p *predicate) matches(segments []*string, key string) bool {
	for _, want := range p.equal {
		got := segmentAt(segments, want.index)
		if (got == nil) != (want.value == nil) || got != nil && *got != *want.value {
			return false
		}
	}
	for _, index := range p.notNull {
		if segmentAt(segments, index) == nil {
			return false
		}
	}
	for _, devices := range p.among {
		if _, ok := devices[key]; !ok {
			return false
		}
	}
	return true
}

// segmentAt is null past the end, as trailing nulls are not stored.
func segmentAt(segments []*string, index int) *string {
	if index >= len(segments) {
		return nil
	}
	return segments[index]
}

// deviceKey returns a string that is equal for equal device ids, and only for them.
func deviceKey(segments []*string) string {
	for len(segments) > 0 && segments[len(segments)-1] == nil {
		segments = segments[:len(segments)-1]
	}
	key := make([]byte, 0, 64)
	for _, segment := range segments {
		key = appendSegmentKey(key, segment)
	}
	return string(key)
}

func appendSegmentKey(key []byte, segment *string) []byte {
	if segment == nil {
		return append(key, 0)
	}
	return append(binary.AppendUvarint(key, uint64(len(*segment))+1), *segment...)
}

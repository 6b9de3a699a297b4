package mods

import (
	"cmp"
	"slices"
	"strings"

	"tsload/internal/timerange"
)

// IoTDB 0.12 takes the path of a record for a prefix, and later releases for a whole series. Nothing in
// the record says which wrote it.
//
//	               0.12 deletes                        0.13 and later delete
//	root.m.d1      root.m.d1 and all series below it   the series root.m.d1, if there is one
//	root.m.*       all series below root.m             root.m.s1, but not root.m.d1.s1
//	root.m.d1.s*   nothing                             root.m.d1.s1

// AddTextAsPrefixes is AddText for a file that IoTDB 0.12 reads.
func (s *Set) AddTextAsPrefixes(data []byte) error {
	records, err := parseText(data)
	if err != nil {
		return err
	}
	records = slices.DeleteFunc(records, func(r record) bool { return slices.ContainsFunc(r.pattern, isPartialWildcard) })
	var below []record
	for _, r := range records {
		r.pattern = slices.Concat(r.pattern, []string{anyNodes})
		below = append(below, r)
	}
	s.add(slices.Concat(records, below))
	s.records -= len(below)
	return nil
}

func (s *Set) notePlain(records []record) {
	for _, r := range records {
		isLater := func(node string) bool { return node == anyNodes || isPartialWildcard(node) }
		if slices.ContainsFunc(r.pattern, isLater) {
			continue
		}
		if s.plain == nil {
			s.plain = map[*bucket][]record{}
		}
		b := s.tree.bucketFor(r.pattern)
		s.plain[b] = append(s.plain[b], r)
	}
}

// A Prefix is a record from AddText that 0.12 would apply to more series than the set does.
type Prefix struct {
	Line  int
	Times timerange.Range

	pattern []string
	before  int64
}

// Prefixes returns, by line, the records that 0.12 would apply to all series of a tree device, and that
// the set applies to none of them.
func (s *Set) Prefixes(segments []*string) (prefixes []Prefix) {
	if s == nil || len(s.plain) == 0 || len(segments) == 0 || segments[0] == nil {
		return nil
	}
	for _, b := range s.tree.appendEndedAbove(nil, deviceNodes(segments)) {
		for _, r := range s.plain[b] {
			prefixes = append(prefixes, Prefix{Line: r.line, Times: r.Range, pattern: r.pattern, before: r.before})
		}
	}
	slices.SortFunc(prefixes, func(a, b Prefix) int { return cmp.Compare(a.Line, b.Line) })
	return prefixes
}

// Path returns the record's path.
func (p Prefix) Path() string { return strings.Join(p.pattern, ".") }

// Reaches reports whether the chunk at an offset was written before the record.
func (p Prefix) Reaches(chunkOffset int64) bool { return chunkOffset < p.before }

// NamesSeriesOf reports whether the path is the whole path of one of these measurements of a device.
func (p Prefix) NamesSeriesOf(segments []*string, measurements []string) bool {
	fits := func(pattern, name string) bool { return pattern == anyNode || pattern == canonicalNode(name) }
	last := len(p.pattern) - 1
	return slices.EqualFunc(p.pattern[:last], deviceNodes(segments), fits) &&
		slices.ContainsFunc(measurements, func(name string) bool { return fits(p.pattern[last], name) })
}

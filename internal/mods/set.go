// Package mods reads IoTDB's deletion files, .mods (text) and .mods2 (binary),
// and answers which times they delete from a row or a chunk.
//
// IoTDB stops reading silently at a record it cannot parse. This package fails
// instead, since a skipped record brings deleted points back.
package mods

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A deletion file is named by adding one of these to the whole name of its TsFile.
const TextSuffix, BinarySuffix = ".mods", ".mods2"

// SyntaxError reports a record that cannot be understood.
type SyntaxError struct {
	Line   int   // counted from 1; 0 in a binary file
	Offset int64 // of the record's first byte
	Cause  string
	err    error
}

// ErrCharset is in the SyntaxError of a line that an old server wrote in its system's charset.
var ErrCharset = errors.New("not valid UTF-8")

func (e *SyntaxError) Unwrap() error { return e.err }

func (e *SyntaxError) Error() string {
	if e.Line > 0 {
		return fmt.Sprintf("line %d: %s", e.Line, e.Cause)
	}
	return fmt.Sprintf("record at offset %d: %s", e.Offset, e.Cause)
}

// Set holds the deletions of one TsFile. The zero value and a nil *Set are
// empty. Once filled, a Set and its Devices are safe for concurrent use.
type Set struct {
	records int
	tree    treeIndex
	tables  map[string]*tableIndex
	// plain has the text records whose paths 0.12 could have written.
	plain map[*bucket][]record
	// partial is the first text record with a node like s*, or nil.
	partial *record
}

// AddText adds the records of a .mods file. After an error, which is a
// *SyntaxError, the set is unchanged.
func (s *Set) AddText(data []byte) error {
	records, err := parseText(data)
	if err != nil {
		return err
	}
	s.add(records)
	s.notePlain(records)
	i := slices.IndexFunc(records, func(r record) bool { return slices.ContainsFunc(r.pattern, isPartialWildcard) })
	if i >= 0 && s.partial == nil {
		s.partial = &records[i]
	}
	return nil
}

// PartialWildcard returns the line and path of the first text record with a node like s*, or 0. IoTDB 1.x
// writes such records, and then takes no notice of them in its queries. Earlier and later releases do.
func (s *Set) PartialWildcard() (line int, path string) {
	if s.partial == nil {
		return 0, ""
	}
	return s.partial.line, strings.Join(s.partial.pattern, ".")
}

// AddBinary adds the records of a .mods2 file. After an error, which is a
// *SyntaxError, the set is unchanged.
func (s *Set) AddBinary(data []byte) error {
	records, err := parseBinary(data)
	if err != nil {
		return err
	}
	s.add(records)
	return nil
}

// Len returns the number of records added.
func (s *Set) Len() int {
	if s == nil {
		return 0
	}
	return s.records
}

func (s *Set) add(records []record) {
	touched := map[*bucket]struct{}{}
	for _, r := range records {
		for _, b := range s.bucketsFor(r) {
			b.deletions = append(b.deletions, r.deletion)
			touched[b] = struct{}{}
		}
	}
	for b := range touched {
		b.seal()
	}
	s.records += len(records)
}

func (s *Set) bucketsFor(r record) []*bucket {
	if r.table == nil {
		return []*bucket{s.tree.bucketFor(r.pattern)}
	}
	index := s.tables[r.table.name]
	if index == nil {
		if s.tables == nil {
			s.tables = map[string]*tableIndex{}
		}
		index = newTableIndex()
		s.tables[r.table.name] = index
	}
	return index.selectionFor(r.table.devices).bucketsFor(r.table.columns)
}

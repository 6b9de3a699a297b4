// Package shape selects, renames and converts a file's data while it is read. Wrap turns an open file into
// one that has the new names, times and index, so that whatever reads it needs to know nothing of shapes.
//
//	deletions ─► select ─► quote ─► rename ─► to table ─► rescale
//
// Each step sees the result of those before it. So a selection has the old names and the old unit of time.
package shape

import (
	"cmp"
	"container/list"
	"errors"
	"fmt"
	"sync/atomic"
	"unicode/utf8"

	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/tsfile"
)

// A Shape is a spec that has been understood. It is safe for concurrent use. It remembers the series of all
// the files that it has seen, to refuse two that would become one, and so serves one dataset.
type Shape struct {
	Spec Spec
	Selection
	// Precision is the unit in which the sources' times are taken to be.
	Precision partition.Precision

	renames renames
	tables  tableRules
	scale   scale
	// plain has every page that changes at all decoded and encoded anew.
	plain bool
	*shared
}

// shared is what the variants of a shape have in common.
type shared struct {
	seen  *registry
	cache *cache
	pool  atomic.Pointer[pipeline.Pool]
}

// UseWorkers has Wrap work on a pool, in place of one core.
func (s *Shape) UseWorkers(pool *pipeline.Pool) { s.pool.Store(pool) }

func (s *Shape) workers() *pipeline.Pool {
	return cmp.Or(s.pool.Load(), pipeline.NewPool(1, cacheSize))
}

// New returns nil for a spec that changes nothing. The precision is that of the sources, unless the spec has one.
// Times keep their unit until To is called.
func New(spec Spec, precision partition.Precision) (s *Shape, err error) {
	if spec.IsZero() {
		return nil, nil
	}
	s = &Shape{Spec: spec, Precision: precision, shared: &shared{seen: newRegistry(), cache: &cache{entries: map[cacheKey]*list.Element{}}}}
	if spec.SourcePrecision != "" {
		s.Precision, err = partition.ParsePrecision(string(spec.SourcePrecision))
		if err != nil {
			return nil, fmt.Errorf("--source-precision: %w", err)
		}
	}
	if err := spec.check(); err != nil {
		return nil, err
	}
	s.Selection, err = NewSelection(spec, s.Precision)
	if err != nil {
		return nil, err
	}
	s.renames, err = parseRenames(spec.Renames)
	if err != nil {
		return nil, err
	}
	s.tables, err = parseTableRules(spec.ToTables)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func (s Spec) check() error {
	switch {
	case !utf8.ValidString(s.String()):
		return errors.New("a pattern or a name is not UTF-8")
	case s.FormatVersion != 0 && s.FormatVersion != tsfile.V3 && s.FormatVersion != tsfile.V4:
		return errors.New("--format-version is 3 or 4")
	case s.FormatVersion == tsfile.V3 && len(s.ToTables) > 0:
		return errors.New("format version 3 cannot hold tables, so it does not go with --to-table")
	}
	return nil
}

// SpecOf returns the spec of a shape that may be nil.
func SpecOf(s *Shape) Spec {
	if s == nil {
		return Spec{}
	}
	return s.Spec
}

// To returns the shape for a destination that counts time in that unit. Only a spec with a source precision
// rescales. s may be nil.
func (s *Shape) To(destination partition.Precision) *Shape {
	if s == nil || s.Spec.SourcePrecision == "" {
		return s
	}
	rescaling := *s
	rescaling.scale = newScale(s.Precision, destination)
	return &rescaling
}

// Plainly returns a shape that gives the same points without the shortcuts of this one, for checking them. s may be nil.
func (s *Shape) Plainly() *Shape {
	if s == nil {
		return nil
	}
	plain := *s
	plain.plain = true
	return &plain
}

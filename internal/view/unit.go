package view

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"tsload/internal/timerange"
)

// A Unit is one partition of one space. What it holds depends on no other unit.
type Unit struct {
	Space     Space
	Partition timerange.Range
	// Files are those that may have data in it, in the order of overwrites.
	Files []*File
}

// Units returns the units of some admitted files, space by space and in time order. The files are in the
// order of overwrites.
func Units(files []*File) []Unit {
	type key struct {
		space     Space
		partition timerange.Range
	}
	positions := map[key]int{}
	var units []Unit
	for _, f := range files {
		for _, own := range f.footprint {
			space := own.space
			for _, s := range own.shares {
				i, exists := positions[key{space, s.partition}]
				if !exists {
					i = len(units)
					positions[key{space, s.partition}] = i
					units = append(units, Unit{Space: space, Partition: s.partition})
				}
				units[i].Files = append(units[i].Files, f)
			}
		}
	}
	slices.SortFunc(units, func(a, b Unit) int {
		return cmp.Or(a.Space.compare(b.Space), cmp.Compare(a.Partition.Start, b.Partition.Start))
	})
	return units
}

// IsOneFile reports whether the unit is all of one file, whose index shows no need to change it.
func (u Unit) IsOneFile() bool {
	if len(u.Files) != 1 {
		return false
	}
	f := u.Files[0]
	return !f.needsChange && len(f.footprint) == 1 && len(f.footprint[0].shares) == 1
}

// NeedsNoChange is IsOneFile, and also wants the file to have the schema of the whole view.
func (v *View) NeedsNoChange(ctx context.Context, u Unit) (bool, error) {
	if !u.IsOneFile() {
		return false, nil
	}
	f := u.Files[0]
	src, err := v.Cache.Get(ctx, f.Input)
	if err != nil {
		return false, err
	}
	defer v.Cache.Put(src)
	return v.catalog.Describes(f.described, src.File)
}

// A Scope is neighbouring units that are read together, so that a page which crosses from one into the
// next is read once. The zero value is empty.
type Scope struct {
	Space Space
	// Times runs from the first unit to the last.
	Times timerange.Range
	Units []Unit

	files map[*File]bool
	bytes int64
}

const (
	// A scope with this many files takes no more, since all are open while it is read.
	maxScopeFiles = 256
	// A scope that is large enough ends, even in the middle of a file, once this many files have ended.
	endedScopeFiles = 16
)

// Extend adds a unit that comes after the others, if it belongs with them. A scope that has reached
// about size bytes ends at the next good place. An empty scope takes any unit.
func (s *Scope) Extend(u Unit, size int64) bool {
	switch {
	case len(s.Units) == 0:
		*s = Scope{Space: u.Space, Times: u.Partition, files: map[*File]bool{}}
	case u.Space != s.Space || !s.canRead(u) || s.shouldEndBefore(u, size):
		return false
	}
	s.add(u)
	return true
}

func (s *Scope) add(u Unit) {
	s.Times.End = u.Partition.End
	s.Units = append(s.Units, u)
	for _, f := range u.Files {
		s.files[f] = true
		s.bytes += f.evenShare()
	}
}

// evenShare returns the file's size over its units. Scopes shape the outputs of a merge, so they go by what a shard
// knows of a file from its index alone.
func (f *File) evenShare() int64 {
	units := 0
	for _, own := range f.footprint {
		units += len(own.shares)
	}
	return f.Input.Size / int64(units)
}

// canRead reports whether reading every file over all the times would give just the units. A caller may
// leave out a unit, or some of a unit's files.
func (s *Scope) canRead(u Unit) bool {
	gap := timerange.Of(s.Times.End+1, u.Partition.Start-1)
	earlier := timerange.Of(s.Times.Start, u.Partition.Start-1)
	listed := map[*File]bool{}
	for _, f := range u.Files {
		listed[f] = true
		if !s.files[f] && f.Touches(s.Space, earlier) {
			return false
		}
	}
	for f := range s.files {
		if f.Touches(s.Space, gap) || !listed[f] && f.Touches(s.Space, u.Partition) {
			return false
		}
	}
	return true
}

func (s *Scope) shouldEndBefore(u Unit, size int64) bool {
	continuing := 0
	for _, f := range u.Files {
		if s.files[f] {
			continuing++
		}
	}
	switch {
	case continuing == len(u.Files):
		return false
	case len(s.files) >= maxScopeFiles:
		return true
	default:
		return s.bytes >= size && (continuing == 0 || len(s.files)-continuing >= endedScopeFiles)
	}
}

// Scopes divides units into scopes of about size bytes.
func Scopes(units []Unit, size int64) (scopes []*Scope) {
	for _, u := range units {
		if len(scopes) == 0 || !scopes[len(scopes)-1].Extend(u, size) {
			scope := new(Scope)
			scope.Extend(u, size)
			scopes = append(scopes, scope)
		}
	}
	return scopes
}

// Spaces returns all the units of some files as one scope for each space, however large.
func Spaces(files []*File) (scopes []*Scope) {
	for _, u := range Units(files) {
		if len(scopes) > 0 && scopes[len(scopes)-1].Space == u.Space {
			scopes[len(scopes)-1].add(u)
			continue
		}
		scope := new(Scope)
		scope.Extend(u, 0)
		scopes = append(scopes, scope)
	}
	return scopes
}

// Files returns the files of all the units, in the order of overwrites.
func (s *Scope) Files() []*File {
	return slices.SortedFunc(maps.Keys(s.files), func(a, b *File) int { return cmp.Compare(a.Order, b.Order) })
}

// windows divides the times into runs of partitions that have about size bytes each.
func (s *Scope) windows(size int64) []timerange.Range {
	windows := []timerange.Range{s.Times}
	var held int64
	for _, u := range s.Units {
		if held >= size {
			windows[len(windows)-1].End = u.Partition.Start - 1
			windows = append(windows, timerange.Of(u.Partition.Start, s.Times.End))
			held = 0
		}
		for _, f := range u.Files {
			held += f.sharesWithin(u.Space, u.Partition)[0].bytes
		}
	}
	return windows
}

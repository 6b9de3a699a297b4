package dataset

import (
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"tsload/internal/backfill"
	"tsload/internal/checksum"
	"tsload/internal/manifest"
	"tsload/internal/source"
)

// maxStem leaves room for a number and the suffix within the 255 bytes that file systems allow.
const maxStem = 240

// OutputName returns the name that a manifest gives the file, unless another source has it already.
func (f *File) OutputName() string {
	name := filepath.Base(f.Path)
	if HasSuffix(name) {
		name = name[:len(name)-len(Suffix)]
	}
	if f.IsOfRows() {
		name = backfill.Stem(name)
	}
	name = source.ValidName(name)
	if len(name) > maxStem {
		name = strings.ToValidUTF8(name[:maxStem], "")
	}
	folder := source.ValidName(f.Folder)
	top, _, _ := strings.Cut(FoldName(folder), "/")
	if manifest.IsOwnName(top) {
		folder = "_" + folder
	}
	return path.Join(folder, name+Suffix)
}

// FoldName is the same for names that a file system which ignores case takes for one.
func FoldName(name string) string { return strings.ToLower(name) }

// A Candidate is a file that may be a source in a manifest. Its content is zero if it was not read.
type Candidate struct {
	*File
	Content source.Content
}

// IsSameAs reports whether the file is the one that an entry was made from. The same bytes in two
// databases, or two versions, are two sources.
func (c Candidate) IsSameAs(e *manifest.Source) bool {
	sameOrigin := c.Origin == nil || e.IoTDB == nil || reflect.DeepEqual(c.Origin, e.IoTDB)
	return c.Content.Equal(e.Content) && sameOrigin
}

// Match returns each candidate's entry, or nil. It goes by content where it can, and then by path and
// name, so that a source that has changed still finds its entry. No entry is given out twice.
func Match(candidates []Candidate, entries []*manifest.Source) []*manifest.Source {
	byPath := func(path, _ string, _ checksum.Sum) string { return path }
	byName := func(_, name string, _ checksum.Sum) string { return FoldName(name) }
	byChecksum := func(_, _ string, sum checksum.Sum) string { return string(sum) }
	// From the surest match to the least.
	rules := []struct {
		key        func(path, name string, sum checksum.Sum) string
		mustBeSame bool
	}{{byPath, true}, {byName, true}, {byChecksum, true}, {byPath, false}, {byName, false}}

	matches := make([]*manifest.Source, len(candidates))
	taken := map[*manifest.Source]bool{}
	for _, rule := range rules {
		free := map[string][]*manifest.Source{}
		for _, e := range entries {
			if !taken[e] {
				key := rule.key(e.Path, e.Name, e.Checksum)
				free[key] = append(free[key], e)
			}
		}
		for i, c := range candidates {
			if matches[i] != nil || len(free) == 0 {
				continue
			}
			key := rule.key(source.ValidName(c.Real), c.OutputName(), c.Content.Checksum)
			k := slices.IndexFunc(free[key], func(e *manifest.Source) bool { return !rule.mustBeSame || c.IsSameAs(e) })
			if k >= 0 {
				matches[i] = free[key][k]
				taken[matches[i]] = true
				// Very many files can have one checksum, and it is mostly the first that is taken.
				copy(free[key][1:], free[key][:k])
				free[key] = free[key][1:]
			}
		}
	}
	return matches
}

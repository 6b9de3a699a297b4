package verify

import (
	"context"
	"path"
	"path/filepath"
	"strings"

	"tsload/internal/checksum"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/source"
)

// A candidate is a source that the user named, to be found in a manifest.
type candidate struct {
	*file
	content source.Content
	listing *listing
}

// matchSources pairs the sources with the manifests' entries: by content where it can, and then by
// path and name, so that a source that has changed is still compared and its first difference shown.
func (v *verifier) matchSources(ctx context.Context, sources []*file) []*comparison {
	candidates := make([]candidate, len(sources))
	_ = v.Pool.EachFile(ctx, len(sources), func(i int) int64 { return sources[i].Size }, func(i int, _ float64) {
		candidates[i].file = sources[i]
		src, err := source.Open(sources[i].Input)
		if err == nil {
			defer src.Close()
			candidates[i].content, err = src.Content(ctx)
		}
		if err != nil {
			sources[i].problem(err)
		}
	})
	if ctx.Err() != nil {
		return nil
	}
	type key struct {
		sum  checksum.Sum
		name string
	}
	stem := func(name string) string { return strings.TrimSuffix(name, dataset.Suffix) }
	pathOf := func(c *candidate) string { return source.ValidName(c.Real) }
	nameOf := func(c *candidate) string { return stem(source.ValidName(path.Join(c.folder, filepath.Base(c.Path)))) }
	match := func(ofListing func(*listing) key, ofCandidate func(*candidate) key) {
		free := map[key][]*listing{}
		for _, l := range v.listings {
			if !l.matched {
				free[ofListing(l)] = append(free[ofListing(l)], l)
			}
		}
		for i := range candidates {
			if c := &candidates[i]; c.listing == nil && len(free[ofCandidate(c)]) > 0 {
				k := ofCandidate(c)
				c.listing, free[k] = free[k][0], free[k][1:]
				c.listing.matched = true
			}
		}
	}
	match(func(l *listing) key { return key{l.Checksum, l.Path} }, func(c *candidate) key { return key{c.content.Checksum, pathOf(c)} })
	match(func(l *listing) key { return key{l.Checksum, stem(l.Name)} }, func(c *candidate) key { return key{c.content.Checksum, nameOf(c)} })
	match(func(l *listing) key { return key{sum: l.Checksum} }, func(c *candidate) key { return key{sum: c.content.Checksum} })
	match(func(l *listing) key { return key{name: l.Path} }, func(c *candidate) key { return key{name: pathOf(c)} })
	match(func(l *listing) key { return key{name: stem(l.Name)} }, func(c *candidate) key { return key{name: nameOf(c)} })
	if len(candidates) == 1 && len(v.listings) == 1 {
		match(func(*listing) key { return key{} }, func(*candidate) key { return key{} })
	}

	var comparisons []*comparison
	for _, c := range candidates {
		if one := v.pair(c); one != nil {
			comparisons = append(comparisons, one)
		}
	}
	unmatched := fault.Tally{Keep: faultsKept}
	for _, l := range v.listings {
		if !l.matched {
			unmatched.Add(fault.New(fault.Extra, l.folder, "the outputs named %q come from %s, which is not among the sources given", l.Name, l.Path).
				Advise("name every source with --source"))
		}
	}
	v.report.Problems = append(v.report.Problems, unmatched.Faults()...)
	return comparisons
}

// pair returns nil if there are no points to compare, or no need to.
func (v *verifier) pair(c candidate) *comparison {
	switch l := c.listing; {
	case len(c.Problems) > 0:
		v.report.Add(c.Findings)
		return nil
	case l == nil:
		v.problem(fault.New(fault.Missing, c.Path, "the manifest has no outputs of this source").Advise("keep it, and run the split again"))
		return nil
	case !c.content.Equal(l.Content):
		v.problem(fault.New(fault.Different, c.Path, "the file or its deletions are not those that were split into %q", l.Name).Advise(splitAgain))
	case v.Quick:
		v.report.SourcesCompared++
	}
	if v.Quick {
		return nil
	}
	if c.listing.Salvage != nil {
		c.salvaged = c.listing
	}
	return &comparison{sources: []*file{c.file}, outputs: c.listing.outputs}
}

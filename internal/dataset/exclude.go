package dataset

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/source"
	"tsload/internal/storage"
)

// patterns are those of --exclude or of --include.
type patterns []*pattern

// A pattern matches the end of a path, name by name. One that starts at the root or with a dot folder matches a whole path.
type pattern struct {
	typed string
	// text means the same in any working directory.
	text    string
	names   []string
	matched bool
	// idle is the warning that it matches nothing, or nil.
	idle *fault.Error
}

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)

func newPattern(flag, typed string) (*pattern, error) {
	text := filepath.ToSlash(typed)
	if _, err := path.Match(text, ""); err != nil || text == "" {
		return nil, fault.New(fault.BadUsage, "", "%s %q is not a pattern", flag, typed).Advise("use names with *, ? and [a-z], and ** for any number of folders")
	}
	first, _, _ := strings.Cut(text, "/")
	if first == "." || first == ".." {
		text = path.Join(globEscaper.Replace(filepath.ToSlash(realOrAbsolute("."))), text)
	}
	p := &pattern{typed: typed, text: path.Clean(text)}
	if storage.IsURL(text) {
		p.text = storage.Clean(text)
	}
	p.names = strings.Split(p.text, "/")
	if !storage.IsAbs(p.text) {
		p.names = slices.Insert(p.names, 0, "**")
	}
	return p, nil
}

// matches reports whether a pattern matches this very file or folder, as it is named or as it really is.
func (e patterns) matches(name string) (matched bool) {
	if len(e) == 0 {
		return false
	}
	absolute, _ := storage.Abs(name)
	for _, form := range []string{absolute, realOrAbsolute(name)} {
		names := strings.Split(filepath.ToSlash(form), "/")
		for _, p := range e {
			if matchNames(p.names, names) {
				p.matched, matched = true, true
			}
		}
	}
	return matched
}

// matchesNamed also tries the folders that a named path goes through.
func (e patterns) matchesNamed(name string) (matched bool) {
	for name = storage.Clean(name); name != storage.Dir(name); name = storage.Dir(name) {
		matched = e.matches(name) || matched
	}
	return matched
}

func matchNames(globs, names []string) bool {
	switch {
	case len(globs) == 0:
		return len(names) == 0
	case globs[0] == "**":
		return matchNames(globs[1:], names) || len(names) > 0 && matchNames(globs, names[1:])
	case len(names) == 0:
		return false
	}
	// A name that is pasted as it is matches itself, though it has brackets.
	matched, _ := path.Match(globs[0], names[0])
	return (matched || globs[0] == names[0]) && matchNames(globs[1:], names[1:])
}

// matched returns the texts of those that have matched anything.
func (e patterns) matched() (texts []string) {
	for _, p := range e {
		if p.matched {
			texts = append(texts, p.text)
		}
	}
	return texts
}

func (s *search) patternsOf(flag string, typed []string) (all patterns) {
	for _, text := range typed {
		p, err := newPattern(flag, text)
		if err != nil {
			s.refuse(fault.Of(err))
			continue
		}
		all = append(all, p)
	}
	return all
}

// warnOfIdlePatterns passes over those that only a manifest gave.
func (s *search) warnOfIdlePatterns(typed []string) {
	for _, p := range s.exclusion {
		if !p.matched && slices.Contains(typed, p.typed) {
			p.idle = fault.New(fault.Excluded, "", "--exclude %q matches no TsFile and no folder", p.typed).
				Advise("a pattern matches whole names at the end of a path, as in '*-3-0-0.tsfile' or 'root.db/7'")
			s.Warnings = append(s.Warnings, p.idle)
		}
	}
}

// restoreSplitSources takes back the files that a manifest has the outputs of, as a pattern may be from a later run.
func (s *search) restoreSplitSources(manifests []*manifest.Manifest) {
	paths, names := map[string]bool{}, map[string]bool{}
	for _, m := range manifests {
		for _, entry := range m.Sources {
			paths[entry.Path] = true
			names[entry.Name] = true
		}
		for _, name := range m.Inputs.Excluded {
			paths[name] = false
		}
	}
	s.Excluded = slices.DeleteFunc(s.Excluded, func(f *File) bool {
		wasSplit, isKnown := paths[source.ValidName(f.Real)]
		if !isKnown {
			wasSplit = names[f.OutputName()]
		}
		if wasSplit {
			s.Files = append(s.Files, f)
		}
		return wasSplit
	})
}

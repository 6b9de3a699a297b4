package export

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"unicode"

	"tsload/internal/manifest"
)

// A namespace hands out names that differ in more than case, which DuckDB, Spark and some file systems ignore.
type namespace struct {
	separator string
	taken     map[string]bool
	// numbered has the last number that each name was given.
	numbered map[string]int
}

func newNamespace(separator string) *namespace {
	return &namespace{separator: separator, taken: map[string]bool{"": true}, numbered: map[string]int{}}
}

func fold(name string) string { return strings.ToLower(strings.ToUpper(name)) }

// claim takes a name, and reports whether it was free.
func (n *namespace) claim(name string) bool {
	wasTaken := n.taken[fold(name)]
	n.taken[fold(name)] = true
	return !wasTaken
}

// unique takes a name, with a number from 2 on if it is not free.
func (n *namespace) unique(name string) string {
	given := name
	for !n.claim(given) {
		number := max(n.numbered[fold(name)], 1) + 1
		n.numbered[fold(name)] = number
		given = fmt.Sprint(name, n.separator, number)
	}
	return given
}

// distinctNames returns a name for each column. Only one that clashes with an earlier one is changed.
func distinctNames(columns []column) []string {
	n := newNamespace("_")
	names := make([]string, len(columns))
	for i, c := range columns {
		if n.claim(c.name) {
			names[i] = c.name
		}
	}
	for i, c := range columns {
		if names[i] == "" {
			names[i] = n.unique(c.name)
		}
	}
	return names
}

// folderPaths returns for each folder its [database/]table, or [database/]tree.
func folderPaths(folders []*folder) (paths []string) {
	top := newNamespace("-")
	parents := map[string]string{"": ""}
	within := map[string]*namespace{"": top}
	for _, f := range folders {
		database := f.space.Database
		if within[database] == nil {
			parents[database] = top.unique(safeName(database))
			within[database] = newNamespace("-")
		}
		name := manifest.TreeModel
		if f.space.Table {
			name = safeName(f.table)
		}
		paths = append(paths, path.Join(parents[database], within[database].unique(name)))
	}
	return paths
}

// unusableName matches those that readers skip, and those that Windows reserves or shortens.
var unusableName = regexp.MustCompile(`(?i)^$|^[._]|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)`)

// safeName returns a folder's name in which no file system, glob or reader finds a special meaning.
func safeName(name string) string {
	const maxBytes = 100
	name = strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, name)
	name = strings.ToValidUTF8(name[:min(len(name), maxBytes)], "")
	if unusableName.MatchString(name) {
		name = "x" + name
	}
	if strings.HasSuffix(name, ".") {
		name += "_"
	}
	return name
}

package schema

import (
	"iter"
	"strings"

	"tsload/internal/treepath"
)

// within reports whether a path is the ancestor or lies below it. A whole path never ends inside
// backquotes, so the dot that follows it is one between nodes.
func within(path, ancestor string) bool {
	rest, found := strings.CutPrefix(path, ancestor)
	return found && (rest == "" || rest[0] == '.')
}

// overlap reports whether one of two paths is within the other.
func overlap(a, b string) bool { return within(a, b) || within(b, a) }

// upwards yields a path and then its ancestors, up to "root".
func upwards(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for path != "" && yield(path) {
			path, _ = treepath.Cut(path)
		}
	}
}

// isInternal reports whether a database, or a path, is one that the server keeps for itself.
func isInternal(name string) bool {
	return name == "information_schema" || name == "__audit" || within(name, "root.__system") || within(name, "root.__audit")
}

package schema

import (
	"iter"

	"tsload/internal/treepath"
)

// overlap reports whether one of two paths is the other, or above it.
func overlap(a, b string) bool { return treepath.Covers(b, a) || treepath.Covers(a, b) }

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
	return name == "information_schema" || name == "__audit" || treepath.Covers("root.__system", name) || treepath.Covers("root.__audit", name)
}

// Package treepath takes apart the dotted paths of IoTDB's tree model, such as root.plant.`line.1`.speed.
package treepath

import (
	"regexp"
	"strings"
)

// Split cuts a path into its nodes, at the dots outside backquotes. A doubled backquote leaves and
// re-enters the quotes, so it needs no case of its own.
func Split(path string) []string {
	nodes := make([]string, 0, strings.Count(path, ".")+1)
	start, quoted := 0, false
	for i := range len(path) {
		switch {
		case path[i] == '`':
			quoted = !quoted
		case path[i] == '.' && !quoted:
			nodes = append(nodes, path[start:i])
			start = i + 1
		}
	}
	return append(nodes, path[start:])
}

// Cut divides a path before its last node.
func Cut(path string) (parent, node string) {
	nodes := Split(path)
	node = nodes[len(nodes)-1]
	return strings.TrimSuffix(path[:len(path)-len(node)], "."), node
}

// Covers reports whether a path is the other, or above it.
func Covers(path, other string) bool {
	rest, found := strings.CutPrefix(other, path)
	return found && (rest == "" || rest[0] == '.')
}

var (
	identifier = regexp.MustCompile(`^[a-zA-Z0-9_\x{2E80}-\x{9FFF}]+$`)
	// number matches the identifiers that IoTDB takes for numbers, such as 007, 1e3 and 5L.
	number = regexp.MustCompile(`^(0+|0*[1-9][0-9]*[lLfFdD]?|[0-9]+[eE][0-9]+[fFdD]?)$`)
)

// NeedsQuotes reports whether IoTDB keeps a node of this name in backquotes.
func NeedsQuotes(name string) bool { return !identifier.MatchString(name) || number.MatchString(name) }

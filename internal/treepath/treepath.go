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

// Stored returns the form in which a server keeps a node: in backquotes only if it needs them. A query
// finds a file's data only under nodes that have this form.
func Stored(node string) string {
	if isPlainWord(node) {
		return node
	}
	quoted := Quote(node)
	name := quoted[1 : len(quoted)-1]
	if !NeedsQuotes(name) {
		return name
	}
	return quoted
}

// Quote writes a node in backquotes, so that it is never a keyword or a wildcard. One that is already well quoted stays as it is.
func Quote(node string) string {
	if IsQuoted(node) {
		return node
	}
	return "`" + strings.ReplaceAll(node, "`", "``") + "`"
}

// Unquote returns the name that a node stands for.
func Unquote(node string) string {
	if !IsQuoted(node) {
		return node
	}
	return strings.ReplaceAll(node[1:len(node)-1], "``", "`")
}

// IsQuoted reports whether a node is a name in backquotes, with each backquote of the name doubled.
func IsQuoted(node string) bool {
	name, opened := strings.CutPrefix(node, "`")
	name, closed := strings.CutSuffix(name, "`")
	return opened && closed && name != "" && !strings.Contains(strings.ReplaceAll(name, "``", ""), "`")
}

// isPlainWord is a quick test for the usual node, which needs no quotes: a letter, and then letters, digits and _.
func isPlainWord(node string) bool {
	for i := range len(node) {
		c := node[i]
		isLetter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || c == '_'
		if !isLetter && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return node != ""
}

// TopDatabase returns root.x for a device at or below it, which is the database that a server makes unless it has a deeper
// one. It depends on nothing but the path, so that a device is in the same unit whichever file has it.
func TopDatabase(path string) string {
	nodes := Split(path)
	return strings.Join(nodes[:min(2, len(nodes))], ".")
}

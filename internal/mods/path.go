package mods

import (
	"regexp"
	"strings"
)

// splitPath cuts a tree path at the dots outside backquotes. A doubled
// backquote leaves and re-enters the quotes, so it needs no case of its own.
func splitPath(path string) []string {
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

// deviceNodes returns the canonical nodes of a tree device. Only the first
// segment can hold several. A null one is empty, which only wildcards match.
func deviceNodes(segments []*string) []string {
	nodes := splitPath(*segments[0])
	for _, segment := range segments[1:] {
		name := ""
		if segment != nil {
			name = *segment
		}
		nodes = append(nodes, name)
	}
	for i, node := range nodes {
		nodes[i] = canonicalNode(node)
	}
	return nodes
}

// canonicalNode drops the backquotes that IoTDB drops: those around an
// identifier that does not read as a number.
func canonicalNode(node string) string {
	if name, ok := unquote(node); ok && isIdentifier(name) && !javaNumber.MatchString(name) {
		return name
	}
	return node
}

// javaNumber matches the identifiers that IoTDB takes for numbers, such as 007, 1e3 and 5L.
var javaNumber = regexp.MustCompile(`^(0+|0*[1-9][0-9]*[lLfFdD]?|[0-9]+[eE][0-9]+[fFdD]?)$`)

// unquote returns what stands between a node's outer backquotes, if it has them.
func unquote(node string) (string, bool) {
	if len(node) < 2 || node[0] != '`' || node[len(node)-1] != '`' {
		return "", false
	}
	return node[1 : len(node)-1], true
}

func isIdentifier(name string) bool {
	for _, r := range name {
		letter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || 0x2E80 <= r && r <= 0x9FFF
		if !letter && r != '_' && (r < '0' || r > '9') {
			return false
		}
	}
	return name != ""
}

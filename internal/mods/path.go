package mods

import "tsload/internal/treepath"

// deviceNodes returns the canonical nodes of a tree device. Only the first
// segment can hold several. A null one is empty, which only wildcards match.
func deviceNodes(segments []*string) []string {
	nodes := treepath.Split(*segments[0])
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
	if name, ok := unquote(node); ok && !treepath.NeedsQuotes(name) {
		return name
	}
	return node
}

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

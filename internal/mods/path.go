package mods

import (
	"strings"

	"tsload/internal/treepath"
)

// splitNodes cuts a path at its dots.
func splitNodes(path string) []string { return splitOutsideQuotes(path, '.') }

// splitOutsideQuotes knows the backquotes of IoTDB 1.0 and later, and the quoted nodes of the releases before.
func splitOutsideQuotes(text string, separator byte) []string {
	parts := make([]string, 0, strings.Count(text, string(separator))+1)
	start := 0
	backquoted := false
	for i := 0; i < len(text); i++ {
		switch {
		case text[i] == '`':
			backquoted = !backquoted
		case backquoted:
		case text[i] == separator:
			parts = append(parts, text[start:i])
			start = i + 1
		case i == 0 || text[i-1] == '.':
			i += max(quotedLength(text[i:])-1, 0)
		}
	}
	return append(parts, text[start:])
}

// quotedLength returns the length of the quoted node that text starts with, such as "s.1" or 'a\'b', or 0.
// The quotes are part of such a node's name.
func quotedLength(text string) int {
	if text == "" || text[0] != '"' && text[0] != '\'' {
		return 0
	}
	for i := 1; i < len(text); i++ {
		if text[i] == text[0] && text[i-1] != '\\' {
			return i + 1
		}
	}
	return 0
}

// deviceNodes returns the canonical nodes of a tree device. Only the first
// segment can hold several. A null one is empty, which only wildcards match.
func deviceNodes(segments []*string) []string {
	nodes := splitNodes(*segments[0])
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

// isUnquotedName reports whether the SQL of any release takes a name without quotes. It leaves out
// the characters that mean something in a regular expression.
func isUnquotedName(name string) bool {
	for _, r := range name {
		letter := 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || 0x2E80 <= r && r <= 0x9FFF
		if !letter && !strings.ContainsRune("0123456789_-:/@#%&", r) {
			return false
		}
	}
	return name != ""
}

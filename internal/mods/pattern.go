package mods

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

const (
	anyNode  = "*"  // exactly one node
	anyNodes = "**" // one or more nodes
)

// parsePattern returns the canonical nodes of a path pattern.
func parsePattern(path string) ([]string, error) {
	nodes := splitNodes(path)
	for i, node := range nodes {
		if err := checkPatternNode(node); err != nil {
			return nil, fmt.Errorf("illegal path %s: %w", excerpt(path), err)
		}
		nodes[i] = canonicalNode(node)
	}
	if len(nodes) < 2 || nodes[0] != "root" {
		return nil, fmt.Errorf(`illegal path %s: it does not start with "root."`, excerpt(path))
	}
	return nodes, nil
}

func checkPatternNode(node string) error {
	if node == "" {
		return errors.New("a node is empty")
	}
	if name, ok := unquote(node); ok && !strings.Contains(strings.ReplaceAll(name, "``", ""), "`") {
		return nil
	}
	switch {
	case quotedLength(node) == len(node):
		return nil
	case strings.Contains(node, "`"):
		return fmt.Errorf("node %s has a stray backquote", excerpt(node))
	case node == anyNode || node == anyNodes:
		return nil
	case isPartialWildcard(node):
		// IoTDB runs such a node as a regular expression, unescaped, and its SQL admits no other characters.
		if !isUnquotedName(strings.ReplaceAll(node, "*", "")) {
			return fmt.Errorf("node %s needs letters, digits or _ beside its *, and nothing else", excerpt(node))
		}
	case strings.ContainsFunc(node, needsBackquotes) || node != trimBlanks(node):
		return fmt.Errorf("node %s needs backquotes", excerpt(node))
	}
	return nil
}

// checkNoOldNames is for a file that only later releases write, in which such a name shows damage.
func checkNoOldNames(pattern []string) error {
	for _, node := range pattern {
		_, backquoted := unquote(node)
		if !backquoted && strings.ContainsAny(node, ` ,"'`) {
			return fmt.Errorf("illegal path %s: node %s needs backquotes", excerpt(strings.Join(pattern, ".")), excerpt(node))
		}
	}
	return nil
}

// needsBackquotes is more lenient than IoTDB 1.0 and later, because older
// releases wrote names such as a-b and a b bare, in data and deletions alike.
// It refuses what leaves a node's extent or meaning in doubt.
func needsBackquotes(r rune) bool {
	return strings.ContainsRune(`*"'`, r) || !unicode.IsGraphic(r)
}

// isPartialWildcard reports whether a node is like s*, *s or *s*.
func isPartialWildcard(node string) bool {
	return node != anyNode && node != anyNodes && (strings.HasPrefix(node, "*") || strings.HasSuffix(node, "*"))
}

// A glob is the literal parts of a partial wildcard, at least two, with a * between each pair.
type glob []string

func newGlob(node string) glob { return strings.Split(node, "*") }

// matches sees a name as it is stored, so s* does not match `s.1`.
func (g glob) matches(name string) bool {
	// A * stands for Java's ".*", which stops at these.
	if strings.ContainsAny(name, "\n\r\u0085\u2028\u2029") {
		return false
	}
	rest, ok := strings.CutPrefix(name, g[0])
	for _, part := range g[1 : len(g)-1] {
		if !ok {
			break
		}
		_, rest, ok = strings.Cut(rest, part)
	}
	return ok && strings.HasSuffix(rest, g[len(g)-1])
}

package backfill

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"tsload/internal/treepath"
)

// A template is the device of --into, in which {column} stands for a row's cell: root.plant.{line}.m{machine}.
type template struct {
	// nodes has a hole for each of the columns, in order.
	nodes   []string
	columns []string
}

// hole is a character that no command line can have.
const hole = "\x00"

var placeholder = regexp.MustCompile(`\{[^{}]+\}`)

func parseTemplate(text string) (t template, err error) {
	holed := placeholder.ReplaceAllStringFunc(strings.TrimSpace(text), func(braced string) string {
		t.columns = append(t.columns, strings.TrimSpace(braced[1:len(braced)-1]))
		return hole
	})
	t.nodes = treepath.Split(holed)
	if t.isWholePath() {
		return t, nil
	}
	_, err = devicePath(holed)
	if err == nil && strings.ContainsAny(holed, "{}*") {
		err = errors.New("has a wildcard, or a brace with no column in it")
	}
	if err != nil {
		return t, wrongFlag("--into %q %v", text, err).Advise("name a device such as root.plant.press, or with columns in it 'root.plant.{line}.{machine}'")
	}
	return t, nil
}

// isWholePath reports whether one column has the path, dots and all.
func (t template) isWholePath() bool { return len(t.nodes) == 1 && t.nodes[0] == hole }

// fill returns the path for the cells of its columns. A dot in a cell does not divide the node.
func (t template) fill(cells []string) (string, error) {
	if t.isWholePath() {
		return devicePath(cells[0])
	}
	nodes := make([]string, len(t.nodes))
	for i, node := range t.nodes {
		var name strings.Builder
		for k, piece := range strings.Split(treepath.Unquote(node), hole) {
			if k > 0 {
				name.WriteString(cells[0])
				cells = cells[1:]
			}
			name.WriteString(piece)
		}
		nodes[i] = nodeNamed(name.String())
	}
	return devicePath(strings.Join(nodes, "."))
}

// nodeNamed returns the node under which a server keeps a name.
func nodeNamed(name string) string {
	return treepath.Stored("`" + strings.ReplaceAll(name, "`", "``") + "`")
}

// devicePath returns a path as a server keeps it, with backquotes around just the nodes that need them. Its error
// completes a sentence about the text.
func devicePath(text string) (string, error) {
	nodes := treepath.Split(strings.TrimSpace(text))
	switch {
	case len(nodes) < 2 || !strings.EqualFold(nodes[0], "root"):
		return "", errors.New("is not a path that starts with root and a dot")
	case slices.Contains(nodes, "") || slices.Contains(nodes, "``"):
		return "", errors.New("has an empty node")
	case strings.Count(text, "`")%2 == 1:
		return "", errors.New("has a backquote that is not closed")
	case !utf8.ValidString(text):
		return "", errors.New("is not UTF-8")
	}
	nodes[0] = "root"
	for i := 1; i < len(nodes); i++ {
		nodes[i] = treepath.Stored(nodes[i])
	}
	return strings.Join(nodes, "."), nil
}

package shape

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tsload/internal/treepath"
)

// renames are the rules of --rename. All apply at once, and none to the result of another, so two names can be swapped.
type renames struct {
	// paths has the longest prefix first, which is the one that counts.
	paths []pathRule
	names []nameRule
}

// A pathRule replaces a prefix of a tree path. Its nodes are as a server stores them.
type pathRule struct {
	text     string
	old, new []string
	newPath  string
}

// A nameRule renames a database of tables, or a table.
//
//	plant=north                   whichever of the two is called plant
//	plant.*=north.*               the database
//	plant.sensors=plant.meters    the table, in that database
//	*.sensors=*.meters            the table, in every database
type nameRule struct {
	text     string
	old, new string
	// At least one of these two is true.
	ofDatabase, ofTable bool
	// within is the only database whose table is meant, or "".
	within string
}

func parseRenames(texts []string) (r renames, err error) {
	for _, text := range slices.Compact(slices.Sorted(slices.Values(texts))) {
		if err := r.add(text); err != nil {
			return r, fmt.Errorf("--rename %q: %w", text, err)
		}
	}
	slices.SortStableFunc(r.paths, func(a, b pathRule) int { return len(b.old) - len(a.old) })
	return r, nil
}

// cutRule divides a rule at its one = that is not in backquotes.
func cutRule(text string) (left, right string, ok bool) {
	var sides []string
	start, quoted := 0, false
	for i := range len(text) {
		switch {
		case text[i] == '`':
			quoted = !quoted
		case text[i] == '=' && !quoted:
			sides = append(sides, strings.TrimSpace(text[start:i]))
			start = i + 1
		}
	}
	sides = append(sides, strings.TrimSpace(text[start:]))
	if len(sides) != 2 || quoted || slices.Contains(sides, "") {
		return "", "", false
	}
	return sides[0], sides[1], true
}

func isTreePath(text string) bool { return text == "root" || strings.HasPrefix(text, "root.") }

func (r *renames) add(text string) error {
	oldText, newText, ok := cutRule(text)
	switch {
	case !ok:
		return errors.New("write OLD=NEW, with a node that has = or . in backquotes")
	case isTreePath(oldText) != isTreePath(newText):
		return errors.New("both sides must be paths under root, or neither; to move tree devices into a table, use --to-table")
	case isTreePath(oldText):
		return r.addPathRule(text, oldText, newText)
	default:
		return r.addNameRule(text, treepath.Split(oldText), treepath.Split(newText))
	}
}

func (r *renames) addPathRule(text, oldPath, newPath string) (err error) {
	rule := pathRule{text: text}
	rule.old, err = parsePrefix(oldPath)
	if err != nil {
		return err
	}
	rule.new, err = parsePrefix(newPath)
	if err != nil {
		return err
	}
	rule.newPath = strings.Join(rule.new, ".")
	for _, other := range r.paths {
		if slices.Equal(other.old, rule.old) {
			return fmt.Errorf("%q renames the same path", other.text)
		}
	}
	r.paths = append(r.paths, rule)
	return nil
}

func parsePrefix(path string) ([]string, error) {
	nodes := splitOldPath(path)
	for i, node := range nodes {
		switch {
		case node == "":
			return nil, errors.New("a node is empty")
		case strings.Contains(node, "*") && !treepath.IsQuoted(node):
			return nil, errors.New("it takes a prefix, without wildcards, and renames all that is below")
		}
		nodes[i] = treepath.Stored(node)
	}
	return nodes, nil
}

func (r *renames) addNameRule(text string, old, new []string) error {
	rule, err := parseNameRule(tableNames(old), tableNames(new))
	if err != nil {
		return err
	}
	rule.text = text
	for _, other := range r.names {
		sameKind := other.ofDatabase && rule.ofDatabase || other.ofTable && rule.ofTable && other.within == rule.within
		if sameKind && other.old == rule.old {
			return fmt.Errorf("%q renames the same name", other.text)
		}
	}
	r.names = append(r.names, rule)
	return nil
}

// tableNames returns names as the table model keeps them: in lower case.
func tableNames(nodes []string) (names []string) {
	for _, node := range nodes {
		names = append(names, strings.ToLower(treepath.Unquote(node)))
	}
	return names
}

func parseNameRule(old, new []string) (nameRule, error) {
	if len(old) == 2 && len(new) == 1 && old[1] != "*" {
		new = []string{old[0], new[0]}
	}
	var rule nameRule
	switch {
	case len(old) != len(new) || len(old) > 2:
		return rule, errors.New("write a path from root on, NAME=NAME for a database or a table, or DATABASE.TABLE=DATABASE.TABLE")
	case len(old) == 1:
		rule = nameRule{old: old[0], new: new[0], ofDatabase: true, ofTable: true}
	case old[1] == "*" && new[1] == "*":
		rule = nameRule{old: old[0], new: new[0], ofDatabase: true}
	case old[0] != new[0]:
		return rule, fmt.Errorf("a table cannot leave its database; select it with --device, and give --rename twice: %s=%s and %s=%s", old[0], new[0], old[1], new[1])
	case old[0] == "*":
		rule = nameRule{old: old[1], new: new[1], ofTable: true}
	default:
		rule = nameRule{old: old[1], new: new[1], ofTable: true, within: old[0]}
	}
	if rule.old == "" || rule.old == "*" {
		return rule, errors.New("the old name is missing")
	}
	return rule, checkTableName(rule.new)
}

func checkTableName(name string) error {
	if name == "" || name == "*" || isTreePath(name) {
		return fmt.Errorf("%q cannot be the name of a table or its database", name)
	}
	return nil
}

// ruleFor returns the rule with the longest prefix of a path, whose nodes are as a server stores them, or nil.
func (r *renames) ruleFor(nodes []string) *pathRule {
	for i := range r.paths {
		if r.paths[i].covers(nodes) {
			return &r.paths[i]
		}
	}
	return nil
}

func (r *pathRule) covers(nodes []string) bool {
	return len(r.old) <= len(nodes) && slices.Equal(r.old, nodes[:len(r.old)])
}

// namesSeriesOf reports whether the rule's prefix can be a whole series of a device.
func (r *pathRule) namesSeriesOf(device []string) bool {
	return slices.Equal(r.old[:len(r.old)-1], device)
}

// databaseRule returns nil if a database of tables keeps its name.
func (r *renames) databaseRule(database string) *nameRule {
	for i, rule := range r.names {
		if rule.ofDatabase && strings.EqualFold(rule.old, database) {
			return &r.names[i]
		}
	}
	return nil
}

// tableRule returns nil if a table keeps its name. A file that does not name its database may be of any.
func (r *renames) tableRule(database, table string) (found *nameRule) {
	for i, rule := range r.names {
		applies := rule.within == "" || database == "" || strings.EqualFold(rule.within, database)
		if rule.ofTable && applies && strings.EqualFold(rule.old, table) && (found == nil || found.within == "") {
			found = &r.names[i]
		}
	}
	return found
}

// splitOldPath is treepath.Split, and also keeps whole a node in quotation marks, which up to 0.13 could have dots.
func splitOldPath(path string) []string {
	nodes := make([]string, 0, strings.Count(path, ".")+1)
	for {
		end := endOfNode(path)
		nodes = append(nodes, path[:end])
		if end == len(path) {
			return nodes
		}
		path = path[end+1:]
	}
}

func endOfNode(path string) int {
	bare := strings.IndexByte(path, '.')
	if bare < 0 {
		bare = len(path)
	}
	if path == "" || !strings.ContainsAny(path[:1], "`\"'") {
		return bare
	}
	for end := 2; end <= len(path); end++ {
		closes := path[end-1] == path[0] && (end == len(path) || path[end] == '.')
		if closes && (path[0] != '`' || treepath.IsQuoted(path[:end])) {
			return end
		}
	}
	return bare
}

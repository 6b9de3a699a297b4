package shape

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"tsload/internal/treepath"
	"tsload/internal/tsfile"
)

// tableRules are those of --to-table. The first that matches a device counts.
type tableRules struct {
	rules []tableRule
	// database is "" unless the rules name it.
	database string
	// tags has those of each table, in the order in which the rules first name them.
	tags map[string][]string
}

type tableRule struct {
	table string
	nodes []patternNode
}

// A patternNode has a tag, which takes any node for its value, or else the one node that it matches.
type patternNode struct{ tag, literal string }

func parseTableRules(texts []string) (tableRules, error) {
	t := tableRules{tags: map[string][]string{}}
	for _, text := range texts {
		if err := t.add(text); err != nil {
			return t, fmt.Errorf("--to-table %q: %w", text, err)
		}
	}
	return t, nil
}

func (t *tableRules) add(text string) error {
	pattern, target, ok := cutRule(text)
	names := tableNames(treepath.Split(target))
	if !ok || !isTreePath(pattern) || len(names) > 2 {
		return errors.New("write PATTERN=TABLE or PATTERN=DATABASE.TABLE, as in 'root.plant.{line}.{machine}=sensors'")
	}
	for _, name := range names {
		if err := checkTableName(name); err != nil {
			return err
		}
	}
	database := ""
	if len(names) == 2 {
		database = names[0]
	}
	if len(t.rules) > 0 && database != t.database {
		return errors.New("the tables of one command go into one database, so name the same one in every rule, or in none")
	}
	t.database = database

	nodes, err := parsePattern(pattern)
	if err != nil {
		return err
	}
	rule := tableRule{table: names[len(names)-1], nodes: nodes}
	for _, node := range nodes {
		if node.tag != "" && !slices.Contains(t.tags[rule.table], node.tag) {
			t.tags[rule.table] = append(t.tags[rule.table], node.tag)
		}
	}
	t.rules = append(t.rules, rule)
	return nil
}

func parsePattern(pattern string) (nodes []patternNode, err error) {
	for _, text := range splitOldPath(pattern) {
		inner, opened := strings.CutPrefix(text, "{")
		inner, closed := strings.CutSuffix(inner, "}")
		node := patternNode{tag: strings.ToLower(strings.TrimSpace(inner))}
		isTag := opened && closed && node.tag != "" && !strings.ContainsAny(inner, "{}")
		switch {
		case isTag && node.tag == "time":
			return nil, errors.New("a tag cannot be called time")
		case isTag && slices.Contains(nodes, node):
			return nil, fmt.Errorf("it has the tag %q twice", node.tag)
		case isTag:
		case text == "" || strings.ContainsAny(text, "{}*") && !treepath.IsQuoted(text):
			return nil, fmt.Errorf("the node %q must be a name, or a tag in braces such as {line}", text)
		default:
			node = patternNode{literal: treepath.Stored(text)}
		}
		nodes = append(nodes, node)
	}
	return nodes, nil
}

// deviceOf returns the table device that a tree device becomes, or false if no rule matches it.
func (t *tableRules) deviceOf(nodes []string) (tsfile.DeviceID, bool) {
	for _, rule := range t.rules {
		if !slices.EqualFunc(rule.nodes, nodes, patternNode.matches) {
			continue
		}
		tags := t.tags[rule.table]
		segments := make([]*string, 1+len(tags))
		segments[0] = &rule.table
		for i, node := range rule.nodes {
			if node.tag != "" {
				segments[1+slices.Index(tags, node.tag)] = new(treepath.Unquote(nodes[i]))
			}
		}
		return tsfile.NewDeviceID(segments...), true
	}
	return "", false
}

func (p patternNode) matches(node string) bool {
	return p.tag != "" || p.literal == node || p.literal == treepath.Stored(node)
}

// MakesTables reports whether tree devices become rows of tables. Then none stays in the tree.
func (s *Shape) MakesTables() bool { return len(s.tables.rules) > 0 }

// Tags returns those of a table that tree devices go to.
func (s *Shape) Tags(table string) []string { return s.tables.tags[table] }

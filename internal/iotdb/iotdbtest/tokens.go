package iotdbtest

import (
	"regexp"
	"strings"
)

// token matches, in this order: three kinds of quoted text, in which a doubled mark stands for itself;
// a word or a whole number; a symbol of two characters; any other character.
var token = regexp.MustCompile("`(?:[^`]|``)*`" + `|"(?:[^"]|"")*"|'(?:[^']|'')*'|-?[\pL\pN_]+|\*\*|[<>!]=|<>|\S`)

var word = regexp.MustCompile(`^[\pL\pN_]+$`)

// tokens is a cursor in a statement. It remembers its first failure, after which it is at the end.
type tokens struct {
	rest    []string
	refused *refusal
}

func tokenize(sql string) tokens { return tokens{rest: token.FindAllString(sql, -1)} }

// peek returns the next token, or "" at the end.
func (t *tokens) peek() string {
	if len(t.rest) == 0 {
		return ""
	}
	return t.rest[0]
}

// accept moves past the keywords or symbols if they all come next.
func (t *tokens) accept(wanted ...string) bool {
	for i, w := range wanted {
		if i >= len(t.rest) || !strings.EqualFold(t.rest[i], w) {
			return false
		}
	}
	t.rest = t.rest[len(wanted):]
	return true
}

func (t *tokens) expect(wanted string) {
	if !t.accept(wanted) {
		t.fail(wanted)
	}
}

func (t *tokens) fail(wanted string) {
	if t.refused == nil {
		t.refused = refuse(codeSyntax, "the fake server expected %s, and found %q", wanted, t.peek())
	}
	t.rest = nil
}

// quoted returns the text of the next token, and moves past it, if it is in these marks.
func (t *tokens) quoted(mark string) (string, bool) {
	next := t.peek()
	if len(next) < 2 || next[:1] != mark {
		return "", false
	}
	t.rest = t.rest[1:]
	return strings.ReplaceAll(next[1:len(next)-1], mark+mark, mark), true
}

func (t *tokens) word() string {
	next := t.peek()
	if !word.MatchString(next) {
		t.fail("a name")
		return ""
	}
	t.rest = t.rest[1:]
	return next
}

// separated reads one or more items with a separator between them.
func separated[T any](t *tokens, separator string, item func() T) []T {
	items := []T{item()}
	for t.accept(separator) {
		items = append(items, item())
	}
	return items
}

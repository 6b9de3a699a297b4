package backfill

import (
	"bytes"

	"tsload/internal/csvfile"
)

// A dialect is how a file writes its cells.
type dialect struct {
	quoting string
	// mark is the decimal one.
	mark byte
	// isPadded says that spaces around a text that has no quotes are there for the eye, and not part of it.
	isPadded bool
	// nulls are the texts of --null.
	nulls []string
}

func (d *dialect) isNull(text []byte) bool {
	for _, null := range d.nulls {
		if string(text) == null {
			return true
		}
	}
	return false
}

// text returns a cell of a column of text, or false for a null.
func (d *dialect) text(c *csvfile.Cell) ([]byte, bool) {
	text := c.Text
	switch {
	case !c.Quoted && d.isPadded:
		text = bytes.TrimSpace(text)
	case c.Quoted && d.quoting == GuardedQuoting:
		text = bytes.TrimPrefix(text, []byte("'"))
	}
	return text, (c.Quoted || len(text) > 0) && !d.isNull(text)
}

// word returns a cell of any other column, or false for a null. No number is empty or is called null, so those are nulls too.
func (d *dialect) word(c *csvfile.Cell) ([]byte, bool) {
	text := bytes.TrimSpace(c.Text)
	return text, len(text) > 0 && !isNullWord(text) && !d.isNull(text)
}

func isNullWord(text []byte) bool {
	return isWord(text, "null") || string(text) == `\N`
}

// isWord ignores letter case.
func isWord(text []byte, word string) bool {
	return len(text) == len(word) && bytes.EqualFold(text, []byte(word))
}

package valuetext

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

// AppendName writes a name as a cell of CSV, in quotes only if it needs them. For guard, see AppendQuoted.
func AppendName(dst []byte, name string, guard bool) []byte {
	// Spreadsheets in some locales also end a cell at a semicolon.
	if strings.ContainsAny(name, "\",;\t\r\n ") || NeedsGuard([]byte(name)) {
		return AppendQuoted(dst, []byte(name), guard)
	}
	return append(dst, name...)
}

// AppendQuoted writes text as a cell of CSV. With guard, text that a spreadsheet would run as a formula
// gets a leading apostrophe.
func AppendQuoted(dst, text []byte, guard bool) []byte {
	dst = append(dst, '"')
	if guard && NeedsGuard(text) {
		dst = append(dst, '\'')
	}
	for _, b := range text {
		dst = append(dst, b)
		if b == '"' {
			dst = append(dst, b)
		}
	}
	return append(dst, '"')
}

// NeedsGuard is also true for a leading apostrophe, so that taking one off always restores the text.
func NeedsGuard(text []byte) bool {
	if len(text) > 0 && strings.IndexByte("'\t\r\n", text[0]) >= 0 {
		return true
	}
	first, _ := utf8.DecodeRune(bytes.TrimLeftFunc(text, unicode.IsSpace))
	switch first {
	case '=', '+', '-', '@', '＝', '＋', '－', '＠':
		return true
	default:
		return false
	}
}

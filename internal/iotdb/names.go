package iotdb

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"tsload/internal/treepath"
)

const maxDatabaseName = 64

var databaseName = regexp.MustCompile("^[a-zA-Z0-9_`\\-\\x{2E80}-\\x{9FFF}]+$")

// LegalDatabase reports whether a table database can have this name.
func LegalDatabase(name string) bool {
	return databaseName.MatchString(name) && utf8.RuneCountInString(name) <= maxDatabaseName
}

// LegalTreeDatabase reports whether root.node can be a database.
func LegalTreeDatabase(node string) bool {
	return LegalDatabase("root_" + strings.ReplaceAll(node, ".", "_"))
}

// QuotePath writes a path under root for the tree dialect.
func QuotePath(path string) string {
	nodes := treepath.Split(path)
	for i, node := range nodes {
		if i > 0 || node != "root" {
			nodes[i] = treepath.Quote(node)
		}
	}
	return strings.Join(nodes, ".")
}

// QuoteName writes the name of a database, table or column for the table dialect.
func QuoteName(name string) string { return quote(name, `"`) }

// QuoteTable writes a table's full name for the table dialect.
func QuoteTable(database, table string) string {
	return QuoteName(strings.ToLower(database)) + "." + QuoteName(table)
}

// QuoteText writes a string literal for the table dialect.
func QuoteText(text string) string { return quote(text, "'") }

func quote(text, mark string) string { return mark + strings.ReplaceAll(text, mark, mark+mark) + mark }

package schema

import (
	"fmt"
	"strings"
	"unicode"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
)

// A Script is the SQL that makes a schema on an empty server.
type Script struct {
	// Statements are all of it, exactly, for a client that sends them as they are.
	Statements []Statement
	// Lines are for IoTDB's CLI.
	Lines []string
	// Incomplete is not nil if Lines lack statements, because the CLI would cut them apart.
	Incomplete *fault.Error
	Summary    Summary
	Warnings   fault.List
}

// NewScript writes the steps that Compare would find for an empty server of the newest version.
func NewScript(s *Schema) *Script {
	changes := compare(s, &destination{Schema: newSchema(), name: "a new server", release: newest})
	script := &Script{Statements: []Statement{}, Summary: changes.Summary}
	script.Warnings = append(s.Warnings(), changes.Warnings...)

	var leftOut []string
	dialect := iotdb.Tree
	for _, step := range changes.steps {
		for _, statement := range step.statements() {
			script.Statements = append(script.Statements, statement)
			if !fitsCLI(statement.SQL) || !prerequisitesFitCLI(step) {
				leftOut = append(leftOut, statement.SQL)
				continue
			}
			if statement.Dialect != dialect {
				dialect = statement.Dialect
				script.Lines = append(script.Lines, "set sql_dialect="+string(dialect)+";")
			}
			script.Lines = append(script.Lines, statement.SQL+";")
		}
	}
	script.addComments(s, changes.Warnings, leftOut)
	if len(leftOut) > 0 {
		script.Incomplete = fault.New(fault.NotCarried, "", "the SQL is incomplete: IoTDB's CLI ends a statement at any semicolon or line break, even in quotes, so statements with those or with control characters are only comments at its end (%d)", len(leftOut)).
			Advise("copy the schema with `tsload load --schema-from`, or take the statements from --json")
	}
	return script
}

// addComments puts them behind an exit, because the CLI and the tree dialect know no comments.
func (script *Script) addComments(s *Schema, warnings fault.List, leftOut []string) {
	var comments []string
	for _, omission := range s.NotCarried {
		comments = append(comments, omission.describe(len(omission.Names)))
	}
	for _, warning := range warnings {
		comments = append(comments, warning.Message)
	}
	for _, sql := range leftOut {
		comments = append(comments, "left out: "+sql)
	}
	if len(comments) > 0 {
		script.Lines = append(script.Lines, "exit;")
	}
	for _, comment := range comments {
		script.Lines = append(script.Lines, "-- "+escapeForCLI(comment, `\u%04x`))
	}
}

// prerequisitesFitCLI is false for an insert into a table that the script cannot create, as it would make another.
func prerequisitesFitCLI(s step) bool {
	attributes, isInsert := s.(attributesStep)
	return !isInsert || fitsCLI(createTableSQL(attributes.table).SQL)
}

// breaksCLI reports whether the CLI, or a terminal, acts on a character even inside quotes.
func breaksCLI(r rune) bool {
	return r == ';' || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}

func fitsCLI(sql string) bool { return !strings.ContainsFunc(sql, breaksCLI) }

// escapeForCLI writes the number of each character that breaks the CLI, in a format of fmt.
func escapeForCLI(text, format string) string {
	var escaped strings.Builder
	for _, r := range text {
		if breaksCLI(r) {
			fmt.Fprintf(&escaped, format, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

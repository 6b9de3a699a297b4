package schema

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/tsfile"
)

func TestScriptSurvivesTheCLI(t *testing.T) {
	const awkward = "x'; delete database root.a;\nexit"
	s := tableOf(idColumn, noteColumn, valueColumn)
	s.Tables["db.t"].Devices = []TableDevice{{"id": `a\b`, "note": "c;\n\\"}}
	s.Tables["db.u"] = &Table{Database: "db", Name: "u", Devices: []TableDevice{{"id": "a", "note": "b"}},
		Columns: []Column{idColumn, noteColumn, valueColumn, {Name: awkward, Type: tsfile.Int32, Category: tsfile.Field}}}
	s.Devices["root.a.d"] = &Device{Path: "root.a.d", Aligned: true, Series: map[string]Series{
		"bad":  {Type: tsfile.Int32, Tags: map[string]string{"k": awkward}},
		"good": {Type: tsfile.Int32},
	}}
	s.NotCarried = []Omission{{Kind: "pipes", Names: []string{awkward}}}

	script := NewScript(s)
	end := slices.Index(script.Lines, "exit;")
	require.Positive(t, end)
	assert.Equal(t, []string{
		"create aligned timeseries root.`a`.`d` (`good` with datatype=INT32, encoding=PLAIN, compressor=UNCOMPRESSED);",
		"set sql_dialect=table;",
		`create database "db";`,
		`create table "db"."t" ("id" STRING TAG, "note" STRING ATTRIBUTE, "v" INT32 FIELD);`,
		`insert into "db"."t" ("time", "id", "note", "v") values (2261-07-13T17:19:23.029+00:00, 'a\b', U&'c\003B\000A\\', null);`,
		`delete from "db"."t" where time = 2261-07-13T17:19:23.029+00:00;`,
	}, script.Lines[:end])
	comments := script.Lines[end+1:]
	assert.Len(t, comments, 5)
	for _, comment := range comments {
		assert.True(t, strings.HasPrefix(comment, "-- ") && !strings.ContainsAny(comment, ";\n"), comment)
	}
	require.NotNil(t, script.Incomplete)
	assert.Contains(t, script.Incomplete.Message, "(4)")
	assert.Len(t, script.Statements, 9)
}

package privilege

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
)

const (
	load   = Upload | CheckSchema | Count
	v13    = "1.3.7"
	beta   = "2.0.1-beta"
	latest = "2.0.7-SNAPSHOT"
)

// statementOf returns the GRANT that a finding advises.
func statementOf(finding *fault.Error) string {
	_, statement, _ := strings.Cut(finding.Advice, ": ")
	return statement
}

// outline has "!" for each problem and "?" for each warning, with what it grants.
func outline(found fault.Findings) (lines []string) {
	add := func(mark string, list fault.List) {
		for _, finding := range list {
			granted, _, _ := strings.Cut(strings.TrimPrefix(statementOf(finding), "GRANT "), " TO USER")
			lines = append(lines, mark+granted)
		}
	}
	add("!", found.Problems)
	add("?", found.Warnings)
	return lines
}

// connect returns a connection to a server that lists these grants, each a privilege and its scope, and
// shows the databases root.old and old, and the table old.t.
func connect(t *testing.T, version string, granted ...string) *iotdb.Conn {
	fake := iotdbtest.NewFake(t, iotdbtest.Options{Version: version, Hook: func(r iotdbtest.Request) iotdbtest.Answer {
		switch {
		case strings.HasPrefix(r.SQL, "list privileges"):
			answer := iotdbtest.Answer{Columns: []string{"Role", "Scope", "Privileges"}}
			for _, grant := range granted {
				privilege, scope, _ := strings.Cut(grant, " ")
				answer.Rows = append(answer.Rows, []string{"", scope, privilege})
			}
			return answer
		case r.SQL == "show databases":
			return iotdbtest.Answer{Columns: []string{"Database"}, Rows: [][]string{{"root.old"}, {"old"}}}
		case r.SQL == `show tables from "old"`:
			return iotdbtest.Answer{Columns: []string{"TableName"}, Rows: [][]string{{"t"}}}
		}
		return iotdbtest.Answer{}
	}})
	return iotdbtest.Dial(t, fake.Config())
}

func TestWhatIsLacking(t *testing.T) {
	tree := func(does Action, paths ...string) Work { return Work{Does: does, Paths: paths} }
	tables := func(does Action, database string, names ...string) Work {
		return Work{Does: does, Tables: map[string][]string{database: names}}
	}
	for name, c := range map[string]struct {
		version       string
		work          Work
		granted, want string
	}{
		"enough":                 {v13, tree(load, "root.old.d"), "WRITE_DATA root.old.**; WRITE_SCHEMA root.**", ""},
		"only data":              {v13, tree(load, "root.old"), "WRITE_DATA root.**", "?WRITE_SCHEMA ON root.old.**; ?READ_SCHEMA ON root.old.**"},
		"a longer name":          {v13, tree(Compare, "root.older.a.d", "root.older.a.e", "root.x"), "READ_DATA root.old.**", "!READ_DATA ON root.older.a.**, root.x.**"},
		"a part may do":          {v13, tree(Compare, "root.old"), "READ_DATA root.old.d.s", "?READ_DATA ON root.old.**"},
		"a part hides extras":    {v13, tree(Compare|ListSeries, "root.old.d"), "READ_DATA root.old.d.**; READ_SCHEMA root.**", "!READ_DATA ON root.old.**"},
		"a missing database":     {v13, tree(load, "root.new"), "WRITE_DATA root.**; READ_SCHEMA root.**", "!MANAGE_DATABASE ON root.**; !WRITE_SCHEMA ON root.new.**"},
		"an unseen database":     {latest, tree(Upload, "root.new"), "WRITE_DATA root.**", "?SYSTEM ON root.**; ?WRITE_SCHEMA ON root.new.**"},
		"hidden TTLs":            {latest, tree(Count, "root.old"), "READ_DATA root.**; READ_SCHEMA root.old.**", "?READ_SCHEMA ON root.**"},
		"a part of a schema":     {latest, tree(CopySchemaFrom, "root"), "READ_SCHEMA root.old.**", "!READ_SCHEMA ON root.**; ?SYSTEM ON root.**"},
		"an existing table":      {latest, tables(load, "Old", "t"), "INSERT old.t", `!SELECT ON TABLE "old"."t"; ?ALTER ON TABLE "old"."t"`},
		"new tables":             {latest, tables(Upload, "old", "u", "v"), "INSERT *.*", `!CREATE ON DATABASE "old"`},
		"a new table database":   {latest, tables(Upload, "new", "t"), "INSERT new.t; CREATE new.t", `!CREATE ON DATABASE "new"`},
		"SYSTEM creates":         {latest, tables(Upload, "new", "t"), "SYSTEM", `!INSERT ON TABLE "new"."t"`},
		"other tables":           {latest, tables(Compare|ListSeries, "old", "t"), "SELECT old.t", `!SELECT ON DATABASE "old"`},
		"all table databases":    {latest, tables(CopySchemaFrom, AnyDatabase), "SELECT old.*", "!SELECT ON ANY"},
		"a hidden table":         {latest, tables(CheckSchema, "old", "t", "u"), "DROP old.t", `?SELECT ON TABLE "old"."u"`},
		"no tables at all":       {v13, tables(load, "new", "t"), "", ""},
		"no grants on tables":    {beta, tables(load, "old", "u"), "", ""},
		"but one for a database": {beta, tables(load, "new", "t"), "", "!MANAGE_DATABASE ON root.**"},
		"unless by statement":    {beta, tables(load|CopySchemaTo, "new", "t"), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			c.work.User = "ann"
			found, err := Check(t.Context(), connect(t, c.version, strings.Split(c.granted, "; ")...), c.work)
			require.NoError(t, err)
			assert.Equal(t, c.want, strings.Join(outline(found), "; "))
		})
	}
}

func TestAFindingSaysWhatFailsAndHowToMendIt(t *testing.T) {
	found, err := Check(t.Context(), connect(t, v13), Work{User: "ann-1", Does: Compare, Paths: []string{"root.old"}})
	require.NoError(t, err)
	require.Len(t, found.Problems, 1)
	assert.Equal(t, fault.Privilege, found.Problems[0].Code)
	assert.EqualError(t, found.Problems[0], "the user ann-1 lacks READ_DATA on root.old.**, so the points cannot be read back; "+
		"have an administrator run: GRANT READ_DATA ON root.old.** TO USER `ann-1`")
}

func TestRootCostsNothingAndAnyUserOfTheFakeMayDoEverything(t *testing.T) {
	fake := iotdbtest.NewFake(t, iotdbtest.Options{})
	conn := iotdbtest.Dial(t, fake.Config())
	for _, user := range []string{"root", "ann"} {
		found, err := Check(t.Context(), conn, Work{User: user, Does: ^Action(0), Paths: []string{"root.a"}, Tables: map[string][]string{"db": {"t"}}})
		require.NoError(t, err)
		assert.Empty(t, found)
		assert.Equal(t, user == "root", fake.Seen(iotdbtest.Statement) == 0)
	}
}

func TestAServerThatWillNotTellIsAWarningAndALostOneAnError(t *testing.T) {
	for _, lost := range []bool{false, true} {
		fake := iotdbtest.NewFake(t, iotdbtest.Options{HideSettings: true, Hook: func(r iotdbtest.Request) iotdbtest.Answer {
			if strings.HasPrefix(r.SQL, "list") {
				return iotdbtest.Answer{Code: 803, Drop: lost}
			}
			return iotdbtest.Answer{}
		}})
		found, err := Check(t.Context(), iotdbtest.Dial(t, fake.Config()), Work{User: "ann", Does: load | SeeSettings, Paths: []string{"root.a"}})
		require.Equal(t, lost, err != nil)
		if !lost {
			assert.Empty(t, found.Problems)
			require.Len(t, found.Warnings, 2)
			assert.ErrorContains(t, found.Warnings[0], "partition settings")
			assert.ErrorContains(t, found.Warnings[1], "cannot tell what the user ann may do")
		}
	}
}

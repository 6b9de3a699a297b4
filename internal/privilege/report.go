package privilege

import (
	"fmt"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/treepath"
)

// A severity says whether a finding stops the command.
type severity bool

const (
	warning severity = false
	problem severity = true
)

// A grant is one that the user lacks.
type grant struct {
	privilege string
	// on is as the statement has it, or "" for the whole server.
	on        string
	dialect   iotdb.Dialect
	statement string
}

func (c *checker) globalGrant(privilege string) grant {
	g := c.treeGrant(privilege, []string{"root"})
	g.on = ""
	return g
}

// treeGrant is for all that lies below some paths.
func (c *checker) treeGrant(privilege string, paths []string) grant {
	on := strings.Join(paths, allBelow+", ") + allBelow
	statement := fmt.Sprintf("GRANT %s ON %s TO USER %s", privilege, on, treepath.Stored(c.User))
	return grant{privilege: privilege, on: on, dialect: iotdb.Tree, statement: statement}
}

// tableGrant is for the whole database, unless there is just one table.
func (c *checker) tableGrant(privilege, database string, tables []string) grant {
	on := "DATABASE " + iotdb.QuoteName(database)
	switch {
	case database == AnyDatabase:
		on = "ANY"
	case len(tables) == 1 && tables[0] != allTables:
		on = "TABLE " + iotdb.QuoteTable(database, tables[0])
	}
	statement := fmt.Sprintf("GRANT %s ON %s TO USER %s", privilege, on, iotdb.QuoteName(c.User))
	return grant{privilege: privilege, on: on, dialect: iotdb.Table, statement: statement}
}

// report says that the user lacks a grant, and what follows from that.
func (c *checker) report(s severity, lacking grant, consequence string) {
	what := lacking.privilege
	if lacking.on != "" {
		what += " on " + lacking.on
	}
	where := ""
	if lacking.dialect == iotdb.Table {
		where = ", in the table dialect"
	}
	finding := fault.New(fault.Privilege, "", "the user %s lacks %s, so %s", c.User, what, consequence).
		Advise("have an administrator run%s: %s", where, lacking.statement)
	if s == problem {
		c.findings.Problems = append(c.findings.Problems, finding)
	} else {
		c.findings.Warnings = append(c.findings.Warnings, finding)
	}
}

// What follows from lacking a grant, in either model.
const (
	uploadsFail    = "the server will refuse the uploads"
	countFails     = "the points cannot be counted, which --skip-count leaves out"
	compareFails   = "the points cannot be read back"
	extrasHidden   = "the server would hide from --exact what only it has"
	conflictHidden = "the files cannot be checked against the server's schema"
	schemaHidden   = "the server would hide some of the schema without saying so"
)

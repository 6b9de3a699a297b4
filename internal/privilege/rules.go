package privilege

import "tsload/internal/iotdb"

// The privileges. Those of the tree are granted on paths, those of tables on tables or databases, and
// the others on the whole server.
const (
	readData    = "READ_DATA"
	writeData   = "WRITE_DATA"
	readSchema  = "READ_SCHEMA"
	writeSchema = "WRITE_SCHEMA"

	selectRows = "SELECT"
	insertRows = "INSERT"
	create     = "CREATE"
	alter      = "ALTER"

	manageDatabase = "MANAGE_DATABASE"
	maintain       = "MAINTAIN"
	system         = "SYSTEM"
)

// includedIn has the privilege that gives another with it.
var includedIn = map[string]string{readData: writeData, readSchema: writeSchema, manageDatabase: system, create: system, alter: system}

// rules are where releases differ.
type rules struct {
	hasTables bool
	// hasTableGrants is false on 2.0.1-beta, where anyone may do anything to a table.
	hasTableGrants bool
	// hasSystem says that SYSTEM has replaced MANAGE_DATABASE and MAINTAIN, which can no longer be granted.
	// Such a server also shows anyone the templates and TTLs of the paths whose schema they may read, and
	// no others. An earlier one shows all TTLs to anyone, and templates only to root.
	hasSystem bool
	// manageDatabase and maintain are what to grant for those two.
	manageDatabase, maintain string
}

func rulesOf(version string) rules {
	since := iotdb.Release(version).Since
	if since(2, 0, 7) {
		return rules{hasTables: true, hasTableGrants: true, hasSystem: true, manageDatabase: system, maintain: system}
	}
	return rules{hasTables: since(2, 0, 0), hasTableGrants: since(2, 0, 2), manageDatabase: manageDatabase, maintain: maintain}
}

package schema

import (
	"context"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
)

const (
	administrator = "root"
	// anyTable is how a server writes the scope of a grant ON ANY.
	anyTable = "*.*"
)

func (r *reader) readGrants(ctx context.Context) error {
	if r.grants != nil {
		return nil
	}
	r.grants = map[string][]string{}
	return query(ctx, r.conn, iotdb.Tree, "list privileges of user "+quoteIdentifier(r.user), func(row *row) {
		privilege := row.text("Privileges")
		r.grants[privilege] = append(r.grants[privilege], row.optionalText("Path")+row.optionalText("Scope"))
	})
}

func (r *reader) holdsAny(privileges ...string) bool {
	return slices.ContainsFunc(privileges, func(privilege string) bool { return len(r.grants[privilege]) > 0 })
}

// checkSees fails unless the user can see the schema below some paths of the tree, and that of some tables.
// It must be asked, because SHOW leaves out what a user may not see and reports no error.
func (r *reader) checkSees(ctx context.Context, paths, tables []string) error {
	if len(paths)+len(tables) == 0 {
		return nil
	}
	if err := r.readGrants(ctx); err != nil {
		return err
	}
	patterns := slices.Concat(r.grants["READ_SCHEMA"], r.grants["WRITE_SCHEMA"])
	for _, path := range paths {
		covers := func(pattern string) bool {
			ancestor, isWildcard := strings.CutSuffix(pattern, allBelow)
			return isWildcard && within(path, ancestor)
		}
		if !slices.ContainsFunc(patterns, covers) {
			return r.cannotSee("READ_SCHEMA on "+path+allBelow, "GRANT READ_SCHEMA ON "+path+allBelow)
		}
	}
	// SYSTEM shows every table. Without SELECT, reading attribute values then fails aloud.
	if !r.release.hasTablePrivileges() || r.user == administrator || r.holdsAny("SYSTEM") {
		return nil
	}
	for _, table := range tables {
		database, _, _ := strings.Cut(table, ".")
		covers := func(scope string) bool { return scope == anyTable || scope == database+".*" || scope == table }
		if slices.ContainsFunc(r.grants["SELECT"], covers) {
			continue
		}
		if table == anyTable {
			return r.cannotSee("SELECT on all tables", "in the table dialect GRANT SELECT ON ANY")
		}
		return r.cannotSee("SELECT on "+table, "in the table dialect GRANT SELECT ON DATABASE "+iotdb.QuoteName(database))
	}
	return nil
}

func (r *reader) cannotSee(privilege, grant string) error {
	return fault.New(fault.Privilege, "", "the user %s lacks %s at %s, which would hide some of the schema without saying so", r.user, privilege, r.conn.Host()).
		Advise("have an administrator run %s TO USER %s", grant, r.user)
}

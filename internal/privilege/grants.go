package privilege

import (
	"context"
	"slices"
	"strings"

	"tsload/internal/iotdb"
	"tsload/internal/treepath"
)

// grants has the scopes of each privilege that a user has, itself or through a role. A server writes a scope as
//
//	root.x.**   root.x.d.s     for the tree: all below a path, or one series
//	*.*   db.*   db.t          for tables
//	root.**   or nothing       for the whole server
type grants map[string][]string

const allBelow = ".**"

// listGrants asks in each dialect, as a server lists only the grants that belong to it.
func listGrants(ctx context.Context, conn *iotdb.Conn, user string, tablesToo bool) (grants, error) {
	g := grants{}
	const statement = "list privileges of user "
	// The columns are the role, the scope and the privilege. Their names differ between releases.
	visit := func(_ *iotdb.Header, b *iotdb.Block) error {
		for row := 0; row < b.Rows && len(b.Columns) >= 3; row++ {
			scope, _ := b.Columns[1].At(row)
			privilege, _ := b.Columns[2].At(row)
			g[string(privilege.Bytes)] = append(g[string(privilege.Bytes)], string(scope.Bytes))
		}
		return nil
	}
	err := conn.Query(ctx, iotdb.Tree, statement+treepath.Quote(user), visit)
	if err == nil && tablesToo {
		err = conn.Query(ctx, iotdb.Table, statement+iotdb.QuoteName(user), visit)
	}
	return g, err
}

// scopesOf includes those of the privilege that includes this one.
func (g grants) scopesOf(privilege string) []string {
	wider, isIncluded := includedIn[privilege]
	if !isIncluded {
		return g[privilege]
	}
	return slices.Concat(g[privilege], g[wider])
}

func (g grants) hasGlobal(privilege string) bool { return len(g.scopesOf(privilege)) > 0 }

// A coverage is how much of what lies below a path a privilege holds for.
type coverage int

const (
	none coverage = iota
	part
	whole
)

func (g grants) coverageOf(privilege, path string) coverage {
	covered := none
	for _, scope := range g.scopesOf(privilege) {
		ancestor, isPattern := strings.CutSuffix(scope, allBelow)
		if isPattern && treepath.Covers(ancestor, path) {
			return whole
		}
		if treepath.Covers(path, scope) {
			covered = part
		}
	}
	return covered
}

// allTables stands for every table of a database, also those that are yet to be made.
const allTables = "*"

func (g grants) hasOnTable(privilege, database, table string) bool {
	return slices.ContainsFunc(g.scopesOf(privilege), func(scope string) bool {
		return scope == "" || scope == "*.*" || scope == database+".*" || scope == database+"."+table
	})
}

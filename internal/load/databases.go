package load

import (
	"context"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/journal"
	"tsload/internal/load/plan"
	"tsload/internal/schema"
	"tsload/internal/treepath"
)

// planDatabases returns the databases that the old server's folders name and the destination lacks. Left to
// an upload, root.site.north and root.site.south would become one database, root.site, for good.
func (m *migration) planDatabases(ctx context.Context, files []*journal.Entry) (missing []schema.Database, err error) {
	named := m.namedDatabases(files)
	if len(named) == 0 {
		return nil, nil
	}
	var existing []string
	err = m.ask(ctx, "listing its databases", func(conn *iotdb.Conn) (err error) {
		existing, err = conn.Databases(ctx, iotdb.Tree)
		if err != nil || !slices.ContainsFunc(named, func(d schema.Database) bool { return !d.IsTree() }) {
			return err
		}
		ofTables, err := conn.Databases(ctx, iotdb.Table)
		existing = append(existing, ofTables...)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, d := range named {
		overlaps := func(other string) bool {
			return other == d.Name || d.IsTree() && strings.HasPrefix(other, "root.") && (treepath.Covers(other, d.Name) || treepath.Covers(d.Name, other))
		}
		i := slices.IndexFunc(existing, overlaps)
		if i < 0 {
			missing = append(missing, d)
			existing = append(existing, d.Name)
			continue
		}
		m.databases[d.Name] = true
		if existing[i] != d.Name {
			m.run.warn(fault.New(fault.NotCarried, m.queue.name, "%s was a database on the old server, and cannot be one where %s is", d.Name, existing[i]).
				Advise("to keep the old databases, load into a server without %s; they cannot be told apart afterwards", existing[i]))
		}
	}
	return missing, nil
}

// namedDatabases returns, sorted, those that no earlier batch has dealt with and that the server can have.
func (m *migration) namedDatabases(files []*journal.Entry) (named []schema.Database) {
	names := slices.Clone(m.run.databases)
	for _, f := range files {
		// These are for a folder that is followed. Without a server's name, a file may only seem to be in a database.
		if f.Rank.CreatedMS() > 0 {
			names = append(names, m.target.Shape.Database(f.Database))
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		d := schema.Database{Name: name}
		if !m.databases[name] && m.canHave(d) {
			named = append(named, d)
		}
	}
	return named
}

// canHave leaves it to the checks of the files to say what is wrong with a name.
func (m *migration) canHave(d schema.Database) bool {
	if d.IsTree() {
		return !strings.HasPrefix(d.Name, "root.__") && iotdb.LegalTreeDatabase(strings.TrimPrefix(d.Name, "root."))
	}
	// A database in the URL takes the place of the folders' own.
	return m.profile.ReadsV4 && m.config.URL.Database == "" && !strings.HasPrefix(d.Name, "__") && iotdb.LegalDatabase(d.Name)
}

// withoutUnselected leaves out the databases of which a selection of names has left nothing.
func (m *migration) withoutUnselected(databases []schema.Database, files []*plan.File) []schema.Database {
	s := m.target.Shape
	if s == nil || !s.SelectsNames() {
		return databases
	}
	selected := map[string]bool{}
	for _, f := range files {
		if !f.View.Extent.IsEmpty() {
			selected[s.Database(f.Database)] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(databases), func(d schema.Database) bool { return !selected[d.Name] })
}

// createDatabases goes on without those that the user may not create. An upload cannot create one either, and says so.
func (m *migration) createDatabases(ctx context.Context, missing []schema.Database) error {
	if len(missing) == 0 {
		return nil
	}
	for _, d := range missing {
		m.databases[d.Name] = true
	}
	return m.ask(ctx, "creating databases", func(conn *iotdb.Conn) error {
		err := m.applySchema(ctx, conn, &schema.Schema{Databases: missing})
		if !iotdb.LacksPrivilege(err) {
			return err
		}
		m.run.warn(fault.New(fault.Privilege, m.queue.name, "not all the databases that the folders name could be created: %v", err).
			Advise("have an administrator create those that are missing"))
		return nil
	})
}

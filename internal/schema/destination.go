package schema

import (
	"context"
	"slices"

	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
)

// A destination is as much of a server's state as bears on a wanted schema.
type destination struct {
	*Schema
	// name is for messages.
	name    string
	release release
	// variables are the cluster's settings, if they matter and can be seen.
	variables map[string]int64
	// placeholders says what each table with attributes holds at placeholderTime.
	placeholders map[string]placeholders
	// read has the tree's databases whose devices were read.
	read map[string]bool
}

type placeholders struct {
	// hasRows is true after a run that was killed before it deleted them.
	hasRows bool
	// hasPoints means that the rows are real, and must not be deleted.
	hasPoints bool
}

func readDestination(ctx context.Context, conn *iotdb.Conn, want *Schema) (*destination, error) {
	r := newReader(conn)
	d := &destination{Schema: r.schema, name: conn.Host(), release: r.release, placeholders: map[string]placeholders{}, read: map[string]bool{}}
	for _, read := range []func(context.Context, *reader, *Schema) error{d.readDatabases, d.readTree, d.readTables} {
		if err := read(ctx, r, want); err != nil {
			return nil, err
		}
	}
	return d, nil
}

// needsTree reports whether a schema has more of the tree than databases.
func needsTree(s *Schema) bool { return len(s.Devices)+len(s.Templates)+len(s.TTLs) > 0 }

func (d *destination) readDatabases(ctx context.Context, r *reader, want *Schema) (err error) {
	tree, tables := needsTree(want), len(want.Tables) > 0
	statement := "show databases"
	hasReplicas := false
	for _, database := range want.Databases {
		tree = tree || database.IsTree()
		tables = tables || !database.IsTree()
		hasReplicas = hasReplicas || database.SchemaReplicas+database.DataReplicas > 0
		if database.SchemaRegions+database.DataRegions > 0 {
			statement = "show databases details"
		}
	}
	if tree {
		if err := r.readDatabases(ctx, iotdb.Tree, statement); err != nil {
			return err
		}
	}
	if tables && d.release.hasTables() {
		if err := r.readDatabases(ctx, iotdb.Table, statement); err != nil {
			return err
		}
	}
	if hasReplicas {
		d.variables, err = r.variables(ctx)
	}
	return err
}

func (d *destination) readTree(ctx context.Context, r *reader, want *Schema) error {
	if !needsTree(want) {
		return nil
	}
	if err := r.checkSees(ctx, pathsToSee(want), nil); err != nil {
		return err
	}
	if err := r.readTemplates(ctx); err != nil {
		return err
	}
	touched := map[string]bool{} // the wanted databases, and the paths at and above what they hold
	for _, database := range want.Databases {
		touched[database.Name] = true
	}
	for path := range want.Devices {
		markUpwards(touched, path)
	}
	for path := range templatePaths(want) {
		markUpwards(touched, path)
	}
	for _, database := range d.Databases {
		if !database.IsTree() || !touched[database.Name] {
			continue
		}
		d.read[database.Name] = true
		if err := r.readDevices(ctx, database.Name); err != nil {
			return err
		}
	}
	if want.TTLs == nil {
		return nil
	}
	return r.readTTLs(ctx)
}

// markUpwards adds a path and its ancestors to a set.
func markUpwards(set map[string]bool, path string) {
	for ancestor := range upwards(path) {
		set[ancestor] = true
	}
}

// pathsToSee returns the wanted databases of the tree, or its root if something wanted lies outside them.
func pathsToSee(want *Schema) (paths []string) {
	databases := map[string]bool{}
	for _, database := range want.Databases {
		if database.IsTree() {
			databases[database.Name] = true
		}
	}
	for _, path := range slices.Concat(sortedKeys(want.Devices), sortedKeys(want.TTLs)) {
		inside := false
		for ancestor := range upwards(path) {
			inside = inside || databases[ancestor]
		}
		if !inside {
			return []string{"root"}
		}
	}
	return sortedKeys(databases)
}

func (d *destination) readTables(ctx context.Context, r *reader, want *Schema) error {
	if len(want.Tables) == 0 || !d.release.hasTables() {
		return nil
	}
	needed := map[string][]string{}
	for _, table := range want.Tables {
		needed[table.Database] = append(needed[table.Database], table.Name)
	}
	if err := r.checkSees(ctx, nil, needed); err != nil {
		return err
	}
	for _, database := range d.Databases {
		if needed[database.Name] == nil {
			continue
		}
		isWanted := func(name string) bool { return want.Table(database.Name, name) != nil }
		if err := r.readTables(ctx, database.Name, isWanted); err != nil {
			return err
		}
	}
	for name, table := range d.Tables {
		if len(want.Tables[name].Devices) == 0 {
			continue
		}
		if err := d.readPlaceholders(ctx, r.conn, table); err != nil {
			return err
		}
	}
	return nil
}

func (d *destination) readPlaceholders(ctx context.Context, conn *iotdb.Conn, table *Table) error {
	fields := table.Names(tsfile.Field)
	var found placeholders
	err := query(ctx, conn, iotdb.Table, selectPlaceholdersSQL(table), func(row *row) {
		found.hasRows = true
		for _, field := range fields {
			_, present := row.cell(field)
			found.hasPoints = found.hasPoints || present
		}
	})
	d.placeholders[table.fullName()] = found
	return err
}

func (d *destination) database(name string) (Database, bool) {
	at := slices.IndexFunc(d.Databases, func(have Database) bool { return have.Name == name })
	if at < 0 {
		return Database{}, false
	}
	return d.Databases[at], true
}

// viewNames returns the paths and names of the views that were come across.
func (d *destination) viewNames() []string {
	for _, omission := range d.NotCarried {
		if omission.Kind == views {
			return omission.Names
		}
	}
	return nil
}

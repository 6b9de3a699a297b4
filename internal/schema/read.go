package schema

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"tsload/internal/iotdb"
	"tsload/internal/privilege"
)

// A reader fills a Schema from a server, with statements that change nothing.
type reader struct {
	conn    *iotdb.Conn
	user    string
	release release
	schema  *Schema
}

func newReader(conn *iotdb.Conn) *reader {
	user, version := conn.Login()
	return &reader{conn: conn, user: user, release: release{iotdb.Release(version)}, schema: newSchema()}
}

// Read returns the whole schema of a server, except its own databases. It fails with fault.Privilege
// if the user could not see all of it.
func Read(ctx context.Context, conn *iotdb.Conn) (*Schema, error) {
	r := newReader(conn)
	for _, read := range []func(context.Context) error{
		r.checkSeesAll, r.readAllDatabases, r.readTemplates, r.readAllContents, r.readTTLs, r.readOmissions,
	} {
		if err := read(ctx); err != nil {
			return nil, err
		}
	}
	r.schema.noteUnusedTemplates()
	return r.schema, nil
}

func (r *reader) checkSeesAll(ctx context.Context) error {
	return r.checkSees(ctx, []string{"root"}, map[string][]string{privilege.AnyDatabase: nil})
}

// checkSees fails unless the user can see the schema below some paths of the tree, and that of some tables
// by database. It must be asked, because SHOW leaves out what a user may not see and reports no error.
func (r *reader) checkSees(ctx context.Context, paths []string, tables map[string][]string) error {
	if !r.release.hasTables() {
		tables = nil
	}
	found, err := privilege.Check(ctx, r.conn, privilege.Work{User: r.user, Does: privilege.CopySchemaFrom, Paths: paths, Tables: tables})
	if err == nil && len(found.Problems) > 0 {
		return found.Problems[0]
	}
	return err
}

func (r *reader) readAllDatabases(ctx context.Context) error {
	if err := r.readDatabases(ctx, iotdb.Tree, "show databases details"); err != nil {
		return err
	}
	if r.release.hasTables() {
		if err := r.readDatabases(ctx, iotdb.Table, "show databases details"); err != nil {
			return err
		}
	}
	// An interval that a database merely has from its cluster is not a setting of that database.
	variables, err := r.variables(ctx)
	for i, database := range r.schema.Databases {
		if database.PartitionIntervalMS == variables["TimePartitionInterval"] {
			r.schema.Databases[i].PartitionIntervalMS = 0
		}
	}
	return err
}

// readDatabases adds the databases of one model, with the settings that the statement shows.
func (r *reader) readDatabases(ctx context.Context, dialect iotdb.Dialect, statement string) error {
	var found []Database
	err := query(ctx, r.conn, dialect, statement, func(row *row) {
		database := Database{
			Name:                row.text("Database"),
			PartitionIntervalMS: row.optionalNumber("TimePartitionInterval"),
			SchemaRegions:       row.optionalNumber("MinSchemaRegionGroupNum"),
			DataRegions:         row.optionalNumber("MinDataRegionGroupNum"),
			SchemaReplicas:      row.optionalNumber("SchemaReplicationFactor"),
			DataReplicas:        row.optionalNumber("DataReplicationFactor"),
		}
		if dialect == iotdb.Table && row.has("TTL(ms)") {
			database.TTL = new(row.ttl("TTL(ms)"))
		}
		if !isInternal(database.Name) {
			found = append(found, database)
		}
	})
	slices.SortFunc(found, func(a, b Database) int { return strings.Compare(a.Name, b.Name) })
	r.schema.Databases = append(r.schema.Databases, found...)
	return err
}

// variables returns the cluster's settings that are numbers, or none if the user may not see them.
func (r *reader) variables(ctx context.Context) (map[string]int64, error) {
	numbers := map[string]int64{}
	err := query(ctx, r.conn, iotdb.Tree, "show variables", func(row *row) {
		number, err := strconv.ParseInt(row.text("Value"), 10, 64)
		if err == nil {
			numbers[row.text("Variable")] = number
		}
	})
	if isRefusal(err) {
		return numbers, nil
	}
	return numbers, err
}

func isRefusal(err error) bool { return err != nil && iotdb.Classify(err) == iotdb.Refused }

func (r *reader) readAllContents(ctx context.Context) error {
	for _, database := range r.schema.Databases {
		var err error
		if database.IsTree() {
			err = r.readDevices(ctx, database.Name)
		} else {
			err = r.readTables(ctx, database.Name, func(string) bool { return true })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readTTLs reads the tree's rules. The rule that nothing expires is every server's default, and is left out.
func (r *reader) readTTLs(ctx context.Context) error {
	return query(ctx, r.conn, iotdb.Tree, "show all ttl", func(row *row) {
		// The columns have had several names.
		names := row.header.Names
		pattern, ttl := row.text(names[0]), row.ttl(names[len(names)-1])
		switch {
		case isInternal(pattern):
		case ttl == Forever && (pattern == wholeTree || !r.release.hasDeviceTTLs()):
		case r.release.hasDeviceTTLs():
			r.schema.TTLs[pattern] = ttl
		default: // the pattern is a database
			r.schema.TTLs[pattern] = ttl
			r.schema.TTLs[pattern+allBelow] = ttl
		}
	})
}

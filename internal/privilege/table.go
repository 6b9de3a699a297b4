package privilege

import (
	"context"
	"maps"
	"slices"
	"strings"

	"tsload/internal/iotdb"
)

func (c *checker) checkTables(ctx context.Context) error {
	// Any grant within a database lets the user see it.
	seen := map[string]bool{AnyDatabase: true}
	err := c.conn.EachRow(ctx, iotdb.Table, "show databases", []string{"Database"}, func(row []string) error {
		seen[row[0]] = true
		return nil
	})
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(c.Tables)) {
		d := &tableDatabase{checker: c, name: strings.ToLower(name), tables: c.Tables[name]}
		if len(d.tables) == 0 {
			d.tables = []string{allTables}
		}
		if !c.rules.hasTableGrants {
			d.checkWithoutTableGrants(seen[d.name])
			continue
		}
		d.checkAccess()
		if err := d.checkCreation(ctx, seen[d.name]); err != nil {
			return err
		}
	}
	return nil
}

// A tableDatabase is one that the work touches.
type tableDatabase struct {
	*checker
	name   string
	tables []string
}

// checkWithoutTableGrants knows of one restriction: anyone may create a database by statement, but not by an upload.
func (d *tableDatabase) checkWithoutTableGrants(exists bool) {
	createdByUpload := !exists && d.does(Upload) && !d.does(CopySchemaTo)
	if createdByUpload && !d.grants.hasGlobal(manageDatabase) {
		d.report(problem, d.globalGrant(manageDatabase), "the database "+d.name+" cannot be created")
	}
}

// lacking returns those of the tables that a privilege does not hold for.
func (d *tableDatabase) lacking(privilege string, tables []string) []string {
	return slices.DeleteFunc(slices.Clone(tables), func(table string) bool { return d.grants.hasOnTable(privilege, d.name, table) })
}

func (d *tableDatabase) need(s severity, privilege string, tables []string, consequence string) {
	uncovered := d.lacking(privilege, tables)
	if len(uncovered) > 0 {
		d.report(s, d.tableGrant(privilege, d.name, uncovered), consequence)
	}
}

func (d *tableDatabase) checkAccess() {
	// Tables that are not named may each have a grant of their own.
	ifLacking := severity(d.tables[0] != allTables)
	switch {
	case d.does(Upload):
		d.need(ifLacking, insertRows, d.tables, uploadsFail)
	case d.does(CopySchemaTo):
		d.need(warning, insertRows, d.tables, "the values of attributes cannot be copied")
	}
	switch {
	case d.does(ListSeries):
		d.need(problem, selectRows, []string{allTables}, extrasHidden)
	case d.does(CopySchemaFrom):
		d.need(problem, selectRows, d.tables, schemaHidden)
	case d.does(Count):
		d.need(ifLacking, selectRows, d.tables, countFails)
	case d.does(Compare):
		d.need(ifLacking, selectRows, d.tables, compareFails)
	case d.does(CheckSchema | CopySchemaTo):
		hidden := slices.DeleteFunc(slices.Clone(d.tables), d.canSee)
		d.need(warning, selectRows, hidden, conflictHidden)
	}
}

// canSee reports whether the server would show the table if it had it, which it does after any grant on it.
func (d *tableDatabase) canSee(table string) bool {
	for _, privilege := range []string{selectRows, insertRows, create, alter, "DELETE", "DROP"} {
		if d.grants.hasOnTable(privilege, d.name, table) {
			return true
		}
	}
	return false
}

func (d *tableDatabase) checkCreation(ctx context.Context, isSeen bool) error {
	if !d.does(Upload | CopySchemaTo) {
		return nil
	}
	everything := []string{allTables}
	switch {
	case !isSeen && slices.ContainsFunc(d.tables, d.canSee):
		d.need(problem, create, everything, "the database cannot be created")
		return nil
	case !isSeen:
		d.need(warning, create, everything, "the database and its tables must already exist")
		return nil
	case d.name == AnyDatabase:
		return nil
	}
	existing, err := d.conn.Tables(ctx, d.name)
	if err != nil {
		return err
	}
	var missing, others []string
	for _, table := range d.tables {
		if table != allTables && !existing[table] && d.canSee(table) {
			missing = append(missing, table)
		} else {
			others = append(others, table)
		}
	}
	d.need(problem, create, missing, "a table that the server lacks cannot be created")
	d.need(warning, alter, others, "every column there must already exist")
	return nil
}

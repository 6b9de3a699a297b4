package privilege

import (
	"context"
	"maps"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/treepath"
)

func (c *checker) checkTree(ctx context.Context) error {
	databases, err := c.conn.Databases(ctx, iotdb.Tree)
	if err != nil {
		return err
	}
	// WRITE_DATA includes READ_DATA, so one finding is enough.
	switch {
	case c.does(Upload):
		c.needSome(writeData, uploadsFail)
	case c.does(Count):
		c.needSome(readData, countFails)
	case c.does(Compare) && !c.does(ListSeries):
		c.needSome(readData, compareFails)
	}
	if c.does(Upload | CopySchemaTo) {
		c.checkCreation(databases)
	}
	if c.does(ListSeries) {
		searched := c.databasesOfPaths(databases)
		c.needAll(problem, readData, searched, extrasHidden)
		c.needAll(problem, readSchema, searched, extrasHidden)
	}
	switch {
	case c.does(CopySchemaFrom | CopySchemaTo):
		c.needAll(problem, readSchema, c.Paths, schemaHidden)
		c.checkTemplates()
	case c.does(CheckSchema):
		c.needAll(warning, readSchema, c.Paths, conflictHidden)
	}
	c.checkTTLs()
	return nil
}

// lacking returns the paths that a privilege covers less than this.
func (c *checker) lacking(privilege string, enough coverage, paths []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return c.grants.coverageOf(privilege, path) >= enough })
}

// needAll reports the paths that a privilege does not cover whole.
func (c *checker) needAll(s severity, privilege string, paths []string, consequence string) {
	uncovered := c.lacking(privilege, whole, paths)
	if len(uncovered) > 0 {
		c.report(s, c.treeGrant(privilege, commonAncestors(uncovered)), consequence)
	}
}

// needSome only warns where a privilege covers a part of a path, since the files may have no more than that.
func (c *checker) needSome(privilege, consequence string) {
	if len(c.lacking(privilege, part, c.Paths)) > 0 {
		c.needAll(problem, privilege, c.Paths, consequence)
	} else {
		c.needAll(warning, privilege, c.Paths, "for any series that the user's narrower grants leave out, "+consequence)
	}
}

// checkCreation is sure that something is to be created only where it can see that there is no database.
func (c *checker) checkCreation(databases []string) {
	var missing, unseen []string
	for _, path := range c.Paths {
		switch {
		case slices.ContainsFunc(databases, func(database string) bool { return treepath.Covers(database, path) || treepath.Covers(path, database) }):
		case c.grants.hasGlobal(system) || c.grants.coverageOf(readSchema, path) == whole:
			missing = append(missing, path)
		default:
			unseen = append(unseen, path)
		}
	}
	toManage := c.globalGrant(c.rules.manageDatabase)
	switch {
	case c.grants.hasGlobal(manageDatabase):
	case len(missing) > 0:
		c.report(problem, toManage, "no database can be created for "+strings.Join(commonAncestors(missing), ", "))
	case len(unseen) > 0:
		c.report(warning, toManage, "a database must already exist for "+strings.Join(commonAncestors(unseen), ", "))
	}
	if len(c.lacking(writeSchema, part, missing)) > 0 {
		c.needAll(problem, writeSchema, c.Paths, "the series cannot be created")
	} else {
		c.needAll(warning, writeSchema, c.Paths, "every series there must already exist")
	}
}

// databasesOfPaths returns the database above each path, or else the widest that there could be.
func (c *checker) databasesOfPaths(databases []string) []string {
	found := map[string]bool{}
	for _, path := range c.Paths {
		i := slices.IndexFunc(databases, func(database string) bool { return treepath.Covers(database, path) })
		if i >= 0 {
			found[databases[i]] = true
		} else {
			found[firstLevel(path)] = true
		}
	}
	return slices.Sorted(maps.Keys(found))
}

func (c *checker) checkTemplates() {
	const consequence = "device templates cannot be copied"
	switch {
	case !c.rules.hasSystem:
		finding := fault.New(fault.Privilege, "", "this server shows device templates only to %s, so %s", Administrator, consequence)
		c.findings.Warnings = append(c.findings.Warnings, finding.Advise("if there are any, connect as %s", Administrator))
	case !c.grants.hasGlobal(system):
		c.report(warning, c.globalGrant(system), "some "+consequence)
	}
}

// checkTTLs asks for root, as a TTL that is set anywhere above a path holds for it too.
func (c *checker) checkTTLs() {
	if c.does(Count|Compare) && c.rules.hasSystem && !c.grants.hasGlobal(system) {
		c.needAll(warning, readSchema, []string{"root"}, "a TTL may be hidden, and points that have expired would then be reported as lost")
	}
}

// firstLevel returns root.x for a path at or below it.
func firstLevel(path string) string {
	nodes := treepath.Split(path)
	return strings.Join(nodes[:min(2, len(nodes))], ".")
}

// commonAncestors returns, for each root.x, the deepest path that all those at or below it lie within.
func commonAncestors(paths []string) []string {
	ancestors := map[string]string{}
	for _, path := range paths {
		top := firstLevel(path)
		ancestor, known := ancestors[top]
		if !known {
			ancestor = path
		}
		for ancestor != top && !treepath.Covers(ancestor, path) {
			ancestor, _ = treepath.Cut(ancestor)
		}
		ancestors[top] = ancestor
	}
	return slices.Sorted(maps.Values(ancestors))
}

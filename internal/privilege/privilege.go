// Package privilege finds out what a user may do on a server, before anything is tried. A server often
// does not refuse: without READ_SCHEMA a SHOW returns no rows, and without READ_DATA so does a count.
package privilege

import (
	"context"
	"errors"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
)

// An Action is something that a command is about to do. Several are joined with |.
type Action int

// The actions.
const (
	// Upload includes the databases, series, tables and columns that an upload creates by itself.
	Upload Action = 1 << iota
	// CheckSchema is holding files against the server's schema.
	CheckSchema
	// Count is the count after a load, and Compare is reading points back. Both allow for TTLs.
	Count
	Compare
	// ListSeries is searching whole databases for what only the server has.
	ListSeries
	// SeeSettings is asking for the partition settings and the cluster's identity.
	SeeSettings
	// CopySchemaFrom is reading a schema from this server, and CopySchemaTo is creating one on it, databases included.
	CopySchemaFrom
	CopySchemaTo
)

// AnyDatabase stands for all table databases in Work.Tables.
const AnyDatabase = "*"

// Work is what a command is about to do, and where.
type Work struct {
	User string
	Does Action
	// Paths are devices of the tree, or paths above them such as databases, or root. If a grant covers only
	// a part of what lies below a path, it may or may not be enough, so deeper paths give surer answers.
	Paths []string
	// Tables has the tables of each table database. A database with none stands for all of its tables.
	Tables map[string][]string
}

func (w Work) does(anyOf Action) bool { return w.Does&anyOf != 0 }

// Administrator may do anything.
const Administrator = "root"

// A checker holds some work against a user's grants.
type checker struct {
	Work
	conn     *iotdb.Conn
	rules    rules
	grants   grants
	findings fault.Findings
}

// Check changes nothing. Its problems are what is certain to fail, or could let a check pass falsely. Its
// warnings are checks that cannot be made, and what may or may not fail. Each has the statement that
// mends it. An error is one of the connection.
func Check(ctx context.Context, conn *iotdb.Conn, work Work) (fault.Findings, error) {
	if work.User == Administrator {
		return fault.Findings{}, nil
	}
	server, err := conn.Describe(ctx)
	if err != nil {
		return fault.Findings{}, err
	}
	c := &checker{Work: work, conn: conn, rules: rulesOf(server.Version)}
	c.checkSettings(server)
	err = c.checkGrants(ctx)
	_, answered := errors.AsType[*iotdb.StatusError](err)
	if answered && iotdb.Classify(err) == iotdb.Refused {
		warning := fault.New(fault.Privilege, "", "cannot tell what the user %s may do: %v", c.User, err).
			Advise("without READ_SCHEMA and READ_DATA a server shows nothing and reports no error, so have an administrator check the grants")
		c.findings.Warnings = append(c.findings.Warnings, warning)
		err = nil
	}
	return c.findings, err
}

func (c *checker) checkGrants(ctx context.Context) (err error) {
	c.grants, err = listGrants(ctx, c.conn, c.User, c.rules.hasTableGrants && len(c.Tables) > 0)
	if err != nil {
		return err
	}
	if len(c.Paths) > 0 {
		if err := c.checkTree(ctx); err != nil {
			return err
		}
	}
	if c.rules.hasTables && len(c.Tables) > 0 {
		return c.checkTables(ctx)
	}
	return nil
}

// checkSettings goes by what the server has told, as releases differ in whom they tell.
func (c *checker) checkSettings(server iotdb.Server) {
	if !c.does(SeeSettings) {
		return
	}
	grant := c.globalGrant(c.rules.maintain)
	switch {
	case server.IntervalMS == nil:
		c.report(warning, grant, "neither the partition settings can be checked, nor whether the server has been replaced since an earlier run")
	case server.ClusterID == "":
		c.report(warning, grant, "it cannot be checked whether the server has been replaced since an earlier run")
	}
}

//go:build e2e

package privilege

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

const user, role = "loader", "loaders"

// newUser connects as a user who has a role, and no grants.
func newUser(t *testing.T, node *iotdbtest.Node) *iotdb.Conn {
	config := node.Config
	config.URL.User, config.Password = user, "Test_only_123!"
	node.Run(t, iotdb.Tree, "create user "+user+" '"+config.Password+"'", "create role "+role, "grant role "+role+" to "+user)
	t.Cleanup(func() { node.Run(t, iotdb.Tree, "drop user "+user, "drop role "+role) })
	return iotdbtest.Dial(t, config)
}

// mend runs what the findings advise, every other one for the role. Before each, no problem may be
// reported if the attempt works. Once there is nothing left to report, it must work.
func mend(t *testing.T, node *iotdbtest.Node, conn *iotdb.Conn, work Work, attempt func() bool) {
	work.User = user
	for step := range 10 {
		found, err := Check(t.Context(), conn, work)
		require.NoError(t, err)
		t.Log(outline(found))
		works := attempt()
		findings := slices.Concat(found.Problems, found.Warnings)
		require.False(t, works && len(found.Problems) > 0, "it was refused needlessly: %v", found.Problems)
		if len(findings) == 0 {
			assert.True(t, works)
			return
		}
		follow(t, node, findings[0], step%2 == 1)
	}
	t.Fatal("the advice does not mend it")
}

func follow(t *testing.T, node *iotdbtest.Node, finding *fault.Error, forRole bool) {
	dialect := iotdb.Tree
	if strings.Contains(finding.Advice, "table dialect") {
		dialect = iotdb.Table
	}
	statement := statementOf(finding)
	if forRole {
		statement, _, _ = strings.Cut(statement, " TO USER")
		statement += " TO ROLE " + role
	}
	node.Run(t, dialect, statement)
}

func hasRows(t *testing.T, conn *iotdb.Conn, dialect iotdb.Dialect, statement string) (has bool) {
	err := conn.Query(t.Context(), dialect, statement, func(*iotdb.Header, *iotdb.Block) error {
		has = true
		return nil
	})
	return has && err == nil
}

func fileOf(version tsfile.Version, device tsfile.DeviceID, column string) tsfiletest.File {
	chunks := []tsfiletest.Chunk{tsfiletest.TimeChunk([]int64{1}), tsfiletest.ValueChunk(column, tsfile.Int64, []any{1})}
	return tsfiletest.File{Version: version, Groups: []tsfiletest.Group{{Device: device, Chunks: chunks}}}
}

func uploads(t *testing.T, conn *iotdb.Conn, database string, file tsfiletest.File) bool {
	data := file.Bytes()
	return conn.Upload(t.Context(), database, bytes.NewReader(data), int64(len(data)), nil) == nil
}

func TestTheAdviceMendsTheTree(t *testing.T) {
	node := iotdbtest.RealNode(t)
	node.DropAtEnd(t, "root.granted")
	file := fileOf(tsfile.V3, tsfiletest.Device("root.granted.`a.b`"), "s")
	paths := []string{"root.granted.`a.b`"}
	t.Run("load", func(t *testing.T) {
		conn := newUser(t, node)
		mend(t, node, conn, Work{Does: load | SeeSettings, Paths: paths}, func() bool { return uploads(t, conn, "", file) })
		server, err := conn.Describe(t.Context())
		require.NoError(t, err)
		assert.Equal(t, node.Server, server)
	})
	t.Run("verify", func(t *testing.T) {
		conn := newUser(t, node)
		mend(t, node, conn, Work{Does: Compare | ListSeries, Paths: paths}, func() bool {
			return hasRows(t, conn, iotdb.Tree, "select * from root.granted.**") && hasRows(t, conn, iotdb.Tree, "show timeseries root.granted.**")
		})
		assert.True(t, hasRows(t, conn, iotdb.Tree, "show all ttl"))
	})
}

func TestTheAdviceMendsTables(t *testing.T) {
	node := iotdbtest.RealNode(t)
	if !node.HasTables() {
		t.Skip("the node has no tables")
	}
	node.DropAtEnd(t, "granted")
	// The first creates the database, the second a table, and the third a column.
	for _, next := range []struct{ table, column string }{{"t", "s"}, {"order", "s"}, {"t", "added"}} {
		t.Run(next.table+"."+next.column, func(t *testing.T) {
			file := fileOf(tsfile.V4, tsfiletest.Device(next.table, "a"), next.column)
			file.Schemas = []tsfile.TableSchema{{Name: next.table, Columns: []tsfile.ColumnSchema{
				{Name: "k", Type: tsfile.String, Category: tsfile.Tag}, {Name: next.column, Type: tsfile.Int64, Category: tsfile.Field},
			}}}
			conn := newUser(t, node)
			mend(t, node, conn, Work{Does: load, Tables: map[string][]string{"granted": {next.table}}}, func() bool {
				return uploads(t, conn, "granted", file) && hasRows(t, conn, iotdb.Table, "select * from "+iotdb.QuoteTable("granted", next.table))
			})
		})
	}
}

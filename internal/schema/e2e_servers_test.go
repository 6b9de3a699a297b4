//go:build e2e

package schema_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/schema"
)

// Everything that these tests make has this in its name, so that they can share a node with others.
const mark = "sch_"

// A server is a real node, with what its version has.
type server struct {
	*iotdbtest.Node
	isBeta bool
}

// servers returns a source and a destination. They are one node, which is emptied in between, unless
// TSLOAD_E2E_SOURCE_PORT names a second.
func servers(t testing.TB) (source, destination server) {
	open := func() server {
		node := iotdbtest.RealNode(t)
		s := server{Node: node, isBeta: strings.HasPrefix(node.Version, "2.0.1-")}
		s.empty(t)
		t.Cleanup(func() { s.empty(t) })
		return s
	}
	destination = open()
	sourcePort := os.Getenv("TSLOAD_E2E_SOURCE_PORT")
	if sourcePort == "" {
		return destination, destination
	}
	destinationPort := os.Getenv("TSLOAD_E2E_PORT")
	t.Setenv("TSLOAD_E2E_PORT", sourcePort)
	source = open()
	t.Setenv("TSLOAD_E2E_PORT", destinationPort)
	return source, destination
}

func (s server) hasComments() bool { return s.HasTables() && !s.isBeta }

// rows returns a result's cells as text, and null as "<null>".
func (s server) rows(t testing.TB, dialect iotdb.Dialect, statement string, columns ...string) (rows [][]string) {
	t.Helper()
	err := s.Query(context.Background(), dialect, statement, func(h *iotdb.Header, b *iotdb.Block) error {
		if columns == nil {
			columns = h.Names
		}
		for r := range b.Rows {
			var row []string
			for _, column := range columns {
				value, present := b.Columns[slices.Index(h.Names, column)].At(r)
				switch {
				case !present:
					row = append(row, "<null>")
				case column == "Tags" || column == "Attributes":
					row = append(row, sortPairs(string(value.Bytes)))
				case value.Bytes != nil:
					row = append(row, string(value.Bytes))
				default:
					row = append(row, fmt.Sprint(value.Bits))
				}
			}
			rows = append(rows, row)
		}
		return nil
	})
	require.NoError(t, err, statement)
	return rows
}

// sortPairs orders printed tags or attributes, whose order otherwise depends on how they were added.
func sortPairs(text string) string {
	pairs := strings.Split(text[2:len(text)-2], `","`)
	slices.Sort(pairs)
	return `{"` + strings.Join(pairs, `","`) + `"}`
}

// marked returns the first cells of a result that belong to these tests.
func (s server) marked(t testing.TB, dialect iotdb.Dialect, statement string) (names []string) {
	t.Helper()
	for _, row := range s.rows(t, dialect, statement) {
		if strings.Contains(row[0], mark) {
			names = append(names, row[0])
		}
	}
	return names
}

func backquote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (s server) empty(t testing.TB) {
	for _, database := range s.marked(t, iotdb.Tree, "show databases") {
		s.Run(t, iotdb.Tree, "delete database "+database)
	}
	for _, template := range s.marked(t, iotdb.Tree, "show device templates") {
		s.Run(t, iotdb.Tree, "drop device template "+backquote(template))
	}
	for _, pattern := range s.marked(t, iotdb.Tree, "show all ttl") {
		s.Run(t, iotdb.Tree, "unset ttl from "+pattern)
	}
	for _, user := range s.rows(t, iotdb.Tree, "list user", "User") {
		if strings.Contains(user[0], mark) {
			s.Run(t, iotdb.Tree, "drop user "+user[0])
		}
	}
	if s.HasTables() {
		for _, database := range s.marked(t, iotdb.Table, "show databases") {
			s.Run(t, iotdb.Table, "drop database "+iotdb.QuoteName(database))
		}
	}
}

// show returns what the server itself says of the schema, as sorted lines. It shares nothing with the package's reader.
func (s server) show(t testing.TB, comments bool) (lines []string) {
	t.Helper()
	add := func(dialect iotdb.Dialect, statement string, columns ...string) {
		for _, row := range s.rows(t, dialect, statement, columns...) {
			if line := fmt.Sprintf("%s: %q", statement, row); strings.Contains(line, mark) {
				lines = append(lines, line)
			}
		}
	}
	add(iotdb.Tree, "show databases details", "Database", "TimePartitionInterval", "MinSchemaRegionGroupNum", "MinDataRegionGroupNum")
	add(iotdb.Tree, "show all ttl")
	add(iotdb.Tree, "show devices root.**", "Device", "IsAligned", "Template")
	add(iotdb.Tree, "show timeseries root.**")
	add(iotdb.Tree, "show device templates")
	for _, template := range s.marked(t, iotdb.Tree, "show device templates") {
		add(iotdb.Tree, "show nodes in device template "+backquote(template))
		add(iotdb.Tree, "show paths set device template "+backquote(template))
	}
	if !s.HasTables() {
		slices.Sort(lines)
		return lines
	}
	tableColumns := []string{"TableName", "TTL(ms)"}
	columnColumns := []string{"ColumnName", "DataType", "Category"}
	if comments {
		tableColumns = append(tableColumns, "Comment")
		columnColumns = append(columnColumns, "Comment")
	}
	add(iotdb.Table, "show databases", "Database", "TTL(ms)", "TimePartitionInterval")
	for _, database := range s.marked(t, iotdb.Table, "show databases") {
		add(iotdb.Table, "show tables details from "+iotdb.QuoteName(database), tableColumns...)
		for _, table := range s.rows(t, iotdb.Table, "show tables from "+iotdb.QuoteName(database)) {
			name := iotdb.QuoteTable(database, table[0])
			lines = append(lines, fmt.Sprintf("%s: %q", name, s.rows(t, iotdb.Table, "describe "+name+" details", columnColumns...)))
			add(iotdb.Table, "show devices from "+name)
		}
	}
	slices.Sort(lines)
	return lines
}

// countRows returns the rows of all tables.
func (s server) countRows(t testing.TB) (n int) {
	if !s.HasTables() {
		return 0
	}
	for _, database := range s.marked(t, iotdb.Table, "show databases") {
		for _, table := range s.rows(t, iotdb.Table, "show tables from "+iotdb.QuoteName(database)) {
			n += len(s.rows(t, iotdb.Table, "select * from "+iotdb.QuoteTable(database, table[0])))
		}
	}
	return n
}

func (s server) read(t testing.TB) *schema.Schema {
	t.Helper()
	found, err := schema.Read(t.Context(), s.Conn)
	require.NoError(t, err)
	return found
}

func (s server) compare(t testing.TB, want *schema.Schema) *schema.Changes {
	t.Helper()
	changes, err := schema.Compare(t.Context(), s.Conn, want)
	require.NoError(t, err)
	return changes
}

// copyFrom applies a schema, and checks that a second run has nothing to do.
func (s server) copyFrom(t testing.TB, want *schema.Schema) *schema.Changes {
	t.Helper()
	changes := s.compare(t, want)
	require.Empty(t, changes.Conflicts)
	require.NoError(t, changes.Apply(t.Context(), s.Conn))
	again := s.compare(t, want)
	require.True(t, again.Empty())
	require.Zero(t, again.Summary)
	return changes
}

// run runs a statement on each line. Those from "use tables" on are in the table dialect, and are
// left out unless tables is true.
func (s server) run(t testing.TB, tables bool, script string) {
	t.Helper()
	dialect := iotdb.Tree
	for line := range strings.Lines(script) {
		line = strings.TrimSpace(line)
		switch {
		case line == "use tables" && !tables:
			return
		case line == "use tables":
			dialect = iotdb.Table
		case line != "":
			s.Run(t, dialect, line)
		}
	}
}

//go:build e2e

package iotdbtest_test

import (
	"testing"

	"tsload/internal/iotdb/iotdbtest"
)

func TestARealServerAnswersAsTheFakeDoes(t *testing.T) {
	node := iotdbtest.RealNode(t)
	if !node.HasTables() {
		t.Skip("the node has no tables")
	}
	node.DropAtEnd(t, "root.db", "db", "other", "root.site.north", "site")
	checkStatements(t, node.Conn)
	checkDatabases(t, node.Conn)
}

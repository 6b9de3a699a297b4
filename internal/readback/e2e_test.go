//go:build e2e

package readback

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
)

// With this tag, the tests in servers_test.go ask the real node.
func init() {
	newServer = func(t *testing.T, databases ...string) server {
		node := iotdbtest.RealNode(t)
		if !node.HasTables() && slices.ContainsFunc(databases, func(name string) bool { return !strings.HasPrefix(name, "root.") }) {
			t.Skip("the node has no tables")
		}
		node.DropAtEnd(t, databases...)
		deletePoint := func(t *testing.T, device, measurement string, time int64) {
			node.Run(t, iotdb.Tree, fmt.Sprintf("delete from %s.%s where time = %d", device, measurement, time))
		}
		return server{Conn: node.Conn, readsV4: node.HasTables(), deletePoint: deletePoint}
	}
}

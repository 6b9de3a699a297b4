package iotdbtest

import (
	"bytes"
	"context"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb"
)

// A Node is the real server that an end-to-end test was given.
type Node struct {
	*iotdb.Conn
	iotdb.Server
	Port   int
	Config iotdb.Config
}

// RealNode connects to the node on 127.0.0.1 whose port is in TSLOAD_E2E_PORT.
func RealNode(t testing.TB) *Node {
	t.Helper()
	port, err := strconv.Atoi(os.Getenv("TSLOAD_E2E_PORT"))
	require.NoError(t, err, "TSLOAD_E2E_PORT must be the port of a running node; `make e2e` starts one")
	return NodeAt(t, port)
}

// NodeAt connects to a node on 127.0.0.1 that the test has started.
func NodeAt(t testing.TB, port int) *Node {
	t.Helper()
	var err error
	n := &Node{Port: port, Config: configFor("127.0.0.1:" + strconv.Itoa(port))}
	n.Conn = Dial(t, n.Config)
	n.Server, err = n.Describe(t.Context())
	require.NoError(t, err)
	return n
}

// HasTables reports whether the node has the table model, and so reads V4.
func (n *Node) HasTables() bool { return !strings.HasPrefix(n.Version, "1.") }

// Run runs statements that must succeed.
func (n *Node) Run(t testing.TB, dialect iotdb.Dialect, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		require.NoError(t, n.Exec(context.Background(), dialect, statement), statement)
	}
}

// DropAtEnd deletes databases, if they exist, when the test ends. Those of the tree start with "root.".
func (n *Node) DropAtEnd(t testing.TB, databases ...string) {
	t.Cleanup(func() {
		for _, name := range databases {
			if !strings.HasPrefix(name, "root.") {
				n.Run(t, iotdb.Table, "drop database if exists "+iotdb.QuoteName(name))
			} else if err := n.Exec(context.Background(), iotdb.Tree, "delete database "+iotdb.QuotePath(name)); err != nil {
				require.ErrorContains(t, err, "does not exist")
			}
		}
	})
}

// Load uploads a file's bytes, which must succeed.
func (n *Node) Load(t testing.TB, database string, file []byte) {
	t.Helper()
	require.NoError(t, n.Upload(t.Context(), database, bytes.NewReader(file), int64(len(file)), nil))
}

package iotdb_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
)

func TestHealth(t *testing.T) {
	denied := iotdbtest.Answer{Code: 803}
	urls := func(rows ...[]string) iotdbtest.Answer {
		return iotdbtest.Answer{Columns: []string{"RpcAddress"}, Rows: rows}
	}
	for name, c := range map[string]struct {
		readOnly    bool
		nodes, urls iotdbtest.Answer
		want        iotdb.Health
	}{
		"one node":          {nodes: iotdbtest.DataNodes("Running"), want: iotdb.Health{Alone: true}},
		"a sound cluster":   {nodes: iotdbtest.DataNodes("Running", "Running")},
		"not yet noticed":   {readOnly: true, nodes: iotdbtest.DataNodes("Running"), want: iotdb.Health{Alone: true, Outage: "the server is read-only"}},
		"hidden":            {nodes: denied, want: iotdb.Health{Hidden: true}},
		"hidden, read-only": {readOnly: true, nodes: denied, want: iotdb.Health{Hidden: true, Outage: "the server is read-only"}},
		"hidden, one URL":   {nodes: denied, urls: urls([]string{"a"}), want: iotdb.Health{Alone: true}},
		"hidden, two URLs":  {nodes: denied, urls: urls([]string{"a"}, []string{"b"}), want: iotdb.Health{Hidden: true}},
		"two nodes unwell": {
			nodes: iotdbtest.DataNodes("Running", "Unknown", "ReadOnly(DiskFull)"),
			want:  iotdb.Health{Outage: "DataNode 2 (127.0.0.1:6668) is down, DataNode 3 (127.0.0.1:6669) is read-only (DiskFull)"},
		},
	} {
		fake := iotdbtest.NewFake(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) iotdbtest.Answer {
			return map[string]iotdbtest.Answer{"show datanodes": c.nodes, "show available urls": c.urls}[r.SQL]
		}})
		fake.ReadOnly.Store(c.readOnly)
		health, err := iotdbtest.Dial(t, fake.Config()).Health(t.Context())
		require.NoError(t, err, name)
		require.Equal(t, c.want, health, name)
	}
}

//go:build e2e && unix

package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile/tsfiletest"
)

func TestReplicasArriveAsTheirClusterAnswered(t *testing.T) {
	emptied(t)
	nodes := tsfiletest.Testdata("reported/replicas")
	proxy := iotdbtest.NewProxy(t, node.Port, false)
	report, exit := run(t, loadCommand(t, proxy.URL(), nodes))
	require.Equal(t, 1, exit)
	require.Equal(t, "replicas", report.Problems[0].Code)
	require.Zero(t, proxy.Seen(iotdbtest.Piece))

	fresh := []string{nodes, "--prefer", nodes + "/a", "--prefer", nodes + "/b"}
	mustRun(t, loadCommand(t, proxy.URL(), fresh...))
	require.Equal(t, string(tsfiletest.ReadFile(t, nodes+"/expect.tsv")), digest(t))

	_, err := tsload.Run(append([]string{"verify", "--server", proxy.URL(), "--exact"}, fresh...)...)
	require.NoError(t, err)
	_, err = tsload.Run("verify", "--server", proxy.URL(), nodes)
	require.Error(t, err, "the replicas differ")
	_, err = tsload.Run("verify", "--server", proxy.URL(), nodes, "--prefer", nodes+"/c")
	require.Error(t, err, "the server does not have the stale values")
}

//go:build e2e && unix

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

// startDisturbed starts a load, and holds its nth upload at the proxy until disturb has run.
func startDisturbed(t *testing.T, load apache.Program, proxy *iotdbtest.Proxy, n int, disturb func()) (cmd *exec.Cmd, log func() string) {
	t.Helper()
	reached := proxy.Stall(iotdbtest.Seal, n)
	cmd, stderr := start(t, load)
	log = func() string { return string(tsfiletest.ReadFile(t, stderr)) }
	select {
	case <-reached:
	case <-time.After(5 * time.Minute):
		require.FailNow(t, "the load never got that far", log())
	}
	disturb()
	proxy.Resume()
	return cmd, log
}

func TestReadOnlySpellInMidLoad(t *testing.T) {
	emptied(t)
	server := iotdbtest.RealNode(t)
	t.Cleanup(func() { server.Run(t, iotdb.Tree, "set system to running") })
	proxy, state := iotdbtest.NewProxy(t, node.Port, false), t.TempDir()
	load := tsload.With("load", plant, "--to", proxy.URL(), "--state", state, "--connections", "1")

	impatient, log := startDisturbed(t, load.With("--retries", "1"), proxy, 4, func() { server.Run(t, iotdb.Tree, "set system to readonly") })
	require.EqualError(t, impatient.Wait(), "exit status 3")
	require.Equal(t, 1, strings.Count(log(), "tsload: error:"), log())
	require.Regexp(t, `gave up after 2 tries: .* is read-only`, log())
	require.Zero(t, statusOf(t, state, proxy.Addr).Failed.Files)

	patient, log := startDisturbed(t, load, proxy, 1, func() {})
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		text, err := tsload.Run("status", "--state", state)
		require.NoError(t, err)
		require.Regexp(t, `outage +.* is read-only`, text)
	}, 2*time.Minute, 100*time.Millisecond)
	server.Run(t, iotdb.Tree, "set system to running")
	require.NoError(t, patient.Wait(), log())
	requirePlant(t)
}

func startCluster(t *testing.T) []*apache.Node {
	nodes := [3]*apache.Node{anotherNode(t, 1), anotherNode(t, 2), anotherNode(t, 3)}
	require.NoError(t, apache.StartCluster(nodes))
	return nodes[:]
}

// writeDays writes a file for each day, with enough devices that each has data for every region.
func writeDays(t *testing.T, dir string, days int) tsfiletest.Model {
	const day = 86_400_000
	model := tsfiletest.Model{}
	for i := range int64(days) {
		file := tsfiletest.File{Version: tsfile.V3}
		for d := range 12 {
			chunk := tsfiletest.SeriesChunk("s", tsfiletest.Times(i*day+int64(d), 1000, 50))
			file.Groups = append(file.Groups, tsfiletest.Group{Device: tsfiletest.Device(fmt.Sprintf("root.fleet.d%02d", d)), Chunks: []tsfiletest.Chunk{chunk}})
		}
		file.Write(t, filepath.Join(dir, fmt.Sprintf("%02d.tsfile", i)))
		for series, points := range file.Model() {
			model.Add(series, points...)
		}
	}
	return model
}

func TestDataNodeKilledAndRestartedInMidLoad(t *testing.T) {
	nodes := startCluster(t)
	first, victim := nodes[0], nodes[1]
	dir, state := t.TempDir(), t.TempDir()
	model := writeDays(t, dir, 20)
	proxy := iotdbtest.NewProxy(t, first.Port, false)
	load := tsload.With("load", dir, "--to", proxy.URL(), "--state", state)

	cmd, log := startDisturbed(t, load, proxy, 9, func() { require.NoError(t, victim.Kill()) })
	cause := fmt.Sprintf(`because DataNode \d \(127.0.0.1:%d\) is down`, victim.Port)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		require.Regexp(t, cause, statusOf(t, state, proxy.Addr).Explanation, log())
	}, 3*time.Minute, 500*time.Millisecond)
	require.NoError(t, victim.Join(first))
	require.NoError(t, cmd.Wait(), log())
	require.Regexp(t, cause, log(), "the stall warning")

	_, err := tsload.Run("verify", dir, "--server", victim.URL(), "--exact")
	require.NoError(t, err)
	digest, err := first.Client("digest", "")
	require.NoError(t, err)
	require.Equal(t, model.Digest(), digest)
}

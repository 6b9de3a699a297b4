//go:build e2e && unix

package e2e

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile/tsfiletest"
)

// plant has overwrites and deletions, so only the right order gives its digest. Every server reads it.
var plant = tsfiletest.Testdata("corpus/server/1.3-tree/data")

// plantUploads is one for each of its days.
const plantUploads = 10

func requirePlant(t *testing.T) {
	t.Helper()
	require.Equal(t, string(tsfiletest.ReadFile(t, filepath.Join(plant, "../expect.tsv"))), digest(t))
}

func TestKilledAtRandomMoments(t *testing.T) {
	emptied(t)
	proxy := iotdbtest.NewProxy(t, node.Port, false)
	load := loadCommand(t, proxy.URL(), plant, "--connections", "2")
	const kills = 6
	for range kills {
		cmd, _ := start(t, load)
		next := proxy.Seen(iotdbtest.Piece) + 1 + rand.IntN(2)
		for deadline := time.Now().Add(3 * time.Second); proxy.Seen(iotdbtest.Piece) < next && time.Now().Before(deadline); {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(rand.N(30 * time.Millisecond))
		require.NoError(t, cmd.Process.Kill())
		_ = cmd.Wait()
	}
	mustRun(t, load)
	requirePlant(t)
	require.LessOrEqual(t, proxy.Seen(iotdbtest.Seal), plantUploads+2*kills, "only what was in flight is sent again")
}

func TestConnectionCut(t *testing.T) {
	for name, cut := range map[string]struct {
		kind iotdbtest.Kind
		when iotdbtest.Moment
	}{
		"in a piece":    {iotdbtest.Piece, iotdbtest.Midway},
		"before a seal": {iotdbtest.Seal, iotdbtest.Before},
		"during a seal": {iotdbtest.Seal, iotdbtest.During},
		"after a seal":  {iotdbtest.Seal, iotdbtest.After},
	} {
		t.Run(name, func(t *testing.T) {
			emptied(t)
			proxy := iotdbtest.NewProxy(t, node.Port, false)
			load := loadCommand(t, proxy.URL(), plant)
			proxy.Cut(cut.kind, 3, cut.when)
			_, exit := run(t, load.With("--retries", "0"))
			require.Equal(t, 3, exit)
			proxy.Cut(cut.kind, 1, cut.when)
			require.Equal(t, 1, mustRun(t, load).Destinations[0].Queue.Retries)
			requirePlant(t)
		})
	}
}

// After the other tests, the test node's ConfigNode can fail to replay its own log, and its
// DataNode then deletes the regions that were forgotten. So this test has a new node and one connection.
func TestServerRestartedDuringALoad(t *testing.T) {
	require.NoError(t, errors.Join(node.Kill(), os.RemoveAll(filepath.Join(node.Dir, "data")), node.Up()))
	proxy := iotdbtest.NewProxy(t, node.Port, false)
	load := loadCommand(t, proxy.URL(), plant, "--retries", "1", "--connections", "1")
	reached := proxy.Stall(iotdbtest.Seal, 6)
	cmd, _ := start(t, load)
	<-reached
	require.NoError(t, node.Kill())
	proxy.Resume()
	require.Error(t, cmd.Wait())
	require.Equal(t, 3, cmd.ProcessState.ExitCode())
	require.NoError(t, node.Up())
	report := mustRun(t, load.With("--retries", "7"))
	require.Less(t, report.Destinations[0].Queue.ParcelsSent, plantUploads)
	requirePlant(t)
}

func TestLostOrChangedPointsAreNeverSuccess(t *testing.T) {
	emptied(t)
	load := loadCommand(t, node.URL(), plant)
	mustRun(t, load)
	server := iotdbtest.RealNode(t)
	server.Run(t, iotdb.Tree, "delete from root.plant.** where time >= 1693526400000 and time < 1693612800000")
	report, exit := run(t, load)
	require.Equal(t, []any{1, "not-arrived"}, []any{exit, report.Problems[0].Code})
	_, err := tsload.Run("verify", plant, "--server", node.URL())
	require.ErrorContains(t, err, "exit status 1")

	mustRun(t, load.With("--replay-from", "1"))
	requirePlant(t)
}

func TestTypeThatDiffersFromTheServersIsRefused(t *testing.T) {
	emptied(t)
	iotdbtest.RealNode(t).Run(t, iotdb.Tree, "create timeseries root.sg.d1.s_int32 with datatype=DOUBLE")
	report, exit := run(t, loadCommand(t, node.URL(), tsfiletest.Corpus("v3-tree-plain")))
	require.Equal(t, []any{1, "schema", "root.sg.d1.s_int32"}, []any{exit, report.Problems[0].Code, report.Problems[0].Series})
	require.Empty(t, digest(t))
}

func TestTLSAndPasswords(t *testing.T) {
	emptied(t)
	proxy := iotdbtest.NewProxy(t, node.Port, true)
	state := t.TempDir()
	load := tsload.With("load", plant, "--json", "--to", proxy.URL(), "--state", state, "--log-level", "debug")
	report, exit := run(t, load)
	require.Equal(t, []any{3, "login"}, []any{exit, report.Problems[0].Code}, "the authority is not trusted")

	const wrong = "not-the-Password-7"
	load = load.With("--ca-file", proxy.CAFile)
	stdout, err := load.Run("--password-file", tsfiletest.WriteFile(t, t.TempDir()+"/password", []byte(wrong+"\r\n")))
	require.ErrorContains(t, err, "exit status 3")
	require.Equal(t, 1, proxy.Seen(iotdbtest.Login))
	journal, readErr := os.ReadFile(filepath.Join(state, "journal"))
	require.NoError(t, readErr)
	require.NotContains(t, stdout+err.Error()+string(journal), wrong)

	mustRun(t, load)
	requirePlant(t)
}

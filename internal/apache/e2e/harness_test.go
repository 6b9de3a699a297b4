//go:build e2e && unix

// Package e2e runs the tsload binary against the real IoTDB that `make e2e` starts. IoTDB's own Java
// client decides what the server holds.
package e2e

import (
	"encoding/json"
	"errors"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

var (
	tsload apache.Program
	node   *apache.Node
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "tsload-e2e-")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	port, err := strconv.Atoi(os.Getenv("TSLOAD_E2E_PORT"))
	if err == nil && os.Getenv("TSLOAD_E2E_DIR") == "" {
		err = errors.New("TSLOAD_E2E_DIR is not set")
	}
	if err == nil {
		node, err = apache.NewNode(os.Getenv("TSLOAD_E2E_DIR"), port)
	}
	if err == nil {
		tsload, err = apache.BuildTsload(dir)
	}
	if err == nil {
		err = errors.Join(os.Setenv("TSLOAD_PASSWORD", "root"), os.Setenv("TSLOAD_SOURCE_PASSWORD", "root"))
	}
	if err != nil {
		log.Panicf("run these tests with `make e2e`: %v", err)
	}
	m.Run()
}

const database = "e2e"

// emptied gives the test an empty server, and says whether that has the table model.
func emptied(t *testing.T) (hasTables bool) {
	t.Helper()
	server := iotdbtest.RealNode(t)
	dialects := []iotdb.Dialect{iotdb.Tree}
	if server.HasTables() {
		dialects = append(dialects, iotdb.Table)
	}
	for _, dialect := range dialects {
		var drops []string
		require.NoError(t, server.EachRow(t.Context(), dialect, "show databases", []string{"Database"}, func(row []string) error {
			switch name := row[0]; {
			case strings.HasPrefix(name, "root.__") || name == "information_schema":
			case dialect == iotdb.Tree:
				drops = append(drops, "delete database "+name)
			default:
				drops = append(drops, "drop database "+iotdb.QuoteName(name))
			}
			return nil
		}))
		server.Run(t, dialect, drops...)
	}
	return server.HasTables()
}

// loadCommand returns a load with a state folder of its own, which can be run again and again.
func loadCommand(t *testing.T, url string, args ...string) apache.Program {
	return tsload.With("load", "--json", "--to", url, "--state", t.TempDir()).With(args...)
}

func run(t *testing.T, load apache.Program) (report apache.LoadReport, exit int) {
	t.Helper()
	cmd := load.Command()
	stdout, err := apache.Output(cmd)
	require.NoError(t, json.Unmarshal([]byte(stdout), &report), "%v", err)
	require.Equal(t, err == nil, report.OK)
	return report, cmd.ProcessState.ExitCode()
}

func mustRun(t *testing.T, load apache.Program) apache.LoadReport {
	t.Helper()
	report, _ := run(t, load)
	require.Empty(t, report.Problems)
	return report
}

func start(t *testing.T, p apache.Program) (cmd *exec.Cmd, stderr string) {
	t.Helper()
	cmd, stderr = p.Command(), filepath.Join(t.TempDir(), "stderr")
	file, err := os.Create(stderr)
	require.NoError(t, err)
	defer file.Close()
	cmd.Stderr = file
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd, stderr
}

type destinationStatus struct {
	Destination       string
	Delivered, Failed struct{ Files int }
	Queue             struct{ Outage string }
	Explanation       string
}

// statusOf is what `tsload status` says of the destination at a host:port.
func statusOf(t require.TestingT, state, address string) (status destinationStatus) {
	stdout, err := tsload.Run("status", "--state", state, "--json")
	require.NoError(t, err)
	var report struct{ Destinations []destinationStatus }
	require.NoError(t, json.Unmarshal([]byte(stdout), &report))
	for _, d := range report.Destinations {
		if d.Destination == "iotdb://"+address {
			status = d
		}
	}
	return status
}

// anotherNode describes a node of the test's own, which is killed when the test ends. Those with different
// numbers, from 1, have different ports.
func anotherNode(t *testing.T, number int, settings ...string) *apache.Node {
	t.Helper()
	another, err := apache.NewNode(t.TempDir(), node.Port+10*number)
	require.NoError(t, err)
	another.Settings = settings
	t.Cleanup(func() { require.NoError(t, another.Kill()) })
	return another
}

// digest is what SQL returns of the tree model, or of a table database.
func digest(t *testing.T, database ...string) string {
	t.Helper()
	text, err := node.Client("digest", "", database...)
	require.NoError(t, err)
	return text
}

func requireServerHolds(t *testing.T, model tsfiletest.Model) {
	t.Helper()
	parts := map[bool]tsfiletest.Model{false: {}, true: {}}
	for series, points := range model.Merged() {
		for i, p := range points {
			// SQL returns every NaN as the canonical one.
			if math.IsNaN(series.Type.Number(tsfile.Value{Bits: p.Bits})) {
				points[i].Bits = map[tsfile.DataType]int64{tsfile.Float: 0x7FC0 << 16, tsfile.Double: 0x7FF8 << 48}[series.Type]
			}
		}
		parts[strings.HasPrefix(series.Device, "root.")][series] = points
	}
	if len(parts[false]) > 0 {
		require.Equal(t, parts[false].Digest(), digest(t, database))
	}
	if len(parts[true]) > 0 || len(parts[false]) == 0 {
		require.Equal(t, parts[true].Digest(), digest(t))
	}
}

//go:build interop

package apache

import (
	"encoding/json"
	"errors"
	"log"
	"math/big"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const exitDataProblem = 1

var tsload Program

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "tsload-interop-")
	if err != nil {
		log.Fatal(err)
	}
	if tsload, err = BuildTsload(dir); err != nil {
		os.RemoveAll(dir)
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	m.Run()
}

// A split is one run of tsload split.
type split struct {
	source           string
	interval, origin int64
	dir              string
	report           SplitReport
	outputs          []string
	err              error
}

func runSplit(t *testing.T, source string, interval, origin int64, flags ...string) *split {
	t.Helper()
	s := &split{source: source, interval: interval, origin: origin, dir: filepath.Join(t.TempDir(), "out")}
	var output string
	output, s.err = tsload.With("split", source, "--json", "-o", s.dir,
		"--interval", strconv.FormatInt(interval, 10), "--origin", strconv.FormatInt(origin, 10)).Run(flags...)
	require.NoError(t, json.Unmarshal([]byte(output), &s.report), "split: %v", s.err)
	if exists(s.dir) {
		var err error
		s.outputs, err = TsFilesUnder(s.dir)
		require.NoError(t, err)
	}
	return s
}

// requireRefused checks that the split failed for a fault of the data, named it, and wrote nothing.
func (s *split) requireRefused(t *testing.T, code, series string) {
	t.Helper()
	require.Equal(t, exitDataProblem, exitCode(s.err), "split: %v", s.err)
	assert.Contains(t, findCode(t, s.report.Problems, code).Series, series)
	assert.ErrorContains(t, s.err, series)
	assert.Empty(t, s.outputs)
}

// requireReadBack checks the outputs, as the reader found them, against the digest, and that each
// holds only the partition that its folder names.
func (s *split) requireReadBack(t *testing.T, reader *implementation, found map[string]*contents, want []string) {
	t.Helper()
	require.NoError(t, s.err)
	var files []*contents
	// Each database has a folder of its own for a partition.
	folders, partitions := map[string]bool{}, map[string]bool{}
	for _, path := range s.outputs {
		files = append(files, found[path])
		folders[filepath.Dir(path)] = true
		partitions[filepath.Base(filepath.Dir(path))] = true
	}
	require.Len(t, s.outputs, len(folders))
	require.Len(t, partitions, s.report.Partitions)
	require.NoError(t, reader.compare(want, files...))

	for _, path := range s.outputs {
		id := filepath.Base(filepath.Dir(path))
		for key, points := range union(found[path]).series {
			require.Equal(t, id, s.partitionOf(points[0].time), "first point of %v", key)
			require.Equal(t, id, s.partitionOf(points[len(points)-1].time), "last point of %v", key)
		}
	}
}

// partitionOf is exact where time minus origin overflows.
func (s *split) partitionOf(time int64) string {
	id := big.NewInt(time)
	return id.Sub(id, big.NewInt(s.origin)).Div(id, big.NewInt(s.interval)).String()
}

// runVerify returns the report of a run that either passes or finds a problem in the data.
func runVerify(t *testing.T, args ...string) VerifyReport {
	t.Helper()
	output, err := tsload.With("verify", "--json").Run(args...)
	var report VerifyReport
	require.NoError(t, json.Unmarshal([]byte(output), &report), "verify: %v", err)
	if report.OK {
		require.NoError(t, err)
	} else {
		require.Equal(t, exitDataProblem, exitCode(err), "verify: %v", err)
	}
	return report
}

func findCode(t *testing.T, findings []Finding, code string) Finding {
	t.Helper()
	i := slices.IndexFunc(findings, func(f Finding) bool { return f.Code == code })
	require.GreaterOrEqual(t, i, 0, "no %s in %+v", code, findings)
	return findings[i]
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return 0
}

//go:build e2e && unix

package history

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
)

var (
	seeds           = flag.String("seeds", "1-3", "seeds to run, such as 1-30,42")
	scripts         = flag.String("script", "", "run the SQL files that match this `pattern` instead of seeds")
	sourceLibs      = flag.String("source-libs", os.Getenv("IOTDB_LIBS"), "class path of the source server (default: the published release)")
	destinationLibs = flag.String("destination-libs", os.Getenv("IOTDB_LIBS"), "class path of the destination server (default: the same)")
	sourcePort      = flag.Int("source-port", 26680, "first of the source's seven ports")
	destinationPort = flag.Int("destination-port", 26690, "first of the destination's seven ports")
	servers         = flag.String("servers", "", "`folder` in which to leave the servers running for the next run; `node kill` stops each")
	keep            = flag.String("keep", "", "`folder` in which to keep the SQL and the source's files of each history that fails")
)

// A rig is a pair of servers and a tsload. It serves one history after another.
type rig struct {
	source, destination *server
	tsload              apache.Program
	// sawCompaction says whether some history left a compacted file.
	sawCompaction bool
}

func TestHistories(t *testing.T) {
	r := newRig(t)
	source := r.source.connect(t)
	source.exec(iotdb.Tree, Compaction(false))
	destination := r.destination.connect(t)
	t.Logf("from %s to %s", source.version, destination.version)

	if *scripts != "" {
		paths, err := filepath.Glob(*scripts)
		require.NoError(t, err)
		require.NotEmpty(t, paths)
		for _, path := range paths {
			script, err := os.ReadFile(path)
			require.NoError(t, err)
			t.Run(filepath.Base(path), func(t *testing.T) { r.check(t, ParseScript(string(script))) })
		}
		return
	}

	t.Run("refusals", r.checkRefusals)
	features := FeaturesFor(source.version, destination.version)
	chosen := parseSeeds(t, *seeds)
	for _, seed := range chosen {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) { r.check(t, Generate(seed, features)) })
	}
	// A single history may well end without a compacted file.
	if len(chosen) >= 3 {
		require.True(t, r.sawCompaction, "the source never compacted")
	}
}

func newRig(t *testing.T) *rig {
	t.Setenv("TSLOAD_PASSWORD", password)
	t.Setenv("TSLOAD_SOURCE_PASSWORD", password)
	dir := cmp.Or(*servers, t.TempDir())
	r := &rig{
		source:      &server{dir: filepath.Join(dir, "source"), port: *sourcePort, libs: *sourceLibs, settings: sourceSettings},
		destination: &server{dir: filepath.Join(dir, "destination"), port: *destinationPort, libs: *destinationLibs, settings: destinationSettings},
	}
	if *servers == "" {
		t.Cleanup(func() { r.source.kill(t) })
		t.Cleanup(func() { r.destination.kill(t) })
	}
	var sourceErr, destinationErr, buildErr error
	var starting sync.WaitGroup
	starting.Go(func() { sourceErr = r.source.start() })
	starting.Go(func() { destinationErr = r.destination.start() })
	r.tsload, buildErr = apache.BuildTsload(t.TempDir())
	starting.Wait()
	require.NoError(t, errors.Join(sourceErr, destinationErr, buildErr))
	return r
}

func parseSeeds(t *testing.T, list string) (seeds []uint64) {
	number := func(text string) uint64 {
		n, err := strconv.ParseUint(text, 10, 32)
		require.NoError(t, err, "-seeds")
		return n
	}
	for item := range strings.SplitSeq(list, ",") {
		first, last, isRange := strings.Cut(item, "-")
		if !isRange {
			last = first
		}
		for seed := number(first); seed <= number(last); seed++ {
			seeds = append(seeds, seed)
		}
	}
	require.NotEmpty(t, seeds, "-seeds")
	return seeds
}

// check runs a history, and migrates the source twice: from its files alone, and with its schema.
func (r *rig) check(t *testing.T, h History) {
	dir := evidenceDir(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "history.sql"), []byte(h.Script()), 0o666))
	source := r.source.connect(t)
	source.empty()

	source.run(h.Steps)
	r.sawCompaction = r.sawCompaction || source.list().has(compactedFile)
	t.Run("files", func(t *testing.T) {
		want, got := r.migrate(t, filepath.Join(dir, "files"))
		expectSame(t, "data", want.data, got.data)
		// What has no data is in no file, so it may be missing. What has data cannot be, by the line above.
		expectSame(t, "structure", want.structure.limitedTo(got.structure), got.structure)
	})

	source.run(h.Epilogue)
	t.Run("schema-from", func(t *testing.T) {
		want, got := r.migrate(t, filepath.Join(dir, "schema-from"), "--schema-from", r.source.url())
		expectSame(t, "data", want.data, got.data)
		expectSame(t, "structure", want.structure, got.structure)
		expectSame(t, "details", want.details, got.details)
	})
}

// evidenceDir returns a folder for a history's files, which with -keep outlasts a failure.
func evidenceDir(t *testing.T) string {
	if *keep == "" {
		return t.TempDir()
	}
	dir := filepath.Join(*keep, filepath.Base(t.Name()))
	require.NoError(t, os.MkdirAll(dir, 0o777))
	t.Cleanup(func() {
		if !t.Failed() {
			require.NoError(t, os.RemoveAll(dir))
		}
	})
	return dir
}

// migrate loads a copy of the source's folder into the emptied destination, and returns the answers of both.
func (r *rig) migrate(t *testing.T, folder string, loadFlags ...string) (want, got answers) {
	source := r.source.connect(t)
	source.exec(iotdb.Tree, "flush")
	source.copyFolder(folder)
	// 2.0.1-beta may count a row without fields twice if it was written twice, though it returns it once.
	source.countsByRows = source.version == "2.0.1-beta"
	want = source.answers()
	t.Logf("the source gives %d answers about data, and %d about structure", len(want.data), len(want.structure))

	destination := r.destination.connect(t)
	destination.empty()
	before := destination.answers()
	load := r.tsload.With("load", folder, "--to", r.destination.url(), "--state", t.TempDir(), "--quiet").With(loadFlags...)
	output, err := load.Run("--dry-run")
	require.NoError(t, err, "load --dry-run\n%s", output)
	require.Equal(t, before, destination.answers(), "the dry run changed the destination")

	// After these failures the comparison still runs, since it tells whether the complaint is true.
	output, err = load.Run()
	assert.NoError(t, err, "load\n%s", output)
	if err == nil {
		r.verify(t, folder, len(loadFlags) > 0)
	}
	return want, destination.answers()
}

// verify cannot tell from files that a series was altered with no write since, so it must not accept a
// value that such an ALTER has rounded. The source's own answers decide about those.
func (r *rig) verify(t *testing.T, folder string, schemaWasCopied bool) {
	output, err := r.tsload.Run("verify", folder, "--server", r.destination.url(), "--exact", "--json")
	var report struct{ Problems fault.List }
	require.NoError(t, json.Unmarshal([]byte(output), &report), "%v", err)
	require.Equal(t, err != nil, len(report.Problems) > 0, "%v", err)
	for _, problem := range report.Problems {
		if !schemaWasCopied || !strings.HasPrefix(problem.Advice, "the value was rounded") {
			t.Errorf("verify: %v", problem)
		}
	}
}

func expectSame(t *testing.T, what string, source, destination facts) {
	t.Helper()
	const mostShown = 8
	lines := differences(source, destination)
	if len(lines) > 0 {
		t.Errorf("%d differences in %s:\n%s", len(lines), what, strings.Join(lines[:min(len(lines), mostShown)], "\n"))
	}
}

//go:build e2e && unix

package history

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
	"tsload/internal/fault"
)

var (
	sourceLibs      = flag.String("source-libs", os.Getenv("IOTDB_LIBS"), "class path of the source server (default: the published release)")
	destinationLibs = flag.String("destination-libs", os.Getenv("IOTDB_LIBS"), "class path of the destination server (default: the same)")
	consensus       = flag.String("consensus", "", "the source's protocol, simple or iot (default: simple for histories, iot for the live test)")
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

// newRig starts both servers. Their settings are the usual ones, followed by those given here.
func newRig(t *testing.T, defaultConsensus string, ofSource, ofDestination []string) *rig {
	protocol, ok := consensusSettings[cmp.Or(*consensus, defaultConsensus)]
	require.True(t, ok, "-consensus is simple or iot")
	ofSource = slices.Concat(sourceSettings, []string{protocol}, ofSource)
	ofDestination = slices.Concat(destinationSettings, ofDestination)
	t.Setenv("TSLOAD_PASSWORD", password)
	t.Setenv("TSLOAD_SOURCE_PASSWORD", password)
	dir := cmp.Or(*servers, t.TempDir())
	r := &rig{
		source:      &server{dir: filepath.Join(dir, "source"), port: *sourcePort, libs: *sourceLibs, settings: ofSource},
		destination: &server{dir: filepath.Join(dir, "destination"), port: *destinationPort, libs: *destinationLibs, settings: ofDestination},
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

// evidenceDir returns a folder for a history's files, which with -keep outlasts a failure.
func evidenceDir(t *testing.T) string {
	if *keep == "" {
		return t.TempDir()
	}
	dir := filepath.Join(*keep, filepath.Base(t.Name()))
	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.MkdirAll(dir, 0o777))
	t.Cleanup(func() {
		if !t.Failed() {
			require.NoError(t, os.RemoveAll(dir))
		}
	})
	return dir
}

// sourceAnswers returns what the destination must answer too.
func (r *rig) sourceAnswers(t *testing.T) answers {
	source := r.source.connect(t)
	// 2.0.1-beta may count a row without fields twice if it was written twice, though it returns it once.
	source.countsByRows = source.version == beta
	want := source.answers()
	t.Logf("the source gives %d answers about points, and %d about structure", len(want.points), len(want.structure))
	return want
}

// migrate loads a folder into the emptied destination, and returns the answers of that.
func (r *rig) migrate(t *testing.T, folder string, loadFlags ...string) answers {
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
	return destination.answers()
}

// verify cannot tell from files that a series was altered with no write since, so it must not accept a
// value that such an ALTER has rounded. The source's own answers decide about those.
func (r *rig) verify(t *testing.T, folder string, schemaWasCopied bool) (warnings fault.List) {
	output, err := r.tsload.Run("verify", folder, "--server", r.destination.url(), "--exact", "--json")
	var report struct{ Problems, Warnings fault.List }
	require.NoError(t, json.Unmarshal([]byte(output), &report), "%v", err)
	require.Equal(t, err != nil, len(report.Problems) > 0, "%v", err)
	for _, problem := range report.Problems {
		if !schemaWasCopied || !strings.HasPrefix(problem.Advice, "the value was rounded") {
			t.Errorf("verify: %v", problem)
		}
	}
	return report.Warnings
}

// expectSameFromFiles compares what a migration without --schema-from carries.
func expectSameFromFiles(t *testing.T, source, destination answers) {
	t.Helper()
	expectSameButAggregates(t, source, destination)
	expectSame(t, "aggregates", source.aggregates, destination.aggregates)
}

func expectSameButAggregates(t *testing.T, source, destination answers) {
	t.Helper()
	expectSame(t, "points", source.points, destination.points)
	// What has no data is in no file, so it may be missing. What has data cannot be, by the line above.
	expectSame(t, "structure", source.structure.limitedTo(destination.structure), destination.structure)
}

func expectSame(t *testing.T, what string, source, destination facts) {
	t.Helper()
	const mostShown = 8
	lines := differences(source, destination)
	if len(lines) > 0 {
		t.Errorf("%d differences in %s:\n%s", len(lines), what, strings.Join(lines[:min(len(lines), mostShown)], "\n"))
	}
}

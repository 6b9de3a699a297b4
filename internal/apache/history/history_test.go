//go:build e2e && unix

package history

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb"
)

var (
	seeds       = flag.String("seeds", "1-3", "seeds of histories that end in a flush, such as 1-30,42")
	killedSeeds = flag.String("killed-seeds", "1-3", "seeds of histories that end in a kill")
	killEach    = flag.Bool("kill-each", false, "really kill the source after each of those; otherwise only the last is, and the others' folders are copied")
	scripts     = flag.String("script", "", "run the SQL files that match this `pattern` instead of seeds")
)

func TestHistories(t *testing.T) {
	r := newRig(t, "simple", historySettings, nil)
	source, destination := r.emptySource(t), r.destination.connect(t)
	t.Logf("from %s to %s", source.version, destination.version)
	if *scripts != "" {
		r.checkScripts(t)
		return
	}

	t.Run("refusals", r.checkRefusals)
	t.Run("recovery-faults", r.checkRecoveryFaults)
	features := FeaturesFor(source.version, destination.version)
	flushed, killed := parseSeeds(t, *seeds), parseSeeds(t, *killedSeeds)
	for _, seed := range flushed {
		t.Run(fmt.Sprint("seed-", seed), func(t *testing.T) { r.checkFlushed(t, Generate(seed, features)) })
	}
	for i, seed := range killed {
		// The source need not start again after the last one, unless it is to be left running.
		isLast := i == len(killed)-1 && *servers == ""
		t.Run(fmt.Sprint("killed-", seed), func(t *testing.T) { r.checkKilled(t, GenerateKilled(seed, features), *killEach || isLast) })
	}
	// A single history may well end without a compacted file.
	if len(flushed) >= 3 {
		require.True(t, r.sawCompaction, "the source never compacted")
	}
}

func (r *rig) checkScripts(t *testing.T) {
	paths, err := filepath.Glob(*scripts)
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		script, err := os.ReadFile(path)
		require.NoError(t, err)
		h := ParseScript(string(script))
		t.Run(filepath.Base(path), func(t *testing.T) {
			if h.Killed {
				r.checkKilled(t, h, *killEach)
			} else {
				r.checkFlushed(t, h)
			}
		})
	}
}

func parseSeeds(t *testing.T, list string) (seeds []uint64) {
	number := func(text string) uint64 {
		n, err := strconv.ParseUint(text, 10, 32)
		require.NoError(t, err, "the seeds %q", list)
		return n
	}
	for item := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		first, last, isRange := strings.Cut(item, "-")
		if !isRange {
			last = first
		}
		for seed := number(first); seed <= number(last); seed++ {
			seeds = append(seeds, seed)
		}
	}
	return seeds
}

// begin runs a history's steps on the emptied source, and returns the folder for its evidence.
func (r *rig) begin(t *testing.T, h History) (source *client, dir string) {
	dir = evidenceDir(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "history.sql"), []byte(h.Script()), 0o666))
	source = r.emptySource(t)
	source.run(h.Steps)
	return source, dir
}

// emptySource starts the source again if it has been killed.
func (r *rig) emptySource(t *testing.T) *client {
	require.NoError(t, r.source.start())
	source := r.source.connect(t)
	// 1.3 makes no more snapshots once a database has been dropped with rows in memory.
	source.exec(iotdb.Tree, Compaction(false), "flush")
	source.empty()
	return source
}

// checkFlushed runs a history, and migrates the source twice: from its files alone, and with its schema.
func (r *rig) checkFlushed(t *testing.T, h History) {
	source, dir := r.begin(t, h)
	r.sawCompaction = r.sawCompaction || source.list().has(compactedFile)
	t.Run("files", func(t *testing.T) {
		folder := filepath.Join(dir, "files")
		want := r.flushAndCopy(t, folder)
		expectSameFromFiles(t, want, r.migrate(t, folder))
	})

	source.run(h.Epilogue)
	t.Run("schema-from", func(t *testing.T) {
		folder := filepath.Join(dir, "schema-from")
		want := r.flushAndCopy(t, folder)
		got := r.migrate(t, folder, "--schema-from", r.source.url())
		expectSame(t, "points", want.points, got.points)
		expectSame(t, "aggregates", want.aggregates, got.aggregates)
		expectSame(t, "structure", want.structure, got.structure)
		expectSame(t, "details", want.details, got.details)
	})
}

// flushAndCopy copies the source's folder, and returns its answers.
func (r *rig) flushAndCopy(t *testing.T, folder string) answers {
	source := r.source.connect(t)
	source.exec(iotdb.Tree, "flush")
	source.copyFolder(folder)
	return r.sourceAnswers(t)
}

// checkKilled runs a history, and expects its folder to give what the source returned just before the kill.
func (r *rig) checkKilled(t *testing.T, h History, reallyKills bool) {
	source, dir := r.begin(t, h)
	source.awaitDroppedFiles()
	require.NotEmpty(t, source.list().unflushedFiles(), "the source has flushed everything")
	t.Logf("the source has made %d snapshots since it started", source.timesLogged(t, snapshotMessage))
	want := r.sourceAnswers(t)
	folder := filepath.Join(dir, "killed")
	if reallyKills {
		r.source.kill(t)
		require.NoError(t, os.CopyFS(folder, os.DirFS(filepath.Join(r.source.dir, "data"))))
		// The next history begins on a new server, since the recovery of this one may go wrong.
		require.NoError(t, os.RemoveAll(r.source.dir))
	} else {
		source.copyFolder(folder)
	}
	expectSameFromFiles(t, want, r.migrate(t, folder))
}

//go:build e2e && unix

package history

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"

	"github.com/stretchr/testify/require"
)

var (
	liveRounds = flag.Int("live-rounds", 1, "rounds of the live test; between them the source or the destination is restarted")
	liveKills  = flag.Int("live-kills", 12, "how often the follower is killed in each round")
	liveSeed   = flag.Uint64("live-seed", 1, "seed of the live test's workload")
)

// The source is in the default wal_mode, and cleans its log and compacts all the time. The workload's clock
// runs fast, so both servers have long partitions.
var (
	liveSourceSettings = []string{
		"time_partition_interval=10368000000",
		"wal_async_mode_fsync_delay_in_ms=20",
		"delete_wal_files_period_in_ms=1000",
		"compaction_schedule_interval_in_ms=1000",
		"max_number_of_points_in_page=50",
		"target_chunk_point_num=200",
	}
	liveDestinationSettings = []string{
		"time_partition_interval=8640000000",
		"compaction_schedule_interval_in_ms=1000",
		// Once 2.0 has been asked for a BLOB's last value, a load may not change its answer.
		"enable_last_cache=false",
	}
)

// soundCompaction keeps 2.0.1-beta from two faults.
var soundCompaction = []string{
	// The workload makes series again in other encodings; see checkMixedEncodings.
	"inner_seq_performer=fast",
	// Merging columns in batches can fail for good.
	"compaction_max_aligned_series_num_in_one_batch=1000",
}

// durableSchema has IoTDB's default protocol for the schema. It is slower to start than the simple one, with
// which a killed server can forget series and tables.
var durableSchema = []string{
	"config_node_consensus_protocol_class=org.apache.iotdb.consensus.ratis.RatisConsensus",
	"schema_region_consensus_protocol_class=org.apache.iotdb.consensus.ratis.RatisConsensus",
}

func TestLive(t *testing.T) {
	ofBoth := soundCompaction
	if *liveRounds > 1 {
		ofBoth = slices.Concat(ofBoth, durableSchema)
	}
	r := newRig(t, "iot", slices.Concat(liveSourceSettings, ofBoth), slices.Concat(liveDestinationSettings, ofBoth))
	t.Run("wait", r.checkWait)
	t.Run("partial-corrections", r.checkPartialCorrections)
	t.Run("empty-rows", r.checkEmptyRows)
	t.Run("miscount", r.checkMiscount)
	t.Run("mixed-encodings", r.checkMixedEncodings)
	t.Run("column-deletion", r.checkColumnDeletion)
	t.Run("own-points", r.checkOwnPointsSurvive)
	t.Run("without-mirror", r.checkWithoutMirror)
	t.Run("dropped-database", r.checkDroppedDatabase)
	t.Run("kills", r.checkFollowerUnderKills)
}

// A liveRun has a workload write to the source while a follower is killed and started again.
type liveRun struct {
	*follower
	source   *client
	workload *Workload
	watch    *watch
	random   *rand.Rand
	// script has what the source was sent, and what was done to the processes.
	script *os.File
	// actions counts those of the workload, and loads the files that the source has loaded.
	actions, loads int
}

func (r *rig) checkFollowerUnderKills(t *testing.T) {
	f, source, destination := r.newFollower(t)
	t.Logf("from %s to %s", source.version, destination.version)
	script, err := os.Create(filepath.Join(f.dir, "workload.sql"))
	require.NoError(t, err)
	defer script.Close()
	features := FeaturesFor(source.version, destination.version)
	// At a clean restart, 2.0.1-beta forgets the devices that have one.
	features.EmptyTags = *liveRounds == 1 || source.version != beta && destination.version != beta
	l := &liveRun{
		follower: f, source: source, script: script,
		workload: NewWorkload(*liveSeed, features),
		random:   rand.New(rand.NewPCG(*liveSeed, 1)),
		watch:    startWatch(source, r.destination, features.Tables),
	}
	defer l.watch.end()
	l.followWarning()

	// The follower finds sealed files, deletions and a log.
	l.writeFor(2 * time.Second)
	l.start("--mirror")
	l.awaitState()
	for round := range *liveRounds {
		if round > 0 {
			l.restartServer(round)
		}
		for kill := range *liveKills {
			// However slow the machine is, half of the kills come after the follower has got going.
			if kill%2 == 0 {
				l.writeUntilCorrectionArrives()
			}
			l.writeFor(time.Duration(l.random.Int64N(int64(2 * time.Second))))
			l.note("kill the follower")
			l.kill()
			if kill%6 == 3 {
				l.writeUntilFilesAreReplaced()
			}
			l.start("--mirror")
		}
		// The source's compaction can bring deleted points back, so it must not run between two answers.
		l.source.run([]Step{{Dialect: iotdb.Tree, SQL: Compaction(false)}})
		// What comes last is tailed, and not found by a start.
		l.writeUntilCorrectionArrives()
		l.writeFor(2 * time.Second)
		l.compare()
	}
	require.Empty(t, l.stop().Problems)
}

func (l *liveRun) note(format string, args ...any) {
	fmt.Fprintf(l.script, "-- %s %s\n", time.Now().Format("15:04:05.000"), fmt.Sprintf(format, args...))
}

// write does one action of the workload, and now and then corrects the watched points or loads a file.
func (l *liveRun) write() {
	l.actions++
	steps := l.workload.Next()
	if l.actions%5 == 0 {
		steps = append(steps, l.watch.correct()...)
	}
	if l.actions%100 == 50 {
		steps = append(steps, l.loadFile()...)
	}
	for _, step := range steps {
		fmt.Fprintf(l.script, "%s; -- %s\n", step.SQL, time.Now().Format("15:04:05.000"))
	}
	l.source.run(steps)
	// The source writes its log only in a pause.
	time.Sleep(time.Duration(l.random.Int64N(int64(40 * time.Millisecond))))
}

func (l *liveRun) writeFor(duration time.Duration) {
	for end := time.Now().Add(duration); time.Now().Before(end); {
		l.write()
	}
}

// writeUntilCorrectionArrives goes on until the destination shows a value that is yet to be written.
func (l *liveRun) writeUntilCorrectionArrives() {
	next := l.watch.value + 1
	deadline := time.Now().Add(patience)
	for !l.watch.hasSeen(next) {
		require.True(l.t, time.Now().Before(deadline), "nothing arrives while the source is written to")
		l.write()
	}
}

// loadFile returns a LOAD of points that no log has. They overlap those of the file before, and of an insert.
func (l *liveRun) loadFile() []Step {
	l.loads++
	const points = 10
	first := firstTime + int64(l.loads*points/2)
	page := tsfiletest.Page{Times: tsfiletest.Times(first, 1, points), Values: slices.Repeat([]any{fmt.Sprint("file ", l.loads)}, points)}
	chunk := tsfiletest.Chunk{Name: "s", Type: tsfile.Text, Pages: []tsfiletest.Page{page}}
	file := tsfiletest.File{Version: tsfile.V3, Groups: []tsfiletest.Group{{Device: tsfiletest.Device("root.watched.from_files"), Chunks: []tsfiletest.Chunk{chunk}}}}
	path := file.Write(l.t, filepath.Join(l.t.TempDir(), "loaded.tsfile"))
	return []Step{
		{Dialect: iotdb.Tree, SQL: fmt.Sprintf("load '%s' onSuccess=none", path)},
		{Dialect: iotdb.Tree, SQL: fmt.Sprintf("insert into root.watched.from_files(time, s) values (%d, 'row'), (%d, 'row')", first, first+points-1)},
	}
}

// writeUntilFilesAreReplaced goes on until the source has deleted a log file that the follower never saw, and
// has compacted a file that it may have seen.
func (l *liveRun) writeUntilFilesAreReplaced() {
	before := l.source.list()
	logsBefore := before.logFiles()
	unseenLogs := map[string]bool{}
	deadline := time.Now().Add(patience)
	for {
		l.writeFor(200 * time.Millisecond)
		now := l.source.list()
		logs := now.logFiles()
		for log := range logs {
			if !logsBefore[log] {
				unseenLogs[log] = true
			}
		}
		hasLostLog := slices.ContainsFunc(slices.Collect(maps.Keys(unseenLogs)), func(log string) bool { return !logs[log] })
		hasLostFile := slices.ContainsFunc(slices.Collect(maps.Keys(before)), func(path string) bool {
			_, exists := now[path]
			return !exists && before[path] > 0 && strings.HasSuffix(path, ".tsfile")
		})
		if hasLostLog && hasLostFile {
			return
		}
		require.True(l.t, time.Now().Before(deadline), "the source deletes no log (%t), or compacts nothing (%t)", !hasLostLog, !hasLostFile)
	}
}

// restartServer stops or kills one of the servers, by turns. The follower runs on, and so do the writers if they can.
func (l *liveRun) restartServer(round int) {
	l.writeFor(2 * time.Second)
	isSource, isClean := round%2 == 1, round%4 >= 2
	l.note("restart: source %t, cleanly %t", isSource, isClean)
	server := l.destination
	if isSource {
		server = l.rig.source
	}
	if isClean {
		server.stop(l.t)
	} else {
		server.kill(l.t)
	}
	if !isSource {
		l.writeFor(5 * time.Second)
	}
	require.NoError(l.t, server.start())
	l.source = l.rig.source.connect(l.t)
	l.source.awaitRegions()
	l.followWarning()
}

// followWarning does what --mirror tells the user of a destination before 2.0.4. A restart undoes it.
func (l *liveRun) followWarning() {
	destination := l.destination.connect(l.t)
	if !destination.keepsRewrites() {
		destination.exec(iotdb.Tree, Compaction(false))
	}
}

// compare stops the writers, cuts over, and requires that both servers answer the same.
func (l *liveRun) compare() {
	t := l.t
	l.note("cut over")
	l.cutOver(l.source)
	// This comes first, since status --wait has promised that nothing is left to arrive.
	destination := l.destination.connect(t)
	got := destination.answers()
	expectSameButAggregates(t, l.sourceAnswers(t), got)
	l.watch.check()
	require.Empty(t, l.unmirrored())
	l.verifyInPlace(l.source)

	// The source compacts again. Until both have merged their files, their aggregates can be wrong; see checkMiscount.
	// A merge on 1.x can bring deleted points back; see checkColumnDeletion.
	if destination.takesRowsAgain() {
		l.source.awaitMerged()
		l.awaitDelivery()
		destination.exec(iotdb.Tree, Compaction(true))
		destination.mergeOverlaps()
		expectSameFromFiles(t, l.sourceAnswers(t), destination.answers())
		l.followWarning()
	}
	t.Logf("after %d actions and %d loads", l.actions, l.loads)
	if t.Failed() {
		t.FailNow()
	}
}

package load

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/pipeline"
	"tsload/internal/receipt"
	"tsload/internal/timerange"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/wal/waltest"
)

func TestFlushesAndCompactionsSendNothingAgain(t *testing.T) {
	m := newMigrating(t, iotdbtest.Options{})
	m.load(every(1, 0, 2999, 1))
	m.insert(every(1, 3000, 3009, 1))
	m.start()
	m.catchUp()
	m.insert(every(100, 0, 3099, 2))
	m.catchUp()
	m.compact()
	m.insert(points{100: 3})
	m.catchUp()
	m.stop()

	m.compact()
	m.start()
	m.catchUp()
	require.EqualValues(t, 3010+31+1, m.uploaded())
	status := m.status()
	require.Equal(t, []int{1, 0, 0}, []int{status.Delivered.Files, status.Pending.Files, status.Failed.Files})
	m.stop()
	require.Equal(t, m.uploaded(), m.sent)
}

func TestWhatNoLogShowsComesFromTheFiles(t *testing.T) {
	m := newMigrating(t, iotdbtest.Options{})
	m.insert(every(1, 0, 999, 1))
	m.start()
	m.catchUp()
	m.load(points{5: 2, 2000: 2})
	m.catchUp()
	m.stop()

	m.insert(points{6: 3, 2001: 3})
	m.delete(10, 19)
	m.load(points{7: 4})
	m.compact()
	m.log.Restart()
	m.start()
	m.catchUp()
	require.EqualValues(t, 1000+5, m.uploaded())
	require.EqualValues(t, 10, m.stop().PointsMirrored)
}

func TestALoadedFileHidesLaterRowsOfAnOlderMemtable(t *testing.T) {
	m := newMigrating(t, iotdbtest.Options{})
	m.insert(points{1: 1})
	m.seal(m.newFile(), points{2: 9})
	m.holds[2] = 9
	m.start()
	m.catchUp()
	m.insert(points{2: 1})
	m.holds[2] = 9
	m.catchUp()
}

func TestAMemtableThatIsNotLoggedYetHoldsUpNothing(t *testing.T) {
	m := newMigrating(t, iotdbtest.Options{})
	dropped := waltest.NewNode(t, filepath.Join(m.dir, "wal", "root.dropped-2"), waltest.Options{Consensus: true})
	dropped.Roll()
	m.load(points{0: 1})
	m.start()
	m.catchUp()
	require.NoError(t, os.RemoveAll(dropped.Dir))
	m.catchUp()
	tsfiletest.WriteFile(t, m.newFile(), nil)
	m.load(points{1: 1})
	m.catchUp()
}

func TestMirrorDeletesOnlyWhatItDelivered(t *testing.T) {
	m := newMigrating(t, iotdbtest.Options{})
	own := points{5: 7, 25: 7, 500: 7}
	other := options(t, m.fake)
	require.Empty(t, load(t, other, tsfiletest.WriteFile(t, filepath.Join(t.TempDir(), "own.tsfile"), fileOf(own))).Problems)
	m.load(every(10, 0, 40, 1))
	m.insert(every(10, 50, 90, 1))
	m.start()
	require.NoError(t, m.await(time.Minute))
	m.delete(0, 1000)
	m.insert(points{20: 2})
	maps.Copy(m.holds, own)
	m.catchUp()
}

func TestMirrorWarnsOfAServerThatCanLoseRewrites(t *testing.T) {
	for version, warnings := range map[string]int{"1.3.7": 1, "2.0.1-beta": 1, "2.0.3": 1, "2.0.4": 0} {
		t.Run(version, func(t *testing.T) {
			m := newMigrating(t, iotdbtest.Options{Version: version})
			m.load(points{0: 1})
			m.start()
			m.catchUp()
			require.Equal(t, warnings, m.logged.count("turn its compactions off"))
		})
	}
}

func TestADeletionIsListedUntilItIsMirrored(t *testing.T) {
	m := newMigrating(t, iotdbtest.Options{})
	m.Mirror = false
	m.insert(every(1, 0, 99, 1))
	m.start()
	m.catchUp()
	m.delete(10, 19)
	want := []receipt.Deletion{{Series: "root.db.d.s", Range: timerange.Of(10, 19), Points: 10}}
	for _, then := range []func(){func() {}, m.compact, func() { m.stop(); m.start() }} {
		then()
		require.NoError(t, m.await(time.Minute))
		require.Equal(t, want, m.status().Unmirrored)
	}
	require.Len(t, m.destination(), 100)
	require.Equal(t, 1, m.logged.count("root.db.d.s: the source has deleted the points from time 10 to 19"))

	m.stop()
	m.Mirror = true
	m.start()
	m.catchUp()
	require.Empty(t, m.status().Unmirrored)
}

func TestFilesThatAreOnlyOutOfSightAreNotMirroredAsDeleted(t *testing.T) {
	for name, hide := range map[string]func(*migrating){
		"the region has gone": func(m *migrating) { require.NoError(m, os.RemoveAll(filepath.Dir(m.partition()))) },
		"a file is excluded":  func(m *migrating) { m.Dataset.Exclude = []string{filepath.Base(m.sealed[0])} },
		"another server is named": func(m *migrating) {
			m.sourceServer = newSourceServer(m.T)
			m.version = 10
			m.load(points{500: 1})
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMigrating(t, iotdbtest.Options{})
			m.load(every(1, 0, 9, 1))
			m.load(points{500: 1})
			m.start()
			m.catchUp()
			m.stop()
			hide(m)
			// The second run knows only from its state what the first has found.
			for range 2 {
				m.start()
				require.NoError(t, m.await(time.Minute))
				m.stop()
			}
			require.Len(t, m.destination(), 11)
			require.GreaterOrEqual(t, m.status().UnmirroredPoints, int64(10))
			require.Equal(t, 1, m.logged.count("--mirror leaves them"))
		})
	}
}

// stalling has a server take no upload while it is down.
func stalling(down *atomic.Bool) iotdbtest.Options {
	return iotdbtest.Options{Hook: func(r iotdbtest.Request) (a iotdbtest.Answer) {
		for down.Load() && r.Kind == iotdbtest.Seal {
			time.Sleep(time.Millisecond)
		}
		return a
	}}
}

func TestLagIncludesTheLogAndAStuckDestinationHoldsUpNoOther(t *testing.T) {
	var down atomic.Bool
	m := newMigrating(t, stalling(&down))
	defer down.Store(false)
	well := newFake(t)
	m.Destinations = append(m.Destinations, well.Config())
	m.insert(points{0: 1})
	m.start()
	m.catchUp()

	down.Store(true)
	for time := range int64(3) {
		m.insert(points{1 + time: 1})
	}
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		queues := ReadLive(m.State).Queues
		require.Equal(t, []int64{3, 3, 0}, []int64{queues[0].LagEntries, queues[0].LogLagEntries, queues[1].LagEntries})
		require.Positive(t, queues[0].LagBytes)
		require.Equal(t, ForServer, queues[0].WaitingFor)
		require.NotEqual(t, queues[0].LogCursor, queues[1].LogCursor)
	}, time.Minute, 10*time.Millisecond)
	require.Equal(t, m.holds, pointsOf(t, well, unchanged.device))
	require.ErrorContains(t, m.await(50*time.Millisecond), "within 50ms: it has a backlog of 3")

	// The server deletes the log, and the stuck destination still reads it.
	m.flush()
	down.Store(false)
	m.catchUp()
	require.EqualValues(t, 4, m.uploaded())
}

func TestABatchOfTheLogThatMemoryHoldsUpKeepsItsPlace(t *testing.T) {
	var down atomic.Bool
	m := newMigrating(t, stalling(&down))
	defer down.Store(false)
	m.Pool = pipeline.NewPool(2, 1<<20)
	m.insert(points{0: 1})
	m.start()
	m.catchUp()
	before := ReadLive(m.State).Queues[0].LogCursor

	down.Store(true)
	m.insert(every(1000, 1000, 100_000, 1)) // an upload for each point
	require.Eventually(t, func() bool { return ReadLive(m.State).Queues[0].MemoryRefused }, time.Minute, 10*time.Millisecond)
	require.Equal(t, before, ReadLive(m.State).Queues[0].LogCursor)
	down.Store(false)
	m.catchUp()
	require.NotEqual(t, before, ReadLive(m.State).Queues[0].LogCursor)
	require.Len(t, m.fake.Uploads(), 101)
}

func TestAShelfWithABadFileSendsNothingUntilItIsMended(t *testing.T) {
	m := newMigrating(t, iotdbtest.Options{})
	m.load(points{1: 1})
	m.load(points{1: 2})
	sound := tsfiletest.ReadFile(t, m.sealed[1])
	tsfiletest.WriteFile(t, m.sealed[1], sound[len(sound)/2:])
	m.start()
	require.NoError(t, m.await(time.Minute))
	failed := m.status().Files
	require.Len(t, failed, 1)
	require.Contains(t, failed[0].Reason, filepath.Base(m.sealed[1]))
	require.Empty(t, m.destination(), "the older file alone has a value that the server has overwritten")
	require.Positive(t, m.stop().FilesFailed)

	tsfiletest.WriteFile(t, m.sealed[1], sound)
	m.start()
	m.catchUp()
	require.Empty(t, m.status().Files)
}

func TestFollowingGoesOnFromAPlainLoad(t *testing.T) {
	m := newMigrating(t, iotdbtest.Options{})
	m.load(every(1, 0, 99, 1))
	plain := m.Options
	plain.Mirror = false
	require.Empty(t, load(t, plain, m.dir).Problems)
	require.NoError(t, m.await(time.Minute))
	m.start()
	require.Eventually(t, func() bool { return ReadLive(m.State) != nil }, time.Minute, time.Millisecond)
	m.catchUp()
	require.Equal(t, 1, m.status().Delivered.Files)
	m.delete(0, 0)
	m.catchUp()
	require.EqualValues(t, 100, m.uploaded())

	m.stop()
	m.ReplayFrom = new(int64(1))
	m.fake.Delete(func(_, _, _ string, _ int64) bool { return true })
	m.start()
	m.catchUp()
}

func TestAnotherClusterIsSentEverything(t *testing.T) {
	var cluster atomic.Int64
	m := newMigrating(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) (a iotdbtest.Answer) {
		if r.SQL == "show clusterid" {
			a.Columns, a.Rows = []string{"ClusterId"}, [][]string{{fmt.Sprint(cluster.Load())}}
		}
		return a
	}})
	m.load(every(1, 0, 9, 1))
	m.start()
	m.catchUp()
	m.stop()
	cluster.Add(1)
	m.fake.Delete(func(_, _, _ string, _ int64) bool { return true })
	m.start()
	m.catchUp()
}

func TestWithoutTheLogRowsComeOnceTheyAreFlushed(t *testing.T) {
	m := newMigrating(t, iotdbtest.Options{})
	m.Dataset.NoWAL = true
	m.load(points{1: 1})
	m.insert(points{2: 2})
	m.start()
	require.NoError(t, m.await(time.Minute))
	require.Equal(t, points{1: 1}, m.destination())
	require.Equal(t, 1, m.logged.count("--no-wal"))
	m.compact()
	m.catchUp()
	require.EqualValues(t, 2, m.uploaded())
}

func TestAwaitNeverVouchesForALoadThatIsNotRunning(t *testing.T) {
	m := newMigrating(t, iotdbtest.Options{})
	require.ErrorContains(t, m.await(time.Millisecond), "no load has used this state folder")
	m.insert(points{1: 1})
	m.Destinations[0].Password, m.Follow = "wrong", true
	ended := make(chan error)
	go func() { ended <- m.await(time.Hour) }()
	time.Sleep(50 * time.Millisecond)
	require.Equal(t, fault.Login, load(t, m.Options, m.dir).Problems[0].Code)
	require.ErrorContains(t, <-ended, "stopped")

	m.Destinations[0].Password = "root"
	m.start()
	m.catchUp()
	m.stop()
	require.ErrorContains(t, m.await(time.Millisecond), "is not running")
}

func TestNothingIsWrittenInTheSourcesFolders(t *testing.T) {
	m := newMigrating(t, iotdbtest.Options{})
	m.load(points{1: 1})
	m.insert(points{2: 2})
	m.delete(1, 1)
	describe := func() (all []string) {
		require.NoError(t, filepath.WalkDir(m.dir, func(path string, entry fs.DirEntry, _ error) error {
			info, err := entry.Info()
			all = append(all, fmt.Sprint(path, info.Size(), info.ModTime()))
			return err
		}))
		return all
	}
	before := describe()
	m.start()
	m.catchUp()
	require.Equal(t, before, describe())
}

// liveRandomly has the source go on without waiting, and stops the load at any moment. Values only ever rise.
func (m *migrating) liveRandomly(seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	m.Poll = time.Millisecond
	m.start()
	for step := range int64(150) {
		from := random.Int64N(3000)
		some := every(1+random.Int64N(20), from, from+random.Int64N(1500), step)
		switch action := random.IntN(20); {
		case action < 11:
			m.insert(some)
		case action < 13:
			// Not in the times that are watched for old values: a deletion reaches one file after another.
			m.delete(1000+from, 1000+from+random.Int64N(300))
		case action == 13:
			m.flush()
		case action == 14:
			m.compact()
		case action == 15:
			m.load(some)
		case action == 16:
			m.flush()
			m.log.Restart()
		case m.stop() == nil:
			m.start()
		}
		time.Sleep(time.Duration(random.IntN(8)) * time.Millisecond)
	}
	if m.stopRun == nil {
		m.start()
	}
	m.catchUp()
	require.Zero(m, m.logged.count("level=ERROR"))
}

func TestRandomLivesConvergeAndBringNoOldValueBack(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m := newMigrating(t, iotdbtest.Options{})
			m.liveRandomly(seed)
			for _, sent := range received(t, m.fake, seconds) {
				for i := 1; i < len(sent) && sent[i].Time < 1000; i++ {
					require.False(t, sent[i].Time == sent[i-1].Time && sent[i].Bits < sent[i-1].Bits, "an old value came back at time %d", sent[i].Time)
				}
			}
		})
	}
}

package load

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/dataset"
	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/journal"
	"tsload/internal/load/feed"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/source"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

func TestDataDirectoriesArriveInTheServersOrderWithoutTheirDeletions(t *testing.T) {
	daily := partition.Settings{IntervalMS: 86400_000, Precision: partition.Millisecond}
	for _, name := range []string{"1.3-tree", "2.0-tree", "2.0-table"} {
		dir := tsfiletest.Testdata("corpus/server/" + name)
		prepared := filepath.Join(t.TempDir(), "prepared")
		splitInto(t, prepared, daily, dir)
		for _, path := range []string{dir, prepared} {
			fake := iotdbtest.NewFake(t, iotdbtest.Options{Settings: daily})
			report := load(t, options(t, fake), path)
			require.Empty(t, report.Problems)
			require.Equal(t, string(tsfiletest.ReadFile(t, filepath.Join(dir, "expect.tsv"))), received(t, fake, daily).Merged().Digest(), path)
			require.Equal(t, path == dir, report.Destinations[0].PointsDeleted > 0)
		}
	}
}

func TestFileThatNeedsNoChangeIsSentAsItIs(t *testing.T) {
	fake, path := newFake(t), tsfiletest.Corpus("v4-one-partition")
	require.Equal(t, 1, load(t, options(t, fake), path).Destinations[0].FilesAsIs)
	require.Equal(t, []iotdbtest.Upload{{Bytes: tsfiletest.ReadFile(t, path)}}, fake.Uploads())
}

func TestWhatTheServerWouldMisreadIsRepairedWithoutLoss(t *testing.T) {
	for name, code := range map[string]fault.Code{
		"v4-camel": fault.Adapted, "v4-rlbe-exact": fault.Adapted, "v4-float-overflow": fault.Adapted, "v4-time-column": fault.Adapted,
		"v4-time-plain-aligned": fault.PlainTime, "v4-late-column-ragged": fault.MissingChunk,
		"faulty/py-2.2.1-table": fault.PageRows, "faulty/py-2.4.0-float-ts2diff": fault.OldFloatLayout, "v4-table-and-tree": "",
		"v3-overlap": "",
	} {
		t.Run(name, func(t *testing.T) {
			// With one partition, only the repair keeps the file from being sent as it is.
			whole := partition.Settings{IntervalMS: 1e9, OriginMS: -1e6, Precision: partition.Millisecond}
			fake, path := iotdbtest.NewFake(t, iotdbtest.Options{Settings: whole, Version: "2.0.1-beta"}), tsfiletest.Corpus(name)
			o := options(t, fake)
			o.Destinations[0].URL.Database = "db"
			report := load(t, o, path)
			require.Empty(t, report.Problems)
			require.Zero(t, report.Destinations[0].FilesAsIs)
			if code != "" {
				require.Contains(t, codes(report.Warnings), filepath.Base(path)+" "+string(code))
			}
			require.Equal(t, tsfiletest.Expected(t, path), received(t, fake, whole).Digest())
		})
	}
}

func TestNothingIsSentOfAFileThatIsRefused(t *testing.T) {
	flipped := tsfiletest.ReadFile(t, tsfiletest.Corpus("v4-compression-uncompressed"))
	flipped[200] ^= 0x40
	for path, want := range map[string]fault.Code{
		tsfiletest.Corpus("v4-table-tags"):                                         fault.Schema,
		tsfiletest.Corpus("v4-unsealed"):                                           fault.Unsealed,
		tsfiletest.Corpus("v4-encrypted"):                                          fault.Encrypted,
		tsfiletest.Corpus("faulty/py-2.3.0-float-ts2diff"):                         fault.LostValues,
		tsfiletest.WriteFile(t, filepath.Join(t.TempDir(), "bit.tsfile"), flipped): "",
	} {
		fake := newFake(t)
		report := load(t, options(t, fake), path)
		require.NotEmpty(t, report.Problems, path)
		require.Contains(t, []fault.Code{"", report.Problems[0].Code}, want, report.Problems[0])
		require.Equal(t, path, report.Problems[0].File)
		require.Zero(t, fake.Seen(iotdbtest.Piece))
	}
}

func TestFilesOfOneLoadMayNotDisagreeOnATypeOrAlignment(t *testing.T) {
	dir, fake := t.TempDir(), newFake(t)
	oneSeries(t, dir+"/a.tsfile", "d", 1, 1)
	oneSeries(t, dir+"/b.tsfile", "d", "text", 5000)
	tsfiletest.OneDevice(tsfiletest.TimeChunk([]int64{9000}), tsfiletest.ValueChunk("aligned", tsfile.Int64, []any{1})).Write(t, dir+"/c.tsfile")
	o := options(t, fake)
	o.DryRun = true
	report := load(t, o, dir)
	require.ElementsMatch(t, []string{"b.tsfile schema", "c.tsfile schema"}, codes(report.Problems))
	require.Len(t, report.Destinations[0].Plan, 1)
	require.Zero(t, fake.Seen(iotdbtest.Piece))
	require.NoFileExists(t, filepath.Join(o.State, journal.FileName))
}

func TestOldServersOwnDatabasesAreLeftOutUnlessNamed(t *testing.T) {
	dir := t.TempDir()
	oneSeries(t, dir+"/sequence/root.db/1/0/1-1-0-0.tsfile", "d", 1, 1)
	oneSeries(t, dir+"/sequence/root.__system/2/0/1-1-0-0.tsfile", "metric", 1, 1)
	o := options(t, iotdbtest.NewFake(t, iotdbtest.Options{}))
	report := load(t, o, dir)
	require.Equal(t, 1, report.Destinations[0].FilesDelivered)
	require.ErrorContains(t, report.Warnings[0], "root.__system is the old server's own database")
	require.Equal(t, 1, load(t, o, dir+"/sequence/root.__system").Destinations[0].FilesDelivered)
}

func TestFlagsStandInForTheServersSettingsButMayNotContradictThem(t *testing.T) {
	path := tsfiletest.Corpus("v4-tree-plain")
	for _, c := range []struct {
		hidden bool
		given  Given
		want   string
	}{
		{false, Given{IntervalMS: new(int64(1000)), OriginMS: new(int64(0)), Precision: "ms"}, ""},
		{true, Given{IntervalMS: new(int64(1000))}, ""},
		{true, Given{}, "may not ask the server"},
		{false, Given{IntervalMS: new(int64(2000))}, "--interval is 2s, but the server has 1s"},
		{false, Given{OriginMS: new(int64(5))}, "--origin is 5"},
		{true, Given{Precision: "us"}, "--precision is us, but the server has ms"},
	} {
		fake := iotdbtest.NewFake(t, iotdbtest.Options{Settings: seconds, HideSettings: c.hidden})
		o := options(t, fake)
		o.Given = c.given
		if report := load(t, o, path); c.want == "" {
			require.Equal(t, tsfiletest.Expected(t, path), received(t, fake, seconds).Digest())
		} else {
			require.ErrorContains(t, report.Problems[0], c.want)
			require.Equal(t, fault.Usage, report.Problems.Worst())
			require.Empty(t, fake.Uploads())
		}
	}
}

func TestSameCommandResumesAndSendsNothingTwice(t *testing.T) {
	path := tsfiletest.Corpus("v4-tree-plain")
	for stopAt := 1; stopAt <= 4; stopAt++ {
		ctx, cancel := context.WithCancel(t.Context())
		fake := iotdbtest.NewFake(t, iotdbtest.Options{Settings: seconds, Hook: func(r iotdbtest.Request) iotdbtest.Answer {
			if r.Kind == iotdbtest.Seal && r.N == stopAt {
				cancel()
				return iotdbtest.Answer{Drop: true}
			}
			return iotdbtest.Answer{}
		}})
		o := options(t, fake)
		o.Connections = 1
		report, err := Run(ctx, []string{path}, o)
		require.ErrorIs(t, err, context.Canceled)
		require.EqualValues(t, 1, report.Destinations[0].FilesUnfinished)

		moved := tsfiletest.WriteFile(t, filepath.Join(t.TempDir(), "renamed"), tsfiletest.ReadFile(t, path))
		require.Equal(t, 1, load(t, o, moved).Destinations[0].FilesDelivered)
		require.Equal(t, 1, load(t, o, path).Destinations[0].FilesSkipped)
		require.Equal(t, tsfiletest.Expected(t, path), received(t, fake, seconds).Digest())

		once := len(fake.Uploads())
		o.ReplayFrom = new(int64(1))
		load(t, o, path)
		require.Equal(t, 2*once, fake.Seen(iotdbtest.Seal)-1)
		cancel()
	}
}

func TestMendedFileStillComesBeforeThoseThatWentWithoutIt(t *testing.T) {
	for _, follow := range []bool{false, true} {
		dir, fake := t.TempDir(), newFake(t)
		older := oneSeries(t, dir+"/sequence/root.db/1/0/1-1-0-0.tsfile", "d", 1, 1, 2)
		oneSeries(t, dir+"/unsequence/root.db/1/0/2-2-0-0.tsfile", "d", 2, 2, 3)
		oneSeries(t, dir+"/unsequence/root.db/1/7/3-1-0-0.tsfile", "d", 3, 7000)
		tsfiletest.WriteFile(t, older+".mods", []byte("nonsense\n"))
		o := options(t, fake)
		o.Follow = follow
		if follow {
			stop := following(t, o, dir)
			waitFor(t, o, 2, 1)
			require.NoError(t, os.Remove(older+".mods"))
			waitFor(t, o, 3, 0)
			stop()
		} else {
			require.ElementsMatch(t, []string{"1-1-0-0.tsfile.mods deletions"}, codes(load(t, o, dir).Problems))
			require.NoError(t, os.Remove(older+".mods"))
			require.Empty(t, load(t, o, dir).Problems)
			waitFor(t, o, 3, 0)
		}
		require.Equal(t, []tsfiletest.Point{{Time: 1, Bits: 1}, {Time: 2, Bits: 2}, {Time: 3, Bits: 2}, {Time: 7000, Bits: 3}},
			received(t, fake, seconds).Merged()[tsfiletest.SeriesOf(tsfiletest.Device("root.db", "d"), "s", tsfile.Int64)])
	}
}

func TestRestartDoesNotLetAPendingFileOvertakeOneThatFailed(t *testing.T) {
	dir := t.TempDir()
	var refusing atomic.Bool
	refusing.Store(true)
	fake := iotdbtest.NewFake(t, iotdbtest.Options{Settings: seconds, Hook: func(r iotdbtest.Request) (a iotdbtest.Answer) {
		if r.Kind == iotdbtest.Seal && refusing.Load() {
			a.Code = 1100
		}
		return a
	}})
	o := options(t, fake)
	oneSeries(t, dir+"/a.tsfile", "d", 1, 1)
	require.Len(t, load(t, o, dir).Problems, 1)
	// The next file got as far as the journal.
	oneSeries(t, dir+"/b.tsfile", "d", 2, 1)
	oneSeries(t, dir+"/c.tsfile", "other", 3, 1)
	r := &run{Options: o}
	err := r.openJournal()
	require.NoError(t, err)
	r.journal.Cursor(NameOf(fake.Config().URL), true)
	feeder := feed.Feeder{Journal: r.journal, Cache: source.NewCache(0), Pool: o.Pool, Progress: func(int64) {}}
	require.NoError(t, feeder.OfferAll(t.Context(), dataset.List([]string{dir + "/b.tsfile"}).Files))
	r.closeJournal()

	refusing.Store(false)
	o.Poll = 200 * time.Millisecond
	stop := following(t, o, dir)
	waitFor(t, o, 3, 0)
	stop()
	require.Equal(t, []tsfiletest.Point{{Time: 1, Bits: 2}}, received(t, fake, seconds).Merged()[tsfiletest.SeriesOf(tsfiletest.Device("root.db", "d"), "s", tsfile.Int64)])
}

func TestSplitFolderMustMatchItsManifest(t *testing.T) {
	out, fake := filepath.Join(t.TempDir(), "out"), newFake(t)
	split := splitInto(t, out, seconds, tsfiletest.Corpus("v4-tree-plain"))
	require.NoError(t, os.Rename(out+"/0/v4-tree-plain.tsfile", out+"/0/added.tsfile"))
	oneSeries(t, out+"/1/v4-tree-plain.tsfile", "d", 1, 1000)
	report := load(t, options(t, fake), out)
	require.ElementsMatch(t, []string{"v4-tree-plain.tsfile missing", "added.tsfile extra", "v4-tree-plain.tsfile altered"}, codes(report.Problems))
	require.Len(t, fake.Uploads(), split.Outputs-2)
}

func TestSuccessNeedsTheServerToShowThePoints(t *testing.T) {
	o := options(t, iotdbtest.NewFake(t, iotdbtest.Options{Settings: seconds, Forget: true}))
	report := load(t, o, oneSeries(t, t.TempDir()+"/a.tsfile", "d", 1, 1, 2))
	require.Equal(t, []string{"a.tsfile not-arrived"}, codes(report.Problems))
	waitFor(t, o, 0, 1)
}

func TestOneDestinationsFailureLeavesTheOthersAlone(t *testing.T) {
	good, locked := iotdbtest.NewFake(t, iotdbtest.Options{Settings: seconds, TLS: true}), iotdbtest.NewFake(t, iotdbtest.Options{Password: "other"})
	o := options(t, locked, good)
	// A DataNode that is down comes first.
	down, err := ListenForMetrics("0")
	require.NoError(t, err)
	down.Close()
	o.Destinations[1].URL.Hosts = append([]string{down.Addr().String()}, o.Destinations[1].URL.Hosts...)
	path := tsfiletest.Corpus("v4-tree-plain")
	report := load(t, o, path)
	require.Len(t, report.Problems, 1)
	require.Equal(t, fault.Login, report.Problems[0].Code)
	require.Equal(t, 1, locked.Seen(iotdbtest.Login), "a bad password is tried once")
	require.Equal(t, tsfiletest.Expected(t, path), received(t, good, seconds).Digest())
}

// large returns about 8 MB in chunks that span all of 8 partitions, some of which overwrite others.
func large(hugePage bool) tsfiletest.File {
	var file tsfiletest.File
	random := rand.New(rand.NewPCG(1, 2))
	for d := range 120 {
		chunk := tsfiletest.Chunk{Name: "s", Type: tsfile.Double, Encoding: encoding.Plain}
		for p := range 8 {
			page := tsfiletest.Page{Times: tsfiletest.Times(int64(p)*990, 1, 990)}
			for range page.Times {
				page.Values = append(page.Values, random.Float64())
			}
			chunk.Pages = append(chunk.Pages, page)
		}
		file.Groups = append(file.Groups, tsfiletest.Group{Device: tsfiletest.Device("root.db", fmt.Sprint("d", d%40)), Chunks: []tsfiletest.Chunk{chunk}})
	}
	if hugePage {
		blob := tsfiletest.Chunk{Name: "b", Type: tsfile.Blob, Pages: []tsfiletest.Page{{Times: []int64{1}, Values: []any{strings.Repeat("x", 7<<20)}}}}
		file.Groups = append(file.Groups, tsfiletest.Group{Device: tsfiletest.Device("root.db", "d2x"), Chunks: []tsfiletest.Chunk{blob}})
	}
	return file
}

func TestFileLargerThanMemoryGoesInPiecesAndResumesUnderAnotherBudget(t *testing.T) {
	for _, hugePage := range []bool{false, true} {
		file, halves := large(hugePage), partition.Settings{IntervalMS: 4000, Precision: partition.Millisecond}
		path := file.Write(t, filepath.Join(t.TempDir(), "large.tsfile"))
		fake := iotdbtest.NewFake(t, iotdbtest.Options{Settings: halves, Hook: func(r iotdbtest.Request) (a iotdbtest.Answer) {
			if r.Kind == iotdbtest.Seal && r.N == 4 {
				a.Code, a.Message = 1100, "not today"
			}
			return a
		}})
		o := options(t, fake)
		o.Pool = pipeline.NewPool(2, 8<<20)
		first := load(t, o, path)
		require.ErrorContains(t, first.Problems[0], "not today")
		o.Pool = pipeline.NewPool(2, 14<<20)
		report := load(t, o, path)
		require.Empty(t, report.Problems)
		require.Equal(t, file.Model().Merged().Points(), report.Destinations[0].PointsCounted)
		require.Equal(t, hugePage, first.Memory.OversizedBytes+report.Memory.OversizedBytes > 0)
		require.Greater(t, len(fake.Uploads()), 3)
		require.Equal(t, file.Model().Merged().Digest(), received(t, fake, halves).Merged().Digest())
	}
}

func TestFollowTakesFilesOnceSealedAndWarnsOfLaterChanges(t *testing.T) {
	dir, fake := t.TempDir(), newFake(t)
	o := options(t, fake)
	log := captureLog(t)
	var err error
	o.Metrics, err = ListenForMetrics(":0")
	require.NoError(t, err)
	require.True(t, strings.HasPrefix(o.Metrics.Addr().String(), "127.0.0.1:"))
	stop := following(t, o, dir)

	whole := tsfiletest.ReadFile(t, oneSeries(t, t.TempDir()+"/b.tsfile", "b", 1, 1, 2, 3))
	tsfiletest.WriteFile(t, dir+"/b.tsfile", whole[:len(whole)-1])
	tsfiletest.WriteFile(t, dir+"/b.tsfile.mods", []byte("DELETION,root.db.b.s,99999,2,2\n"))
	oneSeries(t, dir+"/c.tsfile", "c", 1, 1)
	waitFor(t, o, 1, 0)
	tsfiletest.WriteFile(t, dir+"/b.tsfile", whole)
	waitFor(t, o, 2, 0)
	require.EqualValues(t, 3, received(t, fake, seconds).Merged().Points())

	tsfiletest.WriteFile(t, dir+"/b.tsfile.mods", []byte("DELETION,root.db.b.s,99999,1,20\n"))
	waitForLog(t, log, "its deletions changed after it was delivered")
	oneSeries(t, dir+"/c.tsfile", "c", 1, 5, 6)
	waitForLog(t, log, "the file changed after it was delivered")
	require.Eventually(t, func() bool { return valuesOf(t, fake, "c")[6] == 1 }, time.Minute, time.Millisecond)
	waitFor(t, o, 2, 0)
	uploads := len(fake.Uploads())

	reply, err := http.Get("http://" + o.Metrics.Addr().String() + "/metrics")
	require.NoError(t, err)
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	require.Contains(t, string(text), fmt.Sprintf("tsload_queue_parcels_sent_total{destination=%q} %d", NameOf(fake.Config().URL), uploads))
	require.NotNil(t, ReadLive(o.State))
	require.Empty(t, stop().Problems)
	require.Nil(t, ReadLive(o.State))

	o.Metrics = nil
	stop = following(t, o, dir)
	oneSeries(t, dir+"/d.tsfile", "d", 1, 1)
	waitFor(t, o, 3, 0)
	stop()
	require.Len(t, fake.Uploads(), uploads+1, "a restart sends nothing again")
}

func TestServerReplacedDuringARunGetsEverything(t *testing.T) {
	var cluster atomic.Value
	cluster.Store("first")
	fake := iotdbtest.NewFake(t, iotdbtest.Options{Settings: seconds, Hook: func(r iotdbtest.Request) (a iotdbtest.Answer) {
		if strings.Contains(strings.ToLower(r.SQL), "clusterid") {
			a.Columns, a.Rows = []string{"ClusterId"}, [][]string{{cluster.Load().(string)}}
		}
		if a.Drop = r.Kind == iotdbtest.Seal && r.N == 2; a.Drop {
			cluster.Store("second")
		}
		return a
	}})
	dir, o := t.TempDir(), options(t, fake)
	o.Connections, o.Retries = 1, 1
	oneSeries(t, dir+"/a.tsfile", "a", 1, 1)
	oneSeries(t, dir+"/b.tsfile", "b", 1, 1000)
	require.Empty(t, load(t, o, dir).Problems)
	require.Len(t, fake.Uploads(), 3, "a went to both")
}

func TestRateLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := &server{limiter: newLimiter(1000)}, time.Now()
		for range 10 {
			require.NoError(t, s.throttle(t.Context(), 1050))
		}
		require.InDelta(t, 10.4, time.Since(start).Seconds(), 0.01, "all but the first burst is waited for")
	})
}

func TestDestinationsNameIgnoresTheLoginAndTheOrderOfHosts(t *testing.T) {
	a, _ := iotdb.ParseURL("iotdbs://ann@127.0.0.1:2,127.0.0.1:1/db")
	require.Equal(t, "iotdb://127.0.0.1:1,127.0.0.1:2/db", NameOf(a))
}

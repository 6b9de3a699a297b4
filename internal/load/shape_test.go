package load

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/journal"
	"tsload/internal/partition"
	"tsload/internal/shape"
	"tsload/internal/tsfile/tsfiletest"
)

func renames(rules ...string) shape.Spec { return shape.Spec{Renames: rules} }

func fakeIn(t *testing.T, precision partition.Precision) *iotdbtest.Fake {
	return iotdbtest.NewFake(t, iotdbtest.Options{Settings: partition.Settings{IntervalMS: seconds.IntervalMS, Precision: precision}})
}

// pointsSent returns those of the series s of a tree device, whatever the server's unit.
func pointsSent(t *testing.T, f *iotdbtest.Fake, device string) points {
	model, found := tsfiletest.Model{}, points{}
	for _, u := range f.Uploads() {
		require.NoError(t, model.AddFile(tsfiletest.Open(t, u.Bytes)))
	}
	for series, sent := range model {
		for _, p := range sent {
			if series.Device == device {
				found[p.Time] = p.Bits
			}
		}
	}
	return found
}

// refusal returns what stops a load, which must have sent nothing.
func refusal(t *testing.T, o Options, fake *iotdbtest.Fake, paths ...string) *fault.Error {
	t.Helper()
	report, err := Run(t.Context(), paths, o)
	require.Empty(t, fake.Uploads())
	if err != nil {
		return fault.Of(err)
	}
	require.NotEmpty(t, report.Problems)
	return report.Problems[0]
}

func TestAnotherShapeIsAnotherLoadAndTheSameOneSkips(t *testing.T) {
	fake, file := newFake(t), oneSeries(t, filepath.Join(t.TempDir(), "a.tsfile"), "d", 7, 1, 1001)
	o := options(t, fake)
	shapes := []shape.Spec{{}, renames("root.db=root.north"), renames("root.db=root.south"), {Renames: []string{"root.db=root.west"}, From: "1000"}}
	for _, skipped := range []int{0, 1} {
		for _, o.Shape = range shapes {
			for _, o.DryRun = range []bool{true, false} {
				report := load(t, o, file)
				require.Empty(t, report.Problems)
				require.Equal(t, o.Shape, report.Shape)
				require.Equal(t, []int{skipped, 1 - skipped}, []int{report.Destinations[0].FilesSkipped, report.Destinations[0].FilesDelivered})
			}
		}
		require.Len(t, fake.Uploads(), 7)
	}
	for _, database := range []string{"db", "north", "south"} {
		require.Equal(t, points{1: 7, 1001: 7}, pointsSent(t, fake, "root."+database+".d"))
	}
	require.Equal(t, points{1001: 7}, pointsSent(t, fake, "root.west.d"))

	status, err := ReadStatus([]string{o.State}, false, Language{})
	require.NoError(t, err)
	var listed []shape.Spec
	for _, d := range status.Destinations {
		require.Equal(t, 1, d.Delivered.Files)
		listed = append(listed, d.Shape)
	}
	require.ElementsMatch(t, shapes, listed)

	o.State, o.Shape = journal.LoadOf(o.State, shapes[1]).Dir, shape.Spec{}
	_, err = Run(t.Context(), []string{file}, o)
	require.ErrorContains(t, err, "the journal here is that of a load with --rename root.db=root.north")
}

func TestAShapedLoadResumesAndIsAwaitedWithTheOthers(t *testing.T) {
	var refusing atomic.Bool
	fake := iotdbtest.NewFake(t, iotdbtest.Options{Settings: seconds, Hook: func(r iotdbtest.Request) iotdbtest.Answer {
		return iotdbtest.Answer{Drop: refusing.Load() && r.Kind == iotdbtest.Seal && r.N > 4}
	}})
	file := oneSeries(t, filepath.Join(t.TempDir(), "a.tsfile"), "d", 7, 1, 1001, 2001)
	o := options(t, fake)
	o.Connections = 1
	require.Empty(t, load(t, o, file).Problems)

	refusing.Store(true)
	o.Shape = renames("root.db=root.north")
	require.NotEmpty(t, load(t, o, file).Problems)
	status, err := ReadStatus([]string{o.State}, false, Language{})
	require.NoError(t, err)
	require.Equal(t, []int{1, 0}, []int{status.Destinations[0].Delivered.Files, status.Destinations[1].Delivered.Files})
	require.Equal(t, 1, status.Destinations[1].Files[0].PartsLoaded)

	refusing.Store(false)
	report := load(t, o, file)
	require.Empty(t, report.Problems)
	require.EqualValues(t, 2, report.Destinations[0].Queue.UploadsSent)
	require.Equal(t, points{1: 7, 1001: 7, 2001: 7}, pointsSent(t, fake, "root.north.d"))
	require.NoError(t, Await(t.Context(), []string{o.State}, time.Minute, Language{}))

	o.Shape = renames("root.db=root.south")
	stop := following(t, o, filepath.Dir(file))
	require.Eventually(t, func() bool { return ReadLive(journal.LoadOf(o.State, o.Shape).Dir) != nil }, time.Minute, time.Millisecond)
	require.NoError(t, Await(t.Context(), []string{o.State}, time.Minute, Language{}))
	require.Len(t, pointsSent(t, fake, "root.south.d"), 3)
	stop()
	require.ErrorContains(t, Await(t.Context(), []string{o.State}, time.Millisecond, Language{}), "with --rename root.db=root.south: the load that followed its paths is not running")
}

func TestEachDestinationGetsTimesInItsOwnUnit(t *testing.T) {
	const late = 1_700_000_000_000
	home := site(t, late*1000)
	tsfiletest.WriteFile(t, home+"/data/confignode/system/confignode-system.properties", []byte("timestamp_precision=us\n"))
	ms, us, ns := fakeIn(t, partition.Millisecond), fakeIn(t, partition.Microsecond), fakeIn(t, partition.Nanosecond)
	require.Contains(t, refusal(t, options(t, ns), ns, home).Advice, "--source-precision us")

	o := options(t, ms, us, ns)
	o.Shape.SourcePrecision = partition.Millisecond
	require.ErrorContains(t, refusal(t, o, ms, home), "the files' timestamps are in us")

	o.Shape.SourcePrecision = partition.Microsecond
	require.Empty(t, load(t, o, home).Problems)
	for fake, factor := range map[*iotdbtest.Fake]int64{ms: 1, us: 1000, ns: 1_000_000} {
		require.Equal(t, points{late * factor: late*1000 + 1}, pointsSent(t, fake, "root.site.north.d"))
	}
}

func TestTimesThatWouldLoseDigitsFailOnlyTheCoarserDestination(t *testing.T) {
	ms, ns := fakeIn(t, partition.Millisecond), fakeIn(t, partition.Nanosecond)
	o := options(t, ms, ns)
	o.Shape.SourcePrecision = partition.Microsecond
	require.ErrorContains(t, refusal(t, o, ms, oneSeries(t, filepath.Join(t.TempDir(), "a.tsfile"), "d", 7, 1000, 1500, 2000)), "would lose digits")
	require.Equal(t, points{1_000_000: 7, 1_500_000: 7, 2_000_000: 7}, pointsSent(t, ns, "root.db.d"))
}

func TestDatesAreInTheServersUnitUnlessTheSourcesIsNamed(t *testing.T) {
	const midnight = 1_709_510_400_000_000_000 // 2024-03-04
	file := oneSeries(t, filepath.Join(t.TempDir(), "a.tsfile"), "d", 7, midnight-1, midnight)
	ns, ms := fakeIn(t, partition.Nanosecond), fakeIn(t, partition.Millisecond)
	o := options(t, ns, ms)
	o.Shape.From = "2024-03-04"
	require.ErrorContains(t, refusal(t, o, ms, file), "the dates of --from and --until were taken in ns")
	require.Equal(t, points{midnight: 7}, pointsSent(t, ns, "root.db.d"))

	o = options(t, ms)
	o.Shape = shape.Spec{From: "2024-03-04", SourcePrecision: partition.Nanosecond}
	require.Empty(t, load(t, o, file).Problems)
	require.Equal(t, points{midnight / 1_000_000: 7}, pointsSent(t, ms, "root.db.d"))
}

func TestDatesThatWereTakenInTheWrongUnitStopTheLoad(t *testing.T) {
	fake := iotdbtest.NewFake(t, iotdbtest.Options{
		Settings: partition.Settings{Precision: partition.Nanosecond},
		Hook: func(r iotdbtest.Request) iotdbtest.Answer {
			return iotdbtest.Answer{Drop: r.Kind == iotdbtest.Login && r.N == 1}
		},
	})
	o := options(t, fake)
	o.Shape.From = "2024-03-04"
	file := oneSeries(t, filepath.Join(t.TempDir(), "a.tsfile"), "d", 7, 1_600_000_000_000_000_000)
	require.Contains(t, refusal(t, o, fake, file).Advice, "give --precision ns")
}

func TestShapeThatDoesNotFitTheFilesIsRefusedBeforeAnythingIsMade(t *testing.T) {
	for message, spec := range map[string]shape.Spec{
		"root.site.south.d.s":           renames("root.site.north=root.site.south"),
		"root.site.east":                renames("root.site.east=root.east"),
		"no pattern of --to-table":      {ToTables: []string{"root.site.north.{id}=site.t"}},
		"nothing in the files matches":  {Devices: []string{"root.site.east.*"}},
		"write OLD=NEW":                 renames("root.site"),
		"does not say which database":   {ToTables: []string{"root.site.{side}.{id}=t"}},
		"that IoTDB accepts with --ren": renames("root.site.north.d=root.site.north.time", "root.site.south.d=root.site.south.time"),
	} {
		fake := newFake(t)
		o := options(t, fake)
		o.Shape = spec
		require.ErrorContains(t, refusal(t, o, fake, site(t, 1)), message)
		require.Empty(t, databasesOf(t, fake))
	}
}

func TestNamesThatOnlyLackBackquotesPointToTheFlag(t *testing.T) {
	fake, files := iotdbtest.NewFake(t, iotdbtest.Options{}), tsfiletest.Testdata("reported/old-names")
	o := options(t, fake)
	require.Contains(t, refusal(t, o, fake, files).Advice, "--quote-names")
	o.Shape.QuoteNames = true
	require.Empty(t, load(t, o, files).Problems)
	require.Len(t, pointsSent(t, fake, "root.sg.`a-b`"), 2)
}

func TestDatabasesAreMadeUnderTheirNewNamesUnlessTheyAreSelectedAway(t *testing.T) {
	for _, follows := range []bool{false, true} {
		fake := newFake(t)
		o := options(t, fake)
		o.Shape = shape.Spec{Devices: []string{"root.site.north.*"}, Renames: []string{"root.site=root.old.site"}}
		if follows {
			stop := following(t, o, site(t, 1))
			require.NoError(t, Await(t.Context(), []string{o.State}, time.Minute, Language{}))
			stop()
		} else {
			require.Equal(t, 1, load(t, o, site(t, 1)).Inputs.FilesUnselected)
		}
		require.Equal(t, []string{"root.old.site.north"}, databasesOf(t, fake))
	}
}

func TestTablesOfTreeDevicesGoToTheDatabaseOfTheURLOrElseOfTheRule(t *testing.T) {
	for inURL, want := range map[string]string{"": "ruled", "named": "named"} {
		fake := newFake(t)
		o := options(t, fake)
		o.Destinations[0].URL.Database = inURL
		o.Shape.ToTables = []string{"root.site.{side}.{id}=ruled.t"}
		require.Empty(t, load(t, o, site(t, 1)).Problems)
		names, err := iotdbtest.Dial(t, fake.Config()).Databases(t.Context(), iotdb.Table)
		require.NoError(t, err)
		require.Contains(t, names, want)
		require.Equal(t, want, fake.Uploads()[0].Database)
		require.Empty(t, databasesOf(t, fake))
	}
}

func TestAnArrivingFileThatCollidesFailsAlsoAfterARestart(t *testing.T) {
	dir, fake := t.TempDir(), newFake(t)
	arrive := func(device string, value int) {
		written := oneSeries(t, filepath.Join(t.TempDir(), "new"), device, value, 1)
		require.NoError(t, os.Rename(written, filepath.Join(dir, fmt.Sprint(device, ".tsfile"))))
	}
	o := options(t, fake)
	o.Shape = shape.Spec{Devices: []string{"root.db.d*"}, Renames: []string{"root.db.d2=root.db.d1"}}
	journaled := o
	journaled.State = journal.LoadOf(o.State, o.Shape).Dir
	arrive("d2", 1)
	arrive("unselected", 9)
	stop := following(t, o, dir)
	waitFor(t, journaled, 2, 0)
	stop()

	stop = following(t, o, dir)
	require.NoError(t, Await(t.Context(), []string{o.State}, time.Minute, Language{}))
	arrive("d1", 2)
	waitFor(t, journaled, 2, 1)
	stop()
	require.Len(t, fake.Uploads(), 1)
	require.Equal(t, points{1: 1}, pointsSent(t, fake, "root.db.d1"))
}

// A file that gains deletions keeps its place below later ones, though a selection has its checksum cover less.
func TestAFollowedSelectionKeepsTheOrderOfOverwrites(t *testing.T) {
	dir, fake := t.TempDir(), newFake(t)
	o := options(t, fake)
	o.Shape.Until = "100"
	first := filepath.Join(dir, "a.tsfile")
	tsfiletest.OneDevice(tsfiletest.SeriesChunk("s", []int64{1}), tsfiletest.SeriesChunk("s", []int64{5})).Write(t, first)
	defer following(t, o, dir)()
	for _, step := range []func(){
		func() {},
		func() { oneSeries(t, filepath.Join(dir, "b.tsfile"), "d", 7, 1) },
		func() { tsfiletest.WriteFile(t, first+".mods", []byte("DELETION,root.db.d.s,99999,5,5\n")) },
	} {
		step()
		require.NoError(t, Await(t.Context(), []string{o.State}, time.Minute, Language{}))
	}
	require.EqualValues(t, 7, valuesOf(t, fake, "d")[1])
}

func TestARuleThatMatchesNothingStopsAFollowerOnlyAtItsFirstStart(t *testing.T) {
	dir, fake := t.TempDir(), newFake(t)
	o := options(t, fake)
	o.Shape, o.Follow = renames("root.db.d1=root.db.one", "root.db.d2=root.db.two"), true
	oneSeries(t, filepath.Join(dir, "1.tsfile"), "d1", 1, 1)
	require.ErrorContains(t, refusal(t, o, fake, dir), "root.db.d2=root.db.two matches nothing")

	oneSeries(t, filepath.Join(dir, "2.tsfile"), "d2", 2, 1)
	for round := range int64(2) {
		stop := following(t, o, dir)
		require.NoError(t, Await(t.Context(), []string{o.State}, time.Minute, Language{}))
		stop()
		require.Len(t, pointsSent(t, fake, "root.db.one"), 1+int(round))
		require.NoError(t, os.RemoveAll(filepath.Join(dir, "2.tsfile")))
		oneSeries(t, filepath.Join(dir, "3.tsfile"), "d1", 1, 2)
	}
}

func TestAFileOfWhichNothingIsSelectedAnyMoreUncoversTheOlder(t *testing.T) {
	dir, fake := t.TempDir(), newFake(t)
	o := options(t, fake)
	o.Shape.Until = "100"
	oneSeries(t, filepath.Join(dir, "a.tsfile"), "d", 1, 5)
	oneSeries(t, filepath.Join(dir, "b.tsfile"), "d", 2, 5)
	require.Empty(t, load(t, o, dir).Problems)

	oneSeries(t, filepath.Join(dir, "b.tsfile"), "d", 2, 500)
	require.Equal(t, []string{"b.tsfile changed"}, codes(load(t, o, dir).Warnings))
	require.Equal(t, map[int64]int64{5: 1}, valuesOf(t, fake, "d"))
	require.Zero(t, load(t, o, dir).Destinations[0].Queue.UploadsSent)
}

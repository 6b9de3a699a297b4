package split_test

import (
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/compression"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/shape"
	"tsload/internal/source"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

// shaped gives the command a shape, which serves one run.
func (c *command) shaped(t *testing.T, spec shape.Spec) *command {
	var err error
	c.Shape, err = shape.New(spec, c.Settings.Precision)
	require.NoError(t, err)
	return c
}

func renaming(rules ...string) shape.Spec { return shape.Spec{Renames: rules} }

func toTable(rule string) shape.Spec { return shape.Spec{ToTables: []string{rule}} }

func deviceAt(path string, chunks ...tt.Chunk) tt.Group {
	return tt.Group{Device: tsfile.TreeDeviceID(path, tsfile.V4), Chunks: chunks}
}

// commandForFiles is commandFor with a file for each list of groups.
func commandForFiles(t *testing.T, files ...[]tt.Group) *command {
	dir := t.TempDir()
	c := newCommand(filepath.Join(dir, "out"), 1000)
	for i, groups := range files {
		c.paths = append(c.paths, tt.File{Groups: groups}.Write(t, filepath.Join(dir, fmt.Sprintf("in%d.tsfile", i))))
	}
	return c
}

// changed returns a model with each series and point as change leaves them.
func changed(m tt.Model, change func(*tt.Series, *tt.Point)) tt.Model {
	result := tt.Model{}
	for s, points := range m {
		for _, p := range points {
			key := s
			change(&key, &p)
			result[key] = append(result[key], p)
		}
	}
	return result
}

func TestRenameAndChangeOfVersionCopyEveryPage(t *testing.T) {
	path := tt.Corpus("iotdb-2.0-tree")
	c := newCommand(filepath.Join(t.TempDir(), "out"), 10_000*day, path)
	report, got := c.shaped(t, shape.Spec{Renames: []string{"root.plant=root.site.north"}, FormatVersion: tsfile.V3}).check(t)
	requireModel(t, changed(tt.Read(t, path), func(s *tt.Series, _ *tt.Point) { s.Device = strings.Replace(s.Device, "plant", "site.north", 1) }), got)
	requireForm(t, c)
	require.Positive(t, report.PagesCopied)
	require.Zero(t, report.PagesCut+report.PagesRewritten)
}

func TestCompressionIsChangedWithoutEncodingAPage(t *testing.T) {
	for _, method := range []compression.Method{compression.Zstd, compression.LZMA2, compression.Gzip, compression.Uncompressed} {
		path := tt.Corpus("iotdb-2.0-tree")
		c := newCommand(filepath.Join(t.TempDir(), "out"), 10_000*day, path)
		c.Compression = &method
		report, got := c.check(t)
		requireModel(t, tt.Read(t, path), got)
		requireForm(t, c)
		require.Positive(t, report.PagesRecompressed)
		require.Zero(t, report.PagesCopied+report.PagesCut+report.PagesRewritten)
	}
}

func TestRescalingCopiesTheValuePagesOfAlignedDevices(t *testing.T) {
	stamps := tt.ValueChunk("at", tsfile.Timestamp, []any{5, nil, -7})
	file := tt.OneDevice(tt.TimeChunk([]int64{1, 2, 3}), tt.ValueChunk("v", tsfile.Int64, []any{5, 6, nil}), stamps)
	c := commandFor(t, file.Bytes())
	c.Settings.Precision = partition.Nanosecond
	report, got := c.shaped(t, shape.Spec{SourcePrecision: partition.Millisecond}).check(t)
	require.Equal(t, []tt.Point{{Time: 1e6, Bits: 5}, {Time: 2e6, Bits: 6}}, got[tt.Series{Device: "root.db.d", Measurement: "v", Type: tsfile.Int64}])
	require.Equal(t, []tt.Point{{Time: 1e6, Bits: 5e6}, {Time: 3e6, Bits: -7e6}}, got[tt.Series{Device: "root.db.d", Measurement: "at", Type: tsfile.Timestamp}])
	require.Equal(t, []int64{1, 2}, []int64{report.PagesCopied, report.PagesCut})
	require.Equal(t, partition.Nanosecond, dataset.List([]string{c.Out}).ServerSettings().Precision)
}

func TestATimeThatTheNewUnitCannotHoldIsRefusedUnlessItIsLeftOut(t *testing.T) {
	const stray = math.MaxInt64 / 1000
	for _, c := range []struct {
		from, to partition.Precision
		times    []int64
		reason   string
	}{
		{"ms", "ns", []int64{1000, 2000, stray}, fmt.Sprintf("the time %d in ms does not fit 64 bits in ns", stray)},
		{"us", "ms", []int64{1000, 2000, 2001}, "the time 2001 in us would lose digits in ms"},
	} {
		split := commandFor(t, series(c.times...).Bytes())
		split.Settings.Precision = c.to
		problem := split.shaped(t, shape.Spec{SourcePrecision: c.from}).fail(t, fault.Precision, c.reason)
		require.Equal(t, []string{split.paths[0], "root.db.d.s"}, []string{problem.File, problem.Series})
		require.Empty(t, namesIn(t, split.Out))

		report, _ := split.shaped(t, shape.Spec{SourcePrecision: c.from, Until: "2001"}).check(t)
		require.EqualValues(t, 2, report.Points)

		split.Force = true
		tt.WriteFile(t, split.paths[0]+".mods2", deletion{device: tt.Device("root.db", "d"), start: 2001, end: math.MaxInt64}.appendTo(nil))
		report, _ = split.shaped(t, shape.Spec{SourcePrecision: c.from}).check(t)
		require.Equal(t, []int64{2, 1}, []int64{report.Points, report.PointsDeleted})
	}
}

func TestASeriesAlteredToTimestampIsNotHalfRescaled(t *testing.T) {
	dir := t.TempDir()
	stamps := tt.SeriesChunk("s", []int64{2})
	stamps.Type = tsfile.Timestamp
	series(1).Write(t, filepath.Join(dir, "data/sequence/root.db/1/0/100-1-0-0.tsfile"))
	tt.OneDevice(stamps).Write(t, filepath.Join(dir, "data/sequence/root.db/1/0/200-2-0-0.tsfile"))
	c := newCommand(filepath.Join(dir, "out"), 1000, filepath.Join(dir, "data"))
	c.Merge = true
	c.Settings.Precision = partition.Microsecond
	c.shaped(t, shape.Spec{SourcePrecision: partition.Millisecond}).fail(t, fault.Schema, "altered from INT64 to TIMESTAMP")
}

func TestWhatWouldBecomeOneIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	plain := func(path, name string) tt.Group { return deviceAt(path, tt.SeriesChunk(name, []int64{1})) }
	aligned := func(path, name string, of tsfile.DataType) tt.Group {
		return deviceAt(path, tt.TimeChunk([]int64{1}), tt.ValueChunk(name, of, []any{1}))
	}
	for _, c := range []struct {
		spec       shape.Spec
		one, other tt.Group
		reason     string
	}{
		{renaming("root.a=root.b"), plain("root.a.d", "s"), plain("root.b.d", "s"), "would both become root.b.d.s"},
		{renaming("root.a=root.c", "root.b=root.c"), plain("root.a.d", "s"), plain("root.b.d", "s"), "would both become root.c.d.s"},
		{renaming("root.a.d.s=root.a.d.t"), plain("root.a.d", "s"), plain("root.a.d", "t"), "would both become root.a.d.t"},
		{renaming("root.a=root.b"), aligned("root.a.d", "s", tsfile.Int32), plain("root.b.d", "t"), "would both become the device root.b.d"},
		{renaming("root.a=root.b"), plain("root.a.d", "s"), aligned("root.b.d", "t", tsfile.Int32), "would both become the device root.b.d"},
		{shape.Spec{QuoteNames: true}, plain("root.a.1", "s"), plain("root.a.`1`", "s"), "would both become root.a.`1`.s"},
		{shape.Spec{QuoteNames: true}, plain("root.a.d", "1"), plain("root.a.d", "`1`"), "would both become root.a.d.`1`"},
		{toTable("root.a.{d}=t"), plain("root.a.d", "Temp"), plain("root.a.d", "temp"), "would both become t.d.temp"},
		{toTable("root.a.{d}=t"), aligned("root.a.d", "s", tsfile.Int64), aligned("root.a.e", "s", tsfile.Double), "the column would have values of root.a."},
		{toTable("root.a.{d}=t"), plain("root.a.d", "s"), plain("root.b.d", "s"), "no pattern of --to-table matches root.b.d"},
	} {
		for _, files := range [][][]tt.Group{{{c.one, c.other}}, {{c.one}, {c.other}}, {{c.other}, {c.one}}} {
			split := commandForFiles(t, files...).shaped(t, c.spec)
			require.Contains(t, split.paths, split.fail(t, fault.Shape, c.reason).File)
			require.NoDirExists(t, split.Out)
		}
	}
}

func TestSeriesThatStayApartCanShareADevice(t *testing.T) {
	one, other := deviceAt("root.a.d", tt.SeriesChunk("t", []int64{1})), deviceAt("root.b.d", tt.SeriesChunk("s", []int64{2}))
	_, got := commandForFiles(t, []tt.Group{one, other}).shaped(t, renaming("root.a=root.b")).check(t)
	require.Equal(t, tt.OneDevice(tt.SeriesChunk("t", []int64{1}), tt.SeriesChunk("s", []int64{2})).Model(),
		changed(got, func(s *tt.Series, _ *tt.Point) { s.Device = strings.Replace(s.Device, "root.b.", "root.db.", 1) }))
}

func TestFlagsThatMatchNothingAreRefused(t *testing.T) {
	split := commandFor(t, series(1, 2).Bytes())
	split.shaped(t, renaming("root.db=root.x", "root.bd=root.y")).fail(t, fault.BadUsage, "--rename root.bd=root.y matches nothing")
	split.shaped(t, renaming("root.db.d.z=root.db.d.y")).fail(t, fault.BadUsage, "matches nothing")
	split.shaped(t, shape.Spec{Devices: []string{"root.db"}}).fail(t, fault.NoInput, "nothing in the files matches")
	split.shaped(t, shape.Spec{From: "3"}).fail(t, fault.NoInput, "nothing in the files matches")
	require.NoDirExists(t, split.Out)
}

func TestAFolderKeepsOneShape(t *testing.T) {
	c := commandFor(t, series(1, 2).Bytes())
	c.shaped(t, renaming("root.db=root.north")).check(t)
	require.Equal(t, 1, c.shaped(t, renaming("root.db=root.north")).run(t).SourcesSkipped)
	c.shaped(t, renaming("root.db=root.south")).fail(t, fault.Exists, "with --rename root.db=root.north")
	c.shaped(t, shape.Spec{}).fail(t, fault.Exists, "with --rename root.db=root.north")
	c.Compression = new(compression.Zstd)
	c.shaped(t, renaming("root.db=root.north")).fail(t, fault.Exists, "with --rename root.db=root.north")
	c.Force = true
	_, got := c.shaped(t, renaming("root.db=root.south")).check(t)
	require.Equal(t, []tt.Series{{Device: "root.south.d", Measurement: "s", Type: tsfile.Int64}}, slices.Collect(maps.Keys(got)))
}

func TestVerifyHoldsOutputsAgainstTheShapeInTheManifest(t *testing.T) {
	for _, merge := range []bool{false, true} {
		c := commandFor(t, series(1, 2, 3).Bytes())
		c.Merge = merge
		c.shaped(t, shape.Spec{Renames: []string{"root.db=root.north"}, From: "2"}).check(t)
		name := filepath.Join(c.Out, "manifest.json")
		honest := string(tt.ReadFile(t, name))
		for old, claimed := range map[string]string{"root.north": "root.south", `"from": "2"`: `"from": "1"`} {
			require.Contains(t, honest, old)
			tt.WriteFile(t, name, []byte(strings.Replace(honest, old, claimed, 1)))
			require.Contains(t, codesOf(c.verify(t).Problems), fault.Different, claimed)
		}
	}
}

func TestServersFoldersGetTheNewDatabases(t *testing.T) {
	for _, c := range []struct {
		folder, database string
		spec             shape.Spec
	}{
		{"2.0-tree", "root.site.north", renaming("root.plant=root.site.north")},
		{"2.0-table", "north", renaming("plant=north", "sensors=meters")},
		{"2.0-tree", "north", toTable("root.plant.{line}.{machine}=north.meters")},
	} {
		data := tt.Testdata("corpus/server/" + c.folder + "/data")
		merged := newCommand(filepath.Join(t.TempDir(), "merged"), day, data).shaped(t, c.spec)
		merged.Merge = true
		_, want := merged.check(t)
		require.Equal(t, []string{c.database}, merged.manifest(t).Inputs.Databases)

		// A plain split stands in for its sources, with their new names.
		plain := newCommand(filepath.Join(t.TempDir(), "plain"), day, data).shaped(t, c.spec)
		plain.check(t)
		again := newCommand(filepath.Join(t.TempDir(), "again"), day, plain.Out)
		again.Merge = true
		_, got := again.check(t)
		requireModel(t, want, got)
		for _, u := range slices.Concat(merged.manifest(t).Units(), again.manifest(t).Units()) {
			require.Equal(t, c.database, u.Database)
		}
	}
}

func TestOnlyTheIndexIsReadOfWhatIsNotSelected(t *testing.T) {
	var groups []tt.Group
	for i := range 400 {
		groups = append(groups, deviceAt("root.db.d"+strconv.Itoa(i), tt.SeriesChunk("s", tt.Times(0, 1, 1000))))
	}
	later := deviceAt("root.db.d7", tt.SeriesChunk("s", tt.Times(5000, 1, 300_000)))
	c := commandForFiles(t, groups, []tt.Group{later}).shaped(t, shape.Spec{Devices: []string{"root.db.d7"}, Until: "1000"})
	before := source.BytesRead()
	report := c.run(t)
	require.Less(t, source.BytesRead()-before, dataset.Size(dataset.List(c.paths).Files)/20)
	require.EqualValues(t, 1000, report.Points)
	require.Equal(t, 1, report.Inputs.FilesUnselected)
	require.Empty(t, c.verify(t).Problems)

	// The checksum still covers all that the outputs depend on.
	groups[7].Chunks[0].Pages[0].Values[500], groups[7].Chunks[0].Pages[0].Values[501] = int64(502), int64(501)
	tt.File{Groups: groups}.Write(t, c.paths[0])
	c.fail(t, fault.Exists, "from other contents")
}

func TestASelectedGroupMayStartWithAChunkThatIsNotData(t *testing.T) {
	stray := tt.SeriesChunk("old", []int64{1})
	stray.Unindexed = true
	wanted := deviceAt("root.db.d", stray, tt.SeriesChunk("s", []int64{1, 2}))
	others := []tt.Group{deviceAt("root.db.e", tt.SeriesChunk("s", []int64{3})), deviceAt("root.db.f", tt.SeriesChunk("s", []int64{4}))}
	report, got := commandForFiles(t, append(others, wanted)).shaped(t, shape.Spec{Devices: []string{"root.db.d"}}).check(t)
	requireModel(t, series(1, 2).Model(), got)
	require.Empty(t, report.Warnings)
}

func TestTimesAreSelectedFromFilesWhoseStatisticsHideSome(t *testing.T) {
	for _, name := range unorderedFiles {
		whole := newCommand(filepath.Join(t.TempDir(), "whole"), day, unordered(name))
		_, all := whole.check(t)
		var times []int64
		for _, points := range all {
			times = append(times, points[0].Time, points[len(points)/2].Time, points[len(points)-1].Time)
		}
		for _, at := range slices.Compact(slices.Sorted(slices.Values(times))) {
			c := newCommand(filepath.Join(t.TempDir(), "out"), day, unordered(name))
			_, got := c.shaped(t, shape.Spec{From: fmt.Sprint(at), Until: fmt.Sprint(at + 1)}).check(t)
			requireModel(t, all.Filter(func(_ tt.Series, p tt.Point) bool { return p.Time == at }), got)
		}
	}
}

func TestSegmentsAndDevicesLargerThanAStretchAreMadeInParts(t *testing.T) {
	const pages, rows = 60, 10_000
	var times [][]int64
	sparse := tt.Chunk{Name: "sparse", Type: tsfile.Int64}
	for i := range int64(pages) {
		times = append(times, tt.Times(2*i*rows, 2, rows))
		values := make([]any, rows)
		values[i], values[rows-1] = i, -i
		sparse.Pages = append(sparse.Pages, tt.Page{Values: values})
	}
	file := tt.File{Groups: []tt.Group{
		deviceAt("root.db.aligned", tt.TimeChunk(times...), sparse),
		deviceAt("root.db.joined", tt.SeriesChunk("even", times...), tt.SeriesChunk("thirds", tt.Times(0, 3, 5000), tt.Times(400_000, 150, 5000))),
	}}
	c := commandFor(t, file.Bytes())
	c.Settings = partition.Settings{IntervalMS: 500_000, Precision: partition.Microsecond}
	spec := shape.Spec{ToTables: []string{"root.db.{d}=t"}, From: "15001", Until: "1150001", SourcePrecision: partition.Millisecond}
	_, got := c.shaped(t, spec).check(t)

	selected := file.Model().Filter(func(s tt.Series, p tt.Point) bool {
		return s.Type != tsfile.Vector && p.Time > 15_000 && p.Time <= 1_150_000
	})
	want := changed(selected, func(s *tt.Series, p *tt.Point) { s.Device, p.Time = "t."+s.Device[len("root.db."):], p.Time*1000 })
	for s, points := range changed(want, func(s *tt.Series, p *tt.Point) { *s, p.Bits = tt.Series{Device: s.Device, Type: tsfile.Vector}, 0 }) {
		want.Add(s, points...)
	}
	requireModel(t, want.Merged(), got)
}

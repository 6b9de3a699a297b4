package verify_test

import (
	"cmp"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/checksum"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/split"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/verify"
	"tsload/internal/vfs/vfstest"
)

func rows(times []int64, values ...any) []tt.Chunk {
	return []tt.Chunk{tt.TimeChunk(times), tt.ValueChunk("v", tsfile.Double, values)}
}

var (
	laterTimes = []int64{1001, 1002, 1003}
	withSource = verify.Options{Sources: []string{"in"}}
)

// runSplit splits into "out", by seconds unless the options have settings.
func runSplit(t *testing.T, o split.Options, paths ...string) *split.Report {
	o.Settings = cmp.Or(o.Settings, partition.Settings{IntervalMS: 1000, Precision: partition.Millisecond})
	o.Out = "out"
	o.MaxPartitions = 1000
	o.Pool = pipeline.NewPool(1, 64<<20)
	o.FS = &vfstest.FS{}
	report, err := split.Run(t.Context(), dataset.List(paths), o)
	require.NoError(t, err)
	return report
}

// splitSample leaves in/a.tsfile and its split, out, in a new working directory.
func splitSample(t *testing.T) {
	t.Chdir(t.TempDir())
	tt.OneDevice(rows([]int64{1, 1001, 1002, 1003}, 1, 0.0, nil, 3)...).Write(t, "in/a.tsfile")
	require.Empty(t, runSplit(t, split.Options{}, "in").Problems)
	report := run(t, withSource, "out")
	require.Empty(t, report.Problems)
	require.Equal(t, []int{2, 1, 1}, []int{report.Files, report.Manifests, report.SourcesCompared})
}

func editManifest(t *testing.T, edit func(*manifest.Manifest)) {
	m, err := manifest.Read("out")
	require.NoError(t, err)
	edit(m)
	data, err := m.Encode()
	require.NoError(t, err)
	tt.WriteFile(t, "out/manifest.json", data)
}

// replaceOutput writes a file in the place of an output, and makes the manifest's word on it true.
func replaceOutput(t *testing.T, o *manifest.Output, f tt.File) {
	data := tt.ReadFile(t, f.Write(t, "out/"+o.Path))
	o.Size = int64(len(data))
	o.Checksum = checksum.Of(data)
	o.Extent = tsfile.Extent{}
	for d, err := range tt.Open(t, data).Devices() {
		require.NoError(t, err)
		o.Add(d.Extent())
	}
}

// forge puts a sound file in the place of the second output, with a manifest to match, as a bug in split would.
func forge(t *testing.T, f tt.File) {
	editManifest(t, func(m *manifest.Manifest) {
		s := m.Sources[0]
		replaceOutput(t, &s.Outputs[1], f)
		s.Extent = s.Outputs[0].Extent
		s.Add(s.Outputs[1].Extent)
	})
	require.Empty(t, run(t, verify.Options{}, "out").Problems)
}

func TestAnyFlippedBitIsCaughtByItsChecksum(t *testing.T) {
	splitSample(t)
	data := tt.ReadFile(t, "out/1/a.tsfile")
	for at := range data {
		data[at] ^= 1 << (at % 8)
		tt.WriteFile(t, "out/1/a.tsfile", data)
		o := withSource
		o.Quick = at%2 == 0
		problems := run(t, o, "out").Problems
		require.NotEmpty(t, problems, at)
		require.Equal(t, fault.Altered, problems[0].Code)
		require.ErrorContains(t, problems[0], "a.tsfile: the checksum is")
		data[at] ^= 1 << (at % 8)
	}
}

func TestFolderThatIsNotWhatItsManifestSaysIsRejected(t *testing.T) {
	for reason, c := range map[string]struct {
		code  fault.Code
		spoil func(t *testing.T)
	}{
		"a.tsfile: the manifest lists this output, but it is not there": {fault.Missing, func(t *testing.T) { require.NoError(t, os.Remove("out/1/a.tsfile")) }},
		"b.tsfile: the manifest of out does not list":                   {fault.Extra, func(t *testing.T) { tt.WriteFile(t, "out/7/b.tsfile", nil) }},
		"a.tsfile.mods2: the manifest does not list":                    {fault.Extra, func(t *testing.T) { tt.WriteFile(t, "out/1/a.tsfile.mods2", nil) }},
		"copy.bak: the manifest does not list":                          {fault.Extra, func(t *testing.T) { tt.File{}.Write(t, "out/copy.bak") }},
		"running or was interrupted":                                    {fault.Unfinished, func(t *testing.T) { tt.WriteFile(t, "out/.tsload-work/0-0.part", nil) }},
		"cannot read the manifest":                                      {fault.Manifest, func(t *testing.T) { tt.WriteFile(t, "out/manifest.json", []byte("{")) }},
		"but the manifest says {Points:3": {fault.Manifest, func(t *testing.T) {
			editManifest(t, func(m *manifest.Manifest) { m.Sources[0].Points, m.Sources[0].Outputs[1].Points = 4, 3 })
		}},
		"out has nothing of this source: it was empty": {fault.Missing, func(t *testing.T) {
			editManifest(t, func(m *manifest.Manifest) {
				m.Failed = []*manifest.Failure{{Path: "/in/b.tsfile", Order: 2, Code: fault.NotTsFile, Message: "it was empty"}}
			})
		}},
		"lists no source": {fault.Unfinished, func(t *testing.T) {
			editManifest(t, func(m *manifest.Manifest) { m.Sources = nil })
			require.NoError(t, os.Remove("out/0/a.tsfile"))
			require.NoError(t, os.Remove("out/1/a.tsfile"))
		}},
	} {
		t.Run(string(c.code), func(t *testing.T) {
			splitSample(t)
			c.spoil(t)
			for _, path := range []string{"out", "out/manifest.json"} {
				requireOnly(t, run(t, verify.Options{}, path), c.code, reason)
			}
		})
	}
}

func TestNotesInAFolderAreOnlyAWarning(t *testing.T) {
	splitSample(t)
	tt.WriteFile(t, "out/notes.txt", []byte("hello"))
	report := run(t, verify.Options{}, ".")
	require.Empty(t, report.Problems)
	require.Equal(t, []fault.Code{fault.Extra}, codesOf(report.Warnings))
}

func TestDifferenceFromTheSourceGivesTheFirstTimeAndBothValues(t *testing.T) {
	asInt, other := rows(laterTimes, 0, nil, 3), tt.OneDevice(rows(laterTimes, 0, nil, 3)...)
	asInt[1].Type = tsfile.Int64
	other.Properties = []tsfile.Property{{Key: "added"}}
	for reason, f := range map[string]tt.File{
		"d.v: at time 1003 the output has 4 (0x4010000000000000), but the source has 3 (0x4008000000000000)":  tt.OneDevice(rows(laterTimes, 0, nil, 4)...),
		"d.v: at time 1001 the output has -0 (0x8000000000000000), but the source has 0 (0x0000000000000000)": tt.OneDevice(rows(laterTimes, tt.Bits(-1<<63), nil, 4)...),
		"d.v: at time 1002 the output has 3 (0x4008000000000000), but the source has nothing":                 tt.OneDevice(rows(laterTimes, 0, 3, nil)...),
		"d.v: at time 1003 the source has 3 (0x4008000000000000), but the outputs have nothing":               tt.OneDevice(rows(laterTimes, 0, nil, nil)...),
		"(time column): at time 1002 the source has a row, but the outputs have nothing":                      tt.OneDevice(rows([]int64{1001, 1003}, 0, 3)...),
		"d.v: at time 1003 the output has 3 (0x4008000000000000), but the source has nothing":                 tt.OneDevice(append(rows(laterTimes, 0, nil, 3), rows([]int64{1003}, 3)...)...),
		"at time 1001 the output has the value INT64 0, but the source has the value DOUBLE 0":                tt.OneDevice(asInt...),
		"table schemas or properties are not those":                                                           other,
	} {
		splitSample(t)
		forge(t, f)
		report := run(t, withSource, "out")
		requireOnly(t, report, fault.Different, "")
		require.ErrorContains(t, report.Problems[len(report.Problems)-1], reason)
	}
}

func TestSourcesMustBeThoseOfTheManifest(t *testing.T) {
	splitSample(t)
	tt.WriteFile(t, "in/a.tsfile.mods", []byte("DELETION,root.db.d.v,9999,1003,1003\n"))
	report := run(t, withSource, "out")
	requireOnly(t, report, fault.Different, "its deletions are not those that were split")
	require.ErrorContains(t, report.Problems[len(report.Problems)-1], "at time 1003 the output has 3")
	requireOnly(t, run(t, verify.Options{Sources: withSource.Sources, Quick: true}, "out"), fault.Different, "not those that were split")
	require.NoError(t, os.Remove("in/a.tsfile.mods"))

	tt.File{}.Write(t, "in/never-split.tsfile")
	requireOnly(t, run(t, withSource, "out"), fault.Missing, "never-split.tsfile: the manifest has no outputs")
}

func TestFilesWithoutAManifestAreComparedPointByPoint(t *testing.T) {
	t.Chdir(t.TempDir())
	first, second := rows([]int64{1, 3}, 1, 3), rows([]int64{2, 3}, 2, 4)
	tt.OneDevice(append(first, second...)...).Write(t, "in/a.tsfile")
	tt.OneDevice(first...).Write(t, "1.tsfile")
	tt.File{Version: tsfile.V3, Groups: []tt.Group{{Device: tt.Device("root.db.d"), Chunks: second}}}.Write(t, "2.tsfile")
	require.Empty(t, run(t, withSource, "1.tsfile", "2.tsfile").Problems)
	requireOnly(t, run(t, withSource, "1.tsfile"), fault.Different, "at time 2")

	// At equal times the later value wins, so their order is part of the data.
	tt.OneDevice(append(second, first...)...).Write(t, "swapped.tsfile")
	requireOnly(t, run(t, withSource, "swapped.tsfile"), fault.Different, "at time 3 the output has 4")
}

func TestDevicesThatPrintAlikeAreEachCompared(t *testing.T) {
	t.Chdir(t.TempDir())
	file := func(a, b int) tt.File {
		return tt.File{Metadata: tsfile.Metadata{Schemas: []tsfile.TableSchema{{Name: "root"}}}, Groups: []tt.Group{
			{Device: tt.Device("root", `\N`, "x"), Chunks: rows([]int64{1}, a)}, {Device: tt.Device("root", "null", "x"), Chunks: rows([]int64{1}, b)},
		}}
	}
	file(1, 2).Write(t, "in/a.tsfile")
	require.Empty(t, run(t, withSource, file(1, 2).Write(t, "copy.tsfile")).Problems)
	for _, wrong := range []tt.File{file(9, 2), file(1, 9)} {
		requireOnly(t, run(t, withSource, wrong.Write(t, "copy.tsfile")), fault.Different, "the output has 9")
	}
}

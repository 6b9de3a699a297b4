package split_test

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/cat"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/inspect"
	"tsload/internal/partition"
	"tsload/internal/shape"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/walk"
)

var unorderedFiles = []string{"shuffled-rows", "shuffled-tablets", "falling-tablets", "overlapping-pages", "one-late-row"}

func unordered(name string) string { return tt.Testdata("old/unusual/" + name + ".tsfile") }

func TestUnorderedFilesAreSorted(t *testing.T) {
	for _, name := range unorderedFiles {
		t.Run(name, func(t *testing.T) {
			path := unordered(name)
			requireEveryWay(t, path, writtenRows(t, path))
			c := newCommand(t.TempDir(), 10_000*day, path)
			require.Contains(t, codesOf(c.run(t).Warnings), fault.TimeOrder)
			require.Contains(t, codesOf(c.problemsIn(t, path)), fault.TimeOrder)
		})
	}
}

func TestCatSelectsTimesThatTheStatisticsLeaveOut(t *testing.T) {
	within := timerange.Of(1650000000000, 1650000000000+20*hour)
	for _, name := range unorderedFiles {
		var want, got []string
		for _, p := range writtenRows(t, unordered(name))[tt.Series{Device: "root.old.d", Measurement: "text", Type: tsfile.Text}] {
			if within.Contains(p.Time) {
				want = append(want, strconv.FormatInt(p.Time, 10), p.Text)
			}
		}
		selection, err := shape.NewSelection(shape.Spec{Measurements: []string{"text"}}, partition.Millisecond)
		require.NoError(t, err)
		selection.Times = within
		for _, row := range catRows(t, unordered(name), cat.Options{Selection: selection}) {
			got = append(got, row[3:]...)
		}
		require.NotEmpty(t, want)
		require.Equal(t, want, got, name)
	}
}

func TestInspectHasTheTrueTimesAndTheStoredLayout(t *testing.T) {
	c := newCommand("", day)
	report, found, err := inspect.Describe(t.Context(), unordered("falling-tablets"), dataset.List(c.paths), 0, inspect.Options{Settings: c.Settings, Layout: true})
	require.NoError(t, err)
	require.Empty(t, found.Problems)
	require.Equal(t, tsfile.Extent{Points: 1800, MinTime: 1650000000000 + hour, MaxTime: 1650000000000 + 600*hour}, report.Extent)
	for _, item := range report.Layouts[0].Items {
		require.True(t, item.Kind != inspect.ChunkItem || item.Indexed)
	}
}

func TestDeletionsReachAnUnorderedChunkByItsStoredOffset(t *testing.T) {
	sample := unordered("shuffled-tablets")
	data := tt.ReadFile(t, sample)
	path := tt.WriteFile(t, filepath.Join(t.TempDir(), "in.tsfile"), data)
	// The first flush has three chunks, with the rows up to 449.
	secondFlush := tt.Chunks(t, data)[3].Offset
	const end = 1650000000000 + 200*hour
	tt.WriteFile(t, path+".mods", fmt.Appendf(nil, "DELETION,root.old.d.long,%d,0,%d\n", secondFlush, end))
	requireEveryWay(t, path, writtenRows(t, sample).Filter(func(s tt.Series, p tt.Point) bool {
		return s.Measurement != "long" || p.Bits >= 450 || p.Time > end
	}))
}

// as012 returns a V3 file of one series, with a chunk of one page for each list of times. The values count
// the points, and the statistics have the first and the last that were written.
func as012(chunks ...[]int64) tt.File {
	group := tt.Group{Device: tt.Device("root.db.d")}
	written := 0
	for _, times := range chunks {
		page := tt.Page{Times: times}
		for range times {
			page.Values = append(page.Values, written)
			written++
		}
		ends := slices.Repeat([]int64{slices.Min(times) + 1}, len(times))
		ends[0], ends[len(ends)-1] = slices.Min(times), slices.Max(times)
		page.Stated = &tt.Page{Times: ends, Values: page.Values}
		group.Chunks = append(group.Chunks, tt.Chunk{Name: "s", Type: tsfile.Int64, Pages: []tt.Page{page}})
	}
	return tt.File{Version: tsfile.V3, Groups: []tt.Group{group}}
}

func TestChunksAroundAnUnorderedOneKeepTheirTurn(t *testing.T) {
	f := as012([]int64{10, 20, 30}, []int64{30, 10, 30, 20, 30, 40}, []int64{20, 40, 50})
	requireEveryWay(t, f.Write(t, filepath.Join(t.TempDir(), "in.tsfile")), f.Model())
}

func TestUnorderedChunksThatDoNotAllStayInMemory(t *testing.T) {
	var chunks [][]int64
	for chunk := range int64(5) {
		// Steps of many bits make a chunk of over a megabyte.
		times := make([]int64, 100_000)
		for i := range times {
			times[i] = (int64(i)*7919%99_991*10 + chunk) * 100
		}
		chunks = append(chunks, times)
	}
	f := as012(chunks...)
	for i := range f.Groups[0].Chunks {
		page := &f.Groups[0].Chunks[i].Pages[0]
		for k := range page.Values {
			page.Values[k] = int64(k)*0x1234567 + int64(i)
		}
	}
	_, got := newCommand(t.TempDir(), day, f.Write(t, filepath.Join(t.TempDir(), "in.tsfile"))).check(t)
	requireModel(t, f.Model(), got)
}

func TestOnlyAFileOfTheOldLibraryMayBeUnordered(t *testing.T) {
	f := as012([]int64{10, 3000, 20, 4000})
	commandFor(t, f.Bytes()).run(t)

	compacted := newCommand(t.TempDir(), 1000, f.Write(t, filepath.Join(t.TempDir(), "1650000000000-7-1-0.tsfile")))
	compacted.fail(t, fault.TimeOrder, tsfile.Restore)
	compacted.Salvage = true
	_, got := compacted.check(t)
	requireModel(t, f.Model(), got)

	f.Version = tsfile.V4
	f.Groups[0].Device = tt.Device("root.db", "d")
	commandFor(t, f.Bytes()).fail(t, fault.TimeOrder, tsfile.Restore)
}

func TestAFlippedBitIsNotTakenForAnUnorderedWriter(t *testing.T) {
	regular := tt.Times(1<<20, 1024, 300)
	uneven := tt.Times(1<<20, 1000, 300)
	for i := range uneven {
		uneven[i] += int64(i * i % 7)
	}
	for _, times := range [][]int64{regular, uneven} {
		f := tt.File{Version: tsfile.V3, Groups: []tt.Group{{Device: tt.Device("root.db.d"), Chunks: []tt.Chunk{tt.SeriesChunk("s", times, tt.Times(1<<30, 1, 3))}}}}
		sound := f.Bytes()
		start := int(tt.Chunks(t, sound)[0].DataStart())
		const headerAndTimes = 300
		for bit := 8 * start; bit < 8*(start+headerAndTimes); bit++ {
			data := slices.Clone(sound)
			data[bit/8] ^= 1 << (bit % 8)
			file, err := walk.Open(context.Background(), "in.tsfile", bytes.NewReader(data), int64(len(data)), false)
			require.NoError(t, err)
			for d, err := range file.Devices() {
				require.NoError(t, err)
				require.Empty(t, d.Defects, "bit %d", bit)
			}
		}
	}
}

func TestDamageInAnUnorderedFileIsAFaultOfTheData(t *testing.T) {
	sound := tt.ReadFile(t, unordered("falling-tablets"))
	c := commandFor(t, sound)
	c.Settings.IntervalMS = 7 * day
	refused := 0
	for at := 0; at < len(sound); at += 7 * tt.Stride() {
		data := slices.Clone(sound)
		data[at] ^= 0x81
		tt.WriteFile(t, c.paths[0], data)
		c.Out = t.TempDir()
		problems := c.try(t.Context()).Problems
		if len(problems) == 0 {
			problems = c.verify(t).Problems
		}
		_, found, err := inspect.Describe(t.Context(), c.paths[0], dataset.List(c.paths), 0, inspect.Options{Settings: c.Settings, Layout: true})
		require.NoError(t, err)
		for _, e := range append(found.Problems, problems...) {
			require.Equal(t, fault.Data, e.Code.Class(), "byte %d: %v", at, e)
		}
		refused += min(len(problems), 1)
	}
	require.Positive(t, refused)
}

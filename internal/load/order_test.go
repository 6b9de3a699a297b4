package load

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/source"
	"tsload/internal/tsfile/tsfiletest"
)

func TestOlderFileThatIsMendedDoesNotOverwriteTheNewer(t *testing.T) {
	for name, spoil := range map[string]func(path string) error{
		"empty":   func(path string) error { return os.Truncate(path, 0) },
		"missing": os.Remove,
		"damaged": func(path string) error {
			data := tsfiletest.ReadFile(t, path)
			data[45] ^= 0x40 // in a value
			return os.WriteFile(path, data, 0o666)
		},
	} {
		for _, viaSplit := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " ", viaSplit), func(t *testing.T) {
				dir, out, fake := t.TempDir(), t.TempDir(), newFake(t)
				o := options(t, fake)
				loadFolder := func() *Report {
					if !viaSplit {
						return load(t, o, dir)
					}
					splitInto(t, out, seconds, dir)
					return load(t, o, out)
				}
				require.NoError(t, spoil(oneSeries(t, dir+"/1-old.tsfile", "d", 1, 1, 2, 1001)))
				oneSeries(t, dir+"/2-new.tsfile", "d", 2, 2, 3)
				require.Equal(t, name == "missing", len(loadFolder().Problems) == 0)
				require.Equal(t, map[int64]int64{2: 2, 3: 2}, valuesOf(t, fake, "d"), "the rest go on")

				oneSeries(t, dir+"/1-old.tsfile", "d", 1, 1, 2, 1001)
				require.Empty(t, loadFolder().Problems)
				require.Equal(t, map[int64]int64{1: 1, 2: 2, 3: 2, 1001: 1}, valuesOf(t, fake, "d"))
			})
		}
	}
}

func TestContentThatComesBackWinsAgain(t *testing.T) {
	for _, names := range [][]string{{"a", "b", "c"}, {"a", "a", "a"}} {
		for _, mode := range []string{"together", "in turn", "follow"} {
			t.Run(fmt.Sprint(names, mode), func(t *testing.T) {
				dir, fake := t.TempDir(), newFake(t)
				o := options(t, fake)
				if mode == "follow" {
					defer following(t, o, dir)()
				}
				for i, value := range []int64{1, 2, 1} {
					oneSeries(t, filepath.Join(dir, names[i]+".tsfile"), "d", value, 5)
					if mode == "together" && i < 2 {
						continue
					}
					if mode != "follow" {
						require.Empty(t, load(t, o, dir).Problems)
					}
					require.Eventually(t, func() bool { return valuesOf(t, fake, "d")[5] == value }, 20*time.Second, time.Millisecond, "content %d", i)
				}
			})
		}
	}
}

func TestIdenticalFilesBothCountIfOneHasDeletions(t *testing.T) {
	dir, fake := t.TempDir(), newFake(t)
	oneSeries(t, dir+"/a.tsfile", "d", 1, 1, 2, 3)
	tsfiletest.WriteFile(t, dir+"/a.tsfile.mods", []byte("DELETION,root.db.d.s,99999,2,2\n"))
	oneSeries(t, dir+"/b.tsfile", "d", 1, 1, 2, 3)
	to := load(t, options(t, fake), dir).Destinations[0]
	require.Equal(t, map[int64]int64{1: 1, 2: 1, 3: 1}, valuesOf(t, fake, "d"))
	require.Equal(t, []int64{6, 1, 2, 3}, []int64{to.PointsRead, to.PointsDeleted, to.PointsOverwritten, to.Points})
	require.Equal(t, 2, to.FilesDelivered)
}

func TestSplitFolderIsLoadedInTheOrderOfItsSources(t *testing.T) {
	dir := t.TempDir()
	paths := []string{oneSeries(t, dir+"/old/x.tsfile", "d", 1, 5), oneSeries(t, dir+"/new/x.tsfile", "d", 2, 5), oneSeries(t, dir+"/a.tsfile", "d", 3, 5)}
	for last, order := range map[int64][]string{2: paths[:2], 1: {paths[1], paths[0]}, 3: paths} {
		out, fake := t.TempDir(), newFake(t)
		splitInto(t, out, seconds, order...)
		require.Empty(t, load(t, options(t, fake), out).Problems)
		require.Equal(t, map[int64]int64{5: last}, valuesOf(t, fake, "d"))
	}
}

func TestCountIsExactWhereFilesInterleave(t *testing.T) {
	dir, fake := t.TempDir(), newFake(t)
	oneSeries(t, dir+"/even.tsfile", "d", 1, tsfiletest.Times(0, 2, 100)...)
	oneSeries(t, dir+"/odd.tsfile", "d", 2, tsfiletest.Times(1, 2, 100)...)
	o := options(t, fake)
	require.EqualValues(t, 200, load(t, o, dir).Destinations[0].PointsCounted)
	again := load(t, o, dir).Destinations[0]
	require.Equal(t, []int64{2, 200}, []int64{int64(again.FilesSkipped), again.PointsCounted})

	fake.Delete(func(_, _, _ string, time int64) bool { return time >= 50 && time < 140 })
	report := load(t, o, dir)
	require.Equal(t, fault.NotArrived, report.Problems[0].Code)
	require.ErrorContains(t, report.Problems[0], "110")
	require.Len(t, fake.Uploads(), 1, "what may have been deleted on purpose is not put back")

	o.ReplayFrom = new(int64(1))
	require.Empty(t, load(t, o, dir).Problems)
}

func TestOnlySeparatelyNamedInputsWarnOfOtherValues(t *testing.T) {
	dir := t.TempDir()
	a, b := oneSeries(t, dir+"/a.tsfile", "d", 1, 1, 2, 3), oneSeries(t, dir+"/b.tsfile", "d", 2, 2, 3, 4)
	same := oneSeries(t, t.TempDir()+"/same.tsfile", "d", 1, 2, 3, 4)
	require.Empty(t, load(t, options(t, newFake(t)), dir).Warnings)
	require.Empty(t, load(t, options(t, newFake(t)), a, same).Warnings)

	report := load(t, options(t, newFake(t)), a, b)
	require.Equal(t, []string{"a.tsfile overwritten"}, codes(report.Warnings))
	require.ErrorContains(t, report.Warnings[0], "at 2 points")
	require.EqualValues(t, 2, report.Destinations[0].PointsConflicting)
}

func TestNewLastFileIsSentAloneThoughEarlierOnesAreRemoved(t *testing.T) {
	for _, follow := range []bool{false, true} {
		dir, fake := t.TempDir(), newFake(t)
		o := options(t, fake)
		stop := func() *Report { return nil }
		if follow {
			stop = following(t, o, dir)
		}
		for i := range 8 {
			path := oneSeries(t, fmt.Sprint(dir, "/", i, ".tsfile"), "d", i, int64(i), int64(i+1))
			if !follow {
				require.Empty(t, load(t, o, dir).Problems)
			}
			waitFor(t, o, i+1, 0)
			require.Equal(t, tsfiletest.ReadFile(t, path), fake.Uploads()[i].Bytes)
			if i%3 == 0 {
				require.NoError(t, os.Remove(path))
			}
		}
		stop()
		require.Len(t, fake.Uploads(), 8)
	}
}

func TestManySmallFilesBecomeOneUploadForEachPartition(t *testing.T) {
	dir, fake := t.TempDir(), newFake(t)
	for i := range 300 {
		oneSeries(t, fmt.Sprintf("%s/%03d.tsfile", dir, i), fmt.Sprint("d", i%5), i, int64(i*10))
	}
	to := load(t, options(t, fake), dir).Destinations[0]
	require.Len(t, fake.Uploads(), 3)
	require.Equal(t, []int64{300, 300}, []int64{int64(to.FilesDelivered), to.PointsCounted})
}

func TestSourcesAreReadAtMostTwice(t *testing.T) {
	small, alone := t.TempDir(), t.TempDir()
	for i := range 50 {
		oneSeries(t, fmt.Sprintf("%s/%03d.tsfile", small, i), "d", i, tsfiletest.Times(int64(i*150), 1, 200)...)
	}
	oneSeries(t, alone+"/a.tsfile", "d", 1, tsfiletest.Times(0, 1, 1000)...)
	// Merging reads a page again where it crosses from one job or window into the next, so this has no overwrites.
	distinct := large(false)
	distinct.Groups = distinct.Groups[:40]
	for _, path := range []string{small, alone, distinct.Write(t, t.TempDir()+"/large.tsfile")} {
		before := source.BytesRead()
		require.Empty(t, load(t, options(t, newFake(t)), path).Problems)
		size := dataset.Size(dataset.List([]string{path}).Files)
		require.InDelta(t, 1.5, float64(source.BytesRead()-before)/float64(size), 0.5, path)
	}
}

// Whatever is done to a folder between loads, and wherever those are cut off, a load that succeeds leaves
// the server with every point of the view.
func TestPropertyServerHasTheViewAfterAnyHistory(outer *testing.T) {
	tsfiletest.Check(outer, func(t *rapid.T) {
		h := newHistory(outer)
		h.options.Shape.Until = rapid.SampledFrom([]string{"", "1001"}).Draw(t, "until")
		for range rapid.IntRange(1, 12).Draw(t, "steps") {
			h.change(t)
			if rapid.Bool().Draw(t, "load") {
				h.load(t)
			}
		}
		h.load(t)
	})
}

// A history is a folder of files that can be changed, and a plain model of it.
type history struct {
	*testing.T
	dir     string
	fake    *iotdbtest.Fake
	options Options
	// files has the values of each sound file by time, and nil for a damaged one.
	files map[string]map[int64]int64
	// cutOffIn counts down the seals until the connection is cut.
	cutOffIn atomic.Int64
}

func newHistory(t *testing.T) *history {
	h := &history{T: t, dir: t.TempDir(), files: map[string]map[int64]int64{}}
	h.fake = iotdbtest.NewFake(t, iotdbtest.Options{Settings: seconds, Hook: func(r iotdbtest.Request) iotdbtest.Answer {
		if r.Kind != iotdbtest.Seal || h.cutOffIn.Add(-1) != 0 {
			return iotdbtest.Answer{}
		}
		return iotdbtest.Answer{DropAfter: r.N%2 == 0, Drop: r.N%2 == 1}
	}})
	h.options = options(t, h.fake)
	return h
}

func (h *history) change(t *rapid.T) {
	path := filepath.Join(h.dir, rapid.SampledFrom([]string{"a", "b", "c", "d"}).Draw(t, "name")+".tsfile")
	require.NoError(t, os.RemoveAll(path+".mods"))
	if rapid.IntRange(0, 5).Draw(t, "damage") == 0 {
		tsfiletest.WriteFile(t, path, []byte("TsFile"))
		h.files[path] = nil
		return
	}
	// There are few contents, so that they come back.
	value := rapid.Int64Range(1, 3).Draw(t, "value")
	times := rapid.SampledFrom([][]int64{{1, 2}, {2, 1001}, {1001, 1002}, {1, 1002, 2001}}).Draw(t, "times")
	oneSeries(h.T, path, "d", value, times...)
	if rapid.IntRange(0, 3).Draw(t, "delete") == 0 {
		tsfiletest.WriteFile(t, path+".mods", fmt.Appendf(nil, "DELETION,root.db.d.s,99999,%d,%[1]d\n", times[0]))
		times = times[1:]
	}
	h.files[path] = map[int64]int64{}
	for _, time := range times {
		h.files[path][time] = value
	}
}

func (h *history) load(t *rapid.T) {
	h.cutOffIn.Store(rapid.Int64Range(-3, 3).Draw(t, "cut off in"))
	report, err := Run(h.Context(), []string{h.dir}, h.options)
	isUnselected := func(time, _ int64) bool { return h.options.Shape.Until != "" && time >= 1001 }
	view := map[int64]int64{}
	for _, path := range slices.Sorted(maps.Keys(h.files)) {
		maps.Copy(view, h.files[path])
	}
	maps.DeleteFunc(view, isUnselected)
	if err != nil && len(view) == 0 {
		require.ErrorContains(t, err, "nothing in the files matches")
		return
	}
	require.NoError(t, err)
	if len(report.Problems) > 0 {
		damaged := slices.ContainsFunc(slices.Collect(maps.Values(h.files)), func(values map[int64]int64) bool { return values == nil })
		require.True(t, damaged || h.cutOffIn.Load() <= 0, report.Problems)
		return
	}
	for _, values := range h.files {
		require.NotNil(t, values, "a damaged file must fail")
	}
	require.Subset(t, valuesOf(h.T, h.fake, "d"), view)

	uploads := len(h.fake.Uploads())
	require.Empty(t, load(h.T, h.options, h.dir).Problems)
	require.Len(t, h.fake.Uploads(), uploads, "the same load again sends nothing")
}

package plainmerge

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func write(t require.TestingT, dir string, i int, f tt.File) *File {
	path := f.Write(t, filepath.Join(dir, fmt.Sprint(i, ".tsfile")))
	return &File{Input: source.Input{Path: path, Real: path}}
}

// eachWinner calls visit for each point that wins, with caches and cursors that have no memory to spare.
func eachWinner(t *testing.T, files []*File, visit func(*Cursor, Point)) {
	var reader Reader
	for window := range New(t.Context(), files, source.NewCache(0)).Windows(t.Context(), timerange.All) {
		for _, d := range window.Devices {
			parts := d.Parts()
			for _, name := range Measurements(parts) {
				cursor := reader.Open(t.Context(), parts, name, d.Times)
				for p, ok := cursor.NextWinner(); ok; p, ok = cursor.NextWinner() {
					visit(cursor, p)
				}
			}
		}
	}
}

type pointName struct {
	device, measurement string
	time                int64
}

func TestWinnersAreThoseOfAMap(t *testing.T) {
	dir := t.TempDir()
	tt.Check(t, func(rt *rapid.T) {
		var files []*File
		want := map[pointName]tt.Point{}
		for i := range rapid.IntRange(1, 4).Draw(rt, "files") {
			f := tt.Files(tt.Shape{Step: 3}).Draw(rt, "file")
			files = append(files, write(rt, dir, i, f))
			from := rapid.Int64Range(-100, 100).Draw(rt, "deleted from")
			tt.WriteFile(rt, files[i].Input.Path+".mods", fmt.Appendf(nil, "DELETION,root.**,%d,%d,%d\n", math.MaxInt32, from, from+40))
			for s, points := range f.Model() {
				for _, p := range points {
					inTable := s.Device[0] == 't'
					if inTable || s.Measurement != "" && (p.Time < from || p.Time > from+40) {
						want[pointName{s.Device, s.Measurement, p.Time}] = p
					}
				}
			}
		}
		got := map[pointName]tt.Point{}
		eachWinner(t, files, func(_ *Cursor, p Point) {
			// Which rows of a tree device are left is not seen by any query.
			if p.From.Name == "" && !p.From.Part.Table {
				return
			}
			s := tt.SeriesOf(p.From.Part.ID, p.From.Name, p.From.Type)
			name := pointName{s.Device, s.Measurement, p.Time}
			_, twice := got[name]
			require.False(rt, twice, name)
			got[name] = tt.Point{Time: p.Time, Bits: p.Bits, Text: string(p.Bytes)}
		})
		for name, p := range want {
			_, found := got[name]
			require.True(rt, found, name)
			require.Equal(rt, p, got[name], name)
		}
		require.Len(rt, got, len(want))
	})
}

func TestManyOverlappingFilesTakeLittleMemoryAndFewDescriptors(t *testing.T) {
	const n, points = 120, 5000
	dir := t.TempDir()
	var files []*File
	for i := range n {
		files = append(files, write(t, dir, i, tt.OneDevice(tt.SeriesChunk("s", tt.Times(int64(i), n, points)))))
	}
	// Where there is no such folder, both counts are 0.
	before, _ := os.ReadDir("/proc/self/fd")
	var next int64
	eachWinner(t, files, func(c *Cursor, p Point) {
		if p.Time != next || p.Bits != next+1 {
			t.Fatalf("point %d is %+v", next, p)
		}
		next++
		if p.Time != n {
			return
		}
		decoded := 0
		for _, r := range c.runs {
			decoded += len(r.decoded)
		}
		assert.Less(t, decoded, n*points/4)
		during, _ := os.ReadDir("/proc/self/fd")
		assert.Less(t, len(during)-len(before), n/2)
	})
	assert.EqualValues(t, n*points, next)
}

func TestSeriesOfUnevenTimesAndSizesIsReadInParts(t *testing.T) {
	times := slices.Concat([]int64{math.MinInt64}, tt.Times(0, 1, 300), tt.Times(1e15, 1e9, 300), []int64{math.MaxInt64})
	text := func(i int) string { return strings.Repeat(fmt.Sprint(i), i%200) }
	chunk := tt.Chunk{Name: "s", Type: tsfile.Text, Pages: []tt.Page{{Times: times}}}
	for i := range times {
		chunk.Pages[0].Values = append(chunk.Pages[0].Values, text(i))
	}
	var got []Point
	eachWinner(t, []*File{write(t, t.TempDir(), 0, tt.OneDevice(chunk, chunk))}, func(_ *Cursor, p Point) { got = append(got, p) })
	require.Len(t, got, len(times))
	for i, p := range got {
		require.Equal(t, times[i], p.Time)
		require.Equal(t, text(i), string(p.Bytes))
	}
}

func TestFilesThatFollowOneAnotherComeInWindows(t *testing.T) {
	dir := t.TempDir()
	files := []*File{write(t, dir, -1, tt.OneDevice(tt.SeriesChunk("s", tt.Times(0, 1, 1500))))}
	for i := range 150 {
		files = append(files, write(t, dir, i, tt.OneDevice(tt.SeriesChunk("s", []int64{int64(10 * i), int64(10*i + 9)}))))
	}
	var next int64
	eachWinner(t, files, func(_ *Cursor, p Point) {
		require.Equal(t, next, p.Time)
		require.Equal(t, next%10 != 0 && next%10 != 9, p.From.Part.Owner == files[0])
		next++
	})
	assert.EqualValues(t, 1500, next)
	want := []timerange.Range{timerange.Of(math.MinInt64, 639), timerange.Of(640, 1279), timerange.Of(1280, math.MaxInt64)}
	assert.Equal(t, want, divide(files, timerange.All))
}

func TestFilesThatAllOverlapShareOneWindow(t *testing.T) {
	var files []*File
	for i := range int64(1000) {
		files = append(files, &File{times: timerange.Of(i, 5000+i)})
	}
	assert.Equal(t, []timerange.Range{timerange.All}, divide(files, timerange.All))
}

func TestALongIndexIsNotReadAgainForEveryFewFiles(t *testing.T) {
	windowsWith := func(indexSize int64) int {
		files := []*File{{times: timerange.Of(0, 10_000), indexSize: indexSize}}
		for i := range int64(10_000) {
			files = append(files, &File{times: timerange.Of(i, i)})
		}
		return len(divide(files, timerange.All))
	}
	assert.Equal(t, 10, windowsWith(999*openingCost))
	assert.Equal(t, 3, windowsWith(1<<30), "a window is still bounded")
}

func TestTablesOfTwoDatabasesStayApart(t *testing.T) {
	f := tt.File{Groups: []tt.Group{{Device: tt.Device("t"), Chunks: []tt.Chunk{tt.TimeChunk([]int64{1})}}}}
	f.Schemas = []tsfile.TableSchema{{Name: "t"}}
	var files []*File
	for i, database := range []string{"a", "b", "a"} {
		files = append(files, write(t, t.TempDir(), i, f))
		files[i].TableDatabase = database
	}
	var winners []*File
	eachWinner(t, files, func(_ *Cursor, p Point) { winners = append(winners, p.From.Part.Owner) })
	assert.Equal(t, []*File{files[2], files[1]}, winners)
}

func TestOnlyADataDirectorysSeriesAreCastToTheirLastType(t *testing.T) {
	for isDataDirectory, want := range map[bool][]string{true: {"DOUBLE 1", "DOUBLE 2", "DOUBLE 2.5"}, false: {"INT32 1", "INT32 2", "DOUBLE 2.5"}} {
		var files []*File
		for _, f := range dataset.List([]string{tt.Testdata("reported/altered-type")}).InOrder() {
			files = append(files, &File{Input: f.Input})
			if isDataDirectory {
				files[len(files)-1].Rank = f.Rank
			}
		}
		var got []string
		for window := range New(t.Context(), files, source.NewCache(1<<20)).Windows(t.Context(), timerange.All) {
			cursor := new(Reader).Open(t.Context(), window.Devices[0].Parts(), "s", timerange.All)
			for p, ok := cursor.Next(); ok; p, ok = cursor.Next() {
				got = append(got, fmt.Sprint(p.Type, " ", p.Type.Number(p.Value)))
			}
		}
		require.Equal(t, want, got)
	}
}

func TestAFileWithABadPageFailsAndTheOthersGoOn(t *testing.T) {
	bad := tt.SeriesChunk("s", []int64{1, 2})
	bad.Pages[0].Body = []byte{0x7F, 1}
	dir := t.TempDir()
	files := []*File{write(t, dir, 0, tt.OneDevice(tt.SeriesChunk("s", []int64{2, 3}))), write(t, dir, 1, tt.OneDevice(bad))}
	var times []int64
	eachWinner(t, files, func(_ *Cursor, p Point) { times = append(times, p.Time) })
	assert.Equal(t, []int64{2, 3}, times)
	assert.Nil(t, files[0].Failure())
	assert.Equal(t, fault.Damaged, files[1].Failure().Code)
}

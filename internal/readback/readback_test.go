package readback

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/fault"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

func fileAt(t *testing.T, path string) File {
	inputs, problems := source.Find([]string{path})
	require.Empty(t, problems)
	return File{Input: inputs[0], Database: "readback"}
}

func write(t *testing.T, f tsfiletest.File) File {
	return fileAt(t, f.Write(t, filepath.Join(t.TempDir(), "a.tsfile")))
}

func open(t *testing.T, f File) *source.Source {
	src, err := source.Read(t.Context(), f.Input)
	require.NoError(t, err)
	t.Cleanup(src.Close)
	return src
}

// points returns a chunk group in which series s has one value at all the times.
func points(device string, value any, times ...int64) tsfiletest.Group {
	chunk := tsfiletest.SeriesChunk("s", times)
	for i := range times {
		chunk.Pages[0].Values[i] = value
	}
	return tsfiletest.Group{Device: tsfiletest.Device("root.readback." + device), Chunks: []tsfiletest.Chunk{chunk}}
}

func v3(groups ...tsfiletest.Group) tsfiletest.File {
	return tsfiletest.File{Version: tsfile.V3, Groups: groups}
}

func TestDistinctTimesAgreeWithDecoding(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.tsfile")
	tsfiletest.Check(t, func(rt *rapid.T) {
		f := tsfiletest.Files(tsfiletest.Shape{Step: 3}).Draw(rt, "file")
		f.Write(rt, path)
		from := rapid.Int64Range(-100, 100).Draw(rt, "deleted from")
		tsfiletest.WriteFile(rt, path+".mods", fmt.Appendf(nil, "DELETION,root.**,%d,%d,%d\n", math.MaxInt32, from, from+40))
		src, err := source.Read(t.Context(), source.Input{Path: path, Real: path})
		require.NoError(rt, err)
		defer src.Close()
		c, model := counter{src: src}, f.Model().Merged()
		for d, err := range src.Devices() {
			require.NoError(rt, err)
			deletions, columns := src.DeletionsOf(d), d.Columns()
			for i, s := range columns {
				var want int64
				for _, p := range model[tsfiletest.SeriesOf(d.ID, s.Name, s.Type)] {
					if d.Table || p.Time < from || p.Time > from+40 {
						want++
					}
				}
				got, err := c.distinctTimes(d, &deletions, &columns[i])
				require.NoError(rt, err)
				require.Equal(rt, want, got, d.NameOf(&s))
			}
		}
	})
}

func TestCountsBatchesItsQueries(t *testing.T) {
	var groups []tsfiletest.Group
	for i := range 5000 {
		groups = append(groups, points(fmt.Sprint("d", i), 0, 1, 2))
	}
	fake := iotdbtest.NewFake(t, iotdbtest.Options{})
	total, problems, err := Counts(t.Context(), iotdbtest.Dial(t, fake.Config()), open(t, write(t, v3(groups...))), "")
	require.NoError(t, err)
	assert.EqualValues(t, 10_000, total)
	require.Len(t, problems, problemsOfEachKind)
	assert.Equal(t, "the file has 2 points from time 1 to 2, and the server only 0 (and 4980 more like it)", problems[len(problems)-1].Message)
	assert.Equal(t, 3, fake.Seen(iotdbtest.Statement))
}

func TestAQueryThatThrowsIsAProblemAndALostOneAnError(t *testing.T) {
	file := write(t, v3(points("a", 0, 1), points("bad", 0, 1), points("c", 0, 1)))
	for _, lost := range []bool{false, true} {
		fake := iotdbtest.NewFake(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) iotdbtest.Answer {
			if !strings.Contains(r.SQL, "`bad`") {
				return iotdbtest.Answer{}
			}
			return iotdbtest.Answer{Code: 301, Message: "cannot decode", Drop: lost}
		}})
		_, counted, countErr := Counts(t.Context(), iotdbtest.Dial(t, fake.Config()), open(t, file), "")
		compared, compareErr := Compare(t.Context(), iotdbtest.Dial(t, fake.Config()), []File{file}, nil)
		assert.Equal(t, []bool{lost, lost}, []bool{countErr != nil, compareErr != nil})
		for _, problems := range [][]*fault.Error{counted, compared.Problems} {
			if !lost {
				require.Len(t, problems, 3)
				assert.Equal(t, fault.NotArrived, problems[1].Code)
				assert.Regexp(t, `root.readback.bad: .*cannot decode`, problems[1].Error())
			}
		}
	}
}

func TestCompareGoesOnAfterAnUnreadableFile(t *testing.T) {
	files := []File{fileAt(t, tsfiletest.Corpus("v3-unsealed")), write(t, v3(points("d", 7, 5, 6)))}
	var reported int64
	conn := iotdbtest.Dial(t, iotdbtest.NewFake(t, iotdbtest.Options{}).Config())
	result, err := Compare(t.Context(), conn, files, func(n int64) { reported += n })
	require.NoError(t, err)
	assert.Equal(t, 1, result.Files)
	require.Len(t, result.Problems, 2)
	assert.Equal(t, fault.Unsealed, result.Problems[0].Code)
	assert.Equal(t, "at time 5 the file has 7, and the server has nothing", result.Problems[1].Message)
	assert.Equal(t, files[0].Input.Size+files[1].Input.Size, reported)
}

func TestGroupByTimeKeepsDistantDevicesApart(t *testing.T) {
	var got []timerange.Range
	for _, g := range groupByTime([]*tally{{times: timerange.Of(0, 1000)}, {times: timerange.Of(5000, 6000)}, {times: timerange.Of(10, 1010)}}) {
		got = append(got, g.times)
	}
	assert.Equal(t, []timerange.Range{{0, 1010}, {5000, 6000}}, got)
}

func TestWindowsCoverAllTimesOnce(t *testing.T) {
	members := []*member{{times: timerange.None}}
	for i := range int64(120) {
		members = append(members, &member{times: timerange.Of(10*i, 10*i+15)})
	}
	assert.Equal(t, []timerange.Range{{0, 499}, {500, 999}, {1000, 1205}}, windows(members))
}

func TestShelfBoundsOpenFiles(t *testing.T) {
	file := write(t, v3(points("d", 0, 1)))
	var s shelf
	defer s.closeAll()
	members := make([]member, maxOpenFiles+1)
	for i := range members {
		members[i].File = file
		require.NoError(t, s.take(t.Context(), &members[i]))
		require.NoError(t, s.take(t.Context(), &members[0]))
	}
	assert.Len(t, s.open, maxOpenFiles)
	assert.NotNil(t, members[0].src)
	assert.Nil(t, members[1].src)
}

func TestSeriesAtTheEndsOfTimeAreAskedForSingly(t *testing.T) {
	second := points("a", 0, math.MaxInt64)
	second.Chunks[0].Name = "u"
	file := write(t, v3(points("a", 0, 1), second, points("b", 0, 1)))
	fake := iotdbtest.NewFake(t, iotdbtest.Options{})
	_, err := Compare(t.Context(), iotdbtest.Dial(t, fake.Config()), []File{file}, nil)
	require.NoError(t, err)
	assert.Equal(t, 3, fake.Seen(iotdbtest.Statement))
}

package readback

import (
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

func fileAt(t *testing.T, path string) File {
	data := dataset.List([]string{path})
	require.Empty(t, data.Problems)
	return File{Input: data.Files[0].Input, Database: "readback"}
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

// askingForTTLs is the statements that a tree without TTLs costs.
const askingForTTLs = 1

func TestCountsBatchesItsQueries(t *testing.T) {
	var groups []tsfiletest.Group
	for i := range 5000 {
		groups = append(groups, points(fmt.Sprint("d", i), 0, 1, 2))
	}
	fake, node := newFake(t, iotdbtest.Options{})
	load(t, node, write(t, v3(groups[0])))
	total, problems := count(t, node, write(t, v3(groups...)))
	assert.EqualValues(t, 10_000, total)
	require.Len(t, problems, problemsOfEachKind)
	assert.Equal(t, "the files have 2 points from time 1 to 2, and the server only 0 (and 4979 more like it)", problems[len(problems)-1].Message)
	assert.Equal(t, askingForTTLs+3, fake.Seen(iotdbtest.Statement))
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
		counted, countErr := countsOf(t, file).Check(t.Context(), iotdbtest.Dial(t, fake.Config()))
		compared, compareErr := Compare(t.Context(), iotdbtest.Dial(t, fake.Config()), []File{file}, Options{Memory: ampleMemory})
		assert.Equal(t, []bool{lost, lost}, []bool{countErr != nil, compareErr != nil})
		for _, problems := range [][]*fault.Error{counted.Problems, compared.Problems} {
			if !lost {
				require.Len(t, problems, 3)
				assert.Equal(t, fault.NotArrived, problems[2].Code)
				assert.Regexp(t, `root.readback.bad: .*cannot decode`, problems[2].Error())
			}
		}
	}
}

func TestCompareGoesOnAfterAnUnreadableFile(t *testing.T) {
	files := []File{fileAt(t, tsfiletest.Corpus("v3-unsealed")), write(t, v3(points("d", 7, 5, 6)))}
	var reported int64
	conn := iotdbtest.Dial(t, iotdbtest.NewFake(t, iotdbtest.Options{}).Config())
	result, err := Compare(t.Context(), conn, files, Options{Memory: ampleMemory, Progress: func(n int64) { reported += n }})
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
	assert.Equal(t, []timerange.Range{timerange.Of(0, 1010), timerange.Of(5000, 6000)}, got)
}

func TestSeriesAtTheEndsOfTimeAreAskedForSingly(t *testing.T) {
	second := points("a", 0, math.MaxInt64)
	second.Chunks[0].Name = "u"
	file := write(t, v3(points("a", 0, 1), second, points("b", 0, 1)))
	fake := iotdbtest.NewFake(t, iotdbtest.Options{})
	_, err := Compare(t.Context(), iotdbtest.Dial(t, fake.Config()), []File{file}, Options{Memory: ampleMemory})
	require.NoError(t, err)
	assert.Equal(t, askingForTTLs+3, fake.Seen(iotdbtest.Statement))
}

func TestCountFailsWhenInterleavedFilesHaveLostPoints(t *testing.T) {
	fake, node := newFake(t, iotdbtest.Options{})
	counts := NewCounts("")
	for first := range int64(2) {
		file := write(t, v3(points("d", 1, tsfiletest.Times(first, 2, 100)...)))
		load(t, node, file)
		require.NoError(t, counts.AddFile(open(t, file).File.File))
	}
	counted, err := counts.Check(t.Context(), node.Conn)
	require.NoError(t, err)
	assert.Equal(t, Counted{Points: 200, anyFound: true}, counted)

	fake.Delete(func(_, _, _ string, time int64) bool { return 50 <= time && time < 140 })
	counted, err = counts.Check(t.Context(), node.Conn)
	require.NoError(t, err)
	assert.Equal(t, []string{"not-arrived root.readback.d.s: the files have 200 points from time 0 to 199, and the server only 110"}, summary(counted.Problems))
}

func TestQueriesThatAreTooLargeAreAskedInParts(t *testing.T) {
	fake, node := newFake(t, iotdbtest.Options{MaxCountColumns: 40})
	checkWideDevices(t, node)
	// Each of the 8 passes over 2,000 columns settles at about 31 of them in a query.
	assert.Less(t, fake.Seen(iotdbtest.Statement), 8*80)
}

func TestBatchOfDevicesThatIsTooLargeIsHalved(t *testing.T) {
	var groups []tsfiletest.Group
	for i := range 100 {
		groups = append(groups, points(fmt.Sprint("d", i), i, 1, 2))
	}
	fake, node := newFake(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) iotdbtest.Answer {
		if strings.Count(r.SQL, "root.") > 30 {
			return iotdbtest.Answer{Code: 719}
		}
		return iotdbtest.Answer{}
	}})
	file := write(t, v3(groups...))
	load(t, node, file)
	assert.Equal(t, Result{Files: 1, Points: 200}, compare(t, node, file))
	assert.Equal(t, askingForTTLs+2+4, fake.Seen(iotdbtest.Statement))
}

func TestServerWithNoMemoryForOneSeriesIsAnError(t *testing.T) {
	file := write(t, v3(wideRows(tsfiletest.Device("root.readback.wide"), 8), points("d", 1, 1)))
	_, node := newFake(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) iotdbtest.Answer {
		if r.Kind == iotdbtest.Statement {
			return iotdbtest.Answer{Code: 719}
		}
		return iotdbtest.Answer{}
	}})
	_, err := countsOf(t, file).Check(t.Context(), node.Conn)
	assert.True(t, iotdb.AskedTooMuch(err), err)
	_, err = Compare(t.Context(), node.Conn, []File{file}, Options{Memory: ampleMemory})
	assert.True(t, iotdb.AskedTooMuch(err), err)
}

func TestBytesReadGrowEvenlyWithOverlappingFiles(t *testing.T) {
	_, node := newFake(t, iotdbtest.Options{})
	var files []File
	for i := range int64(202) {
		var groups []tsfiletest.Group
		for d := range 10 {
			groups = append(groups, points(fmt.Sprint("d", d), i, tsfiletest.Times(i, 1000, 5)...))
		}
		files = append(files, write(t, v3(groups...)))
	}
	load(t, node, files...)
	readPerFile := func(n int) float64 {
		before := source.BytesRead()
		result := compare(t, node, files[:n]...)
		require.Empty(t, result.Problems)
		require.EqualValues(t, 50*n, result.Points)
		return float64(source.BytesRead()-before) / float64(n)
	}
	few := readPerFile(10)
	for _, n := range []int{100, 101, 202} {
		assert.InEpsilon(t, few, readPerFile(n), 0.05, "%d files", n)
	}
}

func TestComparingNothingFails(t *testing.T) {
	_, node := newFake(t, iotdbtest.Options{})
	deleted := write(t, v3(points("d", 1, 1, 5)))
	tsfiletest.WriteFile(t, deleted.Input.Path+".mods", []byte("DELETION,root.readback.d.s,99999,1,1\nDELETION,root.readback.d.s,99999,5,5\n"))
	for _, files := range [][]File{nil, {write(t, v3())}, {deleted}} {
		problems := compare(t, node, files...).Problems
		require.Len(t, problems, 1)
		assert.Equal(t, fault.NoInput, problems[0].Code)
	}
}

func TestTablesInNoDatabaseFail(t *testing.T) {
	_, node := newFake(t, iotdbtest.Options{})
	file := write(t, tableFile(textRows(tsfiletest.Device("t", "a"), "s", "x"), textRows(tsfiletest.Device("t", "b"), "s", "x")))
	file.Database = ""
	result := compare(t, node, file)
	assert.Zero(t, result.Files)
	assert.Equal(t, []string{"schema : the file has tables, and does not say which database they belong to"}, summary(result.Problems))
}

func TestExactFailsIfTheServerHidesItsDatabases(t *testing.T) {
	_, node := newFake(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) iotdbtest.Answer {
		if r.SQL == "show databases" {
			return iotdbtest.Answer{Columns: []string{"Database"}}
		}
		return iotdbtest.Answer{}
	}})
	file := write(t, v3(points("d", 1, 1)))
	load(t, node, file)
	problems := compareExactly(t, node, file).Problems
	require.Len(t, problems, 1)
	assert.ErrorContains(t, problems[0], "it cannot be told what only it has")
}

func TestExactLeavesOutViews(t *testing.T) {
	_, node := newFake(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) iotdbtest.Answer {
		if strings.HasPrefix(r.SQL, "show timeseries") {
			return iotdbtest.Answer{Columns: []string{"Timeseries", "ViewType"}, Rows: [][]string{{"root.readback.d.s", "BASE"}, {"root.readback.alias.s", "VIEW"}}}
		}
		return iotdbtest.Answer{}
	}})
	load(t, node, write(t, v3(points("d", 1, 1), points("alias", 1, 1))))
	assert.Equal(t, Result{Files: 1, Points: 1}, compareExactly(t, node, write(t, v3(points("d", 1, 1)))))
}

func TestNothingIsComparedForAUserWhoMayNotReadIt(t *testing.T) {
	_, node := newFake(t, iotdbtest.Options{Version: "1.3.7", Hook: func(r iotdbtest.Request) iotdbtest.Answer {
		if strings.HasPrefix(r.SQL, "list privileges") {
			return iotdbtest.Answer{Columns: []string{"Role", "Path", "Privileges"}, Rows: [][]string{{"", "root.readback.a.**", "READ_DATA"}}}
		}
		return iotdbtest.Answer{}
	}})
	a, b := write(t, v3(points("a", 1, 1))), write(t, v3(points("b", 1, 1)))
	load(t, node, a, b)
	compareAsAnn := func(exact bool, files ...File) Result {
		result, err := Compare(t.Context(), node.Conn, files, Options{User: "ann", Exact: exact, Memory: ampleMemory})
		require.NoError(t, err)
		return result
	}
	assert.Equal(t, Result{Files: 1, Points: 1}, compareAsAnn(false, a))
	assert.Equal(t, []string{"privilege : the user ann lacks READ_DATA on root.readback.b.**, so the points cannot be read back"}, summary(compareAsAnn(false, a, b).Problems))
	assert.Equal(t, []string{
		"privilege : the user ann lacks READ_DATA on root.readback.**, so the server would hide from --exact what only it has",
		"privilege : the user ann lacks READ_SCHEMA on root.readback.**, so the server would hide from --exact what only it has",
	}, summary(compareAsAnn(true, a).Problems))
}

func TestATableHoldsADeviceWhoseTagsTheFileNamesOnlyInPart(t *testing.T) {
	onServer := &table{tags: []string{"a", "b"}}
	device := tsfiletest.Device("t", "1", "2")
	assert.True(t, onServer.holds([]string{"a"}, device))
	assert.True(t, onServer.holds(nil, device))
	assert.False(t, onServer.holds([]string{"b"}, device))
	assert.False(t, onServer.holds(nil, tsfiletest.Device("t", "1", "2", "3")))
}

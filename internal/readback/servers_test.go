package readback

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/plainmerge"
	"tsload/internal/sink"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

// The tests of this file hold for the fake, and with the tag e2e for a real server.

type server struct {
	*iotdb.Conn
	readsV4     bool
	deletePoint func(t *testing.T, device, measurement string, time int64)
}

// newServer returns a server on which the test may use these databases.
var newServer = func(t *testing.T, _ ...string) server {
	_, node := newFake(t, iotdbtest.Options{})
	return node
}

func newFake(t *testing.T, o iotdbtest.Options) (*iotdbtest.Fake, server) {
	fake := iotdbtest.NewFake(t, o)
	deletePoint := func(_ *testing.T, device, measurement string, time int64) {
		fake.Delete(func(_, d, m string, at int64) bool { return d == device && m == measurement && at == time })
	}
	return fake, server{Conn: iotdbtest.Dial(t, fake.Config()), readsV4: true, deletePoint: deletePoint}
}

func tableDatabase(t *testing.T, f File) string {
	if len(open(t, f).Schemas) == 0 {
		return ""
	}
	return f.Database
}

func load(t *testing.T, node server, files ...File) {
	for _, f := range files {
		data := tsfiletest.ReadFile(t, f.Input.Path)
		require.NoError(t, node.Upload(t.Context(), tableDatabase(t, f), bytes.NewReader(data), int64(len(data)), nil))
	}
}

const ampleMemory = 256 << 20

func compare(t *testing.T, node server, files ...File) Result {
	result, err := Compare(t.Context(), node.Conn, files, Options{Memory: ampleMemory})
	require.NoError(t, err)
	return result
}

func compareExactly(t *testing.T, node server, files ...File) Result {
	result, err := Compare(t.Context(), node.Conn, files, Options{Memory: ampleMemory, Exact: true})
	require.NoError(t, err)
	return result
}

// countsOf counts what a view of the files has.
func countsOf(t *testing.T, files ...File) *Counts {
	counts := NewCounts(tableDatabase(t, files[0]))
	counts.Recount = func(_ context.Context, times timerange.Range, to *Counts) error {
		countWithin(t, times, files, to)
		return nil
	}
	countWithin(t, timerange.All, files, counts)
	return counts
}

func countWithin(t *testing.T, times timerange.Range, files []File, counts *Counts) {
	var inputs []*plainmerge.File
	for _, f := range files {
		counts.AddSchemas(open(t, f).Schemas)
		inputs = append(inputs, &plainmerge.File{Input: f.Input})
	}
	reader := plainmerge.Reader{Memory: ampleMemory}
	for window := range plainmerge.New(t.Context(), inputs, source.NewCache(ampleMemory)).Windows(t.Context(), times) {
		for _, d := range window.Devices {
			parts := d.Parts()
			for _, name := range plainmerge.Measurements(parts) {
				cursor := reader.Open(t.Context(), parts, name, d.Times)
				for p, ok := cursor.NextWinner(); ok; p, ok = cursor.NextWinner() {
					chunk := tsfile.EncodedChunk{Measurement: name, Role: p.From.Role, Stats: tsfile.Statistics{Count: 1, Start: p.Time, End: p.Time}}
					require.NoError(t, counts.Add(&sink.Chunk{EncodedChunk: chunk, Device: p.From.Part.ID}))
				}
			}
		}
	}
}

func count(t *testing.T, node server, files ...File) (int64, []*fault.Error) {
	counted, err := countsOf(t, files...).Check(t.Context(), node.Conn)
	require.NoError(t, err)
	return counted.Points, counted.Problems
}

// tableFile has tables with the tag k, and the TEXT columns of its groups.
func tableFile(groups ...tsfiletest.Group) tsfiletest.File {
	file := tsfiletest.File{Groups: groups}
	for _, g := range groups {
		if file.Schema(g.Device.Table()) != nil {
			continue
		}
		columns := []tsfile.ColumnSchema{{Name: "k", Type: tsfile.String, Category: tsfile.Tag}}
		for _, chunk := range g.Chunks[1:] {
			columns = append(columns, tsfile.ColumnSchema{Name: chunk.Name, Type: tsfile.Text, Category: tsfile.Field})
		}
		file.Schemas = append(file.Schemas, tsfile.TableSchema{Name: g.Device.Table(), Columns: columns})
	}
	return file
}

// textRows returns an aligned device whose column has the values at the times 1, 2 and so on.
func textRows(device tsfile.DeviceID, column string, values ...any) tsfiletest.Group {
	times := tsfiletest.TimeChunk(tsfiletest.Times(1, 1, len(values)))
	return tsfiletest.Group{Device: device, Chunks: []tsfiletest.Chunk{times, tsfiletest.ValueChunk(column, tsfile.Text, values)}}
}

// wideRows returns an aligned device with two rows.
func wideRows(device tsfile.DeviceID, columns int) tsfiletest.Group {
	g := tsfiletest.Group{Device: device, Chunks: []tsfiletest.Chunk{tsfiletest.TimeChunk([]int64{1, 2})}}
	for i := range columns {
		g.Chunks = append(g.Chunks, tsfiletest.ValueChunk(fmt.Sprint("s", i), tsfile.Text, []any{"a", fmt.Sprint(i)}))
	}
	return g
}

func summary(problems []*fault.Error) (lines []string) {
	for _, p := range problems {
		lines = append(lines, fmt.Sprintf("%s %s: %s", p.Code, p.Series, p.Message))
	}
	return lines
}

func TestCorpusComesBack(t *testing.T) {
	for _, name := range []string{
		"v3-tree-plain", "v3-tree-aligned", "v3-strings", "v3-float-special", "v3-duplicates", "v3-all-null-rows", "v3-many-measurements",
		"v4-many-devices", "v4-table-several", "v4-table-tags", "py-2.5.0-table-types",
	} {
		t.Run(name, func(t *testing.T) {
			file := fileAt(t, tsfiletest.Corpus(name))
			src := open(t, file)
			database := file.Database
			if len(src.Schemas) == 0 {
				database = "root." + treepath.Split(src.DeviceIDs()[0].String())[1]
			}
			node := newServer(t, database)
			if src.Version == tsfile.V4 && !node.readsV4 {
				t.Skip("the node does not read V4")
			}
			_, problems := count(t, node, file)
			assert.NotEmpty(t, problems)
			assert.NotEmpty(t, compare(t, node, file).Problems)

			load(t, node, file)
			want := tsfiletest.Read(t, file.Input.Path).Merged().Points()
			assert.Equal(t, Result{Files: 1, Points: want, HasTables: len(src.Schemas) > 0}, compare(t, node, file))
			exact := compareExactly(t, node, file)
			// A real server counts a time twice that two chunks of one file have.
			if name == "v3-duplicates" {
				exact.Warnings = slices.DeleteFunc(exact.Warnings, func(w *fault.Error) bool { return w.Code == fault.Miscounted })
			}
			assert.Empty(t, exact.Warnings)
			exact.Warnings = nil
			assert.Equal(t, Result{Files: 1, Points: want, HasTables: len(src.Schemas) > 0}, exact)
			total, problems := count(t, node, file)
			assert.Empty(t, problems)
			assert.Equal(t, want, total)
		})
	}
}

func TestTreeDifferencesAreFound(t *testing.T) {
	node := newServer(t, "root.readback")
	mistyped := points("typed", 1, 1)
	mistyped.Chunks[0].Type = tsfile.Timestamp
	load(t, node, write(t, v3(
		points("changed", 1, 1), points("changed", 9, 2, 3), points("extra", 1, 0, 1, 2, 3, 4), points("short", 1, 1, 3, 9), mistyped)))
	file := write(t, v3(points("changed", 1, 1, 2, 3), points("extra", 1, 1, 3), points("short", 1, 1, 2, 3), points("typed", 1, 1)))

	_, problems := count(t, node, file)
	assert.Equal(t, []string{"not-arrived root.readback.short.s: the files have 3 points from time 1 to 3, and the server only 2"}, summary(problems))
	result := compare(t, node, file)
	assert.Equal(t, []string{
		"different root.readback.changed.s: at time 2 the file has 1, and the server has 9",
		"not-arrived root.readback.short.s: at time 2 the file has 1, and the server has nothing",
		"different root.readback.typed.s: at time 1 the file has 1, and the server has a value of type TIMESTAMP, not INT64",
	}, summary(result.Problems))
	assert.Equal(t, []string{"extra : the server has 1 more point in these series and times, the first in root.readback.extra.s at time 2"}, summary(result.Warnings))
	assert.EqualValues(t, 5, result.Points)
}

func TestTableDifferencesAreFound(t *testing.T) {
	node := newServer(t, "readback")
	device := func(tag string, values ...any) tsfiletest.Group {
		return textRows(tsfiletest.Device("t", tag), "s", values...)
	}
	table := func(groups ...tsfiletest.Group) File { return write(t, tableFile(groups...)) }
	const injection = "x' or '1'='1"
	load(t, node, table(device(`\N`, "a"), device("", "a", nil), device("null", "a", "b"), device("other", "a", "b")))
	file := table(device(`\N`, "a", nil), device("", "a", ""), device("null", "a", "B"), device(injection, nil))

	_, problems := count(t, node, file)
	assert.Equal(t, []string{
		"not-arrived t: the files have 2 rows from time 1 to 2, and the server only 1",
		"not-arrived t..s: the files have 2 points from time 1 to 2, and the server only 1",
		"not-arrived t." + injection + ": the files have 1 row from time 1 to 1, and the server only 0",
	}, summary(problems))
	missingRow := "not-arrived t." + injection + " (time column): at time 1 the file has a row, and the server has nothing"
	assert.Equal(t, []string{
		"not-arrived t (time column): at time 2 the file has a row, and the server has nothing",
		`not-arrived t..s: at time 2 the file has "", and the server has nothing`,
		`different t.null.s: at time 2 the file has "B", and the server has "b"`,
		missingRow,
	}, summary(compare(t, node, file).Problems))
	assert.Equal(t, []string{missingRow}, summary(compare(t, node, table(device(injection, nil))).Problems), "a device that is asked for alone")
}

func TestLaterFilesWinAndDeletionsCount(t *testing.T) {
	node := newServer(t, "root.readback")
	early, late := write(t, v3(points("d", 1, 1, 2, 3))), write(t, v3(points("d", 2, 2, 3, 4)))
	load(t, node, early, write(t, v3(points("d", 2, 2))))
	assert.Len(t, compare(t, node, early, late).Problems, 1)

	tsfiletest.WriteFile(t, late.Input.Path+".mods", []byte("DELETION,root.readback.d.s,99999,3,4\n"))
	assert.Equal(t, Result{Files: 2, Points: 3}, compare(t, node, early, late))
	assert.Equal(t, []string{"different root.readback.d.s: at time 2 the file has 1, and the server has 2"}, summary(compare(t, node, late, early).Problems))
	total, problems := count(t, node, late)
	assert.Empty(t, problems)
	assert.EqualValues(t, 1, total)
}

func TestMoreFilesThanMayBeOpen(t *testing.T) {
	node := newServer(t, "root.readback")
	const n = 230
	var files []File
	var winners []tsfiletest.Group
	// All files overlap, and each is overwritten at the last time by the next.
	for i := range int64(n) {
		files, winners = append(files, write(t, v3(points("d", i, i, n)))), append(winners, points("d", i, i))
	}
	load(t, node, write(t, v3(append(winners, points("d", n-1, n))...)))
	assert.Equal(t, Result{Files: n, Points: n + 1}, compare(t, node, files...))
}

func TestResultsLargerThanASlice(t *testing.T) {
	node := newServer(t, "root.readback")
	const rows = 5 * sliceBytes / 2 / 4096
	var groups []tsfiletest.Group
	for first := int64(0); first < rows; first += 256 {
		g := points("long", strings.Repeat("x", 4096), tsfiletest.Times(first, 1, 256)...)
		g.Chunks[0].Type = tsfile.Text
		groups = append(groups, g)
	}
	short := points("short", "x", 1)
	short.Chunks[0].Type = tsfile.Text
	file := write(t, v3(append(groups, short)...))
	load(t, node, file)
	assert.Equal(t, Result{Files: 1, Points: rows + 1}, compare(t, node, file))

	node.deletePoint(t, "root.readback.long", "s", rows-1)
	result := compare(t, node, file)
	require.Len(t, result.Problems, 1)
	assert.Contains(t, result.Problems[0].Message, fmt.Sprint("at time ", rows-1))
}

func TestNamesStayNames(t *testing.T) {
	node := newServer(t, "root.readback")
	var groups []tsfiletest.Group
	for _, name := range []string{"select", "null", "`*`", "`**`", "`a``) from root.** --`", "`a,b.c`", "`1`", "温度"} {
		g := points(name, 1, 1)
		g.Chunks[0].Name = name
		groups = append(groups, g)
	}
	load(t, node, write(t, v3(points("other", 1, 1))))
	file := write(t, v3(groups...))
	_, problems := count(t, node, file)
	require.Len(t, problems, 1)
	assert.ErrorContains(t, problems[0], "none of the 8 points")
	load(t, node, file)
	_, problems = count(t, node, file)
	assert.Empty(t, problems)
	assert.Equal(t, Result{Files: 1, Points: int64(len(groups))}, compare(t, node, file))
}

func TestAlignedDeviceOf2000Columns(t *testing.T) {
	checkWideDevices(t, newServer(t, "root.readback", "readback"))
}

func checkWideDevices(t *testing.T, node server) {
	tree, table := v3(wideRows(tsfiletest.Device("root.readback.wide"), 2000)), tableFile(wideRows(tsfiletest.Device("t", "x"), 2000))
	for _, f := range []tsfiletest.File{tree, table} {
		file := write(t, f)
		load(t, node, file)
		total, problems := count(t, node, file)
		assert.Empty(t, problems)
		assert.EqualValues(t, 4000, total)
		assert.Equal(t, Result{Files: 1, Points: 4000, HasTables: len(f.Schemas) > 0}, compareExactly(t, node, file))

		chunks := f.Groups[0].Chunks
		chunks[1999].Name = "absent"
		_, problems = count(t, node, write(t, f))
		require.Len(t, problems, 1)
		assert.Contains(t, problems[0].Series, ".absent")
	}
}

func TestExactFindsWhatOnlyTheTreeHas(t *testing.T) {
	node := newServer(t, "root.readback", "root.elsewhere")
	file := write(t, v3(points("among", 1, 1, 3), points("after", 1, 1, 3), points("same", 1, 1)))
	elsewhere := points("d", 1, 1)
	elsewhere.Device = tsfiletest.Device("root.elsewhere.d")
	load(t, node, file, write(t, v3(elsewhere)))
	assert.Equal(t, Result{Files: 1, Points: 5}, compareExactly(t, node, file), "another database does not count")

	series := points("same", 1, 1)
	series.Chunks[0].Name = "u"
	load(t, node, write(t, v3(points("among", 1, 2), points("after", 1, -5, 900_000_000), series, points("deep.device", 1, 7, 8, 9))))
	assert.Empty(t, compare(t, node, file).Problems)
	result := compareExactly(t, node, file)
	assert.EqualValues(t, 7, result.Extra)
	assert.Equal(t, []string{
		"extra : in all, the server has 7 points that the files lack",
		"extra root.readback.after.s: the server has 2 points outside the times of the files",
		"extra root.readback.among.s: the server has 1 point that the files lack, one at time 2",
		"extra root.readback.deep.device.s: the server has 3 points, and the files none of them",
		"extra root.readback.same.u: the server has 1 point, and the files none of them",
	}, summary(result.Problems))
}

func TestExactIsNotFooledByOnePointInPlaceOfAnother(t *testing.T) {
	node := newServer(t, "root.readback")
	load(t, node, write(t, v3(points("d", 1, 1, 9))))
	result := compareExactly(t, node, write(t, v3(points("d", 1, 1, 2))))
	assert.EqualValues(t, 1, result.Extra)
	assert.Equal(t, fault.NotArrived, result.Problems[0].Code)
}

func TestExactFindsWhatOnlyTheTablesHave(t *testing.T) {
	node := newServer(t, "readback", "elsewhere")
	device := tsfiletest.Device
	file := write(t, tableFile(textRows(device("t", "a"), "s", "x"), textRows(device("t", `\N`), "s", "x")))
	elsewhere := write(t, tableFile(textRows(device("t", "z"), "s", "x")))
	elsewhere.Database = "elsewhere"
	load(t, node, file, elsewhere)
	assert.Equal(t, Result{Files: 1, Points: 2, HasTables: true}, compareExactly(t, node, file), "another database does not count")

	load(t, node,
		write(t, tableFile(textRows(device("t", "a"), "added", "y"))),
		write(t, tableFile(textRows(device("t", `\N`), "s", "x", nil), textRows(device("t", "b"), "s", "x"), textRows(device("u", "a"), "s", "x", "y"))))
	assert.Empty(t, compare(t, node, file).Problems)
	assert.Equal(t, []string{
		"extra : in all, the server has 4 points that the files lack",
		"extra : in all, the server's tables have 4 rows that the files lack",
		"extra readback.t: the server has 1 row outside the times of the files",
		"extra readback.t.a.added: the server has 1 point, and the files none of them",
		"extra readback.t.b: the server has 1 row, and the files none of them",
		"extra readback.t.b.s: the server has 1 point, and the files none of them",
		"extra readback.u.a: the server has 2 rows, and the files none of them",
		"extra readback.u.a.s: the server has 2 points, and the files none of them",
	}, summary(compareExactly(t, node, file).Problems))
}

func TestASeriesOfADataDirectoryMayHaveBeenAltered(t *testing.T) {
	node := newServer(t, "root.readback")
	double := func(device string, value float64) tsfiletest.Group {
		g := points(device, value, 1, 2)
		g.Chunks[0].Type = tsfile.Double
		return g
	}
	load(t, node, write(t, v3(double("changed", 8), double("rounded", 1<<53), double("same", 7), points("narrower", 7, 1))))
	file := write(t, v3(points("changed", 7, 1, 2), double("narrower", 7), points("rounded", 1<<53+1, 1, 2), points("same", 7, 1, 2)))
	assert.Len(t, compare(t, node, file).Problems, 4, "a loose file's types are what they are")

	file.Rank = source.RankOf(file.Input.Path, &source.Origin{Space: "sequence"})
	result := compare(t, node, file)
	assert.EqualValues(t, 2, result.Points)
	assert.Equal(t, []string{
		"different root.readback.changed.s: at time 1 the file has 7, and the server has 8 (0x4020000000000000) of type DOUBLE",
		"different root.readback.narrower.s: at time 1 the file has 7 (0x401c000000000000), and the server has a value of type INT64, not DOUBLE",
		"different root.readback.rounded.s: at time 1 the file has 9007199254740993, and the server has 9.007199254740992e+15 (0x4340000000000000) of type DOUBLE",
	}, summary(result.Problems))
	assert.Equal(t, []string{"adapted root.readback.same.s: the server has the series as DOUBLE, so the files' INT64 values were compared as DOUBLE"}, summary(result.Warnings))
}

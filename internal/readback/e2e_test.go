//go:build e2e

package readback

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/treepath"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

func realNode(t *testing.T) *iotdbtest.Node {
	node := iotdbtest.RealNode(t)
	node.DropAtEnd(t, "root.readback")
	return node
}

func load(t *testing.T, node *iotdbtest.Node, files ...File) {
	for _, f := range files {
		database := ""
		if len(open(t, f).Schemas) > 0 {
			database = f.Database
		}
		node.Load(t, database, tsfiletest.ReadFile(t, f.Input.Path))
	}
}

func compare(t *testing.T, node *iotdbtest.Node, files ...File) Result {
	result, err := Compare(t.Context(), node.Conn, files, nil)
	require.NoError(t, err)
	return result
}

func count(t *testing.T, node *iotdbtest.Node, f File) (int64, []*fault.Error) {
	total, problems, err := Counts(t.Context(), node.Conn, open(t, f), f.Database)
	require.NoError(t, err)
	return total, problems
}

func summary(problems []*fault.Error) (lines []string) {
	for _, p := range problems {
		lines = append(lines, fmt.Sprintf("%s %s: %s", p.Code, p.Series, p.Message))
	}
	return lines
}

func TestCorpusComesBack(t *testing.T) {
	node := iotdbtest.RealNode(t)
	for _, name := range []string{
		"v3-tree-plain", "v3-tree-aligned", "v3-strings", "v3-float-special", "v3-duplicates", "v3-all-null-rows", "v3-many-measurements",
		"v4-many-devices", "v4-table-several", "v4-table-tags", "py-2.5.0-table-types",
	} {
		t.Run(name, func(t *testing.T) {
			file := fileAt(t, tsfiletest.Corpus(name))
			src := open(t, file)
			switch {
			case src.Version == tsfile.V4 && !node.HasTables():
				t.Skip("the node does not read V4")
			case len(src.Schemas) > 0:
				node.DropAtEnd(t, file.Database)
			default:
				node.DropAtEnd(t, "root."+treepath.Split(src.DeviceIDs()[0].String())[1])
			}
			_, problems := count(t, node, file)
			assert.NotEmpty(t, problems)
			assert.NotEmpty(t, compare(t, node, file).Problems)

			load(t, node, file)
			want := tsfiletest.Read(t, file.Input.Path).Merged().Points()
			total, problems := count(t, node, file)
			assert.Empty(t, problems)
			assert.Equal(t, want, total)
			assert.Equal(t, Result{Files: 1, Points: want}, compare(t, node, file))
		})
	}
}

func TestTreeDifferencesAreFound(t *testing.T) {
	node := realNode(t)
	mistyped := points("typed", 1, 1)
	mistyped.Chunks[0].Type = tsfile.Timestamp
	load(t, node, write(t, v3(
		points("changed", 1, 1), points("changed", 9, 2, 3), points("extra", 1, 0, 1, 2, 3, 4), points("short", 1, 1, 3, 9), mistyped)))
	file := write(t, v3(points("changed", 1, 1, 2, 3), points("extra", 1, 1, 3), points("short", 1, 1, 2, 3), points("typed", 1, 1)))

	_, problems := count(t, node, file)
	assert.Equal(t, []string{"not-arrived root.readback.short.s: the file has 3 points from time 1 to 3, and the server only 2"}, summary(problems))
	result := compare(t, node, file)
	assert.Equal(t, []string{
		"different root.readback.changed.s: at time 2 the file has 1, and the server has 9",
		"not-arrived root.readback.short.s: at time 2 the file has 1, and the server has nothing",
		"different root.readback.typed.s: at time 1 the file has 1, and the server has a value of type TIMESTAMP, not INT64",
	}, summary(result.Problems))
	assert.Equal(t, []string{"extra : the server has 1 more points in these series and times, the first in root.readback.extra.s at time 2"}, summary(result.Warnings))
	assert.EqualValues(t, 5, result.Points)
}

func TestTableDifferencesAreFound(t *testing.T) {
	node := iotdbtest.RealNode(t)
	if !node.HasTables() {
		t.Skip("the node has no tables")
	}
	node.DropAtEnd(t, "readback")
	device := func(tag string, values ...any) tsfiletest.Group {
		return tsfiletest.Group{Device: tsfiletest.Device("t", tag), Chunks: []tsfiletest.Chunk{
			tsfiletest.TimeChunk(tsfiletest.Times(1, 1, len(values))), tsfiletest.ValueChunk("s", tsfile.Text, values)}}
	}
	table := func(groups ...tsfiletest.Group) File {
		return write(t, tsfiletest.File{Groups: groups, Metadata: tsfile.Metadata{Schemas: []tsfile.TableSchema{{Name: "t", Columns: []tsfile.ColumnSchema{
			{Name: "k", Type: tsfile.String, Category: tsfile.Tag}, {Name: "s", Type: tsfile.Text, Category: tsfile.Field},
		}}}}})
	}
	const injection = "x' or '1'='1"
	load(t, node, table(device(`\N`, "a"), device("", "a", nil), device("null", "a", "b"), device("other", "a", "b")))
	file := table(device(`\N`, "a", nil), device("", "a", ""), device("null", "a", "B"), device(injection, nil))

	_, problems := count(t, node, file)
	assert.Equal(t, []string{
		"not-arrived t: the file has 2 rows from time 1 to 2, and the server only 1",
		"not-arrived t..s: the file has 2 points from time 1 to 2, and the server only 1",
		"not-arrived t." + injection + ": the file has 1 rows from time 1 to 1, and the server only 0",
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
	node := realNode(t)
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
	node := realNode(t)
	const n = 2*maxOpenFiles + 30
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
	node := realNode(t)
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

	node.Run(t, iotdb.Tree, fmt.Sprintf("delete from root.readback.long.s where time = %d", rows-1))
	result := compare(t, node, file)
	require.Len(t, result.Problems, 1)
	assert.Contains(t, result.Problems[0].Message, fmt.Sprint("at time ", rows-1))
}

func TestNamesStayNames(t *testing.T) {
	node := realNode(t)
	var groups []tsfiletest.Group
	for _, name := range []string{"select", "null", "`*`", "`**`", "`a``) from root.** --`", "`a,b.c`", "`1`", "温度"} {
		g := points(name, 1, 1)
		g.Chunks[0].Name = name
		groups = append(groups, g)
	}
	load(t, node, write(t, v3(points("other", 1, 1))))
	file := write(t, v3(groups...))
	_, problems := count(t, node, file)
	assert.Len(t, problems, len(groups))
	load(t, node, file)
	_, problems = count(t, node, file)
	assert.Empty(t, problems)
	assert.Equal(t, Result{Files: 1, Points: int64(len(groups))}, compare(t, node, file))
}

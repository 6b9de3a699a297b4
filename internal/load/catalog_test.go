package load

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/partition"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

func reported(name string) string { return tsfiletest.Testdata("reported/" + name) }

// schemasSent describes the table of each upload as "name TYPE" for a field and "name" for a tag.
func schemasSent(t *testing.T, f *iotdbtest.Fake) (all []string) {
	for _, u := range f.Uploads() {
		for _, schema := range tsfiletest.Open(t, u.Bytes).Schemas {
			var columns []string
			for _, c := range schema.Columns {
				if c.Category == tsfile.Tag {
					columns = append(columns, c.Name)
				} else {
					columns = append(columns, fmt.Sprint(c.Name, " ", c.Type))
				}
			}
			all = append(all, strings.Join(columns, ", "))
		}
	}
	return all
}

func TestServersFoldersArriveWithTheSchemaAsItEnded(t *testing.T) {
	for _, c := range []struct{ input, expected, schema string }{
		{"dropped-column", "dropped-column/expect.tsv", "id, a INT32, b DOUBLE"},
		{"added-column", "added-column/expect.tsv", "id, a INT32, b INT32, site"},
		{"compacted-table/compacted.tsfile", "compacted-table/compacted.expect.tsv", "line, v DOUBLE"},
		{"altered-type", "altered-type/expect.tsv", ""},
	} {
		inputs := []string{reported(c.input)}
		if filepath.Ext(c.input) == "" {
			inputs = append(inputs, filepath.Join(t.TempDir(), "prepared"))
			splitInto(t, inputs[1], seconds, inputs[0])
		}
		// With a partition for each second, most units are part of one file.
		for _, settings := range []partition.Settings{partition.Default, seconds} {
			for _, input := range inputs {
				fake := iotdbtest.NewFake(t, iotdbtest.Options{Settings: settings})
				o := options(t, fake)
				o.Destinations[0].URL.Database = "db"
				require.Empty(t, load(t, o, input).Problems, input)
				require.Equal(t, string(tsfiletest.ReadFile(t, reported(c.expected))), received(t, fake, settings).Merged().Digest(), input)
				for _, schema := range schemasSent(t, fake) {
					require.Equal(t, c.schema, schema, input)
				}
			}
		}
	}
}

func TestTagThatNoFileNamesComesFromTheDestination(t *testing.T) {
	const dir = "added-column/data/sequence/added/3/2800/"
	lacking, naming := reported(dir+"1798189805564-1-0-0.tsfile"), reported(dir+"1798189806301-2-0-0.tsfile")
	fake := iotdbtest.NewFake(t, iotdbtest.Options{})
	report := load(t, options(t, fake), lacking)
	require.Len(t, report.Problems, 1)
	require.ErrorContains(t, report.Problems[0], "t.x.n has 2 tags, and no file names more than 1")
	require.Empty(t, fake.Uploads())

	require.Empty(t, load(t, options(t, fake), naming).Problems)
	require.Empty(t, load(t, options(t, fake), lacking).Problems)
	require.Equal(t, "id, a INT32, site, b INT32", schemasSent(t, fake)[1])
}

// serverFile returns the path of a data directory's file that was created at that time.
func serverFile(dir, space string, created int) string {
	return fmt.Sprintf("%s/%s/root.db/1/0/%d-%d-0-0.tsfile", dir, space, created, created)
}

func TestLastTypeIsNotThatOfTheLastFile(t *testing.T) {
	dir, fake := t.TempDir(), newFake(t)
	oneSeries(t, serverFile(dir, "sequence", 1), "d", 1, 1, 2)
	oneSeries(t, serverFile(dir, "unsequence", 2), "d", 2, 2)
	oneSeries(t, serverFile(dir, "sequence", 3), "d", "three", 5000)
	o := options(t, fake)
	// The second run finds the last type on the server, which the first file does not have.
	for range 2 {
		report := load(t, o, dir)
		require.Empty(t, report.Problems)
		require.Contains(t, fmt.Sprint(report.Warnings), "altered from INT64 to TEXT")
	}
	want := tsfiletest.Model{
		{Device: "root.db.d", Measurement: "s", Type: tsfile.Text}: {{Time: 1, Text: "1"}, {Time: 2, Text: "2"}, {Time: 5000, Text: "three"}},
	}
	require.Equal(t, want, received(t, fake, seconds))
}

// tableAt writes a file with one row of the table t, whose tags have the values x and y.
func tableAt(t *testing.T, path string, time int64, listedField string, tags ...string) {
	file := tsfiletest.OneDevice(tsfiletest.TimeChunk([]int64{time}), tsfiletest.ValueChunk("v", tsfile.Int64, []any{1}))
	file.Groups[0].Device = tsfiletest.Device("t", "x", "y")
	schema := tsfile.TableSchema{Name: "t"}
	for _, tag := range tags {
		schema.Columns = append(schema.Columns, tsfile.ColumnSchema{Name: tag, Type: tsfile.String})
	}
	schema.Columns = append(schema.Columns, tsfile.ColumnSchema{Name: listedField, Type: tsfile.Int64, Category: tsfile.Field})
	file.Schemas = []tsfile.TableSchema{schema}
	file.Write(t, path)
}

func TestTableMadeAgainWhileAFileWasOpenHasItsNewTags(t *testing.T) {
	inData := func(dir string, created int) string {
		return fmt.Sprintf("%s/sequence/db/%d/0/%[2]d-1-0-0.tsfile", dir, created)
	}
	for name, c := range map[string]struct {
		created int
		field   string
		tags    []string
	}{
		"swapped tags":            {1, "v", []string{"b", "a"}},
		"fewer tags":              {1, "old", []string{"id"}},
		"more tags":               {1, "v", []string{"a", "b", "dropped"}},
		"newer file, other field": {3, "old", []string{"b", "a"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir, fake := t.TempDir(), newFake(t)
			tableAt(t, inData(dir, c.created), 1, c.field, c.tags...)
			tableAt(t, inData(dir, 2), 5000, "v", "a", "b")
			require.Empty(t, load(t, options(t, fake), dir).Problems)
			require.Equal(t, []string{"a, b, v INT64", "a, b, v INT64"}, schemasSent(t, fake))
		})
	}

	// Named apart, they may be two servers.
	one, other := t.TempDir(), t.TempDir()
	tableAt(t, inData(one, 1), 1, "v", "b", "a")
	tableAt(t, inData(other, 2), 5000, "v", "a", "b")
	require.ErrorContains(t, load(t, options(t, newFake(t)), one, other).Problems[0], "the table's tags are")
}

func TestRowsThatACompactionLeftWithoutFieldsGetThoseOfALaterFileOrTheDestination(t *testing.T) {
	dir, fake := t.TempDir(), newFake(t)
	bare := tsfiletest.OneDevice(tsfiletest.TimeChunk([]int64{1}))
	bare.Groups[0].Device = tsfiletest.Device("t", "x")
	bare.Schemas = []tsfile.TableSchema{{Name: "t", Columns: []tsfile.ColumnSchema{
		{Name: "a", Type: tsfile.String}, {Type: tsfile.Vector, Category: tsfile.Field},
	}}}
	bare.Write(t, dir+"/sequence/db/1/0/1-1-1-0.tsfile")
	require.ErrorContains(t, load(t, options(t, fake), dir).Problems[0], "no file has a FIELD column")

	tableAt(t, dir+"/sequence/db/1/0/2-2-0-0.tsfile", 5000, "v", "a", "b")
	require.Empty(t, load(t, options(t, fake), dir).Problems)
	require.Equal(t, []string{"a, b, v INT64", "a, b, v INT64"}, schemasSent(t, fake))

	// A follower sees one partition at a time, in which there may be no other file.
	alone := bare.Write(t, t.TempDir()+"/sequence/db/1/0/3-3-1-0.tsfile")
	require.Empty(t, load(t, options(t, fake), alone).Problems)
	require.Equal(t, "a, v INT64", schemasSent(t, fake)[2])
}

func TestColumnThatAServersFileHasOnlyNullsInIsNotCreated(t *testing.T) {
	dir, fake := t.TempDir(), newFake(t)
	file := tsfiletest.OneDevice(tsfiletest.TimeChunk([]int64{1}),
		tsfiletest.ValueChunk("dropped", tsfile.Int32, []any{nil}), tsfiletest.ValueChunk("kept", tsfile.Int32, []any{1}))
	file.Groups = append(file.Groups, tsfiletest.Group{Device: tsfiletest.Device("root.db", "gone"), Chunks: file.Groups[0].Chunks[:2]})
	file.Write(t, serverFile(dir, "sequence", 1))
	require.Empty(t, load(t, options(t, fake), dir).Problems)
	var sent []string
	for d, err := range tsfiletest.Open(t, fake.Uploads()[0].Bytes).Devices() {
		require.NoError(t, err)
		for i := range d.Columns() {
			sent = append(sent, d.NameOf(&d.Columns()[i]))
		}
	}
	require.Equal(t, []string{"root.db.d.kept"}, sent)
}

func TestDryRunNamesWhatTwoFilesDisagreeOn(t *testing.T) {
	for name, series := range map[string]string{"series-under-series": "root.nest.d.s", "aligned-and-not": "root.mixed.d"} {
		a, b := reported(name+"/a.tsfile"), reported(name+"/b.tsfile")
		for _, paths := range [][]string{{a, b}, {b, a}} {
			o := options(t, newFake(t))
			o.DryRun = true
			problems := load(t, o, paths...).Problems
			require.Len(t, problems, 1, name)
			assert.Equal(t, fault.Schema, problems[0].Code)
			assert.Equal(t, paths[1], problems[0].File)
			assert.Equal(t, series, problems[0].Series)
			assert.Contains(t, problems[0].Message, paths[0])
		}
	}
}

func TestEveryConflictOfAFileIsNamed(t *testing.T) {
	dir := t.TempDir()
	for name, dataType := range map[string]tsfile.DataType{"a": tsfile.Int32, "b": tsfile.Double} {
		tsfiletest.OneDevice(tsfiletest.TimeChunk([]int64{1}), tsfiletest.ValueChunk("x", dataType, []any{1}), tsfiletest.ValueChunk("y", dataType, []any{1})).
			Write(t, dir+"/"+name+".tsfile")
	}
	problems := load(t, options(t, newFake(t)), dir).Problems
	require.Len(t, problems, 2)
	require.Equal(t, []string{"root.db.d.x", "root.db.d.y"}, []string{problems[0].Series, problems[1].Series})
}

func TestTreeDevicesGoInTheVersionThatTheServerSearchesRightly(t *testing.T) {
	for _, c := range []struct {
		path, server string
		want         tsfile.Version
	}{
		{reported("v3-device-depths/one-week.tsfile"), "2.0.1-beta", tsfile.V4},
		{reported("v3-device-depths/two-weeks.tsfile"), "2.0.8", tsfile.V4},
		{reported("v3-device-depths/one-week.tsfile"), "1.3.7", tsfile.V3},
		{tsfiletest.Corpus("v3-one-partition"), "2.0.8", tsfile.V3},
		{tsfiletest.Corpus("v4-one-partition"), "1.3.7", tsfile.V3},
	} {
		fake := iotdbtest.NewFake(t, iotdbtest.Options{Version: c.server})
		require.Empty(t, load(t, options(t, fake), c.path).Problems)
		require.Equal(t, tsfiletest.Expected(t, c.path), received(t, fake, partition.Default).Digest())
		for _, u := range fake.Uploads() {
			require.Equal(t, c.want, tsfiletest.Open(t, u.Bytes).Version, c)
		}
	}
}

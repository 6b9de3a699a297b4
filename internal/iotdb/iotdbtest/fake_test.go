package iotdbtest_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/readback"
	"tsload/internal/sink"
	"tsload/internal/source"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

func start(t *testing.T, o iotdbtest.Options) (*iotdbtest.Fake, *iotdb.Conn) {
	fake := iotdbtest.NewFake(t, o)
	return fake, iotdbtest.Dial(t, fake.Config())
}

func upload(t *testing.T, conn *iotdb.Conn, database string, file []byte) {
	require.NoError(t, conn.Upload(t.Context(), database, bytes.NewReader(file), int64(len(file)), nil))
}

// ask returns a result of texts and integers as its column names and then its rows, with "; " between them.
func ask(t *testing.T, conn *iotdb.Conn, dialect iotdb.Dialect, sql string) string {
	var lines []string
	err := conn.Query(t.Context(), dialect, sql, func(h *iotdb.Header, b *iotdb.Block) error {
		if lines == nil {
			lines = []string{strings.Join(h.Names, " ")}
		}
		for row := range b.Rows {
			var cells []string
			for i := range b.Columns {
				v, ok := b.Columns[i].At(row)
				switch {
				case !ok:
					cells = append(cells, "null")
				case v.Bytes != nil:
					cells = append(cells, string(v.Bytes))
				default:
					cells = append(cells, fmt.Sprint(v.Bits))
				}
			}
			lines = append(lines, strings.Join(cells, " "))
		}
		return nil
	})
	require.NoError(t, err, sql)
	return strings.Join(lines, "; ")
}

// aligned returns a chunk group whose INT64 column f has the values at times 1, 2 and so on.
func aligned(device tsfile.DeviceID, values ...any) tsfiletest.Group {
	times := tsfiletest.TimeChunk(tsfiletest.Times(1, 1, len(values)))
	return tsfiletest.Group{Device: device, Chunks: []tsfiletest.Chunk{times, tsfiletest.ValueChunk("f", tsfile.Int64, values)}}
}

func treeFile(device string, values ...any) []byte {
	return tsfiletest.File{Version: tsfile.V3, Groups: []tsfiletest.Group{aligned(tsfiletest.Device(device), values...)}}.Bytes()
}

func tableFile(tag string, values ...any) []byte {
	file := tsfiletest.File{Groups: []tsfiletest.Group{aligned(tsfiletest.Device("t", tag), values...)}}
	file.Schemas = []tsfile.TableSchema{{Name: "t", Columns: []tsfile.ColumnSchema{
		{Name: "k", Type: tsfile.String, Category: tsfile.Tag},
		{Name: "f", Type: tsfile.Int64, Category: tsfile.Field},
	}}}
	return file.Bytes()
}

func uploadSamples(t *testing.T, conn *iotdb.Conn) {
	upload(t, conn, "", treeFile("root.db.a", 1, 2, nil))
	upload(t, conn, "", treeFile("root.db.a", nil, 20))
	upload(t, conn, "", treeFile("root.db.x.`b.c`", nil, nil, 3))
	upload(t, conn, "db", tableFile("it's", 1, 2, nil))
	upload(t, conn, "db", tableFile("it's", nil, 20))
	upload(t, conn, "db", tableFile(`\N`, 7))
	upload(t, conn, "other", tableFile("it's", 9))
}

var answers = map[iotdb.Dialect]map[string]string{
	iotdb.Tree: {
		"select f from root.db.a":                                 "root.db.a.f; 1; 20",
		"select `f`, none from root.`db`.* where time > 1":        "root.db.a.f; 20",
		"select count(*) from root.db.**":                         "count(root.db.a.f) count(root.db.x.`b.c`.f); 2 1",
		"select count(**) from root.db.a where time<-1 or time=2": "count(root.db.a.f); 1",
		"select count(*) from root.db.a.**":                       "",
		"select f from root.db.** align by device":                "Device f; root.db.a 1; root.db.a 20; root.db.x.`b.c` 3",
		"select count(f) from root.db.** align by device":         "Device count(f); root.db.a 2; root.db.x.`b.c` 1",
	},
	iotdb.Table: {
		`select count(*), count("f") from "db"."t"`:                 "_col0 _col1; 4 3",
		`select count(*) from db.t where time > 9`:                  "_col0; 0",
		`select * from other.t`:                                     "time k f; 1 it's 9",
		`select k, count(*) from db.t group by k order by k`:        "k _col1; it's 3; null 1",
		`select f from db.t where k = 'it''s' order by time`:        "f; 1; 20; null",
		`select f from db.t where k is null or time > 1 and f < 5`:  "f; 7",
		`select f from db.t where (k in ('x','it''s')) and f >= 20`: "f; 20",
		`describe db.t`: "ColumnName DataType Category; time TIMESTAMP TIME; k STRING TAG; f INT64 FIELD",
	},
}

var refusals = map[iotdb.Dialect]map[string]int{
	iotdb.Tree: {
		"select":                            700,
		"select f from root.db.a where":     700,
		"select f, count(f) from root.db.a": 701,
	},
	iotdb.Table: {
		"show tables from none":        500,
		"describe db.none":             550,
		"select none from db.t":        616,
		"select k, count(*) from db.t": 701,
	},
}

func assertStatus(t *testing.T, conn *iotdb.Conn, dialect iotdb.Dialect, sql string, code int) {
	var status *iotdb.StatusError
	if assert.ErrorAs(t, conn.Exec(t.Context(), dialect, sql), &status, sql) {
		assert.EqualValues(t, code, status.Code, sql)
	}
}

// checkStatements holds for a Fake and for a real server.
func checkStatements(t *testing.T, conn *iotdb.Conn) {
	uploadSamples(t, conn)
	for _, dialect := range []iotdb.Dialect{iotdb.Tree, iotdb.Table} {
		for sql, want := range answers[dialect] {
			assert.Equal(t, want, ask(t, conn, dialect, sql), sql)
		}
		for sql, code := range refusals[dialect] {
			assertStatus(t, conn, dialect, sql, code)
		}
	}
}

// databasesIn returns the column Database of a result.
func databasesIn(t *testing.T, conn *iotdb.Conn, dialect iotdb.Dialect, sql string) (texts []string) {
	require.NoError(t, conn.EachRow(t.Context(), dialect, sql, []string{"Database"}, func(row []string) error {
		texts = append(texts, row[0])
		return nil
	}), sql)
	return texts
}

// checkDatabases holds for a Fake and for a real server, after checkStatements.
func checkDatabases(t *testing.T, conn *iotdb.Conn) {
	require.NoError(t, conn.Exec(t.Context(), iotdb.Tree, "create database root.`site`.`north`"))
	assertStatus(t, conn, iotdb.Tree, "create database root.db", 501)
	assertStatus(t, conn, iotdb.Tree, "create database root.site.north.hall", 501)
	assertStatus(t, conn, iotdb.Tree, "create database root.site", 529)
	assertStatus(t, conn, iotdb.Tree, "create database root.`é`", 509)
	upload(t, conn, "", treeFile("root.site.north.pump", 1))
	assert.Subset(t, databasesIn(t, conn, iotdb.Tree, "show databases details"), []string{"root.db", "root.site.north"})
	assert.Equal(t, []string{"root.site.north"}, databasesIn(t, conn, iotdb.Tree, "show databases root.site.**"))
	assert.Equal(t, []string{"root.site.north"}, databasesIn(t, conn, iotdb.Tree, "show timeseries root.site.**"))

	require.NoError(t, conn.Exec(t.Context(), iotdb.Table, `create database "Site"`))
	require.NoError(t, conn.Exec(t.Context(), iotdb.Table, "create database if not exists site"))
	assertStatus(t, conn, iotdb.Table, "create database site", 501)
	assert.Subset(t, databasesIn(t, conn, iotdb.Table, "show databases details"), []string{"db", "other", "site"})
	assert.Empty(t, ask(t, conn, iotdb.Table, "show tables from site"))
}

func TestStatementsAreAnsweredFromTheUploads(t *testing.T) {
	_, conn := start(t, iotdbtest.Options{})
	upload(t, conn, "", []byte("not a TsFile"))
	checkStatements(t, conn)
	checkDatabases(t, conn)
	assert.Empty(t, ask(t, conn, iotdb.Tree, "show device templates"))
	assert.Equal(t, "Device IsAligned; root.db.a true", ask(t, conn, iotdb.Tree, "show devices root.db.*"))
	assert.Equal(t, "Timeseries Database DataType Encoding ViewType; root.db.a.f root.db INT64 PLAIN BASE", ask(t, conn, iotdb.Tree, "show timeseries root.*.*.f"))
	assertStatus(t, conn, iotdb.Tree, "select avg(f) from root.db.a", 700)
	assertStatus(t, conn, iotdb.Tree, "select f from root.db.a limit 1", 700)
	assertStatus(t, conn, iotdb.Tree, "select f from root.db.a where f > 1", 701)
}

// countsOf counts each time of a series once, in a file whose devices are all of one model.
func countsOf(t *testing.T, file *tsfile.File) *readback.Counts {
	counts := readback.NewCounts("")
	if file.IsTable(file.DeviceIDs()[0]) {
		counts = readback.NewCounts("db")
	}
	counts.AddSchemas(file.Schemas)
	model := tsfiletest.Model{}
	require.NoError(t, model.AddFile(file))
	model = model.Merged()
	for d, err := range file.Devices() {
		require.NoError(t, err)
		for _, s := range d.Series {
			stats := s.Stats
			stats.Count = int64(len(model[tsfiletest.SeriesOf(d.ID, s.Name, s.Type)]))
			require.NoError(t, counts.Add(&sink.Chunk{EncodedChunk: tsfile.EncodedChunk{Measurement: s.Name, Role: s.Role, Stats: stats}, Device: d.ID}))
		}
	}
	return counts
}

func TestCorpusComesBack(t *testing.T) {
	for _, name := range []string{
		"v3-tree-plain", "v3-tree-aligned", "v4-tree-plain", "v4-tree-aligned", "v3-strings", "v4-float-special", "v3-duplicates",
		"v3-all-null-rows", "v3-many-devices", "v4-extreme-times", "v4-table-several", "v4-table-tags", "v4-time-column", "py-2.5.0-table-types",
	} {
		t.Run(name, func(t *testing.T) {
			path := tsfiletest.Corpus(name)
			input := source.Input{Path: path, Real: path}
			files := []readback.File{{Input: input, Database: "db"}}
			o := readback.Options{Memory: 64 << 20}
			fake, conn := start(t, iotdbtest.Options{})
			data := tsfiletest.ReadFile(t, path)
			upload(t, conn, "db", data)
			counts := countsOf(t, tsfiletest.Open(t, data))

			counted, err := counts.Check(t.Context(), conn)
			require.NoError(t, err)
			assert.Empty(t, counted.Problems)
			compared, err := readback.Compare(t.Context(), conn, files, o)
			require.NoError(t, err)
			assert.Empty(t, compared.Problems)
			assert.Empty(t, compared.Warnings)
			assert.Equal(t, tsfiletest.Read(t, path).Merged().Points(), compared.Points)

			fake.Delete(func(_, _, _ string, _ int64) bool { return true })
			counted, err = counts.Check(t.Context(), conn)
			require.NoError(t, err)
			assert.NotEmpty(t, counted.Problems)
			compared, err = readback.Compare(t.Context(), conn, files, o)
			require.NoError(t, err)
			assert.NotEmpty(t, compared.Problems)
			assert.Zero(t, compared.Points)
		})
	}
}

func TestLongResultComesInBlocksAndFetches(t *testing.T) {
	_, conn := start(t, iotdbtest.Options{})
	want := tsfiletest.Times(-5, 1, 25_500)
	upload(t, conn, "", tsfiletest.OneDevice(tsfiletest.SeriesChunk("s", want)).Bytes())
	var got []int64
	var blocks int
	require.NoError(t, conn.Query(t.Context(), iotdb.Tree, "select s from root.db.d", func(_ *iotdb.Header, b *iotdb.Block) error {
		blocks++
		for row := range b.Rows {
			time, _ := b.Time.At(row)
			got = append(got, time.Bits)
		}
		return nil
	}))
	assert.Equal(t, want, got)
	assert.Equal(t, 26, blocks)
}

func TestDeleteRemovesOnlyWhatMatchesAndWasThere(t *testing.T) {
	fake, conn := start(t, iotdbtest.Options{})
	uploadSamples(t, conn)
	fake.Delete(func(database, device, measurement string, time int64) bool {
		treePoint := database == "" && device == "root.db.a" && measurement == "f"
		tableRow := database == "db" && device == "t.it's"
		return time == 1 && (treePoint || tableRow)
	})
	assert.Equal(t, "root.db.a.f; 20", ask(t, conn, iotdb.Tree, "select f from root.db.a"))
	assert.Equal(t, "_col0 _col1; 3 2", ask(t, conn, iotdb.Table, "select count(*), count(f) from db.t"))
	assert.Equal(t, "f; 9", ask(t, conn, iotdb.Table, "select f from other.t"))

	upload(t, conn, "", treeFile("root.db.a", 5))
	assert.Equal(t, "root.db.a.f; 5; 20", ask(t, conn, iotdb.Tree, "select f from root.db.a"))
}

func TestForgetRecordsUploadsAndHoldsNothing(t *testing.T) {
	fake, conn := start(t, iotdbtest.Options{Forget: true})
	upload(t, conn, "", treeFile("root.db.a", 1))
	assert.Len(t, fake.Uploads(), 1)
	assert.Empty(t, ask(t, conn, iotdb.Tree, "select count(*) from root.**"))
}

func TestMaxCountColumnsRefusesWideSelects(t *testing.T) {
	_, conn := start(t, iotdbtest.Options{MaxCountColumns: 1})
	uploadSamples(t, conn)
	assert.Equal(t, "count(root.db.a.f); 2", ask(t, conn, iotdb.Tree, "select count(*) from root.db.a"))
	assertStatus(t, conn, iotdb.Tree, "select count(*) from root.db.**", 719)
	assertStatus(t, conn, iotdb.Table, "select count(*), count(f) from db.t", 719)
}

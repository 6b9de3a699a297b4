package export_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/manifest/exported"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/view"
)

func pick[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

func TestPropertyAnExportReadsBackAsThePlainModel(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "case")
	tt.Check(t, func(t *rapid.T) {
		require.NoError(t, os.RemoveAll(dir))
		base := pick[int64](t, "base", 1.7e12, 0, -5000, math.MinInt64+1000, math.MaxInt64-1e5)
		file := tt.Files(tt.Shape{Base: base, Step: 3}).Draw(t, "file")
		c := newCommand(filepath.Join(dir, "out"), pick(t, "format", asParquet, asCSV, asParquet, asRawCSV, asIoTDBsCSV), file.Write(t, filepath.Join(dir, "in.tsfile")))
		c.Precision = pick(t, "precision", partition.Millisecond, partition.Nanosecond, partition.Microsecond)
		c.stretches = view.StretchSize{Points: pick[int64](t, "points", 0, 20, 200), MaxRows: pick(t, "rows", 1000, 9, 64)}
		report := c.run(t)

		want := file.Model().Merged()
		requireExported(t, want.Digest(), c.Out)
		require.Equal(t, [2]int64{want.Points(), file.Model().Points()}, [2]int64{report.Points, report.PointsRead})

		first := snapshot(t, c.Out)
		c.Out = filepath.Join(dir, "other")
		c.Pool = pipeline.NewPool(pick(t, "workers", 1, 5), pick[int64](t, "memory", 1<<10, 1<<30))
		c.run(t)
		require.Equal(t, first, snapshot(t, c.Out), "the bytes depend on the workers or the memory")
	})
}

func TestCorpus(t *testing.T) {
	for _, c := range append(tt.Cases(t, "corpus"), tt.Cases(t, "corpus/faulty")...) {
		if c.Is("unsealed") || c.Name == "v4-encrypted" || c.Name == "py-2.3.0-float-ts2diff" {
			report := newCommand(filepath.Join(t.TempDir(), "out"), asParquet, c.Path).try(t.Context())
			require.NotEmpty(t, report.Problems, c.Name)
			require.NoDirExists(t, report.Out)
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			// The model is what Apache's reader finds, with the duplicates that a view has once.
			stored := tt.Read(t, c.Path)
			require.Equal(t, tt.Expected(t, c.Path), stored.Digest())
			for _, settings := range []exported.Settings{asParquet, asCSV} {
				report := newCommand(t.TempDir(), settings, c.Path).run(t)
				requireExported(t, stored.Merged().Digest(), report.Out)
			}
		})
	}
}

func TestAServersFolderGivesWhatItsQueriesReturned(t *testing.T) {
	for _, name := range []string{
		"corpus/server/1.3-tree", "corpus/server/2.0-tree", "corpus/server/2.0-table",
		"deletions/tree-names", "deletions/tree-patterns", "deletions/table-rows", "deletions/table-columns",
		"crashed/1.3-tree", "crashed/2.0-tree", "crashed/2.0-table",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCommand(t.TempDir(), asParquet, tt.Testdata(name+"/data"))
			report := c.run(t)
			requireExported(t, string(tt.ReadFile(t, tt.Testdata(name+"/expect.tsv"))), c.Out)
			for _, f := range report.Folders {
				require.True(t, f.Database != "" && strings.HasPrefix(f.Path, f.Database+"/"), f.Path)
			}
			require.True(t, c.run(t).Unchanged)
		})
	}
}

func TestParquetHasRealTypes(t *testing.T) {
	file := tt.OneDevice(
		series("a", tsfile.Boolean, true), series("b", tsfile.Int32, 1), series("c", tsfile.Int64, 1), series("d", tsfile.Float, 1.5),
		series("e", tsfile.Double, 1.5), series("f", tsfile.Text, "x"), series("g", tsfile.String, ""), series("h", tsfile.Blob, "\xff"),
		series("i", tsfile.Date, 20240229), series("j", tsfile.Timestamp, 5), series("k", tsfile.Object, "ref"))
	for precision, unit := range map[partition.Precision]string{"ms": "MILLIS", "us": "MICROS", "ns": "NANOS"} {
		report := exportedPoints(t, exported.Settings{Format: exported.Parquet, Precision: precision}, file)
		read := openParquet(t, firstFile(t, report))
		require.Equal(t, fmt.Sprintf(`message schema {
	required int64 time (TIMESTAMP(isAdjustedToUTC=true,unit=%[1]s));
	required binary device (STRING);
	optional boolean a;
	optional int32 b (INT(32,true));
	optional int64 c (INT(64,true));
	optional float d;
	optional double e;
	optional binary f (STRING);
	optional binary g (STRING);
	optional binary h;
	optional int32 i (DATE);
	optional int64 j (TIMESTAMP(isAdjustedToUTC=true,unit=%[1]s));
	optional binary k;
}`, unit), read.Schema().String())
		require.Equal(t, precision, metadataOf(t, read).Precision)
		require.Contains(t, warningsOf(report), "root.db.d.k: an OBJECT column holds only references")
	}
}

func TestFloatsKeepTheirBitsAndTheirBoundsHideNone(t *testing.T) {
	negativeZero := math.Copysign(0, -1)
	for _, dataType := range []tsfile.DataType{tsfile.Float, tsfile.Double} {
		file := tt.OneDevice(
			series("nan first", dataType, math.NaN(), 1.0), series("negative nan", dataType, 1.0, tt.Bits(-2)),
			series("zero", dataType, 0.0), series("negative zero", dataType, negativeZero), series("up to zero", dataType, -2.5, negativeZero),
			series("infinite", dataType, math.Inf(1), -3.0, math.Inf(-1)))
		exportedPoints(t, asParquet, file)
		exportedPoints(t, asCSV, file)
	}
}

func TestManyAndLongTextsGoWithoutADictionary(t *testing.T) {
	var distinct []any
	for i := range 20_000 {
		distinct = append(distinct, fmt.Sprint(i))
	}
	exportedPoints(t, asParquet, tt.OneDevice(series("many", tsfile.Text, distinct...), series("long", tsfile.Blob, strings.Repeat("x", 2<<20), "")))
}

func TestAValueThatItsTypeCannotHoldGivesItsColumnAPlainerOne(t *testing.T) {
	file := tt.OneDevice(
		series("day", tsfile.Date, 20240229, 20230229), series("seen", tsfile.Timestamp, 1, int64(math.MinInt64)),
		series("sound", tsfile.Text, "é"), series("text", tsfile.Text, "ok", "\xc3", "\xa9"), tt.SeriesChunk("x", []int64{1e17}))
	for settings, want := range map[exported.Settings][]string{
		asParquet: {"INT64", "", "INT32", "INT64", "", "BLOB", ""},
		asCSV:     {"", "", "INT32", "", "", "BLOB", ""},
	} {
		report := exportedPoints(t, settings, file)
		var got []string
		for _, c := range report.Folders[0].Columns {
			got = append(got, c.StoredAs)
		}
		require.Equal(t, want, got)
		require.Contains(t, warningsOf(report), `root.db.d.day: the DATE 20230229 is no day of the calendar, so the whole column "day" is written as INT32`)
		require.Contains(t, warningsOf(report), `root.db.d.text: the text "\xc3" is not UTF-8`)
	}
}

func TestCSVHasTheFormOfIoTDB(t *testing.T) {
	file := tt.File{Groups: []tt.Group{treeDevice("root.db.d",
		series("`1`", tsfile.Float, 0.1, 3.0), series("b", tsfile.Blob, "\x01\xff"), series("day", tsfile.Date, 20240229),
		series("text", tsfile.Text, "", `a,"b"\`+"\n", "=1+1"))}}
	const header = "Time,Device,`1`(FLOAT),b(BLOB),day(DATE),text(TEXT)\n" + `1,root.db.d,0.1,0x01ff,2024-02-29,""` + "\n"
	for settings, want := range map[exported.Settings]string{
		asCSV:       header + "2,root.db.d,3.0,,,\"a,\"\"b\"\"\\\n\"\n3,root.db.d,,,,\"'=1+1\"\n",
		asRawCSV:    header + "2,root.db.d,3.0,,,\"a,\"\"b\"\"\\\n\"\n3,root.db.d,,,,\"=1+1\"\n",
		asIoTDBsCSV: strings.Replace(header, "`", "\\`", 1) + `2,root.db.d,3.0,,,"a\,"b"\\\n"` + "\n3,root.db.d,,,,\"=1+1\"\n",
	} {
		require.Equal(t, want, string(firstFile(t, exportedPoints(t, settings, file))))
	}

	var table tt.File
	addTable(&table, "sensors", "line", []string{"speed", "load"}, 7, nil)
	require.Equal(t, "time,line,speed,load\n1,\"a\",7,7\n2,\"a\",,\n", string(firstFile(t, exportedPoints(t, asCSV, table))))
}

func TestWhatImportDataWouldMisreadGetsAWarning(t *testing.T) {
	withText := func(text string) tt.File { return tt.OneDevice(series("s", tsfile.Text, text)) }
	require.Empty(t, exportedPoints(t, asCSV, withText("plain; é 'text'")).Warnings)
	for _, file := range []tt.File{
		withText("a,b"), withText(`a"b`), withText(`a\b`), withText("a\nb"), withText("-1"),
		tt.OneDevice(series("`1`", tsfile.Int32, 1)), {Groups: []tt.Group{treeDevice("root.db.`a b`", series("s", tsfile.Int32, 1))}},
	} {
		require.Contains(t, warningsOf(exportedPoints(t, asCSV, file)), "export with --quoting iotdb")
		require.Empty(t, exportedPoints(t, asIoTDBsCSV, file).Warnings)
	}
	require.Contains(t, warningsOf(exportedPoints(t, asIoTDBsCSV, tt.OneDevice(series("`a b`", tsfile.Int32, 1)))), "would misread the name")
}

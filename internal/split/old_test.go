package split_test

import (
	"encoding/csv"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/cat"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/shape"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/walk"
)

const hour = day / 24

// readSource returns the points of a file as every command reads them.
func readSource(t require.TestingT, src *source.Source) tt.Model {
	model := tt.Model{}
	var w walk.Walker
	for d, err := range src.Devices() {
		require.NoError(t, err)
		for i := range d.Series {
			s := &d.Series[i]
			var points []tt.Point
			for p, err := range w.Points(d, s, walk.Selection{Times: timerange.All}) {
				require.NoError(t, err)
				points = append(points, tt.Point{Time: p.Time, Bits: p.Bits, Text: string(p.Bytes)})
			}
			model.Add(tt.SeriesOf(d.ID, s.Name, s.Type), points...)
		}
	}
	return model
}

func readPath(t *testing.T, path string) tt.Model {
	src, err := source.Read(t.Context(), source.Input{Path: path, Real: path})
	require.NoError(t, err)
	defer src.Close()
	return readSource(t, src)
}

// catRows returns what cat prints, without the header.
func catRows(t *testing.T, path string, o cat.Options) [][]string {
	var out strings.Builder
	o.Format = cat.CSV{}
	found, err := cat.Run(t.Context(), &out, dataset.List([]string{path}), o)
	require.NoError(t, err)
	require.Empty(t, found.Problems)
	rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
	require.NoError(t, err)
	return rows[1:]
}

// requireEveryWay reads, splits, salvages and merges a file, where its pages are cut and where they could be copied.
func requireEveryWay(t *testing.T, path string, want tt.Model) {
	requireModel(t, want, readPath(t, path))
	require.Len(t, catRows(t, path, cat.Options{Selection: shape.Selection{Times: timerange.All}}), int(want.Points()))
	for _, interval := range []int64{2 * day, 10_000 * day} {
		_, got := newCommand(t.TempDir(), interval, path).check(t)
		requireModel(t, want, got)

		salvage := newCommand(t.TempDir(), interval, path)
		salvage.Salvage = true
		_, got = salvage.check(t)
		requireModel(t, want, got)

		merge := newCommand(t.TempDir(), interval, path)
		merge.Merge = true
		merge.run(t)
		require.Empty(t, merge.verify(t).Problems)
		got = tt.Read(t, merge.mergedFiles(t)...)
		requireModel(t, want.Merged(), got.Merged())
		require.Equal(t, want.Merged().Points(), got.Points(), "no time twice")
	}
}

func requireExpected(t *testing.T, path string) {
	model := readPath(t, path)
	require.Equal(t, tt.Expected(t, path), model.Digest())
	requireEveryWay(t, path, model)
}

func TestSamplesOfOldReleases(t *testing.T) {
	for _, name := range []string{
		"old/iotdb-0.11.4-upgraded", "old/iotdb-0.12.0", "old/iotdb-0.12.6", "old/iotdb-0.13.4",
		"old/iotdb-1.1.2", "old/iotdb-1.2.2", "old/iotdb-1.3.2", "old/tsfile-1.0.0",
		"reported/time-encoder/time-regular", "reported/time-encoder/time-rle", "reported/unordered-0.12/unordered",
		"reported/bloom-four-bytes/four", "reported/mods-old-names/quoted-comma", "reported/mods-old-names/quoted-dot",
	} {
		t.Run(name, func(t *testing.T) { requireExpected(t, tt.Testdata(name+".tsfile")) })
	}
}

func TestRefusalsOfOldFilesSayWhatToDo(t *testing.T) {
	for name, want := range map[string]struct {
		code   fault.Code
		advice string
	}{
		"old/iotdb-0.9.3.tsfile":                         {fault.Version, "IoTDB 0.10 first"},
		"old/iotdb-0.10.1.tsfile":                        {fault.Version, "a copy with IoTDB 0.12"},
		"old/iotdb-0.11.4.tsfile":                        {fault.Version, "a copy with IoTDB 0.12"},
		"reported/freq":                                  {fault.Unsupported, "IoTDB 1.0 and 1.1 read FREQ"},
		"reported/shifted-values":                        {fault.PageRows, "IoTDB 2.0 servers"},
		"reported/unflushed-empty-file":                  {fault.NoLog, "write-ahead log is missing"},
		"reported/mods-old-names/gbk.tsfile":             {fault.Deletions, "iconv -f GBK -t UTF-8"},
		"reported/mods-0.12-prefix/device-prefix.tsfile": {fault.Deletions, "root.m.d1.** if the server was 0.12"},
		"reported/mods-0.12-prefix/database-star.tsfile": {fault.Deletions, "root.m.*.** if the server was 0.12"},
	} {
		for _, merge := range []bool{false, true} {
			c := newCommand(t.TempDir(), 2*day, tt.Testdata(name))
			c.Merge = merge
			c.fail(t, want.code, want.advice)
		}
	}
}

func TestPropertiesAfterAnAbsentBloomFilterAreRead(t *testing.T) {
	f := tt.Open(t, tt.ReadFile(t, tt.Testdata("reported/bloom-four-bytes/four.tsfile")))
	require.Equal(t, []tsfile.Property{{Key: "owner", Value: []byte("plant")}}, f.Properties)
}

func TestEveryEncodingOfTimes(t *testing.T) {
	want := tt.Model{}
	for i, time := range tt.Times(1650000000000, hour, 100) {
		want.Add(tt.Series{Device: "root.old.d", Measurement: "long", Type: tsfile.Int64}, tt.Point{Time: time, Bits: int64(i)})
		want.Add(tt.Series{Device: "root.old.aligned", Measurement: "long", Type: tsfile.Int64}, tt.Point{Time: time, Bits: int64(i)})
		want.Add(tt.Series{Device: "root.old.aligned", Type: tsfile.Vector}, tt.Point{Time: time})
	}
	for _, name := range strings.Fields("PLAIN RLE REGULAR GORILLA ZIGZAG CHIMP SPRINTZ RLBE") {
		t.Run(name, func(t *testing.T) {
			path := tt.Testdata("old/unusual/time-" + strings.ToLower(name) + ".tsfile")
			requireEveryWay(t, path, want)
			c := newCommand(t.TempDir(), 10_000*day, path)
			require.ErrorContains(t, c.run(t).Warnings[0], "the times are in "+name)
			require.Empty(t, c.verify(t).Warnings, "the outputs have TS_2DIFF")
		})
	}
}

// writtenRows returns the points that Unordered.java gave to the writer of a file.
func writtenRows(t *testing.T, path string) tt.Model {
	model := tt.Model{}
	add := func(name string, dataType tsfile.DataType, p tt.Point) {
		model.Add(tt.Series{Device: "root.old.d", Measurement: name, Type: dataType}, p)
	}
	for i, line := range strings.Fields(string(tt.ReadFile(t, strings.TrimSuffix(path, filepath.Ext(path))+".times"))) {
		time, err := strconv.ParseInt(line, 10, 64)
		require.NoError(t, err)
		add("long", tsfile.Int64, tt.Point{Time: time, Bits: int64(i)})
		add("double", tsfile.Double, tt.Point{Time: time, Bits: int64(math.Float64bits(float64(i)))})
		add("text", tsfile.Text, tt.Point{Time: time, Text: strconv.Itoa(i)})
	}
	return model
}

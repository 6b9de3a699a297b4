//go:build interop

package apache

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func runExport(t *testing.T, source string, flags ...string) (out string) {
	out = filepath.Join(t.TempDir(), "out")
	stdout, err := tsload.With("export", source, "--out", out).Run(flags...)
	require.NoError(t, err, stdout)
	return out
}

// installReaders keeps tests that run side by side from each installing them.
var installReaders = sync.OnceValues(ExportReaders)

func exportReaders(t *testing.T) Program {
	readers, err := installReaders()
	require.NoError(t, err)
	return readers
}

func sortedLines(text string) []string { return slices.Sorted(strings.Lines(text)) }

// digestExports returns the lines that a reader gives for each export.
func digestExports(t *testing.T, reader string, outs []string) map[string][]string {
	stdout, err := exportReaders(t).With("digest", reader).Run(outs...)
	require.NoError(t, err)
	digests := map[string][]string{}
	for _, section := range strings.Split("\n"+stdout, "\nexport\t")[1:] {
		out, digest, _ := strings.Cut(strings.TrimSuffix(section, "\n")+"\n", "\n")
		digests[out] = sortedLines(digest)
	}
	require.Len(t, digests, len(outs))
	return digests
}

// An exportCase is a source, with the digest of its view.
type exportCase struct {
	name, source, want string
	flags              []string
}

func corpusExports(t *testing.T) (cases []exportCase) {
	for _, c := range slices.Concat(tt.Cases(t, "corpus"), tt.Cases(t, "corpus/faulty")) {
		if c.Is("unsealed") || refusedCases[c.Name] != "" {
			continue
		}
		// The model is what Apache's reader finds, with the duplicates that a view has once.
		stored := tt.Read(t, c.Path)
		require.Equal(t, tt.Expected(t, c.Path), stored.Digest())
		cases = append(cases, exportCase{c.Name, c.Path, stored.Merged().Digest(), nil})
	}
	return cases
}

// serverExports has the folders of real servers, and a file of the names and values that are hardest to keep.
func serverExports(t *testing.T) (cases []exportCase) {
	for _, name := range serverFolders {
		cases = append(cases, exportCase{name, tt.Testdata(name + "/data"), string(tt.ReadFile(t, tt.Testdata(name+"/expect.tsv"))), nil})
	}
	awkward := tt.OneDevice(
		valuesFrom1("Device", tsfile.Text, "", "a,\"b\"\r\n", "=1+1", "'", `\`, "NULL"), valuesFrom1("time", tsfile.Text, "\xff"),
		valuesFrom1("day", tsfile.Date, 10000101, 99991231), valuesFrom1("no day", tsfile.Date, 20230229),
		valuesFrom1("seen", tsfile.Timestamp, int64(math.MinInt64), int64(math.MaxInt64)),
		valuesFrom1("wraps", tsfile.Int32, math.MinInt32, math.MaxInt32, 0, math.MinInt32))
	return append(cases, exportCase{"awkward", awkward.Write(t, filepath.Join(t.TempDir(), "awkward.tsfile")), awkward.Model().Digest(), nil})
}

func valuesFrom1(name string, t tsfile.DataType, values ...any) tt.Chunk {
	return tt.Chunk{Name: name, Type: t, Pages: []tt.Page{{Times: tt.Times(1, 1, len(values)), Values: values}}}
}

func TestDuckDBAndPyArrowSeeWhatApacheDoesInAnExport(t *testing.T) {
	t.Parallel()
	requireReadersSee(t, append(corpusExports(t), serverExports(t)...), "parquet", "duckdb", "pyarrow")
}

// The corpus is left out, since DuckDB reads every NaN of CSV as the usual one, whatever its bits.
func TestDuckDBReadsCSV(t *testing.T) {
	t.Parallel()
	requireReadersSee(t, serverExports(t), "csv", "duckdb")
}

func requireReadersSee(t *testing.T, cases []exportCase, format string, readers ...string) {
	var outs []string
	for _, c := range cases {
		outs = append(outs, runExport(t, c.source, append([]string{"--format", format}, c.flags...)...))
	}
	for _, reader := range readers {
		found := digestExports(t, reader, outs)
		for i, c := range cases {
			t.Run(reader+"/"+c.name, func(t *testing.T) { require.Equal(t, sortedLines(c.want), found[outs[i]]) })
		}
	}
}

// This is the first recipe of docs/exporting.md.
func TestHandAWeekToSomeoneWithDuckDB(t *testing.T) {
	t.Parallel()
	const server = "corpus/server/2.0-table/"
	data := tt.Testdata(server + "data")
	whole := tt.Read(t, runSplit(t, data, 86_400_000, 0, "--merge").outputs...)
	require.Equal(t, string(tt.ReadFile(t, tt.Testdata(server+"expect.tsv"))), whole.Digest())
	from := time.Date(2023, 8, 31, 0, 0, 0, 0, time.UTC)
	week := whole.Filter(func(_ tt.Series, p tt.Point) bool {
		return from.UnixMilli() <= p.Time && p.Time < from.AddDate(0, 0, 7).UnixMilli()
	})
	require.Less(t, week.Points(), whole.Points())

	flags := []string{"--from", "2023-08-31", "--until", "2023-09-07"}
	requireReadersSee(t, []exportCase{{"week", data, week.Digest(), flags}}, "parquet", "duckdb", "pyarrow")

	files := filepath.Join(runExport(t, data, flags...), "plant", "sensors", "*.parquet")
	found, err := exportReaders(t).Run("sql", "SELECT id, count(*) FROM '"+files+"' WHERE region = 'north' GROUP BY id ORDER BY id")
	require.NoError(t, err)
	rowsOf := func(id string) int { return len(week[tt.Series{Device: "sensors.north." + id, Type: tsfile.Vector}]) }
	require.Equal(t, fmt.Sprintf("n1\t%d\nn2\t%d\n", rowsOf("n1"), rowsOf("n2")), found)
}

func TestDuckDBAndPyArrowReadEachUnitOfTime(t *testing.T) {
	t.Parallel()
	file := tt.OneDevice(tt.SeriesChunk("s", []int64{-1, 1_700_000_000_123_456_789}))
	source := file.Write(t, filepath.Join(t.TempDir(), "in.tsfile"))
	var cases []exportCase
	for _, unit := range []string{"ms", "us", "ns"} {
		cases = append(cases, exportCase{unit, source, file.Model().Digest(), []string{"--precision", unit}})
	}
	requireReadersSee(t, cases, "parquet", "duckdb", "pyarrow")
}

// A filter is answered from the statistics where they allow, so wrong ones would lose rows.
func TestDuckDBFindsNaNAndZeroByFilters(t *testing.T) {
	t.Parallel()
	file := tt.OneDevice(valuesFrom1("nan", tsfile.Double, 1.0, math.NaN()), valuesFrom1("zero", tsfile.Float, -1.0, math.Copysign(0, -1)))
	out := runExport(t, file.Write(t, filepath.Join(t.TempDir(), "in.tsfile")))
	var counts []string
	for _, filter := range []string{"nan > 2", "nan = 'NaN'", "nan < 2", "zero >= 0", "zero < 0"} {
		counts = append(counts, "(SELECT count(*) FROM '"+out+"/tree/*.parquet' WHERE "+filter+")")
	}
	found, err := exportReaders(t).Run("sql", "SELECT "+strings.Join(counts, ", "))
	require.NoError(t, err)
	require.Equal(t, "1\t1\t1\t1\t1\n", found)
}

package verify_test

import (
	"bytes"
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/verify"
)

func init() { slog.SetLogLoggerLevel(slog.LevelWarn) }

func run(t *testing.T, o verify.Options, paths ...string) *verify.Report {
	o.Pool = pipeline.NewPool(2, 256<<20)
	report, err := verify.Run(t.Context(), paths, o)
	require.NoError(t, err)
	return report
}

func check(t *testing.T, data []byte) *verify.Report {
	return run(t, verify.Options{}, tt.WriteFile(t, filepath.Join(t.TempDir(), "f.tsfile"), data))
}

func codesOf(list fault.List) (codes []fault.Code) {
	for _, e := range list {
		codes = append(codes, e.Code)
	}
	return slices.Compact(codes)
}

// requireOnly requires problems of one code alone, and returns the first.
func requireOnly(t *testing.T, r *verify.Report, code fault.Code, reason string) fault.Error {
	t.Helper()
	require.Equal(t, []fault.Code{code}, codesOf(r.Problems), "%v", r.Problems)
	require.ErrorContains(t, r.Problems[0], reason)
	require.NotEmpty(t, r.Problems[0].File)
	require.NotEmpty(t, r.Problems[len(r.Problems)-1].Advice)
	return *r.Problems[0]
}

func TestCorpusIsSoundExceptWhereApachesReaderFails(t *testing.T) {
	for _, c := range slices.Concat(tt.Cases(t, "corpus"), tt.Cases(t, "corpus/faulty")) {
		var want []fault.Code
		switch {
		case c.Is("ragged"):
			want = []fault.Code{fault.MissingChunk}
		case c.Is("unsealed"):
			want = []fault.Code{fault.Unsealed}
		case c.Is("encrypted"):
			want = []fault.Code{fault.Encrypted}
		case c.Is("faulty"):
			want = map[string][]fault.Code{
				"py-2.2.1-table": {fault.PageRows}, "py-2.2.1-long-strings": {fault.PageRows}, "py-2.2.1-null-pages": {fault.PageRows},
				"py-2.3.0-null-pages": {fault.EmptyPage, fault.PageRows}, "py-2.4.0-null-pages": {fault.EmptyPage},
				"py-2.3.0-float-ts2diff": {fault.LostValues}, "py-2.4.0-float-ts2diff": {fault.OldFloatLayout},
			}[c.Name]
		}
		report := run(t, verify.Options{}, c.Path)
		require.Equal(t, want, slices.Compact(slices.Sorted(slices.Values(codesOf(report.Problems)))), c.Name)
		if c.Is("time-encoding") {
			require.Equal(t, []fault.Code{fault.PlainTime}, codesOf(report.Warnings))
		}
	}
}

func TestEachBrokenRuleOfValueChunksIsNamed(t *testing.T) {
	sound := func() tt.File {
		return tt.OneDevice(
			tt.TimeChunk([]int64{1, 2, 3, 4}, []int64{5, 6}, []int64{7, 8}), tt.ValueChunk("v", tsfile.Int32, []any{1, nil, 3, nil}, []any{nil, nil}, []any{7, 8}),
			tt.TimeChunk([]int64{11}), tt.ValueChunk("v", tsfile.Int32, []any{11}),
			tt.TimeChunk([]int64{21}), tt.ValueChunk("v", tsfile.Int32))
	}
	require.Empty(t, check(t, sound().Bytes()).Problems)
	for _, c := range []struct {
		rule   string
		spoil  func(g *tt.Group, v *tt.Chunk)
		code   fault.Code
		reason string
	}{
		{"1 nulls left out of the bitmap", func(_ *tt.Group, v *tt.Chunk) { v.Pages[0].Values = []any{1, 3} }, fault.PageRows, "2 rows, but its time page has 4"},
		{"1 too many rows", func(_ *tt.Group, v *tt.Chunk) { v.Pages[2].Values = []any{7, 8, nil} }, fault.PageRows, "3 rows, but its time page has 2"},
		{"2 all-null page dropped", func(_ *tt.Group, v *tt.Chunk) { v.Pages = slices.Delete(v.Pages, 1, 2) }, fault.PageRows, "2 pages, but its time chunk has 3"},
		{"3 empty page of two bytes", func(_ *tt.Group, v *tt.Chunk) { v.Pages[1].Raw = []byte{0, 0} }, fault.PageRows, "4 pages, but its time chunk has 3"},
		{"3 empty page in full", func(_ *tt.Group, v *tt.Chunk) { v.Pages[1].InFull = true }, fault.EmptyPage, "not as the byte 0x00"},
		{"4 no chunk of zero pages", func(g *tt.Group, _ *tt.Chunk) { g.Chunks = g.Chunks[:5] }, fault.MissingChunk, "2 chunks for 3 time chunks"},
		{"5 times of the rows", func(_ *tt.Group, v *tt.Chunk) { v.Pages[0].Stated = &tt.Page{Values: []any{1, nil, nil, 3}} }, fault.Statistics, "times 1 to 4, but they are 1 to 3"},
		{"5 nulls counted", func(_ *tt.Group, v *tt.Chunk) { v.Pages[0].Count = 4 }, fault.Statistics, "count 4 points, but there are 2"},
		{"5 other values", func(_ *tt.Group, v *tt.Chunk) { v.Pages[2].Stated = &tt.Page{Values: []any{7, 9}} }, fault.Statistics, "9 as the last value, but it is 8"},
		{"5 many pages marked as one", func(_ *tt.Group, v *tt.Chunk) { v.Marker = 0x45 }, fault.ChunkForm, "marked as one page"},
		{"5 one page marked as many", func(g *tt.Group, _ *tt.Chunk) { g.Chunks[3].Marker = 0x41 }, fault.ChunkForm, "marked as many pages, but has 1"},
		{"5 page beyond the chunk", func(_ *tt.Group, v *tt.Chunk) { v.Pages[2].Raw = []byte{9, 9} }, fault.ChunkForm, "which this page does not fit"},
	} {
		t.Run(c.rule, func(t *testing.T) {
			f := sound()
			c.spoil(&f.Groups[0], &f.Groups[0].Chunks[1])
			e := requireOnly(t, check(t, f.Bytes()), c.code, c.reason)
			require.Equal(t, "root.db.d.v", e.Series)
			require.Positive(t, e.Offset)
		})
	}
	for _, extra := range []int{-1, 1} {
		f := sound()
		f.Groups[0].Chunks[1].ExtraSize = extra
		require.Positive(t, requireOnly(t, check(t, f.Bytes()), fault.Damaged, "declares").Offset)
	}
}

func TestOtherFaultsOfAFileAreNamed(t *testing.T) {
	stated := func(dataType tsfile.DataType, values ...any) []byte {
		times := tt.Times(0, 1, len(values))
		real := map[bool][]any{false: {2, 1, 3, 5, 4}, true: {"2", "1", "3", "5", "4"}}[dataType == tsfile.String]
		return tt.OneDevice(tt.Chunk{Name: "s", Type: dataType, Pages: []tt.Page{{Times: times, Values: real, Stated: &tt.Page{Times: times, Values: values}}}}).Bytes()
	}
	two := tt.OneDevice(tt.SeriesChunk("mA", []int64{1}), tt.SeriesChunk("mB", []int64{1}))
	renamed := func(f tt.File, from, to string) []byte { return bytes.ReplaceAll(f.Bytes(), []byte(from), []byte(to)) }
	unfiltered, counted := two, two
	unfiltered.NotInBloomFilter = "mB"
	counted.Properties = []tsfile.Property{{Key: "tablePointCount.root.db", Value: []byte("3")}}
	devices := tt.File{Groups: []tt.Group{{Device: tt.Device("t", "dA"), Chunks: two.Groups[0].Chunks}, {Device: tt.Device("t", "dB"), Chunks: two.Groups[0].Chunks}}}
	early := tt.OneDevice(tt.TimeChunk([]int64{1}), tt.ValueChunk("v", tsfile.Int32, []any{1}))
	early.Groups[0].Chunks[0].Marker, early.Groups[0].Chunks[1].Marker = 0x05, 0x05

	for reason, c := range map[string]struct {
		data []byte
		code fault.Code
	}{
		"3 as the first value":             {stated(tsfile.Int64, 3, 1, 2, 5, 4), fault.Statistics},
		"as the minimum":                   {stated(tsfile.Float, 2, 0, 4, 5, 4), fault.Statistics},
		`"6" as the maximum`:               {stated(tsfile.String, "2", "1", "3", "6", "4"), fault.Statistics},
		"16 as the sum, but it is 15":      {stated(tsfile.Int32, 2, 1, 4, 5, 4), fault.Statistics},
		"15.001 as the sum":                {stated(tsfile.Double, 2, 1, 3.001, 5, 4), fault.Statistics},
		"but the table has 2 points":       {counted.Bytes(), fault.Statistics},
		"time 2 follows time 3":            {tt.OneDevice(tt.SeriesChunk("s", []int64{1, 3, 2, 4})).Bytes(), fault.TimeOrder},
		"before the page before it ends":   {tt.OneDevice(tt.SeriesChunk("s", []int64{1, 3}, []int64{2, 4})).Bytes(), fault.TimeOrder},
		"the same time twice":              {tt.OneDevice(tt.SeriesChunk("s", []int64{1, 1})).Bytes(), fault.TimeOrder},
		"but its times must rise":          {tt.OneDevice(tt.SeriesChunk("s", []int64{1}, []int64{1})).Bytes(), fault.TimeOrder},
		"mB: the bloom filter lacks":       {unfiltered.Bytes(), fault.Bloom},
		`lists it after "mC"`:              {renamed(two, "mA", "mC"), fault.Index},
		"lists it after t.dC":              {renamed(devices, "dA", "dC"), fault.Index},
		"lists the device twice":           {renamed(devices, "dA", "dB"), fault.Damaged},
		"lists the series twice":           {renamed(two, "mA", "mB"), fault.Damaged},
		"where this series has none":       {bytes.Replace(two.Bytes(), []byte("mB"), []byte("mC"), 1), fault.Damaged},
		"non-aligned chunk has no pages":   {tt.OneDevice(tt.SeriesChunk("s")).Bytes(), fault.ChunkForm},
		"is marked as a non-aligned chunk": {early.Bytes(), fault.ChunkForm},
	} {
		problems := check(t, c.data).Problems
		i := slices.IndexFunc(problems, func(e *fault.Error) bool { return e.Code == c.code })
		require.GreaterOrEqual(t, i, 0, "%s: %v", reason, problems)
		require.ErrorContains(t, problems[i], reason)
	}
}

func TestLossyCodecsNeedOnlyTheirCountsAndTimesToMatch(t *testing.T) {
	times := []int64{1, 2}
	c := tt.Chunk{Name: "s", Type: tsfile.Double, Encoding: encoding.RLE, Pages: []tt.Page{
		{Times: times, Values: []any{1.25, 2.5}, Stated: &tt.Page{Times: times, Values: []any{1.251, 2.499}}},
	}}
	require.Empty(t, check(t, tt.OneDevice(c).Bytes()).Problems)
	c.Pages[0].Stated.Times = []int64{1, 3}
	requireOnly(t, check(t, tt.OneDevice(c).Bytes()), fault.Statistics, "times 1 to 3")
}

func TestEveryProblemIsReportedAndTheNextFileChecked(t *testing.T) {
	t.Chdir(t.TempDir())
	tt.WriteFile(t, "a.tsfile", nil)
	tt.OneDevice(tt.SeriesChunk("x", []int64{1, 3, 2, 4}), tt.SeriesChunk("y", []int64{1, 1})).Write(t, "b.tsfile")
	tt.OneDevice(tt.SeriesChunk("z", []int64{1, 1})).Write(t, "c.tsfile")
	var where []string
	for _, e := range run(t, verify.Options{}, ".").Problems {
		where = append(where, filepath.Base(e.File)+" "+e.Series)
	}
	require.Equal(t, []string{"a.tsfile ", "b.tsfile root.db.d.x", "b.tsfile root.db.d.y", "c.tsfile root.db.d.z"}, where)
}

func TestQuickDecodesNothing(t *testing.T) {
	c := tt.SeriesChunk("s", []int64{1, 2})
	c.Pages[0].Body = []byte{0x7F, 1}
	name := tt.OneDevice(c).Write(t, filepath.Join(t.TempDir(), "f.tsfile"))
	require.Empty(t, run(t, verify.Options{Quick: true}, name).Problems)
	requireOnly(t, run(t, verify.Options{}, name), fault.Damaged, "cannot read the page")
}

func TestIntervalRequiresOnePartition(t *testing.T) {
	name := tt.OneDevice(tt.SeriesChunk("s", []int64{-1, 998})).Write(t, filepath.Join(t.TempDir(), "f.tsfile"))
	at := func(origin int64) verify.Options {
		return verify.Options{Partition: func(s partition.Settings) partition.Settings {
			s.IntervalMS, s.OriginMS = 1000, origin
			return s
		}}
	}
	require.Empty(t, run(t, at(-1), name).Problems)
	requireOnly(t, run(t, at(0), name), fault.Partition, "partitions -1 to 0")
}

func TestInterruptedRunIsNoSuccess(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := verify.Run(ctx, []string{tt.Corpus("v4-one-page")}, verify.Options{Pool: pipeline.NewPool(1, 1<<20), Progress: func(int64) { cancel() }})
	require.ErrorIs(t, err, context.Canceled)
}

package split_test

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/compression"
	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/vfs/vfstest"
	"tsload/internal/walk"
)

func TestCopiedChunksAndPagesAreNotDecoded(t *testing.T) {
	var bodies [][]byte
	spoil := func(c tt.Chunk, pages ...int) tt.Chunk {
		c.Compression = compression.Zstd
		for _, i := range pages {
			c.Pages[i].Body, c.Pages[i].Size = fmt.Appendf(nil, "<not a zstd frame %d>", len(bodies)), 12
			bodies = append(bodies, c.Pages[i].Body)
		}
		return c
	}
	inside, across, later := []int64{1, 2}, []int64{998, 1001}, []int64{1500, 1501}
	f := tt.OneDevice(spoil(tt.SeriesChunk("chunk", inside, []int64{3, 4}), 0, 1), spoil(tt.SeriesChunk("pages", inside, across, later), 0, 2))
	f.Groups = append(f.Groups, tt.Group{Device: tt.Device("root.db", "e"), Chunks: []tt.Chunk{
		spoil(tt.TimeChunk(inside, across, later), 0, 2), spoil(tt.ValueChunk("v", tsfile.Int32, []any{1, 2}, []any{3, 4}, []any{5, 6}), 0, 2),
	}})
	c := commandFor(t, f.Bytes())
	report := c.run(t)
	require.Equal(t, []int64{1, 8, 3}, []int64{report.ChunksCopied, report.PagesCopied, report.PagesCut})
	outputs := append(tt.ReadFile(t, c.output("0/in.tsfile")), tt.ReadFile(t, c.output("1/in.tsfile"))...)
	for _, body := range bodies {
		require.Equal(t, 1, bytes.Count(outputs, body), "%s", body)
	}
	require.Contains(t, codesOf(c.verify(t).Problems), fault.Damaged)

	// A deletion makes split decode the page that it cuts into, and no other.
	c.Force = true
	tt.WriteFile(t, c.paths[0]+".mods", []byte("DELETION,root.db.d.pages,9999,0,998\n"))
	require.EqualValues(t, 3, c.run(t).PointsDeleted)
	tt.WriteFile(t, c.paths[0]+".mods", []byte("DELETION,root.db.d.pages,9999,2,2\n"))
	c.fail(t, fault.Damaged, "cannot decompress")
}

func TestShortValuePageIsReportedAndNeverGuessed(t *testing.T) {
	for name, times := range map[string][]int64{"cut": {1, 2, 1001, 1002}, "nothing to cut": {1, 2, 3, 4}} {
		for _, method := range []compression.Method{compression.Uncompressed, compression.LZ4, compression.Zstd} {
			t.Run(fmt.Sprint(name, method), func(t *testing.T) {
				short := tt.ValueChunk("short", tsfile.Int32, []any{1, 3})
				short.Compression = method
				c := commandFor(t, tt.OneDevice(tt.TimeChunk(times), short).Bytes())
				e := c.fail(t, fault.PageRows, "2 rows, fewer than the 4")
				require.Equal(t, "root.db.d.short", e.Series)
				require.Positive(t, e.Offset)
				require.NoDirExists(t, c.Out)
			})
		}
	}
}

func TestNullsKeepTheirPlacesInTheBatchedLayout(t *testing.T) {
	values := func(name string, pages ...[]any) tt.Chunk { return tt.ValueChunk(name, tsfile.Int32, pages...) }
	f := tt.OneDevice(
		tt.TimeChunk([]int64{1, 2}, []int64{3, 4}, []int64{5, 6, 1001, 1002}), tt.TimeChunk([]int64{5000}),
		values("sliding", nil, nil, []any{1, nil, 3, nil}), values("sliding"),
		values("middle", []any{1, 2}, nil, []any{3, 4, nil, nil}), values("middle"),
		values("last", []any{nil, 2}, []any{3, nil}, nil), values("last", []any{9}),
		values("never"), values("never"),
	)
	c := commandFor(t, f.Bytes())
	_, got := c.check(t)
	requireModel(t, f.Model(), got)
	for column, want := range map[string][2]string{
		"sliding": {"00 00 x-", "x-"}, "middle": {"xx 00 xx", ""}, "last": {"-x x- 00", ""}, "never": {"", ""},
	} {
		require.Equal(t, want, [2]string{slotsOf(t, c.output("0/in.tsfile"), column), slotsOf(t, c.output("1/in.tsfile"), column)}, column)
	}
}

func TestSmallestInputsOfKnownFaults(t *testing.T) {
	plainTime := tt.TimeChunk([]int64{1, 1001})
	plainTime.Encoding, plainTime.Compression = 0, compression.Gzip
	ofDevices := func(ids ...tsfile.DeviceID) (f tt.File) {
		for _, id := range ids {
			f.Groups = append(f.Groups, tt.Group{Device: id, Chunks: []tt.Chunk{tt.TimeChunk([]int64{1, 1001})}})
		}
		return f
	}
	for name, c := range map[string]struct {
		file       tt.File
		origin     int64
		partitions string
	}{
		"one page has no statistics":  {series(1, 1001), 0, "0 1"},
		"time chunk in PLAIN, GZIP":   {tt.OneDevice(plainTime, tt.ValueChunk("v", tsfile.Int32, []any{1, 2})), 0, "0 1"},
		"rows with no field":          {ofDevices(tt.Device("t", "x")), 0, "0 1"},
		"trailing null tags":          {ofDevices(tt.Device("t", "x", `\N`), tt.Device("t", `\N`, `\N`)), 0, "0 1"},
		"hyphen and empty node":       {ofDevices(tt.Device("root.sg", "a-b"), tt.Device("root", "")), 0, "0 1"},
		"both signs":                  {series(-100, 100), 0, "-1 0"},
		"only partition -1":           {series(-100), 0, "-1"},
		"ends of int64":               {series(math.MinInt64, 0, math.MaxInt64), 0, "-9223372036854776 0 9223372036854775"},
		"ends of int64 and an origin": {series(math.MinInt64, 0, math.MaxInt64), 900, "-9223372036854777 -1 9223372036854774"},
		"eleven partitions":           {series(tt.Times(0, 1000, 11)...), 0, "0 1 2 3 4 5 6 7 8 9 10"},
	} {
		t.Run(name, func(t *testing.T) {
			split := commandFor(t, c.file.Bytes())
			split.Settings.OriginMS = c.origin
			report, got := split.check(t)
			requireModel(t, c.file.Model(), got)
			var ids []string
			for _, o := range report.Sources[0].Outputs {
				ids = append(ids, o.Partition.String())
			}
			require.Equal(t, c.partitions, strings.Join(ids, " "))
		})
	}
}

func TestStrayChunkIsReportedAndLeftOut(t *testing.T) {
	stray := tt.SeriesChunk("stray", []int64{7000})
	stray.Unindexed = true
	f := tt.OneDevice(stray, tt.SeriesChunk("s", []int64{1}))
	report, got := commandFor(t, f.Bytes()).check(t)
	requireModel(t, f.Model(), got)
	require.Equal(t, []fault.Code{fault.StrayChunk}, codesOf(report.Warnings))
}

func TestPrecisionScalesTheIntervalOnce(t *testing.T) {
	const week = 7 * day * 1_000_000
	c := commandFor(t, series(2800*week-1, 2800*week).Bytes())
	c.Settings = partition.Settings{IntervalMS: 7 * day, Precision: partition.Nanosecond}
	report, _ := c.check(t)
	require.Equal(t, []string{"2799/in.tsfile", "2800/in.tsfile", "manifest.json"}, namesIn(t, c.Out))
	require.Empty(t, report.Warnings)

	c.Settings, c.Force = partition.Default, true
	require.Equal(t, []fault.Code{fault.Precision}, codesOf(c.run(t).Warnings))
}

func TestTooManyPartitionsAreRefused(t *testing.T) {
	apart := tt.OneDevice(tt.SeriesChunk("a", []int64{1.7e15}), tt.SeriesChunk("b", []int64{1.8e15}), tt.SeriesChunk("c", []int64{1.9e15}))
	for _, f := range []tt.File{series(1.7e15, 1.8e15, 1.9e15), apart} {
		c := commandFor(t, f.Bytes())
		c.MaxPartitions = 2
		require.Contains(t, c.fail(t, fault.Limit, "--max-partitions").Advice, "--precision us")
		require.NoDirExists(t, c.Out)
		c.MaxPartitions = 3
		require.Equal(t, 3, c.run(t).Partitions)
	}

	c := commandFor(t, tt.Progression(500, tsfile.MaxPagePoints, 1).Bytes())
	c.Settings.IntervalMS, c.Pool = 1, pipeline.NewPool(1, 256<<20)
	require.Less(t, tt.Allocated(func() { c.fail(t, fault.Limit, "10000 partitions") }), 256<<20)
}

func TestManyTinyOutputsGetAWarning(t *testing.T) {
	c := commandFor(t, series(tt.Times(0, 1000, 1000)...).Bytes())
	c.DryRun = true
	require.Equal(t, []fault.Code{fault.SmallFiles}, codesOf(c.run(t).Warnings))
}

// filled returns a TEXT column of values that long. A row is null if nullEvery divides its number.
func filled(name string, time tt.Chunk, size, nullEvery int) tt.Chunk {
	c := tt.Chunk{Name: name, Type: tsfile.Text}
	for _, p := range time.Pages {
		values := make([]any, len(p.Times))
		for i, at := range p.Times {
			if int(at)%nullEvery != 0 {
				values[i] = fmt.Sprintf("%s%*d", name, size, at)
			}
		}
		c.Pages = append(c.Pages, tt.Page{Values: values})
	}
	return c
}

func timePages(pages, rows int) tt.Chunk {
	time := tt.TimeChunk()
	for i := range pages {
		time.Pages = append(time.Pages, tt.Page{Times: tt.Times(int64(i*rows), 1, rows)})
	}
	return time
}

func piecesOf(t *testing.T, data []byte) (pieces []walk.Piece) {
	f := walk.File{File: tt.Open(t, data)}
	for batch, err := range walk.Batches(f.Devices(), nil) {
		require.NoError(t, err)
		pieces = append(pieces, batch.Pieces...)
	}
	return pieces
}

// requireSameForAnyResources splits with one worker in little memory, and with many in plenty.
func requireSameForAnyResources(t *testing.T, c *command) {
	c.Pool = pipeline.NewPool(1, 1<<10)
	c.Force = true
	c.run(t)
	want := snapshot(t, c.Out)
	c.Pool = pipeline.NewPool(7, 1<<30)
	c.run(t)
	require.Equal(t, want, snapshot(t, c.Out))
}

func TestLargeChunksAreWorkedOnInSpans(t *testing.T) {
	time := timePages(70, 70)
	gaps := filled("gaps", time, 1, 2)
	for i := 10; i < 50; i++ {
		gaps.Pages[i] = tt.Page{}
	}
	alone := filled("alone", time, 900, 1<<30)
	for i := range alone.Pages {
		alone.Pages[i].Times = time.Pages[i].Times
	}
	alone.Pages[0].Values[0] = "first"
	f := tt.OneDevice(time, filled("large", time, 1200, 5), gaps, tt.ValueChunk("never", tsfile.Int32))
	f.Groups = append(f.Groups, tt.Group{Device: tt.Device("root.db", "e"), Chunks: []tt.Chunk{alone}})
	data := f.Bytes()
	pieces := piecesOf(t, data)
	require.False(t, pieces[0].Time.IsWhole() || pieces[len(pieces)-1].Columns[0].IsWhole())

	c := commandFor(t, data)
	_, got := c.check(t)
	requireModel(t, f.Model(), got)
	requireSameForAnyResources(t, c)
}

func TestWideDeviceSpansSeveralBatches(t *testing.T) {
	time := timePages(3, 700)
	f := tt.OneDevice(time)
	for i := range 40 {
		f.Groups[0].Chunks = append(f.Groups[0].Chunks, filled(fmt.Sprint("s", i), time, 40, i+1))
	}
	data := f.Bytes()
	require.True(t, piecesOf(t, data)[1].Continues)

	c := commandFor(t, data)
	tt.WriteFile(t, c.paths[0]+".mods", []byte("DELETION,root.db.d.*,99999999,690,1010\n"))
	report, got := c.check(t)
	requireModel(t, f.Model().Filter(func(_ tt.Series, p tt.Point) bool { return p.Time < 690 || p.Time > 1010 }), got)
	require.EqualValues(t, 2100-321, report.Rows)
	requireSameForAnyResources(t, c)
}

func TestLittleMemoryAndManyPartitionsKeepFewFilesOpen(t *testing.T) {
	const partitions = 300
	times := tt.Times(0, 1000, partitions)
	f := tt.OneDevice(tt.SeriesChunk("a", times), tt.SeriesChunk("b", times), tt.SeriesChunk("c", times))
	c := commandFor(t, f.Bytes())
	open, mostOpen, spilled := 0, 0, false
	c.Pool, c.FS = pipeline.NewPool(2, 64<<10), &vfstest.FS{Before: func(op vfstest.Op) error {
		open += map[string]int{"create": 1, "append": 1, "close": -1}[op.Kind]
		mostOpen, spilled = max(mostOpen, open), spilled || op.Kind == "write" && strings.HasSuffix(op.Name, "index")
		return nil
	}}
	_, got := c.check(t)
	requireModel(t, f.Model(), got)
	require.True(t, spilled, "the index logs must not have fitted")
	require.Less(t, mostOpen, 150)
	require.Zero(t, open)
	require.Len(t, namesIn(t, c.Out), partitions+1)
}

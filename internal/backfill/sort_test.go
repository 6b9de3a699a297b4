package backfill

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

// tinyLimits have a few rows go through many runs, merges and batches.
func tinyLimits(blockSize int) *limits {
	return &limits{blockSize: blockSize, runSize: 200, pagesSize: 1, fanIn: 3, readAhead: 40, chunkRows: 7, chunkSize: 400, batchSize: 150}
}

// drawRows returns a file with rows in any order, and what inserting them one by one would leave.
func drawRows(t *rapid.T) (text string, flags Flags, want tt.Model) {
	isTable := rapid.Bool().Draw(t, "table")
	flags, prefix, textType := Flags{Into: "root.db.{id}", Aligned: rapid.Bool().Draw(t, "aligned")}, "root.db", tsfile.Text
	if isTable {
		flags, prefix, textType = Flags{Table: "t", Tags: []string{"id"}}, "t", tsfile.String
	}
	columns := rapid.SampledFrom([]int{1, 3, 11, 140}).Draw(t, "columns")
	var b strings.Builder
	b.WriteString("time,id")
	for i := range columns {
		fmt.Fprintf(&b, ",s%d(%v)", i, []tsfile.DataType{tsfile.Int64, textType}[i%2])
	}
	want = tt.Model{}
	devices := rapid.SampledFrom([]int{1, 4, 300}).Draw(t, "devices")
	base := rapid.SampledFrom([]int64{1.7e12, -10, math.MinInt64, math.MaxInt64 - 30}).Draw(t, "base")
	for row := range rapid.IntRange(0, 2000/(columns+4)).Draw(t, "rows") {
		id, time := fmt.Sprint("d", rapid.IntRange(1, devices).Draw(t, "device")), base+rapid.Int64Range(0, 30).Draw(t, "time")
		device, filled := tt.Device(prefix, id), rapid.Uint64().Draw(t, "filled")
		fmt.Fprintf(&b, "\n%d,%s", time, id)
		want.Add(tt.SeriesOf(device, "", tsfile.Vector), tt.Point{Time: time})
		for i := range columns {
			b.WriteByte(',')
			switch {
			case filled>>(i%8)&1 == 0:
			case i%2 == 0:
				fmt.Fprint(&b, row)
				want.Add(tt.SeriesOf(device, fmt.Sprint("s", i), tsfile.Int64), tt.Point{Time: time, Bits: int64(row)})
			default:
				fmt.Fprintf(&b, "\"%d,\n\"", row)
				want.Add(tt.SeriesOf(device, fmt.Sprint("s", i), textType), tt.Point{Time: time, Text: fmt.Sprint(row, ",\n")})
			}
		}
	}
	return b.String(), flags, want
}

func TestPropertyRowsInAnyOrderGiveWhatInsertsWould(t *testing.T) {
	path := filepath.Join(t.TempDir(), "in.csv")
	tt.Check(t, func(t *rapid.T) {
		text, flags, inserted := drawRows(t)
		in := inputAt(t, tt.WriteFile(t, path, []byte(text)))
		o := optionsWith(flags)
		o.limits = tinyLimits(rapid.SampledFrom([]int{30, 500, 1 << 20}).Draw(t, "block"))
		got := convert(t, o, in)[0]
		require.Empty(t, got.Problems)
		want := inserted.Merged()
		require.Equal(t, want.Digest(), got.model.Merged().Digest())
		require.Equal(t, want.Points(), got.model.Points(), "a time is there twice")
		require.Equal(t, [2]int64{want.Points(), inserted.Points()}, [2]int64{got.Reading.Points, got.Reading.Points + got.Reading.PointsOverwritten})

		o.Pool = pipeline.NewPool(rapid.SampledFrom([]int{1, 5}).Draw(t, "workers"), 1<<10)
		o.limits.blockSize, o.limits.runSize, o.limits.fanIn = 900, 1<<20, 2
		require.Equal(t, got.bytes, convert(t, o, in)[0].bytes, "the bytes depend on the workers or the memory")
	})
}

// longFile has 250,000 rows of one device, backwards. Its records do not fit in the memory of a scratch.
func longFile(t *testing.T) Input {
	var b strings.Builder
	b.WriteString("time,n,x,on,note\n")
	for i := 250_000; i > 0; i-- {
		fmt.Fprintf(&b, "%d,%[1]d,%d.5,true,twenty bytes of text\n", i, i%100)
	}
	return write(t, "long.csv", b.String())
}

func TestOutputsHaveIoTDBsEncodingsAndSizes(t *testing.T) {
	o := optionsWith(intoD)
	spillDir := t.TempDir()
	t.Setenv("TMPDIR", spillDir)
	got := convert(t, o, longFile(t))[0]
	require.EqualValues(t, 1_000_000, got.model.Points())
	left, err := os.ReadDir(spillDir)
	require.NoError(t, err)
	require.Empty(t, left)

	d, err := got.file.Device(got.file.DeviceIDs()[0])
	require.NoError(t, err)
	var found []string
	for _, s := range d.Series {
		first := s.Chunks[0]
		for page, err := range got.file.PageHeaders(&first.Place) {
			require.NoError(t, err)
			found = append(found, fmt.Sprint(s.Name, " ", first.Encoding, " ", first.Compression, " ", first.Stats.Count, " ", page.Stats.Count))
			break
		}
	}
	require.Equal(t, []string{"n TS_2DIFF LZ4 100000 10000", "note PLAIN LZ4 100000 3277", "on RLE LZ4 100000 10000", "x GORILLA LZ4 100000 10000"}, found)
}

func TestAFolderWithNoRoomEndsTheConversion(t *testing.T) {
	o := optionsWith(intoD)
	spillDir := filepath.Join(t.TempDir(), "absent")
	t.Setenv("TMPDIR", spillDir)
	_, err := Convert(t.Context(), []Input{longFile(t)}, o)
	require.ErrorContains(t, err, "--spill-dir")
}

func TestAnInterruptOrAChangeIsNeverAResult(t *testing.T) {
	const text = "time,id,a\n3,x,1\n2,y,2\n1,x,3\n0,y,4\n"
	// Each step of progress is a moment at which something happens.
	at := func(ctx context.Context, moment int64, happen func(Input)) (result *Result, happened bool, err error) {
		in, o := write(t, "in.csv", text), optionsWith(Flags{Into: "root.db.{id}"})
		var steps atomic.Int64
		o.limits, o.Begin = tinyLimits(8), func(int64) {}
		o.Progress = func(int64) {
			if steps.Add(1) == moment {
				happen(in)
			}
		}
		result, err = Convert(ctx, []Input{in}, o)
		return result, steps.Load() >= moment, err
	}
	for moment := int64(1); ; moment++ {
		ctx, cancel := context.WithCancel(t.Context())
		_, happened, err := at(ctx, moment, func(Input) { cancel() })
		cancel()
		if !happened {
			require.Greater(t, moment, int64(4))
			return
		}
		require.ErrorIs(t, err, context.Canceled)

		result, _, err := at(t.Context(), moment, func(in Input) { tt.WriteFile(t, in.Path, []byte(text+"9,z,9.5\n")) })
		require.NoError(t, err)
		require.Len(t, result.Outputs[0].Problems, 1)
		require.Equal(t, fault.Changed, result.Outputs[0].Problems[0].Code)
	}
}

func FuzzConvert(f *testing.F) {
	for _, seed := range []string{
		"Time,root.a.b.c(FLOAT),root.a.b.d\n1,1.5,\"x\\,y\"\n", "Time;Device;a;b\n2024-01-01T00:00:00Z;root.a.b;1,5;007\n",
		"device,measurement,type,time,value\nt.\\N.a,s,DATE,1,2024-02-29\nt,,VECTOR,1,\n", `{"device":"root.a.b","measurement":"s","type":"TEXT","time":1,"value":"x"}`,
	} {
		f.Add([]byte(seed), false)
	}
	f.Add([]byte(",time,id,a,\n0,1,x,true,\n"), true)
	path := filepath.Join(f.TempDir(), "in.csv")
	f.Fuzz(func(t *testing.T, data []byte, isTable bool) {
		o := optionsWith(Flags{})
		if isTable {
			o.Flags = Flags{Table: "t", Tags: []string{"id"}}
		}
		o.limits = tinyLimits(32)
		got := convert(t, o, inputAt(t, tt.WriteFile(t, path, data)))[0]
		require.LessOrEqual(t, got.Problems.Worst(), fault.Data, joined(got.Problems))
		require.Equal(t, got.Reading.Points, got.model.Points())
	})
}

func TestChunksEndWithPartitionsThatHaveEnoughRows(t *testing.T) {
	text := "time,a\n"
	for time := range 700 {
		text += fmt.Sprint(time, ",1\n", time, ",2\n")
	}
	for interval, want := range map[int64]string{300: "[300 300 100]", 90: "[180 180 180 160]"} {
		o := optionsWith(intoDWith(func(f *Flags) { f.Aligned = true }))
		o.Partitions = partition.Scheme{Interval: interval}
		got := convert(t, o, write(t, "in.csv", text))[0]
		d, err := got.file.Device(got.file.DeviceIDs()[0])
		require.NoError(t, err)
		var counts []any
		for _, chunk := range d.Named("a").Chunks {
			counts = append(counts, chunk.Stats.Count)
		}
		require.Equal(t, want, fmt.Sprint(counts))
	}
}

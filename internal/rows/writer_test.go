package rows_test

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/rows"
	"tsload/internal/sink"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

var (
	id = tt.Device("root.db", "d")
	// wide has every time of these tests in one partition.
	wide = partition.Scheme{Interval: 1 << 40}
)

// deviceOf returns a device with the INT64 column a and the TEXT column b.
func deviceOf(aligned bool) rows.Device {
	d := rows.Device{ID: id}
	role := tsfile.NonAligned
	if aligned {
		role = tsfile.ValueColumn
		d.Time = &tsfile.Format{Role: tsfile.TimeColumn, Type: tsfile.Vector, Encoding: encoding.TS2Diff}
	}
	d.Series = []rows.Series{
		{Name: "a", Format: tsfile.Format{Role: role, Type: tsfile.Int64}},
		{Name: "b", Format: tsfile.Format{Role: role, Type: tsfile.Text}},
	}
	return d
}

// column takes an int, a string or nil for each cell.
func column(name string, t tsfile.DataType, cells ...any) (c rows.Column) {
	c.Reset(name, t, len(cells))
	for row, cell := range cells {
		switch v := cell.(type) {
		case int:
			c.Set(row, int64(v), nil)
		case string:
			c.Set(row, encoding.Ref(0, len(v)), []byte(v))
		}
	}
	return c
}

func a(cells ...any) rows.Column { return column("a", tsfile.Int64, cells...) }
func b(cells ...any) rows.Column { return column("b", tsfile.Text, cells...) }

func batch(times []int64, columns ...rows.Column) *rows.Rows {
	return &rows.Rows{Times: times, Columns: columns}
}

func further(times []int64, columns ...rows.Column) *rows.Rows {
	return &rows.Rows{Times: times, Columns: columns, Continues: true}
}

func write(d rows.Device, scheme partition.Scheme, batches ...*rows.Rows) ([]sink.Chunk, error) {
	var out sink.Buffer
	var w rows.Writer
	w.Reset(&out, scheme, tsfile.V4)
	if err := w.Begin(d); err != nil {
		return nil, err
	}
	for _, r := range batches {
		if err := w.Write(r); err != nil {
			return nil, err
		}
	}
	w.End()
	return out.Chunks, nil
}

func fileOf(t *testing.T, chunks []sink.Chunk) *tsfile.File {
	slices.SortStableFunc(chunks, func(a, b sink.Chunk) int { return cmp.Compare(a.Partition.Start, b.Partition.Start) })
	var data bytes.Buffer
	w := tsfile.NewWriter(&data, tsfile.V4)
	for i := range chunks {
		require.NoError(t, chunks[i].CheckPartition())
		require.NoError(t, w.WriteChunk(chunks[i].Device, &chunks[i].EncodedChunk))
	}
	require.NoError(t, w.Seal(t.Context(), tsfile.Metadata{}))
	return tt.Open(t, data.Bytes())
}

func TestWriterKeepsEachValueAtItsTime(t *testing.T) {
	for aligned, wantChunks := range map[bool]string{
		false: "a:1 a:1 a:1 b:1 b:2",
		true:  ":1 :2 a:1 a:1 b:0 b:0 :2 a:1 b:1 :2 b:2 a:0",
	} {
		second := batch([]int64{2, 3}, a(nil, 9))
		chunks, err := write(deviceOf(aligned), partition.Scheme{Interval: 10},
			batch([]int64{-1, 0, 1}, a(7, nil, 8)),
			second,
			further(second.Times, b("x", nil)),
			batch([]int64{10, 11}, b("", "z")))
		require.NoError(t, err)
		var counts []string
		for _, c := range chunks {
			counts = append(counts, fmt.Sprintf("%s:%d", c.Measurement, c.Stats.Count))
		}
		require.Equal(t, wantChunks, strings.Join(counts, " "))

		got := tt.Model{}
		require.NoError(t, got.AddFile(fileOf(t, chunks)))
		require.Equal(t, tt.Model{
			tt.SeriesOf(id, "a", tsfile.Int64): {{Time: -1, Bits: 7}, {Time: 1, Bits: 8}, {Time: 3, Bits: 9}},
			tt.SeriesOf(id, "b", tsfile.Text):  {{Time: 2, Text: "x"}, {Time: 10}, {Time: 11, Text: "z"}},
		}, got.Merged())
	}
}

func TestWriterEndsPagesByRowsAndByText(t *testing.T) {
	for text, wantRows := range map[string][]int64{"": {10_000, 10_000, 1}, "8 bytes.": {8192, 8192, 3617}} {
		cells := make([]any, 20_001)
		for row := range cells {
			cells[row] = text
		}
		chunks, err := write(deviceOf(true), wide, batch(tt.Times(0, 1, len(cells)), b(cells...)))
		require.NoError(t, err)
		d, err := fileOf(t, chunks).Device(id)
		require.NoError(t, err)
		var pageRows []int64
		for _, page := range (tsfile.Segment{d.Whole(&d.Series[0], &d.Series[0].Chunks[0])}).ByPage() {
			pageRows = append(pageRows, page.Rows().Count)
		}
		require.Equal(t, wantRows, pageRows)
	}
}

func TestWriterRefusesRowsThatWouldMakeAFileWrong(t *testing.T) {
	first := batch([]int64{1, 2}, a(1, 2))
	for name, batches := range map[string][]*rows.Rows{
		"no rows":                            {batch(nil)},
		"times that fall":                    {batch([]int64{2, 1}, a(1, 2))},
		"a time twice":                       {batch([]int64{1, 1}, a(1, 2))},
		"a time of the batch before":         {first, batch([]int64{2, 3}, a(1, 2))},
		"a column twice":                     {first, further(first.Times, a(1, 2))},
		"an unknown column":                  {batch([]int64{1}, column("c", tsfile.Int64, 1))},
		"another type":                       {batch([]int64{1}, column("a", tsfile.Double, 1))},
		"too few cells":                      {batch([]int64{1, 2}, a(1))},
		"too many cells":                     {batch([]int64{1}, a(1, 2))},
		"further columns of no batch":        {further([]int64{1}, a(1))},
		"further columns of fewer rows":      {first, further([]int64{1}, b("x"))},
		"further columns with other times":   {first, further([]int64{3, 4}, b("x", "y"))},
		"further columns with falling times": {first, further([]int64{2, 1}, b("x", "y"))},
	} {
		for _, aligned := range []bool{false, true} {
			_, err := write(deviceOf(aligned), wide, batches...)
			require.Error(t, err, name)
			require.Equal(t, fault.Bug("").Code, fault.Of(err).Code, name)
		}
	}
}

func TestOnlySeriesThatAreNotAlignedHaveTheirOwnTimes(t *testing.T) {
	batches := []*rows.Rows{batch([]int64{5}, a(1)), batch([]int64{1}, b("x"))}
	_, err := write(deviceOf(false), wide, batches...)
	require.NoError(t, err)
	_, err = write(deviceOf(true), wide, batches...)
	require.ErrorContains(t, err, "before the last one ends")
}

func TestWriterRefusesDevicesThatWouldMakeAFileWrong(t *testing.T) {
	var w rows.Writer
	w.Reset(new(sink.Buffer), wide, tsfile.V4)
	require.NoError(t, w.Begin(rows.Device{ID: id}))
	require.ErrorContains(t, w.Begin(rows.Device{ID: id}), "come after")
	require.ErrorContains(t, w.Begin(rows.Device{ID: tt.Device("root.db", "a")}), "come after")
	require.ErrorContains(t, w.Begin(rows.Device{ID: tt.Device("root.db", "e"), Series: []rows.Series{{Name: "s"}, {Name: "s"}}}), "twice")
	w.Reset(new(sink.Buffer), wide, tsfile.V3)
	require.ErrorContains(t, w.Begin(rows.Device{ID: id}), "V3")
}

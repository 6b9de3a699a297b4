package upload_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/encoding"
	"tsload/internal/partition"
	"tsload/internal/rows"
	"tsload/internal/sink"
	"tsload/internal/sink/upload"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

var scheme = partition.Scheme{Interval: 1000}

func newSink(fileSize int64) *upload.Sink {
	o := upload.Options{Version: tsfile.V4, FileSize: fileSize}
	for _, table := range []string{"a", "b", "c"} {
		columns := []tsfile.ColumnSchema{{Name: "tag", Type: tsfile.String}, {Name: "v", Type: tsfile.Int64, Category: tsfile.Field}}
		o.Metadata.Schemas = append(o.Metadata.Schemas, tsfile.TableSchema{Name: table, Columns: columns})
	}
	o.Target = &sink.Target{Adapt: func(m tsfile.Metadata) (tsfile.Metadata, []string) { return m, []string{"a change"} }}
	return upload.New(o)
}

// chunksOf returns rows of one device of a table, whose values are their times.
func chunksOf(t *testing.T, table string, times ...int64) []sink.Chunk {
	var column rows.Column
	column.Reset("v", tsfile.Int64, len(times))
	for row, time := range times {
		column.Set(row, time, nil)
	}
	var out sink.Buffer
	var w rows.Writer
	w.Reset(&out, scheme, tsfile.V4)
	require.NoError(t, w.Begin(rows.Device{
		ID:     tt.Device(table, "x"),
		Time:   &tsfile.Format{Role: tsfile.TimeColumn, Type: tsfile.Vector, Encoding: encoding.TS2Diff},
		Series: []rows.Series{{Name: "v", Format: tsfile.Format{Role: tsfile.ValueColumn, Type: tsfile.Int64}}},
	}))
	require.NoError(t, w.Write(&rows.Rows{Times: times, Columns: []rows.Column{column}}))
	w.End()
	return out.Chunks
}

// add spoils each chunk's bytes afterwards, as a worker that reuses them would.
func add(t *testing.T, s *upload.Sink, table string, times ...int64) {
	for _, c := range chunksOf(t, table, times...) {
		require.NoError(t, s.Add(&c))
		clear(c.Bytes)
	}
}

// takeAll returns the first time of the partition of each file that is due.
func takeAll(t *testing.T, s *upload.Sink, unfinished timerange.Range) (starts []int64) {
	for {
		file, err := s.Take(t.Context(), unfinished)
		require.NoError(t, err)
		if file == nil {
			return starts
		}
		starts = append(starts, file.Partition.Start)
	}
}

func TestFileHasItsPartitionOfEveryPassAndOnlyItsOwnSchemas(t *testing.T) {
	s := newSink(1 << 20)
	add(t, s, "b", 1, 2)
	add(t, s, "c", 1000)
	add(t, s, "a", 3)
	add(t, s, "b", 4, 1001)
	file, err := s.Take(t.Context(), timerange.None)
	require.NoError(t, err)
	require.Equal(t, tsfile.Extent{Points: 4, Rows: 4, MinTime: 1, MaxTime: 4}, file.Extent)

	opened := tt.Open(t, file.Bytes)
	require.Len(t, opened.Schemas, 2)
	require.Nil(t, opened.Schema("c"))
	got := tt.Model{}
	require.NoError(t, got.AddFile(opened))
	require.Equal(t, []tt.Point{{Time: 3, Bits: 3}}, got[tt.SeriesOf(tt.Device("a", "x"), "v", tsfile.Int64)])
	require.Equal(t, []tt.Point{{Time: 1, Bits: 1}, {Time: 2, Bits: 2}, {Time: 4, Bits: 4}}, got[tt.SeriesOf(tt.Device("b", "x"), "v", tsfile.Int64)])

	require.Equal(t, []int64{1000}, takeAll(t, s, timerange.None))
	require.Equal(t, []string{"a change"}, s.Adaptations)
}

func TestFinishedPartitionsAreDueInTimeOrder(t *testing.T) {
	s := newSink(1 << 20)
	add(t, s, "a", -1, 0, 1000, 2000)
	require.Empty(t, takeAll(t, s, timerange.All))
	require.Equal(t, []int64{-1000, 0}, takeAll(t, s, timerange.Of(1000, 2999)))
	require.Equal(t, []int64{1000, 2000}, takeAll(t, s, timerange.None))
}

func TestLargestPartitionIsDueWhenItOrTheSinkIsFull(t *testing.T) {
	// 200 rows take about 2,000 bytes, and 600 over 5,000.
	s := newSink(5000)
	add(t, s, "a", 0)
	add(t, s, "a", tt.Times(1000, 1, 600)...)
	require.Equal(t, []int64{1000}, takeAll(t, s, timerange.All))

	add(t, s, "b", tt.Times(1000, 1, 200)...)
	add(t, s, "b", tt.Times(2000, 1, 300)...)
	require.Empty(t, takeAll(t, s, timerange.All))
	add(t, s, "b", tt.Times(3000, 1, 280)...)
	require.Equal(t, []int64{2000}, takeAll(t, s, timerange.All))
}

func TestChunkOutsideItsPartitionIsRefused(t *testing.T) {
	c := chunksOf(t, "a", 1)[0]
	c.Partition = scheme.Of(1000)
	require.ErrorContains(t, newSink(1<<20).Add(&c), "was routed to")
}

func TestTextsInTheIndexCountTowardsTheSize(t *testing.T) {
	const fileSize = 100_000
	var column rows.Column
	column.Reset("v", tsfile.String, 1)
	text := make([]byte, 5000)
	column.Set(0, encoding.Ref(0, len(text)), text)
	series := rows.Series{Name: "v", Format: tsfile.Format{Type: tsfile.String}}
	s := newSink(fileSize)
	for time := range int64(100) {
		var out sink.Buffer
		var w rows.Writer
		w.Reset(&out, scheme, tsfile.V4)
		require.NoError(t, w.Begin(rows.Device{ID: tsfile.TreeDeviceID("root.db.d", tsfile.V4), Series: []rows.Series{series}}))
		require.NoError(t, w.Write(&rows.Rows{Times: []int64{time}, Columns: []rows.Column{column}}))
		w.End()
		require.NoError(t, s.Add(&out.Chunks[0]))

		file, err := s.Take(t.Context(), timerange.All)
		require.NoError(t, err)
		if file != nil {
			require.Less(t, len(file.Bytes), fileSize*3/2)
			return
		}
	}
	t.Fatal("no file was due")
}

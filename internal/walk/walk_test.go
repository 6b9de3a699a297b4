package walk_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/walk"
)

func TestKeptHasTheRowsThatNoDeletionHas(t *testing.T) {
	ranges := rapid.Custom(func(t *rapid.T) timerange.Range {
		start := rapid.Int64Range(0, 40).Draw(t, "start")
		return timerange.Of(start, start+rapid.Int64Range(0, 5).Draw(t, "length"))
	})
	rapid.Check(t, func(t *rapid.T) {
		times := slices.Sorted(slices.Values(rapid.SliceOfN(rapid.Int64Range(0, 45), 1, 20).Draw(t, "times")))
		var deleted timerange.Sets
		for _, some := range rapid.SliceOfN(rapid.SliceOfN(ranges, 0, 5), 0, 3).Draw(t, "deleted") {
			deleted = deleted.With(timerange.NewSet(some))
		}
		rows := encoding.Range{From: rapid.IntRange(0, len(times)-1).Draw(t, "from"), To: len(times)}
		var want []encoding.Range
		for row := rows.From; row < rows.To; row++ {
			switch {
			case deleted.Contains(times[row]):
			case len(want) > 0 && want[len(want)-1].To == row:
				want[len(want)-1].To++
			default:
				want = append(want, encoding.Range{From: row, To: row + 1})
			}
		}
		require.Equal(t, want, walk.Kept(nil, times, rows, deleted))
	})
}

// Such a chunk is decoded a few pages at a time, while another chunk has points between them.
func TestPointsOfAChunkThatInflatesToMegabytesComeInOrder(t *testing.T) {
	text := func(time int64) []byte { return []byte(strings.Repeat(string(rune('a'+time)), 1<<20)) }
	var chunks []tt.Chunk
	for first := range int64(2) {
		chunk := tt.Chunk{Name: "s", Type: tsfile.Blob, Compression: compression.LZ4}
		for time := first; time < 20; time += 2 {
			chunk.Pages = append(chunk.Pages, tt.Page{Times: []int64{time}, Values: []any{string(text(time))}})
		}
		chunks = append(chunks, chunk)
	}
	file := walk.File{File: tt.Open(t, tt.OneDevice(chunks...).Bytes())}
	d, err := file.DeviceAt(0)
	require.NoError(t, err)
	var next int64
	for point, err := range new(walk.Walker).Points(d, &d.Series[0], walk.Selection{Times: timerange.All}) {
		require.NoError(t, err)
		require.Equal(t, next, point.Time)
		require.True(t, bytes.Equal(text(next), point.Bytes))
		next++
	}
	require.EqualValues(t, 20, next)
}

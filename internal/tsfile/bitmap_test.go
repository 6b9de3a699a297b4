package tsfile_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func TestBitmapWordsAgreeWithSingleBits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		rows, oneIn := 1+random.IntN(300), []int{1, 2, 90}[random.IntN(3)]
		from := random.IntN(rows)
		to, at := from+random.IntN(rows-from+1), random.IntN(70)
		b, moved := make(tsfile.Bitmap, (rows+7)/8), make(tsfile.Bitmap, (at+to-from+7)/8)
		var before, within []int64
		for row := range rows {
			if random.IntN(oneIn) > 0 {
				continue
			}
			if b[row/8] |= 0x80 >> (row % 8); row < to {
				before = append(before, int64(row))
			}
			if from <= row && row < to {
				within = append(within, int64(row))
				moved.Set(at + row - from)
			}
		}
		require.Equal(t, len(within), b.Count(from, to))
		require.True(t, slices.Equal(before, b.Select(nil, tt.Times(0, 1, to))))
		if len(within) > 0 {
			first, last := b.Bounds(from, to)
			require.Equal(t, []int64{within[0], within[len(within)-1]}, []int64{int64(first), int64(last)})
		}
		merged := slices.Repeat(tsfile.Bitmap{0xFF}, 60)[:0].Grown(at + to - from)
		merged.Merge(at, b, from, to)
		require.Equal(t, moved, merged)
	}
}

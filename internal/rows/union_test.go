package rows

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/timerange"
	"tsload/internal/tsfile/tsfiletest"
)

func TestPropertyUnionHasTheFirstTimesOfASort(t *testing.T) {
	tsfiletest.Check(t, func(t *rapid.T) {
		limit := rapid.IntRange(1, 500).Draw(t, "limit")
		var u Union
		u.Reset(timerange.All, limit)
		var want []int64
		for _, times := range rapid.SliceOfN(rapid.SliceOfN(rapid.Int64Range(-200, 200), 1, 200), 1, 6).Draw(t, "lists") {
			u.Add(slices.Compact(slices.Sorted(slices.Values(times))))
			want = append(want, times...)
		}
		want = slices.Compact(slices.Sorted(slices.Values(want)))
		require.Equal(t, want[:min(limit, len(want))], u.Finish())
	})
}

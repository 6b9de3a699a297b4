package view

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/tsfile/tsfiletest"
)

func risingTimes(t *rapid.T, most int) []int64 {
	times := rapid.SliceOfN(rapid.Int64Range(-200, 200), 0, most).Draw(t, "times")
	slices.Sort(times)
	return slices.Compact(times)
}

func TestPropertyLocateFindsWhatASearchDoes(t *testing.T) {
	tsfiletest.Check(t, func(t *rapid.T) {
		some := risingTimes(t, rapid.SampledFrom([]int{3, 100}).Draw(t, "most"))
		others := tsfiletest.Times(-200, rapid.Int64Range(1, 9).Draw(t, "step"), 300)
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(some, others))))
		var l locator
		l.reset(all)
		l.locate(some[:len(some)/2])
		l.locate(some)
		rows, found := l.locate(some)
		require.True(t, found)
		require.Len(t, rows, len(some))
		for i, row := range rows {
			require.Equal(t, some[i], all[row])
		}
		for _, row := range slices.Clone(rows) {
			l.reset(slices.Delete(slices.Clone(all), int(row), int(row)+1))
			_, found = l.locate(some)
			require.False(t, found)
		}
	})
}

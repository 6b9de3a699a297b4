package timerange

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

const lastDrawnTime = 24

func drawRange(t *rapid.T) Range {
	start := rapid.Int64Range(0, lastDrawnTime).Draw(t, "start")
	return Range{start, min(lastDrawnTime, start+rapid.Int64Range(0, 6).Draw(t, "length"))}
}

func drawSets(t *rapid.T) (u Sets) {
	for range rapid.IntRange(0, 3).Draw(t, "sets") {
		u = u.With(NewSet(rapid.SliceOfN(rapid.Custom(drawRange), 0, 4).Draw(t, "ranges")))
	}
	return u
}

func TestSetsAnswerAsTheirMergeDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		u := drawSets(t)
		merged := NewSet(slices.Concat(u...))
		times := drawRange(t)
		require.Equal(t, merged, u.Merged(All))
		require.Equal(t, merged.Covers(times), u.Covers(times))
		require.Equal(t, merged.Overlaps(times), u.Overlaps(times))

		later := merged.Intersect(Set{{times.Start, All.End}})
		next, found := u.Next(times.Start)
		require.Equal(t, len(later) > 0, found)
		if found {
			require.Equal(t, later[0].Start, next.Start)
			require.True(t, merged.Covers(next))
		}
	})
}

func TestInAllHasTheTimesThatEachHas(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shared := drawSets(t)
		each := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) Sets {
			taken := rapid.IntRange(0, len(shared)).Draw(t, "shared")
			return slices.Concat(drawSets(t), shared[:taken])
		}), 0, 3).Draw(t, "each")
		within := drawRange(t)
		common := InAll(each, within)
		for time := range int64(lastDrawnTime + 1) {
			inAll := !slices.ContainsFunc(each, func(u Sets) bool { return !u.Contains(time) })
			if within.Contains(time) || !inAll {
				require.Equal(t, inAll, common.Contains(time), "time %d", time)
			}
		}
	})
}

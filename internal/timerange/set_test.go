package timerange

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// Ranges are drawn in windows of 16 times, so that each time can be checked alone.
func TestRangesAgreeWithSingleTimes(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		base := rapid.SampledFrom([]int64{math.MinInt64, -8, math.MaxInt64 - 15}).Draw(rt, "base")
		span := rapid.Custom(func(rt *rapid.T) Range {
			start := rapid.Int64Range(0, 15).Draw(rt, "start")
			return Range{base + start, base + rapid.Int64Range(start, 15).Draw(rt, "end")}
		})
		mask := func(ranges ...Range) (bits uint) {
			for _, r := range ranges {
				bits |= 2<<(r.End-base) - 1<<(r.Start-base)
			}
			return bits
		}
		raw := rapid.SliceOfN(span, 0, 5).Draw(rt, "ranges")
		r, other := NewSet(slices.Clone(raw)), NewSet(rapid.SliceOfN(span, 0, 5).Draw(rt, "other"))
		q := span.Draw(rt, "query")

		requireNormal(t, r)
		require.Equal(rt, mask(raw...), mask(r...))
		require.Equal(rt, mask(r...)&mask(q) != 0, r.Overlaps(q))
		require.Equal(rt, mask(r...)&mask(q) == mask(q), r.Covers(q))
		require.Equal(rt, mask(r...)>>(q.End-base)&1 == 1, r.Contains(q.End))
		var within Set
		for _, each := range r {
			if mask(each)&mask(q) != 0 {
				within = append(within, each)
			}
		}
		require.Equal(rt, within, r.Within(q))
		requireNormal(t, r.Intersect(other))
		require.Equal(rt, mask(r...)&mask(other...), mask(r.Intersect(other)...))
	})
}

func TestEndsOfInt64DoNotWrap(t *testing.T) {
	first, last := Range{math.MinInt64, math.MinInt64}, Range{math.MaxInt64, math.MaxInt64}
	require.Equal(t, Set{first, last}, NewSet([]Range{last, first, last, first}))
	require.True(t, NewSet([]Range{{0, math.MaxInt64}, {math.MinInt64, -1}}).Covers(All))
}

func TestInvertedQueryFindsNothing(t *testing.T) {
	r := Set{{0, 10}}
	require.False(t, r.Overlaps(Of(6, 5)))
	require.False(t, r.Covers(Of(6, 5)))
	require.Empty(t, r.Within(Of(6, 5)))
}

func requireNormal(t *testing.T, s Set) {
	for i := 1; i < len(s); i++ {
		require.Greater(t, uint64(s[i].Start-s[i-1].End), uint64(1))
		require.Greater(t, s[i].Start, s[i-1].End)
	}
}

func TestRangeIncludesBothEnds(t *testing.T) {
	r := Of(10, 19)
	require.Equal(t, []bool{true, false, false}, []bool{r.Covers(Of(10, 19)), r.Covers(Of(9, 19)), r.Covers(Of(10, 20))})
	require.Equal(t, []bool{true, false, false}, []bool{r.Overlaps(Of(19, 30)), r.Overlaps(Of(20, 30)), All.Overlaps(None)})
	require.Equal(t, r, None.Union(r))
	require.Equal(t, []float64{10, 0x1p64}, []float64{r.Width(), All.Width()})
}

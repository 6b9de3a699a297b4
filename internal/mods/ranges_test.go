package mods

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
		r, other := normalize(slices.Clone(raw)), normalize(rapid.SliceOfN(span, 0, 5).Draw(rt, "other"))
		q := span.Draw(rt, "query")

		requireNormal(t, r)
		require.Equal(rt, mask(raw...), mask(r...))
		require.Equal(rt, mask(r...)&mask(q) != 0, r.Overlaps(q.Start, q.End))
		require.Equal(rt, mask(r...)&mask(q) == mask(q), r.Covers(q.Start, q.End))
		require.Equal(rt, mask(r...)>>(q.End-base)&1 == 1, r.Contains(q.End))
		var within Ranges
		for _, each := range r {
			if mask(each)&mask(q) != 0 {
				within = append(within, each)
			}
		}
		require.Equal(rt, within, r.Within(q.Start, q.End))
		requireNormal(t, r.Intersect(other))
		require.Equal(rt, mask(r...)&mask(other...), mask(r.Intersect(other)...))
	})
}

func TestEndsOfInt64DoNotWrap(t *testing.T) {
	first, last := Range{math.MinInt64, math.MinInt64}, Range{math.MaxInt64, math.MaxInt64}
	require.Equal(t, Ranges{first, last}, normalize([]Range{last, first, last, first}))
	require.True(t, normalize([]Range{{0, math.MaxInt64}, {math.MinInt64, -1}}).Covers(math.MinInt64, math.MaxInt64))
}

func TestInvertedQueryFindsNothing(t *testing.T) {
	r := Ranges{{0, 10}}
	require.False(t, r.Overlaps(6, 5))
	require.False(t, r.Covers(6, 5))
	require.Empty(t, r.Within(6, 5))
}

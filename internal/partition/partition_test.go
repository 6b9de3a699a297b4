package partition

import (
	"math"
	"math/big"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/timerange"
)

// floorDiv corrects a division that truncates, where ID has a Euclidean one.
func floorDiv(t, origin, interval int64) *big.Int {
	quotient, rest := new(big.Int).QuoRem(new(big.Int).Sub(big.NewInt(t), big.NewInt(origin)), big.NewInt(interval), new(big.Int))
	if rest.Sign() < 0 {
		quotient.Sub(quotient, big.NewInt(1))
	}
	return quotient
}

func clamp(n *big.Int) int64 {
	switch {
	case n.IsInt64():
		return n.Int64()
	case n.Sign() < 0:
		return math.MinInt64
	}
	return math.MaxInt64
}

func TestArithmeticIsExactOverAllOfInt64(t *testing.T) {
	var edges []int64
	for _, n := range []int64{math.MinInt64 + 1, math.MinInt64 / 2, -604800000, -1000, 0, 700, 1000, 604800000, 1 << 62, math.MaxInt64 - 1} {
		edges = append(edges, n-1, n, n+1)
	}
	for _, interval := range []int64{1, 2, 3, 1000, 604800000, 1 << 62, math.MaxInt64} {
		for _, origin := range edges {
			s := Scheme{interval, origin}
			for i, at := range edges {
				id := floorDiv(at, origin, interval)
				first := new(big.Int).Mul(id, big.NewInt(interval))
				first.Add(first, big.NewInt(origin))
				require.Equal(t, id.String(), s.ID(at).String(), "%+v at %d", s, at)
				require.Equal(t, timerange.Of(clamp(first), clamp(new(big.Int).Add(first, big.NewInt(interval-1)))), s.Of(at), "%+v at %d", s, at)
				for _, end := range edges[i:] {
					n := new(big.Int).Sub(floorDiv(end, origin, interval), id)
					want := clamp(n.Add(n, big.NewInt(1)))
					if s.Spanned(timerange.Of(at, end), math.MaxInt64) != want || s.Spanned(timerange.Of(at, end), 2) != min(want, 2) {
						t.Fatalf("%+v: %d to %d spans %d, not %d", s, at, end, want, s.Spanned(timerange.Of(at, end), math.MaxInt64))
					}
				}
			}
		}
	}
}

func TestAPartitionIncludesBothEnds(t *testing.T) {
	overlaps := func(start, end int64) bool { return Scheme{Interval: 10}.Of(15).Overlaps(timerange.Of(start, end)) }
	require.Equal(t, []bool{true, true, false, false}, []bool{overlaps(0, 10), overlaps(19, 30), overlaps(0, 9), overlaps(20, 30)})
}

func TestSettingsAreScaledOnce(t *testing.T) {
	for precision, scale := range map[Precision]int64{Millisecond: 1, Microsecond: 1000, Nanosecond: 1000000} {
		s, err := Settings{604800000, -5, precision}.Scheme()
		require.NoError(t, err)
		require.Equal(t, Scheme{604800000 * scale, -5 * scale}, s)
	}
	for want, s := range map[string]Settings{
		"interval of 9223372036855 ms": {math.MaxInt64/1000000 + 1, 0, Nanosecond},
		"origin of -9223372036854776":  {1, math.MinInt64/1000 - 1, Microsecond},
		"above zero":                   {0, 0, Millisecond},
		"unknown precision":            {1, 0, "s"},
	} {
		_, err := s.Scheme()
		require.ErrorContains(t, err, want)
	}
}

func TestParseInterval(t *testing.T) {
	for text, want := range map[string]int64{
		"7d": 604800000, "1w": 604800000, "604800000": 604800000, "90m": 5400000, "1d12h": 129600000, "1.5s": 1500, "5 ms": 5, "010": 10,
		"7D": 604800000, "1 day": 86400000, "2 Weeks": 1209600000, "1 hour 30 mins": 5400000, "5MS": 5, "3S": 3000,
	} {
		got, err := ParseInterval(text)
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "0", "-1", "0d", "-1d", "1M", "1 month", "1ds", "1y", "0.5ms", "1e3", "d", "9223372036854775808", "99999999999999w"} {
		_, err := ParseInterval(text)
		require.Error(t, err, text)
	}
}

func TestParseTime(t *testing.T) {
	for _, c := range []struct {
		Precision
		text string
		want int64
	}{
		{Millisecond, "-5", -5},
		{Millisecond, "1970-01-05T00:00:00+08:00", 316800000},
		{Millisecond, "1969-12-31 23:59:59.999z", -1},
		{Millisecond, "2024-01-31 08:00:00", 1706688000000},
		{Millisecond, "2024-01-31T08:00:00.5", 1706688000500},
		{Millisecond, "2024-01-31 08:00", 1706688000000},
		{Millisecond, "2024-01-31 16:00:00 +08:00", 1706688000000},
		{Microsecond, "1970-01-02", 86400e6},
		{Nanosecond, "1970-01-01T00:00:01.000000001Z", 1e9 + 1},
	} {
		got, err := c.ParseTime(c.text)
		require.NoError(t, err, c.text)
		require.Equal(t, c.want, got, c.text)
	}
	for text, p := range map[string]Precision{
		"2024-01-01 00:00:00 CST": Millisecond, "2024-01-01T00:00:00.0001Z": Millisecond, "2263-01-01": Nanosecond, "": Millisecond,
	} {
		_, err := p.ParseTime(text)
		require.Error(t, err, text)
	}
}

func TestDoubtNamesTheLikelyPrecision(t *testing.T) {
	require.Nil(t, Millisecond.Doubt("f", 1.7e12))
	require.Nil(t, Nanosecond.Doubt("f", 5000))
	require.Equal(t, "try --precision us", Millisecond.Doubt("f", 1.7e15).Advice)
	require.Equal(t, "try --precision ms", Nanosecond.Doubt("f", 1.7e12).Advice)
}

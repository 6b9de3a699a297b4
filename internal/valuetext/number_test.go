package valuetext

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheShortcutWritesWhatThePlainWayDoes(t *testing.T) {
	taken := map[int]int{}
	check := func(x float64, width int) {
		bits := math.Float64bits(x)
		if width == 32 {
			bits = uint64(math.Float32bits(float32(x)))
			x = float64(float32(x))
		}
		got, _ := appendFloat(nil, x, width, bits)
		want, _ := appendAnyFloat(nil, x, width, bits)
		if string(got) != string(want) {
			require.Equal(t, string(want), string(got), "%d bits", width)
		}
		if _, ok := inTenThousandths(math.Abs(x), width); ok {
			taken[width]++
		}
	}
	values := []float64{0, math.NaN(), math.Inf(1), 1e-4, 5e-5, 99.99995, 999_999.5, 1e6, 1e11, math.MaxFloat64, math.SmallestNonzeroFloat64}
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		digits := random.Int64N(int64(math.Pow10(1 + random.IntN(17))))
		values = append(values, float64(digits)/math.Pow10(random.IntN(8)))
	}
	for _, x := range values {
		for _, near := range []float64{x, -x, math.Nextafter(x, 0), float64(math.Nextafter32(float32(x), 1e9))} {
			check(near, 32)
			check(near, 64)
		}
	}
	require.Greater(t, min(taken[32], taken[64]), 10_000)
}

func TestIntegersAreWrittenAsByStrconv(t *testing.T) {
	values := []int64{math.MinInt64, math.MaxInt64, 1_700_000_020_004}
	for power := int64(1); power < math.MaxInt64/10; power *= 10 {
		values = append(values, power-1, power, -power, 7*power+3)
	}
	for _, n := range values {
		require.Equal(t, strconv.FormatInt(n, 10), string(AppendInt(nil, n)))
	}
}

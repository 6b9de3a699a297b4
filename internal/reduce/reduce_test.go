package reduce

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// bitsOf returns all that the reductions make of the numbers, with every NaN sum as one.
func bitsOf(numbers []float64) (results []int64) {
	var floats, doubles []int64
	for _, x := range numbers {
		floats = append(floats, int64(int32(math.Float32bits(float32(x)))))
		doubles = append(doubles, int64(math.Float64bits(x)))
	}
	note := func(least, most int64, sum float64) {
		if math.IsNaN(sum) {
			sum = math.NaN()
		}
		results = append(results, least, most, int64(math.Float64bits(sum)))
	}
	note(Float(floats))
	note(Double(doubles))
	note(Int64(doubles))
	least, most, sum := Int32(floats)
	return append(results, least, most, sum)
}

func TestEveryProcessorGivesTheSameBits(t *testing.T) {
	zero := rapid.SampledFrom([]float64{0, math.Copysign(0, -1)})
	number := rapid.OneOf(rapid.Float64(), zero, rapid.Float64Range(-9, 9))
	special := rapid.OneOf(number, number, number, rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1)}))
	had := hasVectors
	defer func() { hasVectors = had }()
	rapid.Check(t, func(t *rapid.T) {
		numbers := rapid.OneOf(rapid.SliceOfN(number, 9, 70), rapid.SliceOfN(special, 1, 70), rapid.SliceOfN(zero, 9, 30)).Draw(t, "numbers")
		hasVectors = had
		tuned := bitsOf(numbers)
		hasVectors = false
		require.Equal(t, bitsOf(numbers), tuned)
	})
}

func TestAscendingPrefixFindsEveryPosition(t *testing.T) {
	for n := 1; n < 40; n++ {
		values := make([]int64, n)
		for i := range values {
			values[i] = math.MinInt64 + 1 + int64(i)*(math.MaxInt64/20)
		}
		require.Equal(t, n, AscendingPrefix(values))
		for at := 1; at < n; at++ {
			for _, step := range []int64{0, -1} {
				broken := slices.Clone(values)
				broken[at] = broken[at-1] + step
				require.Equal(t, at, AscendingPrefix(broken))
			}
		}
	}
}

package tsfile

import (
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// plainSummary follows Apache's rules one value at a time.
func plainSummary(t DataType, values []int64) Summary {
	m := Summary{Type: t, Count: int64(len(values)), first: Value{Bits: values[0]}, last: Value{Bits: values[len(values)-1]}}
	m.min, m.max = m.first, m.first
	for _, bits := range values {
		v := Value{Bits: bits}
		if t.less(v, m.min) {
			m.min = v
		}
		if t.less(m.max, v) {
			m.max = v
		}
		if t == Int32 {
			m.intSum += bits
		} else {
			m.sum += t.Number(v)
		}
	}
	return m
}

func valuesOf(t DataType) *rapid.Generator[[]int64] {
	number := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, math.Copysign(0, -1), 1, -1}), rapid.Float64Range(-9, 9))
	special := rapid.OneOf(number, number, number, rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1)}))
	bits := func(x float64) int64 {
		if t == Float {
			return int64(int32(math.Float32bits(float32(x))))
		}
		return int64(math.Float64bits(x))
	}
	switch t {
	case Int32:
		return rapid.SliceOfN(rapid.Map(rapid.Int32(), func(v int32) int64 { return int64(v) }), 1, 70)
	case Int64:
		return rapid.SliceOfN(rapid.Int64(), 1, 70)
	}
	zeros := rapid.SampledFrom([]float64{0, math.Copysign(0, -1)})
	return rapid.OneOf(rapid.SliceOfN(rapid.Map(number, bits), 9, 70), rapid.SliceOfN(rapid.Map(special, bits), 1, 70), rapid.SliceOfN(rapid.Map(zeros, bits), 9, 30))
}

func withoutVectors(do func()) {
	had := hasVectors
	defer func() { hasVectors = had }()
	hasVectors = false
	do()
}

func TestReductionsAgreeWithThePlainOnesAndStoreTheSameBytesOnEveryProcessor(t *testing.T) {
	for _, dataType := range []DataType{Int32, Int64, Float, Double} {
		rapid.Check(t, func(t *rapid.T) {
			values := valuesOf(dataType).Draw(t, "values")
			got, want := Summarize(dataType, 0, 0, values, nil), plainSummary(dataType, values)
			require.Equal(t, []any{want.min, want.max, want.intSum}, []any{got.min, got.max, got.intSum})
			require.True(t, want.sumIsNear(got.sum) || math.IsNaN(want.magnitude()), "%v is not %v", got.sum, want.sum)
			_, stored := got.store(nil)
			withoutVectors(func() {
				portable := Summarize(dataType, 0, 0, values, nil)
				_, same := portable.store(nil)
				require.Equal(t, same, stored)
			})
		})
	}
}

func TestSumOfInt64IsExactUpToItsLastRounding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values, exact := valuesOf(Int64).Draw(t, "values"), new(big.Int)
		for _, v := range values {
			exact.Add(exact, big.NewInt(v))
		}
		want, _ := exact.Float64()
		_, _, got := reduceInt64(values)
		require.Equal(t, want, got)
	})
}

func TestAscendingPrefixFindsEveryPosition(t *testing.T) {
	for n := 1; n < 40; n++ {
		values := make([]int64, n)
		for i := range values {
			values[i] = math.MinInt64 + 1 + int64(i)*(math.MaxInt64/20)
		}
		require.Equal(t, n, ascendingPrefix(values))
		for at := 1; at < n; at++ {
			for _, step := range []int64{0, -1} {
				broken := slices.Clone(values)
				broken[at] = broken[at-1] + step
				require.Equal(t, at, ascendingPrefix(broken))
			}
		}
	}
}

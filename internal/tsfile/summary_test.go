package tsfile

import (
	"math"
	"math/big"
	"testing"

	"tsload/internal/reduce"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// plainSummary follows Apache's rules one value at a time.
func plainSummary(t DataType, values []int64) Summary {
	m := Summary{Type: t, Count: int64(len(values)), First: Value{Bits: values[0]}, Last: Value{Bits: values[len(values)-1]}}
	m.Min, m.Max = m.First, m.First
	for _, bits := range values {
		v := Value{Bits: bits}
		if t.less(v, m.Min) {
			m.Min = v
		}
		if t.less(m.Max, v) {
			m.Max = v
		}
		if t == Int32 {
			m.IntSum += bits
		} else {
			m.Sum += t.Number(v)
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

func TestReductionsAgreeWithThePlainOnes(t *testing.T) {
	for _, dataType := range []DataType{Int32, Int64, Float, Double} {
		rapid.Check(t, func(t *rapid.T) {
			values := valuesOf(dataType).Draw(t, "values")
			got, want := Summarize(dataType, 0, 0, values, nil), plainSummary(dataType, values)
			require.Equal(t, []any{want.Min, want.Max, want.IntSum}, []any{got.Min, got.Max, got.IntSum})
			require.True(t, want.sumIsNear(got.Sum) || math.IsNaN(want.Magnitude()), "%v is not %v", got.Sum, want.Sum)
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
		_, _, got := reduce.Int64(values)
		require.Equal(t, want, got)
	})
}

package encoding

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// reading returns the next value of a sensor that often stands still.
func reading(random *rand.Rand, kind Kind, level *float64) int64 {
	if random.IntN(4) > 0 {
		*level += random.NormFloat64()
	}
	switch kind {
	case Float32:
		return int64(int32(math.Float32bits(float32(*level))))
	case Float64:
		return int64(math.Float64bits(math.Round(*level*100) / 100))
	}
	return int64(*level * 100)
}

func TestALongSliceSaysWhatItHasCopied(t *testing.T) {
	const size, slices = 6000, 200
	for _, c := range []Codec{
		{Encoding: Gorilla, Kind: Float32}, {Encoding: Gorilla, Kind: Float64}, {Encoding: Gorilla, Kind: Int32}, {Encoding: Gorilla, Kind: Int64},
		{Encoding: TS2Diff, Kind: Int64}, {Encoding: RLE, Kind: Int32}, {Encoding: Plain, Kind: Int32}, {Encoding: Plain, Kind: Float64},
	} {
		t.Run(c.String(), func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			values, level := make([]int64, size), 900.0
			for i := range values {
				values[i] = reading(random, c.Kind, &level)
			}
			data, err := Append(nil, c, values, nil)
			require.NoError(t, err)
			mostlyCopied := 0
			var whole, part Stream
			for range slices {
				r := Range{From: random.IntN(1000), To: size - random.IntN(1000)}
				require.NoError(t, whole.Decode(c, data, size, []int{r.From, r.To}))
				slice := whole.AppendRanges([]byte("x"), []Range{r})
				require.NoError(t, part.Decode(c, slice[1:], r.To-r.From, nil))
				require.Equal(t, values[r.From:r.To], part.Values)
				copied := whole.Copied()
				require.Equal(t, data[copied.From:][:copied.Size], slice[copied.At:][:copied.Size])
				if copied.Size > len(slice)*3/4 {
					mostlyCopied++
				}
			}
			// Now and then an XOR is too wide for its window to be widened.
			assert.Greater(t, mostlyCopied, slices*9/10)
		})
	}
}

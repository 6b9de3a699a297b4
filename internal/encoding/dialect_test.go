package encoding

import (
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTS2DiffDialects(t *testing.T) {
	for _, kind := range []Kind{Float32, Float64} {
		c, w := standard(TS2Diff, kind), kind.width()
		values, _ := sensorValues(kind, 300)
		values[140], values[290] = w.floatBits(1e30), w.floatBits(-3e7)
		var perBlock []byte
		for block := range slices.Chunk(values, blockValues) {
			perBlock = append(perBlock, mustAppend(t, c, block, nil)...)
		}
		for dialect, stream := range map[Dialect][]byte{
			Standard:       mustAppend(t, c, values, nil),
			BareBits:       appendTS2Diff(nil, values, w),
			PrefixPerBlock: perBlock,
		} {
			require.Equal(t, []Dialect{dialect}, Dialects(nil, kind, stream, len(values)))
			require.Empty(t, Dialects(nil, kind, stream, len(values)+1))
			for _, other := range []Dialect{Standard, BareBits, PrefixPerBlock} {
				if other == dialect {
					requireHolds(t, Codec{TS2Diff, kind, other}, stream, values, nil)
				} else {
					require.Error(t, new(Stream).Decode(Codec{TS2Diff, kind, other}, stream, len(values), nil))
				}
			}
		}
		require.Equal(t, []Dialect{Standard}, Dialects(nil, kind, mustAppend(t, c, values[:blockValues], nil), blockValues))
	}
}

func TestBlocksThatTheCppWriterEmptiedAreRefused(t *testing.T) {
	// Both are from Apache's Python package, for floats that change sign.
	for dialect, block := range map[Dialect]string{
		BareBits:       "00000080 00000000 800f7000 c4636000",
		PrefixPerBlock: "02 00000080 00000000 b2d05e64 a697d100",
	} {
		err := new(Stream).Decode(Codec{TS2Diff, Float32, dialect}, unhex(t, block), blockValues, nil)
		require.ErrorContains(t, err, "cannot be recovered")
	}
	// These have no fields because they need none.
	for _, values := range [][]int64{floats(32, 7, 7, 7), floats(32, 7, 6, 5, 4), floats(32, 7, -7, 7, -7), floats(32, 1e30, -1)} {
		requireHolds(t, Codec{TS2Diff, Float32, BareBits}, appendTS2Diff(nil, values, 32), values, nil)
	}
}

func TestFloatDeltas(t *testing.T) {
	for _, kind := range []Kind{Float32, Float64} {
		w := kind.width()
		// Running sums of the bits make the integer encoder store the bits themselves as deltas.
		sums := floats(w, 1.5, 0.25, -4, math.Inf(1), math.Inf(-1), 1)
		for i := 1; i < len(sums); i++ {
			sums[i] = w.wrap(sums[i-1] + sums[i])
		}
		want := append(floats(w, 1.5, 1.75, -2.25, math.Inf(1)), w.minInt()|w.nan(), w.minInt()|w.nan())
		requireHolds(t, Codec{RLBE, kind, FloatDeltas}, appendRLBE(nil, sums, w), want, nil)
	}
}

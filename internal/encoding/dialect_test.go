package encoding

import (
	"math"
	"math/rand/v2"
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

func TestWideProducts(t *testing.T) {
	// From Apache's Python package 2.5.0.
	stream := unhex(t, "3b4034828f5c28f5c30007ae147ae147600066666666666882e1cac28f5e345d6573e6147b9222c2de69d70a2cd8bc"+
		"60419ae1481043496bb99999aeea0c5916666666ea")
	written := floats(64, 20.51, 20.63, 20.58, 20.77, 20.71, 20.94, 20.86, 21.02, 20.99)
	java, cpp := standard(Sprintz, Float64), Codec{Sprintz, Float64, WideProducts}
	requireHolds(t, cpp, stream, written, nil)
	require.Equal(t, floats(64, 20.51, 20.63, 20.58, 0.0694140625), mustDecode(t, java, stream, 9).Values[:4])
}

func TestSprintzIsWrittenSoThatBothDialectsAgree(t *testing.T) {
	for _, kind := range []Kind{Int64, Float64} {
		c := standard(Sprintz, kind)
		values, _ := generate(rand.New(rand.NewPCG(1, 0)), c, 20000)
		requireHolds(t, Codec{Sprintz, kind, WideProducts}, mustAppend(t, c, values, nil), values, nil)
	}
}

func TestShortFloatBlocksEndInsideAByte(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		c := standard(Sprintz, Float32+Kind(rng.IntN(2)))
		values, _ := generate(rng, c, 1+rng.IntN(sprintzFields))
		block, count := appendShortFloats(nil, values, c.Kind)
		requireHolds(t, c, block, values[:count], nil)

		w := c.Kind.width()
		r := xorReader{bitReader: bitReader{block, 8 + uint(w)}, width: w}
		require.NoError(t, r.readEach(make([]int64, count), values[0]))
		require.NotZero(t, r.pos%8)
	}
}

func TestWideRepeatsReadTheSameInBothByteOrders(t *testing.T) {
	c := standard(RLE, Int64)
	require.Equal(t, unhex(t, "04 09 10 0101"), mustAppend(t, c, slices.Repeat([]int64{0x101}, 8), nil))
	require.Equal(t, unhex(t, "0c 09 03 08"), mustAppend(t, c, slices.Repeat([]int64{0x102}, 8), nil)[:4])
}

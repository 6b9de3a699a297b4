package encoding

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// codecsWhere lists every codec that has a property.
func codecsWhere(property func(Codec) bool) []Codec {
	var codecs []Codec
	for e := range Camel + 2 {
		for k := range Bytes + 2 {
			for d := range WideProducts + 2 {
				if c := (Codec{e, k, d}); property(c) {
					codecs = append(codecs, c)
				}
			}
		}
	}
	return codecs
}

func extremes(kind Kind) []int64 {
	w := kind.width()
	values := []int64{0, 1, -1, w.minInt(), w.maxInt(), w.minInt() + 1, w.maxInt() / 2, w.minInt() / 2}
	if kind.isFloat() {
		infinity := w.floatBits(math.Inf(1))
		values = append(values, w.nan(), w.nan()+1, w.nan()|w.minInt(), infinity, infinity+1, infinity|w.minInt())
		values = append(values, floats(w, 0.1, -2.5, 3e7, 1<<31, -1<<31, 1e17, 1<<63, -1<<63, 1e30, 123456.789)...)
	}
	return values
}

// generate makes n values in stretches of different character. For Bytes it also returns what they refer to.
func generate(rng *rand.Rand, c Codec, n int) (values []int64, data []byte) {
	w, special := c.Kind.width(), extremes(c.Kind)
	calm := rng.IntN(2) == 0
	for len(values) < n {
		style, size := rng.IntN(8), rng.UintN(uint(w)+1)
		if calm {
			style, size = style%4, size%12
		}
		level, step := rng.Int64N(100000), rng.Int64N(2000)-500
		for range min(1+rng.IntN(1<<rng.IntN(10)), n-len(values)) {
			noise := int64(rng.Uint64() >> (64 - size))
			switch {
			case style == 1:
				level += step
			case style == 2:
				level += step + noise
			case style == 3 && rng.IntN(4) > 0:
				level += rng.Int64N(21) - 10
			}
			v := level
			switch {
			case style == 4:
				v = noise
			case style == 5:
				v = noise << (uint(w) - size)
			case style == 6:
				v = special[rng.IntN(len(special))]
			case style == 7 && len(values) > 0:
				v = values[rng.IntN(len(values))]
			case c.Kind.isFloat():
				v = w.floatBits(float64(level) / 100)
			}
			if v = w.wrap(v); c.Encoding == GorillaV1 && w.isNaN(v) {
				v = 0
			}
			values = append(values, v)
		}
	}
	switch c.Kind {
	case Bool:
		for i := range values {
			values[i] &= 1
		}
	case Bytes:
		data = make([]byte, 512)
		for i := range data {
			data[i] = byte(rng.Uint32())
		}
		distinct := 1 + rng.Uint64N(1<<rng.IntN(9))
		for i, v := range values {
			id := int(uint64(v) % distinct)
			values[i] = Ref(id, id*id%131)
		}
	}
	return values, data
}

func drawValues(t *rapid.T, c Codec) ([]int64, []byte) {
	n := rapid.OneOf(rapid.IntRange(1, 20), rapid.IntRange(120, 270), rapid.IntRange(500, 1500)).Draw(t, "n")
	return generate(rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0)), c, n)
}

// rangesBetween pairs up ascending, distinct bounds.
func rangesBetween(bounds []int) []Range {
	var ranges []Range
	for ; len(bounds) >= 2; bounds = bounds[2:] {
		ranges = append(ranges, Range{bounds[0], bounds[1]})
	}
	return ranges
}

func join(values []int64, ranges []Range) []int64 {
	var out []int64
	for _, r := range ranges {
		out = append(out, values[r.From:r.To]...)
	}
	return out
}

// requireHolds checks that stream decodes to want, whose Refs point into data.
func requireHolds(t require.TestingT, c Codec, stream []byte, want []int64, data []byte) {
	var s Stream
	require.NoError(t, s.Decode(c, slices.Clip(stream), len(want), nil))
	require.Len(t, s.Values, len(want))
	for i, got := range s.Values {
		if c.Kind == Bytes && !bytes.Equal(Deref(data, want[i]), Deref(stream, got)) || c.Kind != Bytes && got != want[i] {
			require.Failf(t, "wrong value", "%v value %d of %d is %#x, not %#x", c, i, len(want), got, want[i])
		}
	}
}

func forEachWritableCodec(t *testing.T, property func(*rapid.T, Codec)) {
	for _, c := range codecsWhere(Codec.Sliceable) {
		t.Run(c.String(), rapid.MakeCheck(func(t *rapid.T) { property(t, c) }))
	}
}

func TestAppendIsExact(t *testing.T) {
	forEachWritableCodec(t, func(t *rapid.T, c Codec) {
		values, data := drawValues(t, c)
		out, err := Append([]byte("kept"), c, values, data)
		require.NoError(t, err)
		require.Equal(t, "kept", string(out[:4]))
		requireHolds(t, c, out[4:], values, data)
	})
}

func TestSlicesHoldTheirRanges(t *testing.T) {
	var reused Stream
	forEachWritableCodec(t, func(t *rapid.T, c Codec) {
		values, data := drawValues(t, c)
		stream, err := Append(nil, c, values, data)
		require.NoError(t, err)
		// The second round slices a slice, which has short blocks and runs in the middle.
		for range 2 {
			bounds := rapid.SliceOfNDistinct(rapid.IntRange(0, len(values)), 2, 8, rapid.ID).Draw(t, "bounds")
			slices.Sort(bounds)
			cuts := bounds[:len(bounds)-rapid.IntRange(0, 2).Draw(t, "unannounced")]
			original := slices.Clone(stream)
			var fresh Stream
			require.NoError(t, fresh.Decode(c, stream, len(values), cuts))
			require.NoError(t, reused.Decode(c, stream, len(values), cuts))

			cases := [][]Range{rangesBetween(bounds), {{0, len(values)}}}
			for i := range bounds[1:] {
				cases = append(cases, rangesBetween(bounds[i:i+2]))
			}
			cases = append(cases, []Range{{bounds[0], len(values)}})
			var slice []byte
			for _, ranges := range cases {
				slice = fresh.AppendRanges(nil, ranges)
				requireHolds(t, c, slice, join(values, ranges), data)
				dirty := bytes.Repeat([]byte{0xff}, len(slice)+64)
				require.Equal(t, append([]byte{0xff}, slice...), reused.AppendRanges(dirty[:1], ranges))
			}
			require.Equal(t, original, stream)
			stream, values = slice, values[bounds[0]:]
		}
	})
}

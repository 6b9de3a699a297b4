package encoding

import (
	"encoding/hex"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func floats(w width, values ...float64) []int64 {
	out := make([]int64, len(values))
	for i, v := range values {
		out[i] = w.canonical(w.floatBits(v))
	}
	return out
}

func unhex(t testing.TB, text string) []byte {
	data, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	require.NoError(t, err)
	return data
}

func standard(e Encoding, k Kind) Codec { return Codec{Encoding: e, Kind: k} }

// javaVectors are streams from Apache's Java encoders.
var javaVectors = []struct {
	codec     Codec
	values    []int64
	hex       string
	different bool // Append chooses other bytes, or cannot write the codec
}{
	{codec: standard(Plain, Int32), values: []int64{1, 3, 2, 300, 300}, hex: "020604d804d804"},
	{codec: standard(RLE, Int32), values: []int64{1, 3, 2, 300, 300}, hex: "0c0903050080c052c960000000"},
	{codec: standard(TS2Diff, Int32), values: []int64{1, 3, 2, 300, 300}, hex: "0000000400000009ffffffff000000010180256010"},
	{codec: standard(Gorilla, Int32), values: []int64{1, 3, 2, 300, 300}, hex: "00000001fc0ff07b9e5d83b000002580"},
	{codec: standard(Zigzag, Int32), values: []int64{1, 3, 2, 300, 300}, hex: "0705020604d804d804"},
	{codec: standard(Chimp, Int32), values: []int64{1, 3, 2, 300, 300}, hex: "00000001f81403e4b80f1000002580"},
	{codec: standard(Sprintz, Int32), values: []int64{1, 3, 2, 300, 300}, hex: "850c0903050080c052c960000000"},
	{codec: standard(RLBE, Int32), values: []int64{1, 3, 2, 300, 300}, hex: "000000050785d06fffffffe4f2a070"},
	{codec: standard(RLE, Int32), values: []int64{258, 258, 258, 258, 258, 258, 258, 258, 258, 258}, hex: "0409140201"},
	{codec: standard(RLE, Int64), values: []int64{258, 258, 258, 258, 258, 258, 258, 258, 258, 258}, hex: "0409140102", different: true},
	{codec: standard(RLE, Bool), values: []int64{1}, hex: "0401030180"},
	{codec: standard(TS2Diff, Int64), values: []int64{1000}, hex: "00000000000000007fffffffffffffff00000000000003e8"},
	{codec: standard(Sprintz, Int32), values: []int64{10, 20, 30, 40, 50, 60, 70, 80, 90}, hex: "050a9ce739ce73"},
	{codec: standard(RLBE, Int32), values: []int64{5, 4}, hex: "000000020fb06fffffffe0"},
	{codec: standard(Regular, Int32), values: []int64{10, 20, 40, 50}, hex: "01000000011b000000050000000a0000000a", different: true},
	{codec: standard(Gorilla, Float32), values: floats(32, 1.5, 1.5, 2.25), hex: "3fc000006157fd9fe8"},
	{codec: standard(Gorilla, Int64), values: []int64{5}, hex: "0000000000000005c0fe0000000000000014"},
	{codec: standard(GorillaV1, Float32), values: floats(32, 1.5, 1.5, 2.25), hex: "0000c03f612ffecff4"},
	{codec: standard(GorillaV1, Float64), values: floats(64, 1.5), hex: "000000000000f83fc103"},
	{codec: standard(Chimp, Float64), values: floats(64, 1.5), hex: "3ff8000000000000400090"},
	{codec: standard(Sprintz, Float64), values: floats(64, 1.5), hex: "813ff8000000000000c102"},
	{codec: standard(RLBE, Float64), values: floats(64, 1.5), hex: "000000017dfff0000000000000"},
	{codec: standard(Camel, Float64), values: floats(64, 1.5), hex: "80013ff8000000000000"},
	{
		codec: standard(RLE, Float32), values: floats(32, 1.5, 3e7, math.NaN()), different: true,
		hex: "feffffff0703010402221f03030000012c07270e03fe" + strings.Repeat("00", 22),
	},
}

func TestJavaVectors(t *testing.T) {
	for _, v := range javaVectors {
		t.Run(v.codec.String(), func(t *testing.T) {
			var s Stream
			require.NoError(t, s.Decode(v.codec, unhex(t, v.hex), len(v.values), nil))
			require.Equal(t, v.values, s.Values)
			if !v.different {
				data, err := Append(nil, v.codec, v.values, nil)
				require.NoError(t, err)
				require.Equal(t, v.hex, hex.EncodeToString(data))
			}
		})
	}
}

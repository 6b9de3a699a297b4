package encoding

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// fuzzEncoding gives raw bytes to the decoders of one encoding. Whatever they accept must slice without change.
func fuzzEncoding(f *testing.F, e Encoding) {
	codecs := codecsWhere(func(c Codec) bool { return c.Encoding == e && c.Supported() })
	for i, c := range codecs {
		for _, v := range javaVectors {
			if v.codec == standard(e, c.Kind) {
				f.Add(uint8(i), unhex(f, v.hex), uint16(len(v.values)), uint16(1), uint16(2))
			}
		}
		if written := standard(e, c.Kind); written.Sliceable() {
			for _, n := range []int{3, 20, 140} {
				values, data := generate(rand.New(rand.NewPCG(uint64(n), 0)), c, n)
				f.Add(uint8(i), mustAppend(f, written, values, data), uint16(n), uint16(n/3), uint16(n/2))
			}
		}
	}
	var s Stream
	region := guarded(f, make([]byte, 1<<16))
	f.Fuzz(func(t *testing.T, codec uint8, data []byte, count, from, length uint16) {
		c, n := codecs[int(codec)%len(codecs)], int(count)
		r := Range{From: int(from) % max(n, 1)}
		r.To = min(r.From+1+int(length), n)
		if start := len(region) - len(data); start >= 0 {
			data = append(region[start:start], data...)
		}
		counted, countErr := Count(c, data)
		dialects := Dialects(nil, c.Kind, data, n)
		if s.Decode(c, data, n, []int{r.From, r.To}) != nil {
			require.False(t, countErr == nil && counted == n, "Count accepts what Decode refuses")
			return
		}
		require.Len(t, s.Values, n)
		if n == 0 {
			return
		}
		if countErr == nil {
			require.Equal(t, n, counted)
		}
		if e == TS2Diff && c.Kind.isFloat() && c.Dialect != PrefixPerBlock {
			require.Contains(t, dialects, c.Dialect)
		}
		if !c.Sliceable() {
			return
		}
		cases := [][]Range{{r}, {{0, n}}}
		if r.From > 1 {
			cases = append(cases, []Range{{0, 1}, r})
		}
		for _, ranges := range cases {
			requireHolds(t, c, s.AppendRanges(nil, ranges), join(s.Values, ranges), data)
		}
	})
}

func FuzzPlain(f *testing.F)      { fuzzEncoding(f, Plain) }
func FuzzDictionary(f *testing.F) { fuzzEncoding(f, Dictionary) }
func FuzzRLE(f *testing.F)        { fuzzEncoding(f, RLE) }
func FuzzTS2Diff(f *testing.F)    { fuzzEncoding(f, TS2Diff) }
func FuzzGorillaV1(f *testing.F)  { fuzzEncoding(f, GorillaV1) }
func FuzzRegular(f *testing.F)    { fuzzEncoding(f, Regular) }
func FuzzGorilla(f *testing.F)    { fuzzEncoding(f, Gorilla) }
func FuzzZigzag(f *testing.F)     { fuzzEncoding(f, Zigzag) }
func FuzzChimp(f *testing.F)      { fuzzEncoding(f, Chimp) }
func FuzzSprintz(f *testing.F)    { fuzzEncoding(f, Sprintz) }
func FuzzRLBE(f *testing.F)       { fuzzEncoding(f, RLBE) }
func FuzzCamel(f *testing.F)      { fuzzEncoding(f, Camel) }

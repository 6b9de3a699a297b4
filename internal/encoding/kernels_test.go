package encoding

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// plainField reads a field bit by bit, with zeros past the end.
func plainField(src []byte, pos, size uint) uint64 {
	var v uint64
	for i := pos; i < pos+size; i++ {
		v <<= 1
		if int(i/8) < len(src) {
			v |= uint64(src[i/8] >> (7 - i%8) & 1)
		}
	}
	return v
}

func randomBytes(rng *rand.Rand, n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(rng.Uint32())
	}
	return data
}

// requireKernel runs a kernel with and without room to overshoot, and checks that it stays within what it has.
func requireKernel(t require.TestingT, want []int64, kernel func(out []int64)) {
	const untouched = 0x5555555555555555
	for _, room := range []int{0, overshoot - 1, overshoot} {
		buffer := slices.Repeat([]int64{untouched}, len(want)+3*overshoot)
		out := buffer[: len(want) : len(want)+room]
		kernel(out)
		if !slices.Equal(want, out) {
			require.Equal(t, want, out)
		}
		require.False(t, slices.ContainsFunc(buffer[cap(out):], func(v int64) bool { return v != untouched }))
	}
}

func TestBitsAt(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for length := range 20 {
		data := randomBytes(rng, length)
		for pos := range uint(8*length + 80) {
			require.Equal(t, plainField(data, pos, 64), bitsAt(data, pos))
		}
	}
}

func TestAppendPacked(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for size := range uint(65) {
		for count := range 70 {
			values := make([]int64, count)
			plain := bitWriter{buf: []byte{7}}
			for i := range values {
				values[i] = int64(rng.Uint64())
				for bit := size; bit > 0; bit-- {
					plain.write(uint64(values[i])>>(bit-1)&1, 1)
				}
			}
			require.Equal(t, plain.finish(), appendPacked([]byte{7}, values, size))
		}
	}
}

func TestSurelyHoldsAgreesWithCheckValue(t *testing.T) {
	edges := []int64{0, 1, 2, -1, math.MaxInt32, math.MaxInt32 + 1, math.MinInt32, math.MinInt32 - 1, math.MinInt64}
	for _, kind := range []Kind{Bool, Int32, Int64, Float32, Float64} {
		c := Codec{Encoding: Plain, Kind: kind}
		for _, v := range edges {
			require.Equal(t, checkValue(c, v, nil) == nil, surelyHolds(c, []int64{0, v, 1}), "%v, %d", c, v)
		}
	}
}

func TestCopyBits(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 3000 {
		lead, from := rng.UintN(65), rng.UintN(70)
		to := from + rng.UintN(1200)
		src := randomBytes(rng, int(to+7)/8)
		var tuned, plain bitWriter
		tuned.write(1<<lead-1, lead)
		tuned.copyBits(src, from, to)
		for range lead {
			plain.write(1, 1)
		}
		for pos := from; pos < to; pos++ {
			plain.write(plainField(src, pos, 1), 1)
		}
		require.Equal(t, plain.finish(), tuned.finish())
		if lead%8 == 0 {
			longer := append(slices.Clone(src), randomBytes(rng, rng.IntN(12))...)
			require.Equal(t, string(plain.finish()[lead/8:]), string(appendBits(nil, guarded(t, longer), from, to)))
		}
	}
}

func TestReadVarints(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 5000 {
		w, data := width(32<<rng.IntN(2)), randomBytes(rng, rng.IntN(30))
		for i := range data {
			data[i] |= byte(rng.IntN(2) << 7)
		}
		plain, tuned := cursor{data: data}, cursor{data: data}
		want, got := []int64{plain.varint(w), plain.varint(w)}, make([]int64, 2)
		readVarints(&tuned, got, w)
		require.Equal(t, plain, tuned)
		require.Equal(t, want, got)
	}
}

func TestReadStrings(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		var data []byte
		for range 4 {
			length := rng.IntN(1 << rng.IntN(8))
			for range rng.IntN(12) {
				data = append(binary.AppendVarint(data, int64(length)), randomBytes(rng, length)...)
			}
		}
		data = data[:max(0, len(data)-rng.IntN(3))]
		plain, tuned := cursor{data: data}, cursor{data: data}
		want := make([]int64, rng.IntN(30))
		for i := 0; i < len(want) && plain.err == nil; i++ {
			length := int(plain.varint(32))
			want[i] = Ref(plain.at, length)
			plain.take(length)
		}
		got := make([]int64, len(want))
		readStrings(&tuned, got)
		require.Equal(t, plain, tuned)
		require.Equal(t, want, got)
	}
}

func TestUnpackKernels(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for size := range uint(65) {
		for _, n := range []int{0, 1, 7, 8, 9, 23, 128, 504} {
			for _, slack := range []int{0, 1, 15, 16, 40} {
				src := guarded(t, randomBytes(rng, (n*int(size)+7)/8+slack))
				want := make([]int64, n)
				for i := range want {
					want[i] = int64(plainField(src, uint(i)*size, size))
				}
				requireKernel(t, want, func(out []int64) { unpack(out, src, size) })

				for _, w := range []width{32, 64} {
					first, step := w.wrap(int64(rng.Uint64())), w.wrap(int64(rng.Uint64()))
					sums, sum := make([]int64, n), first
					for i, field := range want {
						sum = w.wrap(sum + step + field)
						sums[i] = sum
					}
					requireKernel(t, sums, func(out []int64) { unpackDeltas(out, src, size, first, step, w) })
				}
			}
		}
	}
}

func TestFillKernel(t *testing.T) {
	for n := range 40 {
		requireKernel(t, slices.Repeat([]int64{-7}, n), func(out []int64) { fill(out, -7) })
	}
}

func TestDivideKernel(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for range 2000 {
		w := width(32 << rng.IntN(2))
		divisor := math.Pow10([]int{0, 2, 5, 22, 44, 400}[rng.IntN(6)])
		size := 1 + rng.UintN(uint(w))
		integers, want := make([]int64, rng.IntN(30)), []int64{}
		for i := range integers {
			integers[i] = int64(rng.Uint64()) >> (64 - size)
			if w == 64 && rng.IntN(20) == 0 {
				integers[i] = (1<<51 + rng.Int64N(3) - 1) * (2*rng.Int64N(2) - 1)
			}
			want = append(want, w.floatBits(float64(integers[i])/divisor))
		}
		requireKernel(t, want, func(out []int64) { divide(out, integers, divisor, w) })
	}
}

// Random bytes are mostly new windows, so the streams start out valid and are then damaged a little.
func TestXORKernels(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		c := standard(Gorilla, rapid.SampledFrom([]Kind{Int32, Int64, Float32, Float64}).Draw(rt, "kind"))
		values, _ := drawValues(rt, c)
		data := appendGorilla(nil, values, c.Kind)[c.Kind.width().bytes():]
		for _, at := range rapid.SliceOfN(rapid.IntRange(0, 8*len(data)-1), 0, 2).Draw(rt, "flips") {
			data[at/8] ^= 1 << (at % 8)
		}
		start := xorReader{bitReader: bitReader{data: guarded(t, data)}, width: c.Kind.width()}
		n := rapid.IntRange(0, len(values)+100).Draw(rt, "count")

		plain, want := start, make([]int64, n)
		wantErr := plain.readEach(want, values[0])
		if wantErr != nil {
			want = want[:0]
		}
		requireKernel(rt, want, func(out []int64) {
			if wantErr != nil {
				out = make([]int64, n, n+cap(out))
			}
			tuned := start
			require.Equal(rt, wantErr, tuned.readValues(out, values[0]))
			require.Equal(rt, plain.pos, tuned.pos)
			require.Equal(rt, plain.window, tuned.window)
		})
	})
}

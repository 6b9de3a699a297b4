package encoding

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

// sensorValues imitates a sensor: a random walk in hundredths, a quarter of whose values repeat.
func sensorValues(kind Kind, n int) (values []int64, data []byte) {
	rng := rand.New(rand.NewPCG(uint64(n), 0))
	states := []int64{Ref(0, 7), Ref(7, 4), Ref(11, 11), Ref(22, 5)}
	level, state := int64(5000), 0
	for range n {
		if rng.IntN(4) > 0 {
			level += int64(math.Round(30 * rng.NormFloat64()))
		}
		if rng.IntN(20) == 0 {
			state = rng.IntN(len(states))
		}
		switch kind {
		case Bool:
			values = append(values, int64(state&1))
		case Bytes:
			values = append(values, states[state])
		case Int32, Int64:
			values = append(values, level+100000)
		default:
			values = append(values, kind.width().floatBits(float64(level)/100))
		}
	}
	return values, []byte("runningidlemaintenancefault")
}

// benchmarkPages calls f on many different pages in turn, because a processor learns the branches of a single one.
func benchmarkPages(b *testing.B, page func(n int) []byte, f func(stream []byte, n int)) {
	const size = 8000
	var streams [32][]byte
	for i := range streams {
		streams[i] = page(size + i)
	}
	b.ReportAllocs()
	points := 0
	for i := 0; b.Loop(); i = (i + 1) % len(streams) {
		f(streams[i], size+i)
		points += size + i
	}
	b.ReportMetric(float64(points)/b.Elapsed().Seconds(), "points/s")
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(points), "ns/point")
}

func sensorPage(b *testing.B, c Codec) func(n int) []byte {
	return func(n int) []byte {
		values, data := sensorValues(c.Kind, n)
		return mustAppend(b, c, values, data)
	}
}

func benchmarkDecode(b *testing.B, c Codec, page func(n int) []byte) {
	var s Stream
	benchmarkPages(b, page, func(stream []byte, n int) {
		if err := s.Decode(c, stream, n, nil); err != nil {
			b.Fatal(err)
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	for _, c := range codecsWhere(Codec.Sliceable) {
		b.Run(c.String(), func(b *testing.B) { benchmarkDecode(b, c, sensorPage(b, c)) })
	}
	regular := standard(Regular, Int64)
	b.Run(regular.String(), func(b *testing.B) {
		benchmarkDecode(b, regular, func(n int) []byte { return unhex(b, fmt.Sprintf("00 %08x %016x %016x", n, 1000, 0)) })
	})
}

func BenchmarkDecodeTimes(b *testing.B) {
	c := standard(TS2Diff, Int64)
	for _, jitterBits := range []int{0, 6, 12, 30} {
		b.Run(strconv.Itoa(jitterBits)+" bits", func(b *testing.B) {
			benchmarkDecode(b, c, func(n int) []byte {
				times := make([]int64, n)
				for i := 1; i < n; i++ {
					times[i] = times[i-1] + 1000 + rand.Int64N(1<<jitterBits)
				}
				return mustAppend(b, c, times, nil)
			})
		})
	}
}

// BenchmarkSlice decodes pages and cuts them into slices of one length.
func BenchmarkSlice(b *testing.B) {
	for _, c := range codecsWhere(Codec.Sliceable) {
		for _, length := range []int{100, 2000} {
			b.Run(fmt.Sprintf("%v/%d", c, length), func(b *testing.B) {
				var s Stream
				var cuts []int
				var out []byte
				benchmarkPages(b, sensorPage(b, c), func(stream []byte, n int) {
					cuts = cuts[:0]
					for cut := 0; cut < n; cut += length {
						cuts = append(cuts, cut)
					}
					if err := s.Decode(c, stream, n, cuts); err != nil {
						b.Fatal(err)
					}
					for _, cut := range cuts {
						out = s.AppendRanges(out[:0], []Range{{cut, min(cut+length, n)}})
					}
				})
			})
		}
	}
}

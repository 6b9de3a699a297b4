package compression

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"
	"pgregory.net/rapid"
)

var methods = []Method{Uncompressed, Snappy, Gzip, LZ4, Zstd, LZMA2}

func forEachMethod(t *testing.T, test func(*testing.T, Method)) {
	for _, m := range methods {
		t.Run(m.String(), func(t *testing.T) { test(t, m) })
	}
}

// samplePage mixes noise with repeats of earlier bytes, in pieces of up to longest bytes.
func samplePage(seed uint64, size, longest int) []byte {
	rng := rand.New(rand.NewPCG(seed, 0))
	page := make([]byte, 0, size)
	for len(page) < size {
		length := min(1+rng.IntN(longest), size-len(page))
		if len(page) > 0 && rng.IntN(2) == 0 {
			page = appendMatch(page, 1+rng.IntN(min(len(page), 1<<rng.IntN(18))), length)
			continue
		}
		for range length {
			page = append(page, byte(rng.Uint32()))
		}
	}
	return page
}

func drawPage(t *rapid.T, m Method) []byte {
	sizes := []*rapid.Generator[int]{rapid.IntRange(0, 70), rapid.IntRange(250, 3000)}
	if m == LZ4 || m == Snappy {
		sizes = append(sizes, rapid.IntRange(segmentSize-20, segmentSize+20), rapid.IntRange(2*segmentSize, 3*segmentSize))
	}
	longest := rapid.SampledFrom([]int{1, 8, 30, 600, 100000}).Draw(t, "longest")
	return samplePage(rapid.Uint64().Draw(t, "seed"), rapid.OneOf(sizes...).Draw(t, "size"), longest)
}

func compress(t require.TestingT, m Method, page []byte) []byte {
	body, err := new(Coder).Compress(nil, m, page)
	require.NoError(t, err)
	return body
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestRoundTrip(t *testing.T) {
	const kept = "kept"
	forEachMethod(t, func(t *testing.T, m Method) {
		var c Coder
		rapid.Check(t, func(t *rapid.T) {
			page := drawPage(t, m)
			write := rapid.SampledFrom([]func([]byte, Method, []byte) ([]byte, error){c.Compress, c.Store}).Draw(t, "write")
			body, err := write([]byte(kept), m, page)
			require.NoError(t, err)
			require.Equal(t, kept, string(body[:len(kept)]))
			body = body[len(kept):]

			out, err := c.Decompress([]byte(kept), m, body, len(page))
			require.NoError(t, err)
			require.Equal(t, kept+string(page), string(out))

			n := rapid.IntRange(0, min(len(page), 300)).Draw(t, "n")
			out, err = c.Peek([]byte(kept), m, body, len(page), n)
			require.NoError(t, err)
			require.Equal(t, kept+string(page[:n]), string(out))
		})
	})
}

func TestOutputDoesNotDependOnEarlierPages(t *testing.T) {
	forEachMethod(t, func(t *testing.T, m Method) {
		var used Coder
		for seed, size := range []int{70000, 100, 5000, 4990, 0, 13, 70000} {
			page := samplePage(uint64(seed%2), size, 20)
			body, err := used.Compress(nil, m, page)
			require.NoError(t, err)
			require.Equal(t, compress(t, m, page), body)
		}
	})
}

func TestWrongSizeOrLengthIsAnError(t *testing.T) {
	page := samplePage(1, 300, 20)
	forEachMethod(t, func(t *testing.T, m Method) {
		var c Coder
		body := compress(t, m, page)
		refuse := func(body []byte, size int) {
			out, err := c.Decompress([]byte("kept"), m, slices.Clip(body), size)
			require.Error(t, err, "%d bytes as %d", len(body), size)
			require.Equal(t, "kept", string(out))
		}
		for _, size := range []int{-1, 0, len(page) - 1, len(page) + 1} {
			refuse(body, size)
		}
		for length := range body {
			refuse(body[:length], len(page))
		}
		refuse(append(slices.Clone(body), 0x55), len(page))
	})
}

func TestChecksumsAreCompared(t *testing.T) {
	page := samplePage(1, 300, 20)
	for _, m := range []Method{Gzip, Zstd, LZMA2} {
		var c Coder
		body := compress(t, m, page)
		for i := range body {
			damaged := slices.Clone(body)
			damaged[i] ^= 0x10
			if out, err := c.Decompress(nil, m, damaged, len(page)); err == nil {
				require.Equal(t, page, out, "%v, byte %d", m, i)
			}
		}
	}
}

func TestUnjustifiedSizeIsNotAllocated(t *testing.T) {
	const claimed = 128 << 20
	page := samplePage(1, 1000, 20)
	bodies := map[Method][]byte{
		Snappy: append(binary.AppendUvarint(nil, claimed), page...),
		// A single segment with a four-byte size, then one stored byte.
		Zstd: append(binary.LittleEndian.AppendUint32([]byte(zstdMagic+"\xa0"), claimed), 9, 0, 0, 0),
	}
	// Chunks that each claim 2 MiB, under the largest dictionary.
	lying := slices.Clone(withLargestDictionary(compress(t, LZMA2, page))[:xzHeaderSize+12])
	lying = append(lying, bytes.Repeat([]byte{0xff, 0xff, 0xff, 0, 5, 0x5d, 0, 1, 2, 3, 4, 5}, claimed>>21)...)
	bodies[LZMA2] = append(lying, make([]byte, 40)...)

	forEachMethod(t, func(t *testing.T, m Method) {
		for _, body := range [][]byte{compress(t, m, page), bodies[m]} {
			var err error
			require.Less(t, allocatedBy(func() { _, err = new(Coder).Decompress(nil, m, body, claimed) }), uint64(8<<20))
			require.Error(t, err)
		}
	})
}

func TestBombStopsAtTheStatedSize(t *testing.T) {
	zeros := make([]byte, 6<<20)
	forEachMethod(t, func(t *testing.T, m Method) {
		body := compress(t, m, zeros)
		var err error
		require.Less(t, allocatedBy(func() { _, err = new(Coder).Decompress(nil, m, body, 100) }), uint64(1<<20))
		require.Error(t, err)

		// The same ratio is fine when the page really is that large.
		out, err := new(Coder).Decompress(nil, m, body, len(zeros))
		require.NoError(t, err)
		require.True(t, bytes.Equal(zeros, out))
	})
}

func withLargestDictionary(body []byte) []byte {
	header := body[xzHeaderSize : xzHeaderSize+12]
	header[4] = 40
	binary.LittleEndian.PutUint32(header[8:], crc32.ChecksumIEEE(header[:8]))
	return body
}

func TestBodiesOfOtherWriters(t *testing.T) {
	page := samplePage(1, 200000, 300)
	var blocks, streamed bytes.Buffer
	xzWriter, err := xz.WriterConfig{BlockSize: 70001, CheckSum: xz.CRC32}.NewWriter(&blocks)
	require.NoError(t, err)
	_, err = new(appender).writeAndClose(xzWriter, page)
	require.NoError(t, err)
	zstdWriter, err := zstd.NewWriter(&streamed, zstd.WithEncoderConcurrency(1))
	require.NoError(t, err)
	_, err = new(appender).writeAndClose(zstdWriter, page)
	require.NoError(t, err)
	streamed.Bytes()[len(zstdMagic)+1] = 31 << 3

	for name, test := range map[string]struct {
		method Method
		body   []byte
	}{
		"xz with several blocks":                {LZMA2, blocks.Bytes()},
		"xz with a 4 GiB dictionary":            {LZMA2, withLargestDictionary(compress(t, LZMA2, page))},
		"zstd with a huge window, without size": {Zstd, streamed.Bytes()},
	} {
		var out []byte
		allocated := allocatedBy(func() { out, err = new(Coder).Decompress(nil, test.method, test.body, len(page)) })
		require.NoError(t, err, name)
		require.True(t, bytes.Equal(page, out), name)
		require.Less(t, allocated, uint64(4<<20), name)
	}
}

func TestZstdStatesItsSize(t *testing.T) {
	for _, size := range []int{0, 1, 255, 256, 70000, 3 << 20} {
		var header zstd.Header
		require.NoError(t, header.Decode(compress(t, Zstd, make([]byte, size))))
		require.True(t, header.HasFCS, size)
		require.EqualValues(t, size, header.FrameContentSize)
	}
}

func TestSnappyRefusesS2Repeats(t *testing.T) {
	// One literal, a match, and a match at distance 0, which in S2 means the last distance again.
	_, err := new(Coder).Decompress(nil, Snappy, []byte{9, 0, 'a', 1, 1, 1, 0}, 9)
	require.Error(t, err)
}

func TestPeekReadsOnlyWhatItNeeds(t *testing.T) {
	page := append(make([]byte, 40), samplePage(1, 5000, 20)...)
	for _, m := range []Method{LZ4, Snappy} {
		out, err := new(Coder).Peek(nil, m, compress(t, m, page)[:100], len(page), 24)
		require.NoError(t, err)
		require.Equal(t, page[:24], out)
	}
}

func TestUnsupportedMethods(t *testing.T) {
	var c Coder
	for id := range 256 {
		m := Method(id)
		require.Equal(t, slices.Contains(methods, m), m.Supported())
		if !m.Supported() {
			_, err := c.Store(nil, m, []byte{1})
			require.EqualError(t, err, m.String()+" is not supported")
			_, err = c.Peek(nil, m, []byte{1}, 1, 1)
			require.EqualError(t, err, m.String()+" is not supported")
		}
	}
	require.Equal(t, "LZO", Method(3).String())
	require.Equal(t, "compression 10", Method(10).String())
}

func FuzzDecompress(f *testing.F) {
	for i, m := range methods {
		for _, size := range []int{0, 20, 400} {
			f.Add(uint8(i), compress(f, m, samplePage(1, size, 20)), uint32(size))
		}
	}
	var c Coder
	f.Fuzz(func(t *testing.T, method uint8, body []byte, claimed uint32) {
		m, size := methods[int(method)%len(methods)], int(claimed%(4<<20))
		head, peekErr := c.Peek(nil, m, body, size, min(size, 24))
		out, err := c.Decompress(nil, m, body, size)
		if err != nil {
			require.Empty(t, out)
			return
		}
		require.Len(t, out, size)
		require.NoError(t, peekErr)
		require.Equal(t, string(out[:min(size, 24)]), string(head))
	})
}

func BenchmarkCoder(b *testing.B) {
	page := samplePage(1, 40000, 12)
	for _, m := range methods {
		var c Coder
		var out []byte
		body := compress(b, m, page)
		run := func(name string, f func() ([]byte, error)) {
			b.Run(m.String()+"/"+name, func(b *testing.B) {
				b.ReportAllocs()
				b.SetBytes(int64(len(page)))
				var err error
				for b.Loop() {
					out, err = f()
				}
				require.NoError(b, err)
			})
		}
		run("compress", func() ([]byte, error) { return c.Compress(out[:0], m, page) })
		run("decompress", func() ([]byte, error) { return c.Decompress(out[:0], m, body, len(page)) })
	}
}

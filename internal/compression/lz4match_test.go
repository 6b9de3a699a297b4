package compression

import (
	"bytes"
	"testing"

	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func requireSoundLZ4(t require.TestingT, c *Coder, page []byte) {
	requireSoundBlock(t, c.compressLZ4(nil, page), page)
}

// requireSoundBlock checks the round trip, and the rules on the end of a block that only some decoders enforce.
func requireSoundBlock(t require.TestingT, body, page []byte) {
	require.LessOrEqual(t, len(body), lz4.CompressBlockBound(len(page)))
	out, err := decompressLZ4(nil, body, len(page))
	require.NoError(t, err)
	require.True(t, bytes.Equal(page, out))

	for left := len(page); ; {
		token := int(body[0])
		literals, rest := lz4Count(token>>4, body[1:])
		if left -= literals; len(rest) == literals {
			return
		}
		var match int
		match, body = lz4Count(token&15, rest[literals+2:])
		if left < lz4LastMatch || left-match-lz4MinMatch < lz4LastLiterals {
			require.Failf(t, "match too late", "%d bytes with %d left", match+lz4MinMatch, left)
		}
		left -= match + lz4MinMatch
	}
}

func TestLZ4BlocksAreSound(t *testing.T) {
	var c Coder
	for size := range 200 {
		requireSoundLZ4(t, &c, make([]byte, size))
		requireSoundLZ4(t, &c, make([]byte, segmentSize-100+size))
	}
	rapid.Check(t, func(t *rapid.T) { requireSoundLZ4(t, &c, drawPage(t, LZ4)) })
}

func TestLZ4CompressesAsWellAsTheLibrary(t *testing.T) {
	for _, longest := range []int{8, 30, 600} {
		page := samplePage(1, 60000, longest)
		size, err := lz4.CompressBlock(page, make([]byte, 2*len(page)), nil)
		require.NoError(t, err)
		require.InDelta(t, size, max(size, len(compress(t, LZ4, page))), 0.03*float64(size), longest)
	}
}

func TestProbeMatchesPortableVersion(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tuned := new(lz4Matcher)
		copy(tuned.segment[:], drawPage(t, LZ4))
		plain := *tuned
		shift := 64 - rapid.UintRange(minHashBits, maxHashBits).Draw(t, "hash bits")
		for _, base := range rapid.SliceOf(rapid.Uint16()).Draw(t, "bases") {
			count := probeStep * rapid.IntRange(1, batchSize/probeStep).Draw(t, "steps")
			require.Equal(t, plain.probeGo(base, count, shift), tuned.probe(base, count, shift))
		}
		require.True(t, plain == *tuned)
	})
}

func FuzzCompressLZ4(f *testing.F) {
	f.Add(samplePage(1, 500, 10))
	f.Add(make([]byte, 300))
	var c Coder
	f.Fuzz(func(t *testing.T, page []byte) { requireSoundLZ4(t, &c, page) })
}

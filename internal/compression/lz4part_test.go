package compression

import (
	"bytes"
	"slices"
	"testing"

	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// drawPart returns two stretches of a body between other bytes, and sometimes a false account of them.
func drawPart(t *rapid.T, body []byte) (part []byte, copies [2]Copy) {
	ends := rapid.SliceOfN(rapid.IntRange(0, len(body)), 4, 4).Draw(t, "ends")
	slices.Sort(ends)
	between := rapid.Map(rapid.IntRange(0, 200), func(n int) []byte { return body[:min(n, len(body))] })
	for i := range copies {
		part = append(part, between.Draw(t, "before")...)
		copies[i] = Copy{From: ends[2*i], At: len(part), Size: ends[2*i+1] - ends[2*i]}
		part = append(part, body[ends[2*i]:ends[2*i+1]]...)
		copies[i].From += rapid.SampledFrom([]int{0, 0, 0, 0, -1, 1}).Draw(t, "error")
	}
	return append(part, between.Draw(t, "after")...), copies
}

func TestPartsAreSoundAndMatchThePlainVersion(t *testing.T) {
	var c Coder
	rapid.Check(t, func(t *rapid.T) {
		body := samplePage(1, rapid.IntRange(1, 100_000).Draw(t, "size"), rapid.SampledFrom([]int{6, 12, 30, 600}).Draw(t, "longest"))
		if rapid.Bool().Draw(t, "any page") {
			body = drawPage(t, LZ4)
		}
		compressed := c.compressLZ4(nil, body)
		tuned, plain := NewPage(LZ4, body, compressed), NewPage(LZ4, body, compressed)
		for range 3 {
			part, copies := drawPart(t, body)
			block := c.compressLZ4Part(nil, part, &tuned, copies, takeShortMatches)
			requireSoundBlock(t, block, part)
			require.True(t, bytes.Equal(c.compressLZ4Part(nil, part, &plain, copies, func(*partWriter) {}), block))
		}
	})
}

func TestAPartKeepsTheMatchesOfItsPage(t *testing.T) {
	body := samplePage(1, 60_000, 12)
	compressed := make([]byte, 2*len(body))
	size, err := lz4.CompressBlock(body, compressed, nil)
	require.NoError(t, err)
	page := NewPage(LZ4, body, compressed[:size])
	block, err := new(Coder).CompressPart(nil, LZ4, body, &page, [2]Copy{{}, {Size: len(body)}})
	require.NoError(t, err)
	require.Equal(t, compressed[:size-64], block[:size-64])
}

func TestAPartWhoseMatchesReachOutOfItIsSearchedAgain(t *testing.T) {
	const half = 20_000
	body := make([]byte, 2*half)
	// Its second half is one match with the first, which is zeros and little else.
	compressed := appendLZ4Literals(nil, body[:1], half)
	compressed = appendLZ4Count(append(compressed, 1, 0), half)
	rest := half - 1 - 2*lz4MinMatch - lz4LastMatch
	compressed = appendLZ4Count(append(appendLZ4Literals(compressed, nil, rest), half&0xFF, half>>8), rest)
	compressed = appendLZ4Literals(compressed, body[:lz4LastMatch], 0)
	requireSoundBlock(t, compressed, body)

	page := NewPage(LZ4, body, compressed)
	part := body[half+100:]
	block, err := new(Coder).CompressPart(nil, LZ4, part, &page, [2]Copy{{}, {From: half + 100, Size: len(part)}})
	require.NoError(t, err)
	requireSoundBlock(t, block, part)
	require.Less(t, len(block), 200)
}

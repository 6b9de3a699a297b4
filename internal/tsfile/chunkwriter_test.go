package tsfile

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/compression"
	"tsload/internal/encoding"
)

func TestPagesAreNotCopiedAsAChunkGrows(t *testing.T) {
	const pages, textSize = 40, 500_000
	text := make([]byte, textSize)
	w := ChunkWriter{Coder: &compression.Coder{}}
	w.Reset(Format{Role: NonAligned, Type: Text, Encoding: encoding.Plain}, "s")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for time := range int64(pages) {
		require.NoError(t, w.EncodePage([]int64{time}, nil, []int64{encoding.Ref(0, textSize)}, text))
	}
	runtime.ReadMemStats(&after)
	// Each page has the text, and its statistics have it twice more.
	const held = 3 * pages * textSize
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(held*3/2))
}

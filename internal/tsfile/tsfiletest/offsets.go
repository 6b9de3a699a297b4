package tsfiletest

import (
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/tsfile"
)

// Chunks returns where the chunks of a sealed file are, in file order.
func Chunks(t require.TestingT, data []byte) (chunks []tsfile.Place) {
	for r, err := range Open(t, data).Records() {
		require.NoError(t, err)
		if r.Kind == tsfile.ChunkRecord {
			chunks = append(chunks, r.Place)
		}
	}
	return chunks
}

// Stride is the step of a test that tries every offset, which -short widens.
func Stride() int {
	if testing.Short() {
		return 7
	}
	return 1
}

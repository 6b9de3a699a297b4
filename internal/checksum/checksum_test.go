package checksum

import (
	"bytes"
	"context"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSumIsWhatXxhsumPrints(t *testing.T) {
	require.Equal(t, Sum("xxh3-128:99aa06d3014798d86001c324468d497f"), Of(nil))
}

func TestReadCoversEveryBuffer(t *testing.T) {
	for _, size := range []int{1, 256 << 10, 600_000} {
		data := bytes.Repeat([]byte{7}, size)
		before := Of(data)
		data[size-1] ^= 1
		sum, err := Read(t.Context(), bytes.NewReader(data))
		require.NoError(t, err)
		require.Equal(t, Of(data), sum)
		require.NotEqual(t, before, sum)
	}
}

func TestReadGivesNoSumOnceCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Read(ctx, bytes.NewReader([]byte{1}))
	require.ErrorIs(t, err, context.Canceled)
}

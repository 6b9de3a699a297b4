package tsfile_test

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/compression"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func TestSealingReadsNoMoreOfItsLogAfterAnInterruption(t *testing.T) {
	const parts, interruptedAt = 100, 3
	interruption := errors.New("interrupted")
	ctx, interrupt := context.WithCancelCause(t.Context())
	defer interrupt(nil)

	loaded := 0
	save := func(log []byte) (func() ([]byte, error), error) {
		return func() ([]byte, error) {
			loaded++
			if loaded == interruptedAt {
				interrupt(interruption)
			}
			return log, nil
		}, nil
	}
	w := tsfile.NewWriter(io.Discard, tsfile.V3)
	chunks := tsfile.ChunkWriter{Coder: new(compression.Coder)}
	for time := range int64(parts) {
		chunks.Reset(tsfile.Format{Role: tsfile.NonAligned, Type: tsfile.Int64}, "s")
		require.NoError(t, chunks.EncodePage([]int64{time}, nil, []int64{time}, nil))
		chunk, _ := chunks.Finish(nil)
		require.NoError(t, w.WriteChunk(tt.Device("root.db.d"), &chunk))
		require.NoError(t, w.SpillLog(save))
	}

	require.ErrorIs(t, w.Seal(ctx, tsfile.Metadata{}), interruption)
	require.Equal(t, interruptedAt, loaded)
}

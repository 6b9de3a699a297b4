package tsfile_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func TestCorpusReadsAsApacheReadsIt(t *testing.T) {
	for _, c := range tt.Cases(t, "corpus") {
		if !c.Is("unsealed") && !c.Is("encrypted") {
			require.Equal(t, tt.Expected(t, c.Path), tt.Read(t, c.Path).Digest(), c.Name)
		}
	}
}

func TestBatchedColumnsPairWithTheirOwnTimeChunks(t *testing.T) {
	for _, version := range []tsfile.Version{tsfile.V3, tsfile.V4} {
		f := tt.File{Version: version, Groups: []tt.Group{{Device: tt.Device("root.db.d"), Chunks: []tt.Chunk{
			tt.TimeChunk([]int64{1, 2}, []int64{3}), tt.ValueChunk("a", tsfile.Float, []any{1.5, nil}, nil),
			tt.TimeChunk([]int64{7, 8}), tt.ValueChunk("a", tsfile.Float),
			tt.ValueChunk("b", tsfile.String, []any{nil, "x"}, []any{""}), tt.ValueChunk("b", tsfile.String, []any{"z", nil}),
		}}}}
		got := tt.Model{}
		require.NoError(t, got.AddFile(tt.Open(t, f.Bytes())))
		require.Equal(t, []tt.Point{{Time: 2, Text: "x"}, {Time: 3}, {Time: 7, Text: "z"}}, got[tt.Series{Device: "root.db.d", Measurement: "b", Type: tsfile.String}])
		require.Equal(t, f.Model(), got)
	}
}

var background = context.Background()

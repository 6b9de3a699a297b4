package tsfile_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/compression"
	"tsload/internal/fault"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func TestWriterBuildsDeepIndexesThatASearchCanFollow(t *testing.T) {
	for _, version := range []tsfile.Version{tsfile.V3, tsfile.V4} {
		for _, degree := range []int{2, 3} {
			for _, n := range []int{1, 3, 4, 9, 10, 28} {
				tsfile.SetIndexDegree(t, degree)
				data, want := writeSquare(t, version, n)
				f, got := tt.Open(t, data), tt.Model{}
				require.NoError(t, got.AddFile(f))
				require.Equal(t, want, got)
				require.Empty(t, f.Defects)
				for d, err := range f.Devices() {
					require.NoError(t, err)
					require.Empty(t, d.Defects)
					require.True(t, f.InBloomFilter(d, &d.Series[0]) && f.InBloomFilter(d, &d.Series[n]))
				}
			}
		}
	}
}

// writeSquare writes n aligned devices of n columns, and takes the log away after each.
func writeSquare(t *testing.T, version tsfile.Version, n int) ([]byte, tt.Model) {
	var out bytes.Buffer
	w, chunks, want := tsfile.NewWriter(&out, version), tsfile.ChunkWriter{Coder: new(compression.Coder)}, tt.Model{}
	for i := range n {
		device := tt.Device(fmt.Sprintf("root.db.d%02d", i))
		if version == tsfile.V4 {
			device = tt.Device(fmt.Sprintf("root.db%d", i/20), fmt.Sprintf("d%02d", i))
		}
		for k := range n + 1 {
			name, format := "", tsfile.Format{Role: tsfile.TimeColumn, Type: tsfile.Vector, Encoding: tt.TimeChunk().Encoding}
			if k > 0 {
				name, format = fmt.Sprint("s", k), tsfile.Format{Role: tsfile.ValueColumn, Type: tsfile.Int64}
			}
			chunks.Reset(format, name)
			require.NoError(t, chunks.EncodePage([]int64{int64(i)}, tsfile.Bitmap{0x80}, []int64{int64(k)}, nil))
			chunk, _ := chunks.Finish(nil)
			require.NoError(t, w.WriteChunk(device, &chunk))
			want.Add(tt.SeriesOf(device, name, format.Type), tt.Point{Time: int64(i), Bits: int64(k)})
		}
		require.NoError(t, w.SpillLog(func(log []byte) (func() ([]byte, error), error) {
			return func() ([]byte, error) { return log, nil }, nil
		}))
	}
	require.NoError(t, w.Seal(t.Context(), tsfile.Metadata{}))
	return out.Bytes(), want
}

// innerNode returns a V3 internal device node whose entries all have one key.
func innerNode(end int, offsets ...int) []byte {
	node := []byte{byte(len(offsets))}
	for _, offset := range offsets {
		node = binary.BigEndian.AppendUint64(append(node, 2, 'd'), uint64(offset))
	}
	return append(binary.BigEndian.AppendUint64(node, uint64(end)), 0)
}

// fileWithIndex returns a V3 file with no data, whose index area starts at offset 8.
func fileWithIndex(area, root []byte) []byte {
	footer := binary.BigEndian.AppendUint64(root, 7)
	return slices.Concat([]byte("TsFile\x03\x02"), area, footer, binary.BigEndian.AppendUint32(nil, uint32(len(footer))), []byte("TsFile"))
}

func TestIndexCyclesAndEndlessDepthAreRefused(t *testing.T) {
	const nodeSize = 20
	cycle := innerNode(8+nodeSize, 8)
	requireRefused(t, fileWithIndex(cycle, cycle), fault.Damaged, "the same bytes more than once")

	var chain []byte
	for i := range tsfile.MaxIndexDepth + 1 {
		chain = append(chain, innerNode(8+(i+2)*nodeSize, 8+(i+1)*nodeSize)...)
	}
	requireRefused(t, fileWithIndex(chain, cycle), fault.Limit, "more than 32 levels deep")
	requireRefused(t, fileWithIndex(cycle, innerNode(1<<40, 8)), fault.Damaged, "outside the index area")
}

package tsfile_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/compression"
	"tsload/internal/fault"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

// requireRefused also requires that refusing the file takes little memory.
func requireRefused(t *testing.T, data []byte, code fault.Code, reason string) {
	t.Helper()
	var err error
	allocated := tt.Allocated(func() {
		var f *tsfile.File
		if f, err = tsfile.Open(background, "bad.tsfile", bytes.NewReader(data), int64(len(data))); err == nil {
			err = tt.Model{}.AddFile(f)
		}
	})
	require.ErrorContains(t, err, reason)
	e := fault.Of(err)
	require.Equal(t, code, e.Code, e)
	require.Equal(t, "bad.tsfile", e.File)
	require.NotEmpty(t, e.Advice, e)
	require.Less(t, allocated, 16<<20+8*len(data), e)
}

func TestForeignFilesAreRefusedByName(t *testing.T) {
	requireRefused(t, nil, fault.NotTsFile, "empty")
	requireRefused(t, []byte("TsF"), fault.NotTsFile, "ends after 3 bytes")
	requireRefused(t, []byte("PK\x03\x04 an archive"), fault.NotTsFile, "not a TsFile")
	requireRefused(t, []byte("TsFile000001 and more"), fault.Version, "V1")
	requireRefused(t, []byte("TsFile000002 and more"), fault.Version, "V2")
	requireRefused(t, []byte("TsFile\x05 and more"), fault.Version, "version 5")
	requireRefused(t, tt.ReadFile(t, tt.Corpus("v4-encrypted")), fault.Encrypted, "example.AesCtr")
	requireRefused(t, tt.ReadFile(t, tt.Corpus("v4-unsealed")), fault.Unsealed, "--salvage")
	requireRefused(t, append(tt.ReadFile(t, tt.Corpus("v3-unsealed")), make([]byte, 4096)...), fault.Unsealed, "--salvage")

	unknown := tt.OneDevice(tt.Chunk{Name: "s", Type: tsfile.Int64, Pages: tt.SeriesChunk("s", []int64{1}).Pages}).Bytes()
	header := tt.Chunks(t, unknown)[0]
	unknown[header.End()-int64(header.DataSize)-1] = 15
	requireRefused(t, unknown, fault.Unsupported, "encoding 15")
}

func TestLimitsAreEnforcedBeforeAllocating(t *testing.T) {
	large := tt.SeriesChunk("s", []int64{1})
	large.Compression, large.Pages[0].Size = compression.Zstd, tsfile.MaxPageSize+1
	requireRefused(t, tt.OneDevice(large).Bytes(), fault.Limit, "134217729 bytes")
	requireRefused(t, tt.Progression(1, tsfile.MaxPagePoints+1, 1).Bytes(), fault.Limit, "4194305 points")

	// Pages that share a time cannot be read a part at a time.
	requireRefused(t, tt.Progression(500, tsfile.MaxPagePoints, 0).Bytes(), fault.Limit, "2097152000 rows")

	name := strings.Repeat("n", 5*tsfile.MaxHeaderSize)
	requireRefused(t, tt.OneDevice(tt.SeriesChunk(name, []int64{1})).Bytes(), fault.Damaged, "longer than any real one")

	footer := slices.Concat([]byte("TsFile\x04\x02"), binary.BigEndian.AppendUint32(nil, 1<<31), []byte("TsFile"))
	requireRefused(t, footer, fault.Damaged, "claims 2147483648 bytes")
}

func TestDecompressionBombsAreRefused(t *testing.T) {
	zeros := make([]byte, 24<<20)
	for _, method := range []compression.Method{compression.Snappy, compression.Gzip, compression.LZ4, compression.Zstd, compression.LZMA2} {
		c := tt.TimeChunk([]int64{1})
		c.Compression, c.Pages[0].Size = method, tsfile.MaxPageSize
		requireRefused(t, tt.OneDevice(c).Bytes(), fault.Damaged, "cannot decompress")
		if testing.Short() || method == compression.LZMA2 {
			continue // packing the bomb is slow
		}
		bomb, err := new(compression.Coder).Compress(nil, method, zeros)
		require.NoError(t, err)
		c.Pages[0].Size, c.Pages[0].Body = 0, bomb
		requireRefused(t, tt.OneDevice(c).Bytes(), fault.Damaged, "cannot decompress")
	}
}

package tsfile_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

func TestBloomHashOfKeysThatJavaHashed(t *testing.T) {
	for key, want := range map[string][]int32{
		"root.sg.d1.s1": {-1021017105, 1766616266},
		"root.sg.d1.":   {383555547, 421730588},
		"root.sg.设备.温度": {-1990986926, -1196804200},
	} {
		got := tsfile.BloomHashes([]byte(key), 2)
		require.Equal(t, want, got[:2], key)
	}
}

func TestBloomHashAgreesWithThePlainVersion(t *testing.T) {
	tt.Check(t, func(t *rapid.T) {
		n := rapid.IntRange(0, 70).Draw(t, "length")
		key := rapid.SliceOfN(rapid.Byte(), n, n).Draw(t, "key")
		got := tsfile.BloomHashes(key, 8)
		for i, seed := range []uint64{5, 7, 11, 19, 31, 37, 43, 59} {
			require.Equal(t, tt.BloomHash(string(key), seed), got[i])
		}
	})
}

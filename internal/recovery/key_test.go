package recovery

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

func TestSortKeysAreInTheOrderOfTheirIDs(t *testing.T) {
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom([]byte("\x00\x01\x02a\xED\xEE\xEF\xF0\xFE\xFF")), 0, 2), func(b []byte) string { return string(b) })
	ids := rapid.Map(rapid.SliceOfN(rapid.Ptr(text, true), 0, 3), func(segments []*string) tsfile.DeviceID { return tsfile.NewDeviceID(segments...) })
	tsfiletest.Check(t, func(r *rapid.T) {
		some := rapid.SliceOfN(ids, 20, 20).Draw(r, "ids")
		for _, a := range some {
			key := sortKey(appendSortKey(nil, 256, a))
			require.Equal(r, []any{256, a}, []any{key.file(), key.id()})
			for _, b := range some {
				require.Equal(r, a.Compare(b), cmp.Compare(key, sortKey(appendSortKey(nil, 256, b))))
				require.Greater(r, key, sortKey(appendSortKey(nil, 255, b)))
			}
		}
	})
}

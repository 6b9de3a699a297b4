package verify_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
)

// Statistics of long texts are read apart from the rest of the index.
func TestDamageToEachCopyOfALongTextIsFound(t *testing.T) {
	chunk := func(time int64, letter string) tt.Chunk {
		text := "<" + strings.Repeat(letter, 2000)
		return tt.Chunk{Name: "s", Type: tsfile.Text, Pages: []tt.Page{{Times: []int64{time}, Values: []any{text}}}}
	}
	data := tt.OneDevice(chunk(1, "a"), chunk(2, "b")).Bytes()
	require.Empty(t, check(t, data).Problems)
	copies := 0
	for at := range data {
		if bytes.HasPrefix(data[at:], []byte("<aaaa")) {
			copies++
			damaged := bytes.Clone(data)
			damaged[at+1000] = 'x'
			requireOnly(t, check(t, damaged), fault.Statistics, "value")
		}
	}
	// The page, the series' first value, and the chunk's first and last.
	require.Equal(t, 4, copies)
}

package source

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	tt "tsload/internal/tsfile/tsfiletest"
)

func tinyInput(t *testing.T, time int64) Input {
	path := tt.OneDevice(tt.SeriesChunk("s", []int64{time})).Write(t, filepath.Join(t.TempDir(), fmt.Sprint(time, ".tsfile")))
	return Input{Path: path, Real: path}
}

func TestATinyFileIsReadOnceAndStillWatched(t *testing.T) {
	in, cache := tinyInput(t, 1), NewCache(1<<20)
	stored := tt.ReadFile(t, in.Path)
	before := BytesRead()
	_, _, err := cache.Identify(t.Context(), in)
	require.NoError(t, err)
	src, err := cache.Get(t.Context(), in)
	require.NoError(t, err)
	defer cache.Put(src)
	data, err := src.Bytes()
	require.NoError(t, err)
	require.Equal(t, stored, data)
	require.EqualValues(t, len(stored), BytesRead()-before)

	require.NoError(t, os.Remove(in.Path))
	require.Equal(t, fault.Changed, fault.Of(src.CheckUnchanged(nil)).Code)
}

func TestTinyFilesThatAreTooManyToKeepHaveTheSameContent(t *testing.T) {
	cache := NewCache(8 << 10)
	for time := range int64(10) {
		in := tinyInput(t, time)
		want, err := ContentOf(t.Context(), in)
		require.NoError(t, err)
		content, _, err := cache.Identify(t.Context(), in)
		require.NoError(t, err)
		require.Equal(t, want, content)
		src, err := cache.Get(t.Context(), in)
		require.NoError(t, err)
		cache.Put(src)
	}
	require.Empty(t, cache.entries)
	require.Zero(t, cache.memory)
}

package source

import (
	"bytes"
	"io"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	tt "tsload/internal/tsfile/tsfiletest"
)

const oneDeletion = "DELETION,root.db.d.s,999,0,5\n"

func fileWithDeletion(t *testing.T) Input {
	t.Chdir(t.TempDir())
	tt.OneDevice(tt.SeriesChunk("s", []int64{1, 9})).Write(t, "a.tsfile")
	tt.WriteFile(t, "a.tsfile.mods", []byte(oneDeletion))
	return Input{Path: "a.tsfile", Real: "a.tsfile"}
}

func frozen(t *testing.T, in Input) Input {
	var err error
	in.Frozen, err = Freeze(in)
	require.NoError(t, err)
	t.Cleanup(in.Frozen.Close)
	return in
}

func TestAFrozenFileOutlivesItsPath(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("an open file cannot be removed")
	}
	in := fileWithDeletion(t)
	original := tt.ReadFile(t, in.Path)
	want, err := ContentOf(t.Context(), in)
	require.NoError(t, err)
	before := frozen(t, in)
	tt.WriteFile(t, "a.tsfile.mods", []byte(oneDeletion+oneDeletion))
	after := frozen(t, in)
	require.NoError(t, os.Remove("a.tsfile"))
	require.NoError(t, os.Remove("a.tsfile.mods"))

	cache := NewCache(1 << 20)
	content, stamp, err := cache.Identify(t.Context(), before)
	require.NoError(t, err)
	require.Equal(t, want, content)
	require.Equal(t, before.Frozen.Stamp(), stamp)
	for deletions, in := range map[int]Input{1: before, 2: after} {
		s, err := cache.Get(t.Context(), in)
		require.NoError(t, err)
		require.Equal(t, deletions, s.Deletions.Len())
		data, err := s.Bytes()
		require.NoError(t, err)
		require.Equal(t, original, data)
		cache.Put(s)
	}
}

func TestFrozenBytesHaveNoDeletionsAndAreCachedApart(t *testing.T) {
	in := fileWithDeletion(t)
	cache := NewCache(1 << 20)
	for _, time := range []int64{1, 2} {
		tt.OneDevice(tt.SeriesChunk("s", []int64{time})).Write(t, "b.tsfile")
		data := tt.ReadFile(t, "b.tsfile")
		in.Frozen = FrozenBytes(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
		s, err := cache.Get(t.Context(), in)
		require.NoError(t, err)
		content, err := s.Content(t.Context())
		require.NoError(t, err)
		require.Equal(t, Content{Size: int64(len(data)), Checksum: checksum.Of(data)}, content)
		cache.Put(s)
	}
}

func TestAFileThatAServerIsChangingCannotBeFrozen(t *testing.T) {
	in := fileWithDeletion(t)
	codeOf := func() fault.Code {
		_, err := Freeze(in)
		return fault.Of(err).Code
	}
	tt.WriteFile(t, "a.tsfile.mods", []byte(oneDeletion+oneDeletion[:20]))
	require.Equal(t, fault.Changed, codeOf())

	tt.WriteFile(t, "a.tsfile.mods", nil)
	tt.WriteFile(t, "a.tsfile.mods2", []byte{1, 0, 0, 0})
	require.Equal(t, fault.Changed, codeOf())

	tt.WriteFile(t, "a.tsfile.mods2", []byte{9, 9, 9, 9})
	_, err := Open(frozen(t, in))
	require.Equal(t, fault.Deletions, fault.Of(err).Code, "damage does not pass with time")

	require.NoError(t, os.Remove("a.tsfile"))
	require.Equal(t, fault.Changed, codeOf())
}

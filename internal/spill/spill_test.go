package spill

import (
	"crypto/rand"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFullDiskIsNamed(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip("the system has no device that is always full")
	}
	defer full.Close()
	t.Setenv("TMPDIR", "spills")
	_, err = (&Scratch{disk: &Disk{Purpose: "the rows of the write-ahead log"}, own: &tempFile{File: &File{File: full}}}).Add([]byte("x"))
	assert.EqualError(t, err, "spills: cannot write a temporary file for the rows of the write-ahead log: no space left on device; "+
		"make room in this folder, or name another with --spill-dir")
}

func TestRopesShareAScratch(t *testing.T) {
	disk := &Disk{}
	defer disk.CloseAllBut(nil)
	scratch := disk.NewScratch(100)
	ropes := []*Rope{{In: scratch}, {In: scratch}}
	want := make([][]byte, len(ropes))
	for i, size := range []int{1, 70, PageSize, 0, 3, 2*PageSize + 1} {
		piece := make([]byte, size)
		_, _ = rand.Read(piece)
		_, err := ropes[i%2].Write(piece)
		require.NoError(t, err)
		want[i%2] = append(want[i%2], piece...)
	}
	for i, rope := range ropes {
		got, err := io.ReadAll(io.NewSectionReader(rope, 0, rope.Size()+1))
		require.NoError(t, err)
		require.Equal(t, want[i], got)
	}
}

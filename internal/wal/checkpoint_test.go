package wal_test

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/wal"
	"tsload/internal/wal/waltest"
)

func readCheckpoint(t *testing.T, node string) *wal.Checkpoint {
	c, err := wal.ReadCheckpoint(t.Context(), node)
	require.NoError(t, err)
	return c
}

func TestACheckpointNamesFilesByTheirLastFiveParts(t *testing.T) {
	for format := 1; format <= 3; format++ {
		n := newNode(t, waltest.Options{Format: format, DataFolder: `C:\iotdb\data\`})
		flushed := n.Memtable(fileB)
		n.Roll()
		live := n.Memtable(`sequence\root.db\1\0\1-1-0-0.tsfile`)
		n.Flush(flushed)
		c := readCheckpoint(t, n.Dir)
		assert.Equal(t, []wal.Memtable{{Number: live, File: fileA, FirstVersion: 1, Live: true}}, c.Live())
		assert.Equal(t, wal.Memtable{Number: flushed, File: fileB}, c.Memtables[flushed])
		assert.True(t, c.Complete)
	}
}

func TestTheLatestCheckpointWithAWholeRecordCounts(t *testing.T) {
	n := newNode(t, waltest.Options{})
	n.Memtable(fileA)
	first := n.CheckpointPath()
	old := tsfiletest.ReadFile(t, first)
	for range 10 {
		n.RollCheckpoint()
	}
	n.Memtable(fileB)
	tsfiletest.WriteFile(t, first, old)
	c := readCheckpoint(t, n.Dir)
	assert.Len(t, c.Live(), 2)
	assert.False(t, c.Complete)

	edit(t, n.CheckpointPath(), func(b []byte) []byte { return b[:30] })
	assert.Equal(t, first, readCheckpoint(t, n.Dir).Path)

	require.NoError(t, os.Remove(first))
	require.NoError(t, os.Remove(n.CheckpointPath()))
	assert.Empty(t, readCheckpoint(t, n.Dir).Path)
}

func TestARecordThatIsCutShortIsIgnored(t *testing.T) {
	for format := 1; format <= 2; format++ {
		n := newNode(t, waltest.Options{Format: format})
		n.Memtable(fileA)
		first := sizeOf(t, n.CheckpointPath())
		n.Memtable(fileB)
		whole := tsfiletest.ReadFile(t, n.CheckpointPath())
		for size := range len(whole) {
			tsfiletest.WriteFile(t, n.CheckpointPath(), whole[:size])
			c := readCheckpoint(t, n.Dir)
			require.Nil(t, c.Damage, "cut to %d", size)
			require.Len(t, c.Live(), min(size/first, 1), "cut to %d", size)
		}
		for size := first; size < len(whole)-8; size++ {
			tsfiletest.WriteFile(t, n.CheckpointPath(), slices.Concat(whole[:size], make([]byte, 200)))
			c := readCheckpoint(t, n.Dir)
			require.Nil(t, c.Damage, "zeroed from %d", size)
			require.Len(t, c.Live(), 1, "zeroed from %d", size)
		}
	}
}

func TestDamageInACheckpoint(t *testing.T) {
	const kind, count, size = 5, 6, 1
	for _, at := range []int{kind, count, size} {
		n := newNode(t, waltest.Options{})
		n.Memtable(fileA)
		second := sizeOf(t, n.CheckpointPath())
		n.Memtable(fileB)
		n.Flush(0)
		edit(t, n.CheckpointPath(), func(b []byte) []byte { b[second+at] = 9; return b })
		c := readCheckpoint(t, n.Dir)
		require.NotNil(t, c.Damage, "at %d", at)
		if at != size {
			second += kind
		}
		requireFault(t, c.Damage, fault.Damaged, n.CheckpointPath(), second)
		assert.Len(t, c.Live(), 1)
	}
}

package wal_test

import (
	"encoding/binary"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/timerange"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/wal"
	"tsload/internal/wal/waltest"
)

func describe(t *testing.T, path string) *wal.Description {
	d, err := wal.Describe(t.Context(), path)
	require.NoError(t, err)
	return d
}

func TestDescribe(t *testing.T) {
	n := newNode(t, waltest.Options{Consensus: true})
	n.Write(point(n.Memtable(fileB), 99))
	n.Restart()
	a, b := n.Memtable(fileA), n.Memtable(fileB)
	n.Write(waltest.Tablet(a, waltest.Points("root.db.d", 7, 1, -3, 1)), point(b, 1))
	n.Flush(b)
	n.Roll()
	n.WriteAsIs(waltest.Snapshot(a, waltest.SnapshotForm{}, waltest.Points("root.db.d", 7, 1)))
	n.Write(point(a, 8), waltest.DeleteTree(a, "root.**", 0, 1000))
	whole := int64(sizeOf(t, n.Path()))
	n.Tear(point(a, 9))

	d := describe(t, n.Dir)
	assert.Empty(t, d.Damage)
	assert.Equal(t, []wal.MemtableDescription{
		{Memtable: wal.Memtable{Number: 0}, Entries: 1, Rows: 1, Times: new(timerange.Of(99, 99))},
		{Memtable: wal.Memtable{Number: a, File: fileA, FirstVersion: 1, Live: true}, Entries: 3, Rows: 3, Deletions: 1, Snapshots: 1, Times: new(timerange.Of(-3, 8))},
		{Memtable: wal.Memtable{Number: b, File: fileB, FirstVersion: 1}, Entries: 1, Rows: 1, Times: new(timerange.Of(1, 1))},
	}, d.Memtables)
	require.Len(t, d.Files, 3)
	end := wal.End{Path: n.Path(), Version: 2, Format: wal.V2, Size: int64(sizeOf(t, n.Path())), Ending: wal.Torn, Offset: whole}
	assert.Equal(t, wal.FileDescription{End: end, Entries: 4}, d.Files[2])

	one := describe(t, n.Path())
	assert.Equal(t, d.Files[2:], one.Files)
	require.Len(t, one.Memtables, 1)
	assert.Equal(t, fileA, one.Memtables[0].File)

	renamed := tsfiletest.WriteFile(t, filepath.Join(t.TempDir(), "copy.wal"), tsfiletest.ReadFile(t, n.Path()))
	assert.Equal(t, int64(4), describe(t, renamed).Files[0].Entries)

	edit(t, n.PathOf(1), func(b []byte) []byte { b[11] = 99; return b })
	d = describe(t, n.Dir)
	require.Len(t, d.Damage, 1)
	requireFault(t, d.Damage[0], fault.Damaged, n.PathOf(1), 11)
	assert.Equal(t, wal.Damaged, d.Files[1].Ending)
	assert.Equal(t, end, d.Files[2].End)
}

func crashedNodes(t testing.TB) []string {
	nodes, err := filepath.Glob(tsfiletest.Testdata("crashed/*/wal/*"))
	require.NoError(t, err)
	require.Len(t, nodes, 6)
	return nodes
}

// A footer counts the entries of its file, which the parser does not go by.
func TestTheLogsOfRealServersAreSound(t *testing.T) {
	for _, node := range crashedNodes(t) {
		d := describe(t, node)
		assert.Empty(t, d.Damage)
		for _, f := range d.Files[:len(d.Files)-1] {
			require.Equal(t, wal.Closed, f.Ending)
			const beforeCount = 6 + 8
			count := tsfiletest.ReadFile(t, f.Path)[f.Offset+beforeCount:]
			assert.Equal(t, int64(binary.BigEndian.Uint32(count)), f.Entries, f.Path)
		}
		assert.Contains(t, []wal.Ending{wal.Open, wal.Torn}, d.Files[len(d.Files)-1].Ending)
	}
}

func TestEveryTruncationOfARealTailIsNoDamage(t *testing.T) {
	for _, node := range crashedNodes(t) {
		files := describe(t, node).Files
		// The one before the newest has the entry that spans segments, and its footer is cut too.
		for _, f := range files[max(0, len(files)-2):] {
			whole := tsfiletest.ReadFile(t, f.Path)
			path := filepath.Join(t.TempDir(), "cut.wal")
			var entries int64
			for size := 0; size <= len(whole); size += tsfiletest.Stride() * (1 + len(whole)/300) {
				d := describe(t, tsfiletest.WriteFile(t, path, whole[:size]))
				require.Empty(t, d.Damage, "%s cut to %d", f.Path, size)
				require.GreaterOrEqual(t, d.Files[0].Entries, entries)
				entries = d.Files[0].Entries
			}
		}
	}
}

func addSeeds(f *testing.F, pattern string, ofNode func(*waltest.Node) string) {
	for _, node := range crashedNodes(f) {
		paths, err := filepath.Glob(filepath.Join(node, pattern))
		require.NoError(f, err)
		for _, path := range paths {
			if data := tsfiletest.ReadFile(f, path); len(data) < 9<<10 {
				f.Add(data)
			}
		}
	}
	for format := 1; format <= 3; format++ {
		n := newNode(f, waltest.Options{Format: format, Compress: format == 3})
		points := waltest.Points("root.db.d", 1, 2)
		n.Write(waltest.Tablet(n.Memtable(fileA), points), waltest.Snapshot(0, waltest.SnapshotForm{}, points), waltest.Entry{Type: 12})
		n.Roll()
		f.Add(tsfiletest.ReadFile(f, ofNode(n)))
	}
}

func FuzzFile(f *testing.F) {
	addSeeds(f, "*.wal", func(n *waltest.Node) string { return n.PathOf(0) })
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		tsfiletest.WriteFile(t, filepath.Join(dir, "_0-0-1.wal"), data)
		end, err := readLog(t, dir, func(e *wal.Entry) error {
			_, err := rowsOf(e)
			return err
		})
		require.True(t, err == nil || wal.IsDamage(err), "%v", err)
		require.LessOrEqual(t, end.Offset, int64(len(data)))
	})
}

func FuzzCheckpoint(f *testing.F) {
	addSeeds(f, "*.checkpoint", (*waltest.Node).CheckpointPath)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		tsfiletest.WriteFile(t, filepath.Join(dir, "_0.checkpoint"), data)
		c, err := wal.ReadCheckpoint(t.Context(), dir)
		if err != nil {
			require.Equal(t, fault.Version, fault.Of(err).Code)
			return
		}
		for _, m := range c.Memtables {
			require.Equal(t, 4, strings.Count(m.File, "/"))
		}
	})
}

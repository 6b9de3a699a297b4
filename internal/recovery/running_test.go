package recovery

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/wal"
	"tsload/internal/wal/waltest"
)

// A meddler acts like a server at the nth time that a recovery asks whether it is cancelled.
type meddler struct {
	context.Context
	left   atomic.Int64
	meddle func()
}

func (m *meddler) Err() error {
	if m.left.Add(-1) == 0 {
		m.meddle()
	}
	return m.Context.Err()
}

func TestARunningServerNeverCausesAnIncompleteFile(t *testing.T) {
	for name, meddle := range map[string]func(*waltest.Node){
		"flush":   func(n *waltest.Node) { n.Flush(0); n.Delete(1) },
		"restart": func(n *waltest.Node) { n.Restart(); n.Write(tablet(n.Memtable(otherFile), 9, 90)) },
		"drop":    func(n *waltest.Node) { require.NoError(t, os.RemoveAll(n.Dir)) },
	} {
		changed := 0
		for nth := int64(1); ; nth++ {
			n := newNode(t, waltest.Options{})
			m := n.Memtable(treeFile)
			for i := range int64(3) {
				n.Write(tablet(m, i, i))
				n.Roll()
			}
			ctx := &meddler{Context: t.Context(), meddle: func() { meddle(n) }}
			ctx.left.Store(nth)
			f := closing(t)(RebuildUntil(ctx, map[string]wal.Position{n.Dir: {Version: 3}}, named(treeFile), Options{})).Files[0]
			if f.Fault == nil {
				require.Equal(t, []string{"root.db.d.s 0=0 1=1 2=2"}, contentOf(t, f), "%s at %d", name, nth)
			} else {
				require.Equal(t, fault.Changed, f.Fault.Code, "%s at %d: %v", name, nth, f.Fault)
				changed++
			}
			if ctx.left.Load() > 0 {
				break
			}
		}
		assert.Greater(t, changed, 3, name)
	}
}

func TestRebuildUntilOfAFileThatIsNotLive(t *testing.T) {
	n := newNode(t, waltest.Options{})
	n.Flush(n.Memtable(treeFile))
	dir := t.TempDir()
	files := named(treeFile, otherFile, tableFile)
	files[1].Path = tsfiletest.WriteFile(t, filepath.Join(dir, "written"), []byte("TsFile"))
	files[2].Path = tsfiletest.WriteFile(t, filepath.Join(dir, "new"), nil)
	result := closing(t)(RebuildUntil(t.Context(), map[string]wal.Position{n.Dir: {}}, files, Options{}))
	assert.Equal(t, fault.Changed, result.Files[0].Fault.Code)
	assert.Equal(t, fault.Changed, result.Files[1].Fault.Code)
	assert.Equal(t, File{Name: tableFile}, *result.Files[2])
}

func TestAPositionPastTheEndOfItsFileIsAChange(t *testing.T) {
	n := newNode(t, waltest.Options{})
	n.Write(tablet(n.Memtable(treeFile), 1, 10))
	for _, until := range []wal.Position{{Offset: 1000}, {Offset: 3}, {Version: 1}} {
		f := closing(t)(RebuildUntil(t.Context(), map[string]wal.Position{n.Dir: until}, named(treeFile), Options{})).Files[0]
		require.NotNil(t, f.Fault, "%v", until)
		assert.Equal(t, fault.Changed, f.Fault.Code)
	}
}

func TestReplayHasOnlyTheRowsOfItsPieces(t *testing.T) {
	n := newNode(t, waltest.Options{})
	n.Write(tablet(n.Memtable(treeFile), 1, 10))
	follower := wal.Follow(n.Dir)
	defer follower.Close()
	pieces := append(poll(t, follower), &wal.Piece{Gap: true})
	n.Write(waltest.Snapshot(0, waltest.SnapshotForm{}, waltest.Points(aDevice, 1, 10)), tablet(0, 2, 20, 3, 30), waltest.Rows(n.Memtable(tableFile), tableRows(at(1, "x", 1))))
	n.Flush(0)
	pieces = append(pieces, poll(t, follower)...)
	n.Restart()
	n.Write(tablet(n.Memtable(otherFile), 4, 40), waltest.DeleteTree(0, "root.**", 3, 3))
	pieces = append(pieces, poll(t, follower)...)

	t.Setenv("TMPDIR", "none")
	result := closing(t)(Replay(t.Context(), pieces, func(name string) bool { return name != tableFile }, Options{}))
	require.Len(t, result.Files, 2)
	assert.Equal(t, []string{"root.db.d.s 2=20 3=30"}, contentOf(t, result.Files[0]))
	assert.Equal(t, []string{"root.db.d.s 4=40"}, contentOf(t, result.Files[1]))
	assert.Equal(t, n.Dir, result.Files[1].Node)
	for _, p := range pieces {
		p.Close()
	}
}

package wal_test

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"tsload/internal/fault"
	"tsload/internal/timerange"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/wal"
	"tsload/internal/wal/waltest"
)

type following struct {
	*wal.Follower
	t *testing.T
}

// follow does the first Poll.
func follow(t *testing.T, node string) *following {
	f := &following{wal.Follow(node), t}
	t.Cleanup(f.Close)
	first := f.poll()
	require.Len(t, first, 1)
	require.True(t, first[0].Gap)
	require.Empty(t, timesIn(t, first...))
	return f
}

func (f *following) poll() []*wal.Piece {
	pieces, err := f.Poll(f.t.Context())
	require.NoError(f.t, err)
	for _, p := range pieces {
		f.t.Cleanup(p.Close)
	}
	return pieces
}

// expect polls, and checks whether there is a gap and which times come.
func (f *following) expect(gap bool, times ...int64) []*wal.Piece {
	f.t.Helper()
	pieces := f.poll()
	assert.Equal(f.t, times, timesIn(f.t, pieces...))
	assert.Equal(f.t, gap, slices.ContainsFunc(pieces, func(p *wal.Piece) bool { return p.Gap }), "gap")
	return pieces
}

func timesIn(t *testing.T, pieces ...*wal.Piece) (times []int64) {
	for _, p := range pieces {
		assert.NoError(t, p.Read(t.Context(), func(e *wal.Entry) (err error) {
			times, err = appendTimes(times, e)
			return err
		}))
	}
	return times
}

func indexed(e waltest.Entry, index int64) waltest.Entry {
	e.Index = index
	return e
}

func TestTheFirstPollFindsTheEnd(t *testing.T) {
	n := newNode(t, waltest.Options{})
	m := n.Memtable(fileA)
	n.Write(point(m, 1))
	n.Roll()
	tsfiletest.WriteFile(t, n.PathOf(0), []byte("not read"))
	n.Write(point(m, 2))
	rest := n.Tear(point(m, 3))
	f := &following{wal.Follow(n.Dir), t}
	defer f.Close()
	assert.Equal(t, wal.Position{Version: 1, Offset: int64(len(point(m, 2).Bytes()))}, f.expect(true)[0].End)
	assert.Empty(t, f.poll())
	n.Append(rest)
	f.expect(false, 3)
}

func TestAPieceSaysWhatItDoes(t *testing.T) {
	n := newNode(t, waltest.Options{Consensus: true})
	f := follow(t, n.Dir)
	a, b := n.Memtable(fileA), n.Memtable(fileB)
	entries := []waltest.Entry{point(a, 5), point(b, 1), point(a, 9), waltest.DeleteTree(a, "root.**", 2, 3), waltest.DeleteTree(-1, "root.**", 7, 8)}
	var size int64
	for _, e := range entries {
		n.Write(e)
		size += int64(len(e.Bytes()))
	}
	n.WriteAsIs(waltest.Snapshot(a, waltest.SnapshotForm{}))
	n.Flush(b)
	n.RollCheckpoint()
	p := f.expect(false, 5, 1, 9)[0]
	assert.Equal(t, []int64{5, size}, []int64{p.Entries, p.Bytes})
	assert.Equal(t, map[int64]wal.PieceMemtable{
		a:  {File: fileA, Inserted: timerange.Of(5, 9), Deleted: timerange.Of(2, 3)},
		b:  {File: fileB, Inserted: timerange.Of(1, 1), Deleted: timerange.None},
		-1: {Inserted: timerange.None, Deleted: timerange.Of(7, 8)},
	}, p.Memtables)
}

func TestPiecesOutliveTheirFilesAndTheFollower(t *testing.T) {
	n := newNode(t, waltest.Options{Compress: true})
	m := n.Memtable(fileA)
	f := follow(t, n.Dir)
	n.Write(point(m, 1))
	n.Roll()
	n.Write(point(m, 2))
	n.Delete(0)
	pieces := f.expect(false, 1, 2)
	f.Close()
	require.NoError(t, os.RemoveAll(n.Dir))
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() { assert.Equal(t, []int64{1, 2}, timesIn(t, pieces...)) })
	}
	readers.Wait()
}

func TestAFileThatIsDeletedUnreadIsAGap(t *testing.T) {
	n := newNode(t, waltest.Options{})
	m := n.Memtable(fileA)
	f := follow(t, n.Dir)
	for i := range int64(3) {
		n.Write(point(m, i))
		n.Roll()
	}
	n.Delete(1)
	pieces := f.expect(true, 0, 2)
	assert.Equal(t, []bool{false, true}, []bool{pieces[0].Gap, pieces[1].Gap})

	n.Roll()
	n.Roll()
	n.Delete(4)
	assert.Equal(t, wal.Position{Version: 5}, f.expect(true)[0].End)
}

func TestTheFragmentsOfARequestStayTogether(t *testing.T) {
	n := newNode(t, waltest.Options{})
	m := n.Memtable(fileA)
	f := follow(t, n.Dir)
	n.WriteAsIs(indexed(point(m, 1), 1))
	f.expect(false)
	assert.True(t, f.HoldsBack())
	n.Roll()
	n.WriteAsIs(indexed(point(m, 2), 1), waltest.Separator(), indexed(point(m, 3), 2))
	assert.Len(t, f.expect(false, 1, 2), 1)
	n.WriteAsIs(indexed(point(m, 4), 3))
	f.expect(false, 3)
	f.expect(false, 4)
	assert.False(t, f.HoldsBack())
	n.WriteAsIs(indexed(point(m, 5), 4), indexed(point(m, 6), 4|-1<<63), indexed(point(m, 7), -1<<63))
	f.expect(false, 5, 6, 7)
}

func TestABacklogComesInPiecesOfWholeRequests(t *testing.T) {
	n := newNode(t, waltest.Options{Consensus: true, Compress: true})
	m := n.Memtable(fileA)
	f := follow(t, n.Dir)
	megabyte := waltest.Tablet(m, waltest.Points("root.db.d", make([]int64, 1<<17)...))
	for range 5 {
		n.Write(megabyte, megabyte, megabyte)
	}
	var entries []int64
	for _, p := range f.poll() {
		entries = append(entries, p.Entries)
		assert.Len(t, timesIn(t, p), int(p.Entries<<16))
	}
	assert.Equal(t, []int64{6, 6, 3}, entries)
}

func TestAnEntryWaitsOnceForItsMemtable(t *testing.T) {
	n := newNode(t, waltest.Options{})
	f := follow(t, n.Dir)
	n.Write(point(0, 1))
	f.expect(false)
	assert.True(t, f.HoldsBack())
	n.Memtable(fileA)
	f.expect(false, 1)

	n.Write(point(7, 2), point(8, 3))
	f.expect(false)
	f.expect(true, 2, 3)
	n.Write(point(7, 4))
	assert.Empty(t, f.expect(true, 4)[0].Memtables[7].File)
}

func TestARestart(t *testing.T) {
	for _, consensus := range []bool{false, true} {
		n := newNode(t, waltest.Options{Consensus: consensus})
		f := follow(t, n.Dir)
		n.Write(point(n.Memtable(fileA), 1))
		old := f.expect(false, 1)
		n.Restart()
		m := n.Memtable(fileB)
		n.Write(point(m, 2))
		assert.Equal(t, fileB, f.expect(true, 2)[0].Memtables[m].File)
		assert.Equal(t, []int64{1}, timesIn(t, old...))
		n.Roll()
		n.Write(point(m, 3))
		f.expect(false, 3)

		n.Restart()
		f.expect(true)
		n.Write(point(n.Memtable(fileA), 4))
		f.expect(false, 4)
	}
}

func TestARewrittenTailIsNeverReadAsTheOldOne(t *testing.T) {
	n := newNode(t, waltest.Options{Consensus: true})
	m := n.Memtable(fileA)
	f := follow(t, n.Dir)
	empty := int64(sizeOf(t, n.Path()))
	n.Write(point(m, 1))
	old := f.expect(false, 1)[0]

	require.NoError(t, os.Truncate(n.Path(), empty))
	n.Write(point(m, 2), point(m, 3))
	f.expect(true)
	f.expect(false)
	assert.Equal(t, fault.Changed, fault.Of(old.Read(t.Context(), func(*wal.Entry) error { return nil })).Code)
	n.Restart()
	n.Write(point(n.Memtable(fileB), 4))
	f.expect(true, 4)
}

func TestAFolderThatGoesAndComes(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "0")
	f := follow(t, dir)
	for i := range int64(2) {
		f.expect(false)
		n := waltest.NewNode(t, dir, waltest.Options{})
		n.Write(point(n.Memtable(fileA), i))
		f.expect(true, i)
		require.NoError(t, os.RemoveAll(dir))
		f.expect(true)
	}
}

func TestDamageStopsAFollowerUntilTheNextFile(t *testing.T) {
	n := newNode(t, waltest.Options{})
	m := n.Memtable(fileA)
	f := follow(t, n.Dir)
	n.Write(point(m, 1), waltest.Entry{Type: 99}, point(m, 2))
	f.expect(false, 1)
	for range 2 {
		_, err := f.Poll(t.Context())
		requireFault(t, err, fault.Damaged, n.Path(), 11+len(point(m, 1).Bytes()))
	}
	n.Roll()
	n.Write(point(m, 3), waltest.Entry{Type: 13}, point(m, 4))
	f.expect(true, 3)
	n.Roll()
	f.expect(false, 4)
}

func TestAFollowerLeavesNoFileOpen(t *testing.T) {
	open := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		if err != nil {
			t.Skip("the system does not list descriptors")
		}
		return len(entries)
	}
	n := newNode(t, waltest.Options{Consensus: true})
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a finalizer would close them
	before := open()
	f := wal.Follow(n.Dir)
	for i := range int64(12) {
		m := n.Memtable(fileA)
		n.Write(point(m, i))
		n.WriteAsIs(indexed(point(m, i), 1000+i))
		[]func(){n.Roll, n.RollCheckpoint, n.Restart}[i%3]()
		pieces, err := f.Poll(t.Context())
		require.NoError(t, err)
		for _, p := range pieces {
			p.Close()
		}
		assert.LessOrEqual(t, open(), before+3)
	}
	f.Close()
	assert.Equal(t, before, open())
}

func TestAFollowerGetsEveryEntryOnceHoweverItIsWritten(t *testing.T) {
	tsfiletest.Check(t, func(r *rapid.T) {
		n := newNode(t, waltest.Options{
			Format: rapid.IntRange(1, 3).Draw(r, "format"), Consensus: rapid.Bool().Draw(r, "consensus"),
			Compress: rapid.Bool().Draw(r, "compress"), SegmentSize: rapid.IntRange(10, 400).Draw(r, "segment"),
		})
		m := n.Memtable(fileA)
		f := wal.Follow(n.Dir)
		defer f.Close()
		var written, read []int64
		poll := func() {
			pieces, err := f.Poll(t.Context())
			require.NoError(r, err)
			for _, p := range pieces {
				require.False(r, p.Gap && written != nil)
				read = append(read, timesIn(t, p)...)
				p.Close()
			}
		}
		poll()
		for range rapid.IntRange(1, 12).Draw(r, "batches") {
			var entries []waltest.Entry
			for range rapid.IntRange(1, 4).Draw(r, "entries") {
				written = append(written, int64(len(written)))
				entries = append(entries, indexed(point(m, written[len(written)-1]), rapid.Int64Range(-1, 1).Draw(r, "index")))
			}
			for rest := n.Batch(entries...); len(rest) > 0; {
				size := rapid.IntRange(1, len(rest)).Draw(r, "size")
				n.Append(rest[:size])
				rest = rest[size:]
				if rapid.Bool().Draw(r, "poll") {
					poll()
				}
			}
			if rapid.Bool().Draw(r, "roll") {
				n.Roll()
			}
		}
		poll()
		poll()
		require.Equal(r, written, read)
	})
}

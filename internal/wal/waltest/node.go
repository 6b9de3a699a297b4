// Package waltest writes logs and checkpoints as a server does, to stand in for one that runs or has crashed. It
// shares no code with package wal.
//
//	n := waltest.NewNode(t, filepath.Join(dir, "wal", "0"), waltest.Options{})
//	m := n.Memtable("sequence/root.db/1/0/1-1-0-0.tsfile")
//	n.Write(waltest.Tablet(m, waltest.Points("root.db.d", 1, 10, 2, 20)))
//	n.Write(waltest.DeleteTree(m, "root.db.d.s", 2, 2))
//	n.Roll()
//	n.Flush(m)
//
// Every call is on disk when it returns, and no file stays open. So to crash, just stop calling.
package waltest

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/stretchr/testify/require"

	"tsload/internal/compression"
)

// Options say what server a Node is of.
type Options struct {
	// Format is 1, 2 or 3, and 2 if it is 0.
	Format int
	// Consensus numbers the requests and ends each, as IoTConsensus does. Its log outlives a restart.
	Consensus bool
	// Compress has every segment in LZ4.
	Compress bool
	// SegmentSize is the most plain bytes in a segment, and 10 MB if it is 0.
	SegmentSize int
	// DataFolder is what the checkpoint has before the five parts of a file's name.
	DataFolder string
}

// A Node is a node folder that is being written.
type Node struct {
	Options
	Dir string
	// Version is that of the open file.
	Version int64

	t require.TestingT
	// These are of the open file.
	path      string
	sizes     []int
	memtables map[int64]bool
	indexed   bool

	index        int64
	checkpoint   int64
	nextMemtable int64
	live         map[int64]memtable
	coder        compression.Coder
}

type memtable struct {
	name  string
	first int64
}

// NewNode makes the folder, with a checkpoint and an empty file.
func NewNode(t require.TestingT, dir string, o Options) *Node {
	o.Format = cmp.Or(o.Format, 2)
	o.SegmentSize = cmp.Or(o.SegmentSize, 10<<20)
	o.DataFolder = cmp.Or(o.DataFolder, "/iotdb/data/datanode/data/")
	n := &Node{Options: o, Dir: dir, t: t}
	n.start()
	return n
}

func (n *Node) start() {
	require.NoError(n.t, os.MkdirAll(n.Dir, 0o755))
	n.checkpoint, n.nextMemtable, n.live = 0, 0, map[int64]memtable{}
	n.beginCheckpoint()
	n.beginFile()
}

// Path returns that of the open file.
func (n *Node) Path() string { return n.path }

// CheckpointPath returns that of the checkpoint.
func (n *Node) CheckpointPath() string {
	return filepath.Join(n.Dir, fmt.Sprintf("_%d.checkpoint", n.checkpoint))
}

// Memtable begins one for a TsFile, given as the last five parts of its path, and returns its number.
func (n *Node) Memtable(name string) int64 {
	number := n.nextMemtable
	n.nextMemtable++
	n.live[number] = memtable{name, n.Version}
	n.record(1, number)
	return number
}

// Flush notes in the checkpoint that a memtable is flushed. Writing its TsFile is up to the caller.
func (n *Node) Flush(memtable int64) {
	n.record(2, memtable)
	delete(n.live, memtable)
}

// Write logs the entries of one request, in one batch.
func (n *Node) Write(entries ...Entry) {
	if !n.Consensus {
		n.WriteAsIs(entries...)
		return
	}
	n.index++
	entries = slices.Clone(entries)
	for i := range entries {
		entries[i].Index = n.index
	}
	if n.Format == 3 {
		entries[len(entries)-1].Index |= -1 << 63
	} else {
		entries = append(entries, Separator())
	}
	n.WriteAsIs(entries...)
}

// WriteAsIs logs entries in one batch, with the indexes that they have, and adds no separator.
func (n *Node) WriteAsIs(entries ...Entry) { n.Append(n.Batch(entries...)) }

// Batch returns the bytes that WriteAsIs would append, and counts the entries for the footer.
func (n *Node) Batch(entries ...Entry) []byte {
	var plain []byte
	for _, e := range entries {
		data := e.Bytes()
		plain = append(plain, data...)
		n.sizes = append(n.sizes, len(data))
		n.memtables[e.Memtable] = true
		n.indexed = n.indexed || e.Form != 0 && e.Index != -1
	}
	var stored []byte
	for part := range slices.Chunk(plain, n.SegmentSize) {
		stored = n.appendSegment(stored, part, n.Compress)
	}
	return stored
}

// Tear writes all but the last bytes of a batch, as a crash or a slow disk does. Append takes what it returns.
func (n *Node) Tear(entries ...Entry) (rest []byte) {
	stored := n.Batch(entries...)
	n.Append(stored[:len(stored)-3])
	return stored[len(stored)-3:]
}

// Append adds bytes to the open file.
func (n *Node) Append(data []byte) { n.appendTo(n.path, data) }

// Roll closes the open file, which may rename it, and begins the next.
func (n *Node) Roll() {
	n.closeFile()
	n.Version++
	n.beginFile()
}

// Delete removes the file of a version.
func (n *Node) Delete(version int64) { require.NoError(n.t, os.Remove(n.PathOf(version))) }

// PathOf returns the path of a version's file.
func (n *Node) PathOf(version int64) string {
	paths, err := filepath.Glob(filepath.Join(n.Dir, fmt.Sprintf("_%d-*.wal", version)))
	require.NoError(n.t, err)
	require.Len(n.t, paths, 1)
	return paths[0]
}

// RollCheckpoint replaces the checkpoint by one that has only the live memtables.
func (n *Node) RollCheckpoint() {
	old := n.CheckpointPath()
	n.checkpoint++
	n.beginCheckpoint()
	require.NoError(n.t, os.Remove(old))
}

// Restart does what a server's recovery does to the log. Memtables are numbered from 0 again, and without Consensus
// so are the files. Nothing of the open file may be torn.
func (n *Node) Restart() {
	if n.Consensus {
		n.closeFile()
		require.NoError(n.t, os.Remove(n.CheckpointPath()))
		n.Version++
	} else {
		require.NoError(n.t, os.RemoveAll(n.Dir))
		n.Version = 0
	}
	n.start()
}

func (n *Node) magic() string { return [...]string{1: "WAL", "V2-WAL", "V3-WAL"}[n.Format] }

func (n *Node) create(path string) {
	var head []byte
	if n.Format > 1 {
		head = []byte(n.magic())
	}
	require.NoError(n.t, os.WriteFile(path, head, 0o644))
}

func (n *Node) beginFile() {
	n.path = filepath.Join(n.Dir, fmt.Sprintf("_%d-%d-1.wal", n.Version, n.index))
	n.sizes, n.memtables, n.indexed = nil, map[int64]bool{}, false
	n.create(n.path)
}

func (n *Node) closeFile() {
	footer := i32(i64(nil, -1), len(n.sizes))
	for _, size := range n.sizes {
		footer = i32(footer, size)
	}
	if len(n.sizes) > 0 {
		footer = i32(footer, len(n.memtables))
	}
	for _, number := range slices.Sorted(maps.Keys(n.memtables)) {
		footer = i64(footer, number)
	}
	if n.Format == 3 {
		footer = append(footer, make([]byte, 16+16*len(n.sizes))...)
	}
	end := append(n.appendSegment(nil, []byte{0x82}, false), footer...)
	n.Append(append(i32(end, len(footer)), n.magic()...))
	if !n.indexed {
		require.NoError(n.t, os.Rename(n.path, n.path[:len(n.path)-len("1.wal")]+"0.wal"))
	}
}

func (n *Node) appendSegment(b, plain []byte, compress bool) []byte {
	switch {
	case n.Format == 1:
		return append(b, plain...)
	case !compress:
		return append(i32(append(b, 0), len(plain)), plain...)
	}
	stored, err := n.coder.Compress(nil, compression.LZ4, plain)
	require.NoError(n.t, err)
	return append(i32(i32(append(b, 7), len(stored)), len(plain)), stored...)
}

func (n *Node) beginCheckpoint() {
	n.create(n.CheckpointPath())
	n.appendTo(n.CheckpointPath(), n.appendSegment(nil, i64(nil, n.nextMemtable), false))
	n.record(0, slices.Sorted(maps.Keys(n.live))...)
}

func (n *Node) record(kind byte, memtables ...int64) {
	b := i32([]byte{kind}, len(memtables))
	for _, number := range memtables {
		m := n.live[number]
		b = i64(str(i64(b, number), n.DataFolder+m.name), m.first)
	}
	n.appendTo(n.CheckpointPath(), n.appendSegment(nil, b, false))
}

func (n *Node) appendTo(path string, data []byte) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(n.t, err)
	_, err = file.Write(data)
	require.NoError(n.t, cmp.Or(err, file.Close()))
}

package recovery

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/wal"
	"tsload/internal/wal/waltest"
)

// groupsOf returns a file up to the end of its last group.
func groupsOf(t *testing.T, f tsfiletest.File) []byte {
	data := f.Bytes()
	return data[:tsfiletest.Open(t, data).DataEnd()]
}

// treeGroup has the values 11 and 12 of the series s, at the times 10 and 11.
func treeGroup(device string) tsfiletest.Group {
	return tsfiletest.Group{Device: tsfiletest.Device(device), Chunks: []tsfiletest.Chunk{tsfiletest.SeriesChunk("s", []int64{10, 11})}}
}

func halfFlushed(t *testing.T, name string, data ...[]byte) Unsealed {
	return Unsealed{Name: name, Path: tsfiletest.WriteFile(t, filepath.Join(t.TempDir(), "1.tsfile"), slices.Concat(data...))}
}

var flushMark = append([]byte{0x04}, slices.Repeat([]byte{1}, 16)...)

func TestAGroupIsKeptOnceSomethingFollowsIt(t *testing.T) {
	n := newNode(t, waltest.Options{})
	m := n.Memtable(treeFile)
	n.Write(waltest.Tablet(m, waltest.Points("root.db.a", 1, 1)), waltest.Tablet(m, waltest.Points("root.db.b", 1, 1)), waltest.DeleteTree(m, "root.**", 10, 10))
	first := len(groupsOf(t, tsfiletest.File{Version: tsfile.V3, Groups: []tsfiletest.Group{treeGroup("root.db.b")}}))
	file := tsfiletest.File{Version: tsfile.V3, Groups: []tsfiletest.Group{treeGroup("root.db.b"), treeGroup("root.db.a")}}
	second, whole := len(groupsOf(t, file)), file.Bytes()
	for size := range len(whole) + 1 {
		want, kept := []string{"root.db.a.s 1=1", "root.db.b.s 1=1"}, 0
		if size > first+1 {
			want[1], kept = "root.db.b.s 10=11 11=12", 1
		}
		if size > second {
			want[0], kept = "root.db.a.s 10=11 11=12", 2
		}
		for _, zeros := range []int{0, 600} {
			f := rebuild(t, n, Options{}, halfFlushed(t, treeFile, whole[:size], make([]byte, zeros))).Files[0]
			require.Equal(t, want, contentOf(t, f), "cut to %d, and %d zeros", size, zeros)
			require.Equal(t, kept, f.KeptGroups)
		}
	}
}

func TestADeletionFileAppliesToKeptGroupsAlone(t *testing.T) {
	n := newNode(t, waltest.Options{})
	n.Write(waltest.Tablet(n.Memtable(treeFile), waltest.Points("root.db.b", 10, 1)))
	file := halfFlushed(t, treeFile, groupsOf(t, tsfiletest.File{Version: tsfile.V3, Groups: []tsfiletest.Group{treeGroup("root.db.a")}}), []byte{0, 9})
	tsfiletest.WriteFile(t, file.Path+".mods", []byte("DELETION,root.**,1000,10,10\n"))
	assert.Equal(t, []string{"root.db.a.s 11=12", "root.db.b.s 10=1"}, contentOf(t, rebuild(t, n, Options{}, file).Files[0]))

	tsfiletest.WriteFile(t, file.Path+".mods", []byte("rubbish\n"))
	assert.Equal(t, file.Path+".mods", rebuild(t, n, Options{}, file).Files[0].Fault.File)
}

func TestAKeptTableDeviceHasItsRowsOnceAndItsTagsFromTheLog(t *testing.T) {
	n := newNode(t, waltest.Options{})
	n.Write(waltest.Tablet(n.Memtable(tableFile), tableRows(at(1, "x", 10))))
	// It is newer than the log, and ends in zeros of its own.
	group := tsfiletest.Group{Device: tsfiletest.Device("t", "x"), Chunks: []tsfiletest.Chunk{
		tsfiletest.TimeChunk([]int64{1, 2, 3}), tsfiletest.ValueChunk("f", tsfile.Int64, []any{10, nil, 0}),
	}}
	f := rebuild(t, n, Options{}, halfFlushed(t, tableFile, groupsOf(t, tsfiletest.File{Groups: []tsfiletest.Group{group}}), []byte{0, 2})).Files[0]
	assert.Equal(t, []string{"t.x. 1 2 3", "t.x.f 1=10 3=0"}, contentOf(t, f))
	assert.Equal(t, []string{"k STRING TAG", "f INT64 FIELD"}, columnsOf(t, f))
}

func TestTheLogGoesOnTopOfAnEarlierFlushOnly(t *testing.T) {
	groups := groupsOf(t, tsfiletest.File{Version: tsfile.V3, Groups: []tsfiletest.Group{treeGroup(aDevice)}})
	for _, flushedBefore := range []bool{false, true} {
		n := newNode(t, waltest.Options{})
		want := "root.db.d.s 10=11 11=12"
		if flushedBefore {
			n.Flush(n.Memtable(treeFile))
			want = "root.db.d.s 10=11 11=1 12=2"
		}
		n.Write(tablet(n.Memtable(treeFile), 11, 1, 12, 2))
		assert.Equal(t, []string{want}, contentOf(t, rebuild(t, n, Options{}, halfFlushed(t, treeFile, groups, flushMark)).Files[0]))
	}
}

func TestAnEarlierFlushThatIsNotInTheFileIsAFault(t *testing.T) {
	n := newNode(t, waltest.Options{})
	n.Flush(n.Memtable(treeFile))
	n.Write(tablet(n.Memtable(treeFile), 1, 1))
	file := halfFlushed(t, treeFile)
	assert.Equal(t, file.Path, rebuild(t, n, Options{}, file).Files[0].Fault.File)
	running := closing(t)(RebuildUntil(t.Context(), map[string]wal.Position{n.Dir: {}}, []Unsealed{file}, Options{}))
	assert.Equal(t, fault.Changed, running.Files[0].Fault.Code)
}

func TestAGroupThatDoesNotDecodeIsTakenFromTheLog(t *testing.T) {
	n := newNode(t, waltest.Options{})
	n.Write(tablet(n.Memtable(treeFile), 1, 1))
	broken := treeGroup(aDevice)
	broken.Chunks[0].Pages[0].Body = []byte{99}
	groups := groupsOf(t, tsfiletest.File{Version: tsfile.V3, Groups: []tsfiletest.Group{treeGroup("root.db.a"), broken}})
	f := rebuild(t, n, Options{}, halfFlushed(t, treeFile, groups, flushMark)).Files[0]
	assert.Equal(t, []string{"root.db.a.s 10=11 11=12", "root.db.d.s 1=1"}, contentOf(t, f))
}

func TestGroupsAreKeptWithoutAMemtable(t *testing.T) {
	groups := groupsOf(t, tsfiletest.OneDevice(tsfiletest.SeriesChunk("s", []int64{1})))
	f := closing(t)(Rebuild(t.Context(), nil, []Unsealed{halfFlushed(t, treeFile, groups, flushMark)}, Options{})).Files[0]
	assert.Equal(t, []string{"root.db.d.s 1=2"}, contentOf(t, f))
	assert.False(t, f.Logged)
	assert.Equal(t, tsfile.V4, tsfiletest.Open(t, bytesIn(t, f)).Version)
}

package recovery

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/wal/waltest"
)

var at = waltest.At

func alignedRows(rows ...waltest.Row) waltest.Insert {
	return waltest.Insert{Target: aDevice, Aligned: true, Columns: integers("s"), Rows: rows}
}

// The cases in which a server's own recovery is wrong. The one about kept groups is with their tests.
func TestWhatTheServerHeldBeforeTheCrash(t *testing.T) {
	deleteRow := waltest.DeleteTable(0, waltest.TableDeletion{Table: "t"}, 1, 1)
	threeRows := tableRows(at(1, "x", 10), at(2, "x", 20), at(3, "x", 30))
	text := waltest.Insert{Target: aDevice, Columns: []waltest.Column{{Name: "s", Type: tsfile.Text}}, Rows: []waltest.Row{at(5, "new")}}
	marksFirstRow := waltest.SnapshotForm{Deleted: func(r waltest.Row) bool { return r.Time == 1 }}
	for name, c := range map[string]struct {
		file    string
		entries []waltest.Entry
		want    []string
	}{
		"rows inside the range of an earlier deletion": {
			treeFile,
			[]waltest.Entry{tablet(0, 1, 10, 2, 20, 9, 90), waltest.DeleteTree(0, "root.db.d.s", 0, 5), tablet(0, 2, 21)},
			[]string{"root.db.d.s 2=21 9=90"},
		},
		"a series that is dropped and made again": {
			treeFile,
			[]waltest.Entry{waltest.Tablet(0, alignedRows(at(1, 10))), waltest.DeleteTree(0, "root.db.d.s", math.MinInt64, math.MaxInt64), waltest.Rows(0, text)},
			[]string{"root.db.d.s 5=new"},
		},
		"a table deletion in the file without a footer": {
			tableFile,
			[]waltest.Entry{waltest.Tablet(0, threeRows), deleteRow, waltest.Rows(0, tableRows(at(4, "x", nil)))},
			[]string{"t.x. 2 3 4", "t.x.f 2=20 3=30"},
		},
		"a snapshot with sorted times beside unsorted values": {
			treeFile,
			[]waltest.Entry{waltest.Tablet(0, alignedRows(at(2, 20), at(1, 10))), waltest.Snapshot(0, waltest.SnapshotForm{}, alignedRows(at(1, 20), at(2, 10)))},
			[]string{"root.db.d. 1 2", "root.db.d.s 1=10 2=20"},
		},
		"entries after a snapshot with deleted rows": {
			tableFile,
			[]waltest.Entry{waltest.Tablet(0, threeRows), deleteRow, waltest.Snapshot(0, marksFirstRow, threeRows), waltest.Rows(0, tableRows(at(4, "x", 40)))},
			[]string{"t.x. 2 3 4", "t.x.f 2=20 3=30 4=40"},
		},
		"a deletion that ends in **": {
			treeFile,
			[]waltest.Entry{tablet(0, 1, 10), waltest.Tablet(0, waltest.Points("root.db.d.e.f", 1, 10, 2, 20)), waltest.DeleteTree(0, "root.db.d.**", 1, 1)},
			[]string{"root.db.d.e.f.s 2=20"},
		},
		"the flush of a table device with deleted rows": {
			tableFile,
			[]waltest.Entry{waltest.Tablet(0, threeRows), waltest.DeleteTable(0, waltest.TableDeletion{Table: "t", Tags: map[int]any{1: "x"}}, 2, 2)},
			[]string{"t.x. 1 3", "t.x.f 1=10 3=30"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, waltest.Options{})
			n.Memtable(c.file)
			n.Write(c.entries...)
			assert.Equal(t, c.want, rebuilt(t, n, c.file))
		})
	}
}

func TestOnlyALiveMemtableOfThisRunCounts(t *testing.T) {
	n := newNode(t, waltest.Options{Consensus: true})
	n.Write(tablet(n.Memtable(treeFile), 1, 10))
	n.Restart()
	live, flushed := n.Memtable(treeFile), n.Memtable(otherFile)
	n.Write(tablet(live, 2, 20, 2, 21), tablet(flushed, 3, 30), waltest.DeleteTree(flushed, "root.**", 0, 9), waltest.DeleteTree(live, "root.**", 7, 9))
	n.Flush(flushed)
	result := rebuild(t, n, Options{}, named(treeFile, otherFile)...)
	assert.Equal(t, []string{"root.db.d.s 2=21"}, contentOf(t, result.Files[0]))
	assert.Equal(t, File{Name: treeFile, Node: n.Dir, Data: result.Files[0].Data, Logged: true, Entries: 2, Rows: 2, Deletions: 1}, *result.Files[0])
	assert.Equal(t, File{Name: otherFile}, *result.Files[1])
}

func TestASnapshotIsUsedIfItIsAllThereIs(t *testing.T) {
	snapshot := func(timesAndValues ...int64) waltest.Entry {
		return waltest.Snapshot(0, waltest.SnapshotForm{Paths: true, OldLists: true}, waltest.Points(aDevice, timesAndValues...))
	}
	for _, c := range []struct {
		format  int
		deleted []int64
		want    string
	}{
		{2, []int64{0, 1}, "root.db.d.s 1=11 2=21 4=41"},
		{1, []int64{0, 1}, "root.db.d.s 1=11 2=21 4=41"},
		// The servers that wrote V1 deleted entries that a snapshot had replaced.
		{1, []int64{1}, "root.db.d.s 1=11 2=21 4=41"},
		{1, nil, "root.db.d.s 1=10 2=20 3=30 4=41"},
	} {
		n := newNode(t, waltest.Options{Format: c.format})
		n.Memtable(treeFile)
		for _, entries := range [][]waltest.Entry{{tablet(0, 1, 10, 3, 30)}, {tablet(0, 2, 20)}, {snapshot(1, 11, 2, 21)}, {snapshot(9, 99), tablet(0, 4, 41)}} {
			n.Write(entries...)
			n.Roll()
		}
		for _, version := range c.deleted {
			n.Delete(version)
		}
		assert.Equal(t, []string{c.want}, rebuilt(t, n, treeFile), "%+v", c)
	}
}

func TestTheTagsOfASnapshotNeedNames(t *testing.T) {
	n := newNode(t, waltest.Options{})
	n.Write(waltest.Snapshot(n.Memtable(tableFile), waltest.SnapshotForm{}, tableRows(at(1, "x", 10))))
	assert.Equal(t, fault.Schema, rebuild(t, n, Options{}, Unsealed{Name: tableFile}).Files[0].Fault.Code)

	others := func() []tsfile.TableSchema {
		return []tsfile.TableSchema{{Name: "t", Columns: []tsfile.ColumnSchema{{Name: "site", Type: tsfile.String}, {Name: "g", Category: tsfile.Field}}}}
	}
	assert.Equal(t, []string{"site STRING TAG", "f INT64 FIELD"}, columnsOf(t, rebuild(t, n, Options{}, Unsealed{Name: tableFile, Schemas: others}).Files[0]))

	n.Write(waltest.Rows(0, tableRows(at(1, "y", 11))))
	assert.Equal(t, []string{"t.x. 1", "t.x.f 1=10", "t.y. 1", "t.y.f 1=11"}, rebuilt(t, n, tableFile))
}

func TestASchemaIsThatOfTheTableAsItEnded(t *testing.T) {
	n := newNode(t, waltest.Options{})
	m := n.Memtable(tableFile)
	write := func(columns []waltest.Column, values ...any) {
		n.Write(waltest.Rows(m, waltest.Insert{Target: "t", Columns: columns, Rows: []waltest.Row{at(1, values...)}}))
	}
	drop := func(columns ...string) {
		n.Write(waltest.DeleteTable(m, waltest.TableDeletion{Table: "t", Columns: columns}, math.MinInt64, math.MaxInt64))
	}
	write([]waltest.Column{waltest.Tag("a"), waltest.Tag("b"), waltest.Tag("c"), {Name: "f", Type: tsfile.Text}}, "1", "2", "3", "old")
	drop()
	write(append([]waltest.Column{waltest.Tag("k")}, integers("z", "gone", "f")...), "x", 1, 2, 3)
	drop("gone")
	write([]waltest.Column{waltest.Tag("k"), waltest.Tag("l"), {Name: "note", Type: tsfile.String, Attribute: true}, {Name: "null"}}, "a", nil, "n", nil)
	assert.Equal(t, []string{"k STRING TAG", "l STRING TAG", "z INT64 FIELD", "f INT64 FIELD", "null BOOLEAN FIELD"},
		columnsOf(t, rebuild(t, n, Options{}, Unsealed{Name: tableFile}).Files[0]))
}

func TestATableCalledRoot(t *testing.T) {
	n := newNode(t, waltest.Options{})
	in := tableRows(at(1, "x", 10), at(2, "x", nil))
	in.Target = "root"
	n.Write(waltest.Tablet(n.Memtable(tableFile), in), waltest.DeleteTable(0, waltest.TableDeletion{Table: "root"}, 1, 1))
	assert.Equal(t, []string{"root.x. 2"}, rebuilt(t, n, tableFile))
}

func TestTwoTypesWithoutADeletionAreAFault(t *testing.T) {
	n := newNode(t, waltest.Options{})
	text := waltest.Insert{Target: aDevice, Columns: []waltest.Column{{Name: "s", Type: tsfile.Text}}, Rows: []waltest.Row{at(2, "b")}}
	n.Write(tablet(n.Memtable(treeFile), 1, 10), waltest.Rows(0, text), tablet(0, 3, 30), tablet(n.Memtable(otherFile), 1, 10))
	result := rebuild(t, n, Options{}, named(treeFile, otherFile)...)
	assert.Equal(t, "root.db.d.s", result.Files[0].Fault.Series)
	assert.Nil(t, result.Files[0].Data)
	assert.Equal(t, []string{"root.db.d.s 1=10"}, contentOf(t, result.Files[1]))

	result = rebuild(t, n, Options{Salvage: true}, named(treeFile)...)
	assert.Equal(t, []string{"root.db.d.s 1=10 3=30"}, contentOf(t, result.Files[0]))
	assert.Len(t, result.Warnings, 1)
}

func TestTheVersionSuitsTheServer(t *testing.T) {
	n := newNode(t, waltest.Options{})
	n.Write(tablet(n.Memtable(treeFile), 1, 10), tablet(n.Memtable(otherFile), 1, 10), waltest.Rows(n.Memtable(tableFile), tableRows(at(1, "x", 1))))
	var versions []tsfile.Version
	for _, f := range rebuild(t, n, Options{}, Unsealed{Name: treeFile}, Unsealed{Name: otherFile, Version: tsfile.V4}, Unsealed{Name: tableFile, Version: tsfile.V3}).Files {
		versions = append(versions, tsfiletest.Open(t, bytesIn(t, f)).Version)
	}
	assert.Equal(t, []tsfile.Version{tsfile.V3, tsfile.V4, tsfile.V4}, versions)
}

func TestASeriesKeepsItsEncodingAndCompression(t *testing.T) {
	for _, c := range []struct {
		dataType   tsfile.DataType
		sent, want encoding.Encoding
	}{
		{tsfile.Int32, encoding.Zigzag, encoding.Zigzag},
		{tsfile.Double, encoding.Chimp, encoding.Chimp},
		{tsfile.Float, encoding.RLE, encoding.RLE},
		{tsfile.Int64, encoding.Regular, encoding.TS2Diff},
		{tsfile.Float, encoding.GorillaV1, encoding.Gorilla},
	} {
		n := newNode(t, waltest.Options{})
		column := waltest.Column{Name: "s", Type: c.dataType, Encoding: c.sent, Compression: compression.Zstd}
		n.Write(waltest.Rows(n.Memtable(treeFile), waltest.Insert{Target: aDevice, Columns: []waltest.Column{column}, Rows: []waltest.Row{at(1, 0)}}))
		chunk := tsfiletest.Chunks(t, bytesIn(t, rebuild(t, n, Options{}, named(treeFile)...).Files[0]))[0]
		assert.Equal(t, tsfile.Format{Type: c.dataType, Encoding: c.want, Compression: compression.Zstd}, chunk.Format)
	}
}

func TestScaledFloatsAreRoundedAsAFlushWould(t *testing.T) {
	n := newNode(t, waltest.Options{})
	in := waltest.Insert{Target: aDevice, Columns: []waltest.Column{
		{Name: "exact", Type: tsfile.Double, Encoding: encoding.Gorilla},
		{Name: "own", Type: tsfile.Double, Encoding: encoding.TS2Diff, Properties: []string{"max_point_number", "0"}},
		{Name: "usual", Type: tsfile.Double, Encoding: encoding.RLE},
	}}
	for i, v := range []float64{1.23456, -2.5, -0.001, 1e17 + 16, 1e30, math.Inf(-1), math.NaN()} {
		in.Rows = append(in.Rows, at(int64(i), v, v, v))
	}
	n.Write(waltest.Tablet(n.Memtable(treeFile), in))
	const large = " 3=1.0000000000000002e+17 4=1e+30 5=-Inf 6=NaN"
	f := rebuild(t, n, Options{}, named(treeFile)...).Files[0]
	assert.Equal(t, []string{"root.db.d.exact 0=1.23456 1=-2.5 2=-0.001" + large, "root.db.d.own 0=1 1=-2 2=0" + large, "root.db.d.usual 0=1.23 1=-2.5 2=0" + large}, contentOf(t, f))
	assert.True(t, f.AssumedPrecision)

	f = rebuild(t, n, Options{FloatPrecision: new(4)}, named(treeFile)...).Files[0]
	require.Equal(t, "root.db.d.usual 0=1.2346 1=-2.5 2=-0.001"+large, contentOf(t, f)[2])
	assert.False(t, f.AssumedPrecision)
}

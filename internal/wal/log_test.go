package wal_test

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/wal"
	"tsload/internal/wal/waltest"
)

const (
	fileA = "sequence/root.db/1/0/1-1-0-0.tsfile"
	fileB = "unsequence/root.db/1/0/2-2-0-0.tsfile"
)

func newNode(t testing.TB, o waltest.Options) *waltest.Node {
	return waltest.NewNode(t, filepath.Join(t.TempDir(), "0"), o)
}

// point is an entry of one row. Its value has no zero byte.
func point(memtable, time int64) waltest.Entry {
	return waltest.Rows(memtable, waltest.Points("root.db.d", time, -2))
}

// rowsOf describes each row as "target@time values", with values in hex and - for null.
func rowsOf(e *wal.Entry) (rows []string, err error) {
	err = e.EachInsert(func(in *wal.Insert) error {
		cells := slices.Clone(in.Cells)
		for row := range in.Rows() {
			text := fmt.Sprintf("%s@%d", in.Target, int64(binary.BigEndian.Uint64(in.Times[8*row:])))
			if in.Tags != nil {
				text += fmt.Sprintf(" %q", in.Tags)
			}
			for i := range cells {
				var value []byte
				switch width := wal.Width(in.Columns[i].Type); {
				case len(cells[i].Values) == 0:
				case width == 0:
					value, cells[i].Values = wal.CutString(cells[i].Values)
				default:
					value, cells[i].Values = cells[i].Values[:width], cells[i].Values[width:]
				}
				if in.Cells[i].IsNull(row) {
					text += " -"
				} else {
					text += fmt.Sprintf(" %x", value)
				}
			}
			rows = append(rows, text)
		}
		return nil
	})
	return rows, err
}

func appendTimes(times []int64, e *wal.Entry) ([]int64, error) {
	err := e.EachInsert(func(in *wal.Insert) error {
		for row := range slices.Chunk(in.Times, 8) {
			times = append(times, int64(binary.BigEndian.Uint64(row)))
		}
		return nil
	})
	return times, err
}

// readLog stops at the first error.
func readLog(t testing.TB, node string, visit func(*wal.Entry) error) (end wal.End, err error) {
	l, err := wal.OpenLog(t.Context(), node)
	require.NoError(t, err)
	for _, version := range l.Versions() {
		end, err = l.Read(t.Context(), version, wal.Selection{}, visit)
		if err != nil {
			break
		}
	}
	return end, err
}

func readTimes(t testing.TB, node string) (times []int64, end wal.End, err error) {
	end, err = readLog(t, node, func(e *wal.Entry) (err error) {
		times, err = appendTimes(times, e)
		return err
	})
	return times, end, err
}

func readRows(t *testing.T, node string) (rows []string) {
	_, err := readLog(t, node, func(e *wal.Entry) error {
		more, err := rowsOf(e)
		rows = append(rows, more...)
		return err
	})
	require.NoError(t, err)
	return rows
}

func edit(t testing.TB, path string, change func([]byte) []byte) {
	tsfiletest.WriteFile(t, path, change(tsfiletest.ReadFile(t, path)))
}

func sizeOf(t testing.TB, path string) int { return len(tsfiletest.ReadFile(t, path)) }

func requireFault(t *testing.T, err error, code fault.Code, path string, offset int) {
	t.Helper()
	require.Error(t, err)
	e := fault.Of(err)
	assert.Equal(t, []any{code, path, int64(offset)}, []any{e.Code, e.File, e.Offset}, e.Message)
}

func TestARowAsAServerWroteIt(t *testing.T) {
	entry, err := hex.DecodeString(strings.ReplaceAll("04 0000000000000009 000e ffffffffffffffff 0000018a59697c80 0000000d 726f6f742e796172642ee997a8 00000002"+
		"00000002 7330 01 04 07 00000000 00000002 7331 04 08 07 00000000 fd 01 04 c004666666666666 00", " ", ""))
	require.NoError(t, err)
	n := newNode(t, waltest.Options{Format: 1})
	n.Append(entry)
	assert.Equal(t, []string{"root.yard.门@1693717200000 - c004666666666666"}, readRows(t, n.Dir))
}

func TestEveryFormatAndSegmentation(t *testing.T) {
	table := waltest.Insert{Target: "t", Columns: []waltest.Column{waltest.Tag("k"), {Name: "a", Type: tsfile.Text, Attribute: true}, {Name: "f", Type: tsfile.Int32}}}
	tree := waltest.Insert{Target: "root.db.d", Columns: []waltest.Column{{Name: "b"}, {Name: "x", Type: tsfile.Blob, Properties: []string{"k", "v"}}}}
	var tableRows, treeRows []string
	// With 8 rows a bitmap has a spare byte.
	for i := range int64(4) {
		table.Rows = append(table.Rows, waltest.At(2*i, "a", nil, 7), waltest.At(2*i+1, nil, "", nil))
		tableRows = append(tableRows, fmt.Sprintf("t@%d 61 - 00000007", 2*i), fmt.Sprintf("t@%d -  -", 2*i+1))
		tree.Rows = append(tree.Rows, waltest.At(-i, true, nil), waltest.At(i, nil, "xy"))
		treeRows = append(treeRows, fmt.Sprintf("root.db.d@%d 01 -", -i), fmt.Sprintf("root.db.d@%d - 7879", i))
	}
	oneRow := table
	oneRow.Rows = table.Rows[:1]
	want := slices.Concat(tableRows, treeRows, tableRows, treeRows, tableRows[:1])
	for format := 1; format <= 3; format++ {
		for _, o := range []waltest.Options{{}, {Compress: true, Consensus: true}, {SegmentSize: 1, Consensus: true}, {SegmentSize: 37, Compress: true}} {
			o.Format = format
			n := newNode(t, o)
			n.Write(waltest.Tablet(1, table), waltest.Tablet(2, tree), waltest.DeleteTree(2, "root.db.**", 1, 2))
			n.Roll()
			n.Roll()
			n.Write(waltest.DeleteTable(1, waltest.TableDeletion{Table: "t", Tags: map[int]any{1: nil}, Columns: []string{"f"}}, 5, 1))
			n.Write(waltest.Rows(1, table), waltest.Rows(2, tree), waltest.Rows(1, oneRow))
			assert.Equal(t, want, readRows(t, n.Dir), "%+v", o)
		}
	}
}

func TestVersionsAreSortedAsNumbers(t *testing.T) {
	n := newNode(t, waltest.Options{})
	for i := range int64(12) {
		n.Write(point(0, i))
		n.Roll()
	}
	n.Delete(3)
	tsfiletest.WriteFile(t, filepath.Join(n.Dir, ".iotdb-lock"), []byte("x"))
	times, end, err := readTimes(t, n.Dir)
	require.NoError(t, err)
	assert.Equal(t, []int64{0, 1, 2, 4, 5, 6, 7, 8, 9, 10, 11}, times)
	assert.Equal(t, wal.End{Path: n.Path(), Version: 12, Format: wal.V2, Size: 6, Ending: wal.Open, Offset: 6}, end)
}

func TestEveryFormOfSnapshot(t *testing.T) {
	columns := []waltest.Column{{Name: "a", Type: tsfile.Date}, {Name: "b", Type: tsfile.String}}
	rows := []waltest.Row{waltest.At(3, 1, nil), waltest.At(1, 2, nil), waltest.At(2, nil, "z")}
	plain := waltest.Insert{Target: "root.db.x.`y.z`.p", Columns: columns, Rows: rows}
	aligned := waltest.Insert{Target: "root.db.a", Aligned: true, Columns: columns, Rows: rows}
	all := []string{"root.db.x.`y.z`.p@3 00000001", "root.db.x.`y.z`.p@1 00000002", "root.db.x.`y.z`.p@2 7a", "root.db.a@3 00000001 -", "root.db.a@1 00000002 -", "root.db.a@2 - 7a"}
	read := func(form waltest.SnapshotForm, devices ...waltest.Insert) []string {
		n := newNode(t, waltest.Options{SegmentSize: 50})
		n.WriteAsIs(waltest.Snapshot(0, form, devices...), waltest.Entry{Type: 10, Body: []byte{1}}, point(0, 9))
		found := readRows(t, n.Dir)
		require.Equal(t, "root.db.d@9 fffffffffffffffe", found[len(found)-1])
		return found[:len(found)-1]
	}
	for _, form := range []waltest.SnapshotForm{{}, {Paths: true}, {OldLists: true}, {Paths: true, OldLists: true}, {RowsPerList: 2}} {
		assert.Equal(t, all, read(form, plain, aligned), "%+v", form)
	}
	deleted := waltest.SnapshotForm{Deleted: func(r waltest.Row) bool { return r.Time == 1 }}
	assert.Equal(t, []string{all[0], all[2], all[3], all[5]}, read(deleted, plain, aligned))
	table := waltest.Insert{Target: "t", Columns: []waltest.Column{waltest.Tag("k"), columns[0]}, Rows: []waltest.Row{waltest.At(1, "v", 1), waltest.At(2, "v", nil)}}
	assert.Equal(t, []string{`t@2 ["v"] -`}, read(deleted, table))
}

func TestEntriesWithoutALayoutNeedTheFooter(t *testing.T) {
	for _, entryType := range []byte{12, 13} {
		n := newNode(t, waltest.Options{Format: 3})
		n.Write(point(0, 1))
		offset := sizeOf(t, n.Path()) + 5
		n.Write(waltest.Entry{Type: entryType, Form: 2004, Body: []byte("anything")}, point(0, 2))
		times, _, err := readTimes(t, n.Dir)
		requireFault(t, err, fault.Unsupported, n.Path(), offset)
		assert.Equal(t, []int64{1}, times)

		n.Roll()
		times, _, err = readTimes(t, n.Dir)
		require.NoError(t, err)
		assert.Equal(t, []int64{1, 2}, times)
	}
}

func TestAPluginFormatIsRefused(t *testing.T) {
	n := newNode(t, waltest.Options{})
	tsfiletest.WriteFile(t, n.Path(), []byte("V101-WAL and more"))
	_, _, err := readTimes(t, n.Dir)
	requireFault(t, err, fault.Version, n.Path(), 0)
}

func TestAValueThatLooksLikeAFooter(t *testing.T) {
	n := newNode(t, waltest.Options{})
	n.Write(point(0, 1), waltest.DeleteTable(0, waltest.TableDeletion{Table: "t", Columns: []string{"\x00\x00\x00\x0cV2-WAL"}}, 1, 2))
	times, end, err := readTimes(t, n.Dir)
	require.NoError(t, err)
	assert.Equal(t, []int64{1}, times)
	assert.Equal(t, wal.Open, end.Ending)
}

func TestNodesAreTheFoldersWithALog(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"b/_0.checkpoint", "a/_3-0-1.wal", "c/.iotdb-lock", "note"} {
		tsfiletest.WriteFile(t, filepath.Join(dir, name), nil)
	}
	nodes, err := wal.Nodes(dir)
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(dir, "a"), filepath.Join(dir, "b")}, nodes)
	itself, err := wal.Nodes(nodes[0])
	require.NoError(t, err)
	assert.Equal(t, nodes[:1], itself)
	_, err = wal.Nodes(filepath.Join(dir, "none"))
	assert.ErrorIs(t, err, os.ErrNotExist)
}

package recovery

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/wal/waltest"
)

func TestDamageFailsOnlyTheMemtablesThatWereOpenInItsLog(t *testing.T) {
	n, sound := newNode(t, waltest.Options{}), newNode(t, waltest.Options{})
	sound.Write(waltest.Rows(sound.Memtable(tableFile), tableRows(at(1, "x", 1))))
	m := n.Memtable(treeFile)
	n.Write(tablet(m, 1, 10))
	offset := len(tsfiletest.ReadFile(t, n.Path())) + 5
	n.Write(waltest.Entry{Type: 99}, tablet(m, 2, 20))
	n.Roll()
	n.Write(tablet(m, 3, 30), waltest.DeleteTree(m, "root.**", 1, 1), tablet(n.Memtable(otherFile), 4, 40))

	for _, salvage := range []bool{false, true} {
		result := closing(t)(Rebuild(t.Context(), []string{n.Dir, sound.Dir}, named(treeFile, otherFile, tableFile), Options{Salvage: salvage}))
		f := result.Files[0]
		damage := f.Fault
		if salvage {
			damage = f.Salvaged
			assert.Equal(t, []string{"root.db.d.s 1=10"}, contentOf(t, f))
			assert.Equal(t, int64(1), f.Entries)
			require.Len(t, result.Warnings, 1)
			assert.Equal(t, []any{fault.Salvaged, n.PathOf(0), int64(offset)}, []any{result.Warnings[0].Code, result.Warnings[0].File, result.Warnings[0].Offset})
		} else {
			assert.Nil(t, f.Data)
		}
		assert.Equal(t, []any{fault.Damaged, n.PathOf(0), int64(offset)}, []any{damage.Code, damage.File, damage.Offset})
		assert.Equal(t, []string{"root.db.d.s 4=40"}, contentOf(t, result.Files[1]))
		assert.Len(t, contentOf(t, result.Files[2]), 2)
	}
}

func TestAFooterThatOmitsAMemtableHidesNothing(t *testing.T) {
	n := newNode(t, waltest.Options{})
	n.Write(tablet(n.Memtable(treeFile), 1, 10))
	n.Roll()
	edit(t, n.PathOf(0), func(b []byte) []byte { b[len(b)-len("V2-WAL")-5] = 9; return b })
	assert.Equal(t, []string{"root.db.d.s 1=10"}, rebuilt(t, n, treeFile))
}

func TestADamagedCheckpointFailsTheFilesThatItMayName(t *testing.T) {
	n := newNode(t, waltest.Options{})
	n.Write(tablet(n.Memtable(treeFile), 1, 10))
	kind := len(tsfiletest.ReadFile(t, n.CheckpointPath())) + 5
	n.Write(tablet(n.Memtable(otherFile), 1, 10))
	edit(t, n.CheckpointPath(), func(b []byte) []byte { b[kind] = 9; return b })
	for _, f := range rebuild(t, n, Options{}, named(treeFile, otherFile)...).Files {
		assert.Equal(t, n.CheckpointPath(), f.Fault.File)
	}
	result := rebuild(t, n, Options{Salvage: true}, named(treeFile, otherFile)...)
	assert.Equal(t, []string{"root.db.d.s 1=10"}, contentOf(t, result.Files[0]))
	assert.False(t, result.Files[1].Logged)
	assert.Len(t, result.Warnings, 1)
}

func TestAMissingVersion(t *testing.T) {
	for name, c := range map[string]struct {
		afterFlush      bool
		missing         []int64
		fails, warnings bool
	}{
		"the first":                       {missing: []int64{0}, fails: true},
		"a later one":                     {missing: []int64{1}, warnings: true},
		"the first, after a flush":        {afterFlush: true, missing: []int64{0}, warnings: true},
		"a later one, after a flush":      {afterFlush: true, missing: []int64{1}},
		"all of them, even after a flush": {afterFlush: true, missing: []int64{0, 1, 2}, fails: true},
		"the newest":                      {afterFlush: true, missing: []int64{2}, warnings: true},
	} {
		t.Run(name, func(t *testing.T) {
			n := newNode(t, waltest.Options{})
			m := n.Memtable(treeFile)
			if c.afterFlush {
				n.Flush(n.Memtable(otherFile))
			}
			n.Write(tablet(m, 0, 0))
			for i := range int64(2) {
				n.Roll()
				n.Write(tablet(m, i+1, 0))
			}
			for _, version := range c.missing {
				n.Delete(version)
			}
			result := rebuild(t, n, Options{}, named(treeFile)...)
			assert.Equal(t, c.warnings, len(result.Warnings) > 0)
			require.Equal(t, c.fails, result.Files[0].Fault != nil)
			if c.fails {
				assert.Equal(t, fault.NoLog, result.Files[0].Fault.Code)
				salvaged := rebuild(t, n, Options{Salvage: true}, named(treeFile)...)
				assert.Nil(t, salvaged.Files[0].Fault)
				assert.Len(t, salvaged.Warnings, 1)
			}
		})
	}
}

func TestAFileThatTwoLogsClaim(t *testing.T) {
	a, b := newNode(t, waltest.Options{}), newNode(t, waltest.Options{})
	a.Write(tablet(a.Memtable(treeFile), 1, 10))
	b.Write(tablet(b.Memtable(treeFile), 1, 11))
	assert.Equal(t, fault.Replicas, closing(t)(Rebuild(t.Context(), []string{a.Dir, b.Dir}, named(treeFile), Options{})).Files[0].Fault.Code)
	for _, f := range rebuild(t, a, Options{}, named(treeFile, treeFile)...).Files {
		assert.Equal(t, fault.Replicas, f.Fault.Code)
	}
}

func TestEveryTruncationOfTheTailGivesAnEarlierState(t *testing.T) {
	n := newNode(t, waltest.Options{SegmentSize: 50, Consensus: true})
	m := n.Memtable(treeFile)
	states := map[int][]string{0: nil}
	for _, e := range []waltest.Entry{tablet(m, 1, 10, 2, 20), waltest.DeleteTree(m, "root.db.d.s", 1, 1), waltest.Rows(m, waltest.Points(aDevice, 1, 11, 3, 30))} {
		n.WriteAsIs(e)
		states[len(tsfiletest.ReadFile(t, n.Path()))] = rebuilt(t, n, treeFile)
	}
	whole := tsfiletest.ReadFile(t, n.Path())
	var want []string
	for size := range len(whole) + 1 {
		if state, found := states[size]; found {
			want = state
		}
		tsfiletest.WriteFile(t, n.Path(), whole[:size])
		require.Equal(t, want, rebuilt(t, n, treeFile), "cut to %d", size)
	}
	assert.Equal(t, []string{"root.db.d.s 1=11 2=20 3=30"}, want)
}

func FuzzRebuild(f *testing.F) {
	n := newNode(f, waltest.Options{Format: 1})
	tree, table := n.Memtable(treeFile), n.Memtable(tableFile)
	columns := []waltest.Column{{Name: "a", Type: tsfile.Float, Encoding: 2, Properties: []string{"max_point_number", "3"}}, {Name: "b", Type: tsfile.String}}
	aligned := waltest.Insert{Target: "root.db.a", Aligned: true, Columns: columns, Rows: []waltest.Row{at(2, 1.5, nil), at(1, nil, "x")}}
	rows := tableRows(at(1, "x", 1), at(1, nil, nil))
	var all []byte
	for _, e := range []waltest.Entry{
		waltest.Snapshot(tree, waltest.SnapshotForm{}, aligned, waltest.Points(aDevice, 1, 1)), waltest.Snapshot(table, waltest.SnapshotForm{}, rows),
		waltest.Tablet(tree, aligned), waltest.Rows(tree, aligned), waltest.Tablet(table, rows), waltest.Rows(table, rows),
		waltest.DeleteTree(tree, "root.**.a", 1, 1), waltest.DeleteTable(table, waltest.TableDeletion{Table: "t", Tags: map[int]any{1: "x"}}, 1, 1),
	} {
		f.Add(e.Bytes())
		all = append(all, e.Bytes()...)
	}
	f.Add(all)
	f.Fuzz(func(t *testing.T, log []byte) {
		tsfiletest.WriteFile(t, n.Path(), log)
		roomy := rebuild(t, n, Options{Salvage: true}, named(treeFile, tableFile)...)
		tight := rebuild(t, n, Options{Salvage: true, Memory: 100}, named(treeFile, tableFile)...)
		for i, f := range roomy.Files {
			require.Equal(t, bytesIn(t, f), bytesIn(t, tight.Files[i]))
			if f.Fault == nil {
				modelOf(t, f)
			} else {
				require.Equal(t, fault.Data, f.Fault.Code.Class(), "%v", f.Fault)
			}
		}
	})
}

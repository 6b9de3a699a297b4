package wal_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/tsfile/tsfiletest"
	"tsload/internal/wal"
	"tsload/internal/wal/waltest"
)

func TestEveryTruncationKeepsTheWholeBatches(t *testing.T) {
	for _, o := range []waltest.Options{{}, {Compress: true}, {SegmentSize: 40}, {Format: 1}, {Format: 3, Consensus: true}} {
		n := newNode(t, o)
		var ends []int
		for i := range int64(4) {
			n.Write(waltest.Tablet(0, waltest.Points("root.db.d", 2*i, 1, 2*i+1, 1)))
			ends = append(ends, sizeOf(t, n.Path()))
		}
		n.Roll()
		n.Delete(1)
		path := n.PathOf(0)
		whole := tsfiletest.ReadFile(t, path)
		for size := range len(whole) + 1 {
			tsfiletest.WriteFile(t, path, whole[:size])
			batches, isBetween := slices.BinarySearch(ends, size)
			want := wal.Torn
			switch {
			case isBetween:
				batches++
				want = wal.Open
			case size == len(whole):
				want = wal.Closed
			case size == 0 || size <= 6 && o.Format != 1:
				want = wal.Open
			}
			times, end, err := readTimes(t, n.Dir)
			require.NoError(t, err, "%+v cut to %d", o, size)
			require.Len(t, times, 2*batches, "%+v cut to %d", o, size)
			require.Equal(t, want, end.Ending, "%+v cut to %d", o, size)
		}
	}
}

func TestATornSegmentIsDroppedWhole(t *testing.T) {
	n := newNode(t, waltest.Options{})
	n.Write(point(0, 1))
	whole := sizeOf(t, n.Path())
	n.Write(point(0, 2), point(0, 3), point(0, 4))
	data := tsfiletest.ReadFile(t, n.Path())
	for size := whole + 1; size < len(data); size++ {
		tsfiletest.WriteFile(t, n.Path(), data[:size])
		times, end, err := readTimes(t, n.Dir)
		require.NoError(t, err)
		require.Equal(t, []int64{1}, times)
		require.Equal(t, int64(whole), end.Offset)
	}
}

func TestZerosAfterAPowerCutGiveNoValue(t *testing.T) {
	for _, o := range []waltest.Options{{}, {Compress: true}, {Format: 1}} {
		n := newNode(t, o)
		var ends []int
		for i := range int64(200) {
			n.Write(point(0, 2*i), point(0, 2*i+1))
			ends = append(ends, sizeOf(t, n.Path()))
		}
		whole := tsfiletest.ReadFile(t, n.Path())
		starts := slices.Clone(ends[:20])
		for block := 0; block < len(whole); block += 512 {
			starts = append(starts, block)
		}
		for _, from := range starts {
			tsfiletest.WriteFile(t, n.Path(), slices.Concat(whole[:from], make([]byte, len(whole)-from+100)))
			rows := readRows(t, n.Dir)
			batches, _ := slices.BinarySearch(ends, from+1)
			assert.GreaterOrEqual(t, len(rows), 2*batches, "%+v zeroed from %d", o, from)
			for _, row := range rows {
				require.Contains(t, row, " fffffffffffffffe", "%+v zeroed from %d", o, from)
			}
		}
	}
}

func TestDamageBeforeTheTail(t *testing.T) {
	entry := point(0, 0).Bytes()
	const header, columnCount = 5, 1 + 8 + 2 + 8 + 8 + 4 + len("root.db.d")
	second := 6 + header + len(entry)
	put := func(at int, value uint32) func([]byte) []byte {
		return func(b []byte) []byte { binary.BigEndian.PutUint32(b[at:], value); return b }
	}
	set := func(at int, value byte) func([]byte) []byte {
		return func(b []byte) []byte { b[at] = value; return b }
	}
	for name, c := range map[string]struct {
		damage func([]byte) []byte
		offset int
	}{
		"entry type":      {set(second+header, 99), second + header},
		"early end":       {set(second+header, 0x82), second + header},
		"form":            {set(second+header+10, 99), second + header},
		"negative count":  {put(second+header+columnCount, 0xFFFFFFF0), second + header},
		"swallowed":       {put(second+header+columnCount, 1<<30), second + header},
		"segment kind":    {set(second, 3), second},
		"segment size":    {put(second+1, 1<<30), second},
		"negative size":   {put(second+1, 0xFFFFFFF0), second},
		"hole of zeros":   {func(b []byte) []byte { clear(b[second:][:20]); return b }, second},
		"no LZ4 in there": {func(b []byte) []byte { return put(second+5, 100)(set(second, 7)(b)) }, second},
	} {
		for _, closed := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				n := newNode(t, waltest.Options{})
				for i := range int64(4) {
					n.Write(point(0, i))
				}
				if closed {
					n.Roll()
				}
				edit(t, n.PathOf(0), c.damage)
				times, end, err := readTimes(t, n.Dir)
				requireFault(t, err, fault.Damaged, n.PathOf(0), c.offset)
				assert.Equal(t, []int64{0}, times)
				assert.Equal(t, wal.Damaged, end.Ending)
			})
		}
	}
}

func TestOnlyTheNewestFileMayLackItsFooter(t *testing.T) {
	n := newNode(t, waltest.Options{})
	n.Write(point(0, 1))
	whole := sizeOf(t, n.Path())
	n.Roll()
	edit(t, n.PathOf(0), func(b []byte) []byte { return b[:whole] })
	times, _, err := readTimes(t, n.Dir)
	requireFault(t, err, fault.Damaged, n.PathOf(0), whole)
	assert.Equal(t, []int64{1}, times)
}

func TestAnOlderFileWithoutAHeadIsDamageUnlessACrashLeftIt(t *testing.T) {
	n := newNode(t, waltest.Options{Consensus: true})
	n.Restart()
	n.Memtable(fileA)
	n.Roll()
	edit(t, n.PathOf(0), func([]byte) []byte { return nil })
	edit(t, n.PathOf(1), func(b []byte) []byte { return b[:6] })
	_, _, err := readTimes(t, n.Dir)
	require.NoError(t, err)

	edit(t, n.PathOf(1), func([]byte) []byte { return nil })
	_, _, err = readTimes(t, n.Dir)
	requireFault(t, err, fault.Damaged, n.PathOf(1), 0)
}

func TestAFooterThatWasRebuiltAfterATornEntry(t *testing.T) {
	n := newNode(t, waltest.Options{})
	n.Write(point(0, 1))
	n.Append(slices.Concat([]byte{0, 0, 0, 0, 30}, point(0, 2).Bytes()[:30]))
	n.Roll()
	n.Write(point(0, 3))
	times, _, err := readTimes(t, n.Dir)
	require.NoError(t, err)
	assert.Equal(t, []int64{1, 3}, times)
}

func TestClaimedSizesAreNotAllocated(t *testing.T) {
	huge := []byte{0x7F, 0xFF, 0xFF, 0xF0}
	n := newNode(t, waltest.Options{})
	n.Write(waltest.Tablet(0, waltest.Points("root.db.d", 1, 1)), waltest.Snapshot(0, waltest.SnapshotForm{}, waltest.Points("root.db.d", 1, 1)))
	n.Compress = true
	n.Write(point(0, 1))
	n.Roll()
	for _, path := range []string{n.PathOf(0), n.CheckpointPath()} {
		whole := tsfiletest.ReadFile(t, path)
		for at := range len(whole) - 3 {
			damaged := bytes.Clone(whole)
			copy(damaged[at:], huge)
			tsfiletest.WriteFile(t, path, damaged)
			allocated := tsfiletest.Allocated(func() {
				_, err := wal.Describe(t.Context(), n.Dir)
				require.NoError(t, err)
			})
			require.Less(t, allocated, 1<<20, "at %d", at)
		}
	}
}

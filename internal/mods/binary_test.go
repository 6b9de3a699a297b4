package mods

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"

	"tsload/internal/timerange"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The release that wrote the oracle's files has neither predicate.
func TestDeviceInAndSegmentNotNull(t *testing.T) {
	set := binarySet(t,
		tableRecord(1, 1, "t", deviceIn(dev("t", "x", null), dev("t", null, "y"), dev("u", "z"))),
		tableRecord(3, 3, "t", notNull(2)),
		tableRecord(5, 5, "t", deviceIn()),
		tableRecord(7, 7, "t", and(notNull(1), deviceIn(dev("t", ""), dev("t")))),
	)
	assert.Equal(t, timerange.Set{timerange.Of(1, 1)}, set.Device(id("t", "x"), true).Rows().Merged(timerange.All))
	assert.Equal(t, timerange.Set{timerange.Of(1, 1), timerange.Of(3, 3)}, set.Device(id("t", null, "y"), true).Rows().Merged(timerange.All))
	assert.Equal(t, timerange.Set{timerange.Of(7, 7)}, set.Device(id("t", ""), true).Rows().Merged(timerange.All))
	assert.Nil(t, set.Device(id("t"), true))
	assert.Nil(t, set.Device(id("u", "z"), true))
}

func nested(depth int) []byte {
	return append(bytes.Repeat([]byte{predicateAnd, 2}, depth-1), nop()...)
}

func TestDeepestNestingIsRead(t *testing.T) {
	set := binarySet(t, tableRecord(1, 2, "t", nested(maxPredicateDepth)))
	assert.Equal(t, timerange.Set{timerange.Of(1, 2)}, set.Device(id("t"), true).Rows().Merged(timerange.All))
}

func TestBadRecordsAreNamed(t *testing.T) {
	good := treeRecord(1, 2, "root.a.s")
	inTable := func(parts ...[]byte) []byte { return tableRecord(1, 2, "t", slices.Concat(parts...)) }
	for _, c := range []struct {
		cause  string
		record []byte
	}{
		{"unknown record type 2", []byte{2}},
		{"start time 2 is after end time 1", treeRecord(2, 1, "root.a.s")},
		{"path is missing", treeRecord(1, 2, null)},
		{"illegal path", treeRecord(1, 2, "root.a,b.s")},
		{"path is not valid UTF-8", treeRecord(1, 2, "root.a.\xff")},
		{"negative length", append(head(1, 1, 2), svar(-2)...)},
		{"more than 32 bits", append(head(1, 1, 2), 0xff, 0xff, 0xff, 0xff, 0x7f)},
		{"ends inside", append(head(1, 1, 2), svar(math.MaxInt32)...)},
		{"table name is missing", tableRecord(1, 2, "", nop())},
		{"column name is missing", tableRecord(1, 2, "t", nop(), null)},
		{"column count is negative", slices.Concat(head(0, 1, 2), vstr("t"), nop(), svar(-1))},
		{"unknown predicate type 6", inTable([]byte{6})},
		{"segment index is negative", inTable(tagIs(-1, "x"))},
		{"segment index is negative", inTable(notNull(-1))},
		{"tag value is not valid UTF-8", inTable(tagIs(1, "\xc3"))},
		{"predicate count is negative", inTable([]byte{predicateAnd}, svar(-1))},
		{"ends inside", inTable([]byte{predicateAnd}, svar(math.MaxInt32))},
		{"device count is negative", inTable([]byte{predicateDeviceIn}, svar(-1))},
		{"no table name", inTable(exact(dev()))},
		{"no table name", inTable(exact(dev(null, "x")))},
		{"nested more than", inTable(nested(maxPredicateDepth + 1))},
		{"last 4096 bytes are zeros", make([]byte, 4096)},
		{"text of a .mods file", []byte("DELETION,root.a.s,100,1,2\n")},
	} {
		var s Set
		var syntax *SyntaxError
		err := s.AddBinary(slices.Concat(good, c.record))
		require.ErrorAs(t, err, &syntax, c.cause)
		assert.ErrorContains(t, err, fmt.Sprintf("offset %d: ", len(good)), c.cause)
		assert.Contains(t, syntax.Cause, c.cause)
		assert.Zero(t, s.Len(), c.cause)
	}
}

func TestEveryCutRecordIsRefused(t *testing.T) {
	for _, record := range [][]byte{
		treeRecord(-1, 2, "root.a.s"),
		tableRecord(-1, 2, "t", and(nop(), exact(dev("t", "x")), tagIs(200, null), deviceIn(dev("t")), notNull(1)), "a", "b"),
	} {
		require.Equal(t, 1, binarySet(t, record).Len())
		for n := 1; n < len(record); n++ {
			assert.ErrorContains(t, new(Set).AddBinary(record[:n]), ErrCutOff.Error(), "%x", record[:n])
		}
	}
}

package iotdb

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb/wire"
	"tsload/internal/tsfile"
)

func fromHex(text string) []byte {
	data, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		panic(err)
	}
	return data
}

// Two rows: the times, booleans, an INT32 with a null, a text with a null, and a constant INT64.
var sampleBlock = fromHex(`00000004 00010502 00000002 0200010304
	00 0000000000000007 ffffffffffffffff
	00 40
	01 80 fffffffe
	01 40 00000002 6869
	02 00 0000000000000009`)

func TestParseBlock(t *testing.T) {
	b, err := parseBlock(sampleBlock)
	require.NoError(t, err)
	var got []any
	for _, c := range append([]Column{b.Time}, b.Columns...) {
		for row := range b.Rows {
			if v, ok := c.At(row); ok {
				got = append(got, v)
			} else {
				got = append(got, nil)
			}
		}
	}
	n := func(bits int64) tsfile.Value { return tsfile.Value{Bits: bits} }
	assert.Equal(t, []any{n(7), n(-1), n(0), n(1), nil, n(-2), tsfile.Value{Bytes: []byte("hi")}, nil, n(9), n(9)}, got)
}

func TestParseBlockRefusesDamage(t *testing.T) {
	for size := range len(sampleBlock) {
		_, err := parseBlock(sampleBlock[:size])
		assert.Error(t, err, "cut to %d bytes", size)
	}
	for want, text := range map[string]string{
		"claims 2147483647 rows": "00000000 7fffffff 04 02 00 0000000000000000",
		"claims -1 rows":         "00000000 ffffffff 02 00",
		"cut short":              "00000000 00ffffff 02 00",
		"unknown encoding 4":     "00000000 00000001 04 04 00",
		"1 unknown bytes":        "00000000 00000000 02 00 00",
	} {
		_, err := parseBlock(fromHex(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestColumnOrder(t *testing.T) {
	names := []string{"a", "b"}
	assert.Equal(t, []int{0, 1}, columnOrder(wire.Struct{}, names))
	assert.Equal(t, []int{1, 0}, columnOrder(wire.Struct{17: wire.List{int32(1), int32(0)}}, names))
	assert.Equal(t, []int{1, -1}, columnOrder(wire.Struct{9: wire.Map{"a": int32(1)}}, names))
	_, err := orderedBlock(sampleBlock, &Header{Names: names, Types: names}, []int{0, 4})
	assert.ErrorContains(t, err, `lacks the column "b"`)
}

func FuzzParseBlock(f *testing.F) {
	f.Add(sampleBlock)
	f.Fuzz(func(t *testing.T, data []byte) {
		b, err := parseBlock(data)
		if err != nil || b.Rows == 0 {
			return
		}
		for _, c := range append(b.Columns, b.Time) {
			v, _ := c.At(b.Rows - 1)
			require.Less(t, len(v.Bytes), len(data))
		}
	})
}

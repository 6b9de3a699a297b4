package mods

import (
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"testing"

	"tsload/internal/timerange"

	"github.com/stretchr/testify/require"
)

// null stands for a null segment or value in tests.
const null = `\N`

func id(segments ...string) []*string {
	device := make([]*string, len(segments))
	for i := range segments {
		if segments[i] != null {
			device[i] = &segments[i]
		}
	}
	return device
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return data
}

func textSet(t testing.TB, lines ...string) *Set {
	t.Helper()
	var s Set
	require.NoError(t, s.AddText([]byte(strings.Join(lines, "\n")+"\n")))
	return &s
}

func binarySet(t testing.TB, records ...[]byte) *Set {
	t.Helper()
	var s Set
	require.NoError(t, s.AddBinary(slices.Concat(records...)))
	return &s
}

func svar(n int) []byte { return binary.AppendVarint(nil, int64(n)) }

func vstr(text string) []byte {
	if text == null {
		return svar(-1)
	}
	return append(svar(len(text)), text...)
}

func vstrs(texts []string) (data []byte) {
	for _, text := range texts {
		data = append(data, vstr(text)...)
	}
	return data
}

func head(kind byte, start, end int64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64([]byte{kind}, uint64(start)), uint64(end))
}

func treeRecord(start, end int64, path string) []byte {
	return append(head(1, start, end), vstr(path)...)
}

func tableRecord(start, end int64, table string, predicate []byte, columns ...string) []byte {
	return slices.Concat(head(0, start, end), vstr(table), predicate, svar(len(columns)), vstrs(columns))
}

func dev(segments ...string) []byte {
	return append(binary.AppendUvarint(nil, uint64(len(segments))), vstrs(segments)...)
}

func nop() []byte                          { return []byte{0} }
func exact(device []byte) []byte           { return append([]byte{1}, device...) }
func tagIs(index int, value string) []byte { return slices.Concat([]byte{2}, vstr(value), svar(index)) }
func and(parts ...[]byte) []byte           { return counted(3, parts) }
func deviceIn(devices ...[]byte) []byte    { return counted(4, devices) }
func notNull(index int) []byte             { return append([]byte{5}, svar(index)...) }

func counted(kind byte, parts [][]byte) []byte {
	return slices.Concat([]byte{kind}, svar(len(parts)), slices.Concat(parts...))
}

func requireNormal(t testing.TB, ranges timerange.Set) {
	t.Helper()
	for i, r := range ranges {
		if r.Start > r.End || i > 0 && (r.Start <= ranges[i-1].End || r.Start-1 == ranges[i-1].End) {
			t.Fatalf("not sorted, disjoint and merged: %v", ranges)
		}
	}
}

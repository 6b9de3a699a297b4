package mods

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tsload/internal/timerange"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func FuzzText(f *testing.F) {
	for _, path := range append(serverFiles(f, TextSuffix), oracle+"tree.mods") {
		f.Add(readFile(f, path))
	}
	f.Add([]byte("\uFEFFDELETION,root.a.b.s,100,9\r\n\r\n"))
	f.Fuzz(func(t *testing.T, data []byte) { checkParse(t, data, (*Set).AddText) })
}

func FuzzBinary(f *testing.F) {
	for _, path := range append(serverFiles(f, BinarySuffix), oracle+"table.mods2") {
		f.Add(readFile(f, path))
	}
	f.Add(tableRecord(1, 2, "t", and(notNull(1), deviceIn(dev("t", "x"))), "s"))
	f.Fuzz(func(t *testing.T, data []byte) { checkParse(t, data, (*Set).AddBinary) })
}

// checkParse demands a located error with good records before it, or a set
// that reading the file a second time does not change.
func checkParse(t *testing.T, data []byte, add func(*Set, []byte) error) {
	var s Set
	if err := add(&s, data); err != nil {
		var syntax *SyntaxError
		require.ErrorAs(t, err, &syntax)
		require.Zero(t, s.Len())
		require.Less(t, syntax.Offset, int64(len(data)))
		require.NoError(t, add(&s, data[:syntax.Offset]))
		return
	}
	probe := func() []timerange.Set {
		return []timerange.Set{s.Device(id("root.a.b"), false).Column("s", 7).Merged(timerange.All), s.Device(id("t", "x"), true).Column("s", 7).Merged(timerange.All)}
	}
	once, count := probe(), s.Len()
	require.NoError(t, add(&s, data))
	require.Equal(t, 2*count, s.Len())
	require.Equal(t, once, probe())
	for _, ranges := range once {
		requireNormal(t, ranges)
	}
}

func FuzzPatterns(f *testing.F)   { fuzzProperty(f, patternsMatchPlainly) }
func FuzzPredicates(f *testing.F) { fuzzProperty(f, predicatesMatchPlainly) }

func TestPatternsMatchPlainly(t *testing.T)   { rapid.Check(t, patternsMatchPlainly) }
func TestPredicatesMatchPlainly(t *testing.T) { rapid.Check(t, predicatesMatchPlainly) }

// fuzzProperty seeds with enough bytes for a whole case, as rapid skips shorter input.
func fuzzProperty(f *testing.F, property func(*rapid.T)) {
	f.Add([]byte(strings.Repeat("seed of 11 ", 400)))
	f.Fuzz(rapid.MakeFuzz(property))
}

func names(from string, least, most int) *rapid.Generator[[]string] {
	return rapid.SliceOfN(rapid.SampledFrom(strings.Split(from, " ")), least, most)
}

func patternsMatchPlainly(t *rapid.T) {
	const literals = "a b ab aba `a` `a.b` `*` `1`"
	path := append([]string{"root"}, names(literals, 1, 5).Draw(t, "path")...)
	chunkOffset := rapid.Int64Range(0, 3).Draw(t, "chunk offset")
	var text []byte
	var want timerange.Set
	for i, nodes := range rapid.SliceOfN(names("** * a* *a *b* a**a* *ab*ba "+literals, 1, 4), 1, 60).Draw(t, "patterns") {
		pattern, time := append([]string{"root"}, nodes...), 2*int64(i)
		before := rapid.SampledFrom([]int64{math.MaxInt64, 3, 2, 0}).Draw(t, "file offset")
		text = fmt.Appendf(text, "DELETION,%s,%d,%d,%[3]d\n", strings.Join(pattern, "."), before, time)
		if chunkOffset < before && plainPathMatch(pattern, path) {
			want = append(want, timerange.Of(time, time))
		}
	}
	var s Set
	require.NoError(t, s.AddText(text))
	device, measurement := path[:len(path)-1], path[len(path)-1]
	require.Equal(t, want, s.Device(id(device...), false).Column(measurement, chunkOffset).Merged(timerange.All))
	require.Equal(t, want, s.Device(id(strings.Join(device, ".")), false).Column(measurement, chunkOffset).Merged(timerange.All))
}

func plainPathMatch(pattern, path []string) bool {
	if len(pattern) == 0 || len(path) == 0 {
		return len(pattern) == len(path)
	}
	want, got := canonicalNode(pattern[0]), canonicalNode(path[0])
	if want == "**" && plainPathMatch(pattern, path[1:]) {
		return true
	}
	same := want == got
	if want[0] != '`' && strings.Contains(want, "*") {
		same = regexp.MustCompile("^" + strings.ReplaceAll(want, "*", ".*") + "$").MatchString(got)
	}
	return same && plainPathMatch(pattern[1:], path[1:])
}

// Two blanks make the empty tag.
const tagValues = "x " + null + "  y"

func predicatesMatchPlainly(t *rapid.T) {
	device := append([]string{"t"}, names(tagValues, 0, 2).Draw(t, "tags")...)
	var data []byte
	var rows, column timerange.Set
	for i := range rapid.Int64Range(1, 60).Draw(t, "records") {
		table := rapid.SampledFrom([]string{"t", "u"}).Draw(t, "table")
		predicate, matches := drawPredicate(t, device, 2)
		columns := names("a b", 0, 2).Draw(t, "columns")
		data = append(data, tableRecord(2*i, 2*i, table, predicate, columns...)...)
		if table != "t" || !matches {
			continue
		}
		if len(columns) == 0 {
			rows = append(rows, timerange.Of(2*i, 2*i))
		}
		if len(columns) == 0 || slices.Contains(columns, "a") {
			column = append(column, timerange.Of(2*i, 2*i))
		}
	}
	var s Set
	require.NoError(t, s.AddBinary(data))
	got := s.Device(id(device...), true)
	require.Equal(t, rows, got.Rows().Merged(timerange.All))
	require.Equal(t, column, got.Column("a", 7).Merged(timerange.All))
}

// drawPredicate returns the bytes of a predicate, and whether the device meets it.
func drawPredicate(t *rapid.T, device []string, depth int) ([]byte, bool) {
	pad := func(segments []string) []string { return slices.Concat(segments, []string{null, null, null})[:4] }
	drawDevice := func() ([]byte, bool) {
		other := append([]string{"t"}, names(tagValues, 0, 2).Draw(t, "tags")...)
		return dev(other...), slices.Equal(pad(other), pad(device))
	}
	n := rapid.IntRange(0, 3).Draw(t, "index or count")
	parts := make([][]byte, n)
	switch kind := rapid.IntRange(0, 5).Draw(t, "type"); {
	case kind == predicateFullExactMatch:
		other, same := drawDevice()
		return exact(other), same
	case kind == predicateSegmentExactMatch:
		value := names(tagValues, 1, 1).Draw(t, "value")[0]
		return tagIs(n, value), pad(device)[n] == value
	case kind == predicateSegmentNotNull:
		return notNull(n), pad(device)[n] != null
	case kind == predicateDeviceIn:
		hits := make([]bool, n)
		for i := range parts {
			parts[i], hits[i] = drawDevice()
		}
		return deviceIn(parts...), slices.Contains(hits, true)
	case kind == predicateAnd && depth > 0:
		hits := make([]bool, n)
		for i := range parts {
			parts[i], hits[i] = drawPredicate(t, device, depth-1)
		}
		return and(parts...), !slices.Contains(hits, false)
	}
	return nop(), true
}

package mods

import (
	"math"
	"strings"
	"testing"

	"tsload/internal/timerange"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTextForms(t *testing.T) {
	for _, c := range []struct {
		name, line, device, measurement string
		want                            timerange.Range
	}{
		{"current", "DELETION,root.a.d.s,100,-5,9", "root.a.d", "s", timerange.Of(-5, 9)},
		{"old", "DELETION,root.a.d.s,100,9", "root.a.d", "s", timerange.Of(math.MinInt64, 9)},
		{"old with numbers in the path", "DELETION,root.a.d.`s,1,2`,100,9", "root.a.d", "`s,1,2`", timerange.Of(math.MinInt64, 9)},
		{"all time", "DELETION,root.a.d.s,100,-9223372036854775808,9223372036854775807", "root.a.d", "s", timerange.Of(math.MinInt64, math.MaxInt64)},
		{"bare names of old releases", "DELETION,root.a-b.1.s:x,100,1,2", "root.a-b.1", "s:x", timerange.Of(1, 2)},
		{"a space", "DELETION,root.line 1.s,100,1,2", "root.line 1", "s", timerange.Of(1, 2)},
		{"bare commas", "DELETION,root.a,1.s,t,100,1,2", "root.a,1", "s,t", timerange.Of(1, 2)},
		{"double quotes", `DELETION,root."a.b,c"."s,1,2",100,1,2`, `root."a.b,c"`, `"s,1,2"`, timerange.Of(1, 2)},
		{"double quotes in the old form", `DELETION,root.a."s,1",100,9`, "root.a", `"s,1"`, timerange.Of(math.MinInt64, 9)},
		{"single quotes", "DELETION,root.a.'s.`*',100,1,2", "root.a", "'s.`*'", timerange.Of(1, 2)},
		{"an escaped quote", `DELETION,root.a."s\".1",100,1,2`, "root.a", `"s\".1"`, timerange.Of(1, 2)},
		{"a wildcard for a quoted node", "DELETION,root.*.s,100,1,2", `root."a.b"`, "s", timerange.Of(1, 2)},
		{"a wildcard in an old name", "DELETION,root.a.s-*,100,1,2", "root.a", "s-1", timerange.Of(1, 2)},
	} {
		t.Run(c.name, func(t *testing.T) {
			device := textSet(t, c.line).Device(id(c.device), false)
			assert.Equal(t, timerange.Set{c.want}, device.Column(c.measurement, 99).Merged(timerange.All))
			assert.Empty(t, device.Column(c.measurement, 100).Merged(timerange.All), "a chunk written after the deletion")
		})
	}
}

func TestAnAbortedRecordDeletesNothing(t *testing.T) {
	s := textSet(t, "DELETION,root.a.s,100,1,2", "DELETION,root.a.s,100,5,6", "aborted", "DELETION,root.a.s,100,8,9")
	assert.Equal(t, timerange.Set{timerange.Of(1, 2), timerange.Of(8, 9)}, s.Device(id("root.a"), false).Column("s", 7).Merged(timerange.All))
	assert.ErrorContains(t, new(Set).AddText([]byte("aborted\n")), "line 1: ")
}

func TestPathsAsPrefixes(t *testing.T) {
	for path, deletes := range map[string]bool{
		"root.m": true, "root.*": true, "root.m.d1": true, "root.*.d1": true, "root.m.d1.s1": true, "root.m.*.*": true,
		"root.m.d": false, "root.m.d1.s": false, "root.m.d1.s1.x": false, "root.m.d1.s*": false, "root.*.s1": false,
	} {
		var s Set
		require.NoError(t, s.AddTextAsPrefixes([]byte("DELETION,"+path+",100,1,2\n")))
		device := s.Device(id("root.m.d1"), false)
		assert.Equal(t, deletes, len(device.Column("s1", 99).Merged(timerange.All)) > 0, path)
		assert.Empty(t, device.Column("s1", 100).Merged(timerange.All), path)
	}
}

func TestZeroOffsetSparesEveryChunk(t *testing.T) {
	assert.Empty(t, textSet(t, "DELETION,root.a.s,0,1,2").Device(id("root.a"), false).Column("s", 7).Merged(timerange.All))
}

func TestTextAsEditorsSaveIt(t *testing.T) {
	const plain = "DELETION,root.a.s,100,1,2\nDELETION,root.a.s,100,5,6\n"
	for name, text := range map[string]string{
		"CRLF":        strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":          strings.ReplaceAll(plain, "\n", "\r"),
		"BOM":         "\uFEFF" + plain,
		"joined BOMs": strings.ReplaceAll(plain, "DELETION", "\uFEFFDELETION"),
		"blank lines": "\n" + strings.ReplaceAll(plain, "\n", "\n \t\n\n") + "  ",
		"blanks":      strings.NewReplacer(",", " ,\u00a0", "\n", "\t\n ").Replace(plain),
	} {
		var s Set
		require.NoError(t, s.AddText([]byte(text)), name)
		assert.Equal(t, 2, s.Len(), name)
		assert.Equal(t, timerange.Set{timerange.Of(1, 2), timerange.Of(5, 6)}, s.Device(id("root.a"), false).Column("s", 7).Merged(timerange.All), name)
	}
}

func TestBadLinesAreNamed(t *testing.T) {
	const good = "DELETION,root.a.s,100,1,2\r\n\r\n"
	for line, cause := range map[string]string{
		"UPDATE,root.a.s,100,1,2":                       `expected "DELETION,"`,
		"DELETION;root.a.s;100;1;2":                     `expected "DELETION,"`,
		"DELETION,root.a.s,100":                         "found 1 field",
		"DELETION,root.a.s,100,1,2,3":                   "found 4 field",
		"DELETION,root.a.s,100,1,":                      `end time ""`,
		"DELETION,root.a.s,x,1,2":                       `file offset "x"`,
		"DELETION,root.a.s,100,1.7E+12,2":               `start time "1.7E+12"`,
		"DELETION,root.a.s,100,1,9223372036854775808":   "not a 64-bit integer",
		"DELETION,root.a.s,100,2,1":                     "start time 2 is after end time 1",
		"DELETION,root.a.s,-1,1,2":                      "file offset -1 is negative",
		"DELETION,root.a.\xe9,100,1,2":                  "not valid UTF-8",
		"\x00\x00\x00":                                  "zero bytes",
		"DELETION,,100,1,2":                             "a node is empty",
		"DELETION,root..s,100,1,2":                      "a node is empty",
		"DELETION,root.a.,100,1,2":                      "a node is empty",
		"DELETION,root,100,1,2":                         `does not start with "root."`,
		"DELETION,**.s,100,1,2":                         `does not start with "root."`,
		"DELETION,root.`a.s,100,1,2":                    "stray backquote",
		"DELETION,root.`a`b`c`.s,100,1,2":               "stray backquote",
		"DELETION,root.*`a`.s,100,1,2":                  "stray backquote",
		"DELETION,root.a*b.s,100,1,2":                   "needs backquotes",
		"DELETION,root.a. s,100,1,2":                    "needs backquotes",
		`DELETION,root.a."s.1,100,1,2`:                  "needs backquotes",
		`DELETION,root.a."s"1,100,1,2`:                  "needs backquotes",
		"DELETION,root.a.s,1,000,1,2":                   "found 4 field",
		"DELETION,root.a.s,,100,1,2":                    "found 4 field",
		"DELETION,root.a.s,10DELETION,root.a.t,100,1,2": "found 5 field",
		"DELETION,root.a.s+*,100,1,2":                   "beside its *",
	} {
		var s Set
		var syntax *SyntaxError
		err := s.AddText([]byte(good + line + "\n" + good))
		require.ErrorAs(t, err, &syntax, line)
		assert.ErrorContains(t, err, "line 3: ", line)
		assert.Contains(t, syntax.Cause, cause, line)
		assert.EqualValues(t, len(good), syntax.Offset, line)
		assert.Zero(t, s.Len(), line)
	}
}

func TestEveryCutLineIsRefused(t *testing.T) {
	const line = "DELETION,root.a.s,100,10,2000\n"
	for n := 1; n < len(line); n++ {
		assert.ErrorContains(t, new(Set).AddText([]byte(line+line[:n])), "line 2: ", line[:n])
	}
}

func TestUTF16IsNamed(t *testing.T) {
	assert.ErrorContains(t, new(Set).AddText([]byte("\xff\xfeD\x00E\x00")), "UTF-16")
}

func TestMessagesStayShort(t *testing.T) {
	err := new(Set).AddText([]byte(strings.Repeat("x", 1<<20)))
	require.Error(t, err)
	assert.Less(t, len(err.Error()), 200)
}

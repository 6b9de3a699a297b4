package csvfile

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
)

func hasTime(names []Name) bool {
	return slices.ContainsFunc(names, func(name Name) bool { return name.Text == "Time" })
}

func textsOf(names []Name) (texts []string) {
	for _, name := range names {
		texts = append(texts, name.Text)
	}
	return texts
}

func TestFindsHeaderAndDelimiter(t *testing.T) {
	for _, c := range []struct {
		text                string
		given, delimiter    byte
		header, title       []string
		headerLine, rowLine int64
	}{
		{"Time,a,,\n1", 0, ',', []string{"Time", "a", "", ""}, nil, 1, 2},
		{"Time\r1", 0, ',', []string{"Time"}, nil, 1, 2},
		{"Time;a,b,c\r\n1", 0, ';', []string{"Time", "a,b,c"}, nil, 1, 2},
		{"\"Time\"\t\"a\"\n1", 0, '\t', []string{"Time", "a"}, nil, 1, 2},
		{"Time|a|b;Time\n1", 0, '|', []string{"Time", "a", "b;Time"}, nil, 1, 2},
		{"Time|a|b;Time\n1", ';', ';', []string{"Time|a|b", "Time"}, nil, 1, 2},
		{"sep=:\r\nTime:a\r\n1", 0, ':', []string{"Time", "a"}, nil, 2, 3},
		{"\"sep=;\"\nTime,a\n1", ',', ',', []string{"Time", "a"}, nil, 2, 3},
		{"\n\"Report, 2024\n;;\nby me\n\nTime;a\n1", 0, ';', []string{"Time", "a"}, []string{`"Report, 2024`, "by me"}, 6, 7},
		{"Time,\"a\r\n(m/s)\"\r\n1", 0, ',', []string{"Time", "a\r\n(m/s)"}, nil, 1, 3},
		{strings.Repeat("x\n\n", 99) + "Time\n1", 0, ',', []string{"Time"}, slices.Repeat([]string{"x"}, 99), 199, 200},
	} {
		f, rows, err := readAll(iotest.OneByteReader(strings.NewReader(c.text)), Options{Delimiter: c.given, IsHeader: hasTime})
		require.NoError(t, err, c.text)
		assert.Equal(t, Dialect{Encoding: "utf-8", Delimiter: c.delimiter, HeaderLine: c.headerLine}, f.Dialect, c.text)
		assert.Equal(t, c.header, textsOf(f.Header), c.text)
		assert.Equal(t, c.title, f.Title, c.text)
		assert.Equal(t, []row{sound(c.rowLine, "1")}, rows, c.text)
	}
}

func TestNames(t *testing.T) {
	for _, quoting := range []Quoting{Standard, Backslash} {
		f, rows, err := readAll(strings.NewReader("a, b\t,\" c \", \"d\",\"e\" \x1a"), Options{Quoting: quoting})
		require.NoError(t, err)
		assert.Equal(t, []Name{{"a", false, false}, {"b", false, true}, {" c ", true, false}, {"d", true, true}, {"e", true, true}}, f.Header)
		assert.Empty(t, rows)
	}
}

func TestHeaderBeforeMuchText(t *testing.T) {
	title := `"` + strings.Repeat("é", maxTitleLength)
	body := strings.Repeat("1,"+strings.Repeat("2", 1000)+"\n", 2000)
	f, rows, err := readAll(strings.NewReader(title+"\nTime,a\n"+body), Options{IsHeader: hasTime})
	require.NoError(t, err)
	assert.Equal(t, []string{title[:maxTitleLength-1] + "…"}, f.Title)
	assert.Len(t, rows, 2000)

	f, rows, err = readAll(strings.NewReader("Time,\"a\nb\"\n"+body), Options{IsHeader: hasTime})
	require.NoError(t, err)
	assert.Equal(t, []string{"Time", "a\nb"}, textsOf(f.Header))
	assert.Len(t, rows, 2000)
}

func TestNoHeader(t *testing.T) {
	for text, likely := range map[string][]string{
		"":                                    nil,
		"\n,,\n":                              nil,
		"Report,,,\nwhen,a,b\n2024,on,off\n":  {"when", "a", "b"},
		"when;a\n1;1,5,6\n":                   {"when", "a"},
		"Report\nwhen\t1\t2\n5\t6\t7\n":       {"when", "1", "2"},
		"1,2,3\n4,5,6\n":                      {"1", "2", "3"},
		strings.Repeat("x\n", 100) + "Time\n": {"x"},
	} {
		_, _, err := readAll(strings.NewReader(text), Options{IsHeader: hasTime})
		noHeader, ok := errors.AsType[*NoHeader](err)
		require.True(t, ok, "%q gave %v", text, err)
		assert.Equal(t, likely, textsOf(noHeader.Likely), text)
		assert.Equal(t, likely == nil, len(noHeader.FirstLines) == 0, text)
		requireFault(t, err, fault.BadRows, 0, "in.csv")
	}
}

func TestMalformedHeader(t *testing.T) {
	_, _, err := readAll(strings.NewReader("title\nTime,\"a\n1,2\n"), Options{IsHeader: hasTime})
	requireFault(t, err, fault.BadRows, 2, "never closed")
}

func TestImpossibleDelimiter(t *testing.T) {
	for _, delimiter := range []byte("\"\n\r\\\xa7") {
		_, err := Open("in.csv", strings.NewReader("a"), Options{Delimiter: delimiter, Quoting: Backslash})
		require.Error(t, err)
		assert.Equal(t, fault.BadUsage, fault.Of(err).Code)
	}
}

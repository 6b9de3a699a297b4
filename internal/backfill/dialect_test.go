package backfill

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/partition"
	tt "tsload/internal/tsfile/tsfiletest"
)

func TestAFileAsPeopleSaveItGivesTheSamePoints(t *testing.T) {
	const clean = "Time,Device,speed,note\n1000,root.db.d,1.5,温度\n2000,root.db.d,-20.25,\n"
	const want = "root.db.d.note TEXT 1000=\"温度\"\nroot.db.d.speed DOUBLE 1000=1.5 2000=-20.25"
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	must := func(text string, err error) string {
		require.NoError(t, err)
		return text
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := zipper.Write([]byte(clean))
	require.NoError(t, err)
	require.NoError(t, zipper.Close())
	packer, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	gbk := must(simplifiedchinese.GBK.NewEncoder().String(clean))

	for name, text := range map[string]string{
		"byte order mark": "\uFEFF" + clean,
		"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace(",", "\t"))),
		"CRLF":            replace("\n", "\r\n"),
		"decimal commas":  replace(",", ";", "1.5", "1,5", "20.25", "20,25"),
		"quoted commas":   replace("1.5", `"1,5"`, "-20.25", `"-20,25"`),
		"title":           "Plant 7,,,\nTime,yesterday\n\n" + clean,
		"empty rows":      replace("\n", "\n,,,\n\n"),
		"empty columns":   replace("\n", ",,\n"),
		"spaces":          replace(",", " , "),
		"spaces in rows":  replace("000,", "000, ", "d,", "d, ", "5,", "5, "),
		"letter case":     replace("Time,Device", "TIME,device"),
		"joined":          clean + "\uFEFF" + clean,
		"ISO times":       replace("1000", "1970-01-01 00:00:01Z", "2000", "1970-01-01T08:00:02.000+08:00"),
		"gzip":            zipped.String(),
		"zstd":            string(packer.EncodeAll([]byte(clean), nil)),
		"GBK":             gbk,
	} {
		var flags Flags
		if name == "GBK" {
			flags.Encoding = "gbk"
		}
		got := convert(t, optionsWith(flags), inputAt(t, tt.WriteFile(t, filepath.Join(t.TempDir(), "in"), []byte(text))))[0]
		require.Equal(t, want, got.points(t), name)
		require.Empty(t, got.Warnings, name)
	}
	require.Regexp(t, "line 2: .*--encoding", joined(convertText(t, Flags{}, gbk).Problems))
	require.NotEmpty(t, convertText(t, Flags{}, zipped.String()[:zipped.Len()-9]).Problems)
}

func TestDialects(t *testing.T) {
	const a = "root.db.d.a "
	decimal := func(mark string) Flags { return intoDWith(func(f *Flags) { f.Decimal = mark }) }
	runCases(t, []fileCase{
		{name: "a comma in doubt", flags: intoD, text: "time;a\n1;1,234", problem: `line 2: column "a": "1,234" may have a decimal comma`},
		{name: "settled by the flag", flags: decimal("comma"), text: "time;a\n1;1,234", want: a + "DOUBLE 1=1.234"},
		{name: "settled by another row", flags: intoD, text: "time;a\n1;1,234\n2;0,234", want: a + "DOUBLE 1=1.234 2=0.234"},
		{name: "thousands beside decimal commas", flags: intoD, text: "time;a;b\n1;1.234;1,5", problem: "grouped in thousands"},
		{name: "both marks", flags: intoD, text: "time→a→b\n1→1.5→1,5", problem: "--decimal"},
		{name: "lists beside decimal points", flags: intoD, text: "time,a,b\n1,\"1,5\",1.5", want: a + "TEXT 1=\"1,5\"\nroot.db.d.b DOUBLE 1=1.5", warning: "TEXT"},
		{name: "an unquoted decimal comma", flags: intoD, text: "time,a\n1,1,5", problem: "has 3 cells, and the header 2"},
		{name: "cut off", flags: intoD, text: "time,a,b\n1,1,5\n2,1", problem: "line 3: the row that starts with \"2\" has 2 cells"},
		{name: "cut off in a quote", text: "Time,root.db.d.a\n1,\"abc", problem: "line 2"},

		{name: "export-data", text: `
			Time,root.db.d.a,root.db.d.b
			1,"say "hi"\, or\nnot",5`, want: a + `TEXT 1="say \"hi\", or\nnot"` + "\nroot.db.d.b INT64 1=5"},
		{name: "export-data of a comma in a name", text: "Time,root.db.d.`a\\,b`\n1,5", want: "root.db.d.`a,b` INT64 1=5"},
		{name: "export-data or not", text: "Time,root.db.d.a\n" + `1,"a\,b"`, want: a + `TEXT 1="a,b"`, warning: "--quoting standard"},
		{name: "not, by the flag", flags: Flags{Quoting: "standard"}, text: "Time,root.db.d.a\n" + `1,"C:\new"`, want: a + `TEXT 1="C:\\new"`},
		{name: "not, by another backslash", text: "Time,root.db.d.a\n" + `1,"C:\new\data"`, want: a + `TEXT 1="C:\\new\\data"`},
		{name: "not, by the lack of quotes", text: "Time,root.db.d.a\n" + `1,C:\new`, want: a + `TEXT 1="C:\\new"`},
		{name: "not, by the header", flags: intoD, text: "time,a\n" + `1,"C:\new"`, want: a + `TEXT 1="C:\\new"`},
		{name: "perhaps, as a table", flags: Flags{Table: "t"}, text: "time,a\n" + `1,"C:\new"`, want: `t.a STRING 1="C:\\new"`, warning: "give --quoting iotdb"},
		{name: "surely, as a table", flags: Flags{Table: "t"}, text: "time,a\n" + `1,"a\,b"`, want: `t.a STRING 1="a,b"`, warning: "give --quoting standard"},
		{name: "a text that starts as a path", text: "Time,root.db.d.a\n" + `1,root.x\ny`, want: a + `TEXT 1="root.x\ny"`, warning: "--quoting standard"},
		{name: "doubled quotes", text: "Time,root.db.d.a\n" + `1,"say ""hi"""`, want: a + `TEXT 1="say \"hi\""`},
		{name: "a part out of its export", text: "Time,Device,a(TEXT)\n" + `1,root.db.d,"'-1"`, want: a + `TEXT 1="-1"`, warning: "apostrophe"},
		{name: "an apostrophe of its own", text: "Time,Device,a(TEXT)\n" + `1,root.db.d,"'tis"`, want: a + `TEXT 1="'tis"`},
	})
}

func TestTimes(t *testing.T) {
	const a = "root.db.d.a INT64 "
	in := func(zone, format string) Flags { return Flags{Into: intoD.Into, Timezone: zone, TimeFormat: format} }
	runCases(t, []fileCase{
		{name: "a zone", flags: in("Europe/Berlin", ""), text: "time,a\n2024-01-01 01:00:00.5,1\n2024-07-01T02:00,2\n2024-07-01T00:00:01Z,3", want: a + "1704067200500=1 1719792000000=2 1719792001000=3"},
		{name: "a format", flags: in("UTC", "%d/%m/%Y"), text: "time,a\n02/01/2024,1", want: a + "1704153600000=1"},
		{name: "seconds", flags: in("", "s"), text: "time,a\n1704153600.25,1", want: a + "1704153600250=1"},
		{name: "seconds, unsaid", flags: intoD, text: "time,a\n1704153600,1", want: a + "1704153600=1", warning: "--time-format s"},
		{name: "days, unsaid", flags: intoD, text: "time,a\n20240131,1", want: a + "20240131=1", warning: "--time-format '%Y%m%d'"},
		{name: "the ends of 64 bits", flags: intoD, text: "time,a\n9223372036854775807,1\n0,2\n-9223372036854775808,3\n-1,4", want: a + "-9223372036854775808=3 -1=4 0=2 9223372036854775807=1"},
		{name: "no zone", flags: intoD, text: "time,a\n2024-01-01 00:00,1", problem: "--timezone"},
		{name: "an hour that comes twice", flags: in("Europe/Berlin", ""), text: "time,a\n2024-10-27 02:30,1", problem: `line 2: column "time": "2024-10-27 02:30"`},
		{name: "day or month", flags: in("UTC", ""), text: "time,a\n01/02/2024,1", problem: "--time-format"},
		{name: "finer than the unit", flags: intoD, text: "time,a\n2024-01-01T00:00:00.0001Z,1", problem: "--precision"},
		{name: "none", flags: intoD, text: "time,a\n,1", problem: "the row has no time"},
	})
	o := optionsWith(intoD)
	o.Precision = partition.Nanosecond
	require.Equal(t, a+"5=2 1000000001=1", convert(t, o, write(t, "in.csv", "time,a\n1970-01-01T00:00:01.000000001Z,1\n5,2"))[0].points(t))
}

func TestTheFirstHundredBadCellsAreReported(t *testing.T) {
	var text strings.Builder
	text.WriteString("time,a(INT32),note\n0,1,\"two\nlines\"\n")
	for i := range 500 {
		fmt.Fprintf(&text, "%d,bad%[1]d,\n", i)
	}
	o := optionsWith(intoD)
	o.limits = tinyLimits(64)
	bad := write(t, "bad.csv", text.String())
	got := convert(t, o, bad, write(t, "good.csv", "time,a\n1,2"))
	require.Len(t, got[0].Problems, 101)
	for i, e := range got[0].Problems[:100] {
		require.Equal(t, [4]any{fault.BadRows, bad.Path, int64(i + 4), "a"}, [4]any{e.Code, e.File, e.Line, e.Column})
		require.Equal(t, fmt.Sprintf(`"bad%d" is not an INT32`, i), e.Message)
	}
	require.ErrorContains(t, got[0].Problems[100], "100 bad cells or more, so nothing of it is used")
	require.Nil(t, got[0].Data)
	require.Equal(t, "root.db.d.a INT64 1=2", got[1].points(t))
}

// A manifest and a journal keep this checksum, so a later release must work out the same.
func TestAFileKeepsItsIdentity(t *testing.T) {
	got := convertText(t, Flags{Into: "root.db.{d}", Timezone: "UTC"}, "time,d,a\n1,x,1.5\n")
	require.Equal(t, checksum.Sum("rows-xxh3-128:afd311056b4818af1132b3c640b206ca"), got.Content.Checksum)
}

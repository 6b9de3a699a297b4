package backfill

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/tsfile"
)

func TestATypeComesFromTheValues(t *testing.T) {
	column := func(cells ...string) string {
		text := "time,a\n"
		for i, cell := range cells {
			text += fmt.Sprintf("%d,%s\n", i, cell)
		}
		return text
	}
	const a = "root.db.d.a "
	runCases(t, []fileCase{
		{name: "booleans", flags: intoD, text: column("True", "FALSE"), want: a + "BOOLEAN 0=true 1=false"},
		{name: "integers", flags: intoD, text: column("9007199254740993", "", "-1", "null"), want: a + "INT64 0=9007199254740993 2=-1"},
		{name: "integers and decimals", flags: intoD, text: column("1", "1e3", "NaN", "-0"), want: a + "DOUBLE 0=1.0 1=1000.0 2=NaN 3=-0.0"},
		{name: "leading zeros", flags: intoD, text: column("007", "x"), want: a + `TEXT 0="007" 1="x"`},
		{name: "one leading zero", flags: intoD, text: column("1", "2", "007"), want: a + `TEXT 0="1" 1="2" 2="007"`, warning: `line 4: column "a": it becomes TEXT`},
		{name: "a wide integer and a decimal", flags: intoD, text: column("9007199254740993", "0.5"), want: a + `TEXT 0="9007199254740993" 1="0.5"`, warning: "no one type"},
		{name: "beyond 64 bits", flags: intoD, text: column("12345678901234567890"), want: a + `TEXT 0="12345678901234567890"`},
		{name: "booleans and numbers", flags: intoD, text: column("true", "1", "x"), want: a + `TEXT 0="true" 1="1" 2="x"`},
		{name: "quotes that mark text", flags: intoD, text: column(`"1"`, `"2"`), want: a + `TEXT 0="1" 1="2"`},
		{name: "quotes around everything", flags: intoD, text: `"time","a"` + "\n" + `"0","1"` + "\n" + `"1",""`, want: a + "INT64 0=1"},
		{name: "or around all but nulls", flags: intoD, text: `"time","a"` + "\n" + `"0","1"` + "\n" + `"1",`, want: a + "INT64 0=1"},
		{name: "and around no text", flags: intoD, text: `"time","a(TEXT)"` + "\n" + `"0",""`, want: a + `TEXT 0=""`, warning: "--null ''"},
		{name: "which is no value", flags: intoDWith(func(f *Flags) { f.Nulls = []string{""} }), text: `"time","a"` + "\n" + `"0",""` + "\n" + `"1","x"`, want: a + `TEXT 1="x"`},
		{name: "other keyboards", flags: intoD, text: "time,a（INT32）\n0,−5", want: a + "INT32 0=-5"},
		{name: "empty text and null", flags: intoD, text: column(`""`, "", " x "), want: a + `TEXT 0="" 2=" x "`},
		{name: "NULL in text", flags: intoD, text: column("x", "NULL"), want: a + `TEXT 0="x" 1="NULL"`, warning: "--null"},
		{name: "--null", flags: intoDWith(func(f *Flags) { f.Nulls = []string{"N/A", "-9999"} }), text: column("1", "N/A", "-9999"), want: a + "INT64 0=1"},
		{name: "thousands", flags: intoD, text: column(`"1,234.5"`, "2.5"), problem: "grouped in thousands"},
		{name: "thousands with a type", flags: typed("a=double"), text: column(`"1,234.5"`), want: a + "DOUBLE 0=1234.5"},
		{name: "the flag wins over the header", flags: typed("A=STRING"), text: "time,a(INT32)\n0,1", want: a + `STRING 0="1"`},
		{name: "* loses to the header", flags: typed("*=FLOAT"), text: "time,a(INT32),b\n0,1,2", want: a + "INT32 0=1\nroot.db.d.b FLOAT 0=2.0"},
		{name: "a measurement of every device", flags: Flags{Types: []string{"a=INT32"}}, text: "time,root.db.d.a,root.db.e.a\n0,1,2", want: a + "INT32 0=1\nroot.db.e.a INT32 0=2"},
		{name: "times and bytes", flags: typed("a=TIMESTAMP,b=BLOB"), text: "time,a,b\n0,1970-01-01T00:00:01Z,0x", want: a + "TIMESTAMP 0=1000\nroot.db.d.b BLOB 0=\"\""},
	})
}

func TestTheLastRowOfALongColumnCounts(t *testing.T) {
	var text strings.Builder
	text.WriteString("time,a\n")
	for i := range 2000 {
		fmt.Fprintf(&text, "%d,%[1]d\n", i)
	}
	o := optionsWith(intoD)
	o.limits = tinyLimits(100)
	got := convert(t, o, write(t, "in.csv", text.String()+"2000,0.5\n"))[0]
	require.Regexp(t, `^root.db.d.a DOUBLE 0=0.0 1=1.0 .* 2000=0.5$`, got.points(t))
}

func TestFilesAgreeOnATypeUnlessOneIsBad(t *testing.T) {
	whole, half := write(t, "monday.csv", "time,a\n1,1"), write(t, "tuesday.csv", "time;a\n2;1,5")
	got := convert(t, optionsWith(intoD), whole, half, write(t, "bad.csv", "time,a\nTotal,many"))
	require.Equal(t, "root.db.d.a DOUBLE 1=1.0", got[0].points(t))
	require.Equal(t, "root.db.d.a DOUBLE 2=1.5", got[1].points(t))
	require.NotEmpty(t, got[2].Problems)

	alone := convert(t, optionsWith(intoD), whole)[0]
	require.Equal(t, "root.db.d.a INT64 1=1", alone.points(t))
	require.NotEqual(t, got[0].Content, alone.Content, "they are other points")

	whole.Repeat = got[0].Conversion
	require.Equal(t, got[0].Content, convert(t, optionsWith(Flags{}), whole)[0].Content)
}

// A fakeServer has the aligned device root.db.d, and the table t.
type fakeServer struct {
	types map[string]tsfile.DataType
	err   error
}

func (s fakeServer) Tags(context.Context, string) ([]string, error) { return []string{"line"}, nil }

func (s fakeServer) Lookup(context.Context, bool, []tsfile.DeviceID) (Known, error) {
	return s, s.err
}

func (s fakeServer) IsAligned(id tsfile.DeviceID) (aligned, exists bool) {
	return true, id.String() == "root.db.d"
}

func (s fakeServer) Types(id tsfile.DeviceID) func(string) (tsfile.DataType, bool) {
	return func(measurement string) (tsfile.DataType, bool) {
		t, exists := s.types[id.String()+"."+measurement]
		return t, exists
	}
}

func TestAServerFillsInWhatTheFileLeavesOpen(t *testing.T) {
	o := optionsWith(Flags{})
	o.Server = fakeServer{types: map[string]tsfile.DataType{"root.db.d.a": tsfile.Float, "root.db.d.b": tsfile.Float, "t.l1.a": tsfile.Int32}}
	got := convert(t, o, write(t, "in.csv", "Time,Device,a,b(INT32)\n1,root.db.d,1,2\n1,root.db.e,3,4"))[0]
	require.Equal(t, "root.db.d.a FLOAT 1=1.0\nroot.db.d.b INT32 1=2\nroot.db.e.a INT64 1=3\nroot.db.e.b INT32 1=4", got.points(t))
	for d, err := range got.file.Devices() {
		require.NoError(t, err)
		require.Equal(t, d.ID.String() == "root.db.d", d.Aligned())
	}

	got = convert(t, o, write(t, "in.csv", "Time,Device,a\n1,root.db.d,16777217"))[0]
	require.Contains(t, joined(got.Problems), `"16777217" would be rounded in a FLOAT, which the series is on the server`)

	got = convert(t, o, write(t, "in.csv", "Time,Device,A\n1,root.db.d,1"))[0]
	require.Contains(t, joined(got.Warnings), `column "A": it becomes a new series beside the server's a`)

	o.Flags.Table = "t"
	table := write(t, "in.csv", "time,a,line\n1,5,l1")
	require.Equal(t, "t.l1.a INT32 1=5", convert(t, o, table)[0].points(t))

	gone := errors.New("gone")
	o.Server = fakeServer{err: gone}
	_, err := Convert(t.Context(), []Input{table}, o)
	require.ErrorIs(t, err, gone)
}

func TestAFileIsTheSameOnceTheServerHasItsTypes(t *testing.T) {
	in := write(t, "in.csv", "Time,Device,a,empty\n1,root.db.e,1.5,")
	o := optionsWith(Flags{})
	first := convert(t, o, in)[0]
	o.Server = fakeServer{types: map[string]tsfile.DataType{"root.db.e.a": tsfile.Double, "root.db.e.empty": tsfile.Int32}}
	require.Equal(t, first.Content, convert(t, o, in)[0].Content, "a load would send it again")
}

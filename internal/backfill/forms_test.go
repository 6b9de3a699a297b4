package backfill

import (
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/tsfile"
)

func TestForms(t *testing.T) {
	runCases(t, []fileCase{
		{name: "paths", text: `
			Time,root.db.d.a(FLOAT),root.db.e.a,root.db.d.b (int32)
			2,1.5,,7
			1,,x,`, want: `
			root.db.d.a FLOAT 2=1.5
			root.db.d.b INT32 2=7
			root.db.e.a TEXT 1="x"`},
		{name: "devices", text: `
			Time,Device,a(DOUBLE),b
			1,root.db.e,1,true
			1,root.db.d,2,
			2, root.db.` + "`d`" + ` ,3,`, want: `
			root.db.d.a DOUBLE 1=2.0 2=3.0
			root.db.e.a DOUBLE 1=1.0
			root.db.e.b BOOLEAN 1=true`},
		{name: "names that need backquotes", text: `
			TIME,DEVICE,Temp (°C),1,a.b
			1,Root.db.my pump,1,2,3`,
			want: "root.db.`my pump`.`1` INT64 1=2\nroot.db.`my pump`.`Temp (°C)` INT64 1=1\nroot.db.`my pump`.`a.b` INT64 1=3"},
		{name: "into a template", flags: Flags{Into: "root.db.{Tag}.m{n}", TimeColumn: "at"}, text: `
			n,tag,at,value
			1,FIC.101,5,1.5
			2,plain,5,2.5`,
			want: "root.db.`FIC.101`.m1.value DOUBLE 5=1.5\nroot.db.plain.m2.value DOUBLE 5=2.5"},
		{name: "into a column of paths", flags: Flags{Into: "{path}"}, text: "time,path,v\n1,root.a.b.c,2", want: "root.a.b.c.v INT64 1=2"},
		{name: "table", flags: Flags{Table: "Sensors", Tags: []string{"line", "machine"}}, text: `
			Machine,Line,Timestamp,Speed,State
			007,,1,5,on
			"",l1,1,6,
			,l1,1,7,`, want: `
			sensors.\N.007.speed INT64 1=5
			sensors.\N.007.state STRING 1="on"
			sensors.l1..speed INT64 1=6
			sensors.l1.speed INT64 1=7`},
		{name: "cat", text: `
			device,measurement,type,time,value
			root.db.d,a,TEXT,1,"'=1+1"
			root.db.d,b,DATE,1,5
			root.db.d,b,DATE,2,
			t.\N.x\.y,a,BLOB,3,0x00ff`, want: `
			root.db.d.a TEXT 1="=1+1"
			root.db.d.b DATE 1=5
			t.\N.x\.y.a BLOB 3="\x00\xff"`, warning: "are called tag1, tag2"},
		{name: "cat --raw", text: `
			device,measurement,type,time,value
			root.db.d,a,TEXT,1,"'=1"
			root.db.d,a,TEXT,2,"=1"`, want: `root.db.d.a TEXT 1="'=1" 2="=1"`},
		{name: "cat as NDJSON", text: `
			{"device":"root.db.d","measurement":"a","type":"INT64","time":1,"value":9007199254740993}
			{"device":"root.db.d","measurement":"b","type":"TEXT","time":1,"value_base64":"/w=="}
			{"device":"root.db.d","measurement":"b","type":"TEXT","time":2,"value":""}
			{"device":"root.db.d","measurement":"b","type":"TEXT","time":3,"value":null}
			{"device":"root.db.d","measurement":"c","type":"FLOAT","time":1,"value":"NaN"}`, want: `
			root.db.d.a INT64 1=9007199254740993
			root.db.d.b TEXT 1="\xff" 2=""
			root.db.d.c FLOAT 1=NaN`},
		{name: "the index of pandas", flags: intoD, text: ",time,a\n0,5,1\n1,6,2", want: "root.db.d.a INT64 5=1 6=2"},
		{name: "which a type keeps", flags: typed("index=INT32"), text: ",time,a\n7,5,", want: "root.db.d.index INT32 5=7"},
		{name: "an index of times", flags: intoDWith(func(f *Flags) { f.TimeColumn = "index" }), text: ",a\n5,1", want: "root.db.d.a INT64 5=1"},
		{name: "remarks beside paths", text: "Time,root.db.d.a,Remarks\n1,2,ok", want: "root.db.d.a INT64 1=2", warning: `column "Remarks": it is left out`},
		{name: "twins", flags: Flags{Table: "t", Tags: []string{"id"}}, text: "time,id,a\n1,Press ,2\n1,press,3", want: "t.Press .a INT64 1=2\nt.press.a INT64 1=3", warning: "nearly the same"},
		{name: "skipped", flags: typed("b=skip"), text: "time,a,b\n1,2,3", want: "root.db.d.a INT64 1=2"},
		{name: "all others skipped", flags: typed("*=SKIP,b=INT32"), text: "time,a(FLOAT),b\n1,2,3", want: "root.db.d.b INT32 1=3"},
		{name: "only a header", flags: intoD, text: "time,a\n", warning: "has no values"},
		{name: "the last row wins, but not with a null", flags: intoD, text: "time,a,b\n1,1,1\n0,0,0\n1,2,", warning: "drops 1 of them", want: `
			root.db.d.a INT64 0=0 1=2
			root.db.d.b INT64 0=0 1=1`},

		{name: "empty", text: "", problem: "empty"},
		{name: "no time", text: "when,a\n1,2", problem: `the header seems to be "when", "a"; name the column of times with --time-column`},
		{name: "no header", flags: intoD, text: "1,2\n3,4", problem: "--time-column"},
		{name: "no destination", text: "time,a\n1,2", problem: "give --table NAME with --tags"},
		{name: "no such tag", flags: Flags{Table: "t", Tags: []string{"lien"}}, text: "time,line,a\n1,2,3", problem: `no column "lien"`},
		{name: "no field", flags: Flags{Table: "t", Tags: []string{"line"}}, text: "time,line\n1,2", problem: "no column is left"},
		{name: "one name twice", flags: Flags{Table: "t"}, text: "time,a,A\n1,2,3", problem: `column "A": it would be the same series as the column "a"`},
		{name: "a field named time", flags: Flags{Table: "t", TimeColumn: "ts"}, text: "ts,Time\n1,2", problem: "keeps this name"},
		{name: "a name that is no path", text: "Time,root.db.d.a,rot.db.d.b\n1,2,3", problem: `column "rot.db.d.b": other columns are paths`},
		{name: "paths and --into", flags: intoD, text: "Time,root.db.d.a\n1,2", problem: "names its own devices"},
		{name: "a device that is no path", text: "Time,Device,a\n1,pump,2", problem: `line 2: column "Device": "pump" is not a path`},
		{name: "an index that says something", flags: intoD, text: ",time,a\npump,5,1", problem: "does not just number the rows"},
		{name: "values with no name", flags: intoD, text: "time,,a\n5,1,2", problem: "column 2 has values"},
		{name: "a row above the header", flags: intoD, text: "1,2\ntime,a\n3,4", problem: "line 2: above this header is what looks like a row"},
		{name: "cat of two types", text: "device,measurement,type,time,value\nroot.a.b,s,INT32,1,1\nroot.a.b,s,INT64,2,1", problem: "INT64 here, and INT32"},
		{name: "other JSON", text: `{"device":"d"}`, problem: "line 1: "},
	})
}

func TestATableHasItsSchemaAndItsRowsOfNulls(t *testing.T) {
	got := convertText(t, Flags{Table: "t", Tags: []string{"b", "a"}}, "time,a,b,typed(FLOAT),empty,n\n1,x,y,,,\n2,x,y,,,5")
	var columns []string
	for _, c := range got.file.Schema("t").Columns {
		columns = append(columns, c.Name+" "+c.Type.String()+" "+c.Category.String())
	}
	require.Equal(t, []string{"b STRING TAG", "a STRING TAG", "typed FLOAT FIELD", "n INT64 FIELD"}, columns)
	d, err := got.file.Device(got.file.DeviceIDs()[0])
	require.NoError(t, err)
	require.Equal(t, tsfile.Extent{Points: 1, Rows: 2, MinTime: 1, MaxTime: 2}, d.Extent())
}

func TestWrongFlagsAreUsageErrors(t *testing.T) {
	for _, flags := range []Flags{
		{Table: "t", Into: "root.a.b"}, {Table: "db.t"}, {Table: "t", Aligned: true}, {Into: "root.a.b", Tags: []string{"x"}}, {Tags: []string{"a", "A"}},
		{Into: "plant.press"}, {Into: "root"}, {Into: "root.a.{"}, {Into: "root.a.*"}, {Into: "root..a"},
		{Types: []string{"a"}}, {Types: []string{"a=INT"}}, {Types: []string{"a=INT32", "a=INT64"}},
		{Decimal: "dot"}, {Quoting: "none"}, {Encoding: "klingon"}, {Timezone: "Mars/Olympus"}, {TimeFormat: "%H"},
	} {
		err := Check(flags)
		require.Error(t, err, flags)
		require.Equal(t, fault.BadUsage, fault.Of(err).Code, err)
	}
	_, err := Convert(t.Context(), []Input{write(t, "in.csv", "time,speed\n1,2")}, optionsWith(typed("sped=FLOAT")))
	require.ErrorContains(t, err, `--type names the column "sped", which no file has`)
}

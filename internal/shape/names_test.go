package shape

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/partition"
	"tsload/internal/timerange"
	"tsload/internal/tsfile/tsfiletest"
)

func newShape(t *testing.T, spec Spec) *Shape {
	s, err := New(spec, partition.Millisecond)
	require.NoError(t, err)
	return s
}

func renaming(rules ...string) Spec { return Spec{Renames: rules} }

func toTables(rules ...string) Spec { return Spec{ToTables: rules} }

func TestTreeSeriesGetTheirNewNames(t *testing.T) {
	for _, c := range []struct {
		spec                      Spec
		device, measurement, want string
	}{
		{renaming("root.plant=root.north"), "root.plant.l1.d", "s", "root.north.l1.d.s"},
		{renaming("root.plant=root.north"), "root.plant2.d", "s", "root.plant2.d.s"},
		{renaming(" root.plant = root.site.north "), "root.plant", "s", "root.site.north.s"},
		{renaming("root=root.north"), "root.plant.d", "s", "root.north.plant.d.s"},
		{renaming("root.a=root.b", "root.b=root.a"), "root.a.d", "s", "root.b.d.s"},
		{renaming("root.a=root.b", "root.a.d=root.c.e"), "root.a.d", "s", "root.c.e.s"},
		{renaming("root.a=root.b", "root.a.d.s=root.a.d.t"), "root.a.d", "s", "root.a.d.t"},
		{renaming("root.a=root.b", "root.a.d.s=root.a.d.t"), "root.a.d", "u", "root.b.d.u"},
		{renaming("root.`a.b`=root.plant-2"), "root.`a.b`.d", "s", "root.`plant-2`.d.s"},
		{renaming("root.`a=b`=root.`c`"), "root.`a=b`.d", "s", "root.c.d.s"},
		{renaming("root.sg.`a-b`=root.sg.ab"), "root.sg.a-b", "s", "root.sg.ab.s"},
		{renaming("root.Plant=root.north"), "root.plant.d", "s", "root.plant.d.s"},

		{Spec{QuoteNames: true}, "root.sg.a-b.007", "x:y", "root.sg.`a-b`.`007`.`x:y`"},
		{Spec{QuoteNames: true}, "root.sg.`a.b`.温度", "s1", "root.sg.`a.b`.温度.s1"},
		{Spec{QuoteNames: true}, `root.sg."a.b".d`, `"c.d"`, "root.sg.`\"a.b\"`.d.`\"c.d\"`"},
		{Spec{QuoteNames: true}, "root.sg.a`b.d", "s", "root.sg.`a``b`.d.s"},

		{toTables("root.plant.{line}.{machine}=Sensors"), "root.plant.L1.`7`", "`Temp.C`", "sensors.L1.7.temp.c"},
		{toTables("root.plant.{line}=db.t"), "root.plant.l1", "s", "db.t.l1.s"},
		{toTables("root.a.{line}.{machine}=t", "root.b.{machine}=t"), "root.b.m", "s", `t.\N.m.s`},
		{toTables("root.plant.d=t"), "root.plant.d", "s", "t.s"},
		{Spec{Renames: []string{"root.a=root.b"}, ToTables: []string{"root.b.{d}=t"}}, "root.a.x", "s", "t.x.s"},
	} {
		route := newShape(t, c.spec).Route(TreeDevice(c.device))
		got, err := route.Series(c.measurement)
		require.NoError(t, err, c.spec)
		assert.Equal(t, c.want, got.String(), c.spec)
	}
}

func TestTablesAndDatabasesGetTheirNewNames(t *testing.T) {
	for _, c := range []struct{ rule, database, want string }{
		{"plant=north", "plant", "north.sensors.a"},
		{"Sensors=Meters", "plant", "plant.meters.a"},
		{"plant.*=north.*", "plant", "north.sensors.a"},
		{"sensors.*=meters.*", "plant", "plant.sensors.a"},
		{"plant.sensors=plant.meters", "plant", "plant.meters.a"},
		{"plant.sensors=meters", "plant", "plant.meters.a"},
		{"plant.sensors=meters", "other", "other.sensors.a"},
		{"plant.sensors=meters", "", "meters.a"},
		{"*.sensors=*.meters", "other", "other.meters.a"},
	} {
		route := newShape(t, renaming(c.rule)).Route(Device{Table: true, Database: c.database, ID: tsfiletest.Device("sensors", "a")})
		assert.Equal(t, c.want, route.To.String(), c)
	}
	assert.Equal(t, "root.a.north", newShape(t, renaming("root.site=root.a")).Database("root.site.north"))
	assert.Equal(t, "root.site", newShape(t, renaming("root.site.d=root.a.d")).Database("root.site"))
	assert.Equal(t, "db", newShape(t, toTables("root.a.{d}=db.t")).Database("root.a"))
	assert.Empty(t, newShape(t, toTables("root.a.{d}=t")).Database("root.a"))
}

func TestSeriesThatCannotHaveANewNameAreRefused(t *testing.T) {
	for _, c := range []struct {
		spec                Spec
		measurement, reason string
	}{
		{renaming("root.a.d=root"), "s", "with no device"},
		{renaming("root.a.d.s=root"), "s", "with no device"},
		{toTables("root.a.{x}.{y}=t"), "s", "no pattern of --to-table matches root.a.d"},
		{toTables("root.a.{line}=t"), "Line", `two columns called "line"`},
		{toTables("root.a.{line}=t"), "`Time`", `two columns called "time"`},
	} {
		route := newShape(t, c.spec).Route(TreeDevice("root.a.d"))
		_, err := route.Series(c.measurement)
		assert.ErrorContains(t, err, c.reason, c.spec)
	}
}

func TestBadFlagsSayWhatIsWrong(t *testing.T) {
	for reason, specs := range map[string][]Spec{
		"write OLD=NEW":             {renaming("root.a"), renaming("root.a="), renaming("a=b=c"), renaming("root.`a=root.b")},
		"use --to-table":            {renaming("root.a=sensors"), renaming("sensors=root.a")},
		"without wildcards":         {renaming("root.a.**=root.b.**"), renaming("root.*=root.b")},
		"a node is empty":           {renaming("root.a.=root.b"), renaming("root.a=root..b")},
		"renames the same path":     {renaming("root.a=root.b", "root.`a`=root.c")},
		"renames the same name":     {renaming("a=b", "A=c"), renaming("a.*=b.*", "a=c")},
		"cannot leave its database": {renaming("a.t=b.t")},
		"write a path from root on": {renaming("plant.l1.d=north.l1.d"), renaming("a=b.c")},
		"write PATTERN=TABLE":       {toTables("root.a.{d}"), toTables("a.{d}=t"), toTables("root.{d}=a.b.c")},
		"a tag in braces":           {toTables("root.a.*=t"), toTables("root.a.d{n}=t"), toTables("root.a.{}=t")},
		`the tag "d" twice`:         {toTables("root.{d}.{D}=t")},
		"cannot be called time":     {toTables("root.a.{time}=t")},
		"into one database":         {toTables("root.a.{d}=x.t", "root.b.{d}=y.t"), toTables("root.a.{d}=t", "root.b.{d}=y.t")},
		"cannot be the name":        {toTables("root.a.{d}=root"), renaming("a=*")},
		"cannot hold tables":        {{ToTables: []string{"root.a.{d}=t"}, FormatVersion: 3}},
		"later than --from":         {{From: "5", Until: "5"}},
		"not UTF-8":                 {renaming("root.\xff=root.b")},
	} {
		for _, spec := range specs {
			_, err := New(spec, partition.Millisecond)
			assert.ErrorContains(t, err, reason, spec)
		}
	}
}

func TestDatesAreInTheUnitOfTheSources(t *testing.T) {
	s := newShape(t, Spec{From: "1970-01-02", Until: "86400000001", SourcePrecision: partition.Microsecond}).To(partition.Nanosecond)
	assert.Equal(t, timerange.Of(86_400_000_000, 86_400_000_000), s.Times)
}

func TestOnlyAnOrderThatMattersMakesAnotherShape(t *testing.T) {
	assert.True(t, renaming("a=b", "c=d").Equal(renaming("c=d", "a=b")))
	assert.False(t, toTables("root.{a}=t", "root.{b}=u").Equal(toTables("root.{b}=u", "root.{a}=t")))
	// Load state is found by the key, so it must never change.
	assert.EqualValues(t, "xxh3-128:156b8adff46b1cee3b49acd1b2ce0b6b", renaming("root.plant=root.north").Key())
}

func TestRescalingIsExactToTheLastTime(t *testing.T) {
	const last = math.MaxInt64 / 1_000_000
	for _, c := range []struct {
		from, to   partition.Precision
		time, want int64
		fits       bool
	}{
		{"ms", "ns", last, last * 1_000_000, true}, {"ms", "ns", -last, -last * 1_000_000, true},
		{"ms", "ns", last + 1, 0, false}, {"ms", "ns", -last - 1, 0, false},
		{"ns", "us", -7000, -7, true}, {"ns", "us", -7001, 0, false}, {"us", "us", 1, 1, true},
	} {
		times := []int64{c.time}
		_, fits := newScale(c.from, c.to).apply(times)
		require.Equal(t, c.fits, fits, c)
		if fits {
			assert.Equal(t, c.want, times[0], c)
		}
	}
}

func FuzzRules(f *testing.F) {
	f.Add("root.a.`b.c`=root.d", "root.{x}.\"q.r\"=db.t", "root.a.`b.c`.e", "s")
	f.Add("a.b=c", "root.{x}=t", "root.a", "`time`")
	f.Fuzz(func(t *testing.T, rename, toTable, device, measurement string) {
		for _, spec := range []Spec{renaming(rename), toTables(toTable), {Renames: []string{rename}, ToTables: []string{toTable}, QuoteNames: true}} {
			s, err := New(spec, partition.Millisecond)
			if err != nil {
				continue
			}
			route := s.Route(TreeDevice(device))
			name, err := route.Series(measurement)
			if err == nil {
				require.Contains(t, route.destinations(), name.Device)
			}
		}
	})
}

package schema

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/partition"
	"tsload/internal/shape"
	"tsload/internal/tsfile"
)

// plant has two lines with series of their own, meters with a template, and two tables.
func plant() *Schema {
	s := newSchema()
	s.Databases = []Database{{Name: "root.other"}, {Name: "root.plant", DataRegions: 2}, {Name: "fleet"}}
	s.Templates["meter"] = &Template{Name: "meter", Aligned: new(true), SetOn: []string{"root.plant.meters"}, Series: map[string]Series{
		"volts": {Type: tsfile.Float}, "amps": {Type: tsfile.Float},
	}}
	for _, d := range []*Device{
		{Path: "root.other.d", Series: map[string]Series{"speed": {Type: tsfile.Int32}}},
		{Path: "root.plant.l1.press", Series: map[string]Series{"speed": {Type: tsfile.Double, Alias: "v", Tags: map[string]string{"unit": "rpm"}}}},
		{Path: "root.plant.l2.press", Aligned: true, Series: map[string]Series{"speed": {Type: tsfile.Double}, "Heat": {Type: tsfile.Int32}}},
		{Path: "root.plant.meters.m1", Aligned: true, Template: "meter"},
		{Path: "root.plant.meters.m2", Aligned: true, Template: "meter"},
	} {
		s.Devices[d.Path] = d
	}
	s.TTLs = map[string]TTL{"root.plant.**": 1000, "root.plant.l2.**": 2000}
	for name, field := range map[string]string{"trucks": "load", "vans": "fuel"} {
		s.Tables["fleet."+name] = &Table{
			Database: "fleet", Name: name, TTL: new(Forever),
			Columns: []Column{{Name: "plate", Type: tsfile.String, Category: tsfile.Tag}, {Name: "model", Type: tsfile.String, Category: tsfile.Attribute}, {Name: field, Type: tsfile.Double, Category: tsfile.Field}},
			Devices: []TableDevice{{"plate": name + "1", "model": "a"}, {"plate": name + "2", "model": "b"}},
		}
	}
	return s
}

// outline has a line for each thing in a schema.
func outline(s *Schema) (lines []string) {
	add := func(format string, args ...any) {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf(format, args...)))
	}
	for _, d := range s.Databases {
		add("database %s %d", d.Name, d.DataRegions)
	}
	for _, t := range s.Templates {
		add("template %s %v on %v", t.Name, sortedKeys(t.Series), t.SetOn)
	}
	for _, d := range s.Devices {
		add("device %s %v %s", d.Path, sortedKeys(s.SeriesOf(d.Path)), d.Template)
		for name, series := range d.Series {
			if series.Alias != "" {
				add("alias %s.%s %s %v", d.Path, name, series.Alias, series.Tags)
			}
		}
	}
	for pattern, ttl := range s.TTLs {
		add("ttl %s %v", pattern, ttl)
	}
	for name, t := range s.Tables {
		var plates []string
		for _, d := range t.Devices {
			plates = append(plates, d["plate"])
		}
		add("table %s %v %v %v %v", name, t.Names(tsfile.Tag), t.Names(tsfile.Field), t.TTL, plates)
	}
	for _, o := range s.NotCarried {
		add("omitted %s %v", o.Kind, o.Names)
	}
	slices.Sort(lines)
	return lines
}

func reshapedPlant(t *testing.T, spec shape.Spec, tableDatabase string) (*Schema, error) {
	to, err := shape.New(spec, partition.Millisecond)
	require.NoError(t, err)
	old := plant()
	reshaped, err := old.Reshaped(to, tableDatabase)
	require.Equal(t, plant(), old, "each destination reshapes the same schema")
	return reshaped, err
}

func TestSchemaFollowsTheShape(t *testing.T) {
	for name, c := range map[string]struct {
		spec shape.Spec
		want string
	}{
		"renamed databases and table": {shape.Spec{Renames: []string{"root.plant=root.site.north", "fleet=cars", "vans=buses"}}, `
			alias root.site.north.l1.press.speed v map[unit:rpm]
			database cars 0
			database root.other 0
			database root.site.north 2
			device root.other.d [speed]
			device root.site.north.l1.press [speed]
			device root.site.north.l2.press [Heat speed]
			device root.site.north.meters.m1 [amps volts] meter
			device root.site.north.meters.m2 [amps volts] meter
			table cars.buses [plate] [fuel] INF [vans1 vans2]
			table cars.trucks [plate] [load] INF [trucks1 trucks2]
			template meter [amps volts] on [root.site.north.meters]
			ttl root.site.north.** 1000
			ttl root.site.north.l2.** 2000`},
		"one series of a template": {shape.Spec{Devices: []string{"root.plant.meters.m1"}, Measurements: []string{"volts"}}, `
			database root.plant 2
			device root.plant.meters.m1 [volts] meter
			template meter [volts] on [root.plant.meters]
			ttl root.plant.** 1000`},
		"one device of a table": {shape.Spec{Devices: []string{"vans.*2"}}, `
			database fleet 0
			table fleet.vans [plate] [fuel] INF [vans2]`},
		"one field": {shape.Spec{Measurements: []string{"load"}}, `
			database fleet 0
			table fleet.trucks [plate] [load] INF [trucks1 trucks2]`},
		"devices leave their rules, and come under others": {shape.Spec{
			Devices: []string{"root.plant.l*.*", "root.other.d"}, Renames: []string{"root.plant.l1=root.east.l1", "root.other=root.plant.annex"},
		}, `
			alias root.east.l1.press.speed v map[unit:rpm]
			database root.east 0
			database root.plant 2
			device root.east.l1.press [speed]
			device root.plant.annex.d [speed]
			device root.plant.l2.press [Heat speed]
			omitted nested databases [root.plant.annex]
			ttl root.east.l1.** 1000
			ttl root.plant.annex.** INF
			ttl root.plant.l2.** 2000`},
		"a device leaves its template": {shape.Spec{Devices: []string{"root.plant.meters.*"}, Renames: []string{"root.plant.meters.m2=root.plant.l2.m"}}, `
			database root.plant 2
			device root.plant.l2.m [amps volts]
			device root.plant.meters.m1 [amps volts] meter
			omitted templates under new names [root.plant.l2.m]
			template meter [amps volts] on [root.plant.meters]
			ttl root.plant.** 1000
			ttl root.plant.l2.m 1000`},
		"a series of a template is renamed": {shape.Spec{Devices: []string{"root.plant.meters.*"}, Renames: []string{"root.plant.meters.m2.amps=root.plant.meters.m2.a"}}, `
			database root.plant 2
			device root.plant.meters.m1 [amps volts]
			device root.plant.meters.m2 [a volts]
			omitted templates under new names [meter on root.plant.meters root.plant.meters.m1 root.plant.meters.m2]
			ttl root.plant.** 1000`},
		"two tables become one": {shape.Spec{Devices: []string{"trucks.*", "vans.*"}, Renames: []string{"vans=trucks"}}, `
			database fleet 0
			table fleet.trucks [plate] [load fuel] INF [trucks1 trucks2 vans1 vans2]`},
		"the tree becomes tables": {shape.Spec{
			Devices: []string{"root.plant.**"}, ToTables: []string{"root.plant.meters.{id}=meters", "root.plant.{line}.{machine}=sensors"},
		}, `
			database site 0
			omitted joined TTLs [site.sensors]
			omitted labels of fields [root.plant.l1.press.speed]
			omitted templates of table devices [meter]
			table site.meters [id] [amps volts] 1000 []
			table site.sensors [line machine] [speed heat] 2000 []`},
	} {
		t.Run(name, func(t *testing.T) {
			reshaped, err := reshapedPlant(t, c.spec, "Site")
			require.NoError(t, err)
			require.Equal(t, strings.Split(strings.TrimSpace(c.want), "\n\t\t\t"), outline(reshaped))
		})
	}
}

func TestSchemaThatDoesNotFitItsShapeIsRefused(t *testing.T) {
	renames := func(rules ...string) shape.Spec { return shape.Spec{Renames: rules} }
	for refusal, spec := range map[string]shape.Spec{
		"both root.other.d.speed and root.plant.l1.press.speed":      renames("root.other.d=root.plant.l1.press"),
		"both root.other.d.speed and the alias of root.plant.l1":     renames("root.other.d.speed=root.plant.l1.press.v"),
		"root.other.d is not aligned and root.plant.meters.m1 is":    renames("root.other.d=root.plant.meters.m1"),
		"would get this name, and root.other.d lie at or below it":   renames("root.other=root.plant.l2.press.speed"),
		"no pattern of --to-table matches root.other.d":              {ToTables: []string{"root.plant.{a}.{b}=t"}},
		"a DOUBLE FIELD from root.plant.l1.press.speed, and a INT32": {ToTables: []string{"root.other.{a}=t", "root.plant.{a}.{b}=t"}},
		"root.other.d.speed has other tags":                          {ToTables: []string{"root.other.{a}=trucks"}},
	} {
		_, err := reshapedPlant(t, spec, "fleet")
		require.ErrorContains(t, err, refusal)
		require.Equal(t, fault.Shape, fault.Of(err).Code)
	}
	_, err := reshapedPlant(t, shape.Spec{ToTables: []string{"root.other.{a}=t"}}, "")
	require.ErrorContains(t, err, "end the URL with /DATABASE")
}

package history

import (
	"fmt"
	"slices"
	"strings"

	"tsload/internal/iotdb"
	"tsload/internal/treepath"
)

// Both lists have "aux", so that a path can be a series at one time and a device at another.
var (
	// devicePaths are below a database. The empty one makes the database itself a device.
	devicePaths = []string{
		"", ".d", ".d.aux", ".d.e.f.g", ".d1", ".line.d", ".line.`7`", ".line_2.d", ".`a.b`", ".`a,b`.d", ".锅炉", ".`it's`.`select`",
	}
	seriesNames = []string{"s", "s1", "S1", "aux", "`42`", "`x.y`", "`a``b`", "温度", "`from`", "`two words`", "`\"q\"`"}
)

const maxDevices = 6

// A device is one of the tree model. It lasts as long as it has series.
type device struct {
	database, path string
	aligned        bool
	series         []Column
	// usesTemplate means that its series cannot be changed one by one.
	usesTemplate bool
	needsTrace   bool
}

func (d *device) rows(series []Column) Rows {
	return Rows{Device: d.path, Aligned: d.aligned, Columns: slices.Clone(series)}
}

func (g *generator) treeActions() []action {
	return []action{
		{40, g.insertIntoDevice},
		{7, g.createDevice},
		{3, g.addSeries},
		{3, g.insertNewSeries},
		{3, g.describeSeries},
		{3, g.retypeSeries},
		{9, g.deletePoints},
		{4, g.dropSeries},
		{2, g.dropDevice},
		{1, g.dropTreeDatabase},
		{2, g.useTemplate},
		{1, g.setTreeTTL},
	}
}

// treeDatabase returns a database, which it creates if need be.
func (g *generator) treeDatabase() string {
	pattern := pick(g, []string{"root.plant%d", "root.plant%d", "root.site%d.north", "root.site%d.south", "root.工厂%d"})
	database := fmt.Sprintf(pattern, g.seed)
	if !slices.Contains(g.treeDatabases, database) {
		g.treeDatabases = append(g.treeDatabases, database)
		settings := pick(g, []string{"", "", " with data_region_group_num=2"})
		g.add(CreateDatabase, iotdb.Tree, "create database %s%s", database, settings)
	}
	return database
}

func (g *generator) dropTreeDatabase() {
	database := pick(g, g.treeDatabases)
	if database == "" {
		return
	}
	g.add(DropDatabase, iotdb.Tree, "delete database %s", database)
	g.treeDatabases = without(g.treeDatabases, database)
	g.devices = filter(g.devices, func(d *device) bool { return d.database != database })
}

// plainDevice returns a device that has no template, or nil.
func (g *generator) plainDevice() *device {
	return pick(g, filter(g.devices, func(d *device) bool { return !d.usesTemplate }))
}

func (g *generator) isDevice(path string) bool {
	return slices.ContainsFunc(g.devices, func(d *device) bool { return d.path == path })
}

func (g *generator) isSeries(path string) bool {
	parent, name := treepath.Cut(path)
	return slices.ContainsFunc(g.devices, func(d *device) bool {
		return d.path == parent && slices.ContainsFunc(d.series, func(s Column) bool { return s.Name == name })
	})
}

func (g *generator) createDevice() {
	if len(g.devices) >= maxDevices {
		return
	}
	database := g.treeDatabase()
	g.createDeviceAt(database, database+pick(g, devicePaths))
}

func (g *generator) createDeviceAt(database, path string) {
	// 2.0.1-beta fails an insert into a database that is itself a device, if a template is set within it.
	if g.isDevice(path) || g.isSeries(path) || path == database && g.hasTemplate {
		return
	}
	g.addDevice(&device{database: database, path: path, aligned: g.oneIn(2)})
}

// addDevice gives a new device some series and rows.
func (g *generator) addDevice(d *device) {
	g.devices = append(g.devices, d)
	for range 1 + g.random.IntN(5) {
		g.createSeries(d, g.unusedSeriesName(d))
	}
	g.insertSome(InsertRows, d.rows(d.series))
}

// unusedSeriesName returns "" if there is none.
func (g *generator) unusedSeriesName(d *device) string {
	names := filter(seriesNames, func(name string) bool { return !g.isDevice(d.path + "." + name) })
	return g.unusedName(names, d.series)
}

func (g *generator) createSeries(d *device, name string) {
	if name == "" {
		return
	}
	series := Column{Name: name, Type: pick(g, dataTypes), Category: Field}
	definition := series.Type.String()
	if g.oneIn(2) {
		encoding := pick(g, encodings(series.Type))
		series.mayRound = encoding == "RLE" || encoding == "TS_2DIFF"
		definition += fmt.Sprintf(" encoding=%s compressor=%s", encoding, pick(g, compressors))
	}
	d.series = append(d.series, series)
	g.declareSeries(d, name, definition)
}

func (g *generator) declareSeries(d *device, name, definition string) {
	if d.aligned {
		g.add(CreateSeries, iotdb.Tree, "create aligned timeseries %s(%s %s)", d.path, name, definition)
	} else {
		g.add(CreateSeries, iotdb.Tree, "create timeseries %s.%s %s", d.path, name, definition)
	}
}

// addSeries creates a series, which stays empty unless an insert happens to choose it.
func (g *generator) addSeries() {
	if d := g.plainDevice(); d != nil {
		g.createSeries(d, g.unusedSeriesName(d))
	}
}

// insertNewSeries has the server create a series for an insert.
func (g *generator) insertNewSeries() {
	d := g.plainDevice()
	if d == nil {
		return
	}
	series := Column{Name: g.unusedSeriesName(d), Type: pick(g, inferredTypes), Category: Field}
	if series.Name == "" {
		return
	}
	d.series = append(d.series, series)
	g.insert(InsertRow, g.fullRow(d.rows([]Column{series})))
}

func (g *generator) insertIntoDevice() {
	if d := pick(g, g.devices); d != nil {
		form := pick(g, []Kind{InsertRow, InsertRows, InsertRecords, InsertTablet})
		g.insertSome(form, d.rows(some(g, d.series)))
	}
}

func (g *generator) describeSeries() {
	d := g.plainDevice()
	if d == nil {
		return
	}
	path := d.path + "." + pick(g, d.series).Name
	alias := fmt.Sprintf(pick(g, []string{"alias%d", "`别名 %d`"}), g.random.Uint32())
	clause := pick(g, []string{
		fmt.Sprintf("alias=%s", alias),
		fmt.Sprintf("tags('unit'=%s, 'a b'=%s)", g.text(), g.text()),
		fmt.Sprintf("alias=%s tags('unit'=%s) attributes('note'=%s)", alias, g.text(), g.text()),
	})
	g.add(DescribeSeries, iotdb.Tree, "alter timeseries %s upsert %s", path, clause)
}

func (g *generator) retypeSeries() {
	d := g.plainDevice()
	if d == nil || !g.mayAlterType() {
		return
	}
	if series, ok := g.widen(d.series); ok {
		g.add(RetypeSeries, iotdb.Tree, "alter timeseries %s.%s set data type %s", d.path, series.Name, series.Type)
		d.needsTrace = true
	}
}

func (g *generator) deletePoints() {
	d := pick(g, g.devices)
	if d == nil {
		return
	}
	pattern := g.pattern(d)
	condition := " where " + g.timeCondition()
	if g.oneIn(10) {
		condition = ""
	}
	g.deletePointsOf(d, pattern, condition)
}

// pattern returns a path for a deletion, which is likely to match series of the device.
func (g *generator) pattern(d *device) string {
	name := pick(g, d.series).Name
	partial := "s*"
	if !g.features.PartialWildcards {
		partial = "s"
	}
	return pick(g, []string{
		d.path + "." + name, d.path + "." + name, d.path + ".*", d.path + ".**", d.path + "." + partial,
		d.database + ".**." + name, d.database + ".*.*",
	})
}

func (g *generator) deletePointsOf(d *device, pattern, condition string) {
	// When 2.0 flushes an aligned device some of whose rows were deleted in memory, it moves values to later rows.
	if strings.HasSuffix(pattern, "*") && !g.features.DeletesRowsInMemory {
		g.avoidFaultyFlush()
	}
	g.add(DeletePoints, iotdb.Tree, "delete from %s%s", pattern, condition)
	// When an aligned column is emptied and written again before a flush, the file hides the new values.
	if d.aligned {
		g.avoidFaultyFlush()
	}
}

// dropSeries often makes the series again, mostly with another type.
func (g *generator) dropSeries() {
	d := g.plainDevice()
	if d == nil || len(d.series) == 1 {
		return
	}
	series := pick(g, d.series)
	g.add(DropSeries, iotdb.Tree, "delete timeseries %s.%s", d.path, series.Name)
	d.series = without(d.series, series)
	if g.oneIn(2) {
		g.createSeries(d, series.Name)
		isSameType := d.series[len(d.series)-1].Type == series.Type
		if d.aligned && isSameType {
			g.avoidFaultyFlush()
		}
		g.insertSome(InsertRows, d.rows(d.series))
	}
}

// dropDevice often makes the device again, perhaps with the other alignment.
func (g *generator) dropDevice() {
	d := g.plainDevice()
	if d == nil {
		return
	}
	g.add(DropDevice, iotdb.Tree, "delete timeseries %s.*", d.path)
	g.devices = without(g.devices, d)
	if !g.oneIn(3) {
		g.createDeviceAt(d.database, d.path)
	}
}

// useTemplate sets a template on two paths. Below one, a device has data and another has none. The other is unused.
func (g *generator) useTemplate() {
	database := g.treeDatabase()
	if g.hasTemplate || g.isDevice(database) {
		return
	}
	g.hasTemplate = true
	d := &device{database: database, path: database + ".fleet.car", aligned: g.oneIn(2), usesTemplate: true}
	var definitions []string
	for range 3 {
		series := Column{Name: g.unusedSeriesName(d), Type: pick(g, dataTypes), Category: Field}
		d.series = append(d.series, series)
		definitions = append(definitions, fmt.Sprintf("%s %s", series.Name, series.Type))
	}
	g.devices = append(g.devices, d)
	alignment := ""
	if d.aligned {
		alignment = "aligned "
	}
	template := fmt.Sprintf("template%d", g.seed)
	g.add(UseTemplate, iotdb.Tree, "create device template %s %s(%s)", template, alignment, strings.Join(definitions, ", "))
	g.add(UseTemplate, iotdb.Tree, "set device template %s to %s.fleet", template, database)
	g.add(UseTemplate, iotdb.Tree, "set device template %s to %s.spare", template, database)
	g.add(UseTemplate, iotdb.Tree, "create timeseries using device template on %s.fleet.parked", database)
	g.insertSome(InsertRows, d.rows(d.series))
}

func (g *generator) setTreeTTL() {
	if d := pick(g, g.devices); d != nil {
		g.add(SetTTL, iotdb.Tree, "set ttl to %s %d", pick(g, []string{d.database, d.path, d.path + ".**"}), longTTL)
	}
}

func (g *generator) expireTree() {
	if d := pick(g, g.devices); d != nil {
		g.add(Expire, iotdb.Tree, "set ttl to %s %d", d.database, shortTTL)
	}
}

//go:build e2e

package schema_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/schema"
	"tsload/internal/tsfile"
)

const plant = `
	create database root.sch_site.north with ttl=90000000000000, time_partition_interval=3600000, schema_region_group_num=2, data_region_group_num=3
	create database root.sch_site.south
	create timeseries root.sch_site.north.pump.speed(rpm) with datatype=INT32, encoding=RLE, compressor=GZIP tags(unit='1/min', kind=fast) attributes(maker='Acme')
	create timeseries root.sch_site.north.pump.note with datatype=STRING, encoding=DICTIONARY, compressor=ZSTD
	create timeseries root.sch_site.north.pump.level with datatype=DOUBLE, 'deadband'='sdt', 'compdev'='2', 'compmaxtime'='100'
	create timeseries root.sch_site.north.total with datatype=INT64
	create aligned timeseries root.sch_site.north.pump.motor(heat(t) FLOAT encoding=CHIMP compressor=SNAPPY tags(unit=K), running BOOLEAN, day DATE)
	create device template sch_meter aligned (volts FLOAT encoding=GORILLA compressor=LZMA2, amps DOUBLE)
	create device template sch_probe (depth INT64 encoding=ZIGZAG)
	create device template sch_unused (x TEXT)
	set device template sch_meter to root.sch_site.south.meters
	set device template sch_probe to root.sch_site.south.probe
	set device template sch_probe to root.sch_site.north.spare
	create timeseries using device template on root.sch_site.south.meters.m1
	create timeseries using device template on root.sch_site.south.meters.hall.m2
	create timeseries using device template on root.sch_site.south.probe
	set ttl to root.sch_site.north.** 80000000000000
	set ttl to root.sch_site.north.pump INF
	set ttl to root.sch_site.south.meters.** 70000000000000
	use tables
	create database sch_fleet with (time_partition_interval=7200000)
	alter database sch_fleet set properties ttl=60000000000000
	create database sch_empty
	create table sch_fleet.trucks (depot string tag, model string attribute, load double field, plate string tag, color string attribute) with (ttl='INF')
	create table sch_fleet.brief (id string tag, owner string attribute, v int32 field) with (ttl=3600000)
	create table sch_fleet.single (owner string attribute, v blob field)
	insert into sch_fleet.trucks (time, depot, plate, model, color, load) values (1, 'a', 'p1', 'T1', 'red', 1.5), (1, 'a', 'p2', 'T2', null, 2.5), (1, null, 'p3', '', 'null', 3.5), (1, 'b', null, null, 'blue', 4.5), (1, '', 'null', 'T5', null, 5.5)
	delete from sch_fleet.trucks where plate = 'p2'
	insert into sch_fleet.brief (id, owner, v) values ('x', 'Ann', 1)
	insert into sch_fleet.single (time, owner, v) values (1, 'Bo', X'00')
`

// A move is a schema that was read from a source, and an empty destination for it.
type move struct {
	source, to       server
	want             *schema.Schema
	shown            []string
	tables, comments bool
}

// prepare has build make a schema at the source, with the features that both servers have.
func prepare(t *testing.T, build func(*move)) *move {
	m := &move{}
	m.source, m.to = servers(t)
	m.tables = m.source.HasTables() && m.to.HasTables()
	m.comments = m.source.hasComments() && m.to.hasComments()
	build(m)
	m.want = m.source.read(t)
	m.shown = m.source.show(t, m.comments)
	m.source.empty(t)
	require.Empty(t, m.to.show(t, m.comments))
	return m
}

func preparePlant(t *testing.T) *move {
	return prepare(t, func(m *move) {
		m.source.run(t, m.tables, plant)
		if m.comments {
			m.source.Run(t, iotdb.Table, "comment on table sch_fleet.trucks is 'All trucks'", "comment on column sch_fleet.trucks.load is 'In tonnes'")
		}
	})
}

func (m *move) checkArrived(t *testing.T) {
	t.Helper()
	require.Equal(t, m.shown, m.to.show(t, m.comments))
	require.Zero(t, m.to.countRows(t))
}

func messages(faults fault.List) string {
	var text strings.Builder
	for _, e := range faults {
		fmt.Fprintln(&text, e)
	}
	return text.String()
}

func TestPlant(t *testing.T) {
	m := preparePlant(t)
	require.Equal(t, tsfile.Float, m.want.SeriesOf("root.sch_site.south.meters.m1")["volts"].Type)
	assert.Contains(t, messages(m.want.Warnings()), "templates whose alignment cannot be seen, as no device uses them (1): sch_unused")

	t.Run("applied", func(t *testing.T) {
		defer m.to.empty(t)
		changes := m.to.copyFrom(t, m.want)
		m.checkArrived(t)
		summary := schema.Summary{Databases: 2, Templates: 3, Series: 12, TTLs: 4}
		if m.tables {
			summary = schema.Summary{Databases: 4, Templates: 3, Series: 12, Tables: 3, AttributeRows: 7, TTLs: 7}
		}
		assert.Equal(t, summary, changes.Summary)
		assert.Empty(t, changes.Warnings)
		m.to.Run(t, iotdb.Tree, "flush")
		m.checkArrived(t)
	})

	t.Run("replayed as the CLI would", func(t *testing.T) {
		defer m.to.empty(t)
		script := schema.NewScript(m.want)
		require.Nil(t, script.Incomplete)
		replay(t, m.to, script.Lines)
		m.checkArrived(t)
	})

	// The second stop leaves placeholder rows.
	for _, last := range []string{"set device template", "insert into"} {
		t.Run("interrupted after "+last, func(t *testing.T) {
			defer m.to.empty(t)
			for _, statement := range schema.NewScript(m.want).Statements {
				m.to.Run(t, statement.Dialect, statement.SQL)
				if strings.HasPrefix(statement.SQL, last) {
					break
				}
			}
			m.to.copyFrom(t, m.want)
			m.checkArrived(t)
		})
	}

	t.Run("after a load without schema", func(t *testing.T) {
		defer m.to.empty(t)
		afterLoad(t, m)
	})

	t.Run("conflicts", func(t *testing.T) {
		defer m.to.empty(t)
		conflicts(t, m)
	})
}

// replay runs a script as IoTDB's CLI does, which cuts it at each semicolon and line break.
func replay(t *testing.T, to server, lines []string) {
	dialect := iotdb.Tree
	isCut := func(r rune) bool { return r == ';' || r == '\n' || r == '\r' }
	for statement := range strings.FieldsFuncSeq(strings.Join(lines, "\n"), isCut) {
		switch statement {
		case "exit":
			return
		case "set sql_dialect=table":
			dialect = iotdb.Table
		default:
			to.Run(t, dialect, statement)
		}
	}
}

func afterLoad(t *testing.T, m *move) {
	m.to.run(t, m.tables, `
		create database root.sch_site.north with time_partition_interval=604800000
		create database root.sch_site.south
		create timeseries root.sch_site.north.pump.speed with datatype=INT32, encoding=PLAIN tags(kind=fast, extra=1)
		create aligned timeseries root.sch_site.north.pump.motor(heat FLOAT encoding=CHIMP compressor=SNAPPY)
		create aligned timeseries root.sch_site.south.meters.m1(volts FLOAT encoding=GORILLA compressor=LZMA2)
		insert into root.sch_site.north.pump(time, speed) values (1, 7)
		set ttl to root.sch_site.north 90000000000000
		set ttl to root.sch_site.north.** 80000000000000
		use tables
		create database sch_fleet
		create table sch_fleet.trucks (depot string tag, load double field)
		create table sch_fleet.brief (id string tag, v int32 field)
		insert into sch_fleet.trucks (time, depot, load) values (0, 'b', 4.5)`)
	warnings := messages(m.to.copyFrom(t, m.want).Warnings)
	assert.Contains(t, warnings, "with another encoding or compression (1): root.sch_site.north.pump.speed")
	assert.Contains(t, warnings, "has ordinary series there (1): sch_meter on root.sch_site.south.meters")
	assert.Contains(t, warnings, "root.sch_site.north (604800000 ms, not 3600000)")

	series := func(path string) [][]string {
		return m.to.rows(t, iotdb.Tree, "show timeseries "+path, "Alias", "DataType", "Tags", "Attributes")
	}
	assert.Equal(t, [][]string{{"rpm", "INT32", `{"extra":"1","kind":"fast","unit":"1/min"}`, `{"maker":"Acme"}`}}, series("root.sch_site.north.pump.speed"))
	assert.Equal(t, [][]string{{"t", "FLOAT", `{"unit":"K"}`, "<null>"}}, series("root.sch_site.north.pump.motor.heat"))
	assert.Len(t, series("root.sch_site.south.meters.**"), 4)
	assert.Equal(t, [][]string{{"7"}}, m.to.rows(t, iotdb.Tree, "select rpm from root.sch_site.north.pump"))
	if !m.tables {
		return
	}
	assert.Equal(t, [][]string{{"0", "b", "<null>", "blue"}}, m.to.rows(t, iotdb.Table, "select time, depot, plate, color from sch_fleet.trucks"))
	assert.Len(t, m.to.rows(t, iotdb.Table, "show devices from sch_fleet.trucks"), 5)
	assert.Contains(t, m.to.rows(t, iotdb.Table, "show tables from sch_fleet"), []string{"brief", "3600000"})
	assert.Contains(t, m.to.rows(t, iotdb.Table, "show databases", "Database", "TTL(ms)"), []string{"sch_fleet", "60000000000000"})
	if m.comments {
		assert.Contains(t, m.to.rows(t, iotdb.Table, "show tables details from sch_fleet", "Comment"), []string{"All trucks"})
		assert.Contains(t, m.to.rows(t, iotdb.Table, "describe sch_fleet.trucks details", "Comment"), []string{"In tonnes"})
	}
}

func conflicts(t *testing.T, m *move) {
	m.to.run(t, m.tables, `
		create database root.sch_site.north with ttl=5
		create database root.sch_site.south.other
		create timeseries root.sch_site.north.pump.speed(velocity) with datatype=INT32 tags(kind=slow) attributes(maker=Other)
		create timeseries root.sch_site.north.pump.note with datatype=INT64
		create timeseries root.sch_site.north.pump.motor.heat with datatype=FLOAT
		create timeseries root.sch_site.north.total.today with datatype=INT64
		create device template sch_probe (depth FLOAT)
		use tables
		create database sch_fleet
		create table sch_fleet.trucks (plate string tag, depot string tag, load float field)
		create table sch_fleet.brief (id string tag, owner string attribute, v int32 field)
		insert into sch_fleet.brief (id, owner, v) values ('x', 'Cy', 1)`)
	before := m.to.show(t, m.comments)
	changes := m.to.compare(t, m.want)
	expected := []string{
		"root.sch_site.north: the TTL is 90000000000000 at the source and 5 at HOST",
		"root.sch_site.north.**: the TTL is 80000000000000 at the source and 5 at HOST",
		"root.sch_site.south: this is a database at the source, but HOST has the database root.sch_site.south.other",
		"template sch_probe: the type of depth is INT64 at the source and FLOAT at HOST",
		"root.sch_site.north.total: this is a series at the source, but HOST has series below it",
		"root.sch_site.north.pump.note: the type is STRING at the source and INT64 at HOST",
		"root.sch_site.north.pump.speed: the alias is rpm at the source and velocity at HOST",
		`root.sch_site.north.pump.speed: the tag "kind" is "fast" at the source and "slow" at HOST`,
		`root.sch_site.north.pump.speed: the attribute "maker" is "Acme" at the source and "Other" at HOST`,
		"root.sch_site.north.pump.motor: the device is aligned at the source and not aligned at HOST",
	}
	if m.tables {
		expected = append(expected,
			`sch_fleet.brief where "id" = 'x': the attribute owner is 'Ann' at the source and 'Cy' at HOST`,
			"sch_fleet.trucks: the order of the tags is (depot, plate) at the source and (plate, depot) at HOST",
			"sch_fleet.trucks.load: the column is DOUBLE FIELD at the source and FLOAT FIELD at HOST")
	}
	text := strings.ReplaceAll(messages(changes.Conflicts), m.to.Host(), "HOST")
	for _, conflict := range expected {
		assert.Contains(t, text, conflict)
	}
	assert.Len(t, changes.Conflicts, len(expected), text)
	require.Error(t, changes.Apply(t.Context(), m.to.Conn))
	require.Equal(t, before, m.to.show(t, m.comments))

	// The statements that the advice gives must work.
	for _, conflict := range changes.Conflicts {
		if _, remedy, found := strings.Cut(conflict.Advice, "run there: "); found {
			dialect := iotdb.Tree
			if strings.HasPrefix(conflict.Series, "sch_fleet") {
				dialect = iotdb.Table
			}
			m.to.Run(t, dialect, remedy)
		}
	}
	assert.NotContains(t, messages(m.to.compare(t, m.want).Conflicts), "pump.speed")
}

// oddTexts would each change a statement that did not quote them rightly.
var oddTexts = []string{
	"it's", `say "hi"`, "back`quote", "`both`", "a.b", "*", "**", "select", "007", "1e3", "null", "温度 é 🙂", `back\slash\n\`, "-- /* x",
	"') tags('x'='y", `a","b":"c`, `a":"b`, `{"x":"1","y":"2"}`, `"}`, `","`, " padded ",
	"x'; delete database root.sch_odd; --", "line\nbreak\r\ttab",
}

func buildOdd(t *testing.T, m *move) {
	tree := []string{"create database root.sch_odd.`a-1`"}
	tables := []string{"create database sch_odd", "create table sch_odd.texts (id string tag, note string attribute, v int32 field)"}
	var aligned, rows, columns []string
	for i, text := range oddTexts {
		// No server takes a path with a line break.
		node := backquote(strings.Join(strings.FieldsFunc(text, unicode.IsControl), " "))
		literal, name := iotdb.QuoteText(text), iotdb.QuoteName(text)
		tree = append(tree,
			fmt.Sprintf("create timeseries root.sch_odd.`a-1`.d.%s.%[1]s with datatype=INT32", node),
			fmt.Sprintf("create timeseries root.sch_odd.`a-1`.aliased.s%d(%s) with datatype=INT32 tags(%s=v)", i, node, literal),
			fmt.Sprintf("alter timeseries root.sch_odd.`a-1`.aliased.s%d upsert attributes(%s=v)", i, literal),
			fmt.Sprintf("create timeseries root.sch_odd.`a-1`.tagged.s%d with datatype=INT32 tags(first=%s, last=%[2]s) attributes(only=%[2]s)", i, literal))
		aligned = append(aligned, node+" INT32")
		rows = append(rows, fmt.Sprintf("(1, %s, %[1]s, 1)", literal))
		column := name + " string " + []string{"tag", "attribute", "field"}[i%3]
		if m.comments {
			column += " comment " + literal
		}
		columns = append(columns, column)
	}
	template := backquote("sch_ it's `odd`.*")
	tree = append(tree,
		"create aligned timeseries root.sch_odd.`a-1`.`aligned`("+strings.Join(aligned, ", ")+")",
		"create device template "+template+" ("+strings.Join(aligned, ", ")+")",
		"set device template "+template+" to root.sch_odd.`a-1`.`t.'`",
		"create timeseries using device template on root.sch_odd.`a-1`.`t.'`.`a``b`",
		"set ttl to root.sch_odd.`a-1`.d.`a.b`.** 90000000000000")
	m.source.Run(t, iotdb.Tree, tree...)
	if m.tables {
		oddTable := iotdb.QuoteTable("sch_odd", `it's "odd".*`)
		m.source.Run(t, iotdb.Table, append(tables,
			"insert into sch_odd.texts (time, id, note, v) values "+strings.Join(rows, ", "),
			"create table "+oddTable+" ("+strings.Join(columns, ", ")+")",
			"insert into "+oddTable+` (time, "it's", "say ""hi""", "*") values (1, 'a', 'b', 'c')`)...)
	}
}

func TestOddTexts(t *testing.T) {
	m := prepare(t, func(m *move) { buildOdd(t, m) })
	for i, text := range oddTexts {
		name := fmt.Sprint("s", i)
		assert.Equal(t, map[string]string{text: "v"}, m.want.SeriesOf("root.sch_odd.`a-1`.aliased")[name].Tags)
		assert.Equal(t, map[string]string{"first": text, "last": text}, m.want.SeriesOf("root.sch_odd.`a-1`.tagged")[name].Tags)
	}
	warnings := messages(m.want.Warnings())
	assert.Contains(t, warnings, "attributes that cannot be read for sure")
	assert.NotContains(t, warnings, "tags that cannot")

	m.to.copyFrom(t, m.want)
	m.checkArrived(t)
	for _, text := range oddTexts {
		found := m.to.rows(t, iotdb.Tree, "show timeseries root.sch_odd.** where tags(first) = "+iotdb.QuoteText(text))
		assert.Len(t, found, 1, text)
	}

	m.to.empty(t)
	script := schema.NewScript(m.want)
	for _, statement := range script.Statements {
		m.to.Run(t, statement.Dialect, statement.SQL)
	}
	m.checkArrived(t)
}

func TestHiddenSchemaIsNotEmpty(t *testing.T) {
	source, _ := servers(t)
	source.run(t, source.HasTables(), `
		create database root.sch_a
		create timeseries root.sch_a.d.s with datatype=INT32
		create device template sch_t (x INT32)
		set device template sch_t to root.sch_a.t
		create timeseries using device template on root.sch_a.t
		set ttl to root.sch_a.d 90000000000000
		create user sch_reader 'Reader-pass-123'
		grant write_data on root.** to user sch_reader
		grant read_schema on root.sch_a.d.** to user sch_reader
		use tables
		create database sch_a
		create table sch_a.t (id string tag, note string attribute, v int32 field)
		insert into sch_a.t (time, id, note, v) values (1, 'a', 'b', 1)`)
	whole := source.read(t)
	assert.Regexp(t, `users are not carried \(\d+\): .*sch_reader`, messages(whole.Warnings()))

	config := source.Config
	config.URL.User, config.Password = "sch_reader", "Reader-pass-123"
	reader := iotdbtest.Dial(t, config)
	_, err := schema.Read(t.Context(), reader)
	require.ErrorContains(t, err, "READ_SCHEMA")
	require.Equal(t, fault.Privilege, fault.Of(err).Code)
	_, err = schema.Compare(t.Context(), reader, whole)
	require.ErrorContains(t, err, "READ_SCHEMA")

	source.Run(t, iotdb.Tree, "grant read_schema on root.** to user sch_reader")
	if source.hasComments() {
		_, err = schema.Read(t.Context(), reader)
		require.ErrorContains(t, err, "SELECT")
		source.Run(t, iotdb.Table, "grant select on any to user sch_reader")
	}
	if !source.hasComments() {
		_, err = schema.Read(t.Context(), reader)
		require.ErrorContains(t, err, "uses the template sch_t, which the user sch_reader may not see")
		source.Run(t, iotdb.Tree, "deactivate device template sch_t from root.sch_a.t", "unset device template sch_t from root.sch_a.t", "drop device template sch_t")
		whole = source.read(t)
	}
	seen, err := schema.Read(t.Context(), reader)
	require.NoError(t, err)
	assert.Regexp(t, "users are not carried.*(cannot be seen|there may be more)", messages(seen.Warnings()))
	assert.Len(t, seen.Databases, len(whole.Databases))
	assert.Equal(t, []any{whole.Devices, whole.Templates, whole.Tables, whole.TTLs}, []any{seen.Devices, seen.Templates, seen.Tables, seen.TTLs})
}

func TestTablesIntoServerWithout(t *testing.T) {
	source, to := servers(t)
	if !source.HasTables() || to.HasTables() {
		t.Skip("needs a source with tables and a destination without")
	}
	source.run(t, true, plant)
	changes := to.compare(t, source.read(t))
	require.Len(t, changes.Conflicts, 2)
	assert.Contains(t, changes.Conflicts[1].Error(), "sch_fleet: "+to.Host()+" runs IoTDB "+to.Version+", which has no tables")
}

// Enough aligned devices to take several connections, and a table with every type for the field that stays null.
func TestManyDevices(t *testing.T) {
	_, to := servers(t)
	want := benchTree(120, schema.Device{Aligned: true, Series: benchSeries(2, true)})
	if to.HasTables() {
		want.Databases = append(want.Databases, schema.Database{Name: "sch_bench"})
		want.Tables = map[string]*schema.Table{}
		for _, field := range []tsfile.DataType{tsfile.Boolean, tsfile.Date, tsfile.Timestamp} {
			table := benchTable(16).Table("sch_bench", "t")
			table.Name = "t" + strings.ToLower(field.String())
			table.Columns[2].Type = field
			want.Tables["sch_bench."+table.Name] = table
		}
	}
	to.copyFrom(t, want)
	assert.Equal(t, [][]string{{"240"}}, to.rows(t, iotdb.Tree, "count timeseries root.sch_bench.** where tags(kind) = sensor"))
	for _, table := range want.Tables {
		devices := to.rows(t, iotdb.Table, "show devices from sch_bench."+table.Name)
		assert.Len(t, devices, 16)
		assert.Contains(t, devices, []string{"d15", "n15"})
	}
	assert.Zero(t, to.countRows(t))
}

func TestNoPlaceholderStaysBehind(t *testing.T) {
	_, to := servers(t)
	if !to.hasComments() {
		t.Skip("needs privileges on tables, and a time column that can be named")
	}
	want := benchTable(3)
	table := want.Table("sch_bench", "t")
	table.Columns = append(table.Columns, schema.Column{Name: "ts", Type: tsfile.Timestamp, Category: tsfile.Time})
	to.Run(t, iotdb.Table, "create user sch_writer 'Writer-pass-123'", "grant create, select, insert on any to user sch_writer")
	config := to.Config
	config.URL.User, config.Password = "sch_writer", "Writer-pass-123"
	writer := iotdbtest.Dial(t, config)
	changes, err := schema.Compare(t.Context(), writer, want)
	require.NoError(t, err)
	require.ErrorContains(t, changes.Apply(t.Context(), writer), "DELETE")
	assert.Zero(t, to.countRows(t))

	to.copyFrom(t, want)
	assert.Len(t, to.rows(t, iotdb.Table, "show devices from sch_bench.t"), 3)
	assert.Zero(t, to.countRows(t))
}

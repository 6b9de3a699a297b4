package schema

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
)

// tree returns a schema with the database root.a and INT32 series at the paths.
func tree(ttls map[string]TTL, paths ...string) *Schema {
	s := newSchema()
	s.Databases = []Database{{Name: "root.a"}}
	s.TTLs = ttls
	for _, path := range paths {
		at := strings.LastIndex(path, ".")
		device := path[:at]
		if s.Devices[device] == nil {
			s.Devices[device] = &Device{Path: device, Series: map[string]Series{}}
		}
		s.Devices[device].Series[path[at+1:]] = Series{Type: tsfile.Int32}
	}
	return s
}

func serverWith(s *Schema, version string) *destination {
	return &destination{Schema: s, name: "there", release: release{iotdb.Release(version)}, read: map[string]bool{"root.a": true}}
}

func sqlOf(c *Changes) (list []string) {
	for _, s := range c.steps {
		for _, statement := range s.statements() {
			list = append(list, statement.SQL)
		}
	}
	return list
}

func onlyMessage(t *testing.T, faults fault.List) string {
	t.Helper()
	require.Len(t, faults, 1)
	require.NotEmpty(t, faults[0].Advice)
	return faults[0].Error()
}

func TestTTLConflicts(t *testing.T) {
	type ttls = map[string]TTL
	withOtherDatabase := tree(nil)
	withOtherDatabase.Databases = append(withOtherDatabase.Databases, Database{Name: "root.other"})
	for _, c := range []struct {
		want     ttls
		have     *Schema
		conflict string
	}{
		{ttls{}, tree(ttls{"root.**": 5}), "root.**: only there has this TTL, so root.a.d would have a TTL of 5 there, and has INF"},
		{ttls{"root.**": 5}, withOtherDatabase, "would also expire the points of root.other"},
		{ttls{"root.other.x": 5}, withOtherDatabase, "would also expire the points of root.other"},
		{ttls{"root.a.**": 5}, tree(nil, "root.a.theirs.s"), "would also expire the points of root.a.theirs"},
		{ttls{"root.a.d": 5}, tree(ttls{"root.a.d": Forever}), "the TTL is 5 at the source and INF at there"},
		{ttls{"root.a": 5, "root.a.**": 9}, tree(nil), "SET TTL sets both"},
	} {
		changes := compare(tree(c.want, "root.a.d.s"), serverWith(c.have, "2.0.7"))
		assert.Contains(t, onlyMessage(t, changes.Conflicts), c.conflict)
	}
}

func TestExemptionsAreSetBeforeTheirRules(t *testing.T) {
	want := tree(map[string]TTL{"root.**": 5, "root.a.d": Forever, "root.a.**": 7, "root.a": 7}, "root.a.d.s")
	changes := compare(want, serverWith(tree(nil, "root.a.d.s"), "1.3.7"))
	require.Empty(t, changes.Conflicts)
	assert.Equal(t, []string{"set ttl to root.`a`.`d` INF", "set ttl to root.`a` 7", "set ttl to root.`a`.** 7", "set ttl to root.** 5"}, sqlOf(changes))
}

func TestUnsetTTLsAreNotCompared(t *testing.T) {
	changes := compare(tree(nil, "root.a.d.s"), serverWith(tree(map[string]TTL{"root.**": 5}, "root.a.d.s"), "2.0.7"))
	assert.Empty(t, changes.Conflicts)
	assert.True(t, changes.Empty())
}

func TestPathConflicts(t *testing.T) {
	aliased := func(alias string, paths ...string) *Schema {
		s := tree(nil, paths...)
		s.Devices["root.a.d"].Series["s"] = Series{Type: tsfile.Int32, Alias: alias}
		return s
	}
	templated := func(name, path string) *Schema {
		s := tree(nil)
		s.Templates[name] = &Template{Name: name, SetOn: []string{path}}
		return s
	}
	aligned := func(is bool) *Schema {
		s := templated("t", "root.a.d")
		s.Templates["t"].Aligned = &is
		return s
	}
	for _, c := range []struct {
		want, have *Schema
		conflict   string
	}{
		{tree(nil, "root.a.d.s.x"), tree(nil, "root.a.d.s"), "there has the series root.a.d.s, and nothing can lie below a series"},
		{tree(nil, "root.a.d.x"), aliased("x", "root.a.d.s"), "the alias of root.a.d.s"},
		{aliased("x", "root.a.d.s"), tree(nil, "root.a.d.x"), "its alias is x at the source, but at there that name stands for root.a.d.x"},
		{tree(nil, "root.a.d.s"), templated("t", "root.a"), "has the template t set on root.a"},
		{templated("t", "root.a.d"), templated("u", "root.a.d.e"), "has the template u set on root.a.d.e"},
		{templated("t", "root.a.d.s"), tree(nil, "root.a.d.s"), "there has the series root.a.d.s"},
		{aligned(true), aligned(false), "template t: it is aligned at the source and not aligned at there"},
		{&Schema{Databases: []Database{{Name: "root.a.north"}}}, tree(nil), "there has the database root.a,"},
	} {
		assert.Contains(t, onlyMessage(t, compare(c.want, serverWith(c.have, "2.0.7")).Conflicts), c.conflict)
	}
	neighbour := &Schema{Databases: []Database{{Name: "root.ab"}}}
	assert.Equal(t, []string{"create database root.`ab`"}, sqlOf(compare(neighbour, serverWith(tree(nil), "2.0.7"))))
}

func tableOf(columns ...Column) *Schema {
	s := newSchema()
	s.Databases = []Database{{Name: "db"}}
	s.Tables["db.t"] = &Table{Database: "db", Name: "t", Columns: columns}
	return s
}

var (
	idColumn    = Column{Name: "id", Type: tsfile.String, Category: tsfile.Tag}
	noteColumn  = Column{Name: "note", Type: tsfile.String, Category: tsfile.Attribute}
	valueColumn = Column{Name: "v", Type: tsfile.Int32, Category: tsfile.Field}
)

func TestWhatAVersionCannotHold(t *testing.T) {
	series := func(s Series) *Schema {
		want := tree(nil, "root.a.d.s")
		want.Devices["root.a.d"].Series["s"] = s
		return want
	}
	for _, c := range []struct {
		want              *Schema
		version, conflict string
	}{
		{tableOf(idColumn), "1.3.7", "db: there runs IoTDB 1.3.7, which has no tables"},
		{tableOf(Column{Name: "ts", Type: tsfile.Timestamp, Category: tsfile.Time}), "2.0.1-beta", "no time column of another name, such as ts"},
		{series(Series{Type: tsfile.Blob}), "1.3.2", "root.a.d.s: there runs IoTDB 1.3.2, which has no type BLOB"},
		{tree(map[string]TTL{"root.a.d": 5}), "1.3.2", "no TTLs of devices and paths"},
	} {
		assert.Contains(t, onlyMessage(t, compare(c.want, serverWith(newSchema(), c.version)).Conflicts), c.conflict)
	}

	camel := compare(series(Series{Type: tsfile.Double, Encoding: encoding.Camel}), serverWith(tree(nil), "2.0.1-beta"))
	assert.Contains(t, onlyMessage(t, camel.Warnings), "CAMEL")
	assert.Contains(t, sqlOf(camel)[0], "encoding=GORILLA")

	commented := valueColumn
	commented.Comment = "litres"
	beta := compare(tableOf(commented), serverWith(newSchema(), "2.0.1-beta"))
	assert.Contains(t, onlyMessage(t, beta.Warnings), "comments are not carried")
	assert.Equal(t, []string{`create database "db"`, `create table "db"."t" ("v" INT32 FIELD)`}, sqlOf(beta))
}

func TestRealPointsAtThePlaceholderTimeAreNeverDeleted(t *testing.T) {
	want := tableOf(idColumn, noteColumn, valueColumn)
	want.Tables["db.t"].Devices = []TableDevice{{"id": "a", "note": "b"}}
	have := serverWith(tableOf(idColumn, noteColumn, valueColumn), "2.0.7")
	have.placeholders = map[string]placeholders{"db.t": {hasRows: true, hasPoints: true}}
	changes := compare(want, have)
	assert.Contains(t, onlyMessage(t, changes.Conflicts), "has points at 2261-07-13T17:19:23.029+00:00")
	assert.True(t, changes.Empty())
}

func TestAttributeValuesOfTheDestinationAreKept(t *testing.T) {
	owner := Column{Name: "owner", Type: tsfile.String, Category: tsfile.Attribute}
	want, have := tableOf(idColumn, noteColumn, owner, valueColumn), tableOf(idColumn, noteColumn, owner, valueColumn)
	want.Tables["db.t"].Devices = []TableDevice{{"id": "a", "note": "b"}}
	have.Tables["db.t"].Devices = []TableDevice{{"id": "a", "owner": "theirs"}}
	assert.Contains(t, sqlOf(compare(want, serverWith(have, "2.0.7")))[0], `'a', 'b', 'theirs', null)`)
}

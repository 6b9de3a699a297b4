//go:build e2e && unix

package e2e

import (
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile/tsfiletest"
)

// The recipes here start from what a real server has written, and from its schema.

func dataOf(server *apache.Node) string { return filepath.Join(server.Dir, "data") }

// write spares the start of a JVM for statements that have no answer.
func write(t *testing.T, server *apache.Node, statements ...string) {
	t.Helper()
	iotdbtest.NodeAt(t, server.Port).Run(t, iotdb.Tree, statements...)
}

// awaitNoFiles is for a server whose databases have been deleted. It can answer before their files have gone.
func awaitNoFiles(t *testing.T, server *apache.Node) {
	t.Helper()
	require.Eventually(t, func() bool {
		files, err := filepath.Glob(filepath.Join(dataOf(server), "datanode/data/*sequence/*/*/*/*.tsfile"))
		return err == nil && len(files) == 0
	}, 2*time.Minute, 50*time.Millisecond)
}

const century, decades = "3153600000000", "1576800000000"

// TestRecipesWithAnOldServer shares one, as starting it takes longer than all the rest.
func TestRecipesWithAnOldServer(t *testing.T) {
	old := anotherNode(t, 1, "wal_mode=SYNC")
	require.NoError(t, old.Up())
	t.Run("Shards", func(t *testing.T) { shardsRaceForOneSchema(t, old, node) })
	t.Run("TwoPlants", func(t *testing.T) { twoPlantsWithTheirSchemas(t, old) })
	t.Run("TreeIntoTables", func(t *testing.T) { runningTreeIntoTables(t, old) })
	t.Run("PartsOfBothModels", func(t *testing.T) { partsOfBothModels(t, old) })
}

// twoPlantsWithTheirSchemas has the old server be first one plant, and then the other.
func twoPlantsWithTheirSchemas(t *testing.T, old *apache.Node) {
	emptied(t)
	server := iotdbtest.RealNode(t)
	t.Cleanup(func() {
		server.Run(t, iotdb.Tree, "delete database root.north, root.south", "drop device template meter")
	})
	state := t.TempDir()
	for _, plant := range []struct{ name, ttl, speed string }{{"north", century, "1.5"}, {"south", decades, "2.5"}} {
		write(t, old,
			"create database root.plant",
			"set ttl to root.plant.** "+plant.ttl,
			"create device template meter aligned (volts FLOAT, amps FLOAT)",
			"set device template meter to root.plant.meters",
			"create timeseries root.plant.line1.press.speed(v) with datatype=DOUBLE tags(site="+plant.name+") attributes(unit=rpm)",
			"insert into root.plant.line1.press(time, speed) values (1709510400000, "+plant.speed+")",
			"insert into root.plant.meters.m1(time, volts) aligned values (1709510400000, 23"+plant.speed+")",
			"flush")
		rename := []string{"--rename", "root.plant=root." + plant.name}
		mustRun(t, tsload.With("load", dataOf(old), "--to", node.URL(), "--schema-from", old.URL(), "--state", state, "--json").With(rename...))
		requireExact(t, dataOf(old), node.URL(), rename...)
		write(t, old, "delete database root.plant", "drop device template meter")
		awaitNoFiles(t, old)
	}
	require.Equal(t, lines(`
		1.5
		231.5
		2.5
		232.5
		root.south.line1.press.speed | v | root.south | DOUBLE | GORILLA | LZ4 | {"site":"south"} | {"unit":"rpm"} | null | null | BASE
		root.north.meters.m1 | true | meter | `+century+`
		root.south.meters.m1 | true | meter | `+decades),
		sql(t, node, "",
			"select v from root.north.line1.press", "select volts from root.north.meters.m1",
			"select v from root.south.line1.press", "select volts from root.south.meters.m1",
			"show timeseries root.** where tags(site) = 'south'",
			"show devices root.north.meters.*", "show devices root.south.meters.*", "show devices root.plant.**"))
}

// runningTreeIntoTables follows the old server's log, with its deletions.
func runningTreeIntoTables(t *testing.T, old *apache.Node) {
	if !emptied(t) {
		t.Skip("the node has no tables")
	}
	write(t, old,
		"create database root.plant",
		"set ttl to root.plant.** "+century,
		"create timeseries root.plant.line1.press.speed(v) with datatype=INT64",
		"create timeseries root.plant.line1.press.heat with datatype=DOUBLE",
		"create timeseries root.plant.line1.press.unused with datatype=BOOLEAN",
		"create aligned timeseries root.plant.line2.lathe(speed INT64, heat DOUBLE)",
		"insert into root.plant.line1.press(time, speed, heat) values (1, 10, 0.5), (2, 20, null), (3, 30, 2.5)",
		"insert into root.plant.office(time, speed) values (1, true)",
		"flush",
		"insert into root.plant.line2.lathe(time, speed, heat) aligned values (1, 1, null), (2, 2, 1.5)")
	url, state := node.URL()+"/factory", t.TempDir()
	shape := []string{"--device", "root.plant.*.*", "--to-table", "root.plant.{line}.{machine}=sensors"}
	follower, log := start(t, tsload.With("load", dataOf(old), "--to", url, "--schema-from", old.URL(), "--state", state, "--follow", "--mirror", "--poll", "200ms").With(shape...))
	for _, statements := range [][]string{
		{"insert into root.plant.line1.press(time, speed) values (4, 40)"},
		{"insert into root.plant.line1.press(time, heat) values (2, 1.5)"},
		{"delete from root.plant.line1.press.speed where time >= 3", "delete from root.plant.line2.lathe.* where time = 1"},
	} {
		write(t, old, statements...)
		_, err := tsload.Run("status", "--state", state, "--wait", "2m")
		require.NoError(t, err, string(tsfiletest.ReadFile(t, log)))
	}
	require.NoError(t, follower.Process.Signal(syscall.SIGTERM))
	require.NoError(t, follower.Wait())
	require.Contains(t, string(tsfiletest.ReadFile(t, log)), "a table's field cannot have (1): root.plant.line1.press.speed")

	require.Equal(t, lines(`
		line1 | press | 1 | 10 | 0.5 | null
		line1 | press | 2 | 20 | 1.5 | null
		line1 | press | 3 | null | 2.5 | null
		line2 | lathe | 2 | 2 | 1.5 | null
		sensors | `+century),
		sql(t, node, "factory", "select line, machine, cast(time as int64), speed, heat, unused from sensors order by line, time", "show tables"))
	write(t, old, "flush")
	requireExact(t, dataOf(old), url, shape...)
}

// partsOfBothModels takes a device away from its database, template and TTL rule, and one out of a table.
func partsOfBothModels(t *testing.T, old *apache.Node) {
	if !emptied(t) {
		t.Skip("the node has no tables")
	}
	write(t, old,
		"create database root.grid",
		"set ttl to root.grid.** "+decades,
		"create device template feeder (volts FLOAT, amps FLOAT)",
		"set device template feeder to root.grid",
		"insert into root.grid.east.f1(time, volts, amps) values (1709510400000, 230.5, 1.5)",
		"insert into root.grid.west.f2(time, volts, amps) values (1709510400000, 231.5, 2.5)")
	iotdbtest.NodeAt(t, old.Port).Run(t, iotdb.Table,
		"create database fleet",
		"create table fleet.vans (plate STRING TAG, volts FLOAT FIELD)",
		"create table fleet.trucks (plate STRING TAG, model STRING ATTRIBUTE, volts FLOAT FIELD, fuel DOUBLE FIELD)",
		"insert into fleet.trucks (time, plate, model, volts, fuel) values (1, 'p1', 'T1', 24.5, 9), (2, 'p1', 'T1', null, 8), (1, 'p2', 'T2', 12.5, 7)")
	write(t, old, "flush")
	shape := []string{
		"--device", "root.grid.east.*", "--device", "trucks.p1", "--measurement", "volts",
		"--rename", "root.grid.east=root.east", "--rename", "fleet=depot", "--rename", "trucks=lorries",
	}
	mustRun(t, loadCommand(t, node.URL(), dataOf(old), "--schema-from", old.URL()).With(shape...))
	requireExact(t, dataOf(old), node.URL(), shape...)
	require.Equal(t, lines(`
		root.east.f1 | false | null | `+decades+`
		230.5`),
		sql(t, node, "", "show devices root.east.**", "show databases root.grid", "select * from root.east.f1"))
	require.Equal(t, lines(`
		lorries | INF
		p1 | T1
		1 | p1 | T1 | 24.5`),
		sql(t, node, "depot", "show tables", "show devices from lorries", "select * from lorries"))
}

// The shared node is the old server here.
func TestRecipeMillisecondsToANanosecondServer(t *testing.T) {
	emptied(t)
	fine := anotherNode(t, 1, "timestamp_precision=ns")
	require.NoError(t, fine.Up())
	// Other tests kill the node, which can leave files of their databases behind.
	data := filepath.Join(dataOf(node), "datanode/data/sequence/root.mill")
	write(t, node,
		"create timeseries root.mill.press.speed with datatype=INT64",
		"create aligned timeseries root.mill.lathe(speed INT64, serviced TIMESTAMP)",
		"insert into root.mill.press(time, speed) values (2024-03-04T10:00:00.001+00:00, 1709546400001), (2024-03-05T10:00:00.999+00:00, 2)",
		"insert into root.mill.lathe(time, speed, serviced) aligned values (2024-03-04T10:00:00.123+00:00, 3, 1704067200456), (2024-03-04T11:00:00+00:00, 4, null)",
		"flush")
	_, err := loadCommand(t, fine.URL(), data).Run()
	require.ErrorContains(t, err, "rescale the times with --source-precision ms")
	_, err = loadCommand(t, fine.URL(), data, "--schema-from", node.URL(), "--source-precision", "us").Run()
	require.ErrorContains(t, err, "give --source-precision ms")

	mustRun(t, loadCommand(t, fine.URL(), data, "--schema-from", node.URL(), "--source-precision", "ms"))
	require.Equal(t, lines(`
		1709546400001
		2
		1704067200456000000
		4
		2`),
		sql(t, fine, "",
			"select speed from root.mill.press where time = 1709546400001000000",
			"select speed from root.mill.press where time = 2024-03-05T10:00:00.999+00:00",
			"select serviced from root.mill.lathe where time = 1709546400123000000",
			"select speed from root.mill.lathe where time = 1709550000000000000",
			"select count(speed) from root.mill.lathe"))
	requireExact(t, data, fine.URL(), "--source-precision", "ms")
	requireExact(t, data, fine.URL(), "--source-precision", "ms", "--from", "2024-03-04")
}

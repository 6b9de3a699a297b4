//go:build e2e && unix

package e2e

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"tsload/internal/apache"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
)

var (
	shardRounds  = flag.Int("shard-rounds", 1, "how often shards race to make one schema")
	shardCluster = flag.Bool("shard-cluster", false, "have them do so also on a cluster of three DataNodes")
)

const shardCount = 4

// eachShard runs all at once.
func eachShard(t *testing.T, command func(index int) apache.Program) {
	t.Helper()
	var running errgroup.Group
	for i := range shardCount {
		running.Go(func() error {
			_, err := command(i).Run("--shard", fmt.Sprintf("%d/%d", i, shardCount))
			return err
		})
	}
	require.NoError(t, running.Wait())
}

// writeEveryKindOfSchema gives every database data on each of four days, so that all shards need all of it.
func writeEveryKindOfSchema(t *testing.T, old *apache.Node) {
	const day, start = 86_400_000, 1709510400000
	tree := []string{
		"create database root.raced.north", "create database root.raced.south", "create database root.raced_idle",
		"set ttl to root.raced.north.** " + century,
		"create device template raced_gauge aligned (volts FLOAT, amps FLOAT)",
		"set device template raced_gauge to root.raced.south.meters",
	}
	table := []string{
		"create database raced_yard with (ttl=" + century + ")",
		"create table raced_yard.vans (plate STRING TAG, model STRING ATTRIBUTE, fuel DOUBLE FIELD)",
		"create table raced_yard.bikes (plate STRING TAG, speed INT32 FIELD)",
	}
	for d := range 20 {
		tree = append(tree,
			fmt.Sprintf("create timeseries root.raced.north.p%d.speed(v) with datatype=INT64, encoding=RLE tags(line=l%[1]d) attributes(unit=rpm)", d),
			fmt.Sprintf("create aligned timeseries root.raced.north.a%d(heat DOUBLE, idle BOOLEAN)", d))
	}
	for i := range shardCount {
		time := start + i*day
		table = append(table, fmt.Sprintf("alter table raced_yard.bikes add column since%d INT64 FIELD", i))
		for d := range 20 {
			tree = append(tree,
				fmt.Sprintf("insert into root.raced.north.p%d(time, speed) values (%d, %d)", d, time, i),
				fmt.Sprintf("insert into root.raced.north.a%d(time, heat) aligned values (%d, %d.5)", d, time, i),
				fmt.Sprintf("insert into root.raced.south.meters.m%d(time, volts) aligned values (%d, %d.5)", d, time, i))
			table = append(table,
				fmt.Sprintf("insert into raced_yard.vans (time, plate, model, fuel) values (%d, 'p%d', 'T%[2]d', %d)", time, d, i),
				fmt.Sprintf("insert into raced_yard.bikes (time, plate, speed, since%d) values (%d, 'p%d', 1, 2)", i, time, d))
		}
	}
	write(t, old, tree...)
	iotdbtest.NodeAt(t, old.Port).Run(t, iotdb.Table, table...)
	write(t, old, "flush")
}

func dropEveryKindOfSchema(t *testing.T, server *apache.Node, hasTemplate bool) {
	write(t, server, "delete database root.raced.north, root.raced.south, root.raced_idle")
	iotdbtest.NodeAt(t, server.Port).Run(t, iotdb.Table, "drop database raced_yard")
	if hasTemplate {
		write(t, server, "drop device template raced_gauge", "unset ttl from root.raced.north.**")
	}
}

// The shared node is the old server here.
func TestShardsRaceOnACluster(t *testing.T) {
	if !*shardCluster {
		t.Skip("it takes -shard-cluster")
	}
	shardsRaceForOneSchema(t, node, startCluster(t)...)
}

// shardsRaceForOneSchema gives each shard a DataNode of its own, as far as there are.
func shardsRaceForOneSchema(t *testing.T, old *apache.Node, nodes ...*apache.Node) {
	if !emptied(t) {
		t.Skip("the node has no tables")
	}
	writeEveryKindOfSchema(t, old)
	defer awaitNoFiles(t, old)
	defer dropEveryKindOfSchema(t, old, true)
	// Other tests leave TTLs and templates behind.
	schemaOf := func(server *apache.Node) []string {
		script, err := tsload.Run("schema", server.URL())
		require.NoError(t, err)
		return slices.DeleteFunc(strings.Split(script, "\n"), func(line string) bool { return !strings.Contains(line, "raced") })
	}
	urlOf := func(index int) string { return nodes[index%len(nodes)].URL() }
	race := func(flags ...string) {
		state := t.TempDir()
		eachShard(t, func(i int) apache.Program {
			return tsload.With("load", dataOf(old), "--to", urlOf(i), "--state", state).With(flags...)
		})
		_, err := tsload.Run("status", state)
		require.NoError(t, err)
		requireExact(t, dataOf(old), urlOf(0))
	}
	verifyShard := func(i int) apache.Program { return tsload.With("verify", dataOf(old), "--server", urlOf(i), "--exact") }

	for range *shardRounds {
		race("--schema-from", old.URL())
		require.Equal(t, schemaOf(old), schemaOf(nodes[0]))
		dropEveryKindOfSchema(t, nodes[0], true)

		race()
		eachShard(t, verifyShard)
		// A point before all shares, in a series that no file has, is the first shard's to find.
		write(t, nodes[0], "insert into root.raced.south.stray(time, s) values (1, 1)")
		_, err := verifyShard(0).Run("--shard", fmt.Sprint("0/", shardCount))
		require.ErrorContains(t, err, "the server has 1 point that the files lack")
		dropEveryKindOfSchema(t, nodes[0], false)
	}
}

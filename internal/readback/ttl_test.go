package readback

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/partition"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

// The tests that call newServer hold for the fake, and with the tag e2e for a real server.

const hourMS = 3_600_000

// minutesAgo returns timestamps by the server's clock, and in its precision.
func minutesAgo(t *testing.T, node server, minutes ...int64) (times []int64) {
	c := clock{conn: node.Conn}
	require.NoError(t, c.read(t.Context()))
	for _, n := range minutes {
		times = append(times, (*c.toldMS-n*60_000)*c.unitsPerMS)
	}
	return times
}

func run(t *testing.T, node server, dialect iotdb.Dialect, format string, args ...any) {
	require.NoError(t, node.Exec(t.Context(), dialect, fmt.Sprintf(format, args...)))
}

func check(t *testing.T, node server, files ...File) Counted {
	counted, err := countsOf(t, files...).Check(t.Context(), node.Conn)
	require.NoError(t, err)
	return counted
}

func rowsAt(device tsfile.DeviceID, times []int64) tsfiletest.Group {
	values := make([]any, len(times))
	for i := range values {
		values[i] = "x"
	}
	return tsfiletest.Group{Device: device, Chunks: []tsfiletest.Chunk{tsfiletest.TimeChunk(times), tsfiletest.ValueChunk("s", tsfile.Text, values)}}
}

func TestTheNearestTTLHidesPoints(t *testing.T) { checkNearestTTL(t, newServer(t, "root.ttl")) }

func TestTTLsGoByTheServersClockAndPrecision(t *testing.T) {
	for i, precision := range []partition.Precision{partition.Millisecond, partition.Microsecond, partition.Nanosecond} {
		fake, node := newFake(t, iotdbtest.Options{Settings: partition.Settings{Precision: precision}})
		fake.AdvanceClock(time.Duration(2*i-1) * 100 * time.Hour)
		checkNearestTTL(t, node)
	}
}

func checkNearestTTL(t *testing.T, node server) {
	times := minutesAgo(t, node, 210, 150, 90, 30, 20)
	var groups []tsfiletest.Group
	for _, name := range []string{"plain", "`a.b`", "`a.b`.below", "`a.b`.own", "kept.d"} {
		g := points(name, 1, times...)
		g.Device = tsfiletest.Device("root.ttl." + name)
		groups = append(groups, g)
	}
	file := write(t, v3(groups...))
	run(t, node, iotdb.Tree, "create database root.ttl")
	for on, ttl := range map[string]any{"root.ttl": hourMS, "root.ttl.`a.b`.**": 2 * hourMS, "root.ttl.`a.b`.own": 3 * hourMS, "root.ttl.kept.**": "INF"} {
		run(t, node, iotdb.Tree, "set ttl to %s %v", on, ttl)
		defer run(t, node, iotdb.Tree, "unset ttl from %s", on) // a TTL outlives its database
	}
	// A 2.0 server misreads one V3 file with devices of several depths.
	for _, g := range groups {
		load(t, node, write(t, v3(g)))
	}

	want := Expired{{"root.ttl.**", hourMS}: 6, {"root.ttl.`a.b`.**", 2 * hourMS}: 2, {"root.ttl.`a.b`.own", 3 * hourMS}: 1}
	counted := check(t, node, file)
	assert.Equal(t, Counted{Points: 16, Expired: want, anyFound: true}, counted)
	result := compareExactly(t, node, file)
	assert.Equal(t, Result{Files: 1, Points: 16, Expired: want, Findings: fault.Findings{Warnings: want.Warnings()}}, result)
	assert.Equal(t, []string{
		"expired : 9 points have expired under the TTL of 1h on root.ttl.** (6), the TTL of 2h on root.ttl.`a.b`.** (2) and the TTL of 3h on root.ttl.`a.b`.own (1), or are about to, so they were not checked",
	}, summary(result.Warnings))

	node.deletePoint(t, "root.ttl.plain", "s", times[3])
	node.deletePoint(t, "root.ttl.kept.d", "s", times[0])
	counted = check(t, node, file)
	require.Len(t, counted.Problems, 2)
	assert.Regexp(t, "plain.s: the files have 2 points .* only 1", counted.Problems[0])
	assert.Regexp(t, "kept.d.s: the files have 5 points .* only 4", counted.Problems[1])
	assert.Equal(t, want, counted.Expired)
	result = compare(t, node, file)
	assert.Equal(t, []string{
		fmt.Sprintf("not-arrived root.ttl.kept.d.s: at time %d the file has 1, and the server has nothing", times[0]),
		fmt.Sprintf("not-arrived root.ttl.plain.s: at time %d the file has 1, and the server has nothing", times[3]),
	}, summary(result.Problems))
	assert.Equal(t, want, result.Expired)
}

func TestATablesTTLHidesPoints(t *testing.T) {
	node := newServer(t, "readback")
	times := minutesAgo(t, node, 90, 30, 20)
	device := tsfiletest.Device
	old := rowsAt(device("t", "old"), times[:1])
	file := write(t, tableFile(rowsAt(device("t", "a"), times), old, rowsAt(device("u", "a"), times)))
	load(t, node, file)
	run(t, node, iotdb.Table, "alter table readback.t set properties ttl = %d", hourMS)

	want := Expired{{"table readback.t", hourMS}: 2}
	assert.Equal(t, Counted{Points: 5, Expired: want, anyFound: true}, check(t, node, file))
	assert.Equal(t, Result{Files: 1, Points: 5, Expired: want, HasTables: true, Findings: fault.Findings{Warnings: want.Warnings()}}, compareExactly(t, node, file))

	more := write(t, tableFile(rowsAt(device("t", "a"), minutesAgo(t, node, 25))))
	assert.Len(t, check(t, node, file, more).Problems, 2, "a row and its point")
	assert.Len(t, compare(t, node, file, more).Problems, 2)

	result := compareExactly(t, node, write(t, tableFile(old)))
	assert.Empty(t, result.Warnings)
	assert.Equal(t, "expired : nothing was compared with the server, as all the files' points (1) have expired under the TTL of 1h on table readback.t", summary(result.Problems)[0])
}

func TestWhatHasAllExpiredIsNotVerified(t *testing.T) {
	_, node := newFake(t, iotdbtest.Options{})
	run(t, node, iotdb.Tree, "set ttl to root.** %d", hourMS)
	file := write(t, v3(points("d", 1, 1, 2)))
	load(t, node, file)
	assert.Equal(t, Counted{Expired: Expired{{"root.**", hourMS}: 2}}, check(t, node, file))
	assert.Equal(t, []string{"expired : nothing was compared with the server, as all the files' points (2) have expired under the TTL of 1h on root.**"},
		summary(compareExactly(t, node, file).Problems))
}

// slowFake returns a server with a TTL of an hour, on which each select takes ten minutes, up to a limit.
// The file has a point in the middle of each of the last 90 minutes, and is loaded.
func slowFake(t *testing.T, slowSelects int64) (node server, file File, times []int64) {
	var fake *iotdbtest.Fake
	var selects, delay atomic.Int64
	fake, node = newFake(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) iotdbtest.Answer {
		switch {
		case r.SQL == "show current_timestamp":
			delay.Store(0)
		case strings.HasPrefix(r.SQL, "select") && selects.Add(1) <= slowSelects:
			fake.AdvanceClock(10 * time.Minute)
			delay.Add(int64(10 * time.Minute))
		}
		return iotdbtest.Answer{}
	}})
	since = func(time.Time) time.Duration { return time.Duration(delay.Load()) }
	t.Cleanup(func() { since = time.Since })
	run(t, node, iotdb.Tree, "set ttl to root.** %d", hourMS)
	times = tsfiletest.Times(minutesAgo(t, node, 90)[0]+30_000, 60_000, 90)
	file = write(t, v3(points("d", 1, times...)))
	load(t, node, file)
	return node, file, times
}

func TestACountThatTheBoundaryOvertakesIsRepeated(t *testing.T) {
	node, file, times := slowFake(t, 2)
	node.deletePoint(t, "root.readback.d", "s", times[60])
	// The first count takes 10 minutes, so the second starts 20 minutes ahead of the boundary.
	counted := check(t, node, file)
	assert.EqualValues(t, 60, counted.Expired.Points())
	require.Len(t, counted.Problems, 1)
	assert.Regexp(t, "the files have 30 points .* only 29", counted.Problems[0])
}

func TestPointsThatExpireDuringAComparisonAreNeitherLostNorHideExtras(t *testing.T) {
	node, file, _ := slowFake(t, 2)
	result := compareExactly(t, node, file)
	assert.Empty(t, result.Problems)
	assert.Equal(t, []int64{50, 40}, []int64{result.Points, result.Expired.Points()})

	node, file, times := slowFake(t, 2)
	load(t, node, write(t, v3(points("d", 1, times[89]+1))))
	result = compareExactly(t, node, file)
	assert.EqualValues(t, 1, result.Extra)
	assert.Len(t, result.Problems, 2)
}

func TestTTLsOfDatabasesOnOldServers(t *testing.T) {
	_, node := newFake(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) iotdbtest.Answer {
		if r.SQL == "show all ttl" {
			return iotdbtest.Answer{Columns: []string{"Database", "TTL"}, Rows: [][]string{{"root.a.b", "5"}, {"root.c", ""}}}
		}
		return iotdbtest.Answer{}
	}})
	rules := newTTLs(node.Conn)
	for path, want := range map[string]TTL{"root.a.b": {"root.a.b", 5}, "root.a.b.c.d": {"root.a.b", 5}, "root.a.bc": noTTL, "root.c.d": noTTL} {
		got, err := rules.ofTreeDevice(t.Context(), path)
		require.NoError(t, err)
		assert.Equal(t, want, got, path)
	}
}

func TestHiddenPointsCountAsLostIfTheServerWillNotTellWhy(t *testing.T) {
	for _, refused := range []string{"show all ttl", "show current_timestamp"} {
		_, node := newFake(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) iotdbtest.Answer {
			if r.SQL == refused {
				return iotdbtest.Answer{Code: 803}
			}
			return iotdbtest.Answer{}
		}})
		run(t, node, iotdb.Tree, "set ttl to root.** %d", hourMS)
		file := write(t, v3(points("d", 1, 1)))
		load(t, node, file)
		for _, problems := range []fault.List{check(t, node, file).Problems, compare(t, node, file).Problems} {
			require.Len(t, problems, 1)
			assert.Equal(t, fault.NotArrived, problems[0].Code)
		}
	}
}

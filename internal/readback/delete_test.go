package readback

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/plainmerge"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

// These hold for a real server too, as those in servers_test.go do.

// held returns each point as measurement@time.
func held(t *testing.T, node server, name plainmerge.Name, measurements ...string) (all []string) {
	err := ReadDevice(t.Context(), node.Conn, name, measurements, timerange.Of(0, 9), func(measurement, _ string, time int64, _ tsfile.Value) {
		all = append(all, fmt.Sprint(measurement, "@", time))
	})
	require.NoError(t, err)
	slices.Sort(all)
	return all
}

func TestDeletingPointsTakesNoOthers(t *testing.T) {
	node := newServer(t, "root.readback")
	names := []string{"`*`", "`a,b.c`", "s1", "s2", "select", "t"}
	var groups []tsfiletest.Group
	for _, device := range []string{"d", "d.below", "e"} {
		g := points(device, 1, 1, 2, 3)
		chunk := g.Chunks[0]
		g.Chunks = nil
		for _, chunk.Name = range names {
			g.Chunks = append(g.Chunks, chunk)
		}
		groups = append(groups, g)
	}
	for _, g := range groups {
		load(t, node, write(t, v3(g)))
	}
	const device = "root.readback.d"
	require.NoError(t, DeletePoints(t.Context(), node.Conn, device, names[:1], timerange.Of(1, 1), 1))
	require.NoError(t, DeletePoints(t.Context(), node.Conn, device, names[:5], timerange.Of(2, 2), 5))
	require.NoError(t, DeletePoints(t.Context(), node.Conn, device, names, timerange.Of(3, 3), 6))
	require.Equal(t, []string{"`a,b.c`@1", "s1@1", "s2@1", "select@1", "t@1", "t@2"}, held(t, node, plainmerge.TreeName(device), names...))
	for _, other := range []string{device + ".below", "root.readback.e"} {
		require.Len(t, held(t, node, plainmerge.TreeName(other), names...), 18)
	}
}

func TestDeletingAlignedRowsTakesNoOtherDevices(t *testing.T) {
	node := newServer(t, "root.readback")
	const device, below = "root.readback.`a,b`", "root.readback.`a,b`.below"
	load(t, node, write(t, v3(wideRows(tsfiletest.Device(device), 2))), write(t, v3(points("`a,b`.below", 1, 1, 2))))
	for path, want := range map[string][]string{device: {"s0", "s1"}, below: nil, "root.readback.absent": nil} {
		columns, err := AlignedColumns(t.Context(), node.Conn, path)
		require.NoError(t, err)
		require.ElementsMatch(t, want, columns, path)
	}
	require.NoError(t, DeleteRows(t.Context(), node.Conn, plainmerge.TreeName(device), timerange.Of(2, 9)))
	require.Equal(t, []string{"s0@1", "s1@1"}, held(t, node, plainmerge.TreeName(device), "s0", "s1"))
	require.Equal(t, []string{"s@1", "s@2"}, held(t, node, plainmerge.TreeName(below), "s"))
}

func TestDeletingRowsTakesNoOtherDevices(t *testing.T) {
	node := newServer(t, "readback")
	ids := []tsfile.DeviceID{tsfiletest.Device("t"), tsfiletest.Device("t", ""), tsfiletest.Device("t", "a"), tsfiletest.Device("t", "a' or 'b"), tsfiletest.Device("t", "null")}
	var groups []tsfiletest.Group
	for _, id := range ids {
		groups = append(groups, textRows(id, "f", "x", nil, "x"))
	}
	load(t, node, write(t, tableFile(groups...)))
	nameOf := func(id tsfile.DeviceID) plainmerge.Name {
		return plainmerge.Name{Table: true, Database: "readback", ID: id}
	}
	for i, id := range ids {
		require.Equal(t, []string{"@1", "@2", "@3", "f@1", "f@3"}, held(t, node, nameOf(id)), "after deleting from %v", ids[:i])
		require.NoError(t, DeleteRows(t.Context(), node.Conn, nameOf(id), timerange.Of(2, 3)))
		require.Equal(t, []string{"@1", "f@1"}, held(t, node, nameOf(id)), id)
	}
}

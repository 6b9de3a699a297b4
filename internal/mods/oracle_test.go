package mods

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tsload/internal/timerange"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// IoTDB's own classes wrote these files; Oracle.java beside them describes each.
const oracle = "testdata/oracle/"

func oracleRows(t *testing.T, name string) (rows [][]string) {
	for line := range strings.Lines(string(readFile(t, oracle+name))) {
		rows = append(rows, strings.Split(strings.TrimSuffix(line, "\n"), "\t"))
	}
	require.NotEmpty(t, rows)
	return rows
}

// instants returns those of the listed times that are at least from.
func instants(t *testing.T, list string, from int64) (ranges timerange.Set) {
	for field := range strings.FieldsSeq(list) {
		time, err := strconv.ParseInt(field, 10, 64)
		require.NoError(t, err)
		if time >= from {
			ranges = append(ranges, timerange.Of(time, time))
		}
	}
	return ranges
}

func TestPatternsMatchAsInIoTDB(t *testing.T) {
	binary := binarySet(t, readFile(t, oracle+"tree.mods2"))
	text := textSet(t, string(readFile(t, oracle+"tree.mods")))
	for _, row := range oracleRows(t, "tree.tsv") {
		measurement, times, v3, v4 := row[0], row[1], id(row[2]), id(row[3:]...)
		for _, device := range [][]*string{v3, v4} {
			assert.Equal(t, instants(t, times, 0), binary.Device(device, false).Column(measurement, 700).Merged(timerange.All), "%q", row)
			// Record 7, which deletes time 14, has the file offset 700.
			assert.Equal(t, instants(t, times, 14), text.Device(device, false).Column(measurement, 699).Merged(timerange.All), "%q", row)
			assert.Equal(t, instants(t, times, 16), text.Device(device, false).Column(measurement, 700).Merged(timerange.All), "%q", row)
			assert.Empty(t, binary.Device(device, false).Rows().Merged(timerange.All))
		}
	}
}

func TestPredicatesMatchAsInIoTDB(t *testing.T) {
	set := binarySet(t, readFile(t, oracle+"table.mods2"))
	for _, row := range oracleRows(t, "table.tsv") {
		device := set.Device(id(row[2:]...), true)
		got := device.Rows().Merged(timerange.All)
		if row[0] != "" {
			got = device.Column(row[0], 7).Merged(timerange.All)
		}
		assert.Equal(t, instants(t, row[1], 0), got, "%q", row)
	}
}

func TestQuotesAreDroppedAsInIoTDB(t *testing.T) {
	for _, row := range oracleRows(t, "nodes.tsv") {
		assert.Equal(t, row[1], canonicalNode(row[0]))
	}
}

func serverFiles(t testing.TB, suffix string) []string {
	var paths []string
	for _, root := range []string{"corpus/server", "deletions"} {
		found, err := filepath.Glob("../../testdata/" + root + "/*/data/*/*/*/*/*" + suffix)
		require.NoError(t, err)
		paths = append(paths, found...)
	}
	require.NotEmpty(t, paths)
	return paths
}

func TestEveryServerFileIsRead(t *testing.T) {
	for _, path := range slices.Concat(serverFiles(t, TextSuffix), serverFiles(t, BinarySuffix)) {
		data := readFile(t, path)
		var s Set
		if strings.HasSuffix(path, TextSuffix) {
			require.NoError(t, s.AddText(data), path)
			assert.Equal(t, strings.Count(string(data), "\n"), s.Len(), path)
		} else {
			require.NoError(t, s.AddBinary(data), path)
			assert.Positive(t, s.Len(), path)
		}
	}
}

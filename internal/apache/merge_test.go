//go:build interop

package apache

import (
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Each of these holds a server's data folder, and the digest of what SQL on that server returned.
var serverFolders = []string{
	"corpus/server/1.3-tree", "corpus/server/2.0-tree", "corpus/server/2.0-table",
	"deletions/tree-names", "deletions/tree-patterns", "deletions/table-rows", "deletions/table-columns",
	// These servers were killed, and their newest rows are only in the write-ahead log beside the data folder.
	"crashed/1.3-tree", "crashed/2.0-beta-tree", "crashed/2.0-beta-table", "crashed/2.0-tree", "crashed/2.0-table",
}

func TestMergedFolderIsWhatTheServerReturned(t *testing.T) {
	t.Parallel()
	const day = 86_400_000
	for _, name := range serverFolders {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join("../../testdata", name)
			merged := runSplit(t, filepath.Join(dir, "data"), day, 0, "--merge")
			require.NoError(t, merged.err)

			found := javaV4.read(t, merged.outputs)
			for path, file := range found {
				requireTimesIncrease(t, path, file)
				dropRowsOfTreeDevices(file)
			}
			// This also shows that no two files share a partition, and so that none share a time.
			merged.requireReadBack(t, javaV4, found, readLines(t, filepath.Join(dir, "expect.tsv")))
		})
	}
}

// requireTimesIncrease checks that each series, as the reader found it, is in order and has no time twice.
func requireTimesIncrease(t *testing.T, path string, file *contents) {
	t.Helper()
	for key, points := range file.series {
		for i := 1; i < len(points); i++ {
			require.Less(t, points[i-1].time, points[i].time, "%v in %s", key, path)
		}
	}
}

// dropRowsOfTreeDevices leaves what SQL can show: it lists rows only for tables.
func dropRowsOfTreeDevices(file *contents) {
	maps.DeleteFunc(file.series, func(key seriesKey, _ []point) bool {
		return key.dataType == rowsType && strings.HasPrefix(key.device, "root.")
	})
}

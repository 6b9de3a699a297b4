package manifest

import (
	"math/big"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Folders that earlier releases wrote must stay readable, so this text never changes.
const version1 = `{"format_version": 1, "settings": {"interval_ms": 1000, "origin_ms": 0, "precision": "ms"}, "sources": [{
  "name": "x/a.tsfile", "path": "/data/x/a.tsfile", "size": 90, "checksum": "xxh3-128:01",
  "deletion_files": [{"suffix": ".mods", "size": 9, "checksum": "xxh3-128:02"}],
  "points": 3, "rows": 2, "min_time": -5, "max_time": 7, "points_deleted": 4,
  "iotdb": {"database": "root.db", "space": "sequence", "region": 1, "partition": 0, "created_ms": 17, "version": 2},
  "salvage": {"chunks": 1, "lost_from": 80, "lost_bytes": 10},
  "outputs": [
    {"path": "x/-1/a.tsfile", "partition": -1, "size": 50, "checksum": "xxh3-128:03", "points": 1, "rows": 1, "min_time": -5, "max_time": -4},
    {"path": "x/0/a.tsfile", "partition": 0, "size": 60, "checksum": "xxh3-128:04", "points": 2, "rows": 1, "min_time": 6, "max_time": 7}]}]}`

func TestVersion1KeepsEveryField(t *testing.T) {
	m, err := Decode([]byte("\xEF\xBB\xBF" + version1))
	require.NoError(t, err)
	data, err := m.Encode()
	require.NoError(t, err)
	upgrade := strings.NewReplacer(`"format_version": 1`, `"format_version": 2`, `"size": 90`, `"size": 90, "order": 1, "rank": [2, 0, 2, 17]`)
	require.JSONEq(t, upgrade.Replace(version1), string(data))
}

func TestVersion1GetsItsOrderFromTheNumbersInNames(t *testing.T) {
	m, err := Decode([]byte(`{"format_version": 1, "settings": {"interval_ms": 1000, "precision": "ms"}, "sources": [
	  {"name": "x-10.tsfile", "path": "/a/x.tsfile"}, {"name": "x-2.tsfile", "path": "/b/x.tsfile"},
	  {"name": "x.tsfile", "path": "/c/x.tsfile"}, {"name": "y.tsfile", "path": "/a/y.tsfile"}]}`))
	require.NoError(t, err)
	for i, want := range []int{3, 2, 1, 4} {
		require.Equal(t, want, m.Sources[i].Order)
	}
}

const merged = `{"format_version": 2, "settings": {"interval_ms": 1000, "origin_ms": 0, "precision": "ms"}, "sources": [],
  "failed": [{"path": "/data/b.tsfile", "order": 1, "code": "io", "message": "why"}],
  "merge": {"complete": true, "units": [{"database": "root.db", "model": "tree", "partition": 1, "inputs": "xxh3-128:01", "outputs": [
    {"path": "root.db/1/tree.tsfile", "partition": 1, "size": 50, "checksum": "xxh3-128:02", "points": 1, "rows": 1, "min_time": 1000, "max_time": 1001},
    {"path": "root.db/1/tree-2.tsfile", "partition": 1, "size": 50, "checksum": "xxh3-128:03", "points": 1, "rows": 1, "min_time": 1002, "max_time": 1003}]}]}}`

func TestMergeKeepsEveryField(t *testing.T) {
	m, err := Decode([]byte(merged))
	require.NoError(t, err)
	data, err := m.Encode()
	require.NoError(t, err)
	require.JSONEq(t, merged, string(data))
}

func TestDecodeRefusesAMergeThatItCannotTrust(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{`"failed": [`, `"failed": [null,`, "empty failure"},
		{`"units": [`, `"units": [null,`, "lacks its partition"},
		{`"model": "tree"`, `"model": "forest"`, "lacks its partition or its model"},
		{`"units": [`, `"units": [{"database": "root.db", "model": "tree", "partition": 1},`, "repeated"},
		{`root.db`, `..`, "is not an output"},
		{`tree-2`, `tree`, "is not an output"},
		{`"max_time": 1003`, `"max_time": 2000`, "is not an output"},
		{`"partition": 1, "size"`, `"size"`, "is not an output"},
	} {
		_, err := Decode([]byte(strings.ReplaceAll(merged, c.old, c.new)))
		require.ErrorContains(t, err, c.want, c.new)
	}
}

func TestEveryDatabaseHasAFolderOfItsOwn(t *testing.T) {
	seen := map[string]bool{}
	for _, database := range []string{"root.db", "..", "%..", "a/b", "a%2Fb", `a\b`, "/", WorkFolder, FileName} {
		path := (&Unit{Database: database, Model: TreeModel, Partition: new(big.Int)}).OutputPath(0)
		parts := strings.Split(path, "/")
		require.True(t, IsLocal(path), path)
		require.Len(t, parts, 3)
		require.NotContains(t, []string{WorkFolder, FileName}, parts[0])
		require.False(t, seen[path], path)
		seen[path] = true
	}
}

func TestDecodeRefusesWhatItCannotTrust(t *testing.T) {
	for _, c := range []struct{ old, new, want string }{
		{`"format_version": 1`, `"format_version": 3`, "needs a newer tsload"},
		{`"format_version": 1,`, ``, "not a manifest of tsload"},
		{`]}]}`, `]}`, "cannot read"},
		{`"interval_ms": 1000`, `"interval_ms": 0`, "settings are wrong"},
		{`"sources": [`, `"sources": [null,`, "missing"},
		{`"sources": [`, `"sources": [{"name": "x/a.tsfile"},`, "repeated"},
		{`"x/`, `"../`, "outside the folder"},
		{`"x/`, `"/x/`, "outside the folder"},
		{`a.tsfile`, `notes.txt`, "outside the folder"},
		{`"x/0/a.tsfile"`, `"x/0/../../../a.tsfile"`, "is not the path"},
		{`"partition": -1,`, ``, "is not the path"},
		{`"max_time": -4`, `"max_time": 0`, "not in partition -1"},
		{`"points": 3`, `"points": 4`, "add up to"},
	} {
		_, err := Decode([]byte(strings.ReplaceAll(version1, c.old, c.new)))
		require.ErrorContains(t, err, c.want, c.new)
	}
}

func FuzzManifest(f *testing.F) {
	f.Add([]byte(version1))
	f.Add([]byte(merged))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := Decode(data)
		if err != nil {
			return
		}
		for name := range m.Paths() {
			require.True(t, filepath.IsLocal(name) && strings.HasSuffix(name, ".tsfile"), name)
		}
		data, err = m.Encode()
		require.NoError(t, err)
		again, err := Decode(data)
		require.NoError(t, err)
		require.Equal(t, m.Paths(), again.Paths())
	})
}

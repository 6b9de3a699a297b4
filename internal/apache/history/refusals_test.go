//go:build e2e && unix

package history

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb"
)

// checkRefusals goes through what stops a migration with --schema-from, and then mends it.
func (r *rig) checkRefusals(t *testing.T) {
	source, destination := r.source.connect(t), r.destination.connect(t)
	source.empty()
	destination.empty()
	for _, statement := range []string{
		"create database root.site.north",
		"create timeseries root.site.north.d.s(speed) with datatype=INT32 tags(unit=rpm)",
		"insert into root.site.north.d(time, s, gone) values (1, 1, 1)",
		"flush",
	} {
		source.exec(iotdb.Tree, statement)
	}
	folder := filepath.Join(t.TempDir(), "copy")
	source.copyFolder(folder)
	loadInto := func(url string) error {
		_, err := r.tsload.Run("load", folder, "--to", url, "--schema-from", r.source.url(), "--state", t.TempDir())
		return err
	}
	requireRefusal := func(url, reason string) {
		t.Helper()
		there, here := source.answers(), destination.answers()
		require.ErrorContains(t, loadInto(url), reason)
		require.Equal(t, there, source.answers())
		require.Equal(t, here, destination.answers())
	}

	requireRefusal(r.source.url(), "name the same cluster")

	destination.exec(iotdb.Tree, "create timeseries root.site.north.d.s with datatype=DOUBLE")
	requireRefusal(r.destination.url(), "conflicts with the old server's")
	destination.empty()

	destination.exec(iotdb.Tree, "create user loader '"+password+"'")
	t.Cleanup(func() { destination.exec(iotdb.Tree, "drop user loader") })
	requireRefusal("iotdb://loader@"+r.destination.host(), "GRANT")

	source.exec(iotdb.Tree, "delete timeseries root.site.north.d.gone")
	requireRefusal(r.destination.url(), "root.site.north.d.gone: the file has points of this series, which the old server does not have")

	source.copyFolder(folder)
	want := source.answers()
	for range 2 {
		require.NoError(t, loadInto(r.destination.url()))
		require.Equal(t, want, destination.answers())
		require.Equal(t, want, source.answers())
	}
}

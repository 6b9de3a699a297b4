//go:build e2e && unix

package history

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

var provesFaults = flag.Bool("prove-faults", false, "also start the source on each case of recovery-faults, and require that it errs where it is known to")

// A recoveryFault is a state from which some servers recover other points than they had. tsload must not.
type recoveryFault struct {
	name string
	// servers are the beginnings of the versions that have the fault.
	servers     []string
	needsTables bool
	// crash brings the source into the state, and copies its folder.
	crash func(source *client, folder string)
}

var recoveryFaults = []recoveryFault{
	{"rows-after-a-deletion", []string{"2."}, false, crashAfterRewrite},
	{"table-deletion-without-footer", []string{"2."}, true, crashAfterTableDeletion},
	{"snapshot-after-a-query", []string{"1.", "2."}, false, crashAfterQueryAndSnapshot},
	{"snapshot-with-deleted-rows", []string{"2."}, false, crashAfterSnapshotWithDeletedRows},
	{"deletion-of-a-subtree", []string{"1."}, false, crashAfterSubtreeDeletion},
	{"tablets-of-a-flushed-device", []string{beta}, true, crashInFlushOfTablets},
}

func (r *rig) checkRecoveryFaults(t *testing.T) {
	for _, f := range recoveryFaults {
		t.Run(f.name, func(t *testing.T) {
			source := r.emptySource(t)
			if f.needsTables && !FeaturesFor(source.version, r.destination.connect(t).version).Tables {
				t.Skip("a server has no tables")
			}
			folder := filepath.Join(evidenceDir(t), "killed")
			f.crash(source, folder)
			want := r.sourceAnswers(t)
			require.NotEmpty(t, want.points)

			hasFault := slices.ContainsFunc(f.servers, func(prefix string) bool { return strings.HasPrefix(source.version, prefix) })
			if *provesFaults && hasFault {
				mistakes := differences(want.points, r.recoverByServer(t, folder).points)
				require.NotEmpty(t, mistakes, "%s recovers this correctly, so the case shows nothing", source.version)
				t.Logf("the server's own recovery makes %d differences, such as %s", len(mistakes), mistakes[len(mistakes)-1])
			}
			expectSameFromFiles(t, want, r.migrate(t, folder))
		})
	}
}

// recoverByServer kills the source, starts it on the data files and the log of a copy, and returns its answers.
func (r *rig) recoverByServer(t *testing.T, folder string) answers {
	r.source.kill(t)
	for _, name := range []string{"data", "wal"} {
		own := filepath.Join(r.source.dir, "data", "datanode", name)
		require.NoError(t, os.RemoveAll(own))
		require.NoError(t, os.CopyFS(own, os.DirFS(filepath.Join(folder, "datanode", name))))
	}
	require.NoError(t, r.source.start())
	return r.sourceAnswers(t)
}

// The server turns a logged deletion into one of the whole file, which also takes the rows that came after it.
func crashAfterRewrite(c *client, folder string) {
	c.exec(iotdb.Tree,
		"create timeseries root.fault.d.again INT32",
		"insert into root.fault.d(time, s, again) values (1, 1.5, 1), (2, 2.5, 2), (3, 3.5, 3), (4, 4.5, 4)",
		"delete from root.fault.d.s where time >= 2 and time <= 3",
		"insert into root.fault.d(time, s) values (2, 20.5)",
		"delete timeseries root.fault.d.again",
		"create timeseries root.fault.d.again TEXT",
		"insert into root.fault.d(time, again) values (3, 'three')",
	)
	c.copyFolder(folder)
}

// The server cannot read a table deletion without the file's footer, and loses it and all that follows.
func crashAfterTableDeletion(c *client, folder string) {
	// The flush begins a new log file, which is too short to be closed.
	c.exec(iotdb.Tree, "flush")
	c.exec(iotdb.Table,
		"create database fault",
		"create table fault.t(id string tag, v int32 field)",
		"insert into fault.t(time, id, v) values (1, 'a', 1), (2, 'a', 2), (1, 'b', 3), (2, 'b', 4)",
		"delete from fault.t where id = 'a' and time <= 1",
		"insert into fault.t(time, id, v) values (3, 'a', 5), (3, 'c', 6)",
	)
	c.copyFolder(folder)
}

// A query sorts an aligned device's times in place, and a snapshot then has them beside the unsorted values.
func crashAfterQueryAndSnapshot(c *client, folder string) {
	for _, n := range []int{5, 3, 9, 1, 7} {
		c.exec(iotdb.Tree, fmt.Sprintf("insert into root.fault.d(time, a, b) aligned values (%[1]d, %[1]d.5, 'at %[1]d')", n))
	}
	require.Len(c.t, c.query(iotdb.Tree, "select * from root.fault.d"), 5)
	c.snapshot()
	c.copyFolder(folder)
}

// The server misreads the snapshot's bitmap of deleted rows, and loses the rest of that log file.
func crashAfterSnapshotWithDeletedRows(c *client, folder string) {
	c.exec(iotdb.Tree,
		"insert into root.fault.d(time, a, b) aligned values (1, 1.5, 'one'), (2, 2.5, 'two'), (3, 3.5, 'three')",
		"delete from root.fault.d.* where time = 2",
	)
	c.snapshot()
	c.exec(iotdb.Tree,
		"insert into root.fault.d(time, a, b) aligned values (4, 4.5, 'four')",
		"insert into root.fault.other(time, s) values (5, 5.5)",
	)
	c.copyFolder(folder)
}

// snapshotMessage is what a server logs of each snapshot.
const snapshotMessage = "snapshots memTable"

// snapshot has the server snapshot the memtable of root.fault, with room left in that file of the log.
func (c *client) snapshot() {
	before := c.timesLogged(c.t, snapshotMessage)
	// A snapshot needs an older file of the log. A long text fills one.
	filler := fmt.Sprintf("insert into root.fault.filler(time, s) values (1, '%s')", strings.Repeat("x", logFileSize))
	c.exec(iotdb.Tree, filler, "delete timeseries root.fault.filler.s")
	c.run([]Step{{Dialect: iotdb.Tree, SQL: snapshotsOn}, {Dialect: iotdb.Tree, SQL: snapshotsOff}})
	require.Greater(c.t, c.timesLogged(c.t, snapshotMessage), before, "the server made no snapshot")
}

// The server replays a deletion that ends in ** only for the device above it.
func crashAfterSubtreeDeletion(c *client, folder string) {
	for _, device := range []string{"line", "line.d", "line.d.e", "other"} {
		c.exec(iotdb.Tree, fmt.Sprintf("insert into root.fault.%s(time, s) values (1, 1.5), (2, 2.5), (3, 3.5)", device))
	}
	c.exec(iotdb.Tree, "delete from root.fault.line.** where time = 2")
	c.copyFolder(folder)
}

// The server keeps the whole chunk groups of a half-flushed file, and replays their tablets all the same.
// A kill cannot be timed so well, so the copy is given the first part of what the flush then writes.
func crashInFlushOfTablets(c *client, folder string) {
	const table = "halfway"
	c.exec(iotdb.Table, "create database fault", "create table fault."+table+"(id string tag, v int32 field)")
	c.insertByCall(Step{Kind: InsertTablet, Rows: &Rows{
		Database: "fault", Table: table,
		Columns: []Column{{Name: "id", Type: tsfile.String, Category: Tag}, {Name: "v", Type: tsfile.Int32, Category: Field}},
		Times:   []int64{1, 2, 3, 4, 5, 6},
		Values:  [][]any{{"a", int32(1)}, {"a", int32(2)}, {"b", int32(3)}, {"b", int32(4)}, {"c", int32(5)}, {"c", int32(6)}},
	}})
	c.copyFolder(folder)
	unflushed := c.list().unflushedFiles()
	require.Len(c.t, unflushed, 1)
	c.exec(iotdb.Tree, "flush")

	// The header of each chunk group has the table's name. The cut falls in the third one's first chunk.
	sealed := tsfiletest.ReadFile(c.t, unflushed[0])
	headers := regexp.MustCompile(table).FindAllIndex(sealed, 3)
	require.Len(c.t, headers, 3)
	const intoChunk = 20
	inCopy, err := filepath.Rel(filepath.Join(c.dir, "data"), unflushed[0])
	require.NoError(c.t, err)
	require.NoError(c.t, os.WriteFile(filepath.Join(folder, inCopy), sealed[:headers[2][1]+intoChunk], 0o666))
}

//go:build e2e && unix

package history

// These cases each check one promise of a follower, on a source that is otherwise idle.

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/iotdb"
)

// times returns the times of a tree query's rows, or of a table query's.
func (c *client) times(dialect iotdb.Dialect, statement string) (times []int64) {
	c.t.Helper()
	for _, r := range c.query(dialect, statement) {
		if dialect == iotdb.Table {
			r.time = r.cells["time"].value.Bits
		}
		times = append(times, r.time)
	}
	slices.Sort(times)
	return times
}

// checkWait never flushes, so status --wait has only the log to go by.
func (r *rig) checkWait(t *testing.T) {
	f, source, destination := r.newFollower(t)
	var written []int64
	write := func() {
		time := int64(len(written) + 1)
		text := fmt.Sprintf("logged row %d.", time)
		source.exec(iotdb.Tree, fmt.Sprintf("insert into root.wait.d(time, s) values (%d, '%s')", time, text))
		source.awaitLogged(text)
		written = append(written, time)
	}
	requireWaitDelivers := func() {
		t.Helper()
		f.awaitDelivery()
		require.Equal(t, written, destination.times(iotdb.Tree, "select s from root.wait.d"))
	}
	requireWaitFails := func(why string) {
		t.Helper()
		output, err := f.status("--wait", "1s")
		require.Error(t, err, "status --wait succeeds though %s\n%s", why, output)
	}

	write()
	f.start()
	f.awaitState()
	requireWaitDelivers()
	for range 5 {
		write()
		requireWaitDelivers()
	}

	f.signal(syscall.SIGSTOP)
	write()
	requireWaitFails("the follower hangs")
	f.signal(syscall.SIGCONT)
	requireWaitDelivers()
	require.EqualValues(t, len(written), f.stop().Destinations[0].Points, "each point is sent once")

	write()
	requireWaitFails("no follower runs")
	f.start()
	requireWaitDelivers()
	require.NotEmpty(t, source.list().unflushedFiles())
}

// checkPartialCorrections writes a row three times into one memtable, the last time with a null. If each write
// became a file of the destination, its queries would fill that null with the oldest value.
func (r *rig) checkPartialCorrections(t *testing.T) {
	f, source, destination := r.newFollower(t)
	hasTables := FeaturesFor(source.version, destination.version).Tables
	if hasTables {
		source.exec(iotdb.Table, "create database partialrows", "create table partialrows.t(a double field, b double field)")
	}
	for i, rows := range []string{"(1, 1.5, 1.5), (2, 1.5, 1.5)", "(2, 2.5, 2.5)", "(1, 3.5, 3.5), (2, null, 3.5)"} {
		source.exec(iotdb.Tree, "insert into root.partial.d(time, a, b) aligned values "+rows)
		if hasTables {
			source.exec(iotdb.Table, "insert into partialrows.t(time, a, b) values "+rows)
		}
		source.awaitQuiet()
		if i == 0 {
			f.start()
			f.awaitState()
		}
		f.awaitDelivery()
	}
	f.cutOver(source)
	expectSameFromFiles(t, source.answers(), destination.answers())
}

// checkEmptyRows gives the destination overlapping files, one of which begins with a null in a table's only field.
// 2.0.1-beta returns that row out of order even for ORDER BY time, which verify must not take for a difference.
func (r *rig) checkEmptyRows(t *testing.T) {
	f, source, destination := r.newFollower(t)
	if !FeaturesFor(source.version, destination.version).Tables {
		t.Skip("a server has no tables")
	}
	source.exec(iotdb.Table, "create database emptyrows", "create table emptyrows.t(s double field)")
	for i, rows := range []string{"(100, 1.5)", "(20, 1.5)", "(10, null), (50, 2.5)"} {
		source.exec(iotdb.Table, "insert into emptyrows.t(time, s) values "+rows)
		source.awaitQuiet()
		if i == 0 {
			f.start()
			f.awaitState()
		}
		f.awaitDelivery()
	}
	f.cutOver(source)
	require.Equal(t, []int64{10, 20, 50, 100}, destination.times(iotdb.Table, "select * from emptyrows.t"))
	r.verifyInPlace(source)
}

// checkMiscount gives the destination three files, of which the first has only deleted points of a series. A server
// then takes the second by its statistics, and does not see that the third overwrites one of its points.
func (r *rig) checkMiscount(t *testing.T) {
	f, source, destination := r.newFollower(t)
	source.exec(iotdb.Tree, "insert into root.miscount.d(time, s, stays) values (1, 1, 1), (2, 1, 1), (100, null, 1)")
	f.start("--mirror")
	f.awaitState()
	f.cutOver(source)
	for _, statement := range []string{
		"delete from root.miscount.d.s",
		"insert into root.miscount.d(time, s) values (2, 2), (3, 2), (4, 2)",
		"insert into root.miscount.d(time, s) values (3, 3)",
	} {
		source.exec(iotdb.Tree, statement)
		f.cutOver(source)
	}
	warnings := r.verifyInPlace(source)
	require.Len(t, warnings, 1)
	assert.Equal(t, fault.Miscounted, warnings[0].Code)
	assert.Equal(t, "root.miscount.d.s", warnings[0].Series)
	assert.Contains(t, warnings[0].Message, "returns 3 points but counts 4")

	destination.mergeOverlaps()
	require.Empty(t, r.verifyInPlace(source))
	source.awaitMerged()
	expectSameFromFiles(t, source.answers(), destination.answers())
}

// checkMixedEncodings gives the destination one column in two encodings, and has it compact them. Without the
// setting that the warning names, 2.0.1-beta then returns other values.
func (r *rig) checkMixedEncodings(t *testing.T) {
	f, source, destination := r.newFollower(t)
	const later = "insert into root.mixed.d(time, s) aligned values (101, 7.5), (102, 8.5)"
	source.exec(iotdb.Tree, "create aligned timeseries root.mixed.d(s DOUBLE encoding=PLAIN)",
		"insert into root.mixed.d(time, s) aligned values (1, 0), (2, 1.25), (3, 2.5)")
	destination.exec(iotdb.Tree, "create aligned timeseries root.mixed.d(s DOUBLE encoding=GORILLA)", later, "flush")
	f.start()
	f.awaitState()
	f.cutOver(source)
	f.stop()
	assert.Equal(t, destination.version == beta, strings.Contains(f.log(), "inner_seq_performer=fast"))

	destination.exec(iotdb.Tree, "set configuration 'inner_compaction_candidate_file_num'='2'")
	defer destination.exec(iotdb.Tree, "set configuration 'inner_compaction_candidate_file_num'='30'")
	compacted := regexp.MustCompile(`/sequence/root\.mixed/.*` + compactedFile.String())
	require.Eventually(t, func() bool { return destination.list().has(compacted) }, patience, quietTime)
	destination.awaitQuiet()
	source.exec(iotdb.Tree, later)
	expectSameFromFiles(t, source.answers(), destination.answers())
}

// checkColumnDeletion deletes whole pages of one aligned column, and has the destination compact. Had it been sent
// the same deletion, that would bring the points back.
func (r *rig) checkColumnDeletion(t *testing.T) {
	f, source, destination := r.newFollower(t)
	if !destination.takesRowsAgain() {
		t.Skip("the destination is sent the same deletion")
	}
	source.exec(iotdb.Tree, Compaction(false))
	defer source.exec(iotdb.Tree, Compaction(true))
	var rows []string
	for time := 1; time <= 150; time++ {
		rows = append(rows, fmt.Sprintf("(%d, %v, %v)", time, float64(time)/7, float64(time)/3))
	}
	const insert = "insert into root.column.d(time, a, b) aligned values "
	source.exec(iotdb.Tree, insert+strings.Join(rows, ", "), "flush")
	f.start("--mirror")
	f.awaitState()
	f.awaitDelivery()
	for _, statement := range []string{"delete from root.column.d.a where time <= 100", insert + "(149, 0, 0)"} {
		source.exec(iotdb.Tree, statement)
		f.cutOver(source)
	}
	destination.mergeOverlaps()
	require.Len(t, destination.times(iotdb.Tree, "select a from root.column.d"), 50)
	expectSameFromFiles(t, source.answers(), destination.answers())
}

// checkOwnPointsSurvive deletes on the source where the destination has points that no follower sent.
func (r *rig) checkOwnPointsSurvive(t *testing.T) {
	f, source, destination := r.newFollower(t)
	hasTables := FeaturesFor(source.version, destination.version).Tables
	insert := func(c *client, time int, series, tag string) {
		c.exec(iotdb.Tree,
			fmt.Sprintf("insert into root.own.plain(time, %s) values (%d, 1.5)", series, time),
			fmt.Sprintf("insert into root.own.aligned(time, %s) aligned values (%d, 1.5)", series, time))
		if hasTables {
			c.exec(iotdb.Table, fmt.Sprintf("insert into ownrows.t(time, id, s) values (%d, '%s', 1.5)", time, tag))
		}
	}
	if hasTables {
		source.exec(iotdb.Table, "create database ownrows", "create table ownrows.t(id string tag, s double field)")
	}
	// Half of the rows are sent from a file, and half from the log.
	for _, time := range []int{10, 20, 30, 40, 50, 60} {
		insert(source, time, "s", "sent")
		if time == 30 {
			source.exec(iotdb.Tree, "flush")
		}
	}
	source.awaitQuiet()
	f.start("--mirror")
	f.awaitState()
	f.awaitDelivery()
	// 2.0 damages the file of rows that are deleted in memory.
	source.exec(iotdb.Tree, "flush")
	for _, time := range []int{5, 25, 35, 45, 70} {
		insert(destination, time, "s", "sent")
	}
	insert(destination, 30, "own", "own")
	destination.exec(iotdb.Tree, "insert into root.own.device(time, s) values (30, 1.5)")

	expectAfterDeleting := func(condition string, want ...int64) {
		t.Helper()
		source.exec(iotdb.Tree, "delete from root.own.** where "+condition)
		if hasTables {
			source.exec(iotdb.Table, "delete from ownrows.t where "+condition)
		}
		f.cutOver(source)
		for _, device := range []string{"root.own.plain", "root.own.aligned"} {
			assert.Equal(t, want, destination.times(iotdb.Tree, "select s from "+device), device)
			assert.Equal(t, []int64{30}, destination.times(iotdb.Tree, "select own from "+device), device)
		}
		assert.Equal(t, []int64{30}, destination.times(iotdb.Tree, "select s from root.own.device"))
		if hasTables {
			assert.Equal(t, want, destination.times(iotdb.Table, "select time from ownrows.t where id = 'sent'"))
			assert.Equal(t, []int64{30}, destination.times(iotdb.Table, "select time from ownrows.t where id = 'own'"))
		}
	}
	expectAfterDeleting("time >= 20 and time <= 50", 5, 10, 25, 35, 45, 60, 70)
	expectAfterDeleting("time >= 0", 5, 25, 35, 45, 70)
	require.Empty(t, f.unmirrored())
	require.Equal(t, !destination.keepsRewrites(), strings.Contains(f.log(), "turn its compactions off"))
}

// checkWithoutMirror has a deletion wait, through a restart, until --mirror is given.
func (r *rig) checkWithoutMirror(t *testing.T) {
	f, source, destination := r.newFollower(t)
	const series, query = "root.kept.d.s", "select s from root.kept.d"
	source.exec(iotdb.Tree, "insert into root.kept.d(time, s, other) values (1000, 1, 1), (2000, 2, 2), (3000, 3, 3), (4000, 4, 4)")
	f.start()
	f.awaitState()
	f.cutOver(source)
	require.Empty(t, f.unmirrored())

	source.exec(iotdb.Tree, "delete from "+series+" where time >= 2000 and time <= 3000")
	requireOnlyReported := func() {
		t.Helper()
		f.cutOver(source)
		require.Equal(t, []int64{1000, 2000, 3000, 4000}, destination.times(iotdb.Tree, query))
		require.Equal(t, []unmirrored{{series, 2000, 3000, 2}}, f.unmirrored())
		text, _ := f.status()
		require.Regexp(t, mentionsDeletion, text)
	}
	requireOnlyReported()
	require.Regexp(t, mentionsDeletion, f.log())
	f.kill()
	f.start()
	requireOnlyReported()

	f.stop()
	f.start("--mirror")
	require.Eventually(t, func() bool { return len(destination.times(iotdb.Tree, query)) < 4 }, patience, 50*time.Millisecond)
	f.awaitDelivery()
	require.Empty(t, f.unmirrored())
	expectSameFromFiles(t, source.answers(), destination.answers())
}

// mentionsDeletion matches a line with that deletion's series and range, as numbers or as dates.
var mentionsDeletion = regexp.MustCompile(`root\.kept\.d\.s.*(2000|00:00:02).*(3000|00:00:03)`)

// checkDroppedDatabase expects a report and no deletion. Files that are all gone may as well be a disk that is.
func (r *rig) checkDroppedDatabase(t *testing.T) {
	f, source, destination := r.newFollower(t)
	source.exec(iotdb.Tree, "insert into root.dropped.d(time, s) values (1, 1.5), (2, 2.5)", "insert into root.stays.d(time, s) values (1, 1.5)")
	f.start("--mirror")
	f.awaitState()
	f.cutOver(source)

	alreadyLogged := len(f.log())
	source.exec(iotdb.Tree, "delete database root.dropped", "insert into root.stays.d(time, s) values (2, 2.5)")
	source.awaitDroppedFiles()
	f.cutOver(source)
	require.Equal(t, []int64{1, 2}, destination.times(iotdb.Tree, "select s from root.stays.d"))
	require.Equal(t, []int64{1, 2}, destination.times(iotdb.Tree, "select s from root.dropped.d"))
	require.Contains(t, f.log()[alreadyLogged:], "root.dropped")
}

package history

import "tsload/internal/iotdb"

// A new period starts the server's cleaning of its log at once. With this ratio, that snapshots the oldest
// memtable a few times, or flushes it if it is not in the latest partition.
const (
	snapshotsOn  = `set configuration "wal_min_effective_info_ratio"="1000" "delete_wal_files_period_in_ms"="86400001"`
	snapshotsOff = `set configuration "wal_min_effective_info_ratio"="0.000000001" "delete_wal_files_period_in_ms"="86400000"`
)

// GenerateKilled returns the history of a seed that ends in a kill. Its second half is only in the log, and does
// what other histories must avoid: it deletes rows that are in memory, and writes where it has just deleted.
func GenerateKilled(seed uint64, features Features) History {
	g := newGenerator(seed, features)
	g.fillsFirstField = !features.KeepsEmptyRows
	g.begin()
	g.act(actionsPerHistory/2, g.serverActions(), g.dataActions())
	if g.oneIn(2) {
		g.leaveSnapshots()
	} else {
		g.leaveFlushedEntries()
	}
	g.isLastFlushDone = true
	g.act(actionsPerHistory/2, g.dataActions())
	g.leaveTraces()
	// No deletion follows these.
	g.fillsFirstField = false
	g.insertIntoTable()
	return History{Steps: g.steps, Killed: true}
}

// leaveSnapshots makes memtables in the latest partition only, so that they are snapshotted and not flushed.
func (g *generator) leaveSnapshots() {
	g.flush()
	g.isLastFlushDone = true
	g.staysInPartition = true
	g.act(actionsPerHistory/4, g.dataActions())
	g.staysInPartition = false
	g.snapshot()
}

func (g *generator) snapshot() {
	g.add(Snapshot, iotdb.Tree, snapshotsOn)
	g.add(Snapshot, iotdb.Tree, snapshotsOff)
}

// leaveFlushedEntries flushes the sequence or the unsequence space. Its entries stay in the log, between the other's.
func (g *generator) leaveFlushedEntries() {
	g.act(actionsPerHistory/4, g.dataActions())
	g.add(FlushOneSpace, iotdb.Tree, "flush %t", g.oneIn(2))
}

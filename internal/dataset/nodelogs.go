package dataset

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/wal"
)

// nodeLogs is what the checkpoints of one DataNode's logs say.
type nodeLogs struct {
	node *DataNode
	logs []*wal.Log
	// memtables are by the path of their file in a data folder.
	memtables map[string]loggedMemtable
	// unreadable is the first failure to open a log, or nil.
	unreadable *fault.Error
	// described has the logs that have been read whole, with nil for one that could not be.
	described map[*wal.Log]*wal.Description
}

type loggedMemtable struct {
	wal.Memtable
	log *wal.Log
}

func openLogs(ctx context.Context, node *DataNode) *nodeLogs {
	l := &nodeLogs{node: node, memtables: map[string]loggedMemtable{}, described: map[*wal.Log]*wal.Description{}}
	for _, dir := range node.Logs() {
		l.open(ctx, dir)
	}
	return l
}

// open adds the logs of one folder. Where two name one file, the one that was opened first counts.
func (l *nodeLogs) open(ctx context.Context, dir string) {
	names, err := wal.Nodes(ShortPath(dir))
	if err != nil {
		l.unreadable = cmp.Or(l.unreadable, fault.Of(err))
	}
	for _, name := range names {
		log, err := wal.OpenLog(ctx, name)
		if err != nil {
			l.unreadable = cmp.Or(l.unreadable, fault.Of(err))
			continue
		}
		l.logs = append(l.logs, log)
		for _, m := range log.Checkpoint.Memtables {
			known, ok := l.memtables[m.File]
			// An old server could flush several memtables to one file.
			if !ok || known.log == log && m.Number > known.Number {
				l.memtables[m.File] = loggedMemtable{m, log}
			}
		}
	}
}

// canRebuild reports whether the file's rows are all to be had: in a live memtable, or else in the file itself, as
// when the server stopped between flushing and sealing it.
func (l *nodeLogs) canRebuild(f *File) bool {
	m := l.memtables[f.PathInDataFolder()]
	if m.Live {
		return !lacksFiles(m.log)
	}
	return l.hasWholeLog(f) && endsWithFlush(f.Path)
}

func (l *nodeLogs) hasWholeLog(f *File) bool {
	logs := l.logsOf(f)
	return len(logs) > 0 && !slices.ContainsFunc(logs, lacksFiles) && l.damagedCheckpoint(f) == nil && l.unreadable == nil
}

// logsOf returns the logs that may be that of the file's region.
func (l *nodeLogs) logsOf(f *File) (logs []*wal.Log) {
	region := strconv.FormatInt(f.Origin.Region, 10)
	var shared []*wal.Log
	for _, log := range l.logs {
		name := filepath.Base(realOrAbsolute(log.Node))
		_, err := strconv.Atoi(name)
		switch {
		case name == f.Database+"-"+region || l.namesRegion(log, path.Join(f.Database, region)):
			logs = append(logs, log)
		// SimpleConsensus numbers its logs, and any may be the region's. One that is named alone proves nothing of the others.
		case err == nil && !slices.Contains(l.node.namedLogs, realOrAbsolute(log.Node)) && !l.isForeign(log):
			shared = append(shared, log)
		}
	}
	if len(logs) == 0 {
		return shared
	}
	return logs
}

// regionOf returns <database>/<region> for a path in a data folder.
func regionOf(file string) string { return path.Join(strings.Split(file, "/")[1:3]...) }

func (l *nodeLogs) namesRegion(log *wal.Log, region string) bool {
	for _, m := range log.Checkpoint.Memtables {
		if regionOf(m.File) == region {
			return true
		}
	}
	return false
}

// isForeign reports whether a log that the user has named is only about regions that the DataNode does not have.
func (l *nodeLogs) isForeign(log *wal.Log) bool {
	for _, m := range log.Checkpoint.Memtables {
		if l.node.hasRegionOf(m.File) {
			return false
		}
	}
	return len(l.node.namedLogs) > 0 && len(log.Checkpoint.Memtables) > 0
}

// damagedCheckpoint returns the damage behind which the file's memtable may be, or nil.
func (l *nodeLogs) damagedCheckpoint(f *File) *fault.Error {
	for _, log := range l.logsOf(f) {
		if log.Checkpoint.Damage != nil {
			return log.Checkpoint.Damage
		}
	}
	return nil
}

// isLostWithItsMemtable reports whether the file is empty, and its log is whole and has never heard of it. In the
// default wal_mode the record of a new memtable waits in memory with its rows, so a crash often leaves this.
func (l *nodeLogs) isLostWithItsMemtable(f *File) bool {
	_, known := l.memtables[f.PathInDataFolder()]
	return f.isEmpty() && !known && l.hasWholeLog(f) && l.node.CheckKeepsLog() == nil
}

// lacksFiles reports whether a log is without one of the two kinds of file that a server starts it with.
func lacksFiles(log *wal.Log) bool { return log.Checkpoint.Path == "" || len(log.Versions()) == 0 }

// whyNoMemtable explains a file that cannot be rebuilt.
func (l *nodeLogs) whyNoMemtable(f *File) *fault.Error {
	const findIt = "name the server's wal folder with --wal; to go without the rows that only it has, add --no-wal"
	explain := func(format string, args ...any) *fault.Error {
		return fault.New(fault.NoLog, f.Path, "the server had not flushed this file, and "+format, args...).Advise(findIt)
	}
	m, known := l.memtables[f.PathInDataFolder()]
	logs := l.logsOf(f)
	incomplete := slices.IndexFunc(logs, lacksFiles)
	switch {
	case l.node.CheckKeepsLog() != nil:
		setting := fault.Of(l.node.CheckKeepsLog())
		return explain("%s says that %s", setting.File, setting.Message).Advise("%s", setting.Advice)
	case l.unreadable != nil:
		return new(*l.unreadable)
	case len(l.node.Logs()) == 0:
		return explain("its write-ahead log is missing: there is no folder %s", f.DataFolder.usualLog())
	case len(logs) == 0:
		return explain("its write-ahead log is missing: %s has none for region %d of %s", l.folders(), f.Origin.Region, f.Database)
	case incomplete >= 0 && logs[incomplete].Checkpoint.Path == "":
		return explain("its write-ahead log %s has no .checkpoint file, which says what rows belong here", logs[incomplete].Node)
	case incomplete >= 0:
		return explain("its write-ahead log %s has no .wal file", logs[incomplete].Node)
	case known:
		return fault.New(fault.NoLog, f.Path, "the file is unfinished, but %s says that the server has flushed it, as when a running server is copied", m.log.Checkpoint.Path).
			Advise("copy the file again; to go without its rows, add --no-wal")
	case f.isEmpty():
		return explain("the write-ahead log in %s has nothing for it, so any rows that it had acknowledged for it are lost", l.folders()).
			Advise("a crash does that in the default wal_mode, ASYNC; if this is a copy, check that the wal folder is whole and from the same moment")
	}
	return explain("the write-ahead log in %s has no memtable for it", l.folders()).
		Advise("copy the file and the wal folder again; `tsload split --salvage` keeps the chunks that are in the file, and --no-wal goes without it")
}

func (l *nodeLogs) folders() string {
	var names []string
	for _, dir := range l.node.Logs() {
		names = append(names, ShortPath(dir))
	}
	return strings.Join(names, " and ")
}

// describe reads all of a memtable's log, once. It returns nil if any of that cannot be read.
func (l *nodeLogs) describe(ctx context.Context, m loggedMemtable) *wal.MemtableDescription {
	d, done := l.described[m.log]
	if !done {
		d, _ = wal.Describe(ctx, m.log.Node)
		l.described[m.log] = d
	}
	if d == nil || len(d.Damage) > 0 || lacksFiles(m.log) {
		return nil
	}
	i := slices.IndexFunc(d.Memtables, func(other wal.MemtableDescription) bool { return other.Memtable == m.Memtable })
	if i < 0 {
		return nil
	}
	return &d.Memtables[i]
}

// countRows returns how many rows the log has for a path in a data folder.
func (l *nodeLogs) countRows(ctx context.Context, file string) (rows int64, known bool) {
	m := l.memtables[file]
	if !m.Live {
		return 0, false
	}
	d := l.describe(ctx, m)
	// An old server deletes the entries that a snapshot stands for.
	if d == nil || d.Rows == 0 && d.Snapshots > 0 {
		return 0, false
	}
	return d.Rows, true
}

package dataset

import (
	"context"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/storage"
	"tsload/internal/wal"
)

// findLogs gives each folder of --wal to its DataNode. Without any, it takes those of the splits that are repeated.
func (s *search) findLogs(o Options) {
	nodes := slices.DeleteFunc(s.DataNodes(), func(n *DataNode) bool { return !n.IsOnDisk() })
	for _, name := range o.WAL {
		if err := s.assignLog(name, nodes); err != nil {
			s.refuse(err)
		}
	}
	if len(o.WAL) > 0 {
		return
	}
	for _, m := range o.Repeat {
		for _, name := range m.Inputs.WAL.Named {
			// One that has been moved since is missed when a file needs it.
			_ = s.assignLog(name, nodes)
		}
	}
}

func (s *search) assignLog(name string, nodes []*DataNode) *fault.Error {
	dir := realOrAbsolute(name)
	if name == "" || !isDirectory(dir) {
		return fault.New(fault.BadUsage, name, "--wal names no folder").Advise("name the server's wal folder, or one of the folders in it")
	}
	if len(nodes) > 1 {
		nodes = nearest(holdersOfFiles(nodes, dir), dir)
	}
	switch {
	case len(nodes) == 0:
		return fault.New(fault.BadUsage, name, "--wal names a log, but the paths hold no server's data folder").
			Advise("name the data folder too, with its empty files: they say which rows of the log count")
	case len(nodes) > 1:
		return fault.New(fault.BadUsage, name, "this log may be that of %s or of %s", nodes[0], nodes[1]).
			Advise("put it, or a link to it, beside its data folder under the name wal")
	case !slices.Contains(nodes[0].namedLogs, dir):
		nodes[0].namedLogs = append(nodes[0].namedLogs, dir)
	}
	return nil
}

// holdersOfFiles returns the DataNodes that have the most of the files that a folder's checkpoints name. Those
// names tell replicas apart, as they have the millisecond at which each began the file.
func holdersOfFiles(nodes []*DataNode, dir string) []*DataNode {
	var files []string
	// What cannot be read is reported by whoever needs the log.
	logs, _ := wal.Nodes(dir)
	for _, log := range logs {
		checkpoint, err := wal.ReadCheckpoint(context.Background(), log)
		if err != nil {
			continue
		}
		for _, m := range checkpoint.Memtables {
			files = append(files, m.File)
		}
	}
	return withHighest(nodes, func(n *DataNode) (held int) {
		for _, file := range files {
			if n.find(file) != "" {
				held++
			}
		}
		return held
	})
}

// nearest returns the DataNodes whose paths have the most folders in common with a directory.
func nearest(nodes []*DataNode, dir string) []*DataNode {
	return withHighest(nodes, func(n *DataNode) (common int) {
		for _, folder := range n.Folders {
			common = max(common, commonFolders(folder.Path, dir))
		}
		return common
	})
}

func withHighest(nodes []*DataNode, score func(*DataNode) int) (best []*DataNode) {
	highest := 0
	for _, node := range nodes {
		own := score(node)
		if own > highest {
			highest, best = own, nil
		}
		if own == highest {
			best = append(best, node)
		}
	}
	return best
}

// checkSpillDir refuses a folder in which even a short-lived file would be a write to the input.
func (s *search) checkSpillDir(name string) {
	if name == "" {
		return
	}
	dir := realOrAbsolute(name)
	if !isDirectory(dir) {
		s.refuse(fault.New(fault.BadUsage, name, "--spill-dir names no folder").Advise("make it first, on a disk with room for about the size of the log"))
		return
	}
	for _, folder := range s.folders {
		isAround := func(input string) bool { return storage.IsWithin(dir, input) }
		if folder.onDisk && (isAround(folder.Path) || slices.ContainsFunc(folder.node.Logs(), isAround)) {
			s.refuse(fault.New(fault.BadUsage, name, "--spill-dir lies in the server's folders, in which tsload never writes").Advise("name a folder elsewhere"))
			return
		}
	}
}

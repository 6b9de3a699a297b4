package dataset

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/fault"
)

// IsUnflushed reports whether a server had begun the file and not finished it when it was listed. Its rows
// are then in the write-ahead log.
func (f *File) IsUnflushed() bool { return f.unflushed }

// isUnflushed opens only a file without a .resource, which a server writes once it has sealed the file.
func isUnflushed(name string) bool {
	resource, err := os.Stat(name + resourceSuffix)
	hasResource := err == nil && resource.Size() > 0
	return !hasResource && !isSealed(name)
}

// Logs returns the real paths of the DataNode's wal folders that exist. One from Options.WAL takes the
// place of the others, and may be the folder of a single WAL node.
func (n *DataNode) Logs() (folders []string) {
	if len(n.namedLogs) > 0 {
		return n.namedLogs
	}
	for _, folder := range n.Folders {
		for _, log := range folder.logs {
			if isDirectory(log) && !slices.Contains(folders, log) {
				folders = append(folders, log)
			}
		}
	}
	return folders
}

// CheckKeepsLog fails if the DataNode's settings are known, and say that it keeps no write-ahead log.
func (n *DataNode) CheckKeepsLog() error {
	for _, folder := range n.Folders {
		if folder.keepsNoLog != nil {
			return folder.keepsNoLog
		}
	}
	return nil
}

func isDirectory(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// locateLogs notes where a data folder's log should be. Those beside it come first, since in a copy the
// settings may still name the folder of the server that it was taken from.
func (s *search) locateLogs(folder *DataFolder, at installation) {
	if folder.isSnapshot() {
		return
	}
	// The data folder may be a link to another disk.
	var around []string
	for _, name := range slices.Sorted(maps.Keys(s.foldersByName)) {
		if s.foldersByName[name] == folder {
			around = append(around, filepath.Dir(name))
		}
	}
	for _, dir := range append(around, filepath.Dir(folder.Path), cmp.Or(at.node, around[0])) {
		folder.logs = append(folder.logs, realOrAbsolute(filepath.Join(dir, "wal")))
	}
	if at.home != "" {
		folder.logs = append(folder.logs, configuredFolders(at.home, "dn_wal_dirs")...)
	}
	folder.keepsNoLog = whyNoLog(at)
}

func whyNoLog(at installation) *fault.Error {
	const advice = "run FLUSH on the server, or start the same version on a copy of its folders and stop it cleanly; to go without the rows that it had not flushed, add --no-wal"
	protocol, file := at.setting("data_region_consensus_protocol_class", "data_region_consensus_protocol")
	if strings.HasSuffix(protocol, "RatisConsensus") {
		return fault.New(fault.NoLog, ShortPath(file), "this server's data regions use RatisConsensus, which keeps no write-ahead log, and tsload does not read the Ratis log").Advise(advice)
	}
	mode, file := at.setting("wal_mode")
	if strings.EqualFold(mode, "DISABLE") {
		return fault.New(fault.NoLog, ShortPath(file), "this server's wal_mode is DISABLE, so it keeps no write-ahead log").
			Advise("run FLUSH on the server if it is still running; to go without the rows that it had not flushed, add --no-wal")
	}
	return nil
}

// setting returns the value from the first file that has one of the keys, or "".
func (at installation) setting(keys ...string) (value, file string) {
	for _, file := range at.settingsFiles() {
		values, _ := readProperties(file) // reported with the settings
		for _, key := range keys {
			if values[key] != "" {
				return values[key], file
			}
		}
	}
	return "", ""
}

// findLogs gives each folder of Options.WAL to its DataNode.
func (s *search) findLogs(named []string) {
	nodes := slices.DeleteFunc(s.DataNodes(), func(n *DataNode) bool { return !n.IsOnDisk() })
	for _, name := range named {
		dir := realOrAbsolute(name)
		owners := nearest(nodes, dir)
		switch {
		case name == "" || !isDirectory(dir):
			s.refuse(fault.New(fault.BadUsage, name, "--wal names no folder").Advise("name the server's wal folder, or one of the folders in it"))
		case len(owners) == 0:
			s.refuse(fault.New(fault.BadUsage, name, "--wal names a log, but the paths hold no server's data folder").
				Advise("name the data folder too, with its empty files: they say which rows of the log count"))
		case len(owners) > 1:
			s.refuse(fault.New(fault.BadUsage, name, "this log may be that of %s or of %s", owners[0], owners[1]).
				Advise("put it, or a link to it, beside its data folder under the name wal"))
		case !slices.Contains(owners[0].namedLogs, dir):
			owners[0].namedLogs = append(owners[0].namedLogs, dir)
		}
	}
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

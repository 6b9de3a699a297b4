package dataset

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/storage"
	"tsload/internal/tsfile"
	"tsload/internal/wal"
)

// IsUnflushed reports whether a server had begun the file and not finished it when it was listed. Its rows
// are then in the write-ahead log.
func (f *File) IsUnflushed() bool { return f.unflushed }

// isUnflushed opens only a file without a .resource, which a server writes once it has sealed the file.
func isUnflushed(name string) bool {
	resource, err := storage.Stat(name + resourceSuffix)
	hasResource := err == nil && resource.Size() > 0
	return !hasResource && !isSealed(name)
}

// isEmpty is for an unflushed file, which may have its head and nothing else.
func (f *File) isEmpty() bool { return f.Size <= int64(tsfile.HeadSize) }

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

// FloatPrecision returns how many decimals its server keeps of floats in RLE or TS_2DIFF, or nil if that is not known.
func (n *DataNode) FloatPrecision() (digits *int) {
	for _, folder := range n.Folders {
		digits = cmp.Or(digits, folder.floatPrecision)
	}
	return digits
}

func isDirectory(name string) bool {
	info, err := storage.Stat(name)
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
			around = append(around, storage.Dir(name))
		}
	}
	for _, dir := range append(around, storage.Dir(folder.Path), cmp.Or(at.node, around[0])) {
		folder.logs = append(folder.logs, realOrAbsolute(storage.Join(dir, "wal")))
	}
	if at.home != "" {
		folder.logs = append(folder.logs, configuredFolders(at.home, "dn_wal_dirs")...)
	}
	folder.keepsNoLog = whyNoLog(at)
	folder.floatPrecision = floatPrecisionOf(at)
}

func floatPrecisionOf(at installation) *int {
	const byDefault = "2"
	if at.home == "" || len(configuration(at.home)) == 0 {
		return nil
	}
	text, _ := at.setting("float_precision")
	digits, err := strconv.Atoi(cmp.Or(text, byDefault))
	if err != nil {
		return nil
	}
	return &digits
}

// usualLog returns where the user would expect the data folder's log.
func (f *DataFolder) usualLog() string {
	if len(f.logs) == 0 {
		return ShortPath(storage.Join(storage.Dir(f.Path), "wal"))
	}
	return ShortPath(f.logs[len(f.logs)-1])
}

func whyNoLog(at installation) *fault.Error {
	const advice = "run FLUSH on the server, or start the same version on a copy of its folders and stop it cleanly; to go without the rows that it had not flushed, add --no-wal"
	protocol, file := at.setting("data_region_consensus_protocol_class", "data_region_consensus_protocol")
	if strings.HasSuffix(protocol, "RatisConsensus") {
		return fault.New(fault.NoLog, ShortPath(file), "the data regions use RatisConsensus, which keeps no write-ahead log but one of its own that tsload does not read").Advise(advice)
	}
	mode, file := at.setting("wal_mode")
	if strings.EqualFold(mode, "DISABLE") {
		return fault.New(fault.NoLog, ShortPath(file), "wal_mode is DISABLE, so the server keeps no write-ahead log").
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

const nameDataFolder = "name its server's data folder, and if the log is not beside that, name it with --wal"

// IsLogFile reports whether a file is named as a log's are, and is not a TsFile.
func IsLogFile(name string) bool { return filepath.Ext(name) == ".wal" && !isSealed(name) }

func noTsFiles(dir string) *fault.Error {
	e := fault.New(fault.NoInput, dir, "the directory holds no *%s file", Suffix)
	logs, _ := wal.Nodes(dir)
	if len(logs) > 0 {
		return e.Advise("it is a write-ahead log, so " + nameDataFolder)
	}
	return e.Advise("check the path; a file with another ending must be named itself, and --include '*.csv' finds those of CSV or Parquet")
}

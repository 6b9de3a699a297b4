// Package wal reads IoTDB's write-ahead log, and never changes it.
//
// Rows wait in a memtable until the server flushes them to its TsFile, and meanwhile are only in the log.
// A wal folder has node folders, each a log of its own:
//
//	_<version>-<search index>-<status>.wal    inserts and deletions, each under its memtable's number (file.go)
//	_<version>.checkpoint                     which TsFile each number stands for (checkpoint.go)
//
// Only the version identifies a file, since the server renames it. It also deletes every file that no live
// memtable needs, so versions can be missing anywhere. Nothing has a checksum.
//
// A Log reads a node folder as it is, and a Follower one that a running server adds to.
package wal

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"tsload/internal/storage"
)

// A Position is a place between two entries of one node's log.
type Position struct {
	Version int64 `json:"version"`
	// Offset is in the file's entries, once they are decompressed and joined.
	Offset int64 `json:"offset"`
}

// Compare orders the positions of one run of a server.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.Version, other.Version), cmp.Compare(p.Offset, other.Offset))
}

var (
	logName        = regexp.MustCompile(`^_(\d{1,18})--?\d+-[01]\.wal$`)
	checkpointName = regexp.MustCompile(`^_(\d{1,18})\.checkpoint$`)
)

// Nodes returns the node folders in a wal folder, sorted: those that have a log file or a checkpoint.
// If dir has such files itself, it is among them.
func Nodes(dir string) ([]string, error) {
	entries, err := storage.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var nodes []string
	if slices.ContainsFunc(entries, isOfLog) {
		nodes = append(nodes, dir)
	}
	for _, entry := range entries {
		path := storage.Join(dir, entry.Name())
		info, err := storage.Stat(path)
		if err == nil && !info.IsDir() {
			continue
		}
		inside, err := storage.ReadDir(path)
		// A running server removes node folders.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if slices.ContainsFunc(inside, isOfLog) {
			nodes = append(nodes, path)
		}
	}
	return nodes, nil
}

func isOfLog(entry fs.DirEntry) bool {
	return logName.MatchString(entry.Name()) || checkpointName.MatchString(entry.Name())
}

// A listedFile is a log file or a checkpoint, under the name that it had when it was listed.
type listedFile struct {
	version int64
	path    string
}

// list returns the files of a node whose names match, by version.
func list(node string, name *regexp.Regexp) ([]listedFile, error) {
	found := map[int64]listedFile{}
	// One reading can miss a file that is renamed meanwhile, which happens to a file only once.
	for range 2 {
		entries, err := storage.ReadDir(node)
		if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			version, ok := versionOf(entry.Name(), name)
			if ok {
				found[version] = listedFile{version, storage.Join(node, entry.Name())}
			}
		}
	}
	return slices.SortedFunc(maps.Values(found), func(a, b listedFile) int { return cmp.Compare(a.version, b.version) }), nil
}

func versionOf(base string, name *regexp.Regexp) (version int64, ok bool) {
	match := name.FindStringSubmatch(base)
	if match == nil {
		return 0, false
	}
	version, err := strconv.ParseInt(match[1], 10, 64)
	return version, err == nil
}

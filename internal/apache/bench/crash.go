//go:build unix

package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tsload/internal/apache"
	"tsload/internal/apache/history"
)

const (
	crashedShape = "crashed"
	// crashRevision is raised whenever the workload changes, so that a cached one is written anew.
	crashRevision = "1"
	crashLogBytes = 1e9
	crashDevices  = 200
	crashHeap     = "8g"
	homeFolder    = "home"
)

// crashSettings give most of the heap to memtables, and take away every reason to flush one.
var crashSettings = []string{
	"datanode_memory_proportion=14:2:1:1:1:1",
	"flush_proportion=0.8",
	"reject_proportion=0.95",
	"avg_series_point_number_threshold=10000000",
	"target_chunk_point_num=10000000",
	"target_chunk_size=1073741824",
	"enable_timed_flush_seq_memtable=false",
	"enable_timed_flush_unseq_memtable=false",
	"wal_min_effective_info_ratio=0",
	"wal_mode=SYNC",
}

// A crashedServer is the folder of a server that was killed with all its points in the log.
type crashedServer struct {
	home             string
	logBytes, points int64
}

// cachedCrash returns the crashed server, which it makes on first use. A server remembers its ports.
func cachedCrash(port int) (crashedServer, error) {
	key := slices.Concat(crashSettings, []string{crashRevision, apache.IoTDB.String(), os.Getenv("IOTDB_LIBS"), strconv.Itoa(port)})
	dir, err := apache.Cached("inputs/"+crashedShape, key, func(dir string) error {
		log.Printf("writing inputs/%s", crashedShape)
		if err := removeSiblings(dir); err != nil {
			return err
		}
		points, err := writeAndKill(filepath.Join(dir, homeFolder), port)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, pointsFile), []byte(strconv.FormatInt(points, 10)), 0o644)
	})
	if err != nil {
		return crashedServer{}, err
	}

	crash := crashedServer{home: filepath.Join(dir, homeFolder)}
	crash.points, err = readPoints(dir)
	if err != nil {
		return crashedServer{}, err
	}
	crash.logBytes, err = sizeOfFiles(crash.home, ".wal")
	return crash, err
}

func newCrashNode(home string, port int) (*apache.Node, error) {
	node, err := apache.NewNode(home, port)
	node.Interval = week
	node.Settings = crashSettings
	node.Heap = crashHeap
	return node, err
}

// writeAndKill fills a new server's log, mostly with tablets, and returns the number of points.
func writeAndKill(home string, port int) (points int64, err error) {
	node, err := newCrashNode(home, port)
	if err != nil {
		return 0, err
	}
	if err := node.Up(); err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, node.Kill()) }()
	p, err := newPlant(node.Host(), crashDevices)
	if err != nil {
		return 0, err
	}
	defer p.session.Close()

	const tabletRows, singleRows = 1000, 30
	for logBytes := int64(0); logBytes < crashLogBytes; {
		err := errors.Join(p.advance(history.InsertTablet, tabletRows), p.advance(history.InsertRecords, singleRows), p.correct())
		if err != nil {
			return 0, err
		}
		logBytes, err = sizeOfFiles(home, ".wal")
		if err != nil {
			return 0, err
		}
	}
	flushedBytes, err := sizeOfFiles(filepath.Join(home, "data", "datanode", "data", "sequence", "root.plant"), ".tsfile")
	if err == nil && flushedBytes > 0 {
		return 0, fmt.Errorf("the server has flushed %d bytes, so not all its points are in the log", flushedBytes)
	}
	return p.points(), err
}

// sizeOfFiles adds up the files below dir whose names end in suffix.
func sizeOfFiles(dir, suffix string) (bytes int64, err error) {
	err = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, suffix) {
			return err
		}
		info, err := entry.Info()
		if errors.Is(err, fs.ErrNotExist) { // a running server has just renamed it
			return nil
		}
		if err == nil {
			bytes += info.Size()
		}
		return err
	})
	return bytes, err
}

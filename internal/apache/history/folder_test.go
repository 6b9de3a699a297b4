//go:build e2e && unix

package history

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/iotdb"
	"tsload/internal/readback"
)

// quietTime is several of the source's rounds of looking for files to compact.
const quietTime = 700 * time.Millisecond

// compactedFile matches a name whose count of inner or of cross compactions is not 0.
var compactedFile = regexp.MustCompile(`-([1-9]\d*-\d+|\d+-[1-9]\d*)\.tsfile$`)

// A listing has the size of each file of some folders.
type listing map[string]int64

// list has the data files and the write-ahead log.
func (c *client) list() listing {
	files := c.listFolder("data")
	maps.Copy(files, c.listFolder("wal"))
	return files
}

func (c *client) listFolder(name string) listing {
	files := listing{}
	err := filepath.WalkDir(filepath.Join(c.dir, "data", "datanode", name), func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if errors.Is(err, fs.ErrNotExist) { // the server has just removed it
			return nil
		}
		if err == nil && !info.IsDir() {
			files[path] = info.Size()
		}
		return err
	})
	require.NoError(c.t, err)
	return files
}

func (l listing) has(name *regexp.Regexp) bool {
	for path := range l {
		if name.MatchString(path) {
			return true
		}
	}
	return false
}

// unflushedFiles returns the TsFiles whose rows are all in the log, but for the server's own.
func (l listing) unflushedFiles() (paths []string) {
	for path, size := range l {
		if size == 0 && strings.HasSuffix(path, ".tsfile") && !strings.Contains(path, "/root.__") {
			paths = append(paths, path)
		}
	}
	return paths
}

var compactionLog = regexp.MustCompile(`compaction\.log$`)

// awaitChange gives a busy server time to begin compacting. It may find nothing to do.
func (c *client) awaitChange() {
	deadline := time.Now().Add(2 * quietTime)
	before := c.list()
	for maps.Equal(before, c.list()) && time.Now().Before(deadline) {
		time.Sleep(quietTime / 10)
	}
}

// awaitQuiet returns once no compaction runs, and the data files have not changed for a while.
func (c *client) awaitQuiet() {
	deadline := time.Now().Add(patience)
	before := c.list()
	for {
		time.Sleep(quietTime)
		after := c.list()
		if maps.Equal(before, after) && !after.has(compactionLog) {
			return
		}
		require.True(c.t, time.Now().Before(deadline), "the server's files keep changing")
		before = after
	}
}

// unsequenceFile matches the only files that can overlap others.
var unsequenceFile = regexp.MustCompile(`/unsequence/.*\.tsfile$`)

// awaitMerged returns once no files overlap.
func (c *client) awaitMerged() {
	deadline := time.Now().Add(patience)
	for c.awaitQuiet(); c.list().has(unsequenceFile); c.awaitQuiet() {
		require.True(c.t, time.Now().Before(deadline), "the server keeps files that overlap")
	}
}

// mergeOverlaps follows the advice for a server that miscounts, and then restores its default.
func (c *client) mergeOverlaps() {
	c.exec(iotdb.Tree, readback.MergeOverlaps)
	c.awaitMerged()
	c.exec(iotdb.Tree, "set configuration 'min_cross_compaction_unseq_file_level'='1'")
}

// regionFolder matches the path of a data file, and takes its region.
var regionFolder = regexp.MustCompile(`/(?:un)?sequence/[^/]+/(\d+)/-?\d+/[^/]+$`)

// awaitDroppedFiles returns once the files of dropped databases are gone. A server can answer the statement
// some seconds before that, and until then nothing in the folder says that they are not data.
func (c *client) awaitDroppedFiles() {
	isLive := map[string]bool{}
	for _, r := range c.regions() {
		isLive[strconv.FormatInt(r.cells["RegionId"].value.Bits, 10)] = true
	}
	isDropped := func(path string) bool {
		match := regionFolder.FindStringSubmatch(path)
		return match != nil && !isLive[match[1]] && !strings.Contains(path, "/root.__")
	}
	deadline := time.Now().Add(patience)
	for slices.ContainsFunc(slices.Collect(maps.Keys(c.list())), isDropped) {
		require.True(c.t, time.Now().Before(deadline), "the server keeps the files of a dropped database")
		time.Sleep(quietTime)
	}
}

// copyFolder copies the running server's data folder, as an operator would after a FLUSH. The server is idle,
// so without a flush these are the bytes that a kill would leave.
func (c *client) copyFolder(target string) {
	c.awaitDroppedFiles()
	deadline := time.Now().Add(patience)
	for {
		require.NoError(c.t, os.RemoveAll(target))
		before := c.list()
		err := os.CopyFS(target, os.DirFS(filepath.Join(c.dir, "data")))
		if err == nil && maps.Equal(before, c.list()) {
			return
		}
		require.True(c.t, time.Now().Before(deadline), "no stable copy: %v", err)
		c.awaitQuiet()
	}
}

// logFile matches the path of a log file. It takes the node and the version, which stay when the file is renamed.
var logFile = regexp.MustCompile(`/([^/]+/_\d+)-\d+-[01]\.wal$`)

func (l listing) logFiles() map[string]bool {
	files := map[string]bool{}
	for path := range l {
		if match := logFile.FindStringSubmatch(path); match != nil {
			files[match[1]] = true
		}
	}
	return files
}

// awaitLogged returns once a text is in the write-ahead log. A segment of a few rows is not compressed.
func (c *client) awaitLogged(text string) {
	require.Eventually(c.t, func() bool {
		for path := range c.listFolder("wal") {
			data, _ := os.ReadFile(path)
			if bytes.Contains(data, []byte(text)) {
				return true
			}
		}
		return false
	}, patience, 5*time.Millisecond, "%q never reaches the log", text)
}

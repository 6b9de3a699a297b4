//go:build e2e && unix

package history

import (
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
)

// quietTime is several of the source's rounds of looking for files to compact.
const quietTime = 700 * time.Millisecond

// compactedFile matches a name whose count of inner or of cross compactions is not 0.
var compactedFile = regexp.MustCompile(`-([1-9]\d*-\d+|\d+-[1-9]\d*)\.tsfile$`)

// A listing has the size of each file of a data folder.
type listing map[string]int64

func (c *client) list() listing {
	files := listing{}
	err := filepath.WalkDir(filepath.Join(c.dir, "data", "datanode", "data"), func(path string, entry fs.DirEntry, err error) error {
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

// regionFolder matches the path of a data file, and takes its region.
var regionFolder = regexp.MustCompile(`/(?:un)?sequence/[^/]+/(\d+)/-?\d+/[^/]+$`)

// awaitDroppedFiles returns once the files of dropped databases are gone. A server can answer the statement
// some seconds before that, and until then nothing in the folder says that they are not data.
func (c *client) awaitDroppedFiles() {
	regions := c.query(iotdb.Tree, "show regions")
	if c.hasTables() {
		regions = append(regions, c.query(iotdb.Table, "show regions")...)
	}
	isLive := map[string]bool{}
	for _, r := range regions {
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

// copyFolder copies the running server's data folder, as an operator would after a FLUSH.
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

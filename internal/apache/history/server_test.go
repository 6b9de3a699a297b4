//go:build e2e && unix

package history

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
	"tsload/internal/iotdb"
	"tsload/internal/iotdb/iotdbtest"
)

const (
	password = "root"
	// patience limits each wait for a server.
	patience = 2 * time.Minute
	// logFileSize is the size at which the source closes a file of its write-ahead log.
	logFileSize = 4000
	// nodeScript starts and stops servers. Tests run in their package's folder.
	nodeScript = "../node/node"
)

// The source makes many pages, chunks and compactions of little data.
var sourceSettings = []string{
	fmt.Sprint("time_partition_interval=", partitionLength),
	"max_number_of_points_in_page=5",
	"target_chunk_point_num=20",
	"chunk_point_num_lower_bound_in_compaction=4",
	"compaction_schedule_interval_in_ms=200",
	"compaction_max_aligned_series_num_in_one_batch=3",
	"inner_compaction_candidate_file_num=2",
	"min_cross_compaction_unseq_file_level=0",
	// Its answers must come from its files.
	"enable_last_cache=false",
	// Its log has many files, without which it makes no snapshot.
	fmt.Sprint("wal_file_size_threshold_in_byte=", logFileSize),
}

// With these, a row is in the log once it is acknowledged, and only the history makes snapshots.
var historySettings = []string{
	"wal_mode=SYNC",
	"wal_min_effective_info_ratio=0.000000001",
	"max_wal_memtable_snapshot_num=100",
}

var consensusSettings = map[string]string{
	"simple": "data_region_consensus_protocol_class=org.apache.iotdb.consensus.simple.SimpleConsensus",
	"iot":    "data_region_consensus_protocol_class=org.apache.iotdb.consensus.iot.IoTConsensus",
}

// The destination's partitions are three days to the source's two, so files are both cut and merged.
var destinationSettings = []string{"time_partition_interval=259200000"}

// A server is a real IoTDB on 127.0.0.1.
type server struct {
	dir  string
	port int
	// libs is its class path, or "" for the published release.
	libs     string
	settings []string
}

func (s *server) isRunning() bool {
	_, err := os.Stat(filepath.Join(s.dir, "datanode.pid"))
	return err == nil
}

// start returns when the server takes clients. It leaves alone one that an earlier run has left running.
func (s *server) start() error {
	if s.isRunning() {
		return nil
	}
	up := apache.Program{nodeScript, "up", s.dir, strconv.Itoa(s.port)}.Command(s.settings...)
	// With so little data the optimising compiler costs more than it saves.
	up.Env = append(os.Environ(), "IOTDB_LIBS="+s.libs, "JAVA_TOOL_OPTIONS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
	_, err := apache.Output(up)
	return err
}

func (s *server) kill(t *testing.T) {
	if !s.isRunning() {
		return
	}
	_, err := apache.Program{nodeScript}.Run("kill", s.dir)
	require.NoError(t, err)
}

// stop is a clean one, which flushes.
func (s *server) stop(t *testing.T) {
	_, err := apache.Program{nodeScript}.Run("down", s.dir)
	require.NoError(t, err)
}

func (s *server) host() string { return "127.0.0.1:" + strconv.Itoa(s.port) }
func (s *server) url() string  { return "iotdb://root@" + s.host() }

func (s *server) config() iotdb.Config {
	url := iotdb.URL{User: "root", Hosts: []string{s.host()}}
	return iotdb.Config{URL: url, Password: password, Timeout: patience, LoadTimeout: patience}
}

// A client is one test's connection to a server. An error of the server fails the test.
type client struct {
	*server
	t       *testing.T
	conn    *iotdb.Conn
	version string
	// countsByRows takes a table's count(*) from the rows that it returns.
	countsByRows bool
}

func (s *server) connect(t *testing.T) *client {
	conn := iotdbtest.Dial(t, s.config())
	description, err := conn.Describe(t.Context())
	require.NoError(t, err)
	return &client{server: s, t: t, conn: conn, version: description.Version}
}

func (c *client) hasTables() bool { return FeaturesFor(c.version, c.version).Tables }

func (c *client) keepsRewrites() bool  { return iotdb.Release(c.version).Since(2, 0, 4) }
func (c *client) takesRowsAgain() bool { return iotdb.Release(c.version).Since(2, 0, 0) }

func (c *client) exec(dialect iotdb.Dialect, statements ...string) {
	c.t.Helper()
	for _, statement := range statements {
		require.NoError(c.t, c.conn.Exec(context.Background(), dialect, statement), statement)
	}
}

// run runs the steps of a history.
func (c *client) run(steps []Step) {
	for _, step := range steps {
		if step.Rows != nil {
			c.insertByCall(step)
			continue
		}
		c.exec(step.Dialect, step.SQL)
		switch step.SQL {
		case Compaction(true):
			c.awaitChange()
			c.awaitQuiet()
		case Compaction(false):
			c.awaitQuiet()
		case snapshotsOn:
			c.awaitSnapshots()
		}
	}
}

func (c *client) insertByCall(step Step) {
	session, err := OpenSession(c.host(), step.Rows.Database)
	require.NoError(c.t, err)
	defer session.Close()
	require.NoError(c.t, session.Insert(step.Kind, step.Rows), step.SQL)
}

// awaitSnapshots returns once the task that snapshotsOn has started is done. It pauses for a second after a flush.
func (c *client) awaitSnapshots() {
	before := c.list()
	for {
		time.Sleep(2 * quietTime)
		after := c.list()
		if maps.Equal(before, after) {
			return
		}
		before = after
	}
}

// timesLogged counts a message in the DataNode's own log, since its last start.
func (s *server) timesLogged(t *testing.T, message string) int {
	text, err := os.ReadFile(filepath.Join(s.dir, "datanode.log"))
	require.NoError(t, err)
	return strings.Count(string(text), message)
}

// databases lists those of one model, without the server's own.
func (c *client) databases(dialect iotdb.Dialect) []string {
	if dialect == iotdb.Table && !c.hasTables() {
		return nil
	}
	return filter(c.column(dialect, "show databases", "Database"), func(name string) bool {
		return !isServersOwn(name) && name != "information_schema"
	})
}

// regions lists those of both models.
func (c *client) regions() []row {
	regions := c.query(iotdb.Tree, "show regions")
	if c.hasTables() {
		regions = append(regions, c.query(iotdb.Table, "show regions")...)
	}
	return regions
}

// awaitRegions returns once a server that has restarted takes writes.
func (c *client) awaitRegions() {
	deadline := time.Now().Add(patience)
	for slices.ContainsFunc(c.regions(), func(r row) bool { return r.text("Status") != "Running" }) {
		require.True(c.t, time.Now().Before(deadline), "a region does not start")
		time.Sleep(quietTime / 10)
	}
}

func isServersOwn(path string) bool { return strings.HasPrefix(path, "root.__") }

// empty removes all that a history or a load can have made.
func (c *client) empty() {
	for _, pipe := range c.column(iotdb.Tree, "show pipes", "ID") {
		c.exec(iotdb.Tree, "drop pipe "+pipe)
	}
	for _, database := range c.databases(iotdb.Tree) {
		c.exec(iotdb.Tree, "delete database "+iotdb.QuotePath(database))
	}
	for _, database := range c.databases(iotdb.Table) {
		c.exec(iotdb.Table, "drop database "+iotdb.QuoteName(database))
	}
	for _, template := range c.column(iotdb.Tree, "show device templates", "TemplateName") {
		c.exec(iotdb.Tree, "drop device template "+template)
	}
	for _, pattern := range c.column(iotdb.Tree, "show all ttl", "Device") {
		if pattern != "root.**" && !isServersOwn(pattern) {
			c.exec(iotdb.Tree, fmt.Sprintf("unset ttl from %s", pattern))
		}
	}
}

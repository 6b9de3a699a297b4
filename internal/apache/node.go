package apache

import (
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// A Node is a real IoTDB on 127.0.0.1, as node/node runs it.
type Node struct {
	script Program
	Dir    string
	Port   int
	// Interval is the length of its partitions: a day, unless it is changed before the first start.
	Interval time.Duration
	// Settings are more lines for iotdb-system.properties, each KEY=VALUE.
	Settings []string
	// Heap is the DataNode's, as in "8g", if the usual 2g will not do.
	Heap string
}

// NewNode describes the node whose data is in dir. It does not start it.
func NewNode(dir string, port int) (*Node, error) {
	root, err := Program{"go", "list", "-m", "-f", "{{.Dir}}"}.Run()
	script := filepath.Join(strings.TrimSpace(root), "internal", "apache", "node", "node")
	return &Node{script: Program{script}, Dir: dir, Port: port, Interval: 24 * time.Hour}, err
}

// URL returns what tsload reaches it by. The password is root.
func (n *Node) URL() string { return "iotdb://root@" + n.Host() }

// Host returns the host:port for clients.
func (n *Node) Host() string { return "127.0.0.1:" + strconv.Itoa(n.Port) }

// Up starts it, on the data that it has.
func (n *Node) Up() error {
	interval := "time_partition_interval=" + strconv.FormatInt(n.Interval.Milliseconds(), 10)
	return n.start(n.script.With("up", n.Dir, strconv.Itoa(n.Port), interval).With(n.Settings...))
}

// Join starts it as one more DataNode of the cluster that first began, with that node's settings.
func (n *Node) Join(first *Node) error {
	return n.start(n.script.With("join", n.Dir, strconv.Itoa(n.Port), first.Dir))
}

func (n *Node) start(script Program) error {
	cmd := script.Command()
	if n.Heap != "" {
		cmd.Env = append(cmd.Environ(), "IOTDB_HEAP="+n.Heap)
	}
	_, err := Output(cmd)
	return err
}

// StartCluster starts three nodes as one cluster, with two replicas of the data and three of the schema.
func StartCluster(nodes [3]*Node) error {
	for _, n := range nodes {
		n.Heap = "1g"
	}
	first := nodes[0]
	first.Settings = append(first.Settings,
		"data_replication_factor=2", "data_region_consensus_protocol_class=org.apache.iotdb.consensus.iot.IoTConsensus",
		"schema_replication_factor=3", "schema_region_consensus_protocol_class=org.apache.iotdb.consensus.ratis.RatisConsensus",
		"default_data_region_group_num_per_database=3")
	if err := first.Up(); err != nil {
		return err
	}
	var joining errgroup.Group
	for _, n := range nodes[1:] {
		joining.Go(func() error { return n.Join(first) })
	}
	return joining.Wait()
}

// Kill stops it as a power cut would.
func (n *Node) Kill() error {
	_, err := n.script.Run("kill", n.Dir)
	return err
}

// Client runs a command of IoTDB's own Java client: sql, digest or upload.
func (n *Node) Client(command, stdin string, args ...string) (string, error) {
	cmd := n.script.With(command, strconv.Itoa(n.Port)).Command(args...)
	cmd.Stdin = strings.NewReader(stdin)
	return Output(cmd)
}

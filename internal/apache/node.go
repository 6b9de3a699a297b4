package apache

import (
	"path/filepath"
	"strconv"
	"strings"
	"time"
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
	up := n.script.With("up", n.Dir, strconv.Itoa(n.Port), interval).Command(n.Settings...)
	if n.Heap != "" {
		up.Env = append(up.Environ(), "IOTDB_HEAP="+n.Heap)
	}
	_, err := Output(up)
	return err
}

// Join starts it as one more DataNode of the cluster that first began, with that node's settings.
func (n *Node) Join(first *Node) error {
	_, err := n.script.Run("join", n.Dir, strconv.Itoa(n.Port), first.Dir)
	return err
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

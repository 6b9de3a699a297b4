//go:build e2e && linux

package deploytest

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile/tsfiletest"
)

func TestLoadIntoAClusterSurvivesAKilledShard(t *testing.T) {
	t.Parallel()
	nodes := startCluster(t)
	t.Run("tree", func(t *testing.T) {
		s := loadWithAKill(t, nodes, crashedTree)
		requireAnswers(t, nodes, expected(t, crashedTree))

		// No shard has a unit at this time.
		_, err := nodes[0].Client("sql", "insert into root.plant.stray(time, s) values (1, 1)")
		require.NoError(t, err)
		s.remove(verifyLoad)
		require.Equal(t, "Failed", s.run(verifyLoad).Condition)
		require.Contains(t, s.logs(verifyLoad, "tsload"), "root.plant.stray")
	})
	t.Run("table", func(t *testing.T) {
		loadWithAKill(t, nodes, crashedTable)
		requireAnswers(t, nodes, expected(t, crashedTable), "plant")
	})
}

// startCluster has partitions of six hours, which give each shard more units than it has connections.
func startCluster(t *testing.T) (nodes [3]*apache.Node) {
	for i := range nodes {
		node, err := apache.NewNode(t.TempDir(), *firstPort+10*i)
		require.NoError(t, err)
		node.Interval = 6 * time.Hour
		t.Cleanup(func() { require.NoError(t, node.Kill()) })
		nodes[i] = node
	}
	require.NoError(t, apache.StartCluster(nodes))
	for _, node := range nodes {
		pidFiles, err := filepath.Glob(filepath.Join(node.Dir, "*.pid"))
		require.NoError(t, err)
		for _, name := range pidFiles {
			pid := strings.TrimSpace(string(tsfiletest.ReadFile(t, name)))
			require.NotZero(t, requireOnlyLoopback(t, pid))
		}
	}
	return nodes
}

// requireAnswers asks each DataNode with IoTDB's own client. A database means the table dialect.
func requireAnswers(t *testing.T, nodes [3]*apache.Node, digest string, database ...string) {
	for _, node := range nodes {
		answer, err := node.Client("digest", "", database...)
		require.NoError(t, err)
		require.Equal(t, digest, answer)
	}
}

func loadWithAKill(t *testing.T, nodes [3]*apache.Node, folder string) *site {
	// Each proxy lets a few uploads through, which together are fewer than any shard has, and holds the rest.
	const uploadsLetThrough = 2
	var proxies []*iotdbtest.Proxy
	var addresses []string
	for _, node := range nodes {
		proxy := iotdbtest.NewProxy(t, node.Port, false)
		proxy.StallsOneKind = true
		proxy.Stall(iotdbtest.Seal, uploadsLetThrough+1)
		proxies = append(proxies, proxy)
		addresses = append(addresses, proxy.Addr)
	}
	source := upload(t, folder) + "/backup/data"
	s := newSite(t, source)
	s.set("DESTINATION", "iotdb://root@"+strings.Join(addresses, ","))
	s.apply(load)

	victim := s.awaitShardInMidLoad()
	s.kill(load, victim)
	for _, proxy := range proxies {
		proxy.Resume()
	}

	require.Equal(t, outcome{Condition: "Complete", CompletedIndexes: "0-2", Failed: 1}, s.await(load))
	want := [shards][]int{{0}, {0}, {0}}
	want[victim] = []int{137, 0}
	require.Equal(t, want, s.exitCodes(load))
	s.kubectl("get", "pods", "-l", "job-name="+load.name())
	s.logs(load, "tsload")

	// The retry has gone on from the journal: it has sent some of its units, and not all.
	retry := s.kubectl("logs", s.attemptsAt(load.name(), victim)[1].pod.Metadata.Name)
	require.Less(t, numberIn(t, retry, `uploads .* in (\d+) file`), numberIn(t, retry, `has (\d+) of \d+ units`))

	require.Equal(t, complete, s.run(verifyLoad))
	require.Equal(t, shards, strings.Count(s.logs(verifyLoad, "status"), "3 of 3 shards finished"))
	s.logs(verifyLoad, "tsload")
	runOutside(t, "verify", source, "--server", nodes[2].URL(), "--exact")
	return s
}

// awaitShardInMidLoad returns the index of one that has had an upload acknowledged, and has files pending.
func (s *site) awaitShardInMidLoad() (index int) {
	type destination struct {
		Shard   struct{ Index int }
		Pending struct{ Files int }
		Queue   struct {
			Uploads int `json:"parcels_sent"`
		}
	}
	s.eventually(func(t *assert.CollectT) {
		// It exits with 1 while shards are unfinished.
		text, _ := tsloadImage.program().Run("status", s.state(), "--json")
		var status struct{ Destinations []destination }
		require.NoError(t, json.Unmarshal([]byte(text), &status))
		i := slices.IndexFunc(status.Destinations, func(d destination) bool { return d.Queue.Uploads > 0 && d.Pending.Files > 0 })
		require.NotEqual(t, -1, i, text)
		index = status.Destinations[i].Shard.Index
		s.t.Logf("in mid-load: %+v", status.Destinations[i])
	})
	return index
}

func numberIn(t *testing.T, text, pattern string) int {
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	require.NotNil(t, match, "%s in %s", pattern, text)
	number, err := strconv.Atoi(match[1])
	require.NoError(t, err)
	return number
}

//go:build s3 && unix

package e2e

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
	"tsload/internal/storage/s3test"
	tt "tsload/internal/tsfile/tsfiletest"
)

// newLoadSite needs the IoTDB that `make s3-load` starts.
func newLoadSite(t *testing.T) (*site, *apache.Node) {
	port, err := strconv.Atoi(os.Getenv("TSLOAD_E2E_PORT"))
	if err != nil {
		t.Skip("needs a running IoTDB; use `make s3-load`")
	}
	node, err := apache.NewNode(os.Getenv("TSLOAD_E2E_DIR"), port)
	require.NoError(t, err)
	return newSite(t).with("TSLOAD_PASSWORD=root"), node
}

// seriesOf returns the lines of a digest that are about the databases of the crashed server.
func seriesOf(digest string) (lines []string) {
	for line := range strings.Lines(digest) {
		if strings.HasPrefix(line, "root.plant") || strings.HasPrefix(line, "root.yard") {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestLoadOfAServersFolder(t *testing.T) {
	s, node := newLoadSite(t)
	source := s.put("node", tt.Testdata("crashed/2.0-tree"))
	s.run("load", source, "--to", node.URL())
	digest, err := node.Client("digest", "")
	require.NoError(t, err)
	want := seriesOf(string(tt.ReadFile(t, tt.Testdata("crashed/2.0-tree/expect.tsv"))))
	require.NotEmpty(t, want)
	assert.ElementsMatch(t, want, seriesOf(digest))
	s.run("verify", source, "--server", node.URL(), "--exact")
	assert.Contains(t, s.run("load", source, "--to", node.URL()).stdout.String(), "delivered by an earlier run")
	s.withoutKeys().run("status")
}

func TestLoadFollowsAPrefixThroughAnOutage(t *testing.T) {
	s, node := newLoadSite(t)
	arrive := func(i int) {
		s.putBytes(fmt.Sprintf("in/%d.tsfile", i), tt.OneDevice(tt.SeriesChunk("s", tt.Times(1_700_000_000_000+int64(i)*day, 1000, 10))).Bytes())
	}
	isDelivered := func() bool { return s.start("verify", s.url("in"), "--server", node.URL(), "--exact").Wait() == nil }
	arrive(0)
	follower := s.with("AWS_MAX_ATTEMPTS=1").start("load", s.url("in"), "--to", node.URL(), "--follow", "--poll", "200ms")
	require.Eventually(t, isDelivered, time.Minute, 200*time.Millisecond)
	for range 2 {
		s.await(s.always(s3test.List, "", unavailable))
	}
	arrive(1)
	s.proxy.Heal()
	require.Eventually(t, isDelivered, time.Minute, 200*time.Millisecond)
	s.run("status", "--wait", "30s")
	assert.Contains(t, follower.signal(syscall.SIGTERM).exits(0).stderr.String(), "trying S3 again")
}

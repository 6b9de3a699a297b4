//go:build e2e && unix

package e2e

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/tsfile"
	"tsload/internal/tsfile/tsfiletest"
)

var soakFiles = flag.Int("soak", 200, "how many files arrive in the soak; at most 10000, which is how many removed files status counts")

// A service is a load that follows a folder.
type service struct {
	*testing.T
	program    apache.Program
	dir, state string
	cmd        *exec.Cmd
	metrics    string
	model      tsfiletest.Model
}

func newService(t *testing.T, args ...string) *service {
	s := &service{T: t, dir: t.TempDir(), state: t.TempDir(), model: tsfiletest.Model{}}
	s.program = tsload.With("load", s.dir, "--follow", "--poll", "500ms", "--state", s.state, "--metrics-addr", "0").With(args...)
	return s
}

func (s *service) start() {
	var log string
	s.cmd, log = start(s.T, s.program)
	require.Eventually(s, func() bool {
		text, _ := os.ReadFile(log)
		s.metrics = string(regexp.MustCompile(`http://127\.0\.0\.1:\d+/metrics`).Find(text))
		return s.metrics != ""
	}, time.Minute, 10*time.Millisecond)
}

func (s *service) stop(signal syscall.Signal) {
	require.NoError(s, s.cmd.Process.Signal(signal))
	if err := s.cmd.Wait(); signal == syscall.SIGTERM {
		require.NoError(s, err, "SIGTERM is a clean stop")
		require.NoFileExists(s, filepath.Join(s.state, "live.json"))
	}
}

// arrive writes file n, whose points no other file has.
func (s *service) arrive(n, textSize int) {
	const day = 86_400_000
	chunk := tsfiletest.Chunk{Name: "s", Type: tsfile.Text, Pages: []tsfiletest.Page{{Times: tsfiletest.Times(int64(n%40*day+n*10), 1, 10)}}}
	for i := range 10 {
		chunk.Pages[0].Values = append(chunk.Pages[0].Values, fmt.Sprintf("%0*d", textSize, 10*n+i))
	}
	file := tsfiletest.File{Version: tsfile.V3, Groups: []tsfiletest.Group{{Device: tsfiletest.Device(fmt.Sprint("root.soak.d", n%23)), Chunks: []tsfiletest.Chunk{chunk}}}}
	file.Write(s, filepath.Join(s.dir, fmt.Sprintf("%06d.tsfile", n)))
	for series, points := range file.Model() {
		s.model.Add(series, points...)
	}
}

func (s *service) status(t require.TestingT, address string) destinationStatus {
	return statusOf(t, s.state, address)
}

func (s *service) awaitDelivered(address string, files int) {
	require.EventuallyWithT(s, func(t *assert.CollectT) {
		status := s.status(t, address)
		require.GreaterOrEqual(t, status.Delivered.Files, files, status)
	}, 10*time.Minute, 500*time.Millisecond)
}

func (s *service) metric(name string) float64 {
	reply, err := http.Get(s.metrics)
	require.NoError(s, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	require.NoError(s, err)
	m := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(name) + ` (\S+)$`).FindSubmatch(text)
	require.NotNil(s, m, name)
	value, err := strconv.ParseFloat(string(m[1]), 64)
	require.NoError(s, err)
	return value
}

func address() string { return fmt.Sprint("127.0.0.1:", node.Port) }

func TestStalledDestinationHoldsUpNoOtherAndCatchesUp(t *testing.T) {
	emptied(t)
	back := make(chan struct{})
	stalled := iotdbtest.NewFake(t, iotdbtest.Options{Hook: func(r iotdbtest.Request) iotdbtest.Answer {
		if r.Kind == iotdbtest.Seal {
			select {
			case <-back:
			case <-t.Context().Done():
			}
		}
		return iotdbtest.Answer{}
	}})
	other := stalled.Config().URL.Hosts[0]
	s := newService(t, "--to", node.URL(), "--to", stalled.URL(), "--memory", "64MiB")
	const files = 60 // of 1 MB, and so more than the queues may hold
	for n := range files {
		s.arrive(n, 100_000)
	}
	s.start()
	s.awaitDelivered(address(), files)
	requireServerHolds(t, s.model)
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		require.Regexp(t, `has had no data for \d+s, with a backlog of 60, because the server has not yet answered \(loading .*tsfile\)`, s.status(t, other).Explanation)
	}, time.Minute, 500*time.Millisecond)
	require.Empty(t, s.status(t, address()).Explanation)
	require.EqualValues(t, 1, s.metric(fmt.Sprintf(`tsload_queue_waiting{destination="iotdb://%s",for="server"}`, other)))
	require.EqualValues(t, 1, s.metric(fmt.Sprintf(`tsload_queue_memory_refused{destination="iotdb://%s"}`, other)))
	require.LessOrEqual(t, s.metric("tsload_memory_used_bytes"), s.metric("tsload_memory_limit_bytes"))
	require.Less(t, s.metric("go_memstats_sys_bytes")-s.metric("go_memstats_heap_released_bytes"), float64(64<<20))

	close(back)
	s.awaitDelivered(other, files)
	require.Zero(t, s.metric("tsload_memory_used_bytes"))
	got := tsfiletest.Model{}
	for _, u := range stalled.Uploads() {
		require.NoError(t, got.AddFile(tsfiletest.Open(t, u.Bytes)))
	}
	require.Equal(t, s.model.Digest(), got.Digest())
	s.stop(syscall.SIGTERM)
}

// The first half has the restarts, and the second one long life of the process, whose memory is watched.
func TestSoak(t *testing.T) {
	emptied(t)
	s := newService(t, "--to", node.URL())
	s.start()
	const waves = 10
	wave := *soakFiles / waves
	var heaps []float64
	for i := range waves {
		for n := i * wave; n < (i+1)*wave; n++ {
			s.arrive(n, 1)
		}
		if i < waves/2 {
			s.awaitDelivered(address(), i*wave+wave/2)
			s.stop([]syscall.Signal{syscall.SIGTERM, syscall.SIGKILL}[i%2])
			s.start()
		}
		s.awaitDelivered(address(), (i+1)*wave)
		// The collector sets its next goal from what was alive, which makes this steadier than the heap's size.
		heaps = append(heaps, s.metric("go_memstats_next_gc_bytes"))
		t.Logf("%d files: %.0f MiB resident, heap goal %.0f MiB", (i+1)*wave, s.metric("process_resident_memory_bytes")/(1<<20), heaps[i]/(1<<20))
		require.Zero(t, s.metric("tsload_memory_used_bytes"))
		// As an operator would, clear away what has been delivered.
		for n := i * wave; n < (i+1)*wave; n++ {
			require.NoError(t, os.Remove(filepath.Join(s.dir, fmt.Sprintf("%06d.tsfile", n))))
		}
	}
	// A collection in the middle of a wave counts that wave's files too, so each end is the lower of two readings.
	early := min(heaps[waves/2], heaps[waves/2+1])
	late := min(heaps[waves-2], heaps[waves-1])
	require.Less(t, late, early+(32<<20))
	require.Zero(t, s.status(t, address()).Failed.Files)
	s.stop(syscall.SIGTERM)
	requireServerHolds(t, s.model)
}

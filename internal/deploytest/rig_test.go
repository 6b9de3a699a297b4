//go:build e2e && linux

package deploytest

import (
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/apache"
)

// The tests here show that the others run under the conditions that they claim.

func TestControlPlaneListensOnLoopbackOnly(t *testing.T) {
	// This waits for the controller manager.
	newSite(t, "")
	var sockets []int
	for _, cmd := range kubernetes.processes {
		sockets = append(sockets, requireOnlyLoopback(t, strconv.Itoa(cmd.Process.Pid)))
	}
	require.Equal(t, []int{2, 1, 0}, sockets, "of etcd, the API server and the controller manager")
}

// requireOnlyLoopback returns how many sockets a process listens on.
func requireOnlyLoopback(t *testing.T, pid string) (sockets int) {
	listing, err := apache.Program{"ss", "-Hltnp"}.Run()
	require.NoError(t, err)
	for line := range strings.Lines(listing) {
		if strings.Contains(line, "pid="+pid+",") {
			require.Regexp(t, `^127\.0\.0\.1:\d+$`, strings.Fields(line)[3], line)
			sockets++
		}
	}
	return sockets
}

func TestAPodThatIsNotRestrictedIsRefused(t *testing.T) {
	s := newSite(t, "")
	s.edit("common/job.yaml", "runAsNonRoot: true", "runAsNonRoot: false")
	_, err := s.tryKubectl("apply", "-k", string(split), "--dry-run=server")
	require.ErrorContains(t, err, "would violate PodSecurity")
}

func TestAProcessOverItsLimitOrItsGracePeriodIsKilled(t *testing.T) {
	large := exec.Command("sleep", "60")
	require.NoError(t, large.Start())
	e := supervise(t.Context(), large, 4096, nil)
	require.Equal(t, ending{137, "OOMKilled", e.FinishedAt}, e)

	deaf := exec.Command("sh", "-c", "trap '' TERM; echo; exec sleep 60")
	stdout, err := deaf.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, deaf.Start())
	_, err = stdout.Read(make([]byte, 1))
	require.NoError(t, err)
	deleted := make(chan time.Duration, 1)
	deleted <- 50 * time.Millisecond
	e = supervise(t.Context(), deaf, 1<<30, deleted)
	require.Equal(t, ending{137, "Error", e.FinishedAt}, e)
}

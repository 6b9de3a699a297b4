//go:build e2e && linux

package deploytest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"time"
)

// An ending is how a container has terminated, in the API's words.
type ending struct {
	ExitCode   int       `json:"exitCode"`
	Reason     string    `json:"reason"`
	FinishedAt time.Time `json:"finishedAt"`
}

// supervise waits for a process that has started. It ends it when a grace period arrives, and kills it once it has had more
// memory than the limit, as the kernel would. Only a privileged user could leave that to a control group.
func supervise(ctx context.Context, cmd *exec.Cmd, memoryLimit quantity, deleted <-chan time.Duration) ending {
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	var graceEnded <-chan time.Time
	isOutOfMemory := false
	for tick := time.Tick(5 * time.Millisecond); ; {
		select {
		case <-exited:
			return endingOf(cmd.ProcessState, isOutOfMemory)
		case grace := <-deleted:
			_ = cmd.Process.Signal(syscall.SIGTERM)
			graceEnded = time.After(grace)
			deleted = nil
		case <-graceEnded:
			_ = cmd.Process.Kill()
		case <-tick:
			isOutOfMemory = isOutOfMemory || memoryLimit > 0 && peakMemory(cmd.Process.Pid) > memoryLimit
			if isOutOfMemory || ctx.Err() != nil {
				_ = cmd.Process.Kill()
			}
		}
	}
}

func endingOf(state *os.ProcessState, isOutOfMemory bool) ending {
	e := ending{ExitCode: state.ExitCode(), Reason: "Error", FinishedAt: time.Now()}
	status := state.Sys().(syscall.WaitStatus)
	if status.Signaled() {
		e.ExitCode = 128 + int(status.Signal())
	}
	switch {
	case e.ExitCode == 0:
		e.Reason = "Completed"
	case isOutOfMemory:
		e.Reason = "OOMKilled"
	}
	return e
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMemory returns 0 for a process that has ended.
func peakMemory(pid int) quantity {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := peakLine.FindSubmatch(status)
	if match == nil {
		return 0
	}
	kibibytes, _ := strconv.Atoi(string(match[1]))
	return quantity(kibibytes << 10)
}

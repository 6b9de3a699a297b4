//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"tsload/internal/apache"
)

// launchCommand makes this program time another. On Linux a child's peak memory starts at its
// parent's, so the parent has to be a fresh process of a few megabytes.
const launchCommand = "launch"

// usage is the outcome of one run of a process.
type usage struct {
	Seconds   float64
	PeakBytes int64
	Stdout    string
}

// timeProcess runs the program once, with nothing left for the disk to write from before.
func timeProcess(program apache.Program) (usage, error) {
	self, err := os.Executable()
	if err != nil {
		return usage{}, err
	}
	settleDisk()
	output, err := apache.Program{self, launchCommand}.Run(program...)
	if err != nil {
		return usage{}, err
	}
	var u usage
	err = json.Unmarshal([]byte(output), &u)
	return u, err
}

func settleDisk() {
	unix.Sync()
}

func launch(args []string) error {
	cmd := exec.Command(args[0], args[1:]...)
	start := time.Now()
	stdout, err := apache.Output(cmd)
	elapsed := time.Since(start)
	if err != nil {
		return fmt.Errorf("%w\n%s", err, stdout)
	}
	peak := int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // 32 bits on some systems
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return json.NewEncoder(os.Stdout).Encode(usage{elapsed.Seconds(), peak, stdout})
}

// A timing sums up the runs of one configuration.
type timing struct {
	seconds   []float64
	peakBytes int64
}

func (t *timing) add(u usage) {
	t.seconds = append(t.seconds, u.Seconds)
	t.peakBytes = max(t.peakBytes, u.PeakBytes)
}

func (t *timing) median() float64 {
	sorted := slices.Sorted(slices.Values(t.seconds))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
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
	Seconds, ProcessorSeconds float64
	PeakBytes                 int64
	// ReadBytes counts reads of files and sockets alike. It is 0 on a system that does not tell.
	ReadBytes int64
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
	readBefore := bytesReadSoFar()
	start := time.Now()
	stdout, err := apache.Output(cmd)
	elapsed := time.Since(start)
	if err != nil {
		return fmt.Errorf("%w\n%s", err, stdout)
	}
	peak := int64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // 32 bits on some systems
	if runtime.GOOS != "darwin" {
		// Only macOS counts bytes.
		peak *= 1024
	}
	u := usage{Seconds: elapsed.Seconds(), PeakBytes: peak, Stdout: stdout}
	u.ProcessorSeconds = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	readAfter := bytesReadSoFar()
	if readAfter > 0 {
		// The program's output was read by this process.
		u.ReadBytes = readAfter - readBefore - int64(len(stdout))
	}
	return json.NewEncoder(os.Stdout).Encode(u)
}

// bytesReadSoFar returns what this process has read, or 0 on a system other than Linux. The kernel
// adds a child's reads to its parent's once the parent has waited for it.
func bytesReadSoFar() int64 {
	count, _ := strconv.ParseInt(procField("/proc/self/io", "rchar"), 10, 64)
	return count
}

// A timing sums up the runs of one configuration.
type timing struct {
	seconds []float64
	// These are the most of any run.
	peakBytes, readBytes int64
}

func (t *timing) add(u usage) {
	t.seconds = append(t.seconds, u.Seconds)
	t.peakBytes = max(t.peakBytes, u.PeakBytes)
	t.readBytes = max(t.readBytes, u.ReadBytes)
}

func (t *timing) median() float64 {
	sorted := slices.Sorted(slices.Values(t.seconds))
	lowerMiddle := sorted[(len(sorted)-1)/2]
	upperMiddle := sorted[len(sorted)/2]
	return (lowerMiddle + upperMiddle) / 2
}

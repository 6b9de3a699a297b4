//go:build unix

package main

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/tsfile/growthtest"
)

type memoryReport struct {
	Points int64
	fault.Findings
}

func runForReport(t *testing.T, command *exec.Cmd) (report memoryReport, exit int) {
	stdout, _ := command.Output()
	require.NoError(t, json.Unmarshal(stdout, &report))
	return report, command.ProcessState.ExitCode()
}

func TestWhatCannotFitIsRefusedWithTheMemoryThatSuffices(t *testing.T) {
	for name, c := range map[string]struct {
		write growthtest.Shape
		size  int
		cause string
	}{
		"chunks":  {growthtest.Chunks, 90_000, "lists 90000 chunks"},
		"devices": {growthtest.Devices, 90_000, "has 90000 devices"},
		"files":   {growthtest.Files, 5_000, "hold 5000 files"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in, out := t.TempDir(), filepath.Join(t.TempDir(), "out")
			points, err := c.write(in, c.size)
			require.NoError(t, err)
			args := []string{"split", in, "--merge", "--out", out, "--json", "--memory"}

			refused, exit := runForReport(t, tsload(append(args, "64MB")...))
			require.Equal(t, 3, exit)
			require.Len(t, refused.Problems, 1)
			assert.Equal(t, fault.Memory, refused.Problems[0].Code)
			assert.Contains(t, refused.Problems[0].Message, c.cause)
			assert.NoDirExists(t, out)

			needed := regexp.MustCompile(`--memory (\d+MiB)`).FindStringSubmatch(refused.Problems[0].Advice)
			require.NotNil(t, needed, refused.Problems[0].Advice)
			done, exit := runForReport(t, tsload(append(args, needed[1])...))
			require.Equal(t, 0, exit, done.Problems)
			assert.Equal(t, points, done.Points)
		})
	}
}

func TestTheDefaultMemoryStaysUnderTheSystemsLimit(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux enforces it")
	}
	in := t.TempDir()
	_, err := growthtest.Chunks(in, 1)
	require.NoError(t, err)
	output, err := exec.Command("sh", "-c", `ulimit -d 265536 && exec tsload verify "$0" --log-level debug`, in).CombinedOutput()
	require.NoError(t, err, string(output))
	assert.Contains(t, string(output), "memory=163840000")
}

func TestASignalEndsACommandWhoseReaderHasStopped(t *testing.T) {
	in := t.TempDir()
	_, err := growthtest.Texts(in, 2)
	require.NoError(t, err)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	cat := tsload("cat", in)
	cat.Stdout = writer
	require.NoError(t, cat.Start())
	require.NoError(t, writer.Close())
	// Part of a text has come, and the pipe cannot take the rest.
	_, err = io.ReadFull(reader, make([]byte, 1000))
	require.NoError(t, err)
	require.NoError(t, cat.Process.Signal(syscall.SIGTERM))
	_ = cat.Wait()
	assert.Equal(t, 130, cat.ProcessState.ExitCode())
}

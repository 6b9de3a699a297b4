//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/checksum"
	"tsload/internal/manifest"
	tt "tsload/internal/tsfile/tsfiletest"
)

func tsload(args ...string) *exec.Cmd {
	command := exec.Command("tsload", args...)
	command.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	return command
}

// contents returns the checksum of each file below dir, and "" for each folder.
func contents(t *testing.T, dir string) map[string]checksum.Sum {
	found := map[string]checksum.Sum{}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if found[name] = ""; err == nil && !entry.IsDir() {
			found[name] = checksum.Of(tt.ReadFile(t, dir+"/"+name))
		}
		return nil
	})
	return found
}

// runSignalled signals a split some time after it has begun to write, and returns its exit code.
func runSignalled(t *testing.T, split *exec.Cmd, signal os.Signal, delay time.Duration) int {
	require.NoError(t, split.Start())
	ended := make(chan int, 1)
	go func() {
		_ = split.Wait() // the exit code says it all
		ended <- split.ProcessState.ExitCode()
	}()
	for len(ended) == 0 {
		if _, err := os.Stat("out/" + manifest.WorkFolder); err == nil {
			time.Sleep(delay)
			_ = split.Process.Signal(signal) // it may have ended
			break
		}
		time.Sleep(100 * time.Microsecond)
	}
	return <-ended
}

func TestSignalAtAnyMomentLeavesAFolderThatTheSameCommandFinishes(t *testing.T) {
	t.Chdir(t.TempDir())
	for i := range 20 {
		tt.OneDevice(tt.SeriesChunk("s", tt.Times(int64(i), 2, 2000))).Write(t, fmt.Sprintf("in/%d.tsfile", i))
	}
	args := []string{"split", "in", "--interval", "1s", "--out", "out"}
	sources, start := contents(t, "in"), time.Now()
	require.NoError(t, tsload(args...).Run())
	whole, want := time.Since(start), contents(t, "out")

	random, rounds := rand.New(rand.NewPCG(1, 1)), 10
	if testing.Short() {
		rounds = 3
	}
	for signal, wantCode := range map[os.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		for stopped, tries := 0, 1; stopped < rounds; tries++ {
			require.Less(t, tries, 200, "the split always ended before the signal")
			require.NoError(t, os.RemoveAll("out"))
			code := runSignalled(t, tsload(args...), signal, time.Duration(random.Int64N(int64(whole))))
			left := contents(t, "out")
			// An interrupt as the process exits finds its handler gone.
			if code == 0 || code == -1 && signal == syscall.SIGINT {
				require.Equal(t, want, left)
				whole -= whole / 8
				continue
			}
			stopped++
			require.Equal(t, wantCode, code)
			require.Equal(t, sources, contents(t, "in"))
			for name, sum := range left {
				require.True(t, !strings.HasSuffix(name, ".tsfile") || sum == want[name], "%s is partial", name)
				require.False(t, signal == syscall.SIGINT && name == manifest.WorkFolder, "an interrupt clears up")
			}
			m, err := manifest.Read("out")
			if require.NoError(t, err); m != nil {
				for name := range m.Paths() {
					require.Contains(t, left, name)
				}
			}
			output, err := tsload(args...).CombinedOutput()
			require.NoError(t, err, "%s", output)
			require.Equal(t, want, contents(t, "out"))
		}
	}
}

func TestClosedPipeEndsCatQuietly(t *testing.T) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer writer.Close()
	require.NoError(t, reader.Close())
	var stderr bytes.Buffer
	cat := tsload("cat", tt.Corpus("v4-big-pages"))
	cat.Stdout, cat.Stderr = writer, &stderr
	require.NoError(t, cat.Run())
	require.Empty(t, stderr.String())
}

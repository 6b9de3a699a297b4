package split_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/pipeline"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/vfs/vfstest"
)

// writeTwoDatabases gives a merge two scopes, between which it can publish.
func writeTwoDatabases(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, f := range map[string]tt.File{"old/sequence/%s/1/0/1-1-0-0.tsfile": valued(1, 1, 1001), "new/sequence/%s/1/0/2-2-0-0.tsfile": valued(2, 1, 2)} {
		f.Write(t, fmt.Sprintf(name, "root.db"))
		f.Groups[0].Device = tt.Device("root.other", "d")
		f.Write(t, fmt.Sprintf(name, "root.other"))
	}
}

// slowed makes a command take so long that it publishes after every scope.
func slowed(c *command) *command {
	c.Pool = pipeline.NewPool(1, 1<<10)
	c.Progress = func(int64) { time.Sleep(time.Minute) }
	return c
}

func forced(c *command) *command {
	c.Force = true
	return c
}

const moreSources = "more sources, published scope by scope"

// mergeSetups each return a command, after preparing its output folder.
var mergeSetups = map[string]func(t *testing.T) *command{
	"new folder": func(*testing.T) *command { return newMerge("old", "new") },
	moreSources: func(t *testing.T) *command {
		newMerge("old").run(t)
		return slowed(newMerge("old", "new"))
	},
	"other sources, published scope by scope": func(t *testing.T) *command {
		newMerge("old").run(t)
		return slowed(forced(newMerge("new")))
	},
	"in place of a plain split": func(t *testing.T) *command {
		newCommand("out", 1000, "old").run(t)
		return forced(newMerge("old"))
	},
}

// failingAt returns a file system whose step at fails once, fails with all after it, or interrupts.
func failingAt(at int, mode string, interrupt func()) *vfstest.FS {
	step := 0
	return &vfstest.FS{Before: func(vfstest.Op) error {
		step++
		switch {
		case mode == "interrupt" && step == at:
			interrupt()
		case mode == "once" && step == at, mode == "crash" && step >= at:
			return syscall.EIO
		}
		return nil
	}}
}

func TestEveryStepOfAMergeCanFailAndTheSameCommandFinishes(t *testing.T) {
	for name, setup := range mergeSetups {
		// A crash leaves the most behind. The milder failures take one setup that has every kind of step.
		modes := []string{"crash"}
		if name == moreSources && !testing.Short() {
			modes = append(modes, "once", "interrupt")
		}
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				writeTwoDatabases(t)
				sources := []map[string]checksum.Sum{snapshot(t, "old"), snapshot(t, "new")}
				c := setup(t)
				before := snapshot(t, "out")
				steps := 0
				c.FS = &vfstest.FS{Before: func(vfstest.Op) error {
					steps++
					return nil
				}}
				c.run(t)
				after := snapshot(t, "out")
				require.Greater(t, steps, 20)

				for at := 1; at <= steps; at++ {
					for _, mode := range modes {
						require.NoError(t, os.RemoveAll("out"))
						ctx, interrupt := context.WithCancel(t.Context())
						c := setup(t)
						c.FS = failingAt(at, mode, interrupt)
						requireMergeRecovers(t, c, c.try(ctx).Problems, before, after, fmt.Sprint(mode, " at step ", at))
						interrupt()
					}
				}
				require.Equal(t, sources, []map[string]checksum.Sum{snapshot(t, "old"), snapshot(t, "new")})
			})
		})
	}
}

// requireMergeRecovers checks what a run with those problems left, given the folder before it and after a sound one.
func requireMergeRecovers(t *testing.T, c *command, problems fault.List, before, after map[string]checksum.Sum, label string) {
	left := snapshot(t, "out")
	if len(problems) == 0 {
		require.Subset(t, left, after, "%s: it claimed success", label)
	}
	for _, e := range problems {
		require.Equal(t, fault.Environment, e.Code.Class(), "%s: %v", label, e)
	}
	m, err := manifest.Read("out")
	require.NoError(t, err, label)
	for _, o := range m.Outputs() {
		require.Equal(t, o.Checksum, left[o.Path], "%s: the manifest claims %s", label, o.Path)
	}
	if len(c.problemsAsInput()) == 0 {
		require.True(t, maps.Equal(left, before) || maps.Equal(left, after), "%s: the folder looks complete, with %v", label, left)
	}

	c.FS = &vfstest.FS{}
	c.run(t)
	require.Equal(t, after, snapshot(t, "out"), label)
}

// interruptAfterOneScope leaves a merge that is not complete.
func interruptAfterOneScope(t *testing.T, c *command) {
	synctest.Test(t, func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		c.FS = &vfstest.FS{Before: func(op vfstest.Op) error {
			if op.To == c.output(manifest.FileName) {
				interrupt()
			}
			return nil
		}}
		require.NotEmpty(t, slowed(c).try(ctx).Problems)
	})
	require.Contains(t, codesOf(c.problemsAsInput()), fault.Unfinished)
}

func TestInterruptedMergeKeepsWhatItFinished(t *testing.T) {
	writeTwoDatabases(t)
	interruptAfterOneScope(t, newMerge("old"))
	require.Equal(t, []string{"root.other/0/tree.tsfile", "root.other/1/tree.tsfile"}, writtenPaths(newMerge("old").run(t)))
}

func TestInterruptedMergeKeepsTheDataOfASourceThatWentBad(t *testing.T) {
	writeTwoDatabases(t)
	newMerge("old").run(t)
	interruptAfterOneScope(t, newMerge("old", "new"))
	outputs := snapshot(t, "out")
	tt.WriteFile(t, "old/sequence/root.other/1/0/1-1-0-0.tsfile", nil)
	require.Contains(t, codesOf(newMerge("old", "new").try(t.Context()).Problems), fault.Exists)
	require.Equal(t, outputs, snapshot(t, "out"))
}

func TestInterruptedMergeGoesOnWithoutASourceThatWasBadAllAlong(t *testing.T) {
	writeTwoDatabases(t)
	bad := undecodable(1, 2)
	bad.Groups[0].Device = tt.Device("root.other", "d")
	bad.Groups = append(bad.Groups, valued(9, 3).Groups[0])
	bad.Write(t, "bad.tsfile")
	interruptAfterOneScope(t, newMerge("old", "bad.tsfile"))
	c := newMerge("old", "bad.tsfile")
	require.Len(t, c.try(t.Context()).Problems, 1)
	requireSameAsFresh(t, c)
}

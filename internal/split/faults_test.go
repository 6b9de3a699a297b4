package split_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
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

// setups each return a command in the working directory, after preparing its output folder.
var setups = map[string]func(t *testing.T) *command{
	"new folder": func(*testing.T) *command { return newCommand("new/out", 1000, "in/a.tsfile") },
	"several sources in little memory": func(*testing.T) *command {
		c := newCommand("new/out", 1000, "in")
		c.Pool = pipeline.NewPool(1, 1<<10)
		return c
	},
	"one more source": func(t *testing.T) *command {
		newCommand("new/out", 1000, "in/a.tsfile").run(t)
		return newCommand("new/out", 1000, "in")
	},
	"an output lost": func(t *testing.T) *command {
		c := newCommand("new/out", 1000, "in")
		c.run(t)
		require.NoError(t, os.Remove(c.output("1/a.tsfile")))
		return c
	},
	"force": func(t *testing.T) *command {
		c := newCommand("new/out", 1000, "in")
		c.run(t)
		c.Force = true
		return c
	},
	"force with other settings": forceOtherSettings,
	"so slow that each source is published alone": func(t *testing.T) *command {
		c := forceOtherSettings(t)
		c.Pool, c.Progress = pipeline.NewPool(1, 1<<10), func(int64) { time.Sleep(time.Minute) }
		return c
	},
}

func forceOtherSettings(t *testing.T) *command {
	newCommand("new/out", 500, "in").run(t)
	c := newCommand("new/out", 1000, "in")
	c.Force = true
	return c
}

// forSetups runs each on a clock that only sleeping moves, so that it takes the same steps every time.
func forSetups(t *testing.T, test func(*testing.T, func(*testing.T) *command)) {
	for name, setup := range setups {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, setup) }) })
	}
}

func writeSources(t *testing.T) {
	t.Chdir(t.TempDir())
	series(1, 700, 1001).Write(t, "in/a.tsfile")
	series(2, 2002).Write(t, "in/sub/b.tsfile")
	tt.WriteFile(t, "in/a.tsfile.mods", []byte("DELETION,root.db.d.s,9999,1,1\n"))
}

// A trial runs one setup again and again, with a different failure each time.
type trial struct {
	setup                  func(*testing.T) *command
	sources, before, after map[string]checksum.Sum
	steps                  int
}

func newTrial(t *testing.T, setup func(*testing.T) *command) *trial {
	writeSources(t)
	c := setup(t)
	r := &trial{setup: setup, sources: snapshot(t, "in"), before: snapshot(t, c.Out)}
	c.FS = &vfstest.FS{Before: func(vfstest.Op) error {
		r.steps++
		return nil
	}}
	c.run(t)
	r.after = snapshot(t, c.Out)
	return r
}

// run requires the guarantees after a run in which hook can fail any step or interrupt it.
func (r *trial) run(t *testing.T, label string, hook func(op vfstest.Op, interrupt func()) error) {
	require.NoError(t, os.RemoveAll("new"))
	c := r.setup(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	c.FS = &vfstest.FS{Before: func(op vfstest.Op) error { return hook(op, interrupt) }}
	report := c.try(ctx)
	left := snapshot(t, c.Out)

	require.Equal(t, r.sources, snapshot(t, "in"), label)
	if len(report.Problems) == 0 {
		require.Subset(t, left, r.after, "%s: it claimed success", label)
	}
	for _, e := range report.Problems {
		require.Equal(t, fault.Environment, e.Code.Class(), "%s: %v", label, e)
	}
	for name, sum := range left {
		if strings.HasSuffix(name, ".tsfile") {
			require.Contains(t, []checksum.Sum{r.before[name], r.after[name]}, sum, "%s: %s is partial", label, name)
		}
	}
	if sum, found := left[manifest.FileName]; found {
		for _, s := range c.manifest(t).Sources {
			for _, o := range s.Outputs {
				lostBefore := sum == r.before[manifest.FileName] && r.before[o.Path] == ""
				require.True(t, lostBefore || left[o.Path] == o.Checksum, "%s: the manifest claims %s", label, o.Path)
			}
		}
	}
	if !maps.Equal(left, r.before) && left[manifest.FileName] != r.after[manifest.FileName] && len(left) > 0 {
		require.NotEmpty(t, c.verify(t).Problems, "%s: verify accepts an unfinished split", label)
	}

	c.FS = &vfstest.FS{}
	c.run(t)
	require.Equal(t, r.after, snapshot(t, c.Out), label)
}

func TestEveryStepCanFailAndTheSameCommandFinishes(t *testing.T) {
	forSetups(t, func(t *testing.T, setup func(*testing.T) *command) {
		r := newTrial(t, setup)
		require.Greater(t, r.steps, 20)
		for at := 1; at <= r.steps; at++ {
			for _, mode := range []string{"once", "crash", "interrupt"} {
				if testing.Short() && mode != "crash" {
					continue
				}
				step := 0
				r.run(t, fmt.Sprint(mode, " at step ", at), func(_ vfstest.Op, interrupt func()) error {
					switch step++; {
					case mode == "interrupt" && step == at:
						interrupt()
					case mode == "once" && step == at, mode == "crash" && step >= at:
						return syscall.EIO
					}
					return nil
				})
			}
		}
	})
}

func TestNoFailureOfAWriteOrSyncIsSwallowed(t *testing.T) {
	r := newTrial(t, setups["force"])
	for at := 1; at <= r.steps; at++ {
		c := r.setup(t)
		var failed vfstest.Op
		step := 0
		c.FS = &vfstest.FS{Before: func(op vfstest.Op) error {
			if step++; step != at || op.Kind == "remove" {
				return nil
			}
			failed = op
			return syscall.EIO
		}}
		if problems := c.try(t.Context()).Problems; failed.Kind != "" {
			require.NotEmpty(t, problems, "%+v", failed)
			require.ErrorIs(t, problems[0], syscall.EIO)
		}
	}
}

func TestFullDiskLeavesNoLitter(t *testing.T) {
	r := newTrial(t, setups["several sources in little memory"])
	for size, full := 0, true; full; size += 97 {
		free := size
		full = false
		r.run(t, fmt.Sprint(size, " bytes free"), func(op vfstest.Op, _ func()) error {
			if free -= op.Size; free < 0 && op.Kind == "write" {
				full = true
				return syscall.ENOSPC
			}
			return nil
		})
	}

	require.NoError(t, os.RemoveAll("new"))
	c := r.setup(t)
	c.FS = &vfstest.FS{Before: func(op vfstest.Op) error { return map[string]error{"write": syscall.ENOSPC}[op.Kind] }}
	c.fail(t, fault.IO, "free space")
	require.NoDirExists(t, "new")
}

// A power cut keeps only what was synced, so the order of the steps is what makes it safe.
func TestNothingIsNamedOrListedBeforeItIsDurable(t *testing.T) {
	forSetups(t, func(t *testing.T, setup func(*testing.T) *command) {
		writeSources(t)
		c := setup(t)
		unsyncedFiles, unsyncedFolders, listed := map[string]bool{}, map[string]bool{}, 0
		work := c.output(manifest.WorkFolder)
		c.FS = &vfstest.FS{Before: func(op vfstest.Op) error {
			switch op.Kind {
			case "write", "sync":
				unsyncedFiles[op.Name] = op.Kind == "write"
			case "syncdir":
				delete(unsyncedFolders, op.Name)
			case "mkdir":
				unsyncedFolders[filepath.Dir(op.Name)] = true
			case "remove":
				if strings.HasSuffix(op.Name, ".tsfile") && unsyncedFolders[c.Out] {
					return errors.New("a manifest that lists it can come back")
				}
			case "rename":
				if unsyncedFiles[op.Name] {
					return errors.New("its data is not synced")
				}
				if filepath.Dir(op.To) != work && unsyncedFolders[work] {
					return errors.New("the list of pending files is not synced")
				}
				if op.To == c.output(manifest.FileName) {
					if listed++; len(unsyncedFolders) > 0 {
						return fmt.Errorf("these are not synced: %v", unsyncedFolders)
					}
				}
				unsyncedFolders[filepath.Dir(op.To)] = true
			}
			return nil
		}}
		c.run(t)
		require.Positive(t, listed)
		require.Empty(t, unsyncedFolders)
	})
}

// during calls do once, just before the command's first step of a kind.
func (c *command) during(kind string, do func()) {
	c.FS = &vfstest.FS{Before: func(op vfstest.Op) error {
		if op.Kind == kind {
			kind = ""
			do()
		}
		return nil
	}}
}

func TestSecondRunOnAFolderIsTurnedAway(t *testing.T) {
	for _, kind := range []string{"write", "rename", "remove"} {
		writeSources(t)
		first, second := newCommand("out", 1000, "in"), newCommand("out", 500, "in")
		second.Force = true
		var problems fault.List
		first.during(kind, func() { problems = second.try(t.Context()).Problems })
		first.check(t)
		require.Equal(t, []fault.Code{fault.Locked}, codesOf(problems))
	}
}

func TestSourceThatChangesWhileItIsReadIsDetected(t *testing.T) {
	other, later := series(1, 701, 1001).Bytes(), time.Now().Add(time.Hour)
	for name, change := range map[string]func() error{
		"rewritten in place": func() error { return os.Chtimes(tt.WriteFile(t, "in/a.tsfile", other), later, later) },
		"replaced":           func() error { return os.Rename(tt.WriteFile(t, "other", other), "in/a.tsfile") },
		"cut short":          func() error { return os.Truncate("in/a.tsfile", 20) },
		"removed":            func() error { return os.Remove("in/a.tsfile") },
		"deletions changed": func() error {
			return os.WriteFile("in/a.tsfile.mods", []byte("DELETION,root.db.d.s,9999,2,2\n"), 0o666)
		},
		"deletions added":   func() error { return os.WriteFile("in/a.tsfile.mods2", []byte{1}, 0o666) },
		"deletions removed": func() error { return os.Remove("in/a.tsfile.mods") },
	} {
		t.Run(name, func(t *testing.T) {
			writeSources(t)
			c := newCommand("out", 1000, "in/a.tsfile")
			var err error
			c.during("write", func() { err = change() })
			c.fail(t, fault.Changed, "changed while it was read")
			require.NoError(t, err)
			require.NoDirExists(t, "out")
		})
	}
}

func TestDryRunAfterACrashPlansWhatTheRunWillDo(t *testing.T) {
	writeSources(t)
	c := newCommand("out", 1000, "in")
	crashed := false
	c.FS = &vfstest.FS{Before: func(op vfstest.Op) error {
		if crashed = crashed || op.To == c.output(manifest.FileName); crashed {
			return syscall.EIO
		}
		return nil
	}}
	c.fail(t, fault.IO, "rename")
	left := snapshot(t, "out")
	c.FS, c.DryRun = &vfstest.FS{}, true
	require.Equal(t, 2, c.run(t).SourcesSplit)
	require.Equal(t, left, snapshot(t, "out"))
}

func TestFailureOfAnEarlySyncFailsTheSource(t *testing.T) {
	time := timePages(100, 100)
	c := commandFor(t, tt.OneDevice(time, filled("large", time, 1000, 1<<30)).Bytes())
	// Only an early sync opens again an output that is held open.
	reopened, failed := false, false
	c.FS = &vfstest.FS{Before: func(op vfstest.Op) error {
		if reopened = reopened || op.Kind == "append"; reopened && !failed && op.Kind == "sync" {
			failed = true
			return syscall.EIO
		}
		return nil
	}}
	problems := c.try(t.Context()).Problems
	require.True(t, failed)
	require.ErrorIs(t, problems[0], syscall.EIO)
	require.Empty(t, snapshot(t, c.Out))
}

package export_test

import (
	"context"
	"fmt"
	"os"
	"path"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"tsload/internal/checksum"
	"tsload/internal/export"
	"tsload/internal/fault"
	"tsload/internal/manifest/exported"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/vfs"
	"tsload/internal/vfs/vfstest"
)

// writeSources leaves a.tsfile with a tree device, and b.tsfile with another and a table.
func writeSources(t *testing.T) (a, b tt.File) {
	t.Chdir(t.TempDir())
	a = tt.OneDevice(series("s", tsfile.Int32, 1, 2))
	b = tt.File{Groups: []tt.Group{treeDevice("root.db.e", series("s", tsfile.Int32, 3), series("text", tsfile.Text, "\xff"))}}
	addTable(&b, "t", "tag", []string{"f"}, 1)
	a.Write(t, "in/a.tsfile")
	b.Write(t, "in/b.tsfile")
	return a, b
}

// setups each return a command, after preparing its output folder.
var setups = map[string]func(*testing.T) *command{
	"new folder": func(*testing.T) *command { return newCommand("new/out", asParquet, "in") },
	"again": func(t *testing.T) *command {
		newCommand("new/out", asParquet, "in").run(t)
		return newCommand("new/out", asParquet, "in")
	},
	"force with fewer sources": func(t *testing.T) *command {
		newCommand("new/out", asCSV, "in").run(t)
		c := newCommand("new/out", asCSV, "in/a.tsfile")
		c.Force = true
		return c
	},
}

func TestEveryStepCanFailAndTheSameCommandFinishes(t *testing.T) {
	for name, setup := range setups {
		t.Run(name, func(t *testing.T) {
			writeSources(t)
			sources := snapshot(t, "in")
			c := setup(t)
			before := snapshot(t, c.Out)
			steps := 0
			c.FS = &vfstest.FS{Before: func(vfstest.Op) error { steps++; return nil }}
			c.run(t)
			after := snapshot(t, c.Out)
			require.Greater(t, steps, 20)

			for at := 1; at <= steps; at++ {
				for _, mode := range []string{"once", "crash", "interrupt"} {
					label := fmt.Sprint(mode, " at step ", at)
					require.NoError(t, os.RemoveAll("new"))
					c := setup(t)
					report, failed := runFailing(c, mode, at)
					requireSafe(t, label, c, report, before, after)
					if failed.Kind != "" && failed.Kind != "remove" {
						require.NotEmpty(t, report.Problems, "%s: the failure of %+v was swallowed", label, failed)
					}
					c.FS = &vfstest.FS{}
					c.run(t)
					require.Equal(t, after, snapshot(t, c.Out), label)
				}
			}
			require.Equal(t, sources, snapshot(t, "in"))
		})
	}
}

// runFailing fails one step, or all from it on, or interrupts the run there. It returns the first that failed.
func runFailing(c *command, mode string, at int) (report *export.Report, failed vfstest.Op) {
	ctx, interrupt := context.WithCancel(context.Background())
	defer interrupt()
	step := 0
	c.FS = &vfstest.FS{Before: func(op vfstest.Op) error {
		step++
		switch {
		case step == at && mode == "interrupt":
			interrupt()
		case step == at:
			failed = op
			return syscall.EIO
		case step > at && mode == "crash":
			return syscall.EIO
		}
		return nil
	}}
	return c.try(ctx), failed
}

// requireSafe wants only whole outputs under final names, and a manifest only with all that it lists.
func requireSafe(t *testing.T, label string, c *command, report *export.Report, before, after map[string]checksum.Sum) {
	left := snapshot(t, c.Out)
	if len(report.Problems) == 0 {
		require.Subset(t, left, after, "%s: it claimed success", label)
	}
	for name, sum := range left {
		if strings.HasPrefix(path.Base(name), "part-") {
			require.Contains(t, []checksum.Sum{before[name], after[name]}, sum, "%s: %s is partial", label, name)
		}
	}
	if left[exported.ManifestName] != "" {
		readBack(t, c.Out)
	}
}

func TestOutputsAreSyncedBeforeTheyAreNamedAndTheManifestComesLast(t *testing.T) {
	writeSources(t)
	c := newCommand("out", asParquet, "in")
	synced := map[string]bool{}
	var renamed []string
	c.FS = &vfstest.FS{Before: func(op vfstest.Op) error {
		switch op.Kind {
		case "write", "sync":
			synced[op.Name] = op.Kind == "sync"
		case "rename":
			renamed = append(renamed, fmt.Sprint(path.Base(op.To), " ", synced[op.Name]))
		}
		return nil
	}}
	c.run(t)
	require.Equal(t, []string{"pending.json true", "part-00000.parquet true", "part-00000.parquet true", "_manifest.json true"}, renamed)
}

func TestAnotherExportIsReplacedOnlyWithForce(t *testing.T) {
	writeSources(t)
	c := newCommand("out", asParquet, "in")
	require.False(t, c.run(t).Unchanged)
	require.True(t, c.run(t).Unchanged)
	before := snapshot(t, "out")

	newCommand("out", asCSV, "in").fail(t, fault.Exists, "other flags")
	newCommand("out", asParquet, "in/a.tsfile").fail(t, fault.Exists, "b.tsfile, which is not among the sources")

	// This changes a value, and neither the file's size nor its time.
	info, err := os.Stat("in/a.tsfile")
	require.NoError(t, err)
	tt.OneDevice(series("s", tsfile.Int32, 1, 3)).Write(t, "in/a.tsfile")
	require.NoError(t, os.Chtimes("in/a.tsfile", time.Time{}, info.ModTime()))
	c.fail(t, fault.Exists, "other data")
	require.Equal(t, before, snapshot(t, "out"))

	c.Force = true
	c.run(t)
	require.Equal(t, tt.Read(t, "in/a.tsfile", "in/b.tsfile").Merged(), readBack(t, "out"))
}

func TestALostOutputIsWrittenAgainAndAnAlteredOneIsNot(t *testing.T) {
	writeSources(t)
	c := newCommand("out", asCSV, "in")
	c.run(t)
	before := snapshot(t, "out")
	require.NoError(t, os.Remove("out/t/part-00000.csv"))
	require.False(t, c.run(t).Unchanged)
	require.Equal(t, before, snapshot(t, "out"))

	tt.WriteFile(t, "out/t/part-00000.csv", []byte("edited"))
	c.fail(t, fault.Altered, "part-00000.csv")
}

func TestOtherFilesAreNeverTouched(t *testing.T) {
	writeSources(t)
	c := newCommand("out", asCSV, "in")
	c.Force = true
	for name, code := range map[string]fault.Code{"tree/part-00000.csv": fault.Exists, exported.ManifestName: fault.Manifest} {
		tt.WriteFile(t, "out/"+name, []byte(`{"mine": true}`))
		before := snapshot(t, "out")
		c.fail(t, code, name)
		require.Equal(t, before, snapshot(t, "out"))
		require.NoError(t, os.RemoveAll("out"))
	}

	tt.WriteFile(t, "out/"+exported.ManifestName, []byte(`{"format_version": 1, "format": "csv", "folders": [{"files": [{"path": "../x/part-0.csv"}]}]}`))
	c.fail(t, fault.Manifest, "which no export writes")
	tt.WriteFile(t, "out/"+exported.ManifestName, []byte(`{"format_version": 2}`))
	c.fail(t, fault.Manifest, "needs a newer tsload")
	require.NoError(t, os.RemoveAll("out"))

	tt.WriteFile(t, "out/t/notes.csv", []byte("mine"))
	require.Contains(t, warningsOf(c.run(t)), "notes.csv: this is not part of the export")
	c.paths = []string{"in/a.tsfile"}
	c.run(t)
	require.FileExists(t, "out/t/notes.csv")
	require.NoFileExists(t, "out/t/part-00000.csv")

	lock, err := vfs.Lock("out")
	require.NoError(t, err)
	defer lock.Close()
	c.fail(t, fault.Locked, "another tsload")
}

// spoil damages a page of the file's first chunk, which nothing notices until it is read.
func spoil(t *testing.T, f tt.File, name string) {
	page := &f.Groups[0].Chunks[0].Pages[0]
	page.Body = []byte{0x7F}
	f.Write(t, name)
	page.Body = nil
}

func TestABadFileIsLeftOutWholeAndCanBeAddedOnceMended(t *testing.T) {
	a, b := writeSources(t)
	// Its table is written before its tree device turns out to be bad.
	spoil(t, b, "in/b.tsfile")
	tt.WriteFile(t, "in/empty.tsfile", nil)
	c := newCommand("out", asParquet, "in")
	report := c.fail(t, fault.Damaged, "b.tsfile")
	require.Equal(t, []int{1, 2}, []int{report.SourcesExported, report.SourcesFailed})
	require.Equal(t, a.Model(), readBack(t, "out"))
	m, err := exported.ReadManifest("out")
	require.NoError(t, err)
	require.Len(t, m.Problems, 2)

	b.Write(t, "in/b.tsfile")
	require.NoError(t, os.Remove("in/empty.tsfile"))
	c.run(t)
	require.Equal(t, tt.Read(t, "in/a.tsfile", "in/b.tsfile").Merged(), readBack(t, "out"))

	whole := snapshot(t, "out")
	spoil(t, b, "in/b.tsfile")
	c.Force = true
	c.fail(t, fault.Exists, "the new one would be incomplete")
	require.Equal(t, whole, snapshot(t, "out"))
}

func TestAFileThatChangesWhileItIsReadFails(t *testing.T) {
	writeSources(t)
	c := newCommand("out", asParquet, "in/a.tsfile")
	c.Progress = func(int64) { _ = os.Chtimes("in/a.tsfile", time.Time{}, time.Unix(1, 0)) }
	c.fail(t, fault.Changed, "a.tsfile")
	require.NoDirExists(t, "out")
}

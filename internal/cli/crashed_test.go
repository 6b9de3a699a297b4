package cli

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/checksum"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/iotdb/iotdbtest"
	"tsload/internal/manifest"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/wal"
)

var crashedServers = []string{"1.3-tree", "2.0-beta-tree", "2.0-beta-table", "2.0-tree", "2.0-table"}

// crashedNode is where the tests put a killed server's data and wal folders.
const crashedNode = "home/data/datanode"

// inCrashedServer copies a case to a new working directory, and returns its expect.tsv.
func inCrashedServer(t *testing.T, name string) (expected string) {
	from := tt.Testdata("crashed/" + name)
	t.Chdir(t.TempDir())
	t.Setenv("TSLOAD_PASSWORD", "root")
	copyFolder(t, filepath.Join(from, "data"), crashedNode+"/data")
	copyFolder(t, filepath.Join(from, "wal"), crashedNode+"/wal")
	return string(tt.ReadFile(t, filepath.Join(from, "expect.tsv")))
}

func copyFolder(t *testing.T, from, to string) { require.NoError(t, os.CopyFS(to, os.DirFS(from))) }

func move(t *testing.T, from, to string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(to), 0o777))
	require.NoError(t, os.Rename(from, to))
}

func remove(t *testing.T, pattern string) {
	names, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, names)
	for _, name := range names {
		require.NoError(t, os.RemoveAll(name))
	}
}

// text runs a command, requires an exit code, and returns its output.
func text(t *testing.T, exit int, args ...string) (stdout string) {
	t.Helper()
	var out, errs bytes.Buffer
	got := Run(t.Context(), args, &out, &errs)
	require.Equal(t, exit, got, "%s\n%s", args, errs.String())
	return out.String()
}

// A result has the fields of several commands' JSON.
type result struct {
	Inputs         dataset.Summary
	SourcesSplit   int `json:"sources_split"`
	SourcesSkipped int `json:"sources_skipped"`
	Logs           []wal.Description
	Paths          []struct{ Files int }
	Destinations   []struct {
		FilesDelivered int `json:"files_delivered"`
	}
	fault.Findings
}

func tsload(t *testing.T, exit int, args ...string) (r result) {
	t.Helper()
	stdout := text(t, exit, append(args, "--json")...)
	require.NoError(t, json.Unmarshal([]byte(stdout), &r))
	return r
}

// requireAll requires that there are faults, and that each has a code and some text.
func requireAll(t *testing.T, list fault.List, code fault.Code, text string) {
	t.Helper()
	require.NotEmpty(t, list)
	for _, e := range list {
		require.Equal(t, code, e.Code, e)
		require.Contains(t, filepath.ToSlash(e.Error()), text)
	}
}

func digestOfMerge(t *testing.T, out string) string {
	m, err := manifest.Read(out)
	require.NoError(t, err)
	var names []string
	for _, output := range m.Outputs() {
		names = append(names, filepath.Join(out, output.Path))
	}
	return tt.Read(t, names...).Merged().Digest()
}

// merged merges into a new folder, has that verified with no flag repeated, and returns its digest.
func merged(t *testing.T, path string, flags ...string) (string, result) {
	t.Helper()
	out := t.TempDir()
	r := tsload(t, 0, append([]string{"split", path, "--merge", "--out", out}, flags...)...)
	tsload(t, 0, "verify", out, "--source", path)
	return digestOfMerge(t, out), r
}

func digestOfServer(t *testing.T, fake *iotdbtest.Fake) string {
	model := tt.Model{}
	for _, upload := range fake.Uploads() {
		require.NoError(t, model.AddFile(tt.Open(t, upload.Bytes)))
	}
	return model.Merged().Digest()
}

// printedView returns what cat prints, in which the last line for a series and time wins.
func printedView(t *testing.T, paths ...string) map[string]string {
	stdout := text(t, 0, append([]string{"cat", "--json"}, paths...)...)
	view := map[string]string{}
	for line := range strings.Lines(stdout) {
		cell, value, _ := strings.Cut(line, `,"value`)
		view[cell] = value
	}
	return view
}

// freeze makes a tree read-only, and returns what tells whether anything in it has been written since.
func freeze(t *testing.T, root string) (state func() map[string]string) {
	root = absolute(root)
	each := func(visit func(name string, info fs.FileInfo)) {
		require.NoError(t, filepath.Walk(root, func(name string, info fs.FileInfo, err error) error {
			if err == nil {
				visit(name, info)
			}
			return err
		}))
	}
	each(func(name string, info fs.FileInfo) { require.NoError(t, os.Chmod(name, info.Mode()&^0o222)) })
	t.Cleanup(func() {
		each(func(name string, info fs.FileInfo) { require.NoError(t, os.Chmod(name, info.Mode()|0o200)) })
	})
	return func() map[string]string {
		all := map[string]string{}
		each(func(name string, info fs.FileInfo) {
			// A folder's time shows even a file that was removed again.
			all[name] = info.ModTime().String()
			if !info.IsDir() {
				all[name] += string(checksum.Of(tt.ReadFile(t, name)))
			}
		})
		return all
	}
}

func TestCrashedServersGiveWhatTheyAnswered(t *testing.T) {
	for _, name := range crashedServers {
		t.Run(name, func(t *testing.T) {
			expected := inCrashedServer(t, name)
			state := freeze(t, "home")
			before := state()

			r := tsload(t, 0, "split", "home", "--merge", "--out", "merged")
			require.Empty(t, r.Warnings)
			require.Equal(t, expected, digestOfMerge(t, "merged"))
			require.Positive(t, r.Inputs.WAL.Rows)
			require.Equal(t, r.Inputs.WAL, tsload(t, 0, "verify", "merged", "--source", "home").Inputs.WAL)
			require.Equal(t, r.Inputs.WAL, tsload(t, 0, "verify", "home").Inputs.WAL)
			require.Equal(t, r.Inputs.WAL, tsload(t, 0, "inspect", "home").Inputs.WAL)
			require.Equal(t, printedView(t, "merged"), printedView(t, "home"))

			tsload(t, 0, "split", "home", "--out", "plain")
			tsload(t, 0, "verify", "plain", "--source", "home")
			digest, _ := merged(t, "plain")
			require.Equal(t, expected, digest)

			fake := iotdbtest.NewFake(t, iotdbtest.Options{})
			tsload(t, 0, "load", "home", "--to", fake.URL())
			require.Equal(t, expected, digestOfServer(t, fake))
			tsload(t, 0, "verify", "home", "--server", fake.URL(), "--exact")
			require.Equal(t, before, state())
		})
	}
}

func TestASecondRunFindsTheRecoveredFilesDone(t *testing.T) {
	inCrashedServer(t, "2.0-tree")
	fake := iotdbtest.NewFake(t, iotdbtest.Options{})
	for i, flags := range [][]string{nil, {"--workers", "1", "--memory", "64MiB"}} {
		plain := tsload(t, 0, append([]string{"split", "home", "--out", "plain"}, flags...)...)
		merge := tsload(t, 0, append([]string{"split", "home", "--merge", "--out", "merged"}, flags...)...)
		loaded := tsload(t, 0, append([]string{"load", "home", "--to", fake.URL()}, flags...)...)
		done := []int{plain.SourcesSplit, merge.SourcesSplit, loaded.Destinations[0].FilesDelivered}
		require.Equal(t, slices.Repeat([]int{17 * (1 - i)}, 3), done)
	}
	uploads := len(fake.Uploads())
	tsload(t, 0, "load", crashedNode+"/data/sequence/root.plant", "--to", fake.URL())
	require.Len(t, fake.Uploads(), uploads, "a rebuilt file is the same by any path")
}

func TestEveryPathIntoACrashedServerHasItsLog(t *testing.T) {
	expected := inCrashedServer(t, "1.3-tree")
	for _, path := range []string{"home", "home/data", crashedNode, crashedNode + "/data"} {
		digest, _ := merged(t, path)
		require.Equal(t, expected, digest, path)
	}
	const region = crashedNode + "/data/sequence/root.yard/3"
	for path, files := range map[string]int{filepath.Dir(region): 2, region: 2, region + "/2799": 1, region + "/2799/1798190044236-3-0-0.tsfile": 1} {
		_, r := merged(t, path)
		require.Empty(t, r.Warnings)
		require.Equal(t, files, r.Inputs.WAL.Files, path)
		require.Positive(t, r.Inputs.WAL.Rows)
	}
}

func TestAMovedServerStillMatchesItsSplit(t *testing.T) {
	inCrashedServer(t, "2.0-table")
	tsload(t, 0, "split", "home", "--out", "with")
	tsload(t, 0, "split", "home", "--out", "without", "--no-wal")
	move(t, crashedNode, "backup/门 1")
	tsload(t, 0, "verify", "with", "--source", "backup/门 1")
	require.Len(t, tsload(t, 0, "verify", "without", "--source", "backup/门 1").Inputs.WAL.LeftOut, 4)
}

func TestALoadAfterTheServersOwnRecoveryStaysRight(t *testing.T) {
	expected := inCrashedServer(t, "2.0-tree")
	fake := iotdbtest.NewFake(t, iotdbtest.Options{})
	tsload(t, 0, "load", "home", "--to", fake.URL())

	// As the server does, this seals each file with the same rows in other bytes, and removes the log.
	tsload(t, 0, "split", "home", "--out", "plain")
	m, err := manifest.Read("plain")
	require.NoError(t, err)
	for _, s := range m.Sources {
		if _, err := os.Stat(s.Path + ".resource"); err != nil {
			tt.WriteFile(t, s.Path, inOtherBytes(t, filepath.Join("plain", s.Outputs[0].Path)))
		}
	}
	remove(t, crashedNode+"/wal")

	r := tsload(t, 0, "load", "home", "--to", fake.URL())
	require.Zero(t, r.Inputs.WAL)
	require.Positive(t, r.Destinations[0].FilesDelivered)
	require.Equal(t, expected, digestOfServer(t, fake))
	tsload(t, 0, "verify", "home", "--server", fake.URL(), "--exact")
}

// inOtherBytes returns a file of one partition with the same points in more pages.
func inOtherBytes(t *testing.T, name string) []byte {
	days, week := t.TempDir(), t.TempDir()
	tsload(t, 0, "split", name, "--interval", "1d", "--out", days)
	tsload(t, 0, "split", days, "--merge", "--out", week)
	m, err := manifest.Read(week)
	require.NoError(t, err)
	require.Len(t, m.Outputs(), 1)
	return tt.ReadFile(t, filepath.Join(week, m.Outputs()[0].Path))
}

func TestInspectDescribesALog(t *testing.T) {
	inCrashedServer(t, "1.3-tree")
	const log = crashedNode + "/wal"
	whole := tsload(t, 0, "inspect", "home")
	require.Len(t, whole.Logs, 2)
	var rows int64
	for _, d := range whole.Logs {
		for _, m := range d.Memtables {
			if m.Live {
				rows += m.Rows
			}
		}
	}
	require.Equal(t, whole.Inputs.WAL.Rows, rows)
	require.Equal(t, whole.Logs, tsload(t, 0, "inspect", log).Logs)
	require.Equal(t, whole.Logs[:1], tsload(t, 0, "inspect", log+"/root.plant-2").Logs)
	require.Equal(t, wal.Closed, tsload(t, 0, "inspect", log+"/root.plant-2/_10-71-1.wal").Logs[0].Files[0].Ending)
	require.Empty(t, tsload(t, 0, "inspect", crashedNode+"/data/sequence/root.yard/3/2799/1798190026836-1-0-0.tsfile").Logs)

	stdout := text(t, 0, "inspect", log)
	require.Regexp(t, `ends +at offset \d+ of _13-154-1.wal, before a write that was never finished`, stdout)
	require.Regexp(t, `\d+  live .* sequence/root.plant/2/2800/1798190029925-4-0-0.tsfile`, stdout)
	require.Contains(t, tsload(t, 1, "verify", log).Problems[0].Advice, "--wal")
	require.Contains(t, tsload(t, 1, "verify", log+"/root.plant-2/_10-71-1.wal").Problems[0].Advice, "--wal")
}

package split_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/fault"
	"tsload/internal/split"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/vfs/vfstest"
)

func statusesOf(r *split.Report) (statuses []split.Status) {
	for _, s := range r.Sources {
		statuses = append(statuses, s.Status)
	}
	return statuses
}

func TestBadFilesAreNamedAndTheRestGoOn(t *testing.T) {
	t.Chdir(t.TempDir())
	good := series(1, 1001).Bytes()
	for name, data := range map[string][]byte{
		"a-empty.tsfile": nil, "b.tsfile": good, "b.tsfile.resource": nil, "c-cut.tsfile": good[:len(good)-3], "sub/b.tsfile": good,
	} {
		tt.WriteFile(t, "in/"+name, data)
	}
	c := newCommand("in/out", 1000, "in")
	for _, good := range []split.Status{split.Done, split.Skipped} {
		report := c.try(t.Context())
		require.Equal(t, []split.Status{split.Failed, good, split.Failed, good}, statusesOf(report))
		require.Equal(t, []fault.Code{fault.NotTsFile, fault.Unsealed}, codesOf(report.Problems))
		require.Contains(t, report.Problems[1].File, "c-cut.tsfile")
		require.Equal(t, []string{"0/b.tsfile", "1/b.tsfile", "manifest.json", "sub/0/b.tsfile", "sub/1/b.tsfile"}, namesIn(t, c.Out))
		c.FS = &vfstest.FS{Before: func(op vfstest.Op) error { return map[string]error{"create": os.ErrPermission}[op.Kind] }}
	}
}

func TestSourcesOfOneNameNeverCollide(t *testing.T) {
	t.Chdir(t.TempDir())
	c := newCommand("out", 1000)
	for i, name := range []string{"a/x.tsfile", "b/x.tsfile", "c/X.TSFILE", "d/x-2.tsfile", "e/x"} {
		c.paths = append(c.paths, series(int64(i)).Write(t, name))
	}
	_, got := c.check(t)
	require.EqualValues(t, 5, got.Points())
	require.Equal(t, []string{"0/X-4.tsfile", "0/x-2.tsfile", "0/x-3.tsfile", "0/x-5.tsfile", "0/x.tsfile", "manifest.json"}, namesIn(t, "out"))
	require.Equal(t, 5, c.run(t).SourcesSkipped)
}

func TestAwkwardFileNamesGetAnOutput(t *testing.T) {
	t.Chdir(t.TempDir())
	c := newCommand("out", 1000, "in", series(1).Write(t, strings.Repeat("温", 85)))
	for i, name := range []string{".tsload-work/a.tsfile", "manifest.json/a.tsfile", ".tsfile", "0/a.tsfile", "a.tsfile"} {
		series(int64(i)+2).Write(t, "in/"+name)
	}
	_, got := c.check(t)
	require.EqualValues(t, 6, got.Points())
}

func TestNamesInsideAFileNeverReachAPath(t *testing.T) {
	t.Chdir(t.TempDir())
	f := tt.File{Groups: []tt.Group{{Device: tt.Device("../../table", "/etc/\x00tag"), Chunks: []tt.Chunk{tt.SeriesChunk("../../s", []int64{1})}}}}
	_, got := newCommand("a/b/out", 1000, f.Write(t, "in.tsfile")).check(t)
	requireModel(t, f.Model(), got)
	require.Equal(t, []string{"a/b/out/0/in.tsfile", "a/b/out/manifest.json", "in.tsfile"}, namesIn(t, "."))
}

func TestSecondRunJudgesByContentAndSettings(t *testing.T) {
	t.Chdir(t.TempDir())
	c := newCommand("out", 1000, series(1, 1001).Write(t, "a.tsfile"))
	c.run(t)
	done := snapshot(t, "out")

	require.NoError(t, os.Rename("a.tsfile", "renamed.tsfile"))
	renamed := newCommand("out", 1000, "renamed.tsfile")
	report, _ := renamed.check(t)
	require.Equal(t, 1, report.SourcesSkipped)

	newCommand("out", 500, "renamed.tsfile").fail(t, fault.Exists, "interval 1s")
	tt.WriteFile(t, "renamed.tsfile.mods", []byte("DELETION,root.db.d.s,9999,1,1\n"))
	require.NoError(t, os.Rename("renamed.tsfile", "a.tsfile"))
	require.NoError(t, os.Rename("renamed.tsfile.mods", "a.tsfile.mods"))
	c.fail(t, fault.Exists, "other contents or deletions")
	require.NoError(t, os.Remove("a.tsfile.mods"))
	series(5001, 6001).Write(t, "a.tsfile")
	c.fail(t, fault.Exists, "--force")
	require.Equal(t, done, snapshot(t, "out"))

	c.Force = true
	c.check(t)
	require.Equal(t, []string{"5/a.tsfile", "6/a.tsfile", "manifest.json"}, namesIn(t, "out"))
}

func TestAlteredOutputIsNotTakenForDone(t *testing.T) {
	c := commandFor(t, series(1).Bytes())
	c.run(t)
	series(2).Write(t, c.output("0/in.tsfile"))
	c.fail(t, fault.Altered, "--force")
	c.Force = true
	c.check(t)
}

func TestForceRemovesOnlyWhatTheManifestLists(t *testing.T) {
	t.Chdir(t.TempDir())
	c := newCommand("out", 1000, series(1, 1001, 2001).Write(t, "a.tsfile"))
	c.run(t)
	tt.WriteFile(t, "out/2/notes.txt", nil)
	series(3).Write(t, "out/4/a.tsfile")
	before := snapshot(t, "out")
	c.Force, c.Settings.IntervalMS = true, 500
	c.fail(t, fault.Exists, "no manifest lists it")
	require.Equal(t, before, snapshot(t, "out"))

	c.Settings.IntervalMS = 5000
	c.run(t)
	require.Equal(t, []string{"0/a.tsfile", "2/notes.txt", "4/a.tsfile", "manifest.json"}, namesIn(t, "out"))
}

func TestInputsSurviveAnyOutAndForce(t *testing.T) {
	for name, arrange := range map[string]func(t *testing.T) (out, input string){
		"an output of this folder": func(*testing.T) (string, string) { return "out", "out/0/a.tsfile" },
		"a folder of outputs":      func(*testing.T) (string, string) { return "out", "out/0" },
		"the folder itself":        func(*testing.T) (string, string) { return "out", "out" },
		"the input as the folder":  func(*testing.T) (string, string) { return "a.tsfile", "a.tsfile" },
		"in its output's place":    func(t *testing.T) (string, string) { return "data", series(1).Write(t, "data/0/a.tsfile") },
		"in the work folder":       func(t *testing.T) (string, string) { return "out", series(1).Write(t, "out/.tsload-work/x.tsfile") },
		"named like the manifest":  func(t *testing.T) (string, string) { return "data", series(1).Write(t, "data/manifest.json") },
		"a link to an output": func(t *testing.T) (string, string) {
			link(t, "out/0/a.tsfile", "link.tsfile")
			return "out", "link.tsfile"
		},
		"a link in an output's place": func(t *testing.T) (string, string) {
			require.NoError(t, os.Remove("out/0/a.tsfile"))
			link(t, "../../a.tsfile", "out/0/a.tsfile")
			return "out", "out/0/a.tsfile"
		},
		"behind a linked partition": func(t *testing.T) (string, string) {
			require.NoError(t, os.RemoveAll("out/0"))
			link(t, "..", "out/0")
			return "out", "a.tsfile"
		},
		"behind a linked work folder": func(t *testing.T) (string, string) {
			link(t, "../data", "out/.tsload-work")
			return "out", series(1).Write(t, "data/x.tsfile")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			newCommand("out", 500, series(1, 1001).Write(t, "a.tsfile")).run(t)
			out, input := arrange(t)
			before := snapshot(t, ".")
			c := newCommand(out, 1000, input)
			c.Force = true
			require.NotEmpty(t, c.try(t.Context()).Problems)
			require.Equal(t, before, snapshot(t, "."))
		})
	}
}

func TestClearingUpSparesAFileThatIsNotTheInterruptedRunsOwn(t *testing.T) {
	t.Chdir(t.TempDir())
	c := newCommand("out", 1000, series(1).Write(t, "a.tsfile"))
	series(2).Write(t, "out/7/theirs.tsfile")
	tt.WriteFile(t, "out/.tsload-work/pending.json", []byte(`{"format_version": 1, "files": [{"path": "../a.tsfile"}]}`))
	c.fail(t, fault.Manifest, "interrupted run")
	tt.WriteFile(t, "out/.tsload-work/pending.json", []byte(`{"format_version": 1, "files": [{"path": "7/theirs.tsfile", "checksum": "xxh3-128:00"}]}`))
	c.run(t)
	require.Equal(t, []string{"a.tsfile", "out/0/a.tsfile", "out/7/theirs.tsfile", "out/manifest.json"}, namesIn(t, "."))
}

func TestProgressAddsUpToTheInput(t *testing.T) {
	data := tt.ReadFile(t, tt.Corpus("v4-tree-aligned"))
	c, total := commandFor(t, data), int64(0)
	c.Progress = func(n int64) { total += n }
	c.run(t)
	require.EqualValues(t, len(data), total)
}

package split_test

import (
	"context"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"tsload/internal/checksum"
	"tsload/internal/cut"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/split"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/verify"
	"tsload/internal/vfs/vfstest"
)

func init() { slog.SetLogLoggerLevel(slog.LevelWarn) }

const day = 86_400_000

// A command is a split that a test can adjust, and run again.
type command struct {
	split.Options
	paths []string
}

func newCommand(out string, intervalMS int64, paths ...string) *command {
	return &command{paths: paths, Options: split.Options{
		Settings: partition.Settings{IntervalMS: intervalMS, Precision: partition.Millisecond},
		Out:      out, MaxPartitions: cut.DefaultMaxPartitions, Pool: pipeline.NewPool(2, 256<<20), FS: &vfstest.FS{},
	}}
}

// commandFor returns a split of one file into a new folder, at an interval of 1000.
func commandFor(t *testing.T, data []byte) *command {
	dir := t.TempDir()
	return newCommand(filepath.Join(dir, "out"), 1000, tt.WriteFile(t, filepath.Join(dir, "in.tsfile"), data))
}

// try counts what stopped the run among the report's problems.
func (c *command) try(ctx context.Context) *split.Report {
	report, err := split.Run(ctx, dataset.List(c.paths, c.Out), c.Options)
	if err != nil {
		report.Problems = append(report.Problems, fault.Of(err))
	}
	return report
}

func (c *command) run(t require.TestingT) *split.Report {
	report := c.try(context.Background())
	require.Zero(t, len(report.Problems), "%v", report.Problems)
	return report
}

// fail requires exactly one problem, and returns it.
func (c *command) fail(t require.TestingT, code fault.Code, reason string) fault.Error {
	problems := c.try(context.Background()).Problems
	require.Len(t, problems, 1)
	require.ErrorContains(t, problems[0], reason)
	require.Equal(t, code, problems[0].Code)
	require.NotEmpty(t, problems[0].Advice)
	return *problems[0]
}

func (c *command) verify(t require.TestingT) *verify.Report {
	report, err := verify.Run(context.Background(), []string{c.Out}, verify.Options{Sources: c.paths, Pool: c.Pool})
	require.NoError(t, err)
	return report
}

// check runs the split, requires that verify accepts it, and returns what the outputs hold.
func (c *command) check(t require.TestingT) (*split.Report, tt.Model) {
	report := c.run(t)
	verified := c.verify(t)
	require.Zero(t, len(verified.Problems), "%v", verified.Problems)
	require.Equal(t, len(report.Sources), verified.SourcesCompared)
	return report, c.model(t)
}

// model returns what all outputs hold together.
func (c *command) model(t require.TestingT) tt.Model {
	model := tt.Model{}
	for _, part := range c.partitions(t) {
		for s, points := range part {
			model.Add(s, points...)
		}
	}
	return model
}

func (c *command) manifest(t require.TestingT) *manifest.Manifest {
	m, err := manifest.Read(c.Out)
	require.NoError(t, err)
	require.NotNil(t, m)
	return m
}

func (c *command) output(relative string) string {
	return filepath.Join(c.Out, filepath.FromSlash(relative))
}

// partitions returns what each partition holds, by the name of its folder, and requires that it belongs there.
func (c *command) partitions(t require.TestingT) map[string]tt.Model {
	scheme, err := c.Settings.Scheme()
	require.NoError(t, err)
	parts := map[string]tt.Model{}
	for _, name := range slices.Sorted(maps.Keys(c.manifest(t).Paths())) {
		id := filepath.Base(filepath.Dir(name))
		if parts[id] == nil {
			parts[id] = tt.Model{}
		}
		model := tt.Read(t, c.output(name))
		require.NotEmpty(t, model, name)
		for s, points := range model {
			require.Equal(t, []string{id, id}, []string{scheme.ID(points[0].Time).String(), scheme.ID(points[len(points)-1].Time).String()})
			parts[id].Add(s, points...)
		}
	}
	return parts
}

// snapshot returns the checksum of each file below dir, and "" for each empty folder.
func snapshot(t require.TestingT, dir string) map[string]checksum.Sum {
	found := map[string]checksum.Sum{}
	if _, err := os.Stat(dir); err != nil {
		return found
	}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		delete(found, filepath.ToSlash(filepath.Dir(name)))
		if found[name] = ""; entry.Type().IsRegular() {
			found[name] = checksum.Of(tt.ReadFile(t, filepath.Join(dir, name)))
		}
		return nil
	}))
	return found
}

func namesIn(t require.TestingT, dir string) []string {
	return slices.Sorted(maps.Keys(snapshot(t, dir)))
}

// requireModel compares digests, whose differences are short enough to read.
func requireModel(t require.TestingT, want, got tt.Model) {
	if !maps.EqualFunc(want, got, slices.Equal) {
		require.Equal(t, want.Digest(), got.Digest())
		require.Equal(t, want, got)
	}
}

func codesOf(list fault.List) (codes []fault.Code) {
	for _, e := range list {
		codes = append(codes, e.Code)
	}
	return codes
}

// series returns a file of one non-aligned page.
func series(times ...int64) tt.File { return tt.OneDevice(tt.SeriesChunk("s", times)) }

func link(t *testing.T, target, name string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o777))
	if err := os.Symlink(target, name); err != nil {
		t.Skip("cannot make symbolic links: ", err)
	}
}

package view_test

import (
	"context"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"tsload/internal/catalog"
	"tsload/internal/cut"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/sink"
	"tsload/internal/sink/upload"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	tt "tsload/internal/tsfile/tsfiletest"
	"tsload/internal/verify"
	"tsload/internal/view"
)

// A scenario is inputs on disk, in the order of overwrites.
type scenario struct {
	dir      string
	inputs   []input
	settings partition.Settings
	known    catalog.Options
}

func newScenario(t require.TestingT, dir string, intervalMS int64, inputs ...input) *scenario {
	s := &scenario{dir: dir, inputs: inputs, settings: partition.Settings{IntervalMS: intervalMS, Precision: partition.Millisecond}}
	for i, in := range inputs {
		in.write(t, s.path(i))
	}
	return s
}

func (s *scenario) path(i int) string { return filepath.Join(s.dir, fmt.Sprintf("%d.tsfile", i)) }

func (s *scenario) file(i int) *view.File {
	return &view.File{Input: source.Input{Path: s.path(i), Real: s.path(i)}, Order: i, Argument: s.inputs[i].argument, TableDatabase: "db"}
}

// A tuning is all that may change how the view is read, and not what it holds.
type tuning struct {
	workers int
	memory  int64
	// jobRows is 0 for the real limits.
	jobRows                                   int64
	scopeSize, windowSize, stepSize, fileSize int64
}

var (
	roomy   = tuning{workers: 2, memory: 256 << 20, scopeSize: 1 << 30, stepSize: math.MaxInt64, fileSize: 1 << 30}
	cramped = tuning{workers: 3, memory: 1 << 10, jobRows: 8, scopeSize: 1, windowSize: 1, stepSize: 1, fileSize: 4 << 10}
)

func (s *scenario) newView(t require.TestingT, tune tuning) *view.View {
	cutting, err := cut.NewOptions(s.settings, cut.DefaultMaxPartitions)
	require.NoError(t, err)
	v := view.New(view.Options{
		Known: s.known, Options: cutting, Pool: pipeline.NewPool(tune.workers, tune.memory), Cache: source.NewCache(tune.memory / 8),
		TreeDatabase: func(path string) string { return strings.Join(strings.Split(path, ".")[:2], ".") },
	})
	if tune.jobRows > 0 {
		v.ShrinkLimits(tune.jobRows)
	}
	return v
}

// admit returns a view of all the inputs, and its units.
func (s *scenario) admit(t require.TestingT, tune tuning) (*view.View, []view.Unit) {
	v := s.newView(t, tune)
	var files []*view.File
	for i := range s.inputs {
		files = append(files, s.file(i))
		survey, err := v.Survey(context.Background(), files[i])
		require.NoError(t, err)
		survey.Admit()
	}
	return v, view.Units(files)
}

// An outcome is the files that a view was written to.
type outcome struct {
	files   []*upload.File
	figures view.Figures
}

func (s *scenario) read(t require.TestingT, tune tuning) *outcome {
	v, units := s.admit(t, tune)
	got := new(outcome)
	for _, scope := range view.Scopes(units, tune.scopeSize) {
		require.NoError(t, got.addScope(v, scope, tune))
	}
	return got
}

var readsAnything = &sink.Target{Adapt: func(m tsfile.Metadata) (tsfile.Metadata, []string) { return m, nil }}

func (o *outcome) addScope(v *view.View, scope *view.Scope, tune tuning) error {
	ctx := context.Background()
	r, err := v.Open(ctx, scope, view.ReadOptions{WindowSize: tune.windowSize})
	if err != nil {
		return err
	}
	defer r.Close()
	out := upload.New(upload.Options{Version: r.Version, Metadata: r.Metadata, Target: readsAnything, FileSize: tune.fileSize})
	for !r.Unfinished().IsEmpty() {
		if err := r.Step(ctx, fence{out, r.Unfinished()}, tune.stepSize); err != nil {
			return err
		}
		if err := o.takeFiles(ctx, out, r.Unfinished()); err != nil {
			return err
		}
	}
	o.figures.Add(r.Figures)
	return r.CheckUnchanged()
}

func (o *outcome) takeFiles(ctx context.Context, out *upload.Sink, unfinished timerange.Range) error {
	for {
		file, err := out.Take(ctx, unfinished)
		if file == nil || err != nil {
			return err
		}
		o.files = append(o.files, file)
	}
}

// A fence refuses a chunk at times that the reader has called finished.
type fence struct {
	sink.Sink
	unfinished timerange.Range
}

func (f fence) Add(c *sink.Chunk) error {
	if !f.unfinished.Covers(c.Partition) {
		return fmt.Errorf("a chunk for %v came when only %v was unfinished", c.Partition, f.unfinished)
	}
	return f.Sink.Add(c)
}

// model keeps both points if a time comes twice.
func (o *outcome) model(t require.TestingT) tt.Model {
	m := tt.Model{}
	for _, file := range o.files {
		require.NoError(t, m.AddFile(tt.Open(t, file.Bytes)))
	}
	return visible(m)
}

func countsOf(f view.Figures) counts { return counts{f.Deleted, f.Overwritten, f.Kept, f.Conflicts} }

func (tune tuning) mergesInGroups() bool { return tune.jobRows%2 == 1 }

// allowForGroups takes any count of conflicts where files may have been merged in groups.
func (tune tuning) allowForGroups(want counts, got view.Figures) counts {
	if tune.mergesInGroups() {
		want.conflicts = got.Conflicts
	}
	return want
}

// check requires that the view is what a plain map gives, in files that verify accepts.
func (s *scenario) check(t require.TestingT, tune tuning) *outcome {
	want, wantCounts := expect(s.inputs)
	got := s.read(t, tune)
	model := got.model(t)
	if !maps.EqualFunc(want, model, slices.Equal) {
		require.Equal(t, want.Digest(), model.Digest())
		require.Equal(t, want, model)
	}
	wantCounts = tune.allowForGroups(wantCounts, got.figures)
	require.Equal(t, wantCounts, countsOf(got.figures))
	require.Equal(t, wantCounts.conflicts > 0, got.figures.ConflictWarning() != nil)
	s.verify(t, got)

	points, figures := s.count(t, tune)
	require.Equal(t, wantCounts, countsOf(figures), "only counting")
	wantPoints := pointCounter{}
	for series, all := range want {
		if series.Type != tsfile.Vector {
			wantPoints[series] = int64(len(all))
		}
	}
	require.Equal(t, wantPoints, points)
	return got
}

// verify checks each file's structure and statistics, and that it lies in one partition.
func (s *scenario) verify(t require.TestingT, got *outcome) {
	if len(got.files) == 0 {
		return
	}
	dir := filepath.Join(s.dir, "out")
	require.NoError(t, os.RemoveAll(dir))
	for i, file := range got.files {
		tt.WriteFile(t, filepath.Join(dir, fmt.Sprintf("%d.tsfile", i)), file.Bytes)
	}
	options := verify.Options{Pool: pipeline.NewPool(2, 256<<20), Partition: func(partition.Settings) partition.Settings { return s.settings }}
	report, err := verify.Run(context.Background(), []string{dir}, options)
	require.NoError(t, err)
	require.Zero(t, len(report.Problems), "%v", report.Problems)
	require.Equal(t, got.figures.Kept, report.Points)
}

// A pointCounter is a sink that wants only statistics.
type pointCounter map[tt.Series]int64

func (p pointCounter) Add(c *sink.Chunk) error {
	if c.Role != tsfile.TimeColumn && c.Stats.Count > 0 {
		p[tt.SeriesOf(c.Device, c.Measurement, c.Type)] += c.Stats.Count
	}
	return nil
}

func (s *scenario) count(t require.TestingT, tune tuning) (pointCounter, view.Figures) {
	v, units := s.admit(t, tune)
	points := pointCounter{}
	var figures view.Figures
	for _, scope := range view.Scopes(units, tune.scopeSize) {
		r, err := v.Open(context.Background(), scope, view.ReadOptions{OnlyCount: true, WindowSize: tune.windowSize})
		require.NoError(t, err)
		require.NoError(t, r.ReadAll(context.Background(), points))
		r.Close()
		figures.Add(r.Figures)
	}
	return points, figures
}

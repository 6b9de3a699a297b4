// Package export writes the view of a dataset as Parquet or CSV, with one row for each device and time.
//
//	OUT/_manifest.json
//	OUT/[database/]tree/part-00000.parquet       tree devices; tree-2 and so on for those with other columns
//	OUT/[database/]<table>/part-00000.parquet
//
// The indexes decide the folders and their columns. Each folder is then written in the work folder, and all
// are published together at the end.
package export

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"tsload/internal/cut"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest/exported"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/publish"
	"tsload/internal/replica"
	"tsload/internal/shape"
	"tsload/internal/source"
	"tsload/internal/storage"
	"tsload/internal/vfs"
	"tsload/internal/view"
)

// Footprint is what an export holds for each file.
var Footprint = dataset.Footprint{PerFile: 880}

// Options say what to export, and how.
type Options struct {
	exported.Settings
	Out string
	// Shape may be nil.
	Shape *shape.Shape
	// Force replaces an earlier export.
	Force bool

	Pool *pipeline.Pool
	FS   vfs.FS
	// Begin is told how many more bytes there are to read, and Progress of each stretch that is done, from
	// any goroutine. Both may be nil.
	Begin, Progress func(bytes int64)
}

// An exporter is one call of Run.
type exporter struct {
	Options
	data   *dataset.Dataset
	format format
	report *Report

	out *publish.Folder
	// earlier is the manifest that the folder had at the start, or nil.
	earlier      *exported.Manifest
	outputsBegun int

	view *view.View
	// files are those that have not failed, in the order of overwrites.
	files []*view.File
	// spaces has what is written of each.
	spaces map[view.Space]*writtenSpace
}

type writtenSpace struct {
	files   []*view.File
	folders []*folder
	// deleted counts the points that were in no stretch.
	deleted int64
}

// Run recovers the dataset, exports it, and closes it. A bad input is reported and the rest go on.
// The error is what stopped the run as a whole; the report is valid even then.
func Run(ctx context.Context, data *dataset.Dataset, o Options) (*Report, error) {
	return runWith(ctx, data, o, newFormat(o.Settings))
}

func newFormat(s exported.Settings) format {
	if s.Format == exported.CSV {
		return csvFormat{quoting: s.Quoting, guard: s.Guard}
	}
	return parquetFormat{precision: s.Precision}
}

func runWith(ctx context.Context, data *dataset.Dataset, o Options, form format) (*Report, error) {
	defer data.Close()
	report := &Report{Out: storage.Clean(o.Out), Settings: o.Settings, Shape: shape.SpecOf(o.Shape), Folders: []exported.Folder{}}
	e := &exporter{Options: o, data: data, format: form, report: report, spaces: map[view.Space]*writtenSpace{}}
	if e.Progress == nil {
		e.Progress = func(int64) {}
	}
	if e.Begin == nil {
		e.Begin = func(int64) {}
	}
	files, err := e.chooseFiles(ctx)
	if err == nil && len(files) > 0 {
		err = e.export(ctx, files)
	}
	report.Inputs = data.Summary()
	return report, err
}

// chooseFiles returns those of the view, in the order of overwrites.
func (e *exporter) chooseFiles(ctx context.Context) (files []*dataset.File, err error) {
	if err := e.data.Recover(ctx, dataset.RecoverOptions{Pool: e.Pool, Begin: e.Begin, Progress: e.Progress}); err != nil {
		return nil, err
	}
	precision := cmp.Or(shape.SpecOf(e.Shape).SourcePrecision, e.Precision)
	if err := e.data.Convert(ctx, dataset.ConvertOptions{Precision: precision, Pool: e.Pool, Begin: e.Begin, Progress: e.Progress}); err != nil {
		return nil, err
	}
	if err := replica.Choose(ctx, e.data, replica.Options{Pool: e.Pool, Begin: e.Begin, Progress: e.Progress}); err != nil {
		return nil, err
	}
	if err := e.data.Reshape(ctx, e.Shape.To(e.Precision), e.Pool); err != nil {
		return nil, err
	}
	files, e.report.Findings = e.data.View()
	return files, nil
}

func (e *exporter) export(ctx context.Context, files []*dataset.File) (err error) {
	if err := e.openFolder(); err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, e.out.Close(ctx)) }()
	if err := e.checkEarlier(); err != nil {
		return err
	}
	if err := e.out.Begin(ctx); err != nil {
		return err
	}
	e.Begin(dataset.Size(files))
	if err := e.survey(ctx, files); err != nil {
		return err
	}
	folders, err := e.writeView(ctx)
	if err != nil || len(e.files) == 0 {
		return err
	}
	figures, err := e.account(folders)
	if err != nil {
		return err
	}
	folders = slices.DeleteFunc(folders, func(f *folder) bool { return len(f.outputs) == 0 })
	listed, arriving := e.describe(folders)
	if err := e.publish(ctx, listed, arriving); err != nil {
		return err
	}
	if err := e.out.Wait(); err != nil {
		return err
	}
	e.reportExport(listed, folders, figures)
	return nil
}

// survey makes the view of the files that do not fail.
func (e *exporter) survey(ctx context.Context, files []*dataset.File) error {
	// Nothing is cut, so partitions are as long as they can be.
	whole := cut.Options{Scheme: partition.Widest, MaxPartitions: cut.DefaultMaxPartitions}
	cache := source.NewCache(e.Pool.Memory() / 8)
	e.view = view.New(view.Options{Options: whole, Pool: e.Pool, Cache: cache, TreeDatabase: dataset.TreeDatabases(files)})
	var candidates []*view.File
	for i, f := range files {
		input, err := e.checkListed(ctx, cache, f)
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			e.report.fail(err)
		default:
			candidates = append(candidates, &view.File{Input: input, Order: i, Argument: f.Argument, Rank: f.Rank, TableDatabase: dataset.TableDatabase("", f.Database)})
		}
	}
	refusals, err := e.view.SurveyAll(ctx, candidates)
	for i, refusal := range refusals {
		if refusal != nil {
			e.report.fail(refusal)
		} else {
			e.files = append(e.files, candidates[i])
		}
	}
	return err
}

// checkListed holds an output of a split against its manifest. That takes reading it whole, so only its size
// is compared if just some of it is selected.
func (e *exporter) checkListed(ctx context.Context, cache *source.Cache, f *dataset.File) (in source.Input, err error) {
	in = f.Input
	if f.Output == nil {
		return in, nil
	}
	content := source.Content{Size: f.Size, Checksum: f.Output.Checksum}
	if e.Shape == nil || !e.Shape.Selects() {
		content, in.Stamp, err = cache.Identify(ctx, in)
	}
	return in, cmp.Or(err, f.CheckListed(ctx, content))
}

// writeView returns the folders of all spaces. When a file turns out to be bad, the spaces that it has data in
// are written again without it.
func (e *exporter) writeView(ctx context.Context) ([]*folder, error) {
	for {
		folders, err := e.writeMissing(ctx)
		bad, ok := errors.AsType[*view.FileError](err)
		if !ok || ctx.Err() != nil {
			return folders, err
		}
		e.report.fail(bad.Err)
		if err := e.forget(bad.File); err != nil {
			return nil, err
		}
	}
}

func (e *exporter) forget(bad *view.File) error {
	e.files = slices.DeleteFunc(e.files, func(f *view.File) bool { return f == bad })
	for space, written := range e.spaces {
		if !slices.Contains(written.files, bad) {
			continue
		}
		delete(e.spaces, space)
		if err := e.discard(written.folders...); err != nil {
			return err
		}
	}
	return nil
}

func (e *exporter) writeMissing(ctx context.Context) (folders []*folder, err error) {
	for _, scope := range view.Spaces(e.files) {
		if e.spaces[scope.Space] == nil {
			if err := e.writeSpace(ctx, scope); err != nil {
				return nil, err
			}
		}
		folders = append(folders, e.spaces[scope.Space].folders...)
	}
	return folders, nil
}

func (e *exporter) writeSpace(ctx context.Context, scope *view.Scope) (err error) {
	// It is listed at once, so that forget finds its outputs if one of its files fails.
	written := &writtenSpace{files: scope.Files()}
	e.spaces[scope.Space] = written
	reader, err := e.view.Open(ctx, scope, view.ReadOptions{})
	if err != nil {
		return err
	}
	defer reader.Close()
	written.folders, err = arrange(ctx, reader, scope.Space)
	if err != nil {
		return err
	}
	written.deleted = reader.Figures.Deleted
	w := &writer{exporter: e, reader: reader}
	return w.writeFolders(ctx, written.folders)
}

// account fails unless each point that the indexes list was deleted, overwritten or written.
func (e *exporter) account(folders []*folder) (figures view.Figures, err error) {
	var listed, written int64
	for _, f := range e.files {
		listed += f.Extent.Points
	}
	for _, space := range e.spaces {
		figures.Deleted += space.deleted
	}
	for _, f := range folders {
		figures.Add(f.figures)
		for _, o := range f.outputs {
			written += o.extent.Points
		}
	}
	accounted := figures.Deleted + figures.Overwritten + written
	if accounted != listed {
		return figures, fault.Bug("the sources have %d points, but the export accounts for %d", listed, accounted)
	}
	return figures, nil
}

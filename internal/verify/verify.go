// Package verify reads TsFiles and split folders again, and compares them with their sources. It
// shares no cutting or merging with package split.
package verify

import (
	"context"
	"path/filepath"
	"slices"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/replica"
	"tsload/internal/shape"
	"tsload/internal/shard"
	"tsload/internal/shard/divide"
	"tsload/internal/source"
	"tsload/internal/storage"
)

// Options say what to check.
type Options struct {
	// Sources, if any, are files and directories whose points the paths must together hold.
	Sources []string
	// Dataset is about the sources if there are any, and else about the paths.
	Dataset dataset.Options
	// Shape, unless it is zero, is about the same files as Dataset. A manifest has its own. NewShape understands it
	// for a dataset.
	Shape    shape.Spec
	NewShape func(*dataset.Dataset) (*shape.Shape, error)
	// Convert is needed only for files of CSV and Parquet.
	Convert Converter
	// View checks only one replica of each region, for a comparison of the paths' view that follows.
	View bool
	// Shard, unless it is zero, checks only its share. With View it needs Divide.
	Shard  shard.Shard
	Divide Divider
	// Partition, if not nil, asks that each file lie in one partition. It is given the settings of the
	// file's manifest, or else its server's or the defaults, and returns those to check against.
	Partition func(partition.Settings) partition.Settings
	// Quick decodes no pages.
	Quick bool
	// Lenient reports of the pages and the index only what hides points.
	Lenient bool

	Pool *pipeline.Pool
	// Begin is told how many more bytes there are to read, and Progress of each stretch read. Both may be nil.
	Begin, Progress func(bytes int64)
}

// A Converter is dataset.Convert, and fills in the precision and the server.
type Converter func(context.Context, *dataset.Dataset, dataset.ConvertOptions) error

// A Report is the result of a run.
type Report struct {
	Quick           bool  `json:"quick"`
	Files           int   `json:"files"`
	Manifests       int   `json:"manifests"`
	SourcesCompared int   `json:"sources_compared"`
	Bytes           int64 `json:"bytes"`
	Points          int64 `json:"points"`
	Rows            int64 `json:"rows"`
	// Merged says that a folder was written by `split --merge`, and so lacks the overwritten points of its sources.
	Merged bool `json:"merged,omitempty"`
	// Shard is the only share that was checked, or nil. ShardsFinished counts the shards that wrote the folders that were checked whole.
	Shard          *shard.Share `json:"shard,omitempty"`
	ShardsFinished int          `json:"shards_finished,omitempty"`
	// Shape is the one that the sources were given if there are any, and else the paths.
	Shape shape.Spec `json:"shape,omitzero"`
	// Salvaged has the sources of which the outputs hold only what `split --salvage` made of them.
	Salvaged []Salvaged `json:"salvaged,omitempty"`
	// Inputs is about the sources if there are any, and else about the paths.
	Inputs dataset.Summary `json:"inputs,omitzero"`
	fault.Findings

	// Dataset is what the paths held, for checks that follow. It can be read until Close.
	Dataset *dataset.Dataset `json:"-"`
	// Division is nil unless the Dataset has more than the share.
	Division *divide.Division `json:"-"`
}

// Close lets go of the files that were made from write-ahead logs, CSV and Parquet.
func (r *Report) Close() { r.Dataset.Close() }

// Salvaged says what a salvage lost or took of one source.
type Salvaged struct {
	Path    string `json:"path"`
	Summary string `json:"summary"`
}

// memoryPerFile is what is held for each file of either side.
const memoryPerFile = 120

type verifier struct {
	Options
	report Report
	// files are those to check, and outputs has by path those that each split folder lists.
	files   []*file
	outputs map[*dataset.SplitFolder]map[string]*file
	// sourcePaths has those of a manifest once they have been asked for.
	sourcePaths map[*manifest.Manifest]map[string]bool
	cache       *source.Cache
	// sources is nil unless they have been listed.
	sources *dataset.Dataset
	// ofSources is nil unless one shard's outputs are compared with them.
	ofSources *divide.Division
}

func (v *verifier) problem(err error) { v.report.Problems = append(v.report.Problems, fault.Of(err)) }

// Run checks files, directories of them, and split folders. It reports every problem and goes on.
// The error is that of ctx or of a recovery. The report is valid even then, and must be closed.
func Run(ctx context.Context, paths []string, o Options) (*Report, error) {
	v := &verifier{Options: o, report: Report{Quick: o.Quick}, cache: source.NewCache(o.Pool.Memory() / 8)}
	v.Dataset.Footprint = dataset.Footprint{PerFile: memoryPerFile, Listings: 1}
	if len(v.Sources) > 0 || v.View {
		v.Dataset.Footprint.Listings = 2
	}
	if v.Begin == nil {
		v.Begin = func(int64) {}
	}
	if v.Progress == nil {
		v.Progress = func(int64) {}
	}
	if err := v.list(ctx, paths); err != nil {
		return &v.report, err
	}
	v.addDataset(v.report.Dataset)
	comparisons := v.plan(ctx)
	v.outputs = nil
	if v.sources != nil {
		defer v.sources.Close()
	}
	total := sizeOf(v.files)
	for _, c := range comparisons {
		total += c.size()
	}
	v.Begin(total)

	v.eachFile(ctx, v.files, func(f *file) { v.check(ctx, f, nil) })
	for _, f := range v.files {
		v.report.addFile(f)
	}
	size := func(i int) int64 { return comparisons[i].size() }
	err := v.Pool.EachFile(ctx, len(comparisons), size, func(i int, _ float64) { v.compare(ctx, comparisons[i]) })
	if err != nil {
		return &v.report, err
	}
	for _, c := range comparisons {
		v.report.Add(c.Findings)
		v.report.SourcesCompared += len(c.sources)
	}
	return &v.report, nil
}

func (v *verifier) list(ctx context.Context, paths []string) error {
	options := v.Dataset
	if len(v.Sources) > 0 {
		options = options.WithoutRows()
		options.Exclude = nil
		options.WAL = nil
	}
	if len(v.Sources) > 0 && !v.View {
		options.Prefer = nil
	}
	hasOwnOutputs, err := v.hasOwnOutputs(paths)
	if hasOwnOutputs {
		options.Shard = v.Shard
	}
	data := options.List(foldersForManifests(paths))
	v.report.Dataset = data
	if err == nil {
		err = v.prepare(ctx, data)
	}
	if err == nil && !v.Shard.IsZero() && !hasOwnOutputs {
		err = v.dividePaths(ctx, data)
	}
	if err == nil && v.View {
		err = replica.Choose(ctx, data, replica.Options{Pool: v.Pool, Takes: v.report.Division.Takes, Begin: v.Begin, Progress: v.Progress})
	}
	if err != nil || len(v.Sources) > 0 {
		return err
	}
	return v.reshapePaths(ctx, data)
}

// prepare makes TsFiles of the inputs that are none yet.
func (v *verifier) prepare(ctx context.Context, data *dataset.Dataset) error {
	err := data.Recover(ctx, dataset.RecoverOptions{Pool: v.Pool, Begin: v.Begin, Progress: v.Progress})
	if err != nil || !data.HasRows() {
		return err
	}
	return v.Convert(ctx, data, dataset.ConvertOptions{Pool: v.Pool, Begin: v.Begin, Progress: v.Progress})
}

// eachFile stops early if ctx ends.
func (v *verifier) eachFile(ctx context.Context, files []*file, do func(*file)) {
	_ = v.Pool.EachFile(ctx, len(files), func(i int) int64 { return files[i].Size }, func(i int, _ float64) { do(files[i]) })
}

func (r *Report) addFile(f *file) {
	r.Add(f.Findings)
	if f.checked {
		r.Files++
		r.Bytes += f.Size
		r.Points += f.extent.Points
		r.Rows += f.extent.Rows
	}
}

// AddNew adds the findings of a further check of the dataset, except those that the report has already.
func (r *Report) AddNew(found fault.Findings) {
	known := map[string]bool{}
	for _, e := range slices.Concat(r.Problems, r.Warnings) {
		known[e.Error()] = true
	}
	unknown := func(list fault.List) fault.List {
		return slices.DeleteFunc(slices.Clone(list), func(e *fault.Error) bool { return known[e.Error()] })
	}
	r.Add(fault.Findings{Problems: unknown(found.Problems), Warnings: unknown(found.Warnings)})
}

// foldersForManifests lets a manifest stand for its folder.
func foldersForManifests(paths []string) []string {
	paths = slices.Clone(paths)
	for i, name := range paths {
		if filepath.Base(name) != manifest.FileName {
			continue
		}
		info, err := storage.Stat(name)
		if err == nil && !info.IsDir() {
			paths[i] = storage.Dir(name)
		}
	}
	return paths
}

// Package verify reads TsFiles and split folders again, and compares them with their sources. It
// shares no cutting logic with package split.
package verify

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/source"
)

// Options say what to check.
type Options struct {
	// Sources, if any, are files and directories whose points the paths must together hold.
	Sources []string
	// Partition, if not nil, asks that each file lie in one partition. It is given the settings of the
	// file's manifest, or else the defaults, and returns those to check against.
	Partition func(partition.Settings) partition.Settings
	// Quick decodes no pages.
	Quick bool
	// Lenient reports of the pages and the index only what hides points.
	Lenient bool

	Pool *pipeline.Pool
	// Begin is told how many bytes there are to read, and Progress of each stretch read. Both may be nil.
	Begin, Progress func(bytes int64)
}

// A Report is the result of a run.
type Report struct {
	Quick           bool  `json:"quick"`
	Files           int   `json:"files"`
	Manifests       int   `json:"manifests"`
	SourcesCompared int   `json:"sources_compared"`
	Bytes           int64 `json:"bytes"`
	Points          int64 `json:"points"`
	Rows            int64 `json:"rows"`
	fault.Findings
}

type verifier struct {
	Options
	report   Report
	seen     map[string]bool
	folders  []string
	listings []*listing
	files    []*file
}

func (v *verifier) problem(err error) { v.report.Problems = append(v.report.Problems, fault.Of(err)) }

// Run checks files, directories of them, and split folders. It reports every problem and goes on.
// The error is only ever that of ctx; the report is valid even then.
func Run(ctx context.Context, paths []string, o Options) (*Report, error) {
	v := &verifier{Options: o, report: Report{Quick: o.Quick}, seen: map[string]bool{}}
	if v.Begin == nil {
		v.Begin = func(int64) {}
	}
	if v.Progress == nil {
		v.Progress = func(int64) {}
	}
	for _, name := range paths {
		v.addPath(name)
	}
	comparisons := v.plan(ctx)
	var total int64
	for _, f := range v.files {
		total += f.Size
	}
	for _, c := range comparisons {
		total += c.size()
		for _, f := range c.outputs {
			f.compared = true
		}
	}
	v.Begin(total)

	_ = v.Pool.EachFile(ctx, len(v.files), func(i int) int64 { return v.files[i].Size }, func(i int, _ float64) { v.check(ctx, v.files[i], nil) })
	for _, f := range v.files {
		if v.report.Add(f.Findings); f.checked {
			v.report.Files++
			v.report.Bytes += f.Size
			v.report.Points += f.extent.Points
			v.report.Rows += f.extent.Rows
		}
	}
	err := v.Pool.EachFile(ctx, len(comparisons), func(i int) int64 { return comparisons[i].size() }, func(i int, _ float64) { v.compare(ctx, comparisons[i]) })
	if err == nil {
		for _, c := range comparisons {
			v.report.Add(c.Findings)
			v.report.SourcesCompared += len(c.sources)
		}
	}
	return &v.report, err
}

func (c *comparison) size() (size int64) {
	for _, f := range c.sources {
		size += f.Size
	}
	return size
}

func (v *verifier) addPath(name string) {
	info, err := os.Stat(name)
	switch {
	case err == nil && info.IsDir() && isSplitFolder(name):
		v.addFolder(name)
		return
	case err == nil && !info.IsDir() && filepath.Base(name) == manifest.FileName:
		v.addFolder(filepath.Dir(name))
		return
	}
	data := dataset.List([]string{name})
	v.report.Problems = append(v.report.Problems, data.Problems...)
	for _, in := range data.Files {
		if dir := splitFolderAbove(name, in.Folder); dir != "" {
			v.addFolder(dir)
		} else if !v.seen[in.Real] {
			v.seen[in.Real] = true
			v.addFile(in.Input, partition.Default)
		}
	}
}

// splitFolderAbove returns the split folder below root that holds a folder, or "".
func splitFolderAbove(root, folder string) string {
	for ; folder != "" && folder != "."; folder = path.Dir(folder) {
		if dir := filepath.Join(root, filepath.FromSlash(folder)); isSplitFolder(dir) {
			return dir
		}
	}
	return ""
}

func (v *verifier) addFile(in source.Input, settings partition.Settings) *file {
	f := &file{Input: in}
	if v.Partition != nil {
		settings = v.Partition(settings)
		f.settings = &settings
	}
	v.files = append(v.files, f)
	return f
}

// plan decides what to compare with what. Manifests tell which outputs come from which source;
// without one, all files are compared with all sources.
func (v *verifier) plan(ctx context.Context) []*comparison {
	if len(v.Sources) == 0 {
		return nil
	}
	data := dataset.List(v.Sources, v.folders...)
	inputs, problems := data.Files, data.Problems
	if v.report.Problems = append(v.report.Problems, problems...); len(inputs) == 0 {
		return nil
	}
	var sources []*file
	for _, in := range inputs {
		sources = append(sources, &file{Input: in.Input, folder: in.Folder, isSource: true, compared: true})
	}
	loose := slices.ContainsFunc(v.files, func(f *file) bool { return f.listed == nil })
	switch {
	case len(v.folders) > 0 && !loose:
		return v.matchSources(ctx, sources)
	case len(v.folders) > 0:
		v.problem(fault.New(fault.BadUsage, "", "--source cannot be compared with split folders and other files at once").Advise("verify them separately"))
	case v.Quick:
		v.problem(fault.New(fault.BadUsage, "", "--quick compares sources by the checksums in a manifest, and there is none").Advise("leave out --quick"))
	default:
		return []*comparison{{sources: sources, outputs: v.files}}
	}
	return nil
}

package verify

import (
	"cmp"
	"context"
	"slices"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/replica"
	"tsload/internal/salvage"
	"tsload/internal/source"
	"tsload/internal/storage"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// plan decides what to compare with what. Manifests tell which outputs come from which sources;
// without one, all files are compared with all sources.
func (v *verifier) plan(ctx context.Context) []*comparison {
	pathsFailed := len(v.files) == 0 && len(v.report.Dataset.Splits) == 0
	shardIsUnfinished := !v.Shard.IsZero() && (v.report.Shard == nil || slices.ContainsFunc(v.report.Problems, func(e *fault.Error) bool { return e.Code == fault.Shards }))
	if len(v.Sources) == 0 || pathsFailed || shardIsUnfinished {
		return nil
	}
	sources := v.listSources(ctx)
	if len(sources) == 0 || v.reportSharedFiles(sources) {
		return nil
	}
	hasFolders := len(v.report.Dataset.Splits) > 0
	hasOtherFiles := slices.ContainsFunc(v.files, func(f *file) bool { return f.listed == nil })
	switch {
	case hasFolders && hasOtherFiles:
		v.problem(fault.New(fault.BadUsage, "", "--source cannot be compared with split folders and other files at once").Advise("verify them separately"))
	case hasFolders:
		return v.planByManifests(ctx, sources)
	case v.Quick:
		v.problem(fault.New(fault.BadUsage, "", "--quick compares sources by the checksums in a manifest, and there is none").Advise("leave out --quick"))
	default:
		var files []*file
		for _, in := range sources {
			files = append(files, newSource(in))
		}
		return []*comparison{newComparison(files, v.files)}
	}
	return nil
}

func newSource(in *dataset.File) *file { return &file{Input: &in.Input, strictness: trueValues} }

// listSources lists the sources as the split did. A merge leaves out what is not in their view.
func (v *verifier) listSources(ctx context.Context) []*dataset.File {
	var folders []string
	options := v.Dataset
	onlyMerges := v.report.Merged
	for _, split := range v.report.Dataset.Splits {
		folders = append(folders, split.Path)
		onlyMerges = onlyMerges && isMerged(split)
	}
	for _, split := range v.foldersWithManifests() {
		options.Repeat = append(options.Repeat, split.Manifest)
	}
	data := options.List(v.Sources, folders...)
	v.sources = data
	defer func() { v.report.Inputs = data.Summary() }()
	err := v.prepare(ctx, data)
	if err == nil {
		err = v.divideSources(ctx, data)
	}
	if err != nil {
		if ctx.Err() == nil {
			v.problem(err)
		}
		return nil
	}
	if onlyMerges {
		choosing := replica.Options{Pool: v.Pool, Salvage: v.salvageOfMerges(ctx), Takes: v.ofSources.Takes, Begin: v.Begin, Progress: v.Progress}
		if replica.Choose(ctx, data, choosing) != nil {
			return nil
		}
	}
	if err := v.reshapeSources(ctx, data); err != nil {
		if ctx.Err() == nil {
			v.problem(err)
		}
		return nil
	}
	if !onlyMerges {
		v.report.Add(fault.Findings{Problems: data.Problems, Warnings: data.Warnings})
		return data.Files
	}
	files, found := data.View()
	v.report.Add(found)
	return files
}

// salvageOfMerges returns nil unless a merge was told to salvage, and so compared replicas by what that gave.
func (v *verifier) salvageOfMerges(ctx context.Context) *salvage.Options {
	if !slices.ContainsFunc(v.foldersWithManifests(), func(s *dataset.SplitFolder) bool { return s.Manifest.Merge.Salvage }) {
		return nil
	}
	return &salvage.Options{Schemas: schemasOf(ctx, v.files)}
}

// reportSharedFiles reports whether a source is also a file to check, under any name.
func (v *verifier) reportSharedFiles(sources []*dataset.File) bool {
	// A file that cannot be looked at is reported when it is opened.
	var checked storage.FileSet
	for _, f := range v.files {
		checked.Add(f.Path)
	}
	shared := fault.Tally{Keep: faultsKept}
	for _, src := range sources {
		other, isShared := checked.Find(src.Path)
		if isShared {
			shared.Add(fault.New(fault.BadUsage, src.Path, "this source is the same file as %s, and comparing a file with itself proves nothing", other).
				Advise("name the outputs as the path, and what they were made from with --source"))
		}
	}
	v.report.Problems = append(v.report.Problems, shared.Faults()...)
	return len(shared.Faults()) > 0
}

// A givenSource is the file that the user named for an entry of a manifest.
type givenSource struct {
	*file
	database string
	changed  bool
}

func (v *verifier) foldersWithManifests() []*dataset.SplitFolder {
	return slices.DeleteFunc(slices.Clone(v.report.Dataset.Splits), func(s *dataset.SplitFolder) bool { return s.Manifest == nil })
}

func (v *verifier) planByManifests(ctx context.Context, sources []*dataset.File) (comparisons []*comparison) {
	splits := v.foldersWithManifests()
	var entries []*manifest.Source
	for _, split := range splits {
		entries = append(entries, split.Manifest.Sources...)
	}
	taken := slices.DeleteFunc(slices.Clone(sources), func(f *dataset.File) bool { return !v.ofSources.Takes(f) })
	given := v.matchSources(ctx, taken, entries)
	if ctx.Err() != nil {
		return nil
	}
	for _, split := range splits {
		unchanged := v.countUnchanged(split, given)
		switch {
		case v.Quick:
			v.report.SourcesCompared += unchanged
		case !isMerged(split):
			comparisons = append(comparisons, v.planSplit(ctx, split, given)...)
		case unchanged == len(split.Manifest.Sources):
			c := v.planMerge(ctx, split, given)
			if v.ofSources != nil {
				v.narrowMerge(c, sources)
			}
			comparisons = append(comparisons, c)
		}
	}
	return comparisons
}

// matchSources finds the entry of each source, and reports the sources that have none or have changed.
func (v *verifier) matchSources(ctx context.Context, sources []*dataset.File, entries []*manifest.Source) map[*manifest.Source]givenSource {
	files := make([]*file, len(sources))
	for i, in := range sources {
		files[i] = newSource(in)
		files[i].Part = v.ofSources.Part(in)
	}
	candidates := make([]dataset.Candidate, len(sources))
	err := v.Pool.EachFile(ctx, len(files), func(i int) int64 { return files[i].Size }, func(i int, _ float64) {
		candidates[i] = dataset.Candidate{File: sources[i], Content: files[i].identify(ctx)}
	})
	if err != nil {
		return nil
	}
	matches := dataset.Match(candidates, entries)
	// One that was renamed and changed is still compared, to show its first difference.
	if len(sources) == 1 && len(entries) == 1 {
		matches = entries
	}

	failed := v.failedSources()
	given := map[*manifest.Source]givenSource{}
	for i, f := range files {
		entry := matches[i]
		changed := entry == nil || !candidates[i].Content.Equal(entry.Content)
		if entry != nil {
			given[entry] = givenSource{file: f, database: sources[i].Database, changed: changed}
		}
		switch {
		case len(f.Problems) > 0:
			v.report.Add(f.Findings)
		case entry == nil && failed[source.ValidName(f.Real)]:
			// Its folder's problems say why.
		case entry == nil:
			v.problem(fault.New(fault.Missing, f.Path, "the manifest has no outputs of this source").Advise("keep it, and run the split again"))
		case changed:
			v.problem(fault.New(fault.Different, f.Path, "the file or its deletions are not those that were split into %q", entry.Name).Advise(splitAgain))
		}
	}
	return given
}

// failedSources returns the real paths of those that a manifest lists as failed.
func (v *verifier) failedSources() map[string]bool {
	failed := map[string]bool{}
	for _, split := range v.foldersWithManifests() {
		for _, failure := range split.Manifest.Failed {
			failed[failure.Path] = true
		}
	}
	return failed
}

// countUnchanged counts the folder's sources that were given as they were split, and reports those that were not given.
func (v *verifier) countUnchanged(split *dataset.SplitFolder, given map[*manifest.Source]givenSource) (unchanged int) {
	absent := fault.Tally{Keep: faultsKept}
	for _, entry := range split.Manifest.Sources {
		src, isGiven := given[entry]
		switch {
		case isGiven && !src.changed:
			unchanged++
		case isGiven:
		case isMerged(split):
			absent.Add(fault.New(fault.Extra, split.Path, "the merge has the data of %s, which is not among the sources given", entry.Path).Advise(nameEverySource))
		default:
			absent.Add(fault.New(fault.Extra, split.Path, "the outputs named %q come from %s, which is not among the sources given", entry.Name, entry.Path).Advise(nameEverySource))
		}
	}
	v.report.Problems = append(v.report.Problems, absent.Faults()...)
	return unchanged
}

const nameEverySource = "name every source with --source"

// planSplit compares each source with its own outputs.
func (v *verifier) planSplit(ctx context.Context, split *dataset.SplitFolder, given map[*manifest.Source]givenSource) (comparisons []*comparison) {
	for _, entry := range split.Manifest.Sources {
		src := given[entry].file
		if src == nil || len(src.Problems) > 0 {
			continue
		}
		outputs := v.presentOutputs(split, entry.Outputs)
		if entry.Salvage != nil {
			// Each has all the schemas.
			src.Salvage = entry.Salvage.Repeat(schemasOf(ctx, outputs[:min(1, len(outputs))]))
		}
		c := newComparison([]*file{src}, outputs)
		if entry.Part != nil {
			c.narrow(split.Manifest.Shard.Times(given[entry].database))
		}
		comparisons = append(comparisons, c)
	}
	return comparisons
}

// planMerge compares all sources with all outputs.
func (v *verifier) planMerge(ctx context.Context, split *dataset.SplitFolder, given map[*manifest.Source]givenSource) *comparison {
	c := &comparison{merged: true, times: timerange.All}
	tableOutputs := map[string][]*file{}
	for _, unit := range split.Manifest.Units() {
		for _, output := range v.presentOutputs(split, unit.Outputs) {
			c.outputs = append(c.outputs, output)
			output.tableDatabase = dataset.TableDatabase("", unit.Database)
			if unit.Model == manifest.TableModel {
				tableOutputs[unit.Database] = append(tableOutputs[unit.Database], output)
			}
		}
	}
	entries := slices.SortedFunc(slices.Values(split.Manifest.Sources), func(a, b *manifest.Source) int {
		return cmp.Or(a.Rank.Compare(b.Rank), cmp.Compare(a.Order, b.Order))
	})
	for _, entry := range entries {
		src := given[entry].file
		database := entry.Database
		if entry.IoTDB != nil {
			database = entry.IoTDB.Database
		}
		src.tableDatabase = dataset.TableDatabase("", database)
		src.rank = &entry.Rank
		if entry.Salvage != nil {
			src.Salvage = entry.Salvage.Repeat(schemasOf(ctx, tableOutputs[src.tableDatabase]))
		}
		c.sources = append(c.sources, src)
	}
	return c
}

// presentOutputs leaves out the missing ones, which have been reported.
func (v *verifier) presentOutputs(split *dataset.SplitFolder, listed []manifest.Output) (files []*file) {
	for _, output := range listed {
		if f, ok := v.outputs[split][output.Path]; ok {
			files = append(files, f)
		}
	}
	return files
}

// schemasOf returns one schema for each table of some outputs, since a crashed source has lost its own.
func schemasOf(ctx context.Context, outputs []*file) (schemas []tsfile.TableSchema) {
	seen := map[string]bool{}
	for _, f := range outputs {
		// An output that cannot be read fails its own check.
		own, _ := source.ReadSchemas(ctx, f.Path)
		for _, schema := range own {
			if !seen[schema.Name] {
				seen[schema.Name] = true
				schemas = append(schemas, schema)
			}
		}
	}
	return schemas
}

package verify

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/mods"
	"tsload/internal/partition"
	"tsload/internal/source"
	"tsload/internal/storage"
	"tsload/internal/tsfile"
)

// addDataset takes in the files to check, and reports what split folders lack or have too many of.
func (v *verifier) addDataset(data *dataset.Dataset) {
	v.report.Inputs = data.Summary()
	v.report.Warnings = slices.Clone(data.Warnings)
	// The split of an empty source has no outputs.
	isEmptySplit := func(e *fault.Error) bool {
		return e.Code == fault.NoInput && slices.ContainsFunc(data.Splits, func(s *dataset.SplitFolder) bool { return s.Path == e.File })
	}
	v.report.Problems = slices.DeleteFunc(slices.Clone(data.Problems), isEmptySplit)
	v.sourcePaths = map[*manifest.Manifest]map[string]bool{}
	v.outputs = map[*dataset.SplitFolder]map[string]*file{}
	for _, split := range data.Splits {
		v.addFolder(split)
	}
	settings := data.ServerSettings().Over(partition.Default)
	for _, f := range data.Files {
		outputs, inFolder := v.outputs[f.Split]
		switch {
		case f.Standing != dataset.Counted && len(v.Sources) == 0:
		case !v.report.Division.Leads(f):
		case !inFolder:
			v.addFile(f, settings)
		case f.Output != nil:
			output := v.addFile(f, f.Split.Manifest.Settings)
			output.listed = f
			outputs[f.Output.Path] = output
		case f.Split.Manifest != nil && !v.isSourceOf(f.Split.Manifest, f.Path):
			v.problem(f.Split.Extra(f.Path))
		}
	}
}

func (v *verifier) addFile(in *dataset.File, settings partition.Settings) *file {
	f := &file{Input: &in.Input, strictness: everything}
	if v.Lenient {
		f.strictness = readable
	}
	if v.Partition != nil {
		f.settings = new(v.Partition(settings))
	}
	v.files = append(v.files, f)
	return f
}

func (v *verifier) addFolder(split *dataset.SplitFolder) {
	v.outputs[split] = map[string]*file{}
	v.report.Problems = append(v.report.Problems, split.Problems()...)
	if split.Manifest == nil {
		return
	}
	v.report.Manifests++
	v.report.ShardsFinished += split.Manifest.Shards
	v.report.Merged = v.report.Merged || isMerged(split)
	for _, entry := range split.Manifest.Sources {
		if entry.Salvage == nil {
			continue
		}
		summary := entry.Salvage.Summary()
		v.report.Salvaged = append(v.report.Salvaged, Salvaged{Path: entry.Path, Summary: summary})
		v.report.Warnings = append(v.report.Warnings, fault.New(fault.Salvaged, entry.Path, "the outputs hold only what could be salvaged from this source: %s", summary))
	}
	if split.IsOfOneShard() {
		v.report.Shard = &split.Manifest.Shard.Share
		return
	}
	v.findStrayFiles(split)
}

func isMerged(split *dataset.SplitFolder) bool {
	return split.Manifest != nil && split.Manifest.Merge != nil
}

// findStrayFiles reports the files of a split folder that no dataset has, as their names end otherwise. A
// deletion file or a renamed TsFile is a problem, and anything else a warning.
func (v *verifier) findStrayFiles(split *dataset.SplitFolder) {
	problems, warnings := fault.Tally{Keep: faultsKept}, fault.Tally{Keep: 5}
	// The separator makes the walk enter the folder even if it is a link. What cannot be listed has been reported.
	_ = storage.WalkDir(storage.Child(split.Path, ""), func(name string, entry fs.DirEntry, _ error) error {
		relative, _ := filepath.Rel(split.Path, name)
		dataFile := strings.TrimSuffix(strings.TrimSuffix(name, mods.BinarySuffix), mods.TextSuffix)
		switch {
		case entry == nil || entry.IsDir() && (relative == manifest.WorkFolder || relative == manifest.ShardsFolder):
			return fs.SkipDir
		case entry.IsDir() || relative == manifest.FileName || dataset.HasSuffix(name) || v.isSourceOf(split.Manifest, dataFile):
		case dataset.HasSuffix(dataFile) || entry.Type().IsRegular() && startsAsTsFile(name):
			problems.Add(fault.New(fault.Extra, name, "the manifest does not list this file").Advise("move it out of the folder before loading"))
		default:
			warnings.Add(fault.New(fault.Extra, name, "the manifest does not list this file, which holds no series data"))
		}
		return nil
	})
	v.report.Add(fault.Findings{Problems: problems.Faults(), Warnings: warnings.Faults()})
}

// isSourceOf is for sources that lie in the folder of their own outputs.
func (v *verifier) isSourceOf(m *manifest.Manifest, name string) bool {
	if v.sourcePaths[m] == nil {
		v.sourcePaths[m] = map[string]bool{}
		for _, s := range m.Sources {
			v.sourcePaths[m][s.Path] = true
		}
	}
	real, err := storage.RealPath(name)
	return err == nil && v.sourcePaths[m][source.ValidName(real)]
}

func startsAsTsFile(name string) bool {
	f, err := storage.Open(name)
	if err != nil {
		return false
	}
	defer f.Close()
	return tsfile.HasMagic(f)
}

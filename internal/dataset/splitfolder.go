package dataset

import (
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/shard"
	"tsload/internal/source"
	"tsload/internal/storage"
)

// A SplitFolder is a folder that `tsload split` has written to.
type SplitFolder struct {
	Path string
	*listedOutputs
	// named says that all of it is in the dataset, and not only a path within it.
	named bool
	// The outputs that one argument yields stand together, at the position of the first.
	argument, position int
	// found has the paths of the outputs that are in the dataset.
	found map[string]bool
	// hasExcluded says that a pattern has left out some of its outputs.
	hasExcluded bool
	// isRefused says that its shards have been reported as unfinished.
	isRefused bool
}

// listedOutputs is a folder's manifest, by output.
type listedOutputs struct {
	// Manifest is nil if it cannot be read, or if the first split has not got that far.
	Manifest   *manifest.Manifest
	unreadable error
	// shard is zero unless the manifest is one shard's.
	shard  shard.Shard
	stamp  source.Stamp
	byPath map[string]listedOutput
}

// A listedOutput is of a source, or in a merge of a unit.
type listedOutput struct {
	*manifest.Output
	source *manifest.Source
	unit   *manifest.Unit
}

func exists(name string) bool {
	_, err := storage.Lstat(name)
	return err == nil
}

// splitAt returns the split folder that a directory is, or nil.
func (s *search) splitAt(name, real string) *SplitFolder {
	if split, ok := s.splits[real]; ok {
		return split
	}
	var split *SplitFolder
	isSharded := exists(storage.Join(real, manifest.ShardsFolder))
	switch {
	case isSharded && !s.options.Shard.IsZero():
		split = &SplitFolder{listedOutputs: readShard(name, s.options.Shard)}
	case isSharded:
		split = &SplitFolder{listedOutputs: readOutputs(name, nil)}
	case manifest.HasRun(real, shard.Shard{}):
		split = &SplitFolder{listedOutputs: readOutputs(name, s.earlier[real])}
	}
	if split != nil {
		split.Path, split.argument, split.found = name, -1, map[string]bool{}
	}
	s.splits[real] = split
	return split
}

func readOutputs(dir string, earlier *listedOutputs) *listedOutputs {
	stamp, _ := source.StampOf(storage.Join(dir, manifest.FileName))
	if earlier != nil && earlier.stamp == stamp {
		return earlier
	}
	l := &listedOutputs{stamp: stamp, byPath: map[string]listedOutput{}}
	l.Manifest, l.unreadable = manifest.Read(dir)
	l.index()
	return l
}

func (l *listedOutputs) index() {
	if l.Manifest == nil {
		return
	}
	for _, s := range l.Manifest.Sources {
		for i, o := range s.Outputs {
			l.byPath[o.Path] = listedOutput{Output: &s.Outputs[i], source: s}
		}
	}
	for _, u := range l.Manifest.Units() {
		for i, o := range u.Outputs {
			l.byPath[o.Path] = listedOutput{Output: &u.Outputs[i], unit: u}
		}
	}
}

// describe gives a file what the manifest says of the output at that path, if it lists one. An output
// stands in for its source.
func (s *SplitFolder) describe(f *File, path string) bool {
	listed, ok := s.byPath[path]
	if !ok {
		return false
	}
	if s.argument != f.Argument {
		s.argument, s.position = f.Argument, f.position[0]
	}
	s.found[listed.Path] = true
	f.Output = listed.Output
	f.position[0] = s.position
	if listed.unit != nil {
		f.Database = listed.unit.Database
		// Should two units end in one database, files of a data directory win over others.
		if f.Database != "" {
			f.position[1] = 1
		}
		return true
	}
	f.position[1] = listed.source.Order
	f.Origin = listed.source.IoTDB
	f.Database = listed.source.Database
	f.Rank = listed.source.Rank
	return true
}

// sourcesDataFolder returns the data folder in which the source of an output lay.
func (s *search) sourcesDataFolder(split *SplitFolder, output string) *DataFolder {
	entry := split.byPath[output].source
	described := manifest.DataFolder{Path: entry.DataFolder}
	// The first release kept only the source's path.
	if described.Path == "" {
		_, described.Path = source.OriginOf(entry.Path)
	}
	for _, listed := range split.Manifest.Inputs.DataFolders {
		if listed.Path == described.Path {
			described.Node, described.ClusterID, described.NodeID = listed.Node, listed.ClusterID, listed.NodeID
		}
	}
	return s.dataFolder(described)
}

// inheritFromSplits takes over what the split folders in the dataset knew of their own inputs.
func (s *search) inheritFromSplits() {
	inherited := map[*SplitFolder]bool{}
	for _, f := range s.Files {
		if f.Output != nil && !inherited[f.Split] {
			inherited[f.Split] = true
			inputs := f.Split.Manifest.Inputs
			s.settings = append(s.settings, inputs.Server)
			s.prefer = append(s.prefer, inputs.Prefer...)
		}
	}
	// Only the whole of a plain split tells which partitions a replica lacks.
	for _, split := range s.Splits {
		if !inherited[split] || split.Manifest.Merge != nil {
			continue
		}
		for _, listed := range split.Manifest.Inputs.DataFolders {
			regions := listed.Regions
			listed.Regions = nil
			folder := s.dataFolder(listed)
			folder.Whole = folder.Whole || listed.Whole
			folder.Regions = append(folder.Regions, regions...)
		}
	}
}

// Problems returns every way in which the folder lacks data of its sources.
func (s *SplitFolder) Problems() (problems fault.List) {
	if s.IsOfOneShard() {
		return s.shardProblems()
	}
	if s.unreadable != nil {
		problems = append(problems, fault.Of(s.unreadable))
	}
	m := s.Manifest
	unfinished := manifest.IsAtWork(s.Path, shard.Shard{}) || m != nil && m.Merge != nil && !m.Merge.Complete
	switch {
	case unfinished:
		problems = append(problems, fault.New(fault.Unfinished, s.Path, "a split into this folder is running or was interrupted").
			Advise("wait for it, or run the same split command again"))
	case m != nil && len(m.Sources) == 0:
		problems = append(problems, fault.New(fault.Unfinished, s.Path, "the manifest lists no source, as after a split with --force that failed").
			Advise("run the same split command again"))
	}
	if m == nil {
		return problems
	}
	return slices.Concat(problems, s.lackingSources(), s.missingOutputs())
}

func (s *SplitFolder) lackingSources() fault.List {
	lacking := fault.Tally{Keep: 100}
	// A partition that is held back has many files, and one cause.
	told := map[string]bool{}
	for _, failure := range s.Manifest.Failed {
		if failure.Code == fault.Replicas {
			if !told[failure.Message] {
				lacking.Add(fault.New(fault.Replicas, s.Path, "the merge lacks a partition, as %s", failure.Message).
					Advise("keep the sources, and run the same split command again with --prefer"))
			}
			told[failure.Message] = true
			continue
		}
		lacking.Add(fault.New(fault.Missing, failure.Path, "%s has nothing of this source: %s", s.Path, failure.Message).
			Advise("keep the source, mend it, and run the same split command again; to go without it, add --exclude with its name"))
	}
	for _, src := range s.Manifest.Sources {
		if src.Salvage == nil {
			continue
		}
		for _, table := range src.Salvage.MissingSchemas {
			lacking.Add(fault.New(fault.Missing, src.Path, "the outputs lack the table %q, which this source still holds", table).
				Advise("keep the source, and split it again with --salvage and --schema-from"))
		}
	}
	return lacking.Faults()
}

func (s *SplitFolder) missingOutputs() (missing fault.List) {
	for _, path := range slices.Sorted(maps.Keys(s.byPath)) {
		name := storage.Join(s.Path, filepath.FromSlash(path))
		info, err := storage.Stat(name)
		switch {
		case errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular():
			missing = append(missing, fault.New(fault.Missing, name, "the manifest lists this output, but it is not there").
				Advise("keep the source, and run the split again"))
		case err == nil && s.named && !s.found[path]:
			missing = append(missing, fault.New(fault.Missing, name, "the manifest lists this output, but it is only another name for a file that is already an input").
				Advise("name the folder by itself; if that fails too, keep the source, and split it again with --force"))
		}
	}
	return missing
}

// Extra returns the fault of a TsFile that lies in the folder and is not in its manifest.
func (s *SplitFolder) Extra(name string) *fault.Error {
	return fault.New(fault.Extra, name, "the manifest of %s does not list this file, so it does not count", s.Path).
		Advise("move it out of the folder, and name it by itself if it is wanted")
}

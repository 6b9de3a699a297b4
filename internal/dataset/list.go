package dataset

import (
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/source"
	"tsload/internal/storage"
)

// Suffix ends the name of each TsFile that a search of a directory finds.
const Suffix = ".tsfile"

// HasSuffix reports whether name ends in Suffix, in any case.
func HasSuffix(name string) bool { return strings.EqualFold(filepath.Ext(name), Suffix) }

// List returns the dataset of some paths. It follows symbolic links, and leaves out the directories
// in skip. What it cannot list it reports, and goes on.
func List(paths []string, skip ...string) *Dataset { return new(Lister).List(paths, skip...) }

// A Lister lists again and again, and reads a manifest only when it has changed. The zero value is ready.
type Lister struct {
	Options
	manifests map[string]*listedOutputs // by the folder's real path
}

// List is the function of that name.
func (l *Lister) List(paths []string, skip ...string) *Dataset {
	s := &search{
		Dataset: Dataset{options: l.Options, seen: map[string]bool{}},
		paths:   len(paths), earlier: l.manifests, splits: map[string]*SplitFolder{}, fruitful: map[string]bool{},
		foldersByName: map[string]*DataFolder{}, foldersByPath: map[string]*DataFolder{}, incomplete: map[*DataFolder]bool{}, unrenamed: map[string]string{},
		exports: map[string]*exportFolder{}, count: fileCount{Footprint: l.Footprint},
	}
	storage.Survey(slices.Concat(paths, l.WAL))
	s.readRowOptions(l.Options)
	s.exclusion = s.patternsOf("--exclude", l.Exclude)
	for _, m := range l.Repeat {
		s.exclusion = append(s.exclusion, s.patternsOf("--exclude", m.Inputs.Exclude)...)
		s.preferred = append(s.preferred, m.Inputs.Preferred...)
	}
	for _, name := range skip {
		info, err := storage.Stat(name)
		if err == nil {
			s.skip = append(s.skip, info)
		}
	}
	for i, name := range paths {
		s.argument = i
		s.path(name)
	}
	if s.count.isTooMany {
		return &Dataset{Problems: fault.List{s.count.refusal()}, options: l.Options}
	}
	s.finish(l.Options)
	l.manifests = map[string]*listedOutputs{}
	for real, split := range s.splits {
		if split != nil {
			l.manifests[real] = split.listedOutputs
		}
	}
	return &s.Dataset
}

// A search is one listing.
type search struct {
	Dataset
	skip []fs.FileInfo
	// argument is the position of the path in hand, among that many.
	argument, paths int

	earlier map[string]*listedOutputs
	// These are by real path. splits has nil for a folder that is known not to be one.
	splits   map[string]*SplitFolder
	fruitful map[string]bool // the directories in which anything was met
	met      int             // files and failures

	// foldersByName has the data folders by the absolute path under which they were met, and foldersByPath by their real one.
	foldersByName, foldersByPath map[string]*DataFolder
	// incomplete has those from which something was excluded.
	incomplete  map[*DataFolder]bool
	compactions []*compaction
	// nonData has what was passed over in servers' folders, and absent the TsFiles of which there is only a .resource.
	nonData, absent []string
	// unrenamed has, by TsFile, the deletion file that exists only under a working name.
	unrenamed map[string]string
	// exports are by real path, with nil for a folder that is known not to be one.
	exports map[string]*exportFolder
	// converted has the files of CSV and Parquet in the splits that are repeated. convertedBy finds them by path, name or size.
	converted   []*manifest.Source
	convertedBy map[any]*manifest.Conversion
	count       fileCount
	// refused says that the options are wrong, so that no file may be used.
	refused bool
}

// finish decides what no file or folder tells by itself.
func (s *search) finish(o Options) {
	s.restoreSplitSources(o.Repeat)
	s.readPreferences(o.Prefer)
	s.inheritFromSplits()
	s.noteCompleteness()
	s.identifyDataFolders()
	s.groupDisks()
	s.findLogs(o)
	s.checkSpillDir(o.SpillDir)
	s.recoverCompactions()
	s.refuseUnrenamed()
	s.warnOfNonData()
	s.warnOfAbsentFiles()
	s.warnOfIdlePatterns(o.Exclude)
	s.checkRowOptions(o)
	switch {
	case len(s.Files)+len(s.Problems) > 0 || s.paths == 0:
	case len(s.Excluded) > 0:
		s.fail(fault.New(fault.NoInput, "", "--exclude leaves no file").Advise("check the patterns"))
	default:
		s.fail(fault.New(fault.NoInput, "", "the paths hold no *%s file that counts", Suffix).Advise("check the paths"))
	}
	if s.refused {
		s.Files = nil
	}
}

// A place is where the search is.
type place struct {
	// folder is the path within the named directory.
	folder string
	// split is the split folder around it, if any, and inSplit the path within that.
	split   *SplitFolder
	inSplit string
	// inServer says that it is in a server's folders and not yet in their data, to which data has the paths from here.
	inServer bool
	data     []string
	excluded bool
	// inExport says that the named directory is an export, or part of one.
	inExport bool
	// real is the path without links, or "" if that is yet to be found out.
	real string
}

func (s *search) path(name string) {
	at := s.placeOf(name)
	at.excluded = s.exclusion.matchesNamed(name)
	info, err := storage.Stat(name)
	switch {
	case name == "":
		s.fail(fault.New(fault.BadUsage, "", "a path is empty").Advise("if it comes from a variable, see that this is set"))
	case err != nil && at.excluded:
	case errors.Is(err, fs.ErrNotExist):
		s.fail(fault.New(fault.BadUsage, name, "no such file or directory").Advise("check the path"))
	case err != nil:
		s.fail(err)
	case !info.IsDir() && IsLogFile(name) && !at.excluded:
		s.fail(fault.New(fault.NotTsFile, name, "not a TsFile, but part of a write-ahead log").Advise(nameDataFolder))
	case !info.IsDir():
		s.count.add(len(name), true)
		s.file(name, at, info)
	case !at.excluded && s.refusesShards(at.split):
	case s.skips(info):
		s.fail(fault.New(fault.BadUsage, name, "this is both an input and the output folder").Advise("keep the outputs in a folder of their own"))
	default:
		before := s.met
		at.inExport = !at.excluded && s.enterExport(name)
		s.directory(name, at)
		if s.met == before && !at.excluded && !s.mayBeEmpty(name) {
			s.fail(noTsFiles(name))
		}
	}
}

// placeOf looks above a named path for a split folder.
func (s *search) placeOf(name string) place {
	real, err := storage.RealPath(name)
	if err != nil {
		return place{}
	}
	for dir := real; dir != storage.Dir(dir); {
		dir = storage.Dir(dir)
		split := s.splitAt(dir, dir)
		if split != nil {
			relative, _ := filepath.Rel(dir, real)
			return place{split: split, inSplit: filepath.ToSlash(relative)}
		}
	}
	return place{}
}

func (s *search) skips(dir fs.FileInfo) bool {
	return slices.ContainsFunc(s.skip, func(skip fs.FileInfo) bool { return storage.SameFile(dir, skip) })
}

func (s *search) fail(err error) {
	s.met++
	s.Problems = append(s.Problems, fault.Of(err))
}

func (s *search) refuse(e *fault.Error) {
	s.refused = true
	s.fail(e)
}

func (s *search) warnOnce(e *fault.Error) {
	if !slices.ContainsFunc(s.Warnings, func(other *fault.Error) bool { return other.Error() == e.Error() }) {
		s.Warnings = append(s.Warnings, e)
	}
}

func (s *search) firstVisit(name string, at place) (real string, first bool) {
	real = at.real
	if real == "" {
		var err error
		real, err = storage.RealPath(name)
		if err != nil {
			s.fail(err)
			return "", false
		}
	}
	first = !s.seen[real]
	s.seen[real] = true
	return real, first
}

func (s *search) file(name string, at place, info fs.FileInfo) {
	s.met++
	if s.count.isTooMany {
		return
	}
	if !info.Mode().IsRegular() && !at.excluded {
		s.fail(fault.New(fault.BadUsage, name, "not a regular file").Advise("a TsFile is read from its end, and CSV twice, so save it to a file first"))
		return
	}
	real, first := s.firstVisit(name, at)
	if !first {
		return
	}
	if strings.HasSuffix(real, name) {
		name = real[len(real)-len(name):] // so that the two share their bytes
	}
	f := &File{Input: source.Input{Path: name, Real: real, Size: info.Size()}, Argument: s.argument, Folder: at.folder, Split: at.split}
	f.position[0] = len(s.Files)
	switch {
	case s.detectRows(f, at):
	case at.split == nil || !at.split.describe(f, at.inSplit):
		s.locate(f)
	case f.Origin != nil:
		f.DataFolder = s.sourcesDataFolder(at.split, at.inSplit)
	}
	if f.Origin != nil {
		f.Database = f.Origin.Database
	}
	if !at.excluded {
		s.Files = append(s.Files, f)
		return
	}
	s.Excluded = append(s.Excluded, f)
	if at.split != nil {
		at.split.hasExcluded = true
	}
}

// locate looks for a data folder around a file, and then around the target of a link.
func (s *search) locate(f *File) {
	name := f.Path
	origin, folder := source.OriginOf(name)
	if origin == nil {
		name = f.Real
		origin, folder = source.OriginOf(name)
	}
	if origin != nil {
		f.Origin, f.DataFolder, f.serverName = origin, s.dataFolderAt(folder), filepath.Base(name)
		f.unflushed = f.Split == nil && origin.Version != nil && isUnflushed(name)
	}
	f.Rank = source.RankOf(f.Path, origin)
}

func (s *search) directory(name string, at place) {
	real, first := s.firstVisit(name, at)
	if !first {
		if s.fruitful[real] {
			s.met++
		}
		return
	}
	before := s.met
	defer func() { s.fruitful[real] = s.met > before }()
	split := s.splitAt(name, real)
	if !at.excluded && s.refusesShards(split) {
		return
	}
	if split != nil {
		at.split, at.inSplit = split, ""
	}
	if split != nil && !at.excluded {
		split.Path, split.named = name, true
		s.Splits = append(s.Splits, split)
	}
	entries, err := s.readDir(name, real)
	if err != nil && !at.excluded {
		s.fail(err)
	}
	// A split has the folders of its sources, and its manifest says what counts.
	if at.split == nil {
		s.noteDirectory(name, at.excluded)
		if !at.inServer {
			at.data, at.inServer = dataWithin(real, entries)
		}
	}
	for _, entry := range entries {
		if s.count.isTooMany && entry.Type().IsRegular() {
			continue
		}
		child := storage.Child(name, entry.Name())
		switch {
		case HasSuffix(child) || !entry.Type().IsRegular() || s.includes(child, at):
			at.real = ""
			if entry.Type().IsRegular() {
				at.real = storage.Child(real, entry.Name())
			}
			s.entry(child, entry, at)
		case !at.excluded && !at.inServer:
			s.noteCompanion(child, entries)
		}
	}
}

func (s *search) entry(name string, entry fs.DirEntry, at place) {
	at.inSplit = path.Join(at.inSplit, entry.Name())
	if at.isOfOtherShards(name) {
		return
	}
	at.excluded = s.exclusion.matches(name) || at.excluded
	info, err := storage.Stat(name)
	if at.inServer {
		data, isData := below(at.data, entry.Name())
		if len(data) == 0 {
			if err == nil && !at.excluded && !s.skips(info) {
				s.nonData = append(s.nonData, name)
			}
			return
		}
		at.data, at.inServer = data, !isData
	}
	switch {
	case err != nil && at.excluded:
	case err != nil:
		// A broken link may have led to a disk that is not mounted.
		s.fail(err)
	case info.IsDir() && !s.skips(info):
		at.folder = path.Join(at.folder, entry.Name())
		s.directory(name, at)
	case !info.IsDir() && (HasSuffix(name) || s.includes(name, at)):
		s.file(name, at, info)
	}
}

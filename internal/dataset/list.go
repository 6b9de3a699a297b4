package dataset

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/source"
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
	s := &search{earlier: l.manifests, splits: map[string]*SplitFolder{}, seen: map[string]bool{}, fruitful: map[string]bool{}}
	for _, name := range skip {
		info, err := os.Stat(name)
		if err == nil {
			s.skip = append(s.skip, info)
		}
	}
	for i, name := range paths {
		s.argument = i
		s.path(name)
	}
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
	skip     []fs.FileInfo
	argument int

	earlier map[string]*listedOutputs
	// These are by real path. splits has nil for a folder that is known not to be one.
	splits   map[string]*SplitFolder
	seen     map[string]bool
	fruitful map[string]bool // the directories in which anything was met
	met      int             // files and failures
}

// A place is where the search is.
type place struct {
	// folder is the path within the named directory.
	folder string
	// split is the split folder around it, if any, and inSplit the path within that.
	split   *SplitFolder
	inSplit string
}

func (s *search) path(name string) {
	info, err := os.Stat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		s.fail(fault.New(fault.BadUsage, name, "no such file or directory").Advise("check the path"))
	case err != nil:
		s.fail(err)
	case !info.IsDir():
		s.file(name, s.placeOf(name), info)
	case s.skips(info):
		s.fail(fault.New(fault.BadUsage, name, "this is both an input and the output folder").Advise("keep the outputs in a folder of their own"))
	default:
		before := s.met
		s.directory(name, s.placeOf(name))
		if s.met == before {
			s.fail(fault.New(fault.NoInput, name, "the directory holds no *%s file", Suffix).
				Advise("check the path; a file with another ending must be named itself"))
		}
	}
}

// placeOf looks above a named path for a split folder.
func (s *search) placeOf(name string) place {
	real, err := source.RealPath(name)
	if err != nil {
		return place{}
	}
	for dir := real; dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		split := s.splitAt(dir, dir)
		if split != nil {
			relative, _ := filepath.Rel(dir, real)
			return place{split: split, inSplit: filepath.ToSlash(relative)}
		}
	}
	return place{}
}

func (s *search) skips(dir fs.FileInfo) bool {
	return slices.ContainsFunc(s.skip, func(skip fs.FileInfo) bool { return os.SameFile(dir, skip) })
}

func (s *search) fail(err error) {
	s.met++
	s.Problems = append(s.Problems, fault.Of(err))
}

func (s *search) firstVisit(name string) (real string, first bool) {
	real, err := source.RealPath(name)
	if err != nil {
		s.fail(err)
		return "", false
	}
	first = !s.seen[real]
	s.seen[real] = true
	return real, first
}

func (s *search) file(name string, at place, info fs.FileInfo) {
	s.met++
	if !info.Mode().IsRegular() {
		s.fail(fault.New(fault.BadUsage, name, "not a regular file").Advise("a TsFile is read from its end, so save it to a file first"))
		return
	}
	real, first := s.firstVisit(name)
	if !first {
		return
	}
	f := &File{Input: source.Input{Path: name, Real: real, Size: info.Size()}, Argument: s.argument, Folder: at.folder, Split: at.split}
	f.position[0] = len(s.Files)
	if at.split == nil || !at.split.describe(f, at.inSplit) {
		f.Origin = f.Input.Origin()
		f.Rank = source.RankOf(name, f.Origin)
	}
	if f.Origin != nil {
		f.Database = f.Origin.Database
	}
	s.Files = append(s.Files, f)
}

func (s *search) directory(name string, at place) {
	real, first := s.firstVisit(name)
	if !first {
		if s.fruitful[real] {
			s.met++
		}
		return
	}
	before := s.met
	defer func() { s.fruitful[real] = s.met > before }()
	split := s.splitAt(name, real)
	if split != nil {
		split.Path, split.named = name, true
		s.Splits = append(s.Splits, split)
		at.split, at.inSplit = split, ""
	}
	entries, err := os.ReadDir(name)
	if err != nil {
		s.fail(err)
	}
	for _, entry := range entries {
		s.entry(name, entry, at)
	}
}

func (s *search) entry(dir string, entry fs.DirEntry, at place) {
	wanted := HasSuffix(entry.Name())
	if !wanted && entry.Type().IsRegular() {
		return
	}
	// Not filepath.Join, which would take "link/.." for ".".
	name := strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator) + entry.Name()
	at.inSplit = path.Join(at.inSplit, entry.Name())
	info, err := os.Stat(name)
	switch {
	case err != nil:
		// A broken link may have led to a disk that is not mounted.
		s.fail(err)
	case info.IsDir() && !s.skips(info):
		at.folder = path.Join(at.folder, entry.Name())
		s.directory(name, at)
	case !info.IsDir() && wanted:
		s.file(name, at, info)
	}
}

package source

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/fault"
)

// Suffix ends the name of each TsFile that a search of a directory finds.
const Suffix = ".tsfile"

// HasSuffix reports whether name ends in Suffix, in any case.
func HasSuffix(name string) bool { return strings.EqualFold(filepath.Ext(name), Suffix) }

// An Input is a file that the user named, or that a directory they named holds.
type Input struct {
	Path string
	// Real is absolute and has no symbolic links.
	Real string
	// Folder is where the file is within the named directory, with forward slashes, or "".
	Folder string
	Size   int64
}

// Find lists each file once, in the order of the paths and then of names. It follows symbolic links,
// and leaves out the directories in skip. What it cannot list it reports, and goes on.
func Find(paths []string, skip ...string) ([]Input, []*fault.Error) {
	f := finder{seen: map[string]bool{}, fruitful: map[string]bool{}}
	for _, name := range skip {
		if info, err := os.Stat(name); err == nil {
			f.skip = append(f.skip, info)
		}
	}
	for _, name := range paths {
		info, err := os.Stat(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			f.fail(fault.New(fault.BadUsage, name, "no such file or directory").Advise("check the path"))
		case err != nil:
			f.fail(err)
		case !info.IsDir():
			f.file(name, "", info)
		case f.skips(info):
			f.fail(fault.New(fault.BadUsage, name, "this is both an input and the output folder").Advise("keep the outputs in a folder of their own"))
		default:
			met := f.met
			if f.directory(name, ""); f.met == met {
				f.fail(fault.New(fault.NoInput, name, "the directory holds no *%s file", Suffix).
					Advise("check the path; a file with another ending must be named itself"))
			}
		}
	}
	return f.inputs, f.problems
}

type finder struct {
	skip     []fs.FileInfo
	seen     map[string]bool
	met      int             // files and failures
	fruitful map[string]bool // the directories in which any were met
	inputs   []Input
	problems []*fault.Error
}

func (f *finder) skips(dir fs.FileInfo) bool {
	return slices.ContainsFunc(f.skip, func(skip fs.FileInfo) bool { return os.SameFile(dir, skip) })
}

func (f *finder) fail(err error) {
	f.met++
	f.problems = append(f.problems, fault.Of(err))
}

// RealPath returns the absolute path of an existing file, without symbolic links.
func RealPath(name string) (string, error) {
	// Not filepath.Abs, which would take "link/.." for ".".
	if !filepath.IsAbs(name) && filepath.VolumeName(name) == "" {
		here, err := os.Getwd()
		if err != nil {
			return "", err
		}
		name = here + string(filepath.Separator) + name
	}
	return filepath.EvalSymlinks(name)
}

func (f *finder) firstVisit(name string) (string, bool) {
	real, err := RealPath(name)
	if err != nil {
		f.fail(err)
		return "", false
	}
	first := !f.seen[real]
	f.seen[real] = true
	return real, first
}

func (f *finder) file(name, folder string, info fs.FileInfo) {
	f.met++
	if !info.Mode().IsRegular() {
		f.fail(fault.New(fault.BadUsage, name, "not a regular file").Advise("a TsFile is read from its end, so save it to a file first"))
	} else if real, first := f.firstVisit(name); first {
		f.inputs = append(f.inputs, Input{Path: name, Real: real, Folder: folder, Size: info.Size()})
	}
}

func (f *finder) directory(name, folder string) {
	real, first := f.firstVisit(name)
	if !first {
		if f.fruitful[real] {
			f.met++
		}
		return
	}
	met := f.met
	defer func() { f.fruitful[real] = f.met > met }()
	entries, err := os.ReadDir(name)
	if err != nil {
		f.fail(err)
	}
	for _, entry := range entries {
		wanted := HasSuffix(entry.Name())
		if !wanted && entry.Type().IsRegular() {
			continue
		}
		child := strings.TrimSuffix(name, string(filepath.Separator)) + string(filepath.Separator) + entry.Name()
		switch info, err := os.Stat(child); {
		case err != nil:
			// A broken link may have led to a disk that is not mounted.
			f.fail(err)
		case info.IsDir() && !f.skips(info):
			f.directory(child, path.Join(folder, entry.Name()))
		case !info.IsDir() && wanted:
			f.file(child, folder, info)
		}
	}
}

// TotalSize adds up the sizes of inputs.
func TotalSize(inputs []Input) (size int64) {
	for _, in := range inputs {
		size += in.Size
	}
	return size
}

// Package source finds input files and opens each together with its deletion files, so that every
// command sees the same points. It never writes.
package source

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/mods"
	"tsload/internal/tsfile"
)

// A Source is an open input. File is nil until Parse or Salvage has succeeded.
type Source struct {
	*tsfile.File
	Input         Input
	DeletionFiles []manifest.DeletionFile

	handle    *os.File
	opened    fs.FileInfo
	deletions mods.Set
}

// Open opens an input and reads its deletion files.
func Open(in Input) (*Source, error) {
	handle, err := os.Open(in.Path)
	if err != nil {
		return nil, err
	}
	s := &Source{Input: in, handle: handle}
	if s.opened, err = handle.Stat(); err == nil {
		s.DeletionFiles, err = readDeletionFiles(in, &s.deletions)
	}
	if err != nil {
		handle.Close()
		return nil, err
	}
	return s, nil
}

// Read opens and parses a sealed input.
func Read(ctx context.Context, in Input) (*Source, error) {
	s, err := Open(in)
	if err != nil {
		return nil, err
	}
	if err := s.Parse(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Close releases the file.
func (s *Source) Close() { s.handle.Close() }

// Parse reads the outline of a sealed file.
func (s *Source) Parse(ctx context.Context) (err error) {
	s.File, err = tsfile.Open(ctx, s.Input.Path, s.handle, s.opened.Size())
	return err
}

// Salvage is Parse for a file that has lost its index. Table devices need their schema.
func (s *Source) Salvage(ctx context.Context, schemas []tsfile.TableSchema) (report *tsfile.Salvage, err error) {
	s.File, report, err = tsfile.Recover(ctx, s.Input.Path, s.handle, s.opened.Size(), schemas)
	return report, err
}

// Content reads the whole file, and returns what identifies it whatever its name.
func (s *Source) Content(ctx context.Context) (manifest.Content, error) {
	sum, err := checksum.Read(ctx, s.handle)
	return manifest.Content{Size: s.opened.Size(), Checksum: sum, DeletionFiles: s.DeletionFiles}, err
}

// CheckUnchanged fails if the file or its deletions have changed since Open. What was read from a
// file that changed means nothing, so that fault replaces err, which it otherwise returns.
func (s *Source) CheckUnchanged(err error) error {
	now, statErr := os.Stat(s.Input.Path)
	what := "the file"
	if statErr == nil && os.SameFile(now, s.opened) && now.Size() == s.opened.Size() && now.ModTime().Equal(s.opened.ModTime()) {
		files, readErr := readDeletionFiles(s.Input, nil)
		if readErr != nil || slices.Equal(files, s.DeletionFiles) {
			return errors.Join(err, readErr)
		}
		what = "its deletion file"
	}
	return fault.New(fault.Changed, s.Input.Path, "%s changed while it was read", what).
		Advise("stop whatever writes to it, or work on a copy, and run the command again")
}

// readDeletionFiles looks beside the file, and beside its target if it is a link. It adds what it
// finds to set, unless that is nil.
func readDeletionFiles(in Input, set *mods.Set) ([]manifest.DeletionFile, error) {
	var files []manifest.DeletionFile
	for _, suffix := range []string{mods.TextSuffix, mods.BinarySuffix} {
		for _, name := range []string{in.Path + suffix, in.Real + suffix} {
			data, err := readCompanion(name)
			if err != nil {
				return nil, err
			}
			if len(data) == 0 {
				continue
			}
			file := manifest.DeletionFile{Suffix: suffix, Size: int64(len(data)), Checksum: checksum.Of(data)}
			if slices.Contains(files, file) {
				continue
			}
			if files = append(files, file); set == nil {
				continue
			}
			add := set.AddText
			if suffix == mods.BinarySuffix {
				add = set.AddBinary
			}
			if err := add(data); err != nil {
				return nil, fault.New(fault.Deletions, name, "%v", err).
					Advise("mend or restore this file; without it, deleted points would come back")
			}
		}
	}
	return files, nil
}

// readCompanion returns nil for a file that does not exist, but an error for a broken link.
func readCompanion(name string) ([]byte, error) {
	if _, err := os.Lstat(name); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG) {
		return nil, nil
	}
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, fault.New(fault.Deletions, name, "not a regular file").Advise("put the deletion file here, or remove this")
	}
	return os.ReadFile(name)
}

// ObjectWarning returns a warning if the device has an OBJECT column, and otherwise nil.
func (s *Source) ObjectWarning(d *tsfile.Device) *fault.Error {
	i := slices.IndexFunc(d.Series, func(s tsfile.Series) bool { return s.Type == tsfile.Object })
	if i < 0 {
		return nil
	}
	return fault.New(fault.ObjectColumn, s.Path, "an OBJECT column holds only references; their content lives outside the TsFile").
		In(d.NameOf(&d.Series[i])).Advise("keep the server's object folder too")
}

// ReadSchemas returns the table schemas of a sealed file.
func ReadSchemas(ctx context.Context, path string) ([]tsfile.TableSchema, error) {
	s, err := Read(ctx, Input{Path: path, Real: path})
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return s.Schemas, nil
}

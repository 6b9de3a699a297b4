package source

import (
	"errors"
	"io/fs"
	"slices"
	"syscall"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/mods"
	"tsload/internal/storage"
)

// A companion is a deletion file that has been read.
type companion struct {
	DeletionFile
	name string
	data []byte
}

// companions looks beside the file, and beside its target if it is a link.
func (in Input) companions() (found []companion, err error) {
	if in.Frozen != nil {
		return in.Frozen.deletions, nil
	}
	for _, suffix := range []string{mods.TextSuffix, mods.BinarySuffix} {
		for _, name := range slices.Compact([]string{in.Path + suffix, in.Real + suffix}) {
			data, err := readCompanion(name)
			if err != nil {
				return nil, err
			}
			if len(data) == 0 {
				continue
			}
			file := DeletionFile{Suffix: suffix, Size: int64(len(data)), Checksum: checksum.Of(data)}
			if !slices.Contains(deletionFilesOf(found), file) {
				found = append(found, companion{file, name, data})
			}
		}
	}
	return found, nil
}

func deletionFilesOf(companions []companion) (files []DeletionFile) {
	for _, c := range companions {
		files = append(files, c.DeletionFile)
	}
	return files
}

func (s *Source) readDeletions() error {
	companions, err := s.Input.companions()
	if err != nil {
		return err
	}
	for _, c := range companions {
		if err := s.addDeletions(c); err != nil {
			return unreadableDeletions(c.name, err)
		}
	}
	s.DeletionFiles = deletionFilesOf(companions)
	return nil
}

func (s *Source) addDeletions(c companion) error {
	if c.Suffix == mods.BinarySuffix {
		s.release = laterRelease
		return s.deletions.AddBinary(c.data)
	}
	s.textDeletions = c.name
	s.release = s.Input.release()
	if s.release == release012 {
		return s.deletions.AddTextAsPrefixes(c.data)
	}
	return s.deletions.AddText(c.data)
}

func unreadableDeletions(name string, err error) error {
	advice := "mend or restore this file"
	if errors.Is(err, mods.ErrCharset) {
		advice = "an old server writes it in its system's charset, so convert a copy to UTF-8, as with `iconv -f GBK -t UTF-8`"
	}
	return fault.New(fault.Deletions, name, "%v", err).Advise("%s; without it, deleted points would come back", advice)
}

// readCompanion returns nil for a file that does not exist, but an error for a broken link.
func readCompanion(name string) ([]byte, error) {
	if _, err := storage.Lstat(name); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG) {
		return nil, nil
	}
	info, err := storage.Stat(name)
	if err == nil && !info.Mode().IsRegular() {
		return nil, fault.New(fault.Deletions, name, "not a regular file").Advise("put the deletion file here, or remove this")
	}
	return storage.ReadFile(name)
}

// warnOfPartialWildcard applies the record all the same: the user asked for the deletion, and it may be that of a dropped series.
func (s *Source) warnOfPartialWildcard() {
	line, path := s.deletions.PartialWildcard()
	if line == 0 {
		return
	}
	warning := fault.New(fault.Deletions, s.textDeletions, "line %d: the deletion of %s is applied, but IoTDB 1.x overlooks a * within a name, and may still return those points", line, path)
	s.stored.Warnings = append(s.stored.Warnings, warning.Advise("to keep them, remove such lines from a copy"))
}

package source

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"syscall"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/mods"
)

// readDeletionFiles looks beside the file, and beside its target if it is a link. It adds what it
// finds to set, unless that is nil.
func readDeletionFiles(in Input, set *mods.Set) ([]DeletionFile, error) {
	var files []DeletionFile
	for _, suffix := range []string{mods.TextSuffix, mods.BinarySuffix} {
		for _, name := range []string{in.Path + suffix, in.Real + suffix} {
			data, err := readCompanion(name)
			if err != nil {
				return nil, err
			}
			if len(data) == 0 {
				continue
			}
			file := DeletionFile{Suffix: suffix, Size: int64(len(data)), Checksum: checksum.Of(data)}
			if slices.Contains(files, file) {
				continue
			}
			files = append(files, file)
			if set == nil {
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
	info, err := os.Stat(name)
	if err == nil && !info.Mode().IsRegular() {
		return nil, fault.New(fault.Deletions, name, "not a regular file").Advise("put the deletion file here, or remove this")
	}
	return os.ReadFile(name)
}

package source

import (
	"path/filepath"
	"regexp"

	"tsload/internal/storage"
)

// resourceSuffix names the summary that a server writes beside a file when it seals it.
const resourceSuffix = ".resource"

// serverFolder returns the folder above the data folder that has the file, or "" if it is in none. Unless a
// server's settings move them, its system folder is there too.
func (in Input) serverFolder() string {
	for _, path := range []string{in.Path, in.Real} {
		origin, dataFolder := OriginOf(path)
		if origin != nil {
			return storage.Dir(dataFolder)
		}
	}
	return ""
}

// readHint returns a file that tells something about an input, or nil. Nothing depends on its being readable.
func readHint(name string) []byte {
	info, err := storage.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := storage.ReadFile(name)
	return data
}

// A server's file is named <created>-<version>-<inner compactions>-<cross compactions>.tsfile.
var compactedName = regexp.MustCompile(`^\d+-\d+-([1-9]\d*-\d+|0-[1-9]\d*)\.tsfile$`)

// IsCompacted reports whether a file has the name of one that a compaction wrote.
func IsCompacted(path string) bool { return compactedName.MatchString(filepath.Base(path)) }

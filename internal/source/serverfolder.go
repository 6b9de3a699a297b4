package source

import (
	"os"
	"path/filepath"
	"regexp"
)

// A server keeps its files in these places, unless its settings move them:
//
//	data/{sequence,unsequence}/<database>/<region>/<partition>/<name>.tsfile
//	data/.../<name>.tsfile.resource        once the file is sealed
//	system/schema/system.properties        from 1.3.3 on, system/system.properties
//	wal/

const resourceSuffix = ".resource"

// serverFolder returns the folder above the data directory that has the file, or "" if it is in none.
func (in Input) serverFolder() string {
	for _, path := range []string{in.Path, in.Real} {
		dir, err := filepath.Abs(path)
		if err != nil {
			continue
		}
		const levels = 4 // partition, region, database, sequence
		for range levels {
			dir = filepath.Dir(dir)
		}
		name := filepath.Base(dir)
		if name == "sequence" || name == "unsequence" {
			return filepath.Dir(filepath.Dir(dir))
		}
	}
	return ""
}

// readHint returns a file that tells something about an input, or nil. Nothing depends on its being readable.
func readHint(name string) []byte {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := os.ReadFile(name)
	return data
}

// A server's file is named <created>-<version>-<inner compactions>-<cross compactions>.tsfile.
var compactedName = regexp.MustCompile(`^\d+-\d+-([1-9]\d*-\d+|0-[1-9]\d*)\.tsfile$`)

func (in Input) isCompacted() bool { return compactedName.MatchString(filepath.Base(in.Path)) }

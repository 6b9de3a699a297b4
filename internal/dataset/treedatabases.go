package dataset

import (
	"strings"

	"tsload/internal/treepath"
)

// TreeDatabases returns a function that puts a device in the database that the files name above it, or in "".
// Which file has the device does not matter, so a loose file still meets the data directory's files that it overlaps.
func TreeDatabases(files []*File) func(device string) string {
	named := map[string]bool{}
	for _, f := range files {
		if strings.HasPrefix(f.Database, "root.") {
			named[f.Database] = true
		}
	}
	return func(device string) string {
		for len(named) > 0 && device != "" {
			if named[device] {
				return device
			}
			device, _ = treepath.Cut(device)
		}
		return ""
	}
}

package source

import (
	"os"

	"tsload/internal/mods"
)

// A Stamp changes when a file or its deletion files are written to. It is cheap, and proves nothing.
type Stamp struct {
	Size              int64 `json:"size"`
	Modified          int64 `json:"modified_ns"`
	DeletionSize      int64 `json:"deletion_size,omitempty"`
	DeletionsModified int64 `json:"deletions_modified_ns,omitempty"`
}

// StampOf returns the stamp that a file has now.
func StampOf(path string) (Stamp, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Stamp{}, err
	}
	s := Stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	for _, suffix := range []string{mods.TextSuffix, mods.BinarySuffix} {
		// Open reports a deletion file that cannot be read.
		if info, err := os.Stat(path + suffix); err == nil && info.Size() > 0 {
			s.DeletionSize += info.Size()
			s.DeletionsModified = max(s.DeletionsModified, info.ModTime().UnixNano())
		}
	}
	return s, nil
}

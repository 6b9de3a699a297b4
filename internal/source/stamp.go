package source

import (
	"errors"
	"io/fs"

	"tsload/internal/fault"
	"tsload/internal/mods"
	"tsload/internal/storage"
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
	info, err := storage.Stat(path)
	if err != nil {
		return Stamp{}, err
	}
	s := Stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	for _, suffix := range []string{mods.TextSuffix, mods.BinarySuffix} {
		// Open reports a deletion file that cannot be read.
		info, err := storage.Stat(path + suffix)
		if err == nil && info.Size() > 0 {
			s.DeletionSize += info.Size()
			s.DeletionsModified = max(s.DeletionsModified, info.ModTime().UnixNano())
		}
	}
	return s, nil
}

// CurrentStamp returns the stamp that the input has now. That of a frozen one never changes.
func (in Input) CurrentStamp() (Stamp, error) {
	if in.Frozen != nil {
		return in.Frozen.stamp, nil
	}
	return StampOf(in.Path)
}

// checkStamp returns the stamp that the input has now. It fails if the input names another.
func (in Input) checkStamp() (Stamp, error) {
	now, err := in.CurrentStamp()
	switch {
	case in.Stamp == Stamp{} || in.Frozen != nil:
		return now, err
	case errors.Is(err, fs.ErrNotExist):
		return now, fault.New(fault.Changed, in.Path, "the file went away before its turn came").Advise("put it back, and run the same command again")
	case err == nil && now != in.Stamp:
		return now, fault.New(fault.Changed, in.Path, "the file or its deletions changed before its turn came").
			Advise("run the same command again when nothing writes to it")
	}
	return now, err
}

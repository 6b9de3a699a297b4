package folder

import (
	"context"

	"tsload/internal/manifest"
	"tsload/internal/publish"
)

// A Change is outputs that arrive, in the place of some that leave.
type Change struct {
	Arriving []*Staged
	Leaving  []manifest.Output
	// Meanwhile is the manifest once the leaving ones have gone, and After the one at the end.
	Meanwhile, After *manifest.Manifest
}

// Holds reports whether all of these outputs of an earlier run are there. It fails if one was altered.
func (f *Folder) Holds(ctx context.Context, outputs []manifest.Output) (bool, error) {
	return f.Folder.Holds(ctx, listedFiles(outputs))
}

// CheckRoom fails if a file that is not leaving has the name of one of the outputs.
func (f *Folder) CheckRoom(outputs []*Staged, leaving map[string]bool) error {
	return f.Folder.CheckRoom(stagedFiles(outputs), leaving)
}

// Publish gives staged outputs their final names and lists them. After an error it may not be called again.
func (f *Folder) Publish(c Change) error {
	change := publish.Change{Arriving: stagedFiles(c.Arriving), Leaving: listedFiles(c.Leaving), Meanwhile: c.Meanwhile, After: c.After}
	if err := f.Folder.Publish(change); err != nil {
		return Error{err}
	}
	f.Manifest = c.After
	return nil
}

// Wait returns once what was published is in its place.
func (f *Folder) Wait() error {
	if err := f.Folder.Wait(); err != nil {
		return Error{err}
	}
	return nil
}

func listedFiles(outputs []manifest.Output) (files []publish.File) {
	for _, o := range outputs {
		files = append(files, publish.File{Path: o.Path, Checksum: o.Checksum})
	}
	return files
}

func stagedFiles(outputs []*Staged) (files []publish.File) {
	for _, o := range outputs {
		files = append(files, publish.File{Path: o.Path, Checksum: o.Checksum, Temp: o.temp})
	}
	return files
}

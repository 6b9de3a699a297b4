package publish

import (
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"

	"golang.org/x/sync/errgroup"

	"tsload/internal/fault"
	"tsload/internal/storage"
	"tsload/internal/vfs"
)

// A Manifest is the list of a folder's outputs.
type Manifest interface {
	Encode() ([]byte, error)
}

// A Change is outputs that arrive, in the place of some that leave.
type Change struct {
	Arriving, Leaving []File
	// Meanwhile is the manifest once the leaving ones have gone, or nil for none. After is the one at the end.
	Meanwhile, After Manifest
}

// CheckRoom fails if a file that is not leaving has the name of one of the outputs.
func (f *Folder) CheckRoom(outputs []File, leaving map[string]bool) error {
	for _, o := range outputs {
		name := f.nameOf(o.Path)
		_, err := storage.Lstat(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return err
		case !leaving[o.Path] && !f.overlooked[o.Path]:
			return fault.New(fault.Exists, name, "the file exists, and no manifest lists it as an output of this source").
				Advise("tsload removes only its own outputs, so move it away or name another folder with --out")
		}
	}
	return nil
}

// Publish gives the arriving files their final names and lists them. After an error it may not be called again.
func (f *Folder) Publish(c Change) error {
	if f.dryRun {
		return nil
	}
	pending := pendingList{FormatVersion: pendingVersion}
	var old []string
	for _, o := range c.Leaving {
		old = append(old, o.Path)
		pending.Files = append(pending.Files, pendingFile{Path: o.Path})
	}
	for _, o := range c.Arriving {
		pending.Files = append(pending.Files, pendingFile{o.Path, o.Checksum})
	}
	if err := f.writePending(pending); err != nil {
		return err
	}
	if len(old) > 0 {
		if err := f.writeManifest(c.Meanwhile); err != nil {
			return err
		}
		if err := f.removeOutputs(old); err != nil {
			return err
		}
	}
	if err := f.moveIn(c.Arriving); err != nil {
		return err
	}
	if err := f.writeManifest(c.After); err != nil {
		return err
	}
	slog.Debug("published", "arrived", len(c.Arriving), "left", len(c.Leaving))
	return f.fs.Remove(f.WorkName(pendingName))
}

func (f *Folder) writePending(pending pendingList) error {
	data, err := json.Marshal(pending)
	if err != nil {
		return err
	}
	// The work folder itself must outlast a power cut, or the list in it would not.
	above := map[string]bool{f.path: true}
	for _, dir := range f.made {
		above[storage.Dir(dir)] = true
	}
	var syncing errgroup.Group
	syncing.Go(func() error { return f.syncDirs(above) })
	err = vfs.Replace(f.fs, f.WorkName(pendingName), f.WorkName("pending.part"), data)
	return errors.Join(err, syncing.Wait())
}

func (f *Folder) moveIn(outputs []File) error {
	changed := map[string]bool{}
	for _, o := range outputs {
		name := f.nameOf(o.Path)
		dir := storage.Dir(name)
		if !changed[dir] {
			made, err := vfs.MkdirAll(f.fs, dir)
			if err != nil {
				return err
			}
			changed[dir] = true
			for _, dir := range made {
				changed[storage.Dir(dir)] = true
			}
		}
		if err := f.fs.Rename(o.Temp, name); err != nil {
			return err
		}
	}
	return f.syncDirs(changed)
}

func (f *Folder) writeManifest(m Manifest) error {
	if m == nil {
		if err := vfs.RemoveIfPresent(f.fs, f.nameOf(f.kind.Manifest)); err != nil {
			return err
		}
		return f.fs.SyncDir(f.path)
	}
	data, err := m.Encode()
	if err != nil {
		return err
	}
	return vfs.Replace(f.fs, f.nameOf(f.kind.Manifest), f.WorkName("manifest.part"), data)
}

// syncDirs syncs several at a time, which lets the file system commit them together.
func (f *Folder) syncDirs(dirs map[string]bool) error {
	var group errgroup.Group
	group.SetLimit(MaxSyncs)
	for dir := range dirs {
		group.Go(func() error { return f.fs.SyncDir(dir) })
	}
	return group.Wait()
}

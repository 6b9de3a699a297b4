package publish

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"
	"slices"
	"syscall"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/storage"
	"tsload/internal/vfs"
)

// A pendingList names the files outside the work folder that the manifest may not list.
type pendingList struct {
	FormatVersion int           `json:"format_version"`
	Files         []pendingFile `json:"files"`
}

type pendingFile struct {
	Path string `json:"path"`
	// Checksum guards a file that someone else has since put there. One that --force replaces has none.
	Checksum checksum.Sum `json:"checksum,omitempty"`
}

const (
	pendingName    = "pending.json"
	pendingVersion = 1
)

func (f *Folder) readPending() ([]pendingFile, error) {
	name := f.WorkName(pendingName)
	data, err := storage.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var list pendingList
	err = json.Unmarshal(data, &list)
	leadsOutside := slices.ContainsFunc(list.Files, func(p pendingFile) bool { return !f.kind.IsOutput(p.Path) })
	if err != nil || list.FormatVersion != pendingVersion || leadsOutside {
		return nil, fault.New(fault.Manifest, name, "cannot read what an interrupted run left").Advise("name another folder with --out")
	}
	return list.Files, nil
}

// leftovers returns the pending files that the manifest on disk does not list.
func (f *Folder) leftovers(ctx context.Context) ([]string, error) {
	pending, err := f.readPending()
	if err != nil || len(pending) == 0 {
		return nil, err
	}
	listed, err := f.kind.Listed(f.path)
	if err != nil {
		return nil, err
	}
	var unwanted []string
	for _, p := range pending {
		if listed[p.Path] {
			continue
		}
		if p.Checksum != "" {
			sum, err := checksum.File(ctx, f.nameOf(p.Path))
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
			if err == nil && sum != p.Checksum {
				continue
			}
		}
		unwanted = append(unwanted, p.Path)
	}
	return unwanted, nil
}

// overlookLeftovers is clearUp for a dry run.
func (f *Folder) overlookLeftovers(ctx context.Context) error {
	unwanted, err := f.leftovers(ctx)
	f.overlooked = map[string]bool{}
	for _, relative := range unwanted {
		f.overlooked[relative] = true
	}
	return err
}

// clearUp removes the leftovers and the work folder.
func (f *Folder) clearUp(ctx context.Context) error {
	unwanted, err := f.leftovers(ctx)
	if err != nil {
		return err
	}
	if _, err := storage.Lstat(f.WorkName(pendingName)); err == nil {
		// The manifest that was just read may not be durable yet.
		if err := f.fs.SyncDir(f.path); err != nil {
			return err
		}
	}
	if err := f.removeOutputs(unwanted); err != nil {
		return err
	}
	entries, err := storage.ReadDir(f.WorkName(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		err = errors.Join(err, f.fs.Remove(f.WorkName(entry.Name())))
	}
	return errors.Join(err, f.fs.Remove(f.WorkName("")))
}

// removeOutputs durably removes files, and the folders that this leaves empty.
func (f *Folder) removeOutputs(paths []string) error {
	changed := map[string]bool{}
	for _, relative := range paths {
		if err := vfs.RemoveIfPresent(f.fs, f.nameOf(relative)); err != nil {
			return err
		}
		dir := path.Dir(relative)
		for ; dir != "."; dir = path.Dir(dir) {
			stays, err := f.removeIfEmpty(f.nameOf(dir))
			if err != nil {
				return err
			}
			if stays {
				break
			}
			delete(changed, f.nameOf(dir))
		}
		changed[f.nameOf(dir)] = true
	}
	return f.syncDirs(changed)
}

// removeIfEmpty also leaves a link and a mount point.
func (f *Folder) removeIfEmpty(dir string) (stays bool, err error) {
	info, err := storage.Lstat(dir)
	if err == nil && !info.IsDir() {
		return true, nil
	}
	err = vfs.RemoveIfPresent(f.fs, dir)
	if errors.Is(err, fs.ErrExist) || errors.Is(err, syscall.EBUSY) {
		return true, nil
	}
	return false, err
}

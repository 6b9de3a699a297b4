package split

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/source"
	"tsload/internal/vfs"
)

// A folder is the output folder, held by this process alone. Between any two steps, its manifest
// lists only files that are whole and synced, and every other file of tsload's is in the work
// folder or named in the pending list there. So a run can always clear up after the one before.
type folder struct {
	fs   vfs.FS
	path string
	lock io.Closer
	made []string // the folders that this run made to get it

	manifest *manifest.Manifest
	// outdated says that the manifest's sources were split with other settings, and must all go.
	outdated bool
	settings partition.Settings
	// overlooked are the files that a dry run takes for removed.
	overlooked map[string]bool
}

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

func (f *folder) nameOf(relative string) string {
	return filepath.Join(f.path, filepath.FromSlash(relative))
}

func (f *folder) tempName(name string) string { return f.nameOf(path.Join(manifest.WorkFolder, name)) }

// current returns the entries that were made with this run's settings.
func (f *folder) current() []*manifest.Source {
	if f.outdated {
		return nil
	}
	return f.manifest.Sources
}

// take makes the folder if need be, and locks it.
func (f *folder) take() (err error) {
	if f.made, err = vfs.MkdirAll(f.fs, f.path); err != nil {
		return err
	}
	if f.lock, err = vfs.Lock(f.path); errors.Is(err, vfs.ErrLocked) {
		f.made = nil
		return fault.New(fault.Locked, f.path, "another tsload is writing to this folder").Advise("wait for it, or name another folder with --out")
	}
	return err
}

// checkWorkFolder refuses a link, since clearing up would empty whatever it leads to.
func (f *folder) checkWorkFolder() error {
	if info, err := os.Lstat(f.tempName("")); err == nil && !info.IsDir() {
		return fault.New(fault.Exists, f.tempName(""), "tsload needs this name for its work folder").Advise("move it away, or name another folder with --out")
	}
	return nil
}

func (f *folder) readManifest() error {
	m, err := manifest.Read(f.path)
	if f.manifest = m; m == nil {
		f.manifest = &manifest.Manifest{Settings: f.settings}
	}
	f.outdated = f.manifest.Settings != f.settings
	return err
}

func (f *folder) readPending() ([]pendingFile, error) {
	name := f.tempName(pendingName)
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var list pendingList
	if json.Unmarshal(data, &list) != nil || list.FormatVersion != pendingVersion ||
		slices.ContainsFunc(list.Files, func(p pendingFile) bool { return !manifest.IsLocal(p.Path) }) {
		return nil, fault.New(fault.Manifest, name, "cannot read what an interrupted run left").Advise("split into a new folder")
	}
	return list.Files, nil
}

// refuseOwnFiles fails if an input is one of the files that this run may remove.
func (f *folder) refuseOwnFiles(inputs []source.Input) error {
	root, err := source.RealPath(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	pending, err := f.readPending()
	if err != nil {
		return err
	}
	listed := f.manifest.Paths()
	for _, p := range pending {
		listed[p.Path] = true
	}
	// By identity, since an output or its folder can be a link to anywhere.
	bySize := map[int64][]fs.FileInfo{}
	for relative := range listed {
		if info, err := os.Stat(f.nameOf(relative)); err == nil {
			bySize[info.Size()] = append(bySize[info.Size()], info)
		}
	}
	work := filepath.Join(root, manifest.WorkFolder) + string(filepath.Separator)
	for _, in := range inputs {
		own := strings.HasPrefix(in.Real, work)
		if candidates := bySize[in.Size]; len(candidates) > 0 {
			info, err := os.Stat(in.Path)
			own = own || err == nil && slices.ContainsFunc(candidates, func(c fs.FileInfo) bool { return os.SameFile(c, info) })
		}
		if own {
			return fault.New(fault.BadUsage, in.Path, "this input is itself an output in %s", f.path).Advise("name another folder with --out")
		}
	}
	return nil
}

// leftovers returns the pending files that the manifest on disk does not list.
func (f *folder) leftovers(ctx context.Context) ([]string, error) {
	pending, err := f.readPending()
	if err != nil || len(pending) == 0 {
		return nil, err
	}
	if err := f.readManifest(); err != nil {
		return nil, err
	}
	listed := f.manifest.Paths()
	var unwanted []string
	for _, p := range pending {
		if listed[p.Path] {
			continue
		}
		if p.Checksum != "" {
			if sum, err := checksum.File(ctx, f.nameOf(p.Path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			} else if err == nil && sum != p.Checksum {
				continue
			}
		}
		unwanted = append(unwanted, p.Path)
	}
	return unwanted, nil
}

// overlookLeftovers is clearUp for a dry run.
func (f *folder) overlookLeftovers(ctx context.Context) error {
	unwanted, err := f.leftovers(ctx)
	f.overlooked = map[string]bool{}
	for _, relative := range unwanted {
		f.overlooked[relative] = true
	}
	return err
}

// clearUp removes the leftovers and the work folder.
func (f *folder) clearUp(ctx context.Context) error {
	unwanted, err := f.leftovers(ctx)
	if err != nil {
		return err
	}
	if _, err := os.Lstat(f.tempName(pendingName)); err == nil {
		// The manifest that was just read may not be durable yet.
		if err := f.fs.SyncDir(f.path); err != nil {
			return err
		}
	}
	if err := f.removeOutputs(unwanted); err != nil {
		return err
	}
	entries, err := os.ReadDir(f.tempName(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		err = errors.Join(err, f.fs.Remove(f.tempName(entry.Name())))
	}
	return errors.Join(err, f.fs.Remove(f.tempName("")))
}

// removeOutputs durably removes files, and the folders that this leaves empty.
func (f *folder) removeOutputs(paths []string) error {
	changed := map[string]bool{}
	for _, relative := range paths {
		if err := vfs.RemoveIfPresent(f.fs, f.nameOf(relative)); err != nil {
			return err
		}
		dir := path.Dir(relative)
		for ; dir != "."; dir = path.Dir(dir) {
			if stays, err := f.removeIfEmpty(f.nameOf(dir)); err != nil {
				return err
			} else if stays {
				break
			}
			delete(changed, f.nameOf(dir))
		}
		changed[f.nameOf(dir)] = true
	}
	return f.syncDirs(changed)
}

// removeIfEmpty also leaves a link and a mount point.
func (f *folder) removeIfEmpty(dir string) (stays bool, err error) {
	if info, err := os.Lstat(dir); err == nil && !info.IsDir() {
		return true, nil
	}
	if err = vfs.RemoveIfPresent(f.fs, dir); errors.Is(err, fs.ErrExist) || errors.Is(err, syscall.EBUSY) {
		return true, nil
	}
	return false, err
}

// release unlocks the folder, and removes it if this run made it and put nothing there.
func (f *folder) release() {
	if f.lock == nil {
		return
	}
	if len(f.made) > 0 {
		for _, dir := range slices.Backward(f.made) {
			if f.fs.Remove(dir) != nil {
				break
			}
		}
	}
	f.lock.Close()
}

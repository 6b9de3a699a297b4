// Package publish gives the files of an output folder their names, so that a crash at any moment leaves only
// whole files under final names, and the next run can clear up.
package publish

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/source"
	"tsload/internal/storage"
	"tsload/internal/vfs"
)

// MaxSyncs is how many files or folders are synced at once.
const MaxSyncs = 32

// A Kind is what sets the folders of one command apart.
type Kind struct {
	// Manifest is the name of the file that lists the outputs.
	Manifest string
	// Listed returns the outputs that the manifest in a folder lists, which are none if it has no manifest.
	Listed func(folder string) (map[string]bool, error)
	// IsOutput reports whether a path can be an output's, and so may be removed.
	IsOutput func(path string) bool
}

// Options say which folder to write, and with what.
type Options struct {
	Path string
	Kind Kind
	// DryRun does all the work but the writing.
	DryRun bool
	FS     vfs.FS
}

// A Folder is an output folder, held by this process alone. Between any two steps, its manifest
// lists only files that are whole and synced, and every other file of tsload's is in the work
// folder or named in the pending list there. So a run can always clear up after the one before.
//
// Open only looks. After Begin, files can be written in the work folder, and published one call at a time.
type Folder struct {
	path   string
	kind   Kind
	dryRun bool
	fs     vfs.FS

	lock  io.Closer
	made  []string // the folders that this run made to get it
	begun bool
	// overlooked are the files that a dry run takes for removed.
	overlooked map[string]bool
}

// A File is an output.
type File struct {
	// Path is relative to the folder, with forward slashes.
	Path     string
	Checksum checksum.Sum
	// Temp is where an arriving file lies, whole and synced.
	Temp string
}

// Open makes the folder if need be, and locks it. It fails if its manifest cannot be read, or one of the
// inputs is a file that a run may remove.
func Open(o Options, inputs []source.Input) (*Folder, error) {
	f := &Folder{path: storage.Clean(o.Path), kind: o.Kind, dryRun: o.DryRun, fs: o.FS}
	if err := f.open(inputs); err != nil {
		f.release()
		return nil, err
	}
	return f, nil
}

func (f *Folder) open(inputs []source.Input) error {
	info, err := storage.Stat(f.path)
	if err == nil && !info.IsDir() {
		return fault.New(fault.BadUsage, f.path, "the output folder is a file").Advise("name another folder with --out")
	}
	if !f.dryRun {
		if err := f.take(); err != nil {
			return err
		}
	}
	if err := f.checkWorkFolder(); err != nil {
		return err
	}
	listed, err := f.kind.Listed(f.path)
	if err != nil {
		return err
	}
	return f.refuseOwnFiles(inputs, listed)
}

// Begin clears up after an earlier run, and makes the work folder.
func (f *Folder) Begin(ctx context.Context) error {
	if f.dryRun {
		return f.overlookLeftovers(ctx)
	}
	if err := f.clearUp(ctx); err != nil {
		return err
	}
	f.begun = true
	return f.fs.Mkdir(f.WorkName(""))
}

// Close removes whatever was not published, and unlocks the folder.
func (f *Folder) Close(ctx context.Context) error {
	defer f.release()
	if !f.begun {
		return nil
	}
	return f.clearUp(context.WithoutCancel(ctx))
}

// Holds reports whether all of these outputs of an earlier run are there. It fails if one was altered.
func (f *Folder) Holds(ctx context.Context, outputs []File) (bool, error) {
	all := true
	for _, o := range outputs {
		name := f.nameOf(o.Path)
		sum, err := checksum.File(ctx, name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			all = false
		case err != nil:
			return false, err
		case sum != o.Checksum:
			return false, fault.New(fault.Altered, name, "this output of an earlier run has changed since").Advise("write it again with --force")
		}
	}
	return all, nil
}

func (f *Folder) nameOf(relative string) string {
	return storage.Join(f.path, filepath.FromSlash(relative))
}

// WorkName returns the path of a file in the work folder.
func (f *Folder) WorkName(name string) string { return f.nameOf(path.Join(manifest.WorkFolder, name)) }

// take makes the folder if need be, and locks it.
func (f *Folder) take() (err error) {
	f.made, err = vfs.MkdirAll(f.fs, f.path)
	if err != nil {
		return err
	}
	f.lock, err = vfs.Lock(f.path)
	if errors.Is(err, vfs.ErrLocked) {
		f.made = nil
		return fault.New(fault.Locked, f.path, "another tsload is writing to this folder").Advise("wait for it, or name another folder with --out")
	}
	return err
}

// checkWorkFolder refuses a link, since clearing up would empty whatever it leads to.
func (f *Folder) checkWorkFolder() error {
	info, err := storage.Lstat(f.WorkName(""))
	if err == nil && !info.IsDir() {
		return fault.New(fault.Exists, f.WorkName(""), "tsload needs this name for its work folder").Advise("move it away, or name another folder with --out")
	}
	return nil
}

// refuseOwnFiles fails if an input is one of the files that this run may remove.
func (f *Folder) refuseOwnFiles(inputs []source.Input, listed map[string]bool) error {
	root, err := storage.RealPath(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	pending, err := f.readPending()
	if err != nil {
		return err
	}
	for _, p := range pending {
		listed[p.Path] = true
	}
	// By identity, since an output or its folder can be a link to anywhere.
	bySize := map[int64][]fs.FileInfo{}
	for relative := range listed {
		info, err := storage.Stat(f.nameOf(relative))
		if err == nil {
			bySize[info.Size()] = append(bySize[info.Size()], info)
		}
	}
	work := storage.Join(root, manifest.WorkFolder) + string(filepath.Separator)
	for _, in := range inputs {
		own := strings.HasPrefix(in.Real, work)
		candidates := bySize[in.Size]
		if len(candidates) > 0 {
			info, err := storage.Stat(in.Path)
			own = own || err == nil && slices.ContainsFunc(candidates, func(c fs.FileInfo) bool { return storage.SameFile(c, info) })
		}
		if own {
			return fault.New(fault.BadUsage, in.Path, "this input is itself an output in %s", f.path).Advise("name another folder with --out")
		}
	}
	return nil
}

// release unlocks the folder, and removes it if this run made it and put nothing there.
func (f *Folder) release() {
	if f.lock == nil {
		return
	}
	for _, dir := range slices.Backward(f.made) {
		if err := f.fs.Remove(dir); err != nil {
			break
		}
	}
	f.lock.Close()
}

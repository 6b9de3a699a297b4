// Package folder is the sink that writes TsFiles into an output folder, and publishes them so that a
// crash at any moment leaves only whole files under final names.
package folder

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/pipeline"
	"tsload/internal/source"
	"tsload/internal/vfs"
)

// Limits on open files. With the sources in hand they stay well under 256.
const (
	maxHeldOpen = 96
	maxSyncs    = 32
)

// Options say which folder to write, and with what.
type Options struct {
	Path string
	// DryRun does all the work but the writing.
	DryRun bool
	FS     vfs.FS
	Pool   *pipeline.Pool
}

// A Folder is an output folder, held by this process alone. Between any two steps, its manifest
// lists only files that are whole and synced, and every other file of tsload's is in the work
// folder or named in the pending list there. So a run can always clear up after the one before.
//
// Open only looks. After Begin, stages can be filled side by side, and published one call at a time.
type Folder struct {
	// Manifest is nil while the folder has none.
	Manifest *manifest.Manifest

	path   string
	dryRun bool
	fs     vfs.FS
	pool   *pipeline.Pool

	lock  io.Closer
	made  []string // the folders that this run made to get it
	begun bool
	// overlooked are the files that a dry run takes for removed.
	overlooked map[string]bool

	stages          atomic.Int64
	heldOpen, syncs *semaphore.Weighted
}

// An Error is a failure of the folder itself, with which no other source could succeed either.
type Error struct{ error }

func (e Error) Unwrap() error { return e.error }

// blameFolder marks an error of the system as the folder's.
func blameFolder(err error) error {
	if err == nil || errors.Is(err, context.Canceled) || fault.Of(err).Code != fault.IO {
		return err
	}
	return Error{err}
}

// Open makes the folder if need be, locks it and reads its manifest. It fails if one of the inputs is
// a file that a run may remove.
func Open(o Options, inputs []source.Input) (*Folder, error) {
	f := &Folder{
		path: filepath.Clean(o.Path), dryRun: o.DryRun, fs: o.FS, pool: o.Pool,
		heldOpen: semaphore.NewWeighted(maxHeldOpen), syncs: semaphore.NewWeighted(maxSyncs),
	}
	if err := f.open(inputs); err != nil {
		f.release()
		return nil, err
	}
	return f, nil
}

func (f *Folder) open(inputs []source.Input) (err error) {
	info, err := os.Stat(f.path)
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
	f.Manifest, err = manifest.Read(f.path)
	if err != nil {
		return err
	}
	return f.refuseOwnFiles(inputs)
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
	return f.fs.Mkdir(f.tempName(""))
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
func (f *Folder) Holds(ctx context.Context, outputs []manifest.Output) (bool, error) {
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
	return filepath.Join(f.path, filepath.FromSlash(relative))
}

func (f *Folder) tempName(name string) string { return f.nameOf(path.Join(manifest.WorkFolder, name)) }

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
	info, err := os.Lstat(f.tempName(""))
	if err == nil && !info.IsDir() {
		return fault.New(fault.Exists, f.tempName(""), "tsload needs this name for its work folder").Advise("move it away, or name another folder with --out")
	}
	return nil
}

// refuseOwnFiles fails if an input is one of the files that this run may remove.
func (f *Folder) refuseOwnFiles(inputs []source.Input) error {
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
	listed := f.Manifest.Paths()
	for _, p := range pending {
		listed[p.Path] = true
	}
	// By identity, since an output or its folder can be a link to anywhere.
	bySize := map[int64][]fs.FileInfo{}
	for relative := range listed {
		info, err := os.Stat(f.nameOf(relative))
		if err == nil {
			bySize[info.Size()] = append(bySize[info.Size()], info)
		}
	}
	work := filepath.Join(root, manifest.WorkFolder) + string(filepath.Separator)
	for _, in := range inputs {
		own := strings.HasPrefix(in.Real, work)
		candidates := bySize[in.Size]
		if len(candidates) > 0 {
			info, err := os.Stat(in.Path)
			own = own || err == nil && slices.ContainsFunc(candidates, func(c fs.FileInfo) bool { return os.SameFile(c, info) })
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

// Package publish gives the files of an output folder their names, so that a crash at any moment leaves only
// whole files under final names, and the next run can clear up.
package publish

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/shard"
	"tsload/internal/source"
	"tsload/internal/storage"
	"tsload/internal/storage/s3"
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
	// Shard, unless it is zero, has a lock, a work folder and a manifest of its own. It leaves alone whatever they do not name.
	Shard shard.Shard
	// DryRun does all the work but the writing.
	DryRun bool
	FS     vfs.FS
}

// A Folder is an output folder, held by this process alone, or a shard's part of one. Between any two steps, its manifest
// lists only files that are whole and synced, and every other file of tsload's is in the work
// folder or named in the pending list there. So a run can always clear up after the one before.
//
// Open only looks. After Begin, files can be written under a WorkName, and published one call at a time.
type Folder struct {
	layout
	kind   Kind
	dryRun bool
	fs     vfs.FS
	place  place
	// bucket is the place if that is in an object store, and otherwise nil.
	bucket *bucket

	begun bool
	// sending is the change that a bucket is making while the run goes on.
	sending background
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
func Open(o Options, inputs []*source.Input) (*Folder, error) {
	f := &Folder{layout: newLayout(o), kind: o.Kind, dryRun: o.DryRun, fs: o.FS}
	if err := f.choosePlace(); err != nil {
		return nil, err
	}
	if err := f.open(inputs); err != nil {
		f.place.release()
		return nil, err
	}
	return f, nil
}

func (f *Folder) choosePlace() (err error) {
	if !storage.IsURL(f.path) {
		f.place = &disk{layout: f.layout, fs: f.fs}
		return nil
	}
	f.bucket, err = newBucket(f.layout)
	f.place, f.fs = f.bucket, vfs.Scratch{}
	return err
}

func (f *Folder) open(inputs []*source.Input) error {
	info, err := storage.Stat(f.path)
	if err == nil && !info.IsDir() {
		return fault.New(fault.BadUsage, f.path, "the output folder is a file").Advise("name another folder with --out")
	}
	if !f.dryRun {
		if err := f.place.take(); err != nil {
			return err
		}
	}
	if err := f.place.look(); err != nil {
		return err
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
	return f.place.makeWorkFolder()
}

// Close removes whatever was not published, and unlocks the folder.
func (f *Folder) Close(ctx context.Context) error {
	defer f.place.release()
	err := f.Wait()
	if !f.begun || f.bucket != nil && !f.bucket.prepareToClearUp() {
		return err
	}
	return cmp.Or(err, f.clearUp(context.WithoutCancel(ctx)))
}

// Holds reports whether all of these outputs of an earlier run are there. It fails if one was altered.
func (f *Folder) Holds(ctx context.Context, outputs []File) (bool, error) {
	sums, err := f.checksums(ctx, outputs)
	if err != nil {
		return false, err
	}
	all := true
	for i, o := range outputs {
		switch sums[i] {
		case o.Checksum:
		case "":
			all = false
		default:
			return false, fault.New(fault.Altered, f.nameOf(o.Path), "this output of an earlier run has changed since").Advise("write it again with --force")
		}
	}
	return all, nil
}

// checksums has "" for an output that is not there.
func (f *Folder) checksums(ctx context.Context, outputs []File) ([]checksum.Sum, error) {
	atOnce := 1
	if f.bucket != nil {
		atOnce = s3.Transfers
	}
	sums := make([]checksum.Sum, len(outputs))
	return sums, each(outputs, atOnce, func(i int, o File) (err error) {
		sums[i], err = f.place.checksum(ctx, o.Path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
}

// checkWorkFolder refuses a link, since clearing up would empty whatever it leads to.
func (f *Folder) checkWorkFolder() error {
	info, err := storage.Lstat(f.inWork(""))
	if err == nil && !info.IsDir() {
		return fault.New(fault.Exists, f.inWork(""), "tsload needs this name for its work folder").Advise("move it away, or name another folder with --out")
	}
	return nil
}

// refuseOwnFiles fails if an input is one of the files that this run may remove.
func (f *Folder) refuseOwnFiles(inputs []*source.Input, listed map[string]bool) error {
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
	var outputs storage.FileSet
	for relative := range listed {
		outputs.Add(f.nameOf(relative))
	}
	work := storage.Child(storage.Join(root, f.work), "")
	for _, in := range inputs {
		_, isOutput := outputs.Find(in.Path)
		if isOutput || strings.HasPrefix(in.Real, work) {
			return fault.New(fault.BadUsage, in.Path, "this input is itself an output in %s", f.path).Advise("name another folder with --out")
		}
	}
	return nil
}

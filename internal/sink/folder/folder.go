// Package folder is the sink that writes TsFiles into an output folder, where package publish gives them their names.
package folder

import (
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/pipeline"
	"tsload/internal/publish"
	"tsload/internal/shard"
	"tsload/internal/source"
	"tsload/internal/vfs"
)

// With the files that are being synced and the sources in hand, this stays well under 256 open files.
const maxHeldOpen = 96

// Options say which folder to write, and with what.
type Options struct {
	Path string
	// Shard is zero without shards.
	Shard shard.Shard
	// DryRun does all the work but the writing.
	DryRun bool
	FS     vfs.FS
	Pool   *pipeline.Pool
}

// A Folder is the output folder of a split. After Begin, stages can be filled side by side, and published one
// call at a time.
type Folder struct {
	*publish.Folder
	// Manifest is nil while the folder has none.
	Manifest *manifest.Manifest

	dryRun bool
	fs     vfs.FS
	pool   *pipeline.Pool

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
func Open(o Options, inputs []*source.Input) (f *Folder, err error) {
	f = &Folder{
		dryRun: o.DryRun, pool: o.Pool,
		heldOpen: semaphore.NewWeighted(maxHeldOpen), syncs: semaphore.NewWeighted(publish.MaxSyncs),
	}
	listed := func(dir string) (map[string]bool, error) {
		m, err := manifest.ReadOwn(dir, o.Shard)
		return m.Paths(), err
	}
	// This is only so as to leave nothing in a folder that is refused.
	if err := checkDivision(o.Path, o.Shard); err != nil {
		return nil, err
	}
	kind := publish.Kind{Manifest: manifest.FileName, Listed: listed, IsOutput: manifest.IsLocal}
	f.Folder, err = publish.Open(publish.Options{Path: o.Path, Kind: kind, Shard: o.Shard, DryRun: o.DryRun, FS: o.FS}, inputs)
	if err != nil {
		return nil, err
	}
	f.fs = f.FS()
	f.Manifest, err = manifest.ReadOwn(o.Path, o.Shard)
	if err == nil {
		err = checkDivision(o.Path, o.Shard)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close(context.Background()))
	}
	return f, nil
}

package publish

import (
	"context"
	"path"
	"path/filepath"
	"sync"

	"golang.org/x/sync/errgroup"

	"tsload/internal/checksum"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/storage"
)

// A place is where a folder is: on a disk or in a bucket. It has the steps of publishing, each of which is durable when it
// returns, and the Folder has their order. Paths are relative to the folder.
type place interface {
	// take locks the folder, and release unlocks it if take did.
	take() error
	release()
	// look has package storage tell how the folder is now.
	look() error
	makeWorkFolder() error
	checksum(ctx context.Context, path string) (checksum.Sum, error)

	writePending(data []byte) error
	removePending() error
	// writeManifest removes the manifest if m is nil.
	writeManifest(m Manifest) error
	moveIn(outputs []File) error
	remove(paths []string) error
	// clearUp removes leftovers, and then what is in the work folder.
	clearUp(leftovers []string) error
}

// A layout is the path of a folder, and the names in it that are not outputs.
type layout struct {
	path string
	// home is the folder within it that has the other two. It is "." unless shards write to the folder side by side.
	home, manifest, work string
}

func newLayout(o Options) layout {
	home := manifest.HomeOf(o.Shard)
	return layout{storage.Clean(o.Path), home, path.Join(home, o.Kind.Manifest), path.Join(home, manifest.WorkFolder)}
}

func (l layout) isShared() bool { return l.home != "." }

func (l layout) nameOf(relative string) string {
	return storage.Join(l.path, filepath.FromSlash(relative))
}

func (l layout) inWork(name string) string { return l.nameOf(path.Join(l.work, name)) }

func (l layout) inUse() *fault.Error {
	if l.isShared() {
		return fault.New(fault.Locked, l.nameOf(l.home), "another tsload is writing to this folder as the same shard").Advise("wait for it, or give each run a --shard of its own")
	}
	return fault.New(fault.Locked, l.path, "another tsload is writing to this folder").Advise("wait for it, or name another folder with --out")
}

// each calls do for some items at a time, and starts no more after an error.
func each[T any](items []T, atOnce int, do func(i int, item T) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(atOnce)
	for i, item := range items {
		group.Go(func() error {
			if failed.Err() != nil {
				return nil //nolint:nilerr // the group has the first error
			}
			return do(i, item)
		})
	}
	return group.Wait()
}

// A background runs one task at a time beside its caller, and keeps its error for good.
type background struct {
	// busy is held while the task runs.
	busy sync.Mutex
	err  error
}

// start is called after a wait that returned nil.
func (b *background) start(task func() error) {
	b.busy.Lock()
	go func() {
		defer b.busy.Unlock()
		b.err = task()
	}()
}

func (b *background) wait() error {
	b.busy.Lock()
	defer b.busy.Unlock()
	return b.err
}

func (b *background) isIdle() bool {
	if !b.busy.TryLock() {
		return false
	}
	b.busy.Unlock()
	return true
}

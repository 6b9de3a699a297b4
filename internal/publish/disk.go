package publish

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"

	"tsload/internal/checksum"
	"tsload/internal/storage"
	"tsload/internal/vfs"
)

// A disk is a place in the local file system. Its temporary files lie in the work folder, and are renamed.
type disk struct {
	layout
	fs vfs.FS

	lock io.Closer
	made []string // the folders that this run made to get it
}

func (d *disk) look() error { return nil }

func (d *disk) homeName() string { return d.nameOf(d.home) }

// take makes the folder if need be, and locks it.
func (d *disk) take() (err error) {
	d.made, err = vfs.MkdirAll(d.fs, d.homeName())
	if err != nil {
		return err
	}
	d.lock, err = vfs.Lock(d.homeName())
	if errors.Is(err, vfs.ErrLocked) {
		d.made = nil
		return d.inUse()
	}
	return err
}

// release unlocks the folder, and removes it if this run made it and put nothing there.
func (d *disk) release() {
	if d.lock == nil {
		return
	}
	for _, dir := range slices.Backward(d.made) {
		// Another shard may be about to use what lies above.
		if d.isShared() && dir != d.homeName() {
			break
		}
		if err := d.fs.Remove(dir); err != nil {
			break
		}
	}
	d.lock.Close()
}

func (d *disk) makeWorkFolder() error { return d.fs.Mkdir(d.inWork("")) }

func (d *disk) checksum(ctx context.Context, relative string) (checksum.Sum, error) {
	return checksum.File(ctx, d.nameOf(relative))
}

func (d *disk) writePending(data []byte) error {
	// The work folder itself must outlast a power cut, or the list in it would not.
	above := map[string]bool{d.path: true}
	d.addAncestors(above, d.work)
	for _, dir := range d.made {
		above[storage.Dir(dir)] = true
	}
	var syncing errgroup.Group
	syncing.Go(func() error { return d.syncDirs(above) })
	err := vfs.Replace(d.fs, d.inWork(pendingName), d.inWork("pending.part"), data)
	return errors.Join(err, syncing.Wait())
}

// addAncestors adds the folders above a path if shards write side by side, since the one that made them may not have synced them.
func (d *disk) addAncestors(dirs map[string]bool, relative string) {
	for d.isShared() && relative != "." {
		relative = path.Dir(relative)
		dirs[d.nameOf(relative)] = true
	}
}

func (d *disk) removePending() error { return d.fs.Remove(d.inWork(pendingName)) }

func (d *disk) writeManifest(m Manifest) error {
	if m != nil {
		return vfs.ReplaceWith(d.fs, d.nameOf(d.manifest), d.inWork("manifest.part"), m.Write)
	}
	if err := vfs.RemoveIfPresent(d.fs, d.nameOf(d.manifest)); err != nil {
		return err
	}
	return d.fs.SyncDir(d.homeName())
}

func (d *disk) moveIn(outputs []File) error {
	changed := map[string]bool{}
	for _, o := range outputs {
		name := d.nameOf(o.Path)
		dir := storage.Dir(name)
		if !changed[dir] {
			made, err := vfs.MkdirAll(d.fs, dir)
			if err != nil {
				return err
			}
			changed[dir] = true
			d.addAncestors(changed, o.Path)
			for _, dir := range made {
				changed[storage.Dir(dir)] = true
			}
		}
		if err := d.fs.Rename(o.Temp, name); err != nil {
			return err
		}
	}
	return d.syncDirs(changed)
}

// remove also removes the folders that this leaves empty.
func (d *disk) remove(paths []string) error {
	changed := map[string]bool{}
	for _, relative := range paths {
		if err := vfs.RemoveIfPresent(d.fs, d.nameOf(relative)); err != nil {
			return err
		}
		dir := path.Dir(relative)
		for ; dir != "."; dir = path.Dir(dir) {
			stays, err := d.removeIfEmpty(d.nameOf(dir))
			if err != nil {
				return err
			}
			if stays {
				break
			}
			delete(changed, d.nameOf(dir))
		}
		changed[d.nameOf(dir)] = true
	}
	return d.syncDirs(changed)
}

// removeIfEmpty also leaves a link and a mount point, and a folder that another shard may be about to use.
func (d *disk) removeIfEmpty(dir string) (stays bool, err error) {
	info, err := storage.Lstat(dir)
	if d.isShared() {
		return !errors.Is(err, fs.ErrNotExist), nil
	}
	if err == nil && !info.IsDir() {
		return true, nil
	}
	err = vfs.RemoveIfPresent(d.fs, dir)
	if errors.Is(err, fs.ErrExist) || errors.Is(err, syscall.EBUSY) {
		return true, nil
	}
	return false, err
}

func (d *disk) clearUp(leftovers []string) error {
	if _, err := storage.Lstat(d.inWork(pendingName)); err == nil {
		// The manifest that was just read may not be durable yet.
		if err := d.fs.SyncDir(d.homeName()); err != nil {
			return err
		}
	}
	if err := d.remove(leftovers); err != nil {
		return err
	}
	entries, err := storage.ReadDir(d.inWork(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		err = errors.Join(err, d.fs.Remove(d.inWork(entry.Name())))
	}
	return errors.Join(err, d.fs.Remove(d.inWork("")))
}

// syncDirs syncs several at a time, which lets the file system commit them together.
func (d *disk) syncDirs(dirs map[string]bool) error {
	var group errgroup.Group
	group.SetLimit(MaxSyncs)
	for dir := range dirs {
		group.Go(func() error { return d.fs.SyncDir(dir) })
	}
	return group.Wait()
}

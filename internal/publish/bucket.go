package publish

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"tsload/internal/checksum"
	"tsload/internal/storage"
	"tsload/internal/storage/s3"
)

// A bucket is a place in an object store. An upload stands in for a rename, since an object appears whole or not at all.
// No write replaces an object other than the one that this run knows to be there.
type bucket struct {
	layout
	store   *storage.Writer
	staging stagingFolder
	lease   *lease
	// manifestETag is that of the manifest as this run found or wrote it, or "" for none.
	manifestETag string
	// A request that has failed may still take effect. So from writePending until removePending the pending list must stay,
	// and while the manifest is in doubt so must the outputs that it may list.
	isChanging, isManifestInDoubt bool

	// backlog is the size of the outputs that are staged, and not yet being sent.
	backlog, backlogLimit atomic.Int64
	toPark                []File
	// parked has the temporary files that are in the work folder instead.
	parked map[string]bool
	// hasOwnWorkFolder says that nothing of an earlier run is left there.
	hasOwnWorkFolder bool
}

func newBucket(l layout) (*bucket, error) {
	store, err := storage.NewWriter(l.path)
	if err != nil {
		return nil, err
	}
	b := &bucket{layout: l, store: store, parked: map[string]bool{}}
	b.startBacklog(0)
	return b, nil
}

// startBacklog lets the next one grow with the manifest, which is written whole each time.
func (b *bucket) startBacklog(manifestSize int64) {
	const usualLimit, timesTheManifest = 256 << 20, 16
	b.backlog.Store(0)
	b.backlogLimit.Store(max(min(usualLimit, b.store.Space()/4), timesTheManifest*manifestSize))
}

func (b *bucket) isBacklogFull() bool { return b.backlog.Load() >= b.backlogLimit.Load() }

func (b *bucket) take() error {
	url := b.inWork(leaseName)
	staging, dead, err := newStagingFolder(url)
	if err != nil {
		return err
	}
	b.staging = staging
	b.lease, err = takeLease(b.store, url, staging.owner(), dead)
	if err != nil {
		staging.close(true)
	}
	if errors.Is(err, errLeaseHeld) {
		return b.inUse()
	}
	return err
}

func (b *bucket) release() {
	if b.lease == nil {
		return
	}
	// Even if clearing up has run out of time, since the next run would have to wait for the lease.
	b.store.Linger(storage.ClearUpTime + 150*time.Millisecond)
	b.staging.close(b.lease.release())
}

func (b *bucket) look() error {
	if err := b.store.Relist(); err != nil {
		return err
	}
	b.manifestETag = b.store.ETag(b.nameOf(b.manifest))
	return nil
}

// makeWorkFolder makes no request, since the lease is in it.
func (b *bucket) makeWorkFolder() error {
	b.hasOwnWorkFolder = true
	return nil
}

// checksum downloads only an object that tsload did not write, since one that is written again loses its checksum.
func (b *bucket) checksum(ctx context.Context, relative string) (checksum.Sum, error) {
	head, err := b.store.Head(b.nameOf(relative))
	if err != nil || head.Checksum != "" {
		return checksum.Sum(head.Checksum), err
	}
	return checksum.File(ctx, b.nameOf(relative))
}

func (b *bucket) put(url string, data []byte, replaces string) (etag string, err error) {
	if err := b.lease.hold(); err != nil {
		return "", err
	}
	return b.store.Put(url, data, string(checksum.Of(data)), replaces)
}

// removeObject makes no request for an object that is not there.
func (b *bucket) removeObject(url string) error {
	if _, err := storage.Stat(url); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := b.lease.hold(); err != nil {
		return err
	}
	return b.store.Remove(url)
}

func (b *bucket) writePending(data []byte) error {
	b.isChanging = true
	_, err := b.put(b.inWork(pendingName), data, "")
	return err
}

func (b *bucket) removePending() error {
	b.isChanging = false
	return b.removeObject(b.inWork(pendingName))
}

func (b *bucket) writeManifest(m Manifest) (err error) {
	var data []byte
	if m != nil {
		data, err = encode(m)
	}
	if err != nil {
		return err
	}
	b.isManifestInDoubt = true
	if m == nil {
		b.manifestETag, err = "", b.removeObject(b.nameOf(b.manifest))
	} else {
		b.manifestETag, err = b.put(b.nameOf(b.manifest), data, b.manifestETag)
	}
	// A refusal leaves no doubt.
	b.isManifestInDoubt = err != nil && !errors.Is(err, fs.ErrPermission)
	if err != nil {
		return err
	}
	// A run that had taken over would have removed the outputs, as pending ones.
	return b.lease.confirm()
}

func (b *bucket) moveIn(outputs []File) error {
	return each(outputs, s3.Transfers, func(_ int, o File) error {
		if err := b.lease.hold(); err != nil {
			return err
		}
		if !b.parked[o.Temp] {
			return b.upload(b.nameOf(o.Path), o, "")
		}
		if err := b.store.Copy(b.nameOf(o.Path), b.parkingOf(o), string(o.Checksum)); err != nil {
			return err
		}
		return b.removeObject(b.parkingOf(o))
	})
}

func (b *bucket) upload(url string, o File, replaces string) error {
	if err := b.store.Upload(url, o.Temp, string(o.Checksum), replaces); err != nil {
		return err
	}
	return os.Remove(o.Temp)
}

func (b *bucket) parkingOf(o File) string { return b.inWork(filepath.Base(o.Temp)) }

func (b *bucket) park(outputs []File) error {
	for _, o := range outputs {
		b.parked[o.Temp] = true
	}
	return each(outputs, s3.Transfers, func(_ int, o File) error {
		// An empty object tells the next run which upload to abort.
		etag, err := b.put(b.parkingOf(o), []byte{}, "")
		if err != nil {
			return err
		}
		return b.upload(b.parkingOf(o), o, etag)
	})
}

func (b *bucket) remove(paths []string) error {
	return each(paths, s3.Transfers, func(_ int, relative string) error { return b.removeObject(b.nameOf(relative)) })
}

// prepareToClearUp is for the end of a run. It reports whether anything may be removed.
func (b *bucket) prepareToClearUp() bool {
	b.store.Linger(storage.ClearUpTime)
	return !b.isManifestInDoubt
}

// clearUp aborts only the uploads to its own keys, since other shards may be writing beside them.
func (b *bucket) clearUp(leftovers []string) error {
	unwanted, err := b.parkedObjects()
	if err != nil {
		return err
	}
	for _, relative := range leftovers {
		unwanted = append(unwanted, b.nameOf(relative))
	}
	err = each(unwanted, s3.Transfers, func(_ int, url string) error {
		if err := b.lease.hold(); err != nil {
			return err
		}
		if err := b.store.AbortUploads(url); err != nil {
			return err
		}
		return b.removeObject(url)
	})
	if err != nil || b.isChanging {
		return err
	}
	return b.removePending()
}

func (b *bucket) parkedObjects() (urls []string, err error) {
	if b.hasOwnWorkFolder && len(b.parked) == 0 {
		return nil, nil
	}
	entries, err := storage.ReadDir(b.inWork(""))
	for _, entry := range entries {
		if entry.Name() != leaseName && entry.Name() != pendingName {
			urls = append(urls, b.inWork(entry.Name()))
		}
	}
	return urls, err
}

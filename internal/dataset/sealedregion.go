package dataset

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"
	"sync"

	"tsload/internal/source"
	"tsload/internal/storage"
	"tsload/internal/tsfile"
)

// A sealedRegion is the paths of the files that a server has finished in one region, from the oldest. They tell what a
// log does not. They are taken from the disk and not from the listing, so that a rebuilt file has the same bytes
// whichever path was named.
type sealedRegion []string

// sealedRegions are those of one DataNode, by <database>/<region>.
type sealedRegions map[string]sealedRegion

func (regions sealedRegions) of(f *File) sealedRegion {
	name := regionOf(f.PathInDataFolder())
	region, ok := regions[name]
	if ok {
		return region
	}
	for _, folder := range f.DataNode().Folders {
		for _, space := range spaces {
			region = append(region, sealedFilesIn(storage.Join(folder.Path, space, filepath.FromSlash(name)))...)
		}
	}
	// A name starts with the time at which the file was begun.
	slices.SortStableFunc(region, func(a, b string) int { return cmp.Compare(filepath.Base(a), filepath.Base(b)) })
	regions[name] = region
	return region
}

func sealedFilesIn(region string) (paths []string) {
	partitions, _ := subfolders(region)
	for _, partition := range partitions {
		entries, _ := storage.ReadDir(storage.Join(region, partition))
		for _, entry := range entries {
			name := storage.Join(region, partition, entry.Name())
			if HasSuffix(name) && !isUnflushed(name) {
				paths = append(paths, name)
			}
		}
	}
	return paths
}

// version returns that of the newest file, or 0.
func (r sealedRegion) version() tsfile.Version {
	if len(r) == 0 {
		return 0
	}
	var version tsfile.Version
	withOutline(r[len(r)-1], func(f *tsfile.File) { version = f.Version })
	return version
}

// schemas returns what reads the latest schema of each table, when it is first called.
func (r sealedRegion) schemas(ctx context.Context) func() []tsfile.TableSchema {
	return sync.OnceValue(func() (all []tsfile.TableSchema) {
		for _, name := range r {
			// A file that cannot be read fails in its own turn.
			own, _ := source.ReadSchemas(ctx, name)
			for _, schema := range own {
				all = slices.DeleteFunc(all, func(old tsfile.TableSchema) bool {
					return old.Name == schema.Name && len(old.Tags()) <= len(schema.Tags())
				})
				all = append(all, schema)
			}
		}
		return all
	})
}

// endsWithFlush reports whether an unsealed file has all of its memtable, and so lacks only its index.
func endsWithFlush(name string) (ends bool) {
	withOutline(name, func(f *tsfile.File) {
		for record, err := range f.Records() {
			if err != nil {
				return
			}
			ends = record.Kind == tsfile.OperationRecord
		}
	})
	return ends
}

// withOutline passes a file to visit without reading its index, unless not even its head can be read.
func withOutline(name string, visit func(*tsfile.File)) {
	file, err := storage.Open(name)
	if err != nil {
		return
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return
	}
	f, _, err := tsfile.OpenUnindexed(name, file, size)
	if err == nil {
		visit(f)
	}
}

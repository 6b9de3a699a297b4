package dataset

import (
	"io/fs"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/memory"
	"tsload/internal/storage"
)

// A Footprint is what a command holds for each of its files, besides the listing and the paths.
type Footprint struct {
	PerFile int64
	// Listings is how many datasets of about this size it holds at once. 0 stands for 1.
	Listings int64
}

const (
	// listingPerFile is what the dataset holds of a file, and originPerFile what it adds in a data directory.
	listingPerFile, originPerFile = 350, 200
	// listingPerObject is for the two listings of a store, which have every key.
	listingPerObject = 100
	// pathCopies is about how often a command holds the path of a file, in one form or another.
	pathCopies = 3
)

// A fileCount reserves memory for files as a search meets them. Once that fails it only counts, so as to name what they need.
type fileCount struct {
	Footprint
	files, bytes int64
	isTooMany    bool
}

func (c *fileCount) add(pathSize int, inDataFolder bool) {
	c.files++
	c.bytes += listingPerFile + c.PerFile + pathCopies*int64(pathSize)
	if inDataFolder {
		c.bytes += originPerFile
	}
	const step = 256
	if c.files%step == 0 && !c.isTooMany {
		c.isTooMany = !memory.Reserve("files", c.needed())
	}
}

func (c *fileCount) needed() int64 { return c.bytes * max(c.Listings, 1) }

func (c *fileCount) refusal() *fault.Error {
	return memory.RefusalToReserve("files", c.needed(), "", "the paths hold %d files", c.files)
}

// readDir returns the entries by name. It leaves out the regular files once there are too many.
func (s *search) readDir(name, real string) (entries []fs.DirEntry, err error) {
	inDataFolder := slices.ContainsFunc(spaces, func(space string) bool { return strings.Contains(real, space) })
	err = storage.EachEntry(name, func(entry fs.DirEntry) {
		if storage.IsURL(name) {
			s.count.bytes += listingPerObject
		}
		if HasSuffix(entry.Name()) {
			s.count.add(len(real)+len(entry.Name()), inDataFolder)
		}
		if !s.count.isTooMany || !entry.Type().IsRegular() {
			entries = append(entries, entry)
		}
	})
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

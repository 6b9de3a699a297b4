// Package view reads what IoTDB would return from a dataset: deletions applied, and for each series and
// time the last value that is not null.
//
// A View first surveys each file's index, for the units that it has data in and for the types of its
// series. Neighbouring units that share files make a scope. A Reader then turns one scope into chunks,
// device by device: what overlaps nothing is cut or copied as in a plain split, and only pages that
// overlap are decoded and merged.
package view

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"sync"

	"tsload/internal/catalog"
	"tsload/internal/checksum"
	"tsload/internal/cut"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/pipeline"
	"tsload/internal/salvage"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// Options say how the view is divided and written.
type Options struct {
	cut.Options
	Pool  *pipeline.Pool
	Cache *source.Cache
	// TreeDatabase returns the database of the tree device at a path.
	TreeDatabase func(path string) string
	// Known is what servers say of the schema.
	Known catalog.Options
	// ExactUnits has a file that is surveyed by its index alone be in just the units that it would be in otherwise, and not perhaps in more.
	ExactUnits bool
}

// A View is the files that have been admitted to it. One goroutine surveys and admits, and any may read.
type View struct {
	Options
	limits limits
	// oversizedLock has readers take turns at oversized overlaps, whose slices each take much of the memory.
	oversizedLock sync.Mutex
	catalog       *catalog.Catalog
}

// New returns a view of no files.
func New(o Options) *View {
	o.RefuseRepeats = true
	return &View{Options: o, limits: defaultLimits, catalog: catalog.New(o.Known)}
}

// Reconsider is called when every file has been surveyed. If it returns true, none is admitted any longer,
// and all must be surveyed again: a later file has shown that a series was altered, or has named a tag.
func (v *View) Reconsider() bool { return v.catalog.Reconsider() }

// Adaptations returns warnings about the series whose older values get another type, and the tags that get other names.
func (v *View) Adaptations() fault.List { return v.catalog.Adaptations() }

// A Space is the devices of one model in one database. Devices of two spaces never meet.
type Space struct {
	Table    bool
	Database string
}

func (s Space) compare(other Space) int {
	return cmp.Or(strings.Compare(s.Database, other.Database), strings.Compare(s.Model(), other.Model()))
}

// Model returns "tree" or "table".
func (s Space) Model() string {
	if s.Table {
		return manifest.TableModel
	}
	return manifest.TreeModel
}

// A File is one input. Survey fills in the fields from Version on.
type File struct {
	Input source.Input
	// TableDatabase is where its tables belong.
	TableDatabase string
	// Order is its place in the order of overwrites.
	Order int
	// Rank tells whether it is from a data directory, and its age there.
	Rank source.Rank
	// Argument is the same for files that the user named as one path.
	Argument int

	Version tsfile.Version
	// Extent is what the index says, before deletions.
	Extent tsfile.Extent
	// PointsDeleted is how many a shape has found deleted, which Extent and the figures then lack.
	PointsDeleted int64
	Salvaged      *salvage.Report
	Warnings      fault.List
	// AdaptationKey tells the types of its series and the names of its tags, where other files decide them.
	AdaptationKey checksum.Sum
	// Tables has those of which it has rows.
	Tables []string

	// TreeRoots has, sorted, for each space of the tree the deepest path that is at or above all its devices.
	TreeRoots []string

	// described is the file as the catalog knows it.
	described *catalog.File
	// footprint is in the order of the spaces.
	footprint []spaceShares
	// memory is what it takes while it is open.
	memory  int64
	devices int
	// needsChange says that the index shows a reason not to pass the file on as it is.
	needsChange bool
}

// spaceShares are the partitions of a space in which a file has data, in time order.
type spaceShares struct {
	space  Space
	shares []share
}

// A share is about how many bytes a file has in a partition.
type share struct {
	partition timerange.Range
	bytes     int64
}

func (v *View) spaceOf(f *File, id tsfile.DeviceID, table bool) Space {
	if table {
		return Space{Table: true, Database: f.TableDatabase}
	}
	return Space{Database: v.TreeDatabase(id.String())}
}

// sharesWithin returns the file's part of some whole partitions.
func (f *File) sharesWithin(space Space, times timerange.Range) []share {
	i, found := slices.BinarySearchFunc(f.footprint, space, func(s spaceShares, space Space) int { return s.space.compare(space) })
	if !found || times.IsEmpty() {
		return nil
	}
	shares := f.footprint[i].shares
	from := sort.Search(len(shares), func(i int) bool { return shares[i].partition.End >= times.Start })
	to := sort.Search(len(shares), func(i int) bool { return shares[i].partition.Start > times.End })
	return shares[from:to]
}

// TreeDatabases returns, sorted, the databases in which the file has tree devices.
func (f *File) TreeDatabases() (databases []string) {
	for _, s := range f.footprint {
		if !s.space.Table {
			databases = append(databases, s.space.Database)
		}
	}
	return databases
}

// Touches reports whether the file has data of a space in some whole partitions.
func (f *File) Touches(space Space, times timerange.Range) bool {
	return len(f.sharesWithin(space, times)) > 0
}

// A FileError is a fault of one file. The view of the others can still be read.
type FileError struct {
	File *File
	Err  error
}

func (e *FileError) Error() string { return e.Err.Error() }
func (e *FileError) Unwrap() error { return e.Err }

// Figures account for every point that was read: Read = Deleted + Overwritten + Kept.
type Figures struct {
	Deleted     int64
	Overwritten int64
	// Kept is the points of the view.
	Kept int64
	// Conflicts counts the overwritten points whose value differs from the one kept, where the two
	// came from different arguments. FirstConflict describes one.
	Conflicts     int64
	FirstConflict *Conflict
	Work          cut.Work
}

// A Conflict is one point that two files give different values.
type Conflict struct {
	Series string
	Time   int64
	// Loser and Winner are paths.
	Loser, Winner string
}

// Read returns how many points the files have.
func (f *Figures) Read() int64 { return f.Deleted + f.Overwritten + f.Kept }

// Add takes in more figures.
func (f *Figures) Add(more Figures) {
	f.Deleted += more.Deleted
	f.Overwritten += more.Overwritten
	f.Kept += more.Kept
	f.Conflicts += more.Conflicts
	f.FirstConflict = cmp.Or(f.FirstConflict, more.FirstConflict)
	f.Work.Add(more.Work)
}

// ConflictWarning returns nil if there are no conflicts.
func (f *Figures) ConflictWarning() *fault.Error {
	c := f.FirstConflict
	if c == nil {
		return nil
	}
	return fault.New(fault.Overwritten, c.Loser, "inputs that were named separately overwrite each other with other values, at %d points; at time %d this one loses to %s",
		f.Conflicts, c.Time, c.Winner).In(c.Series).Advise("the later one wins; if that is not meant, name them in another order")
}

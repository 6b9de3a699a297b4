package dataset

import (
	"context"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/source"
	"tsload/internal/storage"
)

// accountForAbsentFiles is about each live memtable whose TsFile is not there.
//
// Its rows are never recovered: a server ignores them too, since it may have removed the file on purpose, and
// they would then undo deletions. But a copy that drops empty files looks much the same, and has lost them.
// So unless the folders show a cause, the file joins the dataset as one that cannot be read.
func (r *recoverer) accountForAbsentFiles(ctx context.Context, logs *nodeLogs) {
	node := logs.node
	// A folder with some unflushed files was not cleared of them all.
	hasUnflushed := slices.ContainsFunc(slices.Concat(r.Files, r.Excluded), func(f *File) bool { return f.DataNode() == node && f.IsUnflushed() })
	for _, name := range slices.Sorted(maps.Keys(logs.memtables)) {
		if !logs.memtables[name].Live || node.find(name) != "" {
			continue
		}
		f := r.standInFor(node, name)
		if f == nil || isServersOwn(f.Database) {
			continue
		}
		n, known := logs.countRows(ctx, name)
		if known && n == 0 {
			continue
		}
		rows := "rows"
		if known {
			rows = countOf(int(n), "row")
		}
		absence := fault.New(fault.Missing, f.Path, "this file is not here, so the %s that %s has for it cannot be taken", rows, logs.memtables[name].log.Node)
		cause := node.explainAbsence(name, hasUnflushed)
		switch {
		case r.excludesAbsent(f):
			r.Excluded = append(r.Excluded, f)
		case cause != "":
			r.warnings.Add(absence.Advise("that is as it should be if %s; if the copy has dropped the empty file, put it back", cause))
		case r.goesWithoutLog(f):
			r.leaveOut(ctx, f, logs)
		default:
			r.Files = append(r.Files, f)
			r.fail(f, absence.Advise("if it was dropped for being empty, make an empty file of this name; if it is on another disk, name that too; to go without the rows, --exclude it"))
		}
	}
}

// standInFor returns the file that the listing would have had, or nil if that is outside the paths.
func (r *recoverer) standInFor(node *DataNode, name string) *File {
	for _, folder := range node.Folders {
		real := storage.Join(folder.Path, filepath.FromSlash(name))
		origin, _ := source.OriginOf(real)
		if origin == nil || !storage.IsWithin(real, folder.Path) || !r.seen[realOrAbsolute(nearestFolder(real))] {
			continue
		}
		f := &File{
			Input: source.Input{Path: ShortPath(real), Real: real}, Origin: origin, DataFolder: folder,
			Database: origin.Database, Rank: source.RankOf(real, origin), unflushed: true, position: [2]int{len(r.Files)},
		}
		sibling := slices.IndexFunc(r.Files, func(other *File) bool { return other.DataFolder == folder })
		if sibling >= 0 {
			f.Argument = r.Files[sibling].Argument
		}
		return f
	}
	return nil
}

// nearestFolder returns the deepest one that exists on the way to a file.
func nearestFolder(name string) string {
	dir := storage.Dir(name)
	for !exists(dir) && dir != storage.Dir(dir) {
		dir = storage.Dir(dir)
	}
	return dir
}

// wasFoundBySearch reports whether the file's folder was listed.
func (d *Dataset) wasFoundBySearch(f *File) bool { return d.seen[storage.Dir(f.Real)] }

// excludesAbsent also takes back the listing's warning that the pattern matches nothing.
func (r *recoverer) excludesAbsent(f *File) bool {
	excluded := r.exclusion.matchesNamed(f.Real)
	r.Warnings = slices.DeleteFunc(r.Warnings, func(e *fault.Error) bool {
		return slices.ContainsFunc(r.exclusion, func(p *pattern) bool { return p.matched && p.idle == e })
	})
	return excluded
}

// explainAbsence returns why a file may rightly be absent though its memtable is live, or "".
func (n *DataNode) explainAbsence(name string, hasUnflushed bool) string {
	switch {
	case !n.hasRegionOf(name):
		return "its database was dropped"
	case slices.ContainsFunc(n.Folders, func(f *DataFolder) bool { return f.disks > len(n.Folders) }):
		return "it is on a disk that was not named"
	case hasUnflushed && n.hasCompactedBeside(name):
		// The record of a flush can wait in memory for as long as rows keep coming.
		return "the server had flushed and compacted it"
	}
	return ""
}

// hasRegionOf reports whether the DataNode has the region of a path in a data folder.
func (n *DataNode) hasRegionOf(name string) bool {
	database, region := path.Split(regionOf(name))
	database = path.Clean(database)
	return slices.ContainsFunc(n.Folders, func(f *DataFolder) bool {
		hasFolder := func(space string) bool { return exists(storage.Join(f.Path, space, database, region)) }
		return !f.isLeftover(database) && (slices.ContainsFunc(spaces, hasFolder) || f.hasConsensusGroup(region))
	})
}

// hasCompactedBeside reports whether a compaction has written a file in the same partition of the region.
func (n *DataNode) hasCompactedBeside(name string) bool {
	_, partition, _ := strings.Cut(path.Dir(name), "/")
	for _, folder := range n.Folders {
		for _, space := range spaces {
			entries, _ := storage.ReadDir(storage.Join(folder.Path, space, filepath.FromSlash(partition)))
			if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return source.IsCompacted(e.Name()) }) {
				return true
			}
		}
	}
	return false
}

package dataset

import (
	"cmp"
	"slices"
	"strings"

	"tsload/internal/manifest"
	"tsload/internal/storage"
)

// A DataNode is the data folders that hold one replica of each of their regions: its disks. Each backup
// of a server counts as a DataNode of its own.
type DataNode struct {
	Folders []*DataFolder
	// namedLogs has the folders of Options.WAL that are its own.
	namedLogs []string
}

// DataNodes returns those of the dataset's data folders, also of the ones that only a manifest names.
func (d *Dataset) DataNodes() (nodes []*DataNode) {
	for _, folder := range d.folders {
		if !slices.Contains(nodes, folder.node) {
			nodes = append(nodes, folder.node)
		}
	}
	return nodes
}

// IsOnDisk reports whether any of its data folders was met itself, and not only in a manifest.
func (n *DataNode) IsOnDisk() bool { return slices.ContainsFunc(n.Folders, (*DataFolder).IsOnDisk) }

// Paths returns those of its folders, as the user would type them.
func (n *DataNode) Paths() (paths []string) {
	for _, folder := range n.Folders {
		paths = append(paths, ShortPath(folder.Path))
	}
	return paths
}

func (n *DataNode) String() string { return strings.Join(n.Paths(), " + ") }

// identity returns the folder that tells the most about it.
func (n *DataNode) identity() *DataFolder {
	return n.Folders[max(slices.IndexFunc(n.Folders, func(f *DataFolder) bool { return f.Node != "" }), 0)]
}

// Cluster returns the id of its cluster, or "".
func (n *DataNode) Cluster() string { return n.identity().ClusterID }

// isCopyOf reports whether the two are one server at two times, or in two places.
func (n *DataNode) isCopyOf(other *DataNode) bool {
	a, b := n.identity(), other.identity()
	return a.ClusterID != "" && a.NodeID != "" && a.ClusterID == b.ClusterID && a.NodeID == b.NodeID
}

// DataNode returns nil unless the file, or its source, lay in a data folder.
func (f *File) DataNode() *DataNode {
	if f.DataFolder == nil {
		return nil
	}
	return f.DataFolder.node
}

func (f *File) regionPartition() manifest.RegionPartition {
	return manifest.RegionPartition{Database: f.Origin.Database, Region: f.Origin.Region, Partition: f.Origin.Partition}
}

type folderPair [2]*DataFolder

// groupDisks joins the data folders that are disks of one DataNode. Those are the ones that lie in one
// DataNode's folder or share a region, unless something tells against it: the properties of two DataNodes,
// or a version that repeats. The nearest are joined first, as each of two DataNodes may have several disks.
func (s *search) groupDisks() {
	for _, folder := range s.folders {
		folder.node = &DataNode{Folders: []*DataFolder{folder}}
	}
	if len(s.folders) < 2 {
		return
	}
	repeating, sharing := s.repeatingVersions(), s.sharingRegions()
	var pairs []folderPair
	for i, a := range s.folders {
		for _, b := range s.folders[i+1:] {
			if sharing[folderPair{a, b}] || a.Node != "" && a.Node == b.Node {
				pairs = append(pairs, folderPair{a, b})
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b folderPair) int { return cmp.Compare(b.nearness(), a.nearness()) })
	for _, pair := range pairs {
		kept, joining := pair[0].node, pair[1].node
		if kept == joining || !canBeOneNode(kept, joining, repeating) {
			continue
		}
		kept.Folders = append(kept.Folders, joining.Folders...)
		for _, folder := range joining.Folders {
			folder.node = kept
		}
	}
}

// nearness is how many folders their paths have in common, or more than any for two that are known to be one DataNode's.
func (p folderPair) nearness() int {
	if p[0].Node != "" && p[0].Node == p[1].Node {
		return 1 << 30
	}
	return commonFolders(p[0].Path, p[1].Path)
}

func commonFolders(one, other string) (common int) {
	a, b := strings.Split(one, storage.Separator(one)), strings.Split(other, storage.Separator(other))
	for common < min(len(a), len(b)) && a[common] == b[common] {
		common++
	}
	return common
}

func canBeOneNode(one, other *DataNode, repeating map[folderPair]bool) bool {
	for _, a := range one.Folders {
		for _, b := range other.Folders {
			if repeating[folderPair{a, b}] || a.Node != "" && b.Node != "" && a.Node != b.Node {
				return false
			}
		}
	}
	return true
}

// A holders has the folders in which each thing occurs, and the pairs of folders that have one in common.
type holders[K comparable] struct {
	of    map[K][]*DataFolder
	pairs map[folderPair]bool
}

func newHolders[K comparable]() holders[K] {
	return holders[K]{of: map[K][]*DataFolder{}, pairs: map[folderPair]bool{}}
}

func (h holders[K]) add(key K, folder *DataFolder) {
	if slices.Contains(h.of[key], folder) {
		return
	}
	for _, other := range h.of[key] {
		h.pairs[folderPair{folder, other}] = true
		h.pairs[folderPair{other, folder}] = true
	}
	h.of[key] = append(h.of[key], folder)
}

// repeatingVersions returns the folders that have one version in one partition of one region. A DataNode
// gives out each once, whichever disk the file goes to, and each replica counts from 1 by itself.
func (s *search) repeatingVersions() map[folderPair]bool {
	type version struct {
		manifest.RegionPartition
		number int64
	}
	type place struct{ pathInDataFolder string }
	// A compaction's target takes the version of a source, and may go to another disk.
	targets := map[string]bool{}
	for _, c := range s.compactions {
		for _, name := range c.targets {
			targets[name] = true
		}
	}
	versions := newHolders[any]()
	for _, f := range slices.Concat(s.Files, s.Excluded) {
		if f.DataFolder == nil {
			continue
		}
		name := f.PathInDataFolder()
		if f.Origin.Version == nil || *f.Origin.Version == 0 || targets[name] {
			versions.add(place{name}, f.DataFolder)
		} else {
			versions.add(version{f.regionPartition(), *f.Origin.Version}, f.DataFolder)
		}
	}
	return versions.pairs
}

func (s *search) sharingRegions() map[folderPair]bool {
	type region struct {
		database string
		id       int64
	}
	regions := newHolders[region]()
	for _, f := range s.Files {
		if f.DataFolder != nil {
			regions.add(region{f.Origin.Database, f.Origin.Region}, f.DataFolder)
		}
	}
	for _, folder := range s.folders {
		for _, r := range folder.Regions {
			regions.add(region{r.Database, r.ID}, folder)
		}
	}
	return regions.pairs
}

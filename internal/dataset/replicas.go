package dataset

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/storage"
)

// A Replicated is a partition of a region that several DataNodes have, or should have.
type Replicated struct {
	manifest.RegionPartition
	Replicas []*Replica
}

// A Replica is what one DataNode has of it.
type Replica struct {
	Node *DataNode
	// Files are in the order of overwrites. There are none if the DataNode lacks the partition.
	Files []*File
}

// Replicated returns the partitions of the view that have several replicas, by database, partition and region.
func (d *Dataset) Replicated() (all []*Replicated) {
	nodes := d.DataNodes()
	// Servers that differ in precision have no view.
	if len(nodes) < 2 || d.CheckPrecision() != nil {
		return nil
	}
	files := map[manifest.RegionPartition]map[*DataNode][]*File{}
	for _, f := range d.InOrder() {
		if f.DataFolder == nil || f.IsSystemData() {
			continue
		}
		at := f.regionPartition()
		if files[at] == nil {
			files[at] = map[*DataNode][]*File{}
		}
		files[at][f.DataNode()] = append(files[at][f.DataNode()], f)
	}
	inOrder := slices.SortedFunc(maps.Keys(files), func(a, b manifest.RegionPartition) int {
		return cmp.Or(strings.Compare(a.Database, b.Database), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Region, b.Region))
	})
	for _, at := range inOrder {
		for _, cluster := range byCluster(replicasOf(at, nodes, files[at])) {
			hasFiles := slices.ContainsFunc(cluster, func(r *Replica) bool { return len(r.Files) > 0 })
			if len(cluster) > 1 && hasFiles {
				all = append(all, &Replicated{RegionPartition: at, Replicas: cluster})
			}
		}
	}
	return all
}

func replicasOf(at manifest.RegionPartition, nodes []*DataNode, files map[*DataNode][]*File) (replicas []*Replica) {
	for _, node := range nodes {
		isCopyOfAHolder := slices.ContainsFunc(nodes, func(other *DataNode) bool { return len(files[other]) > 0 && node.isCopyOf(other) })
		if len(files[node]) > 0 || node.wouldShow(at) || isCopyOfAHolder && node.isWhole() {
			replicas = append(replicas, &Replica{Node: node, Files: files[node]})
		}
	}
	return replicas
}

// wouldShow reports whether the DataNode has the region, and any file that it had of the partition would be in the dataset.
func (n *DataNode) wouldShow(at manifest.RegionPartition) (hasRegion bool) {
	for _, folder := range n.Folders {
		region := folder.region(at.Database, at.Region)
		if region != nil && slices.Contains(region.Excluded, at.Partition) {
			return false
		}
		hasRegion = hasRegion || region != nil
	}
	return hasRegion
}

func (n *DataNode) isWhole() bool {
	return !slices.ContainsFunc(n.Folders, func(f *DataFolder) bool { return !f.Whole })
}

// byCluster parts the servers that only happen to use one region number. A DataNode that does not say
// which cluster it is of is taken for one of the first, so that it is compared and not mixed in.
func byCluster(replicas []*Replica) (clusters [][]*Replica) {
	first := ""
	for _, r := range replicas {
		first = cmp.Or(first, r.Node.Cluster())
	}
	var ids []string
	for _, r := range replicas {
		id := cmp.Or(r.Node.Cluster(), first)
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
			clusters = append(clusters, nil)
		}
		i := slices.Index(ids, id)
		clusters[i] = append(clusters[i], r)
	}
	return clusters
}

// IsIn reports whether a folder of --prefer stands for the replica of that partition: it holds one of the
// DataNode's data folders, or lies in one and holds the partition, or holds all its files, as in a split.
func (r *Replica) IsIn(dir string, at manifest.RegionPartition) bool {
	for _, folder := range r.Node.Folders {
		for _, space := range spaces {
			partition := storage.Join(folder.Path, space, at.Database, strconv.FormatInt(at.Region, 10), strconv.FormatInt(at.Partition, 10))
			if storage.IsWithin(partition, dir) {
				return true
			}
		}
	}
	return len(r.Files) > 0 && !slices.ContainsFunc(r.Files, func(f *File) bool { return !storage.IsWithin(f.Real, dir) })
}

// readPreferences refuses a folder that stands for nothing, since the next would then win in its place.
func (s *search) readPreferences(typed []string) {
	for _, name := range typed {
		dir := realOrAbsolute(name)
		s.prefer = append(s.prefer, dir)
		meetsFolder := slices.ContainsFunc(s.folders, func(f *DataFolder) bool {
			return storage.IsWithin(f.Path, dir) || storage.IsWithin(dir, f.Path) && exists(dir)
		})
		holdsFile := slices.ContainsFunc(s.Files, func(f *File) bool { return storage.IsWithin(f.Real, dir) })
		if name == "" || !meetsFolder && !holdsFile {
			s.refuse(fault.New(fault.BadUsage, name, "--prefer names a folder that has none of the inputs").Advise("name the folder of one of the DataNodes"))
		}
	}
}

// Prefer returns the real paths of the folders that win where replicas differ: the user's, and then those of splits in the dataset.
func (d *Dataset) Prefer() []string { return d.prefer }

// PreferenceOf returns the position in Prefer of the first folder that has a file, or -1.
func (d *Dataset) PreferenceOf(f *File) int {
	return slices.IndexFunc(d.prefer, func(dir string) bool { return storage.IsWithin(f.Real, dir) })
}

// Preferred returns the replicas that won in the merges that the listing repeats.
func (d *Dataset) Preferred() []manifest.Preference { return d.preferred }

// A Standing is whether a file is in the view, once replicas have been compared.
type Standing int

// The standings.
const (
	Counted Standing = iota
	// SetAside is for a file of a replica, where another replica counts.
	SetAside
	// HeldBack is for every file of a partition of a database in which replicas differ.
	HeldBack
)

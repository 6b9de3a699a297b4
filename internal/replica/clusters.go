package replica

import (
	"maps"
	"slices"
	"strings"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/storage"
)

// stackClusters orders the files of a database that several clusters have. They are no replicas, so all
// count, and their versions say nothing about each other. So as with any inputs, the one named later wins,
// unless another is preferred, and each counts as named separately, which has conflicting values counted.
func stackClusters(data *dataset.Dataset) {
	nodes := map[string][]*dataset.DataNode{} // by database, one of each cluster
	arguments := 0
	for _, f := range data.Files {
		arguments = max(arguments, f.Argument+1)
		if clusterOf(f) != "" && indexOfCluster(nodes[f.Database], f) < 0 && !f.IsSystemData() {
			nodes[f.Database] = append(nodes[f.Database], f.DataNode())
		}
	}
	maps.DeleteFunc(nodes, func(_ string, nodes []*dataset.DataNode) bool { return len(nodes) < 2 })

	warnings := fault.Tally{Keep: differencesShown}
	for _, database := range slices.Sorted(maps.Keys(nodes)) {
		stack := nodes[database]
		slices.SortStableFunc(stack, func(a, b *dataset.DataNode) int { return preference(data, b) - preference(data, a) })
		var names []string
		for _, node := range stack {
			names = append(names, node.String())
		}
		warnings.Add(fault.New(fault.Replicas, "", "%s are of different clusters that each have a database %s, so all their points count, and %s wins where they overlap",
			strings.Join(names, " and "), database, names[len(names)-1]).Advise("have another win with --prefer, or leave one out with --exclude"))
	}
	data.Warnings = append(data.Warnings, warnings.Faults()...)

	for _, f := range data.Files {
		below := indexOfCluster(nodes[f.Database], f)
		if below > 0 {
			f.Rank = f.Rank.OfCluster(below)
			f.Argument += below * arguments
		}
	}
}

func clusterOf(f *dataset.File) string {
	if f.DataNode() == nil {
		return ""
	}
	return f.DataNode().Cluster()
}

func indexOfCluster(nodes []*dataset.DataNode, f *dataset.File) int {
	return slices.IndexFunc(nodes, func(node *dataset.DataNode) bool { return node.Cluster() == clusterOf(f) })
}

// preference returns the place of the first folder of --prefer that holds any of a DataNode's cluster, or the place after all.
func preference(data *dataset.Dataset, node *dataset.DataNode) int {
	for i, dir := range data.Prefer() {
		isOfCluster := func(f *dataset.File) bool {
			return clusterOf(f) == node.Cluster() && (storage.IsWithin(f.DataFolder.Path, dir) || storage.IsWithin(f.Real, dir))
		}
		if slices.ContainsFunc(data.Files, isOfCluster) {
			return i
		}
	}
	return len(data.Prefer())
}

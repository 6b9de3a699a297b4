package inspect

import (
	"context"
	"slices"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/storage"
	"tsload/internal/wal"
)

// SetLogsApart divides paths into those of TsFiles, and the node folders and files of write-ahead logs.
func SetLogsApart(paths []string) (others, logs []string) {
	for _, path := range paths {
		own := logsAt(path)
		if len(own) == 0 {
			others = append(others, path)
		}
		logs = append(logs, own...)
	}
	return others, logs
}

// logsAt returns none for a path that cannot be read, which its listing then reports.
func logsAt(path string) []string {
	info, err := storage.Stat(path)
	if err == nil && info.Mode().IsRegular() && dataset.IsLogFile(path) {
		return []string{path}
	}
	nodes, _ := wal.Nodes(path)
	if len(nodes) == 0 || len(dataset.List([]string{path}).Files) > 0 {
		return nil
	}
	return nodes
}

// DescribeLogs reads the logs that were named, and those of the data folders in a recovered dataset. Damage
// in the latter is only a warning, since the dataset's files fail if it touches them. The error is that of ctx.
func DescribeLogs(ctx context.Context, named []string, data *dataset.Dataset, o Options) (all []*wal.Description, found fault.Findings, err error) {
	paths := slices.Clone(named)
	if !o.Dataset.NoWAL {
		paths = append(paths, logsOf(data, &found.Warnings)...)
	}
	seen := map[string]bool{}
	for i, path := range paths {
		absolute, _ := storage.Abs(path)
		if seen[absolute] {
			continue
		}
		seen[absolute] = true
		faults := &found.Warnings
		if i < len(named) {
			faults = &found.Problems
		}
		d, err := wal.Describe(ctx, path)
		if ctx.Err() != nil {
			return all, found, context.Cause(ctx)
		}
		if err != nil {
			*faults = append(*faults, fault.Of(err))
			continue
		}
		all = append(all, d)
		if o.Dataset.Salvage {
			faults = &found.Warnings
		}
		*faults = append(*faults, d.Damage...)
	}
	return all, found, nil
}

// logsOf returns the node folders of each DataNode that has a whole data folder or an unflushed file in the dataset.
func logsOf(data *dataset.Dataset, warnings *fault.List) (paths []string) {
	for _, node := range data.DataNodes() {
		isWhole := slices.ContainsFunc(node.Folders, func(f *dataset.DataFolder) bool { return f.Whole })
		hasUnflushed := slices.ContainsFunc(data.Files, func(f *dataset.File) bool { return f.DataNode() == node && f.IsUnflushed() })
		if !isWhole && !hasUnflushed {
			continue
		}
		for _, dir := range node.Logs() {
			nodes, err := wal.Nodes(dataset.ShortPath(dir))
			if err != nil {
				*warnings = append(*warnings, fault.Of(err))
			}
			paths = append(paths, nodes...)
		}
	}
	return paths
}

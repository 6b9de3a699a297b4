package dataset

import (
	"slices"

	"tsload/internal/backfill"
	"tsload/internal/manifest"
	"tsload/internal/source"
)

// A Summary says how the files of a dataset were chosen from those that its paths hold.
type Summary struct {
	Server ServerSettings `json:"server,omitzero"`
	// Exclude has the patterns that left files out, here or in a split that is an input, and Excluded those files.
	Exclude  []string `json:"exclude,omitempty"`
	Excluded []string `json:"excluded,omitempty"`
	// Disks has the data folders of each DataNode that has several.
	Disks    [][]string     `json:"disks,omitempty"`
	Replicas ReplicaSummary `json:"replicas,omitzero"`
	// FilesUnselected counts those of which the selection has nothing.
	FilesUnselected int `json:"files_unselected,omitempty"`
	// Converted says how each file of CSV or Parquet was read.
	Converted []backfill.Reading `json:"converted,omitempty"`
	// WAL also has what the splits among the inputs went without.
	WAL manifest.Recovery `json:"wal,omitzero"`
}

// A ReplicaSummary is what came of comparing replicas.
type ReplicaSummary struct {
	// These count partitions of regions. In those that are Different, no replica won.
	Same      int                   `json:"same"`
	Different int                   `json:"different"`
	Preferred []manifest.Preference `json:"preferred,omitempty"`

	FilesSetAside int `json:"files_set_aside"`
	FilesHeldBack int `json:"files_held_back"`
}

// Summary returns the dataset's.
func (d *Dataset) Summary() Summary {
	inputs := d.Inputs()
	summary := Summary{Server: inputs.Server, Exclude: inputs.Exclude, Excluded: inputs.Excluded, Replicas: d.Compared, WAL: inputs.WAL}
	summary.FilesUnselected = len(d.Unselected)
	summary.Converted = d.readings
	for _, node := range d.DataNodes() {
		if len(node.Folders) > 1 {
			summary.Disks = append(summary.Disks, node.Paths())
		}
	}
	return summary
}

// Inputs returns what a manifest must keep, for the outputs to stand in for the dataset.
func (d *Dataset) Inputs() manifest.Inputs {
	inputs := manifest.Inputs{Server: d.ServerSettings(), Databases: d.databaseNames(), Prefer: d.prefer, Preferred: d.Compared.Preferred, WAL: d.recovered}
	for _, folder := range d.folders {
		described := folder.DataFolder
		described.Path = source.ValidName(described.Path)
		inputs.DataFolders = append(inputs.DataFolders, described)
	}
	inputs.Include, inputs.Exclude = d.inclusion.matched(), d.exclusion.matched()
	for _, f := range d.Excluded {
		inputs.Excluded = append(inputs.Excluded, source.ValidName(f.Real))
	}
	for _, split := range d.Splits {
		if split.Manifest != nil {
			inputs.Exclude = append(inputs.Exclude, split.Manifest.Inputs.Exclude...)
			inputs.Excluded = append(inputs.Excluded, split.Manifest.Inputs.Excluded...)
			inputs.WAL.AddLosses(split.Manifest.Inputs.WAL)
		}
	}
	inputs.Exclude = slices.Compact(slices.Sorted(slices.Values(inputs.Exclude)))
	inputs.Excluded = slices.Compact(slices.Sorted(slices.Values(inputs.Excluded)))
	return inputs
}

package manifest

import (
	"tsload/internal/checksum"
	"tsload/internal/partition"
)

// Inputs is what a split knew of its paths besides their files, so that its folder can stand in for them.
type Inputs struct {
	Server      ServerSettings `json:"server,omitzero"`
	Databases   []string       `json:"databases,omitempty"`
	DataFolders []DataFolder   `json:"data_folders,omitempty"`

	// Include has the patterns that found files of CSV and Parquet.
	Include []string `json:"include,omitempty"`
	// Exclude has the patterns that left files out, and Excluded those files.
	Exclude  []string `json:"exclude,omitempty"`
	Excluded []string `json:"excluded,omitempty"`
	// Prefer has the folders that win where replicas differ, and Preferred what that came to in a merge.
	Prefer    []string     `json:"prefer,omitempty"`
	Preferred []Preference `json:"preferred,omitempty"`

	WAL Recovery `json:"wal,omitzero"`
}

// ServerSettings are those of the servers that wrote some files, as far as their properties files tell.
type ServerSettings struct {
	// Precision is "" if no file tells it.
	Precision partition.Precision `json:"precision,omitempty"`
	// These are nil if no file tells them, or if the servers differ in them.
	IntervalMS *int64 `json:"interval_ms,omitempty"`
	OriginMS   *int64 `json:"origin_ms,omitempty"`
	// File is the properties file that says so.
	File string `json:"file"`
}

// Over returns the settings with those that are known in place of theirs.
func (s ServerSettings) Over(settings partition.Settings) partition.Settings {
	if s.Precision != "" {
		settings.Precision = s.Precision
	}
	if s.IntervalMS != nil {
		settings.IntervalMS = *s.IntervalMS
	}
	if s.OriginMS != nil {
		settings.OriginMS = *s.OriginMS
	}
	return settings
}

// A DataFolder holds `sequence` and `unsequence`. A DataNode has one on each of its disks.
type DataFolder struct {
	// Path is absolute, and has no symbolic links.
	Path string `json:"path"`
	// Node is the folder of its DataNode, or "" if that is not known. The DataNode's properties give the next two.
	Node      string `json:"node,omitempty"`
	ClusterID string `json:"cluster_id,omitempty"`
	NodeID    string `json:"node_id,omitempty"`

	// Whole says that all of it was listed. Regions has those of which it is known what partitions they lack.
	Whole   bool     `json:"whole,omitempty"`
	Regions []Region `json:"regions,omitempty"`
}

// A Region is a share of a database's devices. Each DataNode that has it has a replica.
type Region struct {
	Database string `json:"database"`
	ID       int64  `json:"id"`
	// Excluded has the partitions from which a file was left out on purpose.
	Excluded []int64 `json:"excluded,omitempty"`
}

// A RegionPartition is one partition of one region, as the old server numbered them.
type RegionPartition struct {
	Database  string `json:"database"`
	Region    int64  `json:"region"`
	Partition int64  `json:"partition"`
}

// A Preference is the replica that won where they differed.
type Preference struct {
	RegionPartition
	Folder string `json:"folder"`
	// Key is a checksum over the content of its files, by which it is found wherever it has been moved.
	Key checksum.Sum `json:"key"`
}

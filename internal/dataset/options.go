package dataset

import (
	"tsload/internal/backfill"
	"tsload/internal/manifest"
	"tsload/internal/shard"
)

// Options are what the user says about which files count.
type Options struct {
	// Exclude has patterns of files and folders to leave out.
	Exclude []string
	// Include has patterns of the files of CSV and Parquet to take from directories, and Rows says how to read those.
	Include []string
	Rows    backfill.Flags
	// Prefer has the folders that win where replicas differ. The earlier wins.
	Prefer []string
	// WAL has the folders of write-ahead logs that are not where their servers' folders say.
	WAL []string
	// NoWAL goes without the rows that only a log has.
	NoWAL bool
	// Salvage keeps what comes before damage in a log.
	Salvage bool
	// SpillDir is the folder that the user has named for temporary files, if any. It must lie outside the inputs.
	SpillDir string
	// IsPartial says that these are only some of the paths, so that a flag for CSV and Parquet may be about others.
	IsPartial bool
	// Shard, unless it is zero, has a split folder stand for the outputs of that shard alone.
	Shard     shard.Shard
	Footprint Footprint
	// Repeat has the manifests of splits of these paths, which are then listed as those splits did.
	Repeat []*manifest.Manifest
}

// WithoutRows returns the options for paths that the flags for CSV and Parquet are not about.
func (o Options) WithoutRows() Options {
	o.Include, o.Rows = nil, backfill.Flags{}
	return o
}

// List is the function of that name, with these options.
func (o Options) List(paths []string, skip ...string) *Dataset {
	lister := Lister{Options: o}
	return lister.List(paths, skip...)
}

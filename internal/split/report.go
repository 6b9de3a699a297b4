package split

import (
	"cmp"
	"slices"

	"tsload/internal/cut"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/salvage"
	"tsload/internal/shard"
)

// Status is what became of a source.
type Status string

// The statuses, as scripts see them.
const (
	Done       Status = "split"
	Skipped    Status = "skipped" // an earlier run did it
	Failed     Status = "failed"
	Unfinished Status = "unfinished" // the run stopped first
)

// A Report is the result of a run. Its totals cover the sources that this run split.
type Report struct {
	Out      string             `json:"out"`
	Settings partition.Settings `json:"settings"`
	manifest.Reshaping
	DryRun bool `json:"dry_run"`
	Merge  bool `json:"merge"`
	// Shard is nil without shards. With them, the rest is about this share.
	Shard *shard.Share `json:"shard,omitempty"`

	SourcesSplit      int `json:"sources_split"`
	SourcesSkipped    int `json:"sources_skipped"`
	SourcesFailed     int `json:"sources_failed"`
	SourcesUnfinished int `json:"sources_unfinished"`

	Partitions int `json:"partitions"`
	Outputs    int `json:"outputs"`
	// PointsRead is the sum of PointsDeleted, PointsOverwritten and Points, which is what the outputs hold.
	PointsRead        int64 `json:"points_read"`
	Points            int64 `json:"points"`
	Rows              int64 `json:"rows"`
	PointsDeleted     int64 `json:"points_deleted"`
	PointsOverwritten int64 `json:"points_overwritten"`
	// PointsConflicting is how many were overwritten with another value by an input that was named separately.
	PointsConflicting int64 `json:"points_conflicting"`
	SourceBytes       int64 `json:"source_bytes"`
	OutputBytes       int64 `json:"output_bytes"`
	cut.Work

	Inputs  dataset.Summary `json:"inputs,omitzero"`
	Sources []SourceReport  `json:"sources"`
	// MergedOutputs are what this run of a merge wrote, whose sources have no outputs of their own.
	MergedOutputs []manifest.Output `json:"merged_outputs,omitempty"`
	fault.Findings
}

// A SourceReport is the result for one input.
type SourceReport struct {
	Path    string            `json:"path"`
	Status  Status            `json:"status"`
	Salvage *salvage.Report   `json:"salvage,omitempty"`
	Outputs []manifest.Output `json:"outputs"`
}

// IoTDB keeps an index of every file in memory, so a great many tiny ones can exhaust it.
const (
	manyOutputs = 1000
	tinyOutput  = 64 << 10
)

func (r *run) reportJobs() {
	report := &r.report
	report.Inputs = r.data.Summary()
	report.Sources = make([]SourceReport, 0, len(r.jobs))
	for _, j := range r.jobs {
		report.addJob(j)
	}
	partitions := map[string]bool{}
	for _, o := range report.Written() {
		report.Outputs++
		report.OutputBytes += o.Size
		report.Points += o.Points
		report.Rows += o.Rows
		partitions[o.Partition.String()] = true
	}
	report.Partitions = len(partitions)
	report.PointsRead = report.Points + report.PointsDeleted + report.PointsOverwritten

	many := report.Outputs >= manyOutputs && report.Outputs > 2*report.SourcesSplit
	if many && report.OutputBytes/int64(report.Outputs) < tinyOutput {
		report.Warnings = append(report.Warnings, fault.New(fault.SmallFiles, report.Out, "the %d outputs average only %d bytes, and many tiny files strain a server",
			report.Outputs, report.OutputBytes/int64(report.Outputs)).Advise("check that --interval and --precision are the server's"))
	}
}

func (r *Report) addJob(j *job) {
	one := SourceReport{Path: j.input.Path, Status: j.status, Outputs: []manifest.Output{}}
	r.Problems = append(r.Problems, j.Problems...)
	switch j.status {
	case Done:
		r.SourcesSplit++
		r.Warnings = append(r.Warnings, j.Warnings...)
		r.Work.Add(j.work)
		r.PointsDeleted += j.entry.PointsDeleted
		r.SourceBytes += j.entry.Size
	case Skipped:
		r.SourcesSkipped++
	case Failed:
		r.SourcesFailed++
	case Unfinished:
		r.SourcesUnfinished++
	}
	if j.status == Done || j.status == Skipped {
		entry := cmp.Or(j.entry, j.replaces)
		one.Outputs = entry.Outputs
		one.Salvage = entry.Salvage
	}
	r.Sources = append(r.Sources, one)
}

// Written returns the outputs of this run.
func (r *Report) Written() []manifest.Output {
	outputs := slices.Clone(r.MergedOutputs)
	for _, s := range r.Sources {
		if s.Status == Done {
			outputs = append(outputs, s.Outputs...)
		}
	}
	return outputs
}

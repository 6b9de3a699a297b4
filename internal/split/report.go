package split

import (
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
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
	DryRun   bool               `json:"dry_run"`

	SourcesSplit      int `json:"sources_split"`
	SourcesSkipped    int `json:"sources_skipped"`
	SourcesFailed     int `json:"sources_failed"`
	SourcesUnfinished int `json:"sources_unfinished"`

	Partitions    int   `json:"partitions"`
	Outputs       int   `json:"outputs"`
	Points        int64 `json:"points"`
	Rows          int64 `json:"rows"`
	PointsDeleted int64 `json:"points_deleted"`
	SourceBytes   int64 `json:"source_bytes"`
	OutputBytes   int64 `json:"output_bytes"`
	Work

	Sources []SourceReport `json:"sources"`
	fault.Findings
}

// A SourceReport is the result for one input.
type SourceReport struct {
	Path    string            `json:"path"`
	Status  Status            `json:"status"`
	Salvage *manifest.Salvage `json:"salvage,omitempty"`
	Outputs []manifest.Output `json:"outputs"`
}

// IoTDB keeps an index of every file in memory, so a great many tiny ones can exhaust it.
const (
	manyOutputs = 1000
	tinyOutput  = 64 << 10
)

func (s *session) report(jobs []*job) *Report {
	r := &Report{Out: s.folder.path, Settings: s.settings, DryRun: s.dryRun, Sources: []SourceReport{}}
	counts := map[Status]*int{Done: &r.SourcesSplit, Skipped: &r.SourcesSkipped, Failed: &r.SourcesFailed, Unfinished: &r.SourcesUnfinished}
	partitions := map[string]bool{}
	for _, j := range jobs {
		*counts[j.status]++
		r.Problems = append(r.Problems, j.problems...)
		one := SourceReport{Path: j.input.Path, Status: j.status, Outputs: []manifest.Output{}}
		if j.status == Done || j.status == Skipped {
			one.Outputs, one.Salvage = j.entry.Outputs, j.entry.Salvage
		}
		if r.Sources = append(r.Sources, one); j.status != Done {
			continue
		}
		r.Warnings = append(append(r.Warnings, j.indexWarnings.Faults()...), j.pageWarnings.Faults()...)
		r.Work.Add(j.work)
		r.Points += j.entry.Points
		r.Rows += j.entry.Rows
		r.PointsDeleted += j.entry.PointsDeleted
		r.SourceBytes += j.entry.Size
		for _, o := range j.entry.Outputs {
			r.Outputs++
			r.OutputBytes += o.Size
			partitions[o.Partition.String()] = true
		}
	}
	r.Partitions = len(partitions)
	if r.Outputs >= manyOutputs && r.Outputs > 2*r.SourcesSplit && r.OutputBytes/int64(r.Outputs) < tinyOutput {
		r.Warnings = append(r.Warnings, fault.New(fault.SmallFiles, r.Out, "the %d outputs average only %d bytes, and many tiny files strain a server",
			r.Outputs, r.OutputBytes/int64(r.Outputs)).Advise("check that --interval and --precision are the server's"))
	}
	return r
}

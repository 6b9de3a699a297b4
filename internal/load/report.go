package load

import (
	"log/slog"
	"math/big"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/split"
)

// A Report is the result of a run.
type Report struct {
	DryRun       bool                 `json:"dry_run"`
	Destinations []*DestinationReport `json:"destinations"`
	Memory       MemoryStats          `json:"memory"`
	// With Follow, findings about single files are logged as they come, and not kept.
	fault.Findings
}

// A DestinationReport is the result for one destination.
type DestinationReport struct {
	Destination string `json:"destination"`
	// Version is empty, and Settings nil, if the server was never reached.
	Version  string              `json:"version"`
	Settings *partition.Settings `json:"settings"`

	FilesDelivered int `json:"files_delivered"`
	// FilesAsIs is how many of those were sent unchanged.
	FilesAsIs    int `json:"files_as_is"`
	FilesSkipped int `json:"files_skipped"`
	FilesFailed  int `json:"files_failed"`
	// FilesUnfinished is how many were still to come when the run stopped.
	FilesUnfinished int64 `json:"files_unfinished"`

	Points        int64 `json:"points"`
	PointsDeleted int64 `json:"points_deleted"`
	// PointsCounted is how many distinct points the server was shown to have, those of skipped files too.
	PointsCounted int64 `json:"points_counted"`
	split.Work
	Queue QueueStats `json:"queue"`
	// Plan lists the uploads of a dry run.
	Plan []Upload `json:"plan,omitempty"`
}

// An Upload is one file sent to a server.
type Upload struct {
	Source    string   `json:"source"`
	Database  string   `json:"database,omitempty"`
	Partition *big.Int `json:"partition"`
	AsIs      bool     `json:"as_is"`
	Size      int64    `json:"size"`
	manifest.Extent
}

func (r *run) warn(e *fault.Error) { r.note(fault.Findings{Warnings: fault.List{e}}) }

func (r *run) note(found fault.Findings) {
	if r.Follow {
		for _, e := range found.Warnings {
			slog.Warn(e.Error(), "code", e.Code)
		}
		for _, e := range found.Problems {
			slog.Error(e.Error(), "code", e.Code)
		}
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// Every destination finds the same faults in a file.
	fresh := func(list fault.List) (kept fault.List) {
		for _, e := range list {
			if text := e.Error(); !r.noted[text] {
				r.noted[text], kept = true, append(kept, e)
			}
		}
		return kept
	}
	r.report.Add(fault.Findings{Problems: fresh(found.Problems), Warnings: fresh(found.Warnings)})
}

// account adds a delivery that has come to its end.
func (r *run) account(to *DestinationReport, s *server, d *delivery) {
	o := &d.outcome
	r.note(fault.Findings{Problems: d.problems, Warnings: o.warnings})
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case len(d.problems) > 0:
		to.FilesFailed++
		return
	case d.earlier:
		to.FilesSkipped++
	default:
		if to.FilesDelivered++; o.asIs {
			to.FilesAsIs++
		}
		slog.Info("delivered", "file", d.Path, "destination", to.Destination, "entry", d.Seq, "points", o.points, "uploads", len(d.sent))
	}
	to.Points += o.points
	to.PointsDeleted += o.pointsDeleted
	to.PointsCounted += o.pointsChecked
	to.Add(o.work)
	if scheme, err := s.settings.Scheme(); err == nil && r.DryRun {
		for _, u := range d.sent {
			u.Source, u.Partition, u.AsIs = string(d.Path), scheme.ID(u.MinTime), o.asIs
			to.Plan = append(to.Plan, u)
		}
	}
}

package load

import (
	"cmp"
	"log/slog"
	"math/big"
	"slices"
	"strings"

	"tsload/internal/cut"
	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/load/plan"
	"tsload/internal/partition"
	"tsload/internal/schema"
	"tsload/internal/shape"
	"tsload/internal/shard"
	"tsload/internal/tsfile"
	"tsload/internal/view"
)

// A Report is the result of a run.
type Report struct {
	DryRun bool `json:"dry_run"`
	// State is the folder of the journals.
	State string     `json:"state"`
	Shape shape.Spec `json:"shape,omitzero"`
	// Shard is nil without shards.
	Shard        *shard.Share         `json:"shard,omitempty"`
	Destinations []*DestinationReport `json:"destinations"`
	Memory       MemoryStats          `json:"memory"`
	Inputs       dataset.Summary      `json:"inputs,omitzero"`
	// NotCarried is what the server of --schema-from has besides the schema that is copied.
	NotCarried []schema.Omission `json:"not_carried,omitempty"`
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

	// PointsRead is the sum of the next three. Points is how many the server took in this run.
	PointsRead        int64 `json:"points_read"`
	PointsDeleted     int64 `json:"points_deleted"`
	PointsOverwritten int64 `json:"points_overwritten"`
	Points            int64 `json:"points"`
	// PointsConflicting is how many were overwritten with another value by an input that was named separately.
	PointsConflicting int64 `json:"points_conflicting"`
	// PointsCounted is how many points of the view the server was shown to have, those of skipped files too.
	PointsCounted int64 `json:"points_counted"`
	// PointsExtra is how many more it has in those series, at about those times.
	PointsExtra int64 `json:"points_extra"`
	// PointsExpired is how many were not counted, as a TTL of the server hides them.
	PointsExpired int64 `json:"points_expired"`
	// PointsMirrored is how many were deleted on the server, as a running source had deleted them.
	PointsMirrored int64 `json:"points_mirrored"`
	// Schema counts what was made apart from the uploads.
	Schema schema.Summary `json:"schema"`
	cut.Work
	Queue QueueStats `json:"queue"`
	// Plan lists the uploads of a dry run.
	Plan []Upload `json:"plan,omitempty"`
}

// An Upload is one file sent to a server.
type Upload struct {
	// Source is the last of the files that it comes from, and Sources is how many they are.
	Source    string   `json:"source"`
	Sources   int      `json:"sources"`
	Database  string   `json:"database,omitempty"`
	Partition *big.Int `json:"partition"`
	AsIs      bool     `json:"as_is"`
	Size      int64    `json:"size"`
	tsfile.Extent
}

func (r *run) warn(e *fault.Error) { r.note(fault.Findings{Warnings: fault.List{e}}) }

func (r *run) note(found fault.Findings) {
	if r.Follow {
		logFindings(found)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// Every destination finds the same faults in a file.
	fresh := func(list fault.List) (kept fault.List) {
		for _, e := range list {
			if !r.noted[e.Error()] {
				r.noted[e.Error()] = true
				kept = append(kept, e)
			}
		}
		return kept
	}
	r.report.Add(fault.Findings{Problems: fresh(found.Problems), Warnings: fresh(found.Warnings)})
}

func logFindings(found fault.Findings) {
	for _, e := range found.Warnings {
		slog.Warn(e.Error(), "code", e.Code)
	}
	for _, e := range found.Problems {
		slog.Error(e.Error(), "code", e.Code)
	}
}

// A recorder is the observer that fills in one destination's report.
type recorder struct {
	*run
	queue  *queue
	server *migration
	// The run's lock guards the rest.
	report *DestinationReport
	// conflicts has the figures of all that was counted, or else of all that was sent.
	conflicts view.Figures
	counts    countSummary
	warned    map[string]bool
}

func (r *run) newRecorder(m *migration) *recorder {
	rec := &recorder{run: r, queue: m.queue, server: m, report: &DestinationReport{Destination: m.queue.name}}
	r.recorders = append(r.recorders, rec)
	r.report.Destinations = append(r.report.Destinations, rec.report)
	return rec
}

// warn leaves out what it has said not long ago, since a running server's files are read again and again.
func (r *recorder) warn(e *fault.Error) {
	const remembered = 10_000
	text := e.Message + " " + e.Series + " " + e.File
	// Each batch of the log makes another file, of which the same is true.
	if e.Code == fault.Adapted {
		text = e.Message + " " + e.Series
	}
	r.mu.Lock()
	isRepeat := r.Follow && r.warned[text]
	if r.warned == nil || len(r.warned) == remembered {
		r.warned = map[string]bool{}
	}
	r.warned[text] = true
	r.mu.Unlock()
	if !isRepeat {
		r.run.warn(e)
	}
}

func (r *recorder) progress(bytes int64) { r.Progress(bytes) }

func (r *recorder) fileSettled(f *file) {
	r.cache.Forget(f.View.Input)
	found := fault.Findings{Problems: f.problems}
	if f.sent && len(f.problems) == 0 {
		found.Warnings = f.View.Warnings
		slog.Info("delivered", "file", f.Path, "destination", r.report.Destination, "entry", f.Seq, "points", f.View.Extent.Points, "units", f.Units)
	}
	r.note(found)

	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case len(f.problems) > 0:
		r.report.FilesFailed++
	case f.isSkipped():
		r.report.FilesSkipped++
	case f.asIs:
		r.report.FilesAsIs++
		r.report.FilesDelivered++
	default:
		r.report.FilesDelivered++
		r.report.PointsDeleted += f.View.PointsDeleted
	}
}

func (r *recorder) deliverySettled(d *delivery) {
	r.addCount(d)
	if len(d.arrived) == 0 {
		return
	}
	for _, warning := range d.Warnings {
		r.warn(warning)
	}
	if r.Follow && d.counted.figures.Conflicts > 0 {
		r.warn(d.counted.figures.ConflictWarning())
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	to := r.report
	to.PointsDeleted += d.Figures.Deleted
	to.PointsOverwritten += d.Figures.Overwritten
	to.PointsCounted += d.counted.Points
	to.PointsExtra += d.counted.Extra
	to.Add(d.Figures.Work)
	r.conflicts.Add(d.counted.figures)
	arrived := map[*plan.Unit]bool{}
	for _, u := range d.arrived {
		arrived[u] = true
	}
	for _, up := range d.loaded {
		if arrived[up.unit] {
			r.addUpload(up)
		}
	}
}

func (r *recorder) addUpload(up loadedUpload) {
	r.report.Points += up.extent.Points
	scheme, err := r.server.settings.Scheme()
	if err != nil || !r.DryRun {
		return
	}
	files := up.unit.Sent
	r.report.Plan = append(r.report.Plan, Upload{
		Source: string(files[len(files)-1].Path), Sources: len(files), Database: up.unit.TableDatabase(),
		Partition: scheme.ID(up.unit.ID.Partition.Start), AsIs: up.asIs, Size: up.size, Extent: up.extent,
	})
}

// finish comes after the queue has stopped.
func (r *recorder) finish() {
	to := r.report
	to.Queue = r.queue.stats()
	to.FilesUnfinished = to.Queue.LagEntries - to.Queue.LogLagEntries
	if r.queue.live != nil {
		f := r.queue.live.Figures()
		to.FilesDelivered += int(f.Done.Files)
		to.FilesFailed += int(f.Failed)
		to.PointsMirrored = f.Done.PointsMirrored
	}
	to.PointsRead = to.PointsDeleted + to.PointsOverwritten + to.Points
	to.PointsConflicting = r.conflicts.Conflicts
	to.Schema = r.server.made
	if r.server.settings.Precision != "" {
		to.Version, to.Settings = r.server.about.Version, &r.server.settings
	}
	r.finishCounts()
	if r.conflicts.Conflicts > 0 && !r.Follow {
		r.warn(r.conflicts.ConflictWarning())
	}
	slices.SortStableFunc(to.Plan, func(a, b Upload) int {
		return cmp.Or(strings.Compare(a.Database, b.Database), a.Partition.Cmp(b.Partition))
	})
}

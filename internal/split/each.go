package split

import (
	"cmp"
	"context"
	"iter"
	"log/slog"
	"slices"
	"sync"
	"time"

	"tsload/internal/cut"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/pipeline"
	"tsload/internal/salvage"
	"tsload/internal/sink/folder"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// splitEach splits every source by itself.
func (r *run) splitEach(ctx context.Context) error {
	if err := r.takeUpEarlier(ctx); err != nil {
		return err
	}
	err := r.eachJob(ctx, func(j *job, share float64) error { return r.splitOne(ctx, j, share) })
	// What is finished is kept, also after an interrupt or on a full disk.
	err = cmp.Or(err, r.publishStaged(), r.awaitPublishing())
	if err != nil || r.division == nil {
		return err
	}
	last := r.manifestOf(func(j *job) *manifest.Source { return cmp.Or(j.entry, j.replaces) })
	if err := r.finishShard(ctx, last); err != nil {
		return err
	}
	return cmp.Or(r.publish(folder.Change{After: last}), r.awaitPublishing())
}

func (r *run) takeUpEarlier(ctx context.Context) error {
	if r.division != nil {
		return r.matchByName(ctx)
	}
	if err := r.matchEarlier(ctx); err != nil {
		return err
	}
	r.keepEarlierInputs()
	return nil
}

func (r *run) splitOne(ctx context.Context, j *job, share float64) error {
	s := sourceSplit{run: r, job: j}
	defer func() { r.Progress(j.input.Size - s.reported) }()
	done, err := r.isDone(ctx, j)
	if err == nil && !done {
		err = s.stageOutputs(ctx, share)
	}
	if err != nil {
		return err
	}

	r.publishing.Lock()
	defer r.publishing.Unlock()
	if done {
		j.status = Skipped
		return nil
	}
	j.entry = s.entry
	j.staged = s.staged
	j.work = s.work
	j.Findings = s.findings()
	if r.publishIsDue() {
		return r.publishStaged()
	}
	return nil
}

// A sourceSplit is the work on one source, up to outputs that are whole and synced.
type sourceSplit struct {
	*run
	job    *job
	source *source.Source
	stage  *folder.Stage

	entry  *manifest.Source
	staged []*folder.Staged
	work   cut.Work
	// Warnings come from two goroutines, and are kept apart so that their order is fixed.
	indexWarnings, pageWarnings fault.Tally
	// pointsListed is how many the index has.
	pointsListed int64
	reported     int64 // bytes of progress
	// These are the times of the stages that only one worker can be in.
	opening, planning, committing time.Duration
}

func (s *sourceSplit) stageOutputs(ctx context.Context, share float64) (err error) {
	start := time.Now()
	s.source, err = source.Open(*s.job.input)
	if err != nil {
		return err
	}
	defer s.source.Close()
	if err := s.source.Parse(ctx); err != nil {
		return s.source.CheckUnchanged(err)
	}
	s.opening = time.Since(start)
	s.entry = s.job.newEntry(s.source.Salvaged)
	s.entry.Part = s.partOf(s.job)
	if s.division.Leads(s.job.file) {
		s.entry.PointsDeleted = s.source.PointsDeleted
	}
	s.pointsListed = s.source.PointsDeleted
	s.indexWarnings = fault.Tally{Keep: 5}
	s.pageWarnings = fault.Tally{Keep: 1}
	s.stage = s.folder.NewStage(folder.StageOptions{Version: s.source.Version, Scheme: s.cutting.Scheme, Share: share})
	if err := s.source.CheckUnchanged(s.fillStage(ctx)); err != nil {
		s.stage.Discard()
		return err
	}
	slog.Info("staged", "source", s.job.input.Path, "outputs", len(s.staged), "points", s.entry.Points)
	return nil
}

// fillStage hashes the source while it is cut.
func (s *sourceSplit) fillStage(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	var hashing sync.WaitGroup
	var hashErr error
	defer hashing.Wait()
	defer cancel()
	hashing.Go(func() { s.Pool.Do(func() { s.entry.Content, hashErr = s.source.Content(ctx) }) })

	within := timerange.All
	if s.entry.Part != nil {
		within = s.division.Share().Times(s.job.file.Database)
	}
	start := time.Now()
	if err := pipeline.Run(ctx, s.Pool, s.batches(within), s.cutting.Cut, s.commit); err != nil {
		return err
	}
	if err := s.source.Strays(s.indexWarnings.Add); err != nil {
		return err
	}
	slog.Debug("stages", "source", s.job.input.Path, "opening", s.opening, "cutting", time.Since(start), "planning", s.planning, "committing", s.committing)
	s.staged, err = s.stage.Seal(ctx, s.source.Metadata)
	if err != nil {
		return err
	}
	hashing.Wait()
	if hashErr != nil {
		return hashErr
	}

	for _, o := range s.staged {
		o.Path = manifest.OutputPath(s.job.name, o.Partition)
		s.entry.Outputs = append(s.entry.Outputs, o.Output)
		s.entry.Add(o.Extent)
	}
	if s.entry.Part != nil {
		s.entry.Part.PointsListed = s.pointsListed // they are accounted for when the manifests are joined
		return nil
	}
	if s.entry.Points+s.entry.PointsDeleted != s.pointsListed {
		return fault.Bug("%s has %d points, but its outputs %d and its deletions %d", s.job.input.Path, s.pointsListed, s.entry.Points, s.entry.PointsDeleted)
	}
	return nil
}

func (s *sourceSplit) batches(within timerange.Range) iter.Seq2[*walk.Batch, error] {
	return func(yield func(*walk.Batch, error) bool) {
		start := time.Now()
		for batch, err := range walk.BatchesWithin(s.devices, within, s.cutting.ExtraWeight) {
			s.planning += time.Since(start)
			if !yield(batch, err) {
				return
			}
			start = time.Now()
		}
	}
}

func (s *sourceSplit) devices(yield func(*walk.Device, error) bool) {
	for d, err := range s.source.DevicesWarning(s.indexWarnings.Add) {
		if err == nil {
			s.pointsListed += d.Extent().Points
		}
		if !yield(d, err) {
			return
		}
	}
}

func (s *sourceSplit) commit(done *cut.Result) error {
	defer done.Release()
	start := time.Now()
	defer func() { s.committing += time.Since(start) }()
	for i := range done.Chunks {
		chunk := &done.Chunks[i]
		if err := s.stage.Add(chunk); err != nil {
			return err
		}
		if s.stage.Partitions() > s.MaxPartitions {
			return s.cutting.TooManyPartitions(s.job.input.Path, chunk.Partition.Start)
		}
	}
	s.entry.PointsDeleted += done.PointsDeleted
	s.work.Add(done.Work)
	s.pageWarnings.Add(done.Warnings...)
	s.reported += done.SourceBytes
	s.Progress(done.SourceBytes)
	return nil
}

func (s *sourceSplit) findings() fault.Findings {
	found := s.sourceFindings(s.job, s.source.Salvaged, s.entry.Extent)
	found.Warnings = slices.Concat(found.Warnings, s.indexWarnings.Faults(), s.pageWarnings.Faults())
	return found
}

// sourceFindings are about a source as a whole. salvaged may be nil.
func (r *run) sourceFindings(j *job, salvaged *salvage.Report, extent tsfile.Extent) (found fault.Findings) {
	if salvaged != nil {
		found = salvaged.Findings(j.input.Path)
	}
	doubt := r.Settings.Precision.Doubt(j.input.Path, extent.MaxTime)
	if doubt != nil && r.inputs.Server.Precision == "" {
		found.Warnings = append(found.Warnings, doubt)
	}
	return found
}

// isStaged reports whether the job's outputs are written, and wait to be published.
func (j *job) isStaged() bool { return j.status == Unfinished && j.entry != nil }

// publishStaged publishes the jobs that have been staged since the last time. The caller holds the lock.
func (r *run) publishStaged() error {
	if err := r.awaitPublishing(); err != nil {
		return err
	}
	change := folder.Change{Leaving: slices.Clone(r.outdatedOutputs)}
	outdated := manifest.PathsOf(change.Leaving)
	var arriving []*job
	for _, j := range r.jobs {
		if !j.isStaged() {
			continue
		}
		var replaced []manifest.Output
		leaving := outdated
		if j.replaces != nil {
			replaced = j.replaces.Outputs
			leaving = manifest.PathsOf(replaced)
		}
		if err := r.folder.CheckRoom(j.staged, leaving); err != nil {
			j.fail(err)
			continue
		}
		arriving = append(arriving, j)
		change.Arriving = append(change.Arriving, j.staged...)
		change.Leaving = append(change.Leaving, replaced...)
	}
	// A folder is not made, nor an outdated one emptied, only to say that everything failed.
	stillOutdated := r.outdated && r.folder.Manifest == r.earlier
	// A shard with nothing new keeps its manifest until the end, too.
	if len(arriving) == 0 && (r.folder.Manifest == nil || stillOutdated || r.division != nil) {
		return nil
	}

	if len(change.Leaving) > 0 {
		change.Meanwhile = r.manifestOf(func(j *job) *manifest.Source {
			if j.isStaged() {
				return nil
			}
			return cmp.Or(j.entry, j.replaces)
		})
	}
	change.After = r.manifestOf(func(j *job) *manifest.Source { return cmp.Or(j.entry, j.replaces) })
	if err := r.publish(change); err != nil {
		return err
	}
	r.arriving = arriving
	return nil
}

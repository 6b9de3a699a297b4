package dataset

import (
	"context"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/pipeline"
	"tsload/internal/source"
)

// RecoverOptions are what a command adds to the user's Options.
type RecoverOptions struct {
	Pool *pipeline.Pool
	// SalvagesFiles says that the command can read an unsealed file for its whole chunks. One that no log
	// completes is then left to it.
	SalvagesFiles bool
	// Begin is told how many bytes of logs there are to read, and Progress of each stretch done. Both may be nil.
	Begin, Progress func(bytes int64)
}

// Recover puts in the place of each unflushed file what its server held for it, as the write-ahead log tells.
// A file of which nothing is left drops out. One that cannot be recovered stays, and fails when it is opened.
//
// It comes once, before replicas are compared. The caller must Close the dataset, even after an error. That
// error is ctx's, or is about the folder for temporary files.
func (d *Dataset) Recover(ctx context.Context, o RecoverOptions) error {
	r := &recoverer{Dataset: d, RecoverOptions: o, warnings: fault.Tally{Keep: warningsKept}, dropped: map[*File]bool{}}
	for _, node := range d.DataNodes() {
		if err := r.recoverNode(ctx, node); err != nil {
			return err
		}
	}
	r.warnOfExcluded()
	d.Warnings = append(d.Warnings, r.warnings.Faults()...)
	d.Files = slices.DeleteFunc(d.Files, func(f *File) bool { return r.dropped[f] })
	if len(d.Files)+len(d.Problems) == 0 && len(r.dropped) > 0 {
		d.Problems = append(d.Problems, fault.New(fault.NoInput, "", "the paths hold only unflushed files, and no row is taken from any").Advise("check the paths"))
	}
	return context.Cause(ctx)
}

// Close lets go of the files that Recover and Convert have made. None of them can be read afterwards.
func (d *Dataset) Close() {
	for _, release := range d.releases {
		release()
	}
	d.releases = nil
}

// A recoverer is one call of Recover.
type recoverer struct {
	*Dataset
	RecoverOptions
	warnings fault.Tally
	dropped  map[*File]bool
	failures int
}

func (r *recoverer) recoverNode(ctx context.Context, node *DataNode) error {
	unflushed, wasSearched := r.unflushedFilesOf(node)
	// Sealed files that are named one by one have nothing to do with the log.
	if len(unflushed) == 0 && !wasSearched {
		return nil
	}
	logs := openLogs(ctx, node)
	failuresBefore := r.failures
	var logged []*File
	for _, f := range unflushed {
		switch {
		case r.goesWithoutLog(f):
			r.leaveOut(ctx, f, logs)
		case logs.canRebuild(f):
			logged = append(logged, f)
		default:
			r.doWithoutMemtable(f, logs)
		}
	}
	if len(unflushed) == 0 && logs.unreadable != nil && !r.options.NoWAL {
		r.warnings.Add(fault.New(fault.NoLog, logs.unreadable.File, "cannot check whether the write-ahead log has rows that the files lack: %s", logs.unreadable.Message))
	}
	r.accountForAbsentFiles(ctx, logs)
	if err := r.rebuild(ctx, logged, logs); err != nil {
		return err
	}
	// A folder that was named by mistake must not be taken again when the split is verified.
	if r.failures == failuresBefore && !r.options.NoWAL {
		for _, dir := range node.namedLogs {
			r.recovered.Named = append(r.recovered.Named, source.ValidName(dir))
		}
	}
	return nil
}

// unflushedFilesOf also reports whether any folder of the DataNode was listed.
func (r *recoverer) unflushedFilesOf(node *DataNode) (unflushed []*File, wasSearched bool) {
	wasSearched = slices.ContainsFunc(node.Folders, func(f *DataFolder) bool { return f.onDisk && len(f.databases) > 0 })
	for _, f := range r.Files {
		if f.DataNode() != node || f.Split != nil {
			continue
		}
		wasSearched = wasSearched || r.wasFoundBySearch(f)
		if f.IsUnflushed() && !r.wasSalvaged(f) {
			unflushed = append(unflushed, f)
		}
	}
	return unflushed, wasSearched
}

func (r *recoverer) fail(f *File, why error) {
	f.Frozen = source.FrozenFailure(why)
	r.failures++
}

func (r *recoverer) drop(f *File) {
	r.dropped[f] = true
	r.Dropped = append(r.Dropped, f)
}

// doWithoutMemtable is for an unflushed file for which no log has rows.
func (r *recoverer) doWithoutMemtable(f *File, logs *nodeLogs) {
	why := logs.whyNoMemtable(f)
	damage := logs.damagedCheckpoint(f)
	switch {
	case r.SalvagesFiles && !f.isEmpty():
		why.Message += ", so a salvage may lack its latest rows"
		r.warnings.Add(why.Advise(""))
	case damage != nil && r.salvagesLogs():
		r.recordDamage(damage)
		r.warnings.Add(fault.New(fault.Salvaged, damage.File, "%s; the rows of %s are lost", damage.Message, f.PathInDataFolder()).At(damage.Offset))
		r.drop(f)
	case damage != nil:
		r.fail(f, damage)
	case logs.isLostWithItsMemtable(f):
		// The server would remove this file too, so there is no way to do better.
		r.warnings.Add(why)
		r.drop(f)
	default:
		r.fail(f, why)
	}
}

func (r *recoverer) salvagesLogs() bool {
	return r.options.Salvage || r.SalvagesFiles ||
		slices.ContainsFunc(r.options.Repeat, func(m *manifest.Manifest) bool { return len(m.Inputs.WAL.Salvaged) > 0 })
}

// recordDamage is for damage that the user has agreed to stop at.
func (r *recoverer) recordDamage(damage *fault.Error) {
	place := manifest.LogDamage{File: source.ValidName(realOrAbsolute(damage.File)), Offset: damage.Offset}
	if !slices.Contains(r.recovered.Salvaged, place) {
		r.recovered.Salvaged = append(r.recovered.Salvaged, place)
	}
}

// warnOfExcluded is needed because an empty file looks harmless.
func (r *recoverer) warnOfExcluded() {
	for _, f := range r.Excluded {
		if f.IsUnflushed() && !isServersOwn(f.Database) {
			r.warnings.Add(fault.New(fault.Excluded, f.Path, "the server had not flushed this file, so its rows in the write-ahead log are left out with it").
				Advise("to recover them, do not exclude it"))
		}
	}
}

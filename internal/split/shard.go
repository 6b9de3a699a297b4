package split

import (
	"context"
	"fmt"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/shard"
	"tsload/internal/shard/divide"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/view"
)

// divide does nothing without shards.
func (r *run) divide(ctx context.Context) (err error) {
	if r.Shard.IsZero() {
		return nil
	}
	if r.Salvage {
		return fault.New(fault.BadUsage, "", "--shard does not go with --salvage, since no index tells what is left of a damaged file").
			Advise("salvage the damaged files in a run without shards, and give the shards --exclude with their names")
	}
	o := divide.Options{Shard: r.Shard, Settings: r.Settings, Shape: r.Shape, Grouping: divide.ByFile(r.Shape), Pool: r.Pool}
	o.Terms = fmt.Sprintf("merge=%t compression=%s", r.Merge, r.report.Compression)
	if r.Merge {
		o.Grouping = divide.AsMerged(r.data, r.Shape)
	}
	r.division, err = divide.Divide(ctx, r.data, o)
	if err != nil {
		r.report.Problems = r.data.Problems
	}
	r.report.Shard = r.division.Share()
	return err
}

// keepShare leaves a shard only the jobs that it takes. All get their names and places first, so that those are the same in every shard.
func (r *run) keepShare() {
	if r.division == nil {
		return
	}
	nameNew(r.jobs, map[string]bool{})
	for i, j := range r.inOrder {
		j.order = i + 1
		j.input.Part = r.division.Part(j.file)
		j.isOutsider = !r.division.Takes(j.file)
		if j.isOutsider && j.file.Conversion != nil {
			r.otherRows = append(r.otherRows, &manifest.Source{
				Name: j.name, Path: source.ValidName(j.input.Real), Content: source.Content{Size: j.input.Size}, Conversion: j.file.Conversion,
			})
		}
	}
	isOutsider := func(j *job) bool { return j.isOutsider }
	r.withOutsiders = r.inOrder
	r.inOrder = slices.DeleteFunc(slices.Clone(r.inOrder), isOutsider)
	r.jobs = slices.DeleteFunc(r.jobs, isOutsider)
}

// checkFingerprint fails if the folder is of other files or settings, by the word of this shard's last run or of one that has ended.
// With those, its outputs would have the names of other shards' outputs. Whoever reads the folder compares all shards.
func (r *run) checkFingerprint() error {
	if r.division == nil {
		return nil
	}
	earlier := r.folder.Manifest
	others, _ := manifest.ShardsIn(r.Out)
	for _, other := range others {
		if earlier == nil && !manifest.IsAtWork(r.Out, other) {
			earlier, _ = manifest.ReadOwn(r.Out, other)
		}
	}
	own := r.division.Share().Fingerprint
	if earlier == nil || earlier.Shard.Fingerprint == own {
		return nil
	}
	return fault.New(fault.Exists, r.report.Out, "the folder holds the outputs of shard %v, which %s than this run", earlier.Shard.Shard, earlier.Shard.Fingerprint.Contrast(own)).
		Advise("give every shard the same files and flags, or name another folder with --out; shards do not replace such outputs, even with --force")
}

// matchByName is matchEarlier for a shard, whose folder has only this dataset.
func (r *run) matchByName(ctx context.Context) error {
	entries := map[string]*manifest.Source{}
	for _, e := range r.current().Sources {
		entries[e.Name] = e
	}
	return r.eachJob(ctx, func(j *job, _ float64) (err error) {
		j.replaces = entries[j.name]
		if j.replaces != nil {
			j.content, err = source.ContentOf(ctx, *j.input)
		}
		return err
	})
}

// partOf returns nil for a source that is all this run's.
func (r *run) partOf(j *job) *manifest.Part {
	if r.division.Role(j.file) == divide.Inside {
		return nil
	}
	return &manifest.Part{Leads: r.division.Leads(j.file)}
}

// describeShard returns nil without shards.
func (r *run) describeShard() *manifest.Shard {
	if r.division == nil {
		return nil
	}
	return &manifest.Shard{Share: *r.division.Share(), OtherRows: r.otherRows}
}

// finishShard has the manifest say that the run has come to its end, and how. m has all the outputs, and may be that of a run without shards.
func (r *run) finishShard(ctx context.Context, m *manifest.Manifest) error {
	if r.division == nil {
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := r.division.CheckUnchanged(); err != nil {
		return err
	}
	problems := slices.Clone(r.report.Problems)
	for _, j := range r.jobs {
		problems = append(problems, j.Problems...)
	}
	m.Shard.Complete = true
	if len(problems) > 0 {
		first := *problems[0]
		m.Shard.Problem = source.ValidName(first.Advise("").Error())
	}
	return nil
}

// unitsOfShare returns those of the units that are this run's.
func (m *merge) unitsOfShare(units []view.Unit) []view.Unit {
	return slices.DeleteFunc(slices.Clone(units), func(u view.Unit) bool {
		return !m.division.Share().Has(shard.Unit{Partition: u.Partition, Database: u.Space.Database})
	})
}

// checkNoneIsMissed fails if a file that the shard does not take has data in its share. The shares go by the databases that all files name,
// and a merge by those of the files that are selected.
func (m *merge) checkNoneIsMissed() error {
	if m.division == nil {
		return nil
	}
	for _, u := range m.unitsOfShare(view.Units(m.files)) {
		i := slices.IndexFunc(u.Files, func(f *view.File) bool { return m.jobOf[f].isOutsider })
		if i >= 0 {
			return fault.New(fault.BadUsage, u.Files[i].Input.Path, "shards cannot tell which database this file's devices belong to, as only files that do not count name it").
				Advise("give every shard --exclude with those files, or merge without shards")
		}
	}
	return nil
}

// A part is some consecutive units of a scope.
type part struct {
	scope *view.Scope
	units []view.Unit
}

// partsFor returns what to merge for the units that are missing. How a unit is encoded depends on the others in its scope.
// So a shard goes by the scopes of all units, as one run into a new folder does.
func (m *merge) partsFor(missing []view.Unit) (parts []part) {
	if m.division == nil {
		for _, scope := range view.Scopes(missing, mergeScopeSize) {
			parts = append(parts, part{scope, scope.Units})
		}
		return parts
	}
	for _, scope := range view.Scopes(view.Units(m.files), mergeScopeSize) {
		first, end := 0, 0
		for i, u := range scope.Units {
			if len(missing) == 0 || u.Space != missing[0].Space || u.Partition != missing[0].Partition {
				continue
			}
			if end == 0 {
				first = i
			}
			end, missing = i+1, missing[1:]
		}
		if end > 0 {
			parts = append(parts, part{scope, scope.Units[first:end]})
		}
	}
	return parts
}

func (p part) times() timerange.Range {
	return p.units[0].Partition.Union(p.units[len(p.units)-1].Partition)
}

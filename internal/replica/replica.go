// Package replica compares the copies that several DataNodes have of a region, so that a view has each once.
//
// Replicas flush and compact by themselves, so their files differ even where their points do not. They are
// compared one partition of one region at a time. Where they hold the same view, one counts. Where they
// differ, only the user can say which is right, and until then nothing counts of that partition of the database.
package replica

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/pipeline"
	"tsload/internal/salvage"
	"tsload/internal/source"
)

// Options say how to compare.
type Options struct {
	Pool *pipeline.Pool
	// Salvage, if not nil, has damaged files compared by what can be recovered of them.
	Salvage *salvage.Options
	// Takes, if not nil, tells the files that a shard reads. Replicas that have none of them are left to other shards to
	// compare. Of those, the one counts that would win if they differed.
	Takes func(*dataset.File) bool
	// AsOneRun has those compared too where that decides which one counts.
	AsOneRun bool
	// Begin is told how many bytes there are to compare, and Progress of each stretch done. Both may be nil.
	Begin, Progress func(bytes int64)
}

// Choose decides which replicas count, and adds to the dataset's findings. It comes before the dataset's
// View and Summary, and only once. The error is that of ctx.
func Choose(ctx context.Context, data *dataset.Dataset, o Options) error {
	c := newChooser(data, o)
	return c.chooseAll(ctx, c.judge)
}

type chooser struct {
	Options
	data  *dataset.Dataset
	cache *source.Cache
}

func newChooser(data *dataset.Dataset, o Options) *chooser {
	if o.Begin == nil {
		o.Begin = func(int64) {}
	}
	if o.Progress == nil {
		o.Progress = func(int64) {}
	}
	return &chooser{Options: o, data: data, cache: source.NewCache(o.Pool.Memory() / 8)}
}

// A verdict is what becomes of one partition of one region.
type verdict struct {
	// winner is the replica that counts, or nil.
	winner *dataset.Replica
	// difference is nil unless replicas were found to differ.
	difference *difference
	// preference is nil unless a difference was settled.
	preference *manifest.Preference
	// assumed says that another shard compares them.
	assumed bool
}

func (c *chooser) chooseAll(ctx context.Context, judge func(context.Context, *dataset.Replicated) verdict) error {
	all := c.data.Replicated()
	sizes := make([]int64, len(all))
	verdicts := make([]verdict, len(all))
	for i, r := range all {
		slices.SortFunc(r.Replicas, compareReplicas)
		verdicts[i] = c.assume(r)
		if verdicts[i].assumed {
			continue
		}
		for _, replica := range r.Replicas {
			sizes[i] += dataset.Size(replica.Files)
		}
		c.Begin(sizes[i])
	}
	err := c.Pool.EachFile(ctx, len(all), func(i int) int64 { return sizes[i] }, func(i int, _ float64) {
		if !verdicts[i].assumed {
			verdicts[i] = judge(ctx, all[i])
		}
		c.Progress(sizes[i])
	})
	if err != nil {
		return err
	}
	c.apply(all, verdicts)
	stackClusters(c.data)
	return nil
}

// assume returns no verdict for replicas that this run must compare.
func (c *chooser) assume(r *dataset.Replicated) verdict {
	isTaken := func(replica *dataset.Replica) bool { return slices.ContainsFunc(replica.Files, c.Takes) }
	if c.Takes == nil || slices.ContainsFunc(r.Replicas, isTaken) {
		return verdict{}
	}
	winner := c.preferred(r)[0]
	differedBefore := slices.ContainsFunc(c.data.Preferred(), func(p manifest.Preference) bool { return p.RegionPartition == r.RegionPartition })
	if differedBefore || c.AsOneRun && winner != r.Replicas[0] {
		return verdict{}
	}
	return verdict{winner: winner, assumed: true}
}

// compareReplicas puts first the one to use if all are the same: that with the fewest files to merge. It
// goes by the files and not by the paths, so that a later command takes the same one.
func compareReplicas(a, b *dataset.Replica) int {
	byName := func(a, b *dataset.File) int { return strings.Compare(filepath.Base(a.Path), filepath.Base(b.Path)) }
	return cmp.Or(
		cmp.Compare(len(a.Files), len(b.Files)),
		cmp.Compare(dataset.Size(a.Files), dataset.Size(b.Files)),
		slices.CompareFunc(a.Files, b.Files, byName),
		strings.Compare(a.Node.Folders[0].Path, b.Node.Folders[0].Path))
}

// judge compares even where a folder is preferred, so that the user hears what that has overruled.
func (c *chooser) judge(ctx context.Context, r *dataset.Replicated) verdict {
	found := c.compareAll(ctx, r.Replicas)
	if found == nil {
		return verdict{winner: r.Replicas[0]}
	}
	winner := c.settle(ctx, r)
	if winner == nil {
		return verdict{difference: found}
	}
	// A file that cannot be read fails when its turn comes.
	key, _ := c.keyOf(ctx, winner)
	preference := &manifest.Preference{RegionPartition: r.RegionPartition, Folder: source.ValidName(winner.Node.Folders[0].Path), Key: key}
	return verdict{winner: winner, difference: found, preference: preference}
}

// settle returns the replica that wins a difference, or nil.
func (c *chooser) settle(ctx context.Context, r *dataset.Replicated) *dataset.Replica {
	preferred := c.preferred(r)
	if len(preferred) < len(r.Replicas) && c.compareAll(ctx, preferred) == nil {
		return preferred[0]
	}
	for _, earlier := range c.data.Preferred() {
		if earlier.RegionPartition != r.RegionPartition {
			continue
		}
		for _, replica := range r.Replicas {
			key, _ := c.keyOf(ctx, replica)
			if key == earlier.Key {
				return replica
			}
		}
	}
	return nil
}

// preferred narrows the replicas by each folder of --prefer in turn, since one may hold several of them, or none.
func (c *chooser) preferred(r *dataset.Replicated) []*dataset.Replica {
	left := r.Replicas
	narrow := func(keep func(*dataset.Replica) bool) {
		if slices.ContainsFunc(left, keep) {
			left = slices.DeleteFunc(slices.Clone(left), func(replica *dataset.Replica) bool { return !keep(replica) })
		}
	}
	for _, dir := range c.data.Prefer() {
		narrow(func(replica *dataset.Replica) bool { return replica.IsIn(dir, r.RegionPartition) })
		// A data folder stands for itself, and not for the snapshots in it.
		narrow(func(replica *dataset.Replica) bool {
			return slices.ContainsFunc(replica.Node.Folders, func(f *dataset.DataFolder) bool { return f.Path == dir })
		})
	}
	return left
}

// differencesShown is how many are told of one by one.
const differencesShown = 20

// apply gives each file its standing.
func (c *chooser) apply(all []*dataset.Replicated, verdicts []verdict) {
	type unit struct {
		database  string
		partition int64
	}
	heldBack := map[unit]bool{}
	summary := &c.data.Compared
	problems, warnings := fault.Tally{Keep: differencesShown}, fault.Tally{Keep: differencesShown}
	for i, r := range all {
		v := verdicts[i]
		switch {
		case v.assumed:
		case v.winner == nil:
			heldBack[unit{r.Database, r.Partition}] = true
			summary.Different++
			if v.difference != nil {
				problems.Add(v.difference.refusal(r))
			}
		case v.preference != nil:
			summary.Preferred = append(summary.Preferred, *v.preference)
			warnings.Add(v.difference.overruled(r, v.winner))
		default:
			summary.Same++
		}
		setAsideOthers(r, v.winner)
	}
	for _, f := range c.data.Files {
		switch {
		case f.Origin != nil && heldBack[unit{f.Database, f.Origin.Partition}]:
			f.Standing = dataset.HeldBack
			summary.FilesHeldBack++
		case f.Standing == dataset.SetAside:
			summary.FilesSetAside++
		}
	}
	c.data.Problems = append(c.data.Problems, problems.Faults()...)
	c.data.Warnings = append(c.data.Warnings, warnings.Faults()...)
}

// setAsideOthers is for a winner that may be nil.
func setAsideOthers(r *dataset.Replicated, winner *dataset.Replica) {
	var others []*dataset.File
	for _, replica := range r.Replicas {
		if replica != winner {
			others = append(others, replica.Files...)
		}
	}
	for _, f := range others {
		f.Standing = dataset.SetAside
	}
	if winner == nil {
		return
	}
	for _, f := range winner.Files {
		f.Displaces = others
	}
}

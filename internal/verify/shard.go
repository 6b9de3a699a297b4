package verify

import (
	"context"
	"slices"

	"tsload/internal/dataset"
	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/plainmerge"
	"tsload/internal/shape"
	"tsload/internal/shard"
	"tsload/internal/shard/divide"
	"tsload/internal/timerange"
)

// A shard of verify checks one of three things:
//
//   - With View, the share that a load gives it.
//   - Of a folder that as many shards have written, what the shard of its number has written, and that against its sources.
//   - Of any other paths, the files that it would lead in a plain split.

// A Divider divides a dataset as a load of it does. The shape may be nil.
type Divider func(context.Context, *dataset.Dataset, *shape.Shape) (*divide.Division, error)

// hasOwnOutputs reports whether the shard is to check what the split's shard of its number has written.
func (v *verifier) hasOwnOutputs(paths []string) (bool, error) {
	if v.Shard.IsZero() || v.View {
		return false, nil
	}
	var written []shard.Shard
	var err error
	if len(paths) == 1 {
		written, err = manifest.ShardsIn(paths[0])
	}
	has := slices.ContainsFunc(written, func(s shard.Shard) bool { return s.Count == v.Shard.Count })
	if err == nil && !has && len(v.Sources) > 0 {
		err = fault.New(fault.BadUsage, "", "with --source, --shard %v takes one folder that was split by %d shards", v.Shard, v.Shard.Count).
			Advise("give the number of shards that the split had, or leave out --shard")
	}
	return has, err
}

// dividePaths is for a shard that has no outputs of its own.
func (v *verifier) dividePaths(ctx context.Context, data *dataset.Dataset) error {
	s, err := v.shapeOfFlags(data)
	switch {
	case err != nil:
		return err
	case v.View:
		v.report.Division, err = v.Divide(ctx, data, s)
	default:
		o := divide.Options{Shard: v.Shard, Settings: v.settingsOf(data), Shape: s, Grouping: divide.ByFile(s), Pool: v.Pool}
		v.report.Division, err = divide.Divide(ctx, data, o)
	}
	if err != nil {
		v.report.Problems = data.Problems
	}
	v.report.Shard = v.report.Division.Share()
	return err
}

func (v *verifier) settingsOf(data *dataset.Dataset) partition.Settings {
	settings := data.ServerSettings().Over(partition.Default)
	if len(data.Splits) > 0 && data.Splits[0].Manifest != nil {
		settings = data.Splits[0].Manifest.Settings
	}
	if v.Partition != nil {
		settings = v.Partition(settings)
	}
	return settings
}

// divideSources divides them as the split did, if one shard's outputs are checked. It fails if they are not that split's.
func (v *verifier) divideSources(ctx context.Context, data *dataset.Dataset) error {
	if v.report.Shard == nil {
		return nil
	}
	split := v.report.Dataset.Splits[0]
	m := split.Manifest
	s, err := shape.New(m.Shape, m.Settings.Precision)
	if err != nil {
		return err
	}
	s = s.To(m.Settings.Precision)
	o := divide.Options{Shard: v.Shard, Settings: m.Settings, Shape: s, Grouping: divide.ByFile(s), Pool: v.Pool}
	if m.Merge != nil {
		o.Grouping = divide.AsMerged(data, s)
	}
	v.ofSources, err = divide.Divide(ctx, data, o)
	if err != nil {
		v.report.Problems = append(v.report.Problems, data.Problems...)
		return err
	}
	if v.ofSources.Share().Fingerprint.Dataset != m.Shard.Fingerprint.Dataset {
		return fault.New(fault.Different, split.Path, "shard %v saw other files or deletions than these sources, or in another order", v.Shard).
			Advise("name every source with --source, as in the split; once all shards have finished, verify without --shard tells which differs")
	}
	return nil
}

// narrow has a comparison of a plain split go by only the times that the shard has of its source.
func (c *comparison) narrow(times timerange.Range) {
	c.times = times
	c.sources[0].within = &times
}

// narrowMerge has a merge compared in only the shard's units. The other sources still tell what type each series ended with.
// all is every source, in the order of overwrites.
func (v *verifier) narrowMerge(c *comparison, all []*dataset.File) {
	share := v.ofSources.Share()
	c.times = share.Span()
	treeDatabase := dataset.TreeDatabases(all)
	c.timesOf = func(name plainmerge.Name) timerange.Range {
		if name.Table {
			return share.Times(name.Database)
		}
		return share.Times(treeDatabase(name.ID.String()))
	}
	own := map[string]*file{}
	for _, f := range c.sources {
		f.within = &c.times
		own[f.Path] = f
	}
	for _, in := range all {
		f := own[in.Path]
		if f == nil {
			f = &file{Input: &in.Input, rank: &in.Rank, tableDatabase: dataset.TableDatabase("", in.Database)}
			f.IndexOnly = true
		}
		c.withOutsiders = append(c.withOutsiders, f)
	}
}

package split

import (
	"context"
	"maps"
	"slices"

	"tsload/internal/manifest"
	"tsload/internal/sink/folder"
	"tsload/internal/view"
)

// publishSoFar gives the staged units their places, in a manifest that says that the merge is not complete.
func (m *merge) publishSoFar() error {
	if len(m.staged) == 0 {
		return nil
	}
	return m.publishUnits(func(string) bool { return true }, func(*manifest.Manifest) error { return nil })
}

// publishAll also removes the units that the view no longer has.
func (m *merge) publishAll(ctx context.Context, units []view.Unit) error {
	wanted := map[string]bool{}
	for _, u := range units {
		wanted[m.describe(u).OutputPath(0)] = true
	}
	return m.publishUnits(func(path string) bool { return wanted[path] }, func(last *manifest.Manifest) error {
		last.Merge.Complete = true
		return m.finishShard(ctx, last)
	})
}

// publishUnits lets finish have the last word on the new manifest.
func (m *merge) publishUnits(isWanted func(path string) bool, finish func(*manifest.Manifest) error) error {
	change := folder.Change{Leaving: slices.Clone(m.outdatedOutputs)}
	staying := maps.Clone(m.published)
	for path, u := range m.published {
		_, replaced := m.staged[path]
		if replaced || !isWanted(path) {
			change.Leaving = append(change.Leaving, u.Outputs...)
			delete(staying, path)
		}
	}
	if len(change.Leaving) > 0 {
		change.Meanwhile = m.manifestWith(staying)
	}
	for _, path := range slices.Sorted(maps.Keys(m.staged)) {
		change.Arriving = append(change.Arriving, m.staged[path].outputs...)
		staying[path] = m.staged[path].Unit
	}
	change.After = m.manifestWith(staying)
	if err := finish(change.After); err != nil {
		return err
	}

	if err := m.folder.CheckRoom(change.Arriving, manifest.PathsOf(change.Leaving)); err != nil {
		return err
	}
	if err := m.publish(change); err != nil {
		return err
	}
	m.published = staying
	clear(m.staged)
	return nil
}

func (m *merge) manifestWith(units map[string]*manifest.Unit) *manifest.Manifest {
	listed := m.manifestOf(func(j *job) *manifest.Source { return j.entry })
	listed.Merge = &manifest.Merge{Salvage: m.Salvage, Units: slices.AppendSeq([]*manifest.Unit{}, maps.Values(units))}
	manifest.SortUnits(listed.Merge.Units)
	return listed
}

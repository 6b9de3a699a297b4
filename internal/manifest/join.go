package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tsload/internal/tsfile"
)

// join makes one manifest of those of all shards, and takes them apart to do so.
func join(shards []*Manifest) (*Manifest, error) {
	joined := *shards[0]
	joined.Shard, joined.Sources, joined.Inputs.Preferred = nil, nil, nil
	joined.Shards = len(shards)
	if joined.Merge != nil {
		joined.Merge = &Merge{Complete: true, Units: []*Unit{}}
	}
	parts := map[string][]*Source{}
	for _, m := range shards {
		if m.Settings != joined.Settings || !m.IsSameAs(joined.Reshaping) || (m.Merge == nil) != (joined.Merge == nil) {
			return nil, fmt.Errorf("shard %v has other settings than the first", m.Shard.Shard)
		}
		if err := m.adoptDataFolders(joined.Inputs.DataFolders); err != nil {
			return nil, err
		}
		for _, s := range m.Sources {
			parts[s.Name] = append(parts[s.Name], s)
		}
		if m.Merge != nil {
			joined.Merge.Units = append(joined.Merge.Units, m.Merge.Units...)
		}
		joined.Inputs.addPreferences(m.Inputs.Preferred)
	}
	for name, entries := range parts {
		whole, err := joinSource(entries)
		if err != nil {
			return nil, fmt.Errorf("of %q, %w", name, err)
		}
		joined.Sources = append(joined.Sources, whole)
	}
	slices.SortFunc(joined.Sources, func(a, b *Source) int { return strings.Compare(a.Name, b.Name) })
	SortUnits(joined.Units())
	return &joined, joined.checkOutputs()
}

// adoptDataFolders gives a shard's data folders the paths that another shard had for them, which may have mounted them elsewhere.
// Both have listed them in the same order.
func (m *Manifest) adoptDataFolders(others []DataFolder) error {
	if len(m.Inputs.DataFolders) != len(others) {
		return fmt.Errorf("shard %v has other data folders than the first", m.Shard.Shard)
	}
	paths := map[string]string{}
	for i, own := range m.Inputs.DataFolders {
		paths[own.Path] = others[i].Path
	}
	for _, s := range m.Sources {
		s.DataFolder = cmp.Or(paths[s.DataFolder], s.DataFolder)
	}
	return nil
}

// addPreferences leaves out those of the partitions that it has.
func (in *Inputs) addPreferences(more []Preference) {
	known := map[RegionPartition]bool{}
	for _, p := range in.Preferred {
		known[p.RegionPartition] = true
	}
	for _, p := range more {
		if !known[p.RegionPartition] {
			in.Preferred = append(in.Preferred, p)
		}
	}
}

// joinSource takes the entries in the order of their shards. It accounts for every point, which no shard could by itself.
func joinSource(entries []*Source) (*Source, error) {
	leading := slices.DeleteFunc(slices.Clone(entries), func(s *Source) bool { return s.Part != nil && !s.Part.Leads })
	if len(leading) != 1 {
		return nil, errors.New("not exactly one has the checksum")
	}
	whole := *leading[0]
	whole.Part, whole.Outputs, whole.Extent, whole.PointsDeleted = nil, []Output{}, tsfile.Extent{}, 0
	for _, s := range entries {
		whole.Outputs = append(whole.Outputs, s.Outputs...)
		whole.Add(s.Extent)
		whole.PointsDeleted += s.PointsDeleted
	}
	part := leading[0].Part
	if part != nil && whole.Points+whole.PointsDeleted != part.PointsListed {
		return nil, fmt.Errorf("the outputs have %d points and the deletions %d, but the source %d", whole.Points, whole.PointsDeleted, part.PointsListed)
	}
	return &whole, nil
}

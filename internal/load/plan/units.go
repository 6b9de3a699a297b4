package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/journal"
	"tsload/internal/manifest"
	"tsload/internal/view"
)

// unitsOf returns the units that the offered files have data in, or had before they were replaced.
func (b *batch) unitsOf(offered []*File) ([]*Unit, error) {
	var viewed []*view.File
	for _, f := range offered {
		viewed = append(viewed, f.View)
		for _, key := range f.Replaces {
			b.replaced[key] = true
		}
	}
	units := map[journal.Unit]*Unit{}
	wait := func(id journal.Unit, f *File) {
		if !id.IsIn(b.Share) {
			return
		}
		if units[id] == nil {
			units[id] = &Unit{ID: id, space: view.Space{Table: id.Model == manifest.TableModel, Database: id.Database}}
		}
		units[id].Waiting = append(units[id].Waiting, f)
		f.Units++
	}
	for _, u := range view.Units(viewed) {
		for _, f := range u.Files {
			wait(idOf(u), b.files[f.Order])
		}
	}
	if err := b.adoptInherited(offered, units); err != nil {
		return nil, err
	}

	before := b.Cursor.UnitsWith(b.replaced)
	for _, f := range offered {
		for _, key := range f.Replaces {
			for _, id := range before[key] {
				if units[id] == nil || !slices.Contains(units[id].Waiting, f) {
					wait(id, f)
				}
			}
		}
	}
	return slices.SortedFunc(maps.Values(units), func(a, b *Unit) int {
		return cmp.Or(strings.Compare(a.ID.Database, b.ID.Database), strings.Compare(a.ID.Model, b.ID.Model), cmp.Compare(a.ID.Partition.Start, b.ID.Partition.Start))
	}), nil
}

func idOf(u view.Unit) journal.Unit {
	return journal.Unit{Model: u.Space.Model(), Database: u.Space.Database, Partition: u.Partition}
}

// adoptInherited takes over what a journal of version 1 said of the files, now that their units are known.
func (b *batch) adoptInherited(offered []*File, units map[journal.Unit]*Unit) error {
	var adoptions []journal.Adoption
	for id, u := range units {
		adoption := journal.Adoption{Unit: id}
		for _, f := range u.Waiting {
			if b.Cursor.Inherits(f.Entry, id) {
				adoption.Keys = append(adoption.Keys, f.key)
			}
		}
		if len(adoption.Keys) > 0 {
			adoptions = append(adoptions, adoption)
		}
	}
	entries := make([]*journal.Entry, len(offered))
	for i, f := range offered {
		entries[i] = f.Entry
	}
	return b.Cursor.Adopt(entries, adoptions)
}

// planAll returns the units anew, each with what it must be sent.
func (b *batch) planAll(ctx context.Context, units []*Unit) ([]*Unit, error) {
	for {
		leftOut := b.leftOut
		planned := make([]*Unit, len(units))
		for i, u := range units {
			planned[i] = &Unit{ID: u.ID, Waiting: u.Waiting, space: u.space}
			if err := b.planUnit(ctx, planned[i]); err != nil {
				return nil, err
			}
		}
		if b.leftOut == leftOut {
			return planned, b.warnOfLaterFiles(planned)
		}
	}
}

// planUnit may find that files which were delivered earlier are gone, and the plan is then void.
func (b *batch) planUnit(ctx context.Context, u *Unit) error {
	layers := b.Cursor.Layers(u.ID)
	u.all = b.filesOf(u, layers)
	u.Sent = u.all[b.inPlace(u.all, layers):]
	for _, f := range u.Sent {
		if !f.surveyed {
			if err := b.admitEarlier(ctx, f); err != nil {
				return err
			}
		}
	}
	// The same content can have been delivered into another database than it has now.
	u.Sent = slices.DeleteFunc(slices.Clone(u.Sent), func(f *File) bool { return !f.View.Touches(u.space, u.ID.Partition) })
	// A service does not go back to what it delivered earlier, which may have been removed on either side.
	u.counted = u.all
	if b.Follow {
		u.counted = u.Sent
	}
	return nil
}

// filesOf returns the files that make up a unit, in the order of overwrites.
func (b *batch) filesOf(u *Unit, layers []journal.Layer) (files []*File) {
	for _, f := range u.Waiting {
		if !f.bad && f.View.Touches(u.space, u.ID.Partition) {
			files = append(files, f)
		}
	}
	if b.Follow {
		for _, layer := range layers {
			f := b.earlier[layer.Key]
			if f != nil && !f.bad && !b.replaced[layer.Key] {
				files = append(files, f)
			}
		}
	}
	slices.SortFunc(files, func(a, b *File) int { return cmp.Compare(a.View.Order, b.View.Order) })
	return files
}

// inPlace returns how many of a unit's files, from the first, need not be sent. The view of the rest,
// sent on top of the layers that the server has, then gives it the view of them all.
//
// A file is in place if the server has it whole, above all files before it. So a new last file is sent
// alone, and a change further back sends everything from there on. What else lies above a file matters too:
//
//   - An old content of a replaced file, or an interrupted sending, hides points that must show again.
//   - A file that is not in this dataset was loaded later on purpose, and may have been removed since. It
//     stays on top of a file that was delivered before it. A file that is new under its name goes on top of it.
func (b *batch) inPlace(files []*File, layers []journal.Layer) int {
	// Of two files with one key, the later hides the earlier altogether.
	last := map[journal.Key]int{}
	for i, f := range files {
		last[f.key] = i
	}
	heights := map[journal.Key]int{}
	topStale, topForeign := -1, -1
	for height, layer := range layers {
		_, isOwn := last[layer.Key]
		switch {
		case isOwn && !layer.Partial:
			heights[layer.Key] = height
		case isOwn:
		case b.isStale(layer):
			topStale = height
		default:
			topForeign = height
		}
	}

	inPlace, below := 0, topStale
	for i, f := range files {
		if last[f.key] != i {
			continue
		}
		height, isWhole := heights[f.key]
		if !isWhole || height < below || height < topForeign && !f.WasDelivered {
			break
		}
		inPlace, below = i+1, height
	}
	return inPlace
}

// isStale reports whether a layer that is not one of the unit's files should not be there. What a bad
// file has left stays, as the best there is until the file is mended.
func (b *batch) isStale(layer journal.Layer) bool {
	return (layer.Partial || b.replaced[layer.Key]) && !b.bad[layer.Key]
}

// warnOfLaterFiles speaks up when a file is sent over one that came after it and cannot be sent again.
func (b *batch) warnOfLaterFiles(units []*Unit) error {
	for _, u := range units {
		if len(u.Sent) == 0 || b.warned[u.Sent[0]] {
			continue
		}
		first, sent := u.Sent[0], map[journal.Key]bool{}
		for _, f := range u.all {
			sent[f.key] = true
		}
		for _, layer := range b.Cursor.Layers(u.ID) {
			later := b.earlier[layer.Key]
			if later == nil || sent[layer.Key] || later.Arrival <= first.Arrival || later.CompareArrival(first.Entry) <= 0 {
				continue
			}
			b.warned[first] = true
			warning := fault.New(fault.Overwritten, string(first.Path), "it is sent after %s, which came later and is not among the files now, so it wins wherever the two overlap", later.Path).
				Advise("if they can overlap, load both together")
			if err := b.emit(Step{Warning: warning}); err != nil {
				return err
			}
			break
		}
	}
	return nil
}

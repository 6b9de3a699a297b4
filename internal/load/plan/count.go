package plan

import (
	"cmp"
	"context"
	"slices"

	"tsload/internal/readback"
	"tsload/internal/timerange"
	"tsload/internal/view"
)

// Counts returns how many points the view has in some of the delivery's units.
// Unless those were just sent whole, it works that out from the files, and then also returns the figures
// of all their files together. It can be called from any goroutine.
func (d *Delivery) Counts(ctx context.Context, units []*Unit) (*readback.Counts, view.Figures, error) {
	counts, figures := d.counts, d.Figures
	var err error
	if counts == nil || len(units) < len(d.Units) {
		counts = readback.NewCounts(units[0].TableDatabase())
		figures, err = d.countFiles(ctx, units, nil, counts)
	}
	if err != nil {
		return nil, figures, err
	}
	counts.Recount = func(ctx context.Context, times timerange.Range, to *readback.Counts) error {
		_, err := d.countFiles(ctx, units, &times, to)
		return err
	}
	return counts, figures, nil
}

func (d *Delivery) countFiles(ctx context.Context, units []*Unit, within *timerange.Range, counts *readback.Counts) (view.Figures, error) {
	var viewed []view.Unit
	for _, u := range units {
		if len(u.counted) > 0 && (within == nil || within.Overlaps(u.ID.Partition)) {
			viewed = append(viewed, u.viewOf(u.counted))
		}
	}
	slices.SortFunc(viewed, func(a, b view.Unit) int { return cmp.Compare(a.Partition.Start, b.Partition.Start) })
	var figures view.Figures
	for _, scope := range view.Scopes(viewed, scopeSize) {
		reader, err := d.view.Open(ctx, scope, view.ReadOptions{OnlyCount: true, Within: within, Selection: units[0].selection})
		if err != nil {
			return figures, err
		}
		counts.AddSchemas(reader.Metadata.Schemas)
		err = reader.ReadAll(ctx, counts)
		reader.Close()
		if err != nil {
			return figures, err
		}
		figures.Add(reader.Figures)
	}
	return figures, nil
}

package split

import (
	"cmp"
	"context"
	"io"
	"iter"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/pipeline"
	"tsload/internal/source"
	"tsload/internal/tsfile"
)

// A Parcel is a TsFile in memory, with devices of one model and times of one partition.
type Parcel struct {
	Slot  partition.Slot
	Table bool
	// Last says that no later parcel has more of this partition and model. If it could not be told in
	// time, it comes in a parcel of its own with no data.
	Last bool
	Data io.ReaderAt
	Size int64
	manifest.Extent
}

// ParcelOptions say how to cut a source for loading.
type ParcelOptions struct {
	Settings      partition.Settings
	MaxPartitions int
	// Limit is about how many bytes one call of Next may make.
	Limit  int64
	Target Target
	Pool   *pipeline.Pool
}

// A Parceler splits a source into memory, a limited amount at a time, and so needs no scratch disk.
// The parcels of a partition come in the order in which they must be loaded.
type Parceler struct {
	// Work and Warnings grow with each call of Next. A page is counted in each pass that cuts it.
	Work     Work
	Warnings fault.Tally

	recipe recipe
	limit  int64
	pool   *pipeline.Pool
	models map[bool]*survey
	passes []pass
	slots  map[partition.Slot]bool

	// The pass in hand.
	nextBatch func() (*tsfile.Batch, error, bool)
	stop      func()
	waiting   *tsfile.Batch
	unclosed  map[partition.Slot]bool
}

// NewParceler reads the source's index and plans the work.
func NewParceler(src *source.Source, o ParcelOptions) (*Parceler, error) {
	scheme, err := o.Settings.Scheme()
	if err != nil {
		return nil, fault.New(fault.BadUsage, "", "%v", err)
	}
	p := &Parceler{
		Warnings: fault.Tally{Keep: 1}, limit: o.Limit, pool: o.Pool, slots: map[partition.Slot]bool{},
		recipe: recipe{source: src, settings: o.Settings, scheme: scheme, maxPartitions: o.MaxPartitions, target: &o.Target},
	}
	if p.models, err = p.recipe.surveyModels(); err != nil {
		return nil, err
	}
	for _, table := range []bool{false, true} {
		if s := p.models[table]; s.extent.Points+s.extent.Rows > 0 {
			passes, err := p.recipe.planPasses(table, s, o.Limit)
			if err != nil {
				return nil, err
			}
			p.passes = append(p.passes, passes...)
		}
	}
	return p, nil
}

// Whole describes the source as one parcel, without Data, if its index shows no need to change it.
func (p *Parceler) Whole() (Parcel, bool) {
	src, table := p.recipe.source, p.models[true].bytes > 0
	s, slot := p.models[table], p.recipe.scheme.Of(p.models[table].extent.MinTime)
	// A server takes any file that has a schema for a table file.
	unchanged := len(src.Schemas) == 0
	if table {
		_, changes := p.recipe.target.Adapt(src.Metadata)
		unchanged = len(changes) == 0
	}
	unchanged = unchanged && !s.suspect && p.models[!table].bytes == 0 && src.DeletionRecords() == 0 &&
		len(p.passes) > 0 && slot.Holds(s.extent.MinTime, s.extent.MaxTime)
	return Parcel{Slot: slot, Table: table, Last: true, Size: src.Size, Extent: s.extent}, unchanged
}

// Points returns the source's number of points, before deletions.
func (p *Parceler) Points() int64 {
	return p.models[false].extent.Points + p.models[true].extent.Points
}

// Close ends the work early. It does not close the source.
func (p *Parceler) Close() {
	if p.stop != nil {
		p.stop()
	}
	p.nextBatch, p.stop, p.waiting = nil, nil, nil
}

// Next returns the next parcels, or none at the end.
func (p *Parceler) Next(ctx context.Context) (parcels []Parcel, err error) {
	for len(parcels) == 0 && len(p.passes) > 0 && err == nil {
		parcels, err = p.step(ctx)
	}
	return parcels, err
}

func (p *Parceler) step(ctx context.Context) ([]Parcel, error) {
	table := p.passes[0].table
	if p.nextBatch == nil {
		p.recipe.window, p.unclosed = p.passes[0].window, map[partition.Slot]bool{}
		p.nextBatch, p.stop = iter.Pull2(p.recipe.batches(func(yield func(*tsfile.Device, error) bool) {
			for d, err := range p.recipe.source.Devices() {
				if (err != nil || d.Table == table) && !yield(d, err) {
					return
				}
			}
		}))
	}
	open := map[partition.Slot]*layers{}
	err := pipeline.Run(ctx, p.pool, p.stepBatches, p.recipe.cut, func(b *cutBatch) error {
		defer cutBatches.Put(b)
		p.Work.Add(b.work)
		p.Warnings.Add(b.warnings...)
		for i := range b.chunks {
			if err := p.add(open, &b.chunks[i]); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	last := p.waiting == nil
	var parcels []Parcel
	for slot, l := range open {
		for i, o := range l.files {
			if err := o.writer.Seal(p.metadata(table, o.tables), func(func([]byte, error) bool) {}); err != nil {
				return nil, err
			}
			data := o.rope
			parcels = append(parcels, Parcel{Slot: slot, Table: table, Last: last && i == len(l.files)-1, Data: &data, Size: data.size, Extent: o.Extent})
		}
		p.unclosed[slot] = true
	}
	if last {
		for slot := range p.unclosed {
			if open[slot] == nil {
				parcels = append(parcels, Parcel{Slot: slot, Table: table, Last: true})
			}
		}
		p.Close()
		p.passes = p.passes[1:]
	}
	slices.SortStableFunc(parcels, func(a, b Parcel) int { return cmp.Compare(a.Slot.First, b.Slot.First) })
	return parcels, nil
}

// stepBatches yields batches up to the limit, and leaves the next one waiting. It goes by estimates,
// so that where a step ends does not depend on the workers, and never parts a time chunk's columns.
func (p *Parceler) stepBatches(yield func(*tsfile.Batch, error) bool) {
	for size := int64(0); ; {
		b := p.waiting
		if p.waiting = nil; b == nil {
			var err error
			var more bool
			if b, err, more = p.nextBatch(); !more {
				return
			} else if err != nil {
				yield(nil, err)
				return
			}
		}
		if size >= p.limit && !b.Pieces[0].Continues {
			p.waiting = b
			return
		}
		if size += p.recipe.sizeInWindow(b); !yield(b, nil) {
			return
		}
	}
}

// sizeInWindow estimates the output of a batch, taking points as evenly spread.
func (r *recipe) sizeInWindow(b *tsfile.Batch) int64 {
	var size float64
	add := func(s *tsfile.Span, rows tsfile.Statistics) {
		if rows.Count > 0 {
			share := partition.Width(max(rows.Start, r.window.First), min(rows.End, r.window.Last)) / partition.Width(rows.Start, rows.End)
			size += share*float64(s.Size()) + float64(r.cutCost(rows))/2
		}
	}
	for i := range b.Pieces {
		p := &b.Pieces[i]
		if !p.Continues {
			add(&p.Time, p.Time.Stats)
		}
		for k := range p.Columns {
			if s := &p.Columns[k]; p.Time.Chunk != nil {
				add(s, p.Time.Stats)
			} else {
				add(s, s.Stats)
			}
		}
	}
	return int64(size)
}

func (p *Parceler) add(open map[partition.Slot]*layers, c *routedChunk) error {
	l := open[c.slot]
	if l == nil {
		if p.slots[c.slot] = true; len(p.slots) > p.recipe.maxPartitions {
			return p.recipe.tooManyPartitions(c.slot.First)
		}
		l = &layers{version: p.recipe.source.Version, latest: map[string]placement{}}
		open[c.slot] = l
	}
	return l.add(c)
}

// metadata gives a parcel the schemas of its own tables only, and a tree parcel none.
func (p *Parceler) metadata(table bool, tables map[string]bool) tsfile.Metadata {
	src := p.recipe.source
	m := src.Metadata
	m.Schemas = slices.DeleteFunc(slices.Clone(m.Schemas), func(s tsfile.TableSchema) bool { return !table || !tables[s.Name] })
	m, changes := p.recipe.target.Adapt(m)
	for _, change := range changes {
		p.Warnings.Add(fault.New(fault.Adapted, src.Path, "%s", change))
	}
	return m
}

// Package plainmerge works out, point by point, what some files hold together. It is the second opinion
// with which verify judges a merged folder or a server, so it shares no code with package view.
//
// A Merge divides time into windows, and lists the devices of one window after another. Each device has a
// part in some of the files, and a Cursor goes through one series of those parts in time order.
package plainmerge

import (
	"context"
	"slices"
	"sync/atomic"

	"tsload/internal/fault"
	"tsload/internal/source"
	"tsload/internal/timerange"
	"tsload/internal/walk"
)

// A File is one input. One that cannot be read is left out from then on, and the others go on, so the
// caller must ask each for its Failure in the end.
type File struct {
	// Input, if it is IndexOnly, has a say in the schema and no data.
	Input source.Input
	// TableDatabase is where its tables belong.
	TableDatabase string
	// Rank, if it is that of a data directory, has the file's series cast to their last type among all such files.
	Rank source.Rank
	// Note, if not nil, is told of each of its devices when the merge is made.
	Note func(Name)

	times timerange.Range
	// memory is what it takes while it is open, and indexSize what all its devices would take.
	memory, indexSize int64
	failure           atomic.Pointer[fault.Error]
}

// Fail leaves the file out from here on. The first cause is kept.
func (f *File) Fail(cause error) { f.failure.CompareAndSwap(nil, fault.Of(cause)) }

// Failure returns why the file was left out, or nil.
func (f *File) Failure() *fault.Error { return f.failure.Load() }

// A Merge is files in the order of overwrites.
type Merge struct {
	// TimesOf, if not nil, narrows each device to those times.
	TimesOf func(Name) timerange.Range

	files []*File
	cache *source.Cache
	past  *pastSchema
}

// New reads the index of each file for its times. The cache bounds the open files and their memory.
func New(ctx context.Context, files []*File, cache *source.Cache) *Merge {
	m := &Merge{files: files, cache: cache, past: newPastSchema()}
	for _, f := range files {
		f.times = timerange.None
		src := m.open(ctx, f)
		if src == nil {
			continue
		}
		f.memory = src.MemoryInUse()
		schema := m.past.begin(f)
		for position := 0; position < src.DeviceCount() && ctx.Err() == nil; position++ {
			d := f.deviceAt(src, position)
			if d == nil {
				continue
			}
			if !f.Input.IndexOnly {
				f.times = f.times.Union(d.Extent().Times())
				f.indexSize += d.IndexMemory()
			}
			if f.Note != nil {
				f.Note(nameOf(f, d))
			}
			schema.add(d)
		}
		schema.end()
		if err := m.past.types.Err(); err != nil {
			f.Fail(err)
		}
		cache.Put(src)
	}
	return m
}

// open returns nil if the file has failed.
func (m *Merge) open(ctx context.Context, f *File) *source.Source {
	if f.Failure() != nil || ctx.Err() != nil {
		return nil
	}
	src, err := m.cache.Get(ctx, f.Input)
	if err != nil {
		f.Fail(err)
		return nil
	}
	return src
}

// deviceAt returns nil if the file has failed, or if deletions leave nothing of the device. What a server leaves
// of a tree device with no values is nothing.
func (f *File) deviceAt(src *source.Source, position int) *walk.Device {
	if f.Failure() != nil {
		return nil
	}
	d, err := src.DeviceAt(position)
	if err != nil {
		f.Fail(err)
		return nil
	}
	isLeftOver := f.Rank.InDataDirectory() && !d.Table && !slices.ContainsFunc(d.LiveColumns(), hasPoints)
	if d.IsErased() || isLeftOver {
		return nil
	}
	return d
}

func (m *Merge) close(f *File, src *source.Source) {
	if err := src.CheckUnchanged(nil); err != nil {
		f.Fail(err)
	}
	m.cache.Put(src)
}

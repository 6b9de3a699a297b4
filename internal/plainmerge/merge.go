// Package plainmerge works out, point by point, what some files hold together. It is the second opinion
// with which verify judges a merged folder or a server, so it shares no code with package view.
//
// A Merge divides time into windows, and lists the devices of one window after another. Each device has a
// part in some of the files, and a Cursor goes through one series of those parts in time order.
package plainmerge

import (
	"context"
	"iter"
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

	times   timerange.Range
	failure atomic.Pointer[fault.Error]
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
		schema := m.past.begin(f)
		for d := range f.devices(src) {
			if !f.Input.IndexOnly {
				f.times = f.times.Union(d.Extent().Times())
			}
			if f.Note != nil {
				f.Note(nameOf(f, d))
			}
			schema.add(d)
		}
		schema.end()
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

// devices yields those of which deletions leave anything. What a server leaves of a tree device with no values is nothing.
func (f *File) devices(src *source.Source) iter.Seq[*walk.Device] {
	return func(yield func(*walk.Device) bool) {
		for d, err := range src.Devices() {
			if err != nil {
				f.Fail(err)
				return
			}
			isLeftOver := f.Rank.InDataDirectory() && !d.Table && !slices.ContainsFunc(d.LiveColumns(), hasPoints)
			if !d.IsErased() && !isLeftOver && !yield(d) {
				return
			}
		}
	}
}

// A Window is a range of time, with the devices that have data in it.
type Window struct {
	Devices []*Device
	// Size is that of the files that end in it, for showing progress.
	Size int64
}

// Windows yields some times in order, until ctx ends. A window's devices can be read until the next.
func (m *Merge) Windows(ctx context.Context, within timerange.Range) iter.Seq[Window] {
	return func(yield func(Window) bool) {
		for _, times := range divide(m.files, within) {
			if !m.visit(ctx, times, yield) {
				return
			}
		}
	}
}

func (m *Merge) visit(ctx context.Context, times timerange.Range, yield func(Window) bool) bool {
	var size int64
	list := deviceList{times: times, timesOf: m.TimesOf, past: m.past, byName: map[Name]*Device{}}
	for _, f := range m.files {
		if !f.times.Overlaps(times) {
			continue
		}
		src := m.open(ctx, f)
		if src == nil {
			continue
		}
		defer m.close(f, src)
		for d := range f.devices(src) {
			list.add(f, d)
		}
		if times.Contains(f.times.End) {
			size += f.Input.Size
		}
	}
	return ctx.Err() == nil && yield(Window{Devices: list.devices, Size: size})
}

func (m *Merge) close(f *File, src *source.Source) {
	if err := src.CheckUnchanged(nil); err != nil {
		f.Fail(err)
	}
	m.cache.Put(src)
}

// filesPerWindow is the fewest files that end in any window but the last.
const filesPerWindow = 64

// divide cuts the times into windows, so that files which follow one another are not all in memory at
// once. A file that crosses a cut is read on both sides. So a cut is made only where no more files cross
// it than have ended since the last, and all windows together have at most twice as many files as there are.
func divide(files []*File, rest timerange.Range) (windows []timerange.Range) {
	var starts, ends []int64
	for _, f := range files {
		times := f.times.Intersect(rest)
		if !times.IsEmpty() {
			starts = append(starts, times.Start)
			ends = append(ends, times.End)
		}
	}
	slices.Sort(starts)
	slices.Sort(ends)
	endedEarlier := 0
	for started, cut := range starts {
		ended, _ := slices.BinarySearch(ends, cut)
		crossing := started - ended
		if ended-endedEarlier >= max(filesPerWindow, crossing) {
			windows = append(windows, timerange.Of(rest.Start, cut-1))
			rest.Start = cut
			endedEarlier = ended
		}
	}
	return append(windows, rest)
}

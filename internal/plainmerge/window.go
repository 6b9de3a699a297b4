package plainmerge

import (
	"cmp"
	"context"
	"hash/maphash"
	"iter"
	"slices"

	"tsload/internal/memory"
	"tsload/internal/source"
	"tsload/internal/spill"
	"tsload/internal/timerange"
)

// A Window is a range of time, with devices that have data in it. Where those are very many, several windows have the same times.
type Window struct {
	Devices []*Device
	// Size is its share of the files that end in it, for showing progress.
	Size int64
}

// placesPerWindow is about how many devices a window has at most, counting each once for each of its files.
const placesPerWindow = 1 << 14

// Windows yields some times in order, until ctx ends. A window's devices can be read until the next.
func (m *Merge) Windows(ctx context.Context, within timerange.Range) iter.Seq[Window] {
	return func(yield func(Window) bool) {
		windows := divide(m.files, within)
		for i, files := range filesOf(windows, m.files) {
			if !m.visit(ctx, windows[i], files, yield) {
				return
			}
		}
	}
}

// filesOf returns for each window the files that have data in it.
func filesOf(windows []timerange.Range, files []*File) [][]*File {
	each := make([][]*File, len(windows))
	for _, f := range files {
		i, _ := slices.BinarySearchFunc(windows, f.times.Start, func(w timerange.Range, start int64) int { return cmp.Compare(w.End, start) })
		for ; i < len(windows) && windows[i].Overlaps(f.times); i++ {
			each[i] = append(each[i], f)
		}
	}
	return each
}

// An openFile is one of a window's.
type openFile struct {
	*File
	source *source.Source
}

func (m *Merge) visit(ctx context.Context, times timerange.Range, files []*File, yield func(Window) bool) bool {
	if !fitTogether(files, times) {
		return true
	}
	var open []openFile
	var size int64
	for _, f := range files {
		src := m.open(ctx, f)
		if src == nil {
			continue
		}
		defer m.close(f, src)
		open = append(open, openFile{f, src})
		if times.Contains(f.times.End) {
			size += f.Input.Size
		}
	}
	all := listPlaces(ctx, open)
	for rest := all; len(rest) > 0 && ctx.Err() == nil; {
		n := min(len(rest), placesPerWindow)
		for n < len(rest) && rest[n].device == rest[n-1].device {
			n++
		}
		list := deviceList{times: times, timesOf: m.TimesOf, past: m.past, byName: map[Name]*Device{}}
		for _, p := range rest[:n] {
			f := open[p.file]
			d := f.deviceAt(f.source, int(p.position))
			if d != nil {
				list.add(f.File, d, int(p.position))
			}
		}
		share := int64(float64(size) * float64(n) / float64(len(all)))
		if !yield(Window{Devices: list.devices, Size: share}) {
			return false
		}
		rest = rest[n:]
	}
	return ctx.Err() == nil
}

// fitTogether fails the first of the files if they cannot all be open.
func fitTogether(files []*File, times timerange.Range) bool {
	var needed int64
	for _, f := range files {
		needed += f.memory
	}
	if len(files) <= 1 || memory.Allows(needed) {
		return true
	}
	files[0].Fail(memory.Refusal(needed, "", "reading %s takes %d files that list very many devices", times.Describe(), len(files)))
	return false
}

// A listedPlace is a device of an open file. Devices are numbered as they first come.
type listedPlace struct{ device, file, position int32 }

// listPlaces returns them device by device, and then in the order of the files.
func listPlaces(ctx context.Context, files []openFile) (places []listedPlace) {
	// Two names with one hash would only share a window.
	numbers := spill.NewMap[int32](memory.Available()/8, "the names of all devices")
	for i, f := range files {
		places = slices.Grow(places, f.source.DeviceCount())
		for position := 0; position < f.source.DeviceCount() && ctx.Err() == nil; position++ {
			id := f.source.DeviceIDAt(position)
			key := maphash.Comparable(nameSeed, nameOfID(f.File, id, f.source.IsTable(id)))
			number, known := numbers.Get(key)
			if !known {
				number = int32(numbers.Len())
				numbers.Put(key, number)
			}
			places = append(places, listedPlace{number, int32(i), int32(position)})
		}
		if err := numbers.Err(); err != nil {
			f.Fail(err)
			return nil
		}
	}
	slices.SortFunc(places, func(a, b listedPlace) int {
		return cmp.Or(cmp.Compare(a.device, b.device), cmp.Compare(a.file, b.file))
	})
	return places
}

const (
	// filesPerWindow is the fewest files that end in any window but the last. After manyFiles, a window no longer grows
	// only to save readings of a long index.
	filesPerWindow, manyFiles = 64, 4096
	// openingCost is the size of an index that takes as long to read as a small file takes to open and compare.
	openingCost = 2 << 10
)

// An edge is the first or the last time of a file, with what it costs to read the file's index.
type edge struct{ time, cost int64 }

// divide cuts the times into windows, so that files which follow one another are not all in memory at
// once. A file that crosses a cut is read on both sides. So a cut is made only where the files that cross it are
// no more, and cost no more, than those that have ended since the last. All windows together then cost at most twice as much as the files.
func divide(files []*File, rest timerange.Range) (windows []timerange.Range) {
	var starts, ends []edge
	for _, f := range files {
		times := f.times.Intersect(rest)
		if !times.IsEmpty() {
			starts = append(starts, edge{times.Start, openingCost + f.indexSize})
			ends = append(ends, edge{times.End, openingCost + f.indexSize})
		}
	}
	byTime := func(a, b edge) int { return cmp.Compare(a.time, b.time) }
	slices.SortFunc(starts, byTime)
	slices.SortFunc(ends, byTime)
	var crossing, ended tally
	for _, start := range starts {
		for ends[0].time < start.time {
			crossing = tally{crossing.files - 1, crossing.cost - ends[0].cost}
			ended = tally{ended.files + 1, ended.cost + ends[0].cost}
			ends = ends[1:]
		}
		isWorthIt := ended.cost >= crossing.cost || ended.files >= manyFiles
		if ended.files >= max(filesPerWindow, crossing.files) && isWorthIt {
			windows = append(windows, timerange.Of(rest.Start, start.time-1))
			rest.Start = start.time
			ended = tally{}
		}
		crossing = tally{crossing.files + 1, crossing.cost + start.cost}
	}
	return append(windows, rest)
}

type tally struct {
	files int
	cost  int64
}

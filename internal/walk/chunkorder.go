package walk

import (
	"cmp"
	"slices"
	"sort"

	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// A chunkOrder has the chunks of a series by their first time, so that those of some times are found without a look at the rest.
type chunkOrder struct {
	device *Device
	series *tsfile.Series
	// withNulls has a column's chunk go by the times of its rows, and not of its values.
	withNulls bool
	// ordinals leaves out the chunks that have no times. reach has for each the latest time of it or one before it.
	ordinals []int32
	reach    []int64
}

// orderOf keeps the last result, since one series is often read a little at a time.
func (d *Device) orderOf(s *tsfile.Series, withNulls bool) *chunkOrder {
	o := d.lastOrder.Load()
	if o != nil && o.series == s && o.withNulls == withNulls {
		return o
	}
	o = &chunkOrder{device: d, series: s, withNulls: withNulls}
	o.ordinals = make([]int32, 0, len(o.timed().Chunks))
	for ordinal := range int32(len(o.timed().Chunks)) {
		if !o.timesOf(ordinal).IsEmpty() {
			o.ordinals = append(o.ordinals, ordinal)
		}
	}
	slices.SortFunc(o.ordinals, func(a, b int32) int { return cmp.Compare(o.timesOf(a).Start, o.timesOf(b).Start) })
	o.reach = make([]int64, len(o.ordinals))
	reach := timerange.All.Start
	for i, ordinal := range o.ordinals {
		reach = max(reach, o.timesOf(ordinal).End)
		o.reach[i] = reach
	}
	d.lastOrder.Store(o)
	return o
}

// timed returns the series that has the times.
func (o *chunkOrder) timed() *tsfile.Series {
	if o.series.Role == tsfile.ValueColumn {
		return &o.device.Series[0]
	}
	return o.series
}

func (o *chunkOrder) timesOf(ordinal int32) timerange.Range {
	if o.withNulls || o.series.Role != tsfile.ValueColumn {
		return o.timed().Chunks[ordinal].Stats.Times()
	}
	chunk := o.series.ChunkFor(int(ordinal))
	if chunk == nil {
		return timerange.None
	}
	return chunk.Stats.Times()
}

// segment returns a chunk, after its time chunk if it has one.
func (o *chunkOrder) segment(ordinal int32) tsfile.Segment {
	timed := o.timed()
	segment := tsfile.Segment{o.device.Whole(timed, &timed.Chunks[ordinal])}
	if o.series != timed {
		segment = append(segment, o.device.Whole(o.series, o.series.ChunkFor(int(ordinal))))
	}
	return segment
}

// around returns ordinals among which are those of all chunks that overlap some times.
func (o *chunkOrder) around(times timerange.Range) []int32 {
	from, _ := slices.BinarySearch(o.reach, times.Start)
	rest := o.ordinals[from:]
	return rest[:sort.Search(len(rest), func(i int) bool { return o.timesOf(rest[i]).Start > times.End })]
}

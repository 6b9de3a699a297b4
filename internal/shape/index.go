package shape

import (
	"slices"

	"tsload/internal/tsfile"
)

// seriesOf returns a device's part of the new index, which is empty if nothing is left of it.
func (f *file) seriesOf(d *newDevice, l *layout) (series []tsfile.Series) {
	if f.stored.IsIndexOnly() {
		return f.sketchedSeries(l)
	}
	if l.joins {
		return joinedSeries(d, l)
	}
	stretches := d.stretches
	for i, t := range l.timelines {
		n := 0
		for n < len(stretches) && stretches[n].timeline == i {
			n++
		}
		series = append(series, f.timelineSeries(t, stretches[:n])...)
		stretches = stretches[n:]
	}
	return series
}

// timelineSeries puts the chunks of the stretches in place of the stored ones that they come from.
func (f *file) timelineSeries(t *timeline, stretches []*stretch) []tsfile.Series {
	series := t.storedSeries()
	if !f.mayChange(t) {
		return series
	}
	for i := range series {
		series[i].Chunks = nil
	}
	for ordinal := range t.lead().Chunks {
		segment := t.segment(ordinal)
		if f.fateOf(t, segment) == kept {
			for i, span := range segment {
				appendChunk(series, i, span.Chunk)
			}
		}
		for ; len(stretches) > 0 && stretches[0].ordinal == ordinal; stretches = stretches[1:] {
			for i := range series {
				appendChunk(series, i, &stretches[0].chunks[i])
			}
		}
	}
	if t.time == nil {
		return restated(series)
	}
	left := series[:1]
	for i, c := range t.columns {
		if hasPoints(series[i+1].Chunks) || !hasPoints(c.Chunks) {
			left = append(left, series[i+1])
		}
	}
	left = restated(left)
	if len(left) == 1 && !t.keepsRowsAlone() {
		return nil
	}
	return left
}

// mayChange is false if every segment of the timeline is sure to be kept.
func (f *file) mayChange(t *timeline) bool {
	return f.Selects() || f.scale.changes() || t.dropsEmptyRows || f.stored.Deletions.Len() > 0
}

// storedSeries returns the timeline's series under their new names, in the order of a segment.
func (t *timeline) storedSeries() []tsfile.Series {
	series := make([]tsfile.Series, 0, 1+len(t.columns))
	if t.time != nil {
		series = append(series, *t.time)
	}
	for _, c := range t.columns {
		series = append(series, *c.Series)
		series[len(series)-1].Name = c.newName
	}
	return series
}

// appendChunk adds a chunk, unless it is nil, to series i of a timeline. A column's goes with the last time chunk.
func appendChunk(series []tsfile.Series, i int, c *tsfile.Chunk) {
	if c == nil {
		return
	}
	chunk := *c
	chunk.Ordinal = len(series[0].Chunks)
	if i > 0 {
		chunk.Ordinal--
	}
	series[i].Chunks = append(series[i].Chunks, chunk)
}

// restated returns those of the series that have chunks, with the statistics of those.
func restated(series []tsfile.Series) []tsfile.Series {
	series = slices.DeleteFunc(series, func(s tsfile.Series) bool { return len(s.Chunks) == 0 })
	for i := range series {
		series[i].Restate()
	}
	return series
}

func joinedSeries(d *newDevice, l *layout) []tsfile.Series {
	series := []tsfile.Series{{Type: tsfile.Vector, Role: tsfile.TimeColumn, Offset: l.timelines[0].lead().Offset}}
	for _, t := range l.timelines {
		series = append(series, tsfile.Series{Name: t.nameAt(0), Type: t.lead().Type, Role: tsfile.ValueColumn, Offset: t.lead().Offset})
	}
	for _, s := range d.stretches {
		for i := range series {
			appendChunk(series, i, &s.chunks[i])
		}
	}
	return restated(slices.DeleteFunc(series, func(s tsfile.Series) bool { return !hasPoints(s.Chunks) }))
}

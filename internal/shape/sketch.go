package shape

import (
	"errors"
	"slices"

	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A file that has not been scanned is only sketched: it gets the series that it would have, and chunks that have just
// a count and times. Those cover what the shape would leave of the stored chunks, and may have more.

// ErrNeedsPages says that the statistics of such a file do not tell whether anything is left of a series.
var ErrNeedsPages = errors.New("the index does not tell what the shape leaves of the file")

// sketchedSeries is seriesOf for a file that has not been scanned.
func (f *file) sketchedSeries(l *layout) (series []tsfile.Series) {
	for _, t := range l.timelines {
		stored := t.storedSeries()
		for i := range stored {
			origin := t.lead()
			if t.time != nil && i > 0 {
				origin = t.columns[i-1].Series
			}
			stored[i].Chunks = f.sketchedChunks(t.device, origin)
		}
		series = append(series, stored...)
	}
	if !l.joins {
		return series
	}
	times := tsfile.Series{Type: tsfile.Vector, Role: tsfile.TimeColumn, Offset: series[0].Offset}
	for i := range series {
		series[i].Role = tsfile.ValueColumn
		times.Chunks = append(times.Chunks, series[i].Chunks...)
	}
	return append([]tsfile.Series{times}, series...)
}

func (f *file) sketchedChunks(d *walk.Device, s *tsfile.Series) (chunks []tsfile.Chunk) {
	for _, c := range s.Chunks {
		switch {
		case c.Stats.Count == 0:
		case d.Deleted(s, &c).Covers(c.Stats.Times()):
			continue
		default:
			times := f.Covering(c.Stats.Times())
			c.Stats.Start, c.Stats.End = times.Start, times.End
		}
		chunks = append(chunks, c)
	}
	return chunks
}

// sketch is describe for a file that has not been scanned.
func (f *file) sketch(j deviceJob) (*described, error) {
	d := &described{deviceJob: j, series: f.sketchedSeries(j.layout)}
	for _, t := range j.layout.timelines {
		if !t.isSureToStay() {
			return nil, ErrNeedsPages
		}
		d.isRough = d.isRough || j.layout.joins || f.mayRemake(t)
	}
	return d, f.checkVersion(j.newDevice, j.layout, d.series)
}

// isSureToStay goes by the first and the last time of each chunk, which are those of points.
func (t *timeline) isSureToStay() bool {
	stays := func(s *tsfile.Series) bool {
		return !hasPoints(s.Chunks) || slices.ContainsFunc(s.Chunks, func(c tsfile.Chunk) bool {
			deleted := t.device.Deleted(s, &c)
			return c.Stats.Count > 0 && (!deleted.Contains(c.Stats.Start) || !deleted.Contains(c.Stats.End))
		})
	}
	return stays(t.lead()) && !slices.ContainsFunc(t.columns, func(c column) bool { return !stays(c.Series) })
}

// mayRemake is false if each chunk of the timeline is sure to be kept or dropped whole.
func (f *file) mayRemake(t *timeline) bool {
	isCut := func(c tsfile.Chunk) bool {
		return f.Times.Overlaps(c.Stats.Times()) && !f.Times.Covers(c.Stats.Times())
	}
	return f.scale.changes() || t.dropsEmptyRows || f.stored.Deletions.Len() > 0 || slices.ContainsFunc(t.lead().Chunks, isCut)
}

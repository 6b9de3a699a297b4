package source

import (
	"iter"
	"math"
	"slices"

	"tsload/internal/mods"
	"tsload/internal/tsfile"
)

// Deletions are what a source's deletion files take from one device. The zero value takes nothing.
type Deletions struct {
	device *mods.Device
	// Rows are the times at which an aligned device loses whole rows. In the tree model, which has
	// no deletion of rows, they are the times at which every column is deleted.
	Rows   mods.Ranges
	erased map[*tsfile.Series]bool
}

var allTime = mods.Ranges{{Start: math.MinInt64, End: math.MaxInt64}}

// DeletionRecords returns the number of records in the deletion files.
func (s *Source) DeletionRecords() int { return s.deletions.Len() }

// DeletionsOf returns the deletions of one of the source's devices.
func (s *Source) DeletionsOf(d *tsfile.Device) Deletions {
	if s.deletions.Len() == 0 {
		return Deletions{}
	}
	del := Deletions{device: s.deletions.Device(d.ID.Segments(), d.Table)}
	if del.device == nil {
		return del
	}
	columns := d.Columns()
	del.erased = map[*tsfile.Series]bool{}
	everyColumn := allTime
	for i := range columns {
		series := &columns[i]
		// What reaches the last chunk reaches them all.
		ranges := del.device.Column(series.Name, series.Chunks[len(series.Chunks)-1].Offset)
		if covers(ranges, series, &d.Series[0]) {
			del.erased[series] = true
		} else {
			everyColumn = everyColumn.Intersect(ranges)
		}
	}
	if del.Rows = del.device.Rows(); !d.Table && d.Aligned() && len(columns) > 0 {
		del.Rows = everyColumn
	}
	return del
}

// covers goes by the chunks, not by the series' own statistics, which nothing has checked. A column
// with no values is covered if all its rows are.
func covers(ranges mods.Ranges, series, time *tsfile.Series) bool {
	filled := func(c tsfile.Chunk) bool { return c.Stats.Count > 0 }
	if series.Role == tsfile.ValueColumn && !slices.ContainsFunc(series.Chunks, filled) {
		series = time
	}
	spared := func(c tsfile.Chunk) bool { return filled(c) && !ranges.Covers(c.Stats.Start, c.Stats.End) }
	return slices.ContainsFunc(series.Chunks, filled) && !slices.ContainsFunc(series.Chunks, spared)
}

// Erases reports whether a series is deleted altogether. It is then left out, as its name may since
// have been given to a series of another type.
func (d *Deletions) Erases(s *tsfile.Series) bool { return d.erased[s] }

// Of returns the times at which a chunk loses its points. The chunk may be nil.
func (d *Deletions) Of(s *tsfile.Series, c *tsfile.Chunk) mods.Ranges {
	switch {
	case d.device == nil || c == nil:
		return nil
	case s.Role == tsfile.TimeColumn:
		return d.Rows
	default:
		return d.device.Column(s.Name, c.Offset)
	}
}

// Points yields what deletions leave of a series, as tsfile.Reader.Points does.
func (s *Source) Points(r *tsfile.Reader, d *tsfile.Device, del *Deletions, series *tsfile.Series, sel tsfile.Selection) iter.Seq2[tsfile.Point, error] {
	sel.Deleted = func(c *tsfile.Chunk) func(int64) bool {
		if ranges := del.Of(series, c); len(ranges) > 0 {
			return ranges.Contains
		}
		return nil
	}
	return func(yield func(tsfile.Point, error) bool) {
		if del.Erases(series) {
			return
		}
		for p, err := range r.Points(s.File, d, series, sel) {
			if (!p.Null || !del.Rows.Contains(p.Time)) && !yield(p, err) {
				return
			}
		}
	}
}

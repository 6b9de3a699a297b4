package walk

import (
	"slices"
	"sort"
	"sync/atomic"

	"tsload/internal/encoding"
	"tsload/internal/mods"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// A Device is a device of one file, with what that file's deletions take from it. Deleted is the one
// place that decides what they take, and Kept the one that takes it.
type Device struct {
	*tsfile.Device
	File *File

	deletions *mods.Device
	// deletedRows are the times at which an aligned device loses whole rows. In the tree model, which
	// has no deletion of rows, they are the times at which every column is deleted.
	deletedRows timerange.Sets
	erased      map[*tsfile.Series]bool
	// unwanted has, by measurement, the times that are treated as deleted besides. It is nil unless KeepOnly was called.
	unwanted map[string]timerange.Set

	lastOrder atomic.Pointer[chunkOrder]
}

func (f *File) withDeletions(stored *tsfile.Device) *Device {
	if stored == nil {
		return nil
	}
	d := &Device{Device: stored, File: f}
	if f.Deletions.Len() == 0 {
		return d
	}
	d.deletions = f.Deletions.Device(d.ID.Segments(), d.Table)
	if d.deletions == nil {
		return d
	}
	columns := d.Columns()
	d.erased = map[*tsfile.Series]bool{}
	var ofLiveColumns []timerange.Sets
	for i := range columns {
		series := &columns[i]
		// What reaches the last chunk reaches them all.
		deleted := d.deletions.Column(series.Name, f.StoredOffset(series.Chunks[len(series.Chunks)-1].Offset))
		if covers(deleted, series, &d.Series[0]) {
			d.erased[series] = true
		} else {
			ofLiveColumns = append(ofLiveColumns, deleted)
		}
	}
	d.deletedRows = d.deletions.Rows()
	if !d.Table && d.Aligned() && len(columns) > 0 {
		d.deletedRows = timerange.InAll(ofLiveColumns, d.Extent().Times())
	}
	return d
}

// covers goes by the chunks, not by the series' own statistics, which nothing has checked. A column
// with no values is covered if all its rows are.
func covers(deleted timerange.Sets, series, time *tsfile.Series) bool {
	filled := func(c tsfile.Chunk) bool { return c.Stats.Count > 0 }
	if series.Role == tsfile.ValueColumn && !slices.ContainsFunc(series.Chunks, filled) {
		series = time
	}
	spared := func(c tsfile.Chunk) bool { return filled(c) && !deleted.Covers(c.Stats.Times()) }
	return slices.ContainsFunc(series.Chunks, filled) && !slices.ContainsFunc(series.Chunks, spared)
}

// Erases reports whether a series is deleted altogether. It is then left out, as its name may since
// have been given to a series of another type.
func (d *Device) Erases(s *tsfile.Series) bool { return d.erased[s] }

// IsErased reports whether nothing is left of the device: no column, and no row.
func (d *Device) IsErased() bool {
	if d.deletions == nil || len(d.erased) < len(d.Columns()) {
		return false
	}
	return !d.Aligned() || covers(d.deletedRows, &d.Series[0], nil)
}

// LiveColumns returns the series other than the time column that are not erased.
func (d *Device) LiveColumns() []*tsfile.Series {
	all := d.Columns()
	live := make([]*tsfile.Series, 0, len(all))
	for i := range all {
		if !d.Erases(&all[i]) {
			live = append(live, &all[i])
		}
	}
	return live
}

// KeepOnly has all but the wanted times treated as deleted. It asks about each series, or about the rows of an
// aligned device under the name "".
func (d *Device) KeepOnly(wanted func(measurement string) timerange.Set) {
	asked := d.Series
	if d.Aligned() {
		asked = asked[:1]
	}
	d.unwanted = make(map[string]timerange.Set, len(asked))
	for i := range asked {
		d.unwanted[asked[i].Name] = wanted(asked[i].Name).Complement()
	}
}

// Deleted returns the times at which a chunk loses its points, or a time chunk its rows. The chunk may be nil.
func (d *Device) Deleted(s *tsfile.Series, c *tsfile.Chunk) timerange.Sets {
	if c == nil {
		return nil
	}
	unwanted := d.unwanted[s.Name]
	if s.Role == tsfile.ValueColumn {
		unwanted = d.unwanted[""]
	}
	return d.deletedByRecords(s, c).With(unwanted)
}

func (d *Device) deletedByRecords(s *tsfile.Series, c *tsfile.Chunk) timerange.Sets {
	switch {
	case d.deletions == nil:
		return nil
	case s.Role == tsfile.TimeColumn:
		return d.deletedRows
	default:
		return d.deletions.Column(s.Name, d.File.StoredOffset(c.Offset))
	}
}

// Kept appends to dst the runs that remain of some rows once the deleted times are taken out.
func Kept(dst []encoding.Range, times []int64, rows encoding.Range, deleted timerange.Sets) []encoding.Range {
	// Each search starts at a row's time, so the deletions between two rows cost nothing.
	for next := rows.From; next < rows.To; {
		gone, found := deleted.Next(times[next])
		if !found {
			break
		}
		taken := RowsWithin(times[next:rows.To], gone)
		if taken.From < taken.To {
			if rows.From < next+taken.From {
				dst = append(dst, encoding.Range{From: rows.From, To: next + taken.From})
			}
			rows.From = next + taken.To
		}
		next += taken.To
	}
	if rows.From < rows.To {
		dst = append(dst, rows)
	}
	return dst
}

// RowsWithin returns which of some ascending times lie in a range.
func RowsWithin(times []int64, within timerange.Range) encoding.Range {
	from, _ := slices.BinarySearch(times, within.Start)
	n := sort.Search(len(times)-from, func(i int) bool { return times[from+i] > within.End })
	return encoding.Range{From: from, To: from + n}
}

// CountDeleted returns how many points of a repaired column are deleted within some times. A page
// that is deleted whole is not decoded, and counts at its first time.
func (w *Walker) CountDeleted(c *Column, within timerange.Range) (deleted int64, err error) {
	if len(c.Deleted) == 0 || c.Role == tsfile.TimeColumn {
		return 0, nil
	}
	for i := range c.Pages {
		stats := c.Pages[i].Stats
		switch {
		case !c.Deleted.Overlaps(stats.Times().Intersect(within)):
		case !c.Deleted.Covers(stats.Times()):
			page, err := w.Decode(c, i)
			if err != nil {
				return 0, err
			}
			present := RowsWithin(page.PresentTimes, within)
			kept := RowsWithin(page.Times, within)
			deleted += int64(present.To - present.From - (kept.To - kept.From))
		case within.Contains(stats.Start):
			deleted += stats.Count
		}
	}
	return deleted, nil
}

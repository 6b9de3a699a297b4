package split

import (
	"slices"
	"sort"

	"tsload/internal/encoding"
	"tsload/internal/mods"
	"tsload/internal/partition"
	"tsload/internal/tsfile"
)

// A part is the rows of one page that go to one partition.
type part struct {
	slot partition.Slot
	page int
	// rows is nil if the whole page goes there.
	rows []encoding.Range
}

// An Action is what becomes of a page.
type Action uint8

// The actions.
const (
	Copy Action = iota
	Cut
	Drop
)

// ActionFor decides from statistics alone, and so without decoding.
func ActionFor(s tsfile.Statistics, slot partition.Slot, deleted mods.Ranges) Action {
	switch {
	case s.Count == 0 || deleted.Covers(s.Start, s.End):
		return Drop
	case slot.Holds(s.Start, s.End) && !deleted.Overlaps(s.Start, s.End):
		return Copy
	default:
		return Cut
	}
}

// prepare is the one place that chooses between keeping a column's pages and writing all of them
// anew. rows are the statistics of its times, which for an aligned column are the time chunk's.
func (c *cutter) prepare(col *tsfile.Column, rows tsfile.Statistics, deleted mods.Ranges) (rewritten bool, err error) {
	defects, err := c.reader.Examine(col)
	if err != nil {
		return false, err
	}
	mustSlice := len(col.Pages) > 0 && ActionFor(rows, c.scheme.Of(rows.Start), deleted) == Cut
	if len(defects) == 0 && (!mustSlice || col.Codec().Sliceable()) {
		return false, nil
	}
	if err := c.reader.Rewrite(col); err != nil {
		return false, err
	}
	c.warnMisstated(col.Misstated)
	for _, defect := range defects {
		c.warn(defect.Advise("the outputs have it rewritten, with the same points"))
	}
	return true, nil
}

// planPage appends the parts of a page whose rows have these times.
func (c *cutter) planPage(page int, times []int64, deleted mods.Ranges) error {
	for from := 0; from < len(times); {
		slot := c.scheme.Of(times[from])
		to := from + firstAfter(times[from:], slot.Last)
		first := len(c.rows)
		if c.rows = appendKept(c.rows, times, encoding.Range{From: from, To: to}, deleted); len(c.rows) > first {
			if err := c.addPart(part{slot: slot, page: page, rows: c.rows[first:]}); err != nil {
				return err
			}
		}
		from = to
	}
	return nil
}

func (c *cutter) addPart(p part) error {
	if n := len(c.parts); n == 0 || c.parts[n-1].slot != p.slot {
		if c.slots++; c.slots > c.maxPartitions {
			return c.tooManyPartitions(p.slot.First)
		}
	}
	c.parts = append(c.parts, p)
	return nil
}

func firstAfter(times []int64, t int64) int {
	return sort.Search(len(times), func(i int) bool { return times[i] > t })
}

// appendKept appends the ranges that remain of rows once the deleted times are taken out.
func appendKept(dst []encoding.Range, times []int64, rows encoding.Range, deleted mods.Ranges) []encoding.Range {
	for _, gone := range deleted.Within(times[rows.From], times[rows.To-1]) {
		rest := times[rows.From:rows.To]
		from, _ := slices.BinarySearch(rest, gone.Start)
		to := firstAfter(rest, gone.End)
		if from == to {
			continue
		}
		if from > 0 {
			dst = append(dst, encoding.Range{From: rows.From, To: rows.From + from})
		}
		rows.From += to
	}
	if rows.From < rows.To {
		dst = append(dst, rows)
	}
	return dst
}

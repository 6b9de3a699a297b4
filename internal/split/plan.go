package split

import (
	"fmt"
	"slices"
	"sort"

	"tsload/internal/encoding"
	"tsload/internal/fault"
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
	switch lacking, err := c.targetLacks(col); {
	case err != nil:
		return false, err
	case lacking != "":
		common := c.target.common(col.Format)
		if err := c.reader.RewriteAs(col, common); err != nil {
			return false, err
		}
		if len(col.Pages) > 0 {
			c.warn(col.Fault(fault.Adapted, col.Chunk.Offset, "the server does not read %s, so it is sent as %v with %v, with the same points",
				lacking, common.Encoding, common.Compression))
		}
	case len(defects) > 0 || mustSlice && !col.Codec().Sliceable():
		if err := c.reader.Rewrite(col); err != nil {
			return false, err
		}
	default:
		return false, nil
	}
	c.warnMisstated(col.Misstated)
	for _, defect := range defects {
		c.warn(defect.Advise("it is rewritten, with the same points"))
	}
	return true, nil
}

// targetLacks names what the target could not read of a column, or returns "".
func (c *cutter) targetLacks(col *tsfile.Column) (string, error) {
	switch t := c.target; {
	case t == nil:
	case !t.Reads(col.Format):
		return fmt.Sprintf("%v in %v with %v", col.Type, col.Encoding, col.Compression), nil
	case !t.ReadsFloatOverflow:
		if overflows, err := c.reader.HasFloatOverflow(col); overflows || err != nil {
			return fmt.Sprintf("floats too large for %v to scale", col.Encoding), err
		}
	}
	return "", nil
}

// planPage appends the parts of a page whose rows have these times.
func (c *cutter) planPage(page int, times []int64, deleted mods.Ranges) error {
	for from := 0; from < len(times); {
		slot := c.scheme.Of(times[from])
		to := from + firstAfter(times[from:], slot.Last)
		first := len(c.rows)
		if c.window.Holds(slot.First, slot.Last) {
			c.rows = appendKept(c.rows, times, encoding.Range{From: from, To: to}, deleted)
		}
		if len(c.rows) > first {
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

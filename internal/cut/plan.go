package cut

import (
	"cmp"
	"fmt"

	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/repair"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A part is the rows of one page that go to one partition.
type part struct {
	partition timerange.Range
	page      int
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

// ActionFor decides from statistics alone, and so without decoding. partition has the page's first time.
func ActionFor(s tsfile.Statistics, partition timerange.Range, deleted timerange.Sets) Action {
	switch {
	case s.Count == 0 || deleted.Covers(s.Times()):
		return Drop
	case partition.Covers(s.Times()) && !deleted.Overlaps(s.Times()):
		return Copy
	default:
		return Cut
	}
}

// prepare is the one place that chooses between keeping the column's pages and writing all of them anew.
func (c *cutter) prepare() (rewritten bool, err error) {
	col := c.column
	lacking, err := c.targetLacks(col.Column)
	if err != nil {
		return false, err
	}
	mustSlice := len(col.Pages) > 0 && ActionFor(col.Rows, c.Scheme.Of(col.Rows.Start), col.Deleted) == Cut
	var want *tsfile.Format
	switch {
	case lacking != "":
		want = new(c.Target.Common(col.Format))
	case mustSlice && !col.Codec().Sliceable():
		want = new(repair.ExactFormat(col.Format))
	}
	repaired, err := c.walker.Repair(col, want)
	if err != nil {
		return false, err
	}
	if lacking != "" && len(col.Pages) > 0 {
		c.warn(col.Fault(fault.Adapted, col.Chunk.Offset, "%s does not read %s, so it is encoded as %v with %v, with the same points",
			cmp.Or(c.Target.Name, "the server"), lacking, want.Encoding, want.Compression))
	}
	for _, defect := range repaired.Defects {
		c.warn(defect.Advise(Rewritten))
	}
	return repaired.Rewritten, RefuseMisstated(repaired.Misstated)
}

// targetLacks names what the target could not read of a column, or returns "".
func (c *cutter) targetLacks(col *tsfile.Column) (string, error) {
	switch {
	case c.Target == nil:
		return "", nil
	case !c.Target.Reads(col.Format):
		return fmt.Sprintf("%v in %v with %v", col.Type, col.Encoding, col.Compression), nil
	case c.Target.ReadsFloatOverflow:
		return "", nil
	}
	overflows, err := repair.HasFloatOverflow(&c.walker.Reader, col)
	if !overflows {
		return "", err
	}
	return fmt.Sprintf("floats too large for %v to scale", col.Encoding), nil
}

// planPage appends the parts of a page whose rows have these times.
func (c *cutter) planPage(page int, times []int64) error {
	wanted := walk.RowsWithin(times, c.column.Piece.Within)
	for from := wanted.From; from < wanted.To; {
		partition := c.Scheme.Of(times[from])
		to := from + walk.RowsWithin(times[from:], partition).To
		first := len(c.rows)
		c.rows = walk.Kept(c.rows, times, encoding.Range{From: from, To: to}, c.column.Deleted)
		if len(c.rows) > first {
			if err := c.addPart(part{partition: partition, page: page, rows: c.rows[first:]}); err != nil {
				return err
			}
		}
		from = to
	}
	return nil
}

func (c *cutter) addPart(p part) error {
	if len(c.parts) == 0 || c.parts[len(c.parts)-1].partition != p.partition {
		c.partitions++
	}
	if c.partitions > c.MaxPartitions {
		return c.TooManyPartitions(c.column.Piece.Device.File.Path, p.partition.Start)
	}
	c.parts = append(c.parts, p)
	return nil
}

// Package repair finds and mends defects: things that some writer has done to a chunk, and that a
// current reader gets wrong.
package repair

import (
	"encoding/binary"

	"tsload/internal/compression"
	"tsload/internal/fault"
	"tsload/internal/tsfile"
)

// Examine returns the defects of a column. One that has any must go through Rewrite before its pages
// are opened or copied. Headers settle most of it; only suspect encodings have their bodies looked at.
// For doubtTimes, see HasOtherTimes.
func Examine(r *tsfile.Reader, c *tsfile.Column, doubtTimes bool) ([]*fault.Error, error) {
	if len(c.Pages) == 0 {
		return nil, nil
	}
	var defects []*fault.Error
	otherTimes, err := examineTimes(r, c, doubtTimes)
	if err != nil {
		return nil, err
	}
	if otherTimes != nil {
		defects = append(defects, otherTimes)
	}
	for _, examine := range [...]func(*tsfile.Reader, *tsfile.Column) (*fault.Error, error){
		examineRows, examineEmptyPages, examineDialect, examineSteps,
	} {
		defect, err := examine(r, c)
		if err != nil {
			return nil, err
		}
		if defect != nil {
			defects = append(defects, defect)
		}
	}
	return defects, nil
}

// examineRows looks for value pages that do not have the rows of their time pages.
func examineRows(r *tsfile.Reader, c *tsfile.Column) (*fault.Error, error) {
	if c.Role != tsfile.ValueColumn {
		return nil, nil
	}
	if len(c.Pages) != len(r.TimeColumn().Pages) {
		return c.Fault(fault.PageRows, c.Chunk.Offset, "the value chunk has %d pages, but its time chunk has %d", len(c.Pages), len(r.TimeColumn().Pages)), nil
	}
	peekIsFree := c.Compression == compression.Uncompressed || c.Compression == compression.LZ4 || c.Compression == compression.Snappy
	for i := range c.Pages {
		p := &c.Pages[i]
		rows := r.TimeColumn().Pages[i].Stats
		dense := p.Stats.Count == rows.Count && p.Stats.Start == rows.Start && p.Stats.End == rows.End
		if p.IsEmpty() || dense && !peekIsFree {
			continue
		}
		head, err := r.Peek(c, p, 4)
		if err != nil {
			return nil, err
		}
		n := int(int32(binary.BigEndian.Uint32(head)))
		if int64(n) != rows.Count {
			return c.WrongRows(p, n, int(rows.Count)), nil
		}
		if !p.Stats.Within(rows) {
			return nil, c.Fault(fault.Statistics, p.Offset, "the statistics give %d points from %d to %d, but the time page has %d rows from %d to %d",
				p.Stats.Count, p.Stats.Start, p.Stats.End, rows.Count, rows.Start, rows.End).Advise(tsfile.Restore)
		}
	}
	return nil, nil
}

func examineEmptyPages(_ *tsfile.Reader, c *tsfile.Column) (*fault.Error, error) {
	for i := range c.Pages {
		p := &c.Pages[i]
		if p.Stats.Count == 0 && !p.IsEmpty() {
			return c.Fault(fault.EmptyPage, p.Offset, "an all-null page is written in full, not as the byte 0x00, as by Apache's C++ writer 2.3 and 2.4"), nil
		}
	}
	return nil, nil
}

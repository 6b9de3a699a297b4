// Package repair finds and mends defects: things that some writer has done to a chunk, and that a
// current reader gets wrong.
package repair

import (
	"bytes"
	"encoding/binary"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/fault"
	"tsload/internal/tsfile"
)

// Examine returns the defects of a column. One that has any must go through Rewrite before its pages
// are opened or copied. Headers settle most of it; only suspect encodings have their bodies looked at.
func Examine(r *tsfile.Reader, c *tsfile.Column) ([]*fault.Error, error) {
	if len(c.Pages) == 0 {
		return nil, nil
	}
	var defects []*fault.Error
	for _, examine := range [...]func(*tsfile.Reader, *tsfile.Column) (*fault.Error, error){
		examineTimes, examineRows, examineEmptyPages, examineDialect, examineSteps,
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

// examineTimes looks for times in another encoding than TS_2DIFF, which readers assume.
func examineTimes(r *tsfile.Reader, c *tsfile.Column) (*fault.Error, error) {
	const message = "the times are in %v, but Apache's readers take them for TS_2DIFF"
	if c.Role == tsfile.TimeColumn && c.Encoding != encoding.TS2Diff {
		return c.Fault(fault.PlainTime, c.Chunk.Offset, message, c.Encoding), nil
	}
	if c.Role != tsfile.NonAligned {
		return nil, nil
	}
	smallest := &c.Pages[0]
	for i := range c.Pages {
		p := &c.Pages[i]
		if int64(p.Size) <= 8*p.Stats.Count {
			return nil, nil
		}
		if p.Size < smallest.Size {
			smallest = p
		}
	}
	head, err := r.Peek(c, smallest, 2)
	if err != nil {
		return nil, err
	}
	// The low 14 bits of the time stream's size rule most pages out.
	var room [binary.MaxVarintLen64]byte
	plainSize := binary.AppendUvarint(room[:0], uint64(8*smallest.Stats.Count))
	if !bytes.HasPrefix(head, plainSize[:min(len(plainSize), 2)]) {
		return nil, nil
	}
	body, err := r.Body(c, smallest)
	if err != nil || timeCodec(r, c, smallest, body.Times) == tsfile.StandardTime {
		return nil, err
	}
	return c.Fault(fault.PlainTime, c.Chunk.Offset, message, encoding.Plain), nil
}

// timeCodec returns how a page's times are encoded, which a non-aligned chunk does not record.
func timeCodec(r *tsfile.Reader, c *tsfile.Column, p *tsfile.Page, times []byte) encoding.Codec {
	if c.Role == tsfile.TimeColumn {
		return c.Codec()
	}
	if int64(len(times)) != 8*p.Stats.Count || int64(binary.BigEndian.Uint64(times)) != p.Stats.Start {
		return tsfile.StandardTime
	}
	if _, _, err := r.DecodeTimes(c, p, tsfile.StandardTime, times); err == nil {
		return tsfile.StandardTime
	}
	return tsfile.PlainTime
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

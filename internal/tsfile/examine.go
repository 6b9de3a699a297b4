package tsfile

import (
	"encoding/binary"

	"tsload/internal/compression"
	"tsload/internal/encoding"
	"tsload/internal/fault"
)

// Examine returns the defects of a column: things that some writer has done and that a current
// reader gets wrong. A column with defects must go through Rewrite before its pages are opened or
// copied. Headers settle most of it; only suspect encodings have their bodies looked at.
func (r *Reader) Examine(c *Column) ([]*fault.Error, error) {
	if len(c.Pages) == 0 {
		return nil, nil
	}
	var defects []*fault.Error
	for _, examine := range [...]func(*Reader, *Column) (*fault.Error, error){
		(*Reader).examineTimes, (*Reader).examineRows, (*Reader).examineEmptyPages, (*Reader).examineDialect, (*Reader).examineSteps,
	} {
		defect, err := examine(r, c)
		if err != nil {
			return nil, err
		}
		if defect != nil {
			defects = append(defects, defect.Advise("`tsload split` rewrites it where that is certain"))
		}
	}
	return defects, nil
}

// examineTimes looks for times in another encoding than TS_2DIFF, which readers assume.
func (r *Reader) examineTimes(c *Column) (*fault.Error, error) {
	const message = "the times are in %v, but Apache's readers take them for TS_2DIFF"
	if c.Role == TimeColumn && c.Encoding != encoding.TS2Diff {
		return c.Fault(fault.PlainTime, c.Chunk.Offset, message, c.Encoding), nil
	}
	if c.Role != NonAligned {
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
	head, err := r.peek(c, smallest, 2)
	// The low 14 bits of the time stream's size rule most pages out.
	if size := appendSize(r.body[len(head):], int(8*smallest.Stats.Count)); err != nil || head[0] != size[0] || len(size) > 1 && head[1] != size[1] {
		return nil, err
	}
	body, err := r.decompress(c, smallest)
	if err != nil || r.timeCodec(c, smallest, body.Times) == standardTime {
		return nil, err
	}
	return c.Fault(fault.PlainTime, c.Chunk.Offset, message, encoding.Plain), nil
}

// timeCodec returns how a page's times are encoded, which a non-aligned chunk does not record.
func (r *Reader) timeCodec(c *Column, p *Page, times []byte) encoding.Codec {
	if c.Role == TimeColumn {
		return c.Codec()
	}
	if int64(len(times)) != 8*p.Stats.Count || int64(binary.BigEndian.Uint64(times)) != p.Stats.Start {
		return standardTime
	}
	if _, err := r.decodeTimes(c, p, standardTime, times); err == nil {
		return standardTime
	}
	return plainTime
}

func (r *Reader) peek(c *Column, p *Page, n int) ([]byte, error) {
	if p.Size < n {
		return nil, c.Fault(fault.Damaged, p.Offset, "the page has only %d bytes", p.Size)
	}
	head, err := r.coder.Peek(r.body[:0], c.Compression, p.Body, p.Size, n)
	if err != nil {
		return nil, c.undecompressed(p, err)
	}
	r.body = head
	return head, nil
}

// examineRows looks for value pages that do not have the rows of their time pages.
func (r *Reader) examineRows(c *Column) (*fault.Error, error) {
	if c.Role != ValueColumn {
		return nil, nil
	}
	if len(c.Pages) != len(r.time.Pages) {
		return c.Fault(fault.PageRows, c.Chunk.Offset, "the value chunk has %d pages, but its time chunk has %d", len(c.Pages), len(r.time.Pages)), nil
	}
	peekIsFree := c.Compression == compression.Uncompressed || c.Compression == compression.LZ4 || c.Compression == compression.Snappy
	for i := range c.Pages {
		p, rows := &c.Pages[i], r.time.Pages[i].Stats
		dense := p.Stats.Count == rows.Count && p.Stats.Start == rows.Start && p.Stats.End == rows.End
		if p.IsEmpty() || dense && !peekIsFree {
			continue
		}
		head, err := r.peek(c, p, 4)
		if err != nil {
			return nil, err
		}
		if n := int(int32(binary.BigEndian.Uint32(head))); int64(n) != rows.Count {
			return c.wrongRows(p, n, int(rows.Count)), nil
		}
		if !p.Stats.within(rows) {
			return nil, c.Fault(fault.Statistics, p.Offset, "the statistics give %d points from %d to %d, but the time page has %d rows from %d to %d",
				p.Stats.Count, p.Stats.Start, p.Stats.End, rows.Count, rows.Start, rows.End).Advise(restore)
		}
	}
	return nil, nil
}

func (*Reader) examineEmptyPages(c *Column) (*fault.Error, error) {
	for i := range c.Pages {
		if p := &c.Pages[i]; p.Stats.Count == 0 && !p.IsEmpty() {
			return c.Fault(fault.EmptyPage, p.Offset, "an all-null page is written in full, not as the byte 0x00, as by Apache's C++ writer 2.3 and 2.4"), nil
		}
	}
	return nil, nil
}

package view

import (
	"slices"

	"tsload/internal/repair"
	"tsload/internal/rows"
	"tsload/internal/sink"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// statedPerJob bounds the memory of a count.
const statedPerJob = 4096

// passOnPages takes consecutive pages of one chunk.
func (p *planner) passOnPages(pages []input) bool {
	if len(pages) == 0 {
		return true
	}
	segments := make([]tsfile.Segment, len(pages))
	for i, page := range pages {
		segments[i] = page.segment
	}
	return p.passOn(pages[0].device, tsfile.Join(segments), p.window)
}

// passOn hands a segment that overlaps nothing to the cutter.
func (p *planner) passOn(d *walk.Device, segment tsfile.Segment, within timerange.Range) bool {
	segment = p.withAllColumns(d, segment)
	within = within.Intersect(p.part)
	if !p.OnlyCount || !within.Covers(segment.Rows().Times()) || meetsDeletion(d, segment) {
		return p.batcher.Add(d, segment, within)
	}
	for _, span := range segment {
		chunk := tsfile.EncodedChunk{Measurement: span.Series.Name, Role: span.Series.Role, Type: span.Series.Type, Stats: span.Stats}
		p.stated = append(p.stated, sink.Chunk{EncodedChunk: chunk, Device: d.ID, Partition: within})
	}
	return len(p.stated) < statedPerJob || p.flushStated()
}

// withAllColumns adds a span of no pages for each aligned column that only other files have.
func (p *planner) withAllColumns(d *walk.Device, own tsfile.Segment) tsfile.Segment {
	if len(own) == len(p.timeline) {
		return own
	}
	all := make(tsfile.Segment, len(p.timeline))
	for i, s := range p.timeline {
		if len(own) > 0 && own[0].Series.Name == s.Name {
			all[i], own = own[0], own[1:]
		} else {
			all[i] = d.Whole(s, nil)
		}
	}
	return all
}

func meetsDeletion(d *walk.Device, segment tsfile.Segment) bool {
	return slices.ContainsFunc(segment, func(s tsfile.Span) bool { return d.Deleted(s.Series, s.Chunk).Overlaps(s.Stats.Times()) })
}

func (p *planner) flushStated() bool {
	stated := p.stated
	p.stated = nil
	return len(stated) == 0 || p.yield(&job{stated: stated}, nil)
}

func (p *planner) planOverlaps(pages []input) bool {
	if len(pages) == 0 {
		return true
	}
	if !p.batcher.Flush() {
		return false
	}
	device := p.rowsDevice(pages[0].device.ID)
	for o := range divideOverlap(slices.Values(pages), &p.view.limits) {
		o.device = device
		if o.times.Overlaps(p.part) && !p.yield(&job{overlap: o}, nil) {
			return false
		}
	}
	return true
}

// rowsDevice chooses the formats of merged pages.
func (p *planner) rowsDevice(id tsfile.DeviceID) rows.Device {
	d := rows.Device{ID: id}
	for _, s := range p.timeline {
		format := repair.ExactFormat(s.Chunks[len(s.Chunks)-1].Format)
		target := p.view.Target
		if target != nil && !target.Reads(format) {
			format = target.Common(format)
		}
		format = p.view.Compressed(format)
		if s.Role == tsfile.TimeColumn {
			d.Time = &format
		} else {
			d.Series = append(d.Series, rows.Series{Name: s.Name, Format: format})
		}
	}
	return d
}

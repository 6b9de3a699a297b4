package view

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"tsload/internal/repair"
	"tsload/internal/rows"
	"tsload/internal/sink"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A planner makes the jobs of one pass from the indexes.
//
// It takes one timeline at a time: a non-aligned series, or all of an aligned device. It sorts the
// timeline's chunks, from all files, by their first time. A chunk that overlaps no other goes to the
// cutter. The others are divided into their pages, and the same is done again: a page that overlaps no
// other goes to the cutter, and only the rest are merged.
//
//	file 1   [ a1 | a2 | a3 ]                  [ b1 | b2 ]
//	file 2                [ c1 | c2 ]
//	         copy a1 a2,  merge a3 with c1,  copy c2,  copy the chunk b
//
// Its methods return false once the pass has been stopped.
type planner struct {
	*Reader
	window  timerange.Range
	yield   func(*job, error) bool
	batcher walk.Batcher
	stated  []sink.Chunk
	// deleted counts the points of chunks that are deleted whole, and so are in no job.
	deleted int64
}

// An input is some of a timeline in one file: a chunk with its columns, or pages of one.
type input struct {
	device  *walk.Device
	segment tsfile.Segment
	// file is a position in the Reader's files.
	file int
	// times is what matters of the segment's.
	times timerange.Range
}

// compareAge puts the input that wins at equal times last.
func compareAge(a, b input) int {
	return cmp.Or(cmp.Compare(a.file, b.file), cmp.Compare(a.segment[0].Offset(), b.segment[0].Offset()))
}

// A holder is one file's part of the device in hand.
type holder struct {
	*walk.Device
	file int
}

// statedPerJob bounds the memory of a count.
const statedPerJob = 4096

func (p *planner) jobs(yield func(*job, error) bool) {
	p.yield = yield
	p.batcher = walk.Batcher{ExtraWeight: p.view.ExtraWeight, Yield: func(b *walk.Batch) bool { return yield(&job{batch: b}, nil) }}
	for rest := p.devices; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].id == rest[0].id {
			n++
		}
		holders, err := p.readDevice(rest[:n])
		if err != nil {
			yield(nil, err)
			return
		}
		if !p.planDevice(holders) {
			return
		}
		rest = rest[n:]
	}
	_ = p.batcher.Flush() && p.flushStated()
}

// readDevice returns the files that have something left of the device, and counts what is erased.
func (p *planner) readDevice(places []deviceInFile) (holders []holder, err error) {
	for _, place := range places {
		d, err := p.sources[place.file].Device(place.stored)
		if err != nil {
			return nil, err
		}
		renamed := *d.Device
		renamed.ID = place.id
		d.Device = &renamed
		p.countDeletedWhole(d)
		if !d.IsErased() {
			holders = append(holders, holder{d, place.file})
		}
	}
	return holders, nil
}

// countDeletedWhole counts the chunks that chunksOf leaves out as deleted, each in the window in which
// its rows start.
func (p *planner) countDeletedWhole(d *walk.Device) {
	if d.File.Deletions.Len() == 0 {
		return
	}
	for segment := range d.Segments() {
		if segment.Rows().Count == 0 || !p.window.Contains(segment.Rows().Start) {
			continue
		}
		whole := isDeletedWhole(d, segment)
		for _, span := range segment {
			if whole || d.Erases(span.Series) {
				p.deleted += tsfile.ExtentOf(span.Series.Role, span.Stats).Points
			}
		}
	}
}

func (p *planner) planDevice(holders []holder) bool {
	if len(holders) == 0 {
		return true
	}
	// The latest file decides a column's format.
	byName := map[string]*tsfile.Series{}
	for _, h := range holders {
		for _, s := range h.LiveColumns() {
			byName[s.Name] = s
		}
	}
	columns := slices.SortedFunc(maps.Values(byName), func(a, b *tsfile.Series) int { return tsfile.CompareNames(a.Name, b.Name) })
	latest := holders[len(holders)-1]
	if latest.Aligned() {
		return p.planTimeline(holders, append([]*tsfile.Series{&latest.Series[0]}, columns...))
	}
	for i := range columns {
		if !p.planTimeline(holders, columns[i:i+1]) {
			return false
		}
	}
	return true
}

// chunksOf returns a timeline's chunks in the scope, as segments with one span for each of the series.
// A file that lacks an aligned column gets spans of no pages for it.
func (p *planner) chunksOf(holders []holder, series []*tsfile.Series) (chunks []input) {
	own := make([]*tsfile.Series, len(series))
	for _, h := range holders {
		for i, s := range series {
			own[i] = h.Named(s.Name)
			if own[i] != nil && h.Erases(own[i]) {
				own[i] = nil
			}
		}
		if own[0] == nil {
			continue
		}
		for ordinal := range own[0].Chunks {
			times := own[0].Chunks[ordinal].Stats.Times().Intersect(p.scope.Times)
			if times.IsEmpty() {
				continue
			}
			segment := make(tsfile.Segment, len(series))
			for i, s := range own {
				if s == nil {
					segment[i] = h.Whole(series[i], nil)
				} else {
					segment[i] = h.Whole(s, s.ChunkFor(ordinal))
				}
			}
			if !isDeletedWhole(h.Device, segment) {
				chunks = append(chunks, input{h.Device, segment, h.file, times})
			}
		}
	}
	return chunks
}

// clusters sorts inputs by time, and yields them in runs that overlap no other run.
func clusters(inputs []input) iter.Seq[[]input] {
	slices.SortFunc(inputs, func(a, b input) int { return cmp.Or(cmp.Compare(a.times.Start, b.times.Start), compareAge(a, b)) })
	return func(yield func([]input) bool) {
		for rest := inputs; len(rest) > 0; {
			n, end := 1, rest[0].times.End
			for ; n < len(rest) && rest[n].times.Start <= end; n++ {
				end = max(end, rest[n].times.End)
			}
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

func (p *planner) planTimeline(holders []holder, series []*tsfile.Series) bool {
	// Overlaps that follow each other are merged together, so that they do not leave many small chunks.
	var overlapping []input
	for cluster := range clusters(p.chunksOf(holders, series)) {
		if len(cluster) > 1 {
			overlapping = append(overlapping, cluster...)
			continue
		}
		if !p.planPages(overlapping, series) || !p.planLoneChunk(cluster[0]) {
			return false
		}
		overlapping = nil
	}
	return p.planPages(overlapping, series)
}

// planLoneChunk takes the parts that start in the window, with all that they have in the scope.
func (p *planner) planLoneChunk(chunk input) bool {
	if !chunk.times.Overlaps(p.window) {
		return true
	}
	for _, part := range walk.Divide(chunk.segment) {
		times := part.Rows().Times().Intersect(p.scope.Times)
		if !times.IsEmpty() && p.window.Contains(times.Start) && !p.passOn(chunk.device, part, p.scope.Times) {
			return false
		}
	}
	return true
}

// planPages takes what chunks that overlap have within the window.
func (p *planner) planPages(chunks []input, series []*tsfile.Series) bool {
	var lone, overlapping []input
	flush := func() bool {
		ok := p.passOnPages(lone) && p.planOverlaps(overlapping, series)
		lone, overlapping = nil, nil
		return ok
	}
	for cluster := range clusters(p.pagesOf(chunks)) {
		if len(cluster) > 1 {
			if len(lone) > 0 && !flush() {
				return false
			}
			overlapping = append(overlapping, cluster...)
			continue
		}
		followsItsChunk := len(lone) > 0 && lone[0].segment[0].Chunk == cluster[0].segment[0].Chunk
		if !followsItsChunk && !flush() {
			return false
		}
		lone = append(lone, cluster[0])
	}
	return flush()
}

func (p *planner) pagesOf(chunks []input) (pages []input) {
	for _, chunk := range chunks {
		if !chunk.times.Overlaps(p.window) {
			continue
		}
		segments := chunk.segment.ByPage()
		if segments == nil {
			segments = []tsfile.Segment{chunk.segment}
		}
		for _, segment := range segments {
			times := segment.Rows().Times().Intersect(p.window)
			if !times.IsEmpty() {
				pages = append(pages, input{chunk.device, segment, chunk.file, times})
			}
		}
	}
	return pages
}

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
	if !p.OnlyCount || !within.Covers(segment.Rows().Times()) || meetsDeletion(d, segment) {
		return p.batcher.Add(d, segment, within)
	}
	for _, span := range segment {
		chunk := tsfile.EncodedChunk{Measurement: span.Series.Name, Role: span.Series.Role, Type: span.Series.Type, Stats: span.Stats}
		p.stated = append(p.stated, sink.Chunk{EncodedChunk: chunk, Device: d.ID, Partition: within})
	}
	return len(p.stated) < statedPerJob || p.flushStated()
}

func meetsDeletion(d *walk.Device, segment tsfile.Segment) bool {
	return slices.ContainsFunc(segment, func(s tsfile.Span) bool { return d.Deleted(s.Series, s.Chunk).Overlaps(s.Stats.Times()) })
}

func (p *planner) flushStated() bool {
	stated := p.stated
	p.stated = nil
	return len(stated) == 0 || p.yield(&job{stated: stated}, nil)
}

func (p *planner) planOverlaps(pages []input, series []*tsfile.Series) bool {
	if len(pages) == 0 {
		return true
	}
	if !p.batcher.Flush() {
		return false
	}
	device := p.rowsDevice(pages[0].device.ID, series)
	for o := range divideOverlap(pages, &p.view.limits) {
		o.device = device
		if !p.yield(&job{overlap: o}, nil) {
			return false
		}
	}
	return true
}

// rowsDevice chooses the formats of merged pages.
func (p *planner) rowsDevice(id tsfile.DeviceID, series []*tsfile.Series) rows.Device {
	d := rows.Device{ID: id}
	for _, s := range series {
		format := repair.ExactFormat(s.Chunks[len(s.Chunks)-1].Format)
		target := p.view.Target
		if target != nil && !target.Reads(format) {
			format = target.Common(format)
		}
		if s.Role == tsfile.TimeColumn {
			d.Time = &format
		} else {
			d.Series = append(d.Series, rows.Series{Name: s.Name, Format: format})
		}
	}
	return d
}

package view

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"slices"

	"tsload/internal/memory"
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
	// timeline has the series in hand, in index order, each as the latest file that has it describes it.
	timeline []*tsfile.Series
	// joinsTiny says that the timeline has so many chunks that the tiny ones are merged into few.
	joinsTiny bool
	// deleted counts the points of chunks that are deleted whole, and so are in no job.
	deleted int64
}

// An input is some of a timeline in one file: a chunk with its columns, or pages of one.
type input struct {
	device *walk.Device
	// segment has only the columns that its own file has.
	segment tsfile.Segment
	// file is a position in the Reader's files.
	file int
	// times is what matters of the segment's.
	times timerange.Range
	// isCut says that it goes on outside those times, though in the window.
	isCut bool
}

// compareAge puts the input that wins at equal times last.
func compareAge(a, b input) int {
	return cmp.Or(cmp.Compare(a.file, b.file), a.segment[0].Chunk.Ordinal-b.segment[0].Chunk.Ordinal, cmp.Compare(a.segment[0].Offset(), b.segment[0].Offset()))
}

// A holder is one file's part of the device in hand.
type holder struct {
	*walk.Device
	file int
	// columns are those of its series that count, in index order.
	columns []*tsfile.Series
}

// has reports whether a series of the device counts.
func (h holder) has(s *tsfile.Series) bool {
	_, found := slices.BinarySearchFunc(h.columns, s, compareNames)
	return found || s.Role == tsfile.TimeColumn
}

func compareNames(a, b *tsfile.Series) int { return tsfile.CompareNames(a.Name, b.Name) }

func (p *planner) jobs(yield func(*job, error) bool) {
	p.yield = yield
	p.batcher = walk.Batcher{ExtraWeight: p.view.ExtraWeight, Yield: func(b *walk.Batch) bool { return yield(&job{batch: b}, nil) }}
	for place := p.placeAt(0); place.from < len(p.devices); place = p.placeAt(place.to) {
		holders, err := p.readDevice(p.devices[place.from:place.to])
		if err != nil {
			yield(nil, err)
			return
		}
		indexMemory := indexMemoryOf(holders)
		if !p.planDevice(holders) || !p.batcher.EndDevice(indexMemory) {
			return
		}
	}
	if p.batcher.Flush() {
		p.flushStated()
	}
}

// readDevice returns the files that have something left of the device, and counts what is erased.
func (p *planner) readDevice(places []deviceInFile) (holders []holder, err error) {
	needed, fits := p.held, true
	for _, place := range places {
		d, err := p.sources[place.file].DeviceAt(int(place.position))
		if err != nil {
			return nil, err
		}
		needed += d.IndexMemory()
		fits = fits && (len(places) == 1 || memory.Allows(needed))
		if !fits {
			continue
		}
		renamed := *d.Device
		renamed.ID = p.idOf(place)
		d.Device = &renamed
		if p.Selection != nil {
			d.KeepOnly(func(measurement string) timerange.Set { return p.Selection(p.scope.Space, d.ID, measurement) })
		}
		p.countDeletedWhole(d)
		columns, counts := p.view.catalog.Columns(p.files[place.file].described, d)
		if counts {
			holders = append(holders, holder{d, int(place.file), columns})
		}
	}
	if !fits {
		return nil, memory.Refusal(needed, "", "%d files list very many chunks of this device", len(places)).In(p.idOf(places[0]).String())
	}
	return holders, nil
}

func indexMemoryOf(holders []holder) (bytes int64) {
	for _, h := range holders {
		bytes += h.IndexMemory()
	}
	return bytes
}

// countDeletedWhole counts the chunks that listChunks leaves out as deleted, each in the window in which
// its rows start.
func (p *planner) countDeletedWhole(d *walk.Device) {
	if d.File.Deletions.Len() == 0 {
		return
	}
	for segment := range d.Segments() {
		if segment.Rows().Count == 0 || !p.window.Intersect(p.part).Contains(segment.Rows().Start) {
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
	columns := p.joinColumns(holders)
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

// joinColumns returns the series of all the files. The latest file that has one in its last type decides its format.
func (p *planner) joinColumns(holders []holder) []*tsfile.Series {
	byName := map[string]*tsfile.Series{}
	for _, h := range holders {
		for _, s := range h.columns {
			last := p.view.catalog.TypeOf(p.files[h.file].described, h.Device, s)
			if last == s.Type {
				byName[s.Name] = s
			} else if byName[s.Name] == nil {
				byName[s.Name] = retyped(s, last)
			}
		}
	}
	return slices.SortedFunc(maps.Values(byName), compareNames)
}

// retyped returns a series that has no data, and the format in which to write s as another type.
func retyped(s *tsfile.Series, t tsfile.DataType) *tsfile.Series {
	var chunk tsfile.Chunk
	chunk.Format = s.Chunks[0].Format
	chunk.Type = t
	chunk.Encoding = t.CommonEncoding()
	return &tsfile.Series{Name: s.Name, Type: t, Role: s.Role, Chunks: []tsfile.Chunk{chunk}}
}

// mustMerge reports whether a run of inputs must be decoded: since they overlap, to cast their values, to
// cut them where no partition ends, or to join them.
func (p *planner) mustMerge(cluster []input) bool {
	if len(cluster) > 1 || cluster[0].isCut || p.isTiny(cluster[0].segment[0].Chunk) || p.Within != nil && !p.Within.Covers(cluster[0].segment.Rows().Times()) {
		return true
	}
	position := 0
	for _, span := range cluster[0].segment {
		for p.timeline[position].Name != span.Series.Name {
			position++
		}
		if p.timeline[position].Type != span.Series.Type {
			return true
		}
	}
	return false
}

// isTiny reports whether a chunk is one of very many that cost whoever reads them more than their points do.
func (p *planner) isTiny(chunk *tsfile.Chunk) bool {
	const tinyRows = 32
	return p.joinsTiny && chunk.Stats.Count < tinyRows
}

// clusters sorts inputs by time, and yields them in runs that overlap no other run.
func clusters(inputs []input) iter.Seq[[]input] {
	slices.SortFunc(inputs, func(a, b input) int { return cmp.Or(cmp.Compare(a.times.Start, b.times.Start), compareAge(a, b)) })
	return func(yield func([]input) bool) {
		for rest := inputs; len(rest) > 0; {
			n := 1
			end := rest[0].times.End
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
	p.timeline = series
	l := p.listChunks(holders, series[:1])
	p.joinsTiny = len(l.chunks) >= p.view.limits.manyChunks
	// Overlaps that follow each other are merged together, so that they do not leave many small chunks.
	firstOverlapping := 0
	before := timerange.None
	for i, listed := range l.chunks {
		times := l.timesOf(listed)
		isAlone := !times.Overlaps(before) && (i+1 == len(l.chunks) || l.timesOf(l.chunks[i+1]).Start > times.End)
		before = before.Union(times)
		if !isAlone || p.isTiny(l.chunkOf(listed)) {
			continue
		}
		chunk := l.inputOf(listed)
		if p.mustMerge([]input{chunk}) {
			continue
		}
		if !p.planOverlapping(l, l.chunks[firstOverlapping:i]) || !p.planLoneChunk(chunk) {
			return false
		}
		firstOverlapping = i + 1
	}
	return p.planOverlapping(l, l.chunks[firstOverlapping:])
}

// planOverlapping takes chunks some thousands at a time.
func (p *planner) planOverlapping(l *chunkList, chunks []listedChunk) bool {
	if len(chunks) == 0 {
		return true
	}
	inputs := maxJobsAtOnce * p.view.limits.job.inputs / int64(min(len(p.timeline), 128))
	listed := size{rows: math.MaxInt64, points: math.MaxInt64, bytes: math.MaxInt64, inputs: max(inputs, 1)}
	for o := range divideOverlap(l.inputs(chunks), &limits{job: listed}) {
		if !p.planPages(o.inputs, o.times) {
			return false
		}
	}
	return true
}

// planLoneChunk takes the parts that start in the window, with all that they have in the scope.
func (p *planner) planLoneChunk(chunk input) bool {
	if !chunk.times.Overlaps(p.window) || !chunk.times.Overlaps(p.part) {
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

// planPages takes what chunks that overlap have within some times, and within the window.
func (p *planner) planPages(chunks []input, times timerange.Range) bool {
	if !slices.ContainsFunc(chunks, func(chunk input) bool { return chunk.times.Overlaps(p.part) }) {
		return true
	}
	var lone, overlapping []input
	flush := func() bool {
		ok := p.passOnPages(lone) && p.planOverlaps(overlapping)
		lone, overlapping = nil, nil
		return ok
	}
	for cluster := range clusters(p.pagesOf(chunks, times)) {
		if p.mustMerge(cluster) {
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

func (p *planner) pagesOf(chunks []input, within timerange.Range) []input {
	pages := make([]input, 0, len(chunks))
	within = within.Intersect(p.window)
	for _, chunk := range chunks {
		if !chunk.times.Overlaps(within) {
			continue
		}
		segments := chunk.segment.ByPage()
		if segments == nil {
			segments = []tsfile.Segment{chunk.segment}
		}
		for _, segment := range segments {
			inWindow := segment.Rows().Times().Intersect(p.window)
			times := inWindow.Intersect(within)
			if !times.IsEmpty() {
				pages = append(pages, input{device: chunk.device, segment: segment, file: chunk.file, times: times, isCut: times != inWindow})
			}
		}
	}
	return pages
}

package view

import (
	"cmp"
	"context"
	"iter"
	"math"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/rows"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// A Stretch is some columns of one device over some times, which a worker can turn into rows alone.
//
// It is an overlap of all the pages that those columns have at those times. So the merger, which puts the
// points of overlapping files into common rows, also does that for the series of a device that is not aligned.
type Stretch struct {
	// Rows is an estimate, as points is.
	Rows int64

	points  int64
	reader  *Reader
	overlap *overlap
	size    StretchSize
}

// A StretchSize says how a device is divided. It shapes the batches, which depend on nothing else but the files.
type StretchSize struct {
	// Points is about how many a stretch should have.
	Points int64
	// MaxRows limits a batch.
	MaxRows int
}

const (
	// A page of a wide device has many times the points that a stretch should. Each stretch that takes some of
	// its rows decodes all of them, so it is cut only above cutAbove times that size, into parts of cutInto times.
	cutAbove, cutInto = 4, 3
	// A batch takes at most this many bytes for each point that a stretch should have, unless it is one row.
	maxBytesPerPoint = 48
	// The pages of this many stretches are listed at a time.
	stretchesListed = 64
)

// Stretches yields in time order those of a device, of the columns that it wants.
func (r *Reader) Stretches(place Place, wants func(column string) bool, size StretchSize) iter.Seq2[*Stretch, error] {
	return func(yield func(*Stretch, error) bool) {
		p := &planner{Reader: r, window: r.scope.Times}
		holders, err := p.readDevice(r.devices[place.from:place.to])
		if err != nil {
			yield(nil, r.blame(err))
			return
		}
		if len(holders) == 0 {
			return // a file has changed since Outlines, which CheckUnchanged will report
		}
		for i := range holders {
			holders[i].columns = slices.DeleteFunc(holders[i].columns, func(s *tsfile.Series) bool { return !wants(s.Name) })
		}
		columns := p.joinColumns(holders)
		device := rows.Device{ID: holders[0].ID}
		for _, s := range columns {
			device.Series = append(device.Series, rows.Series{Name: s.Name, Format: tsfile.Format{Type: s.Type}})
		}
		timelines := len(columns)
		if holders[0].Aligned() {
			timelines = 1
		}
		for o := range p.divideDevice(p.chunksOfDevice(holders, columns), size, timelines) {
			o.device = device
			whole := Stretch{Rows: o.size.rows / int64(timelines), points: o.size.points, reader: r, overlap: o, size: size}
			for s := range whole.parts() {
				if !yield(s, nil) {
					return
				}
			}
		}
	}
}

func (p *planner) chunksOfDevice(holders []holder, columns []*tsfile.Series) iter.Seq[input] {
	leads := columns
	if holders[0].Aligned() {
		leads = []*tsfile.Series{&holders[0].Series[0]}
	}
	l := p.listChunks(holders, leads)
	return l.inputs(l.chunks)
}

// divideDevice divides chunks into runs, and each run by its pages, so that the pages of a large device are
// never all listed at once. A small device is not divided at all.
func (p *planner) divideDevice(chunks iter.Seq[input], wanted StretchSize, timelines int) iter.Seq[*overlap] {
	const bytesPerPoint = 8
	inputs := defaultLimits.job.inputs + int64(timelines)
	job := size{rows: int64(max(wanted.MaxRows/2, 1) * timelines), points: wanted.Points, bytes: bytesPerPoint * wanted.Points, inputs: inputs}
	run := size{rows: math.MaxInt64, points: stretchesListed * job.points, bytes: math.MaxInt64, inputs: maxJobsAtOnce * inputs}
	return func(yield func(*overlap) bool) {
		for o := range divideOverlap(chunks, &limits{job: run}) {
			o.limits = &limits{job: job}
			parts := slices.Values([]*overlap{o})
			if o.inJobs() > 1 {
				parts = divideInputs(p.pagesOf(o.inputs, o.times), job)
			}
			for part := range parts {
				// Only a stretch of very long texts, or of very many files, has too much to read at once.
				part.oversized = part.size.bytes > maxJobsAtOnce*job.bytes
				if !yield(part) {
					return
				}
			}
		}
	}
}

// divideInputs is divideOverlap for inputs in any order.
func divideInputs(inputs []input, job size) iter.Seq[*overlap] {
	slices.SortFunc(inputs, func(a, b input) int { return cmp.Or(cmp.Compare(a.times.Start, b.times.Start), compareAge(a, b)) })
	return divideOverlap(slices.Values(inputs), &limits{job: job})
}

// parts cuts a stretch that is far too large into equal lengths of time.
func (s Stretch) parts() iter.Seq[*Stretch] {
	n := int64(1)
	if s.points > cutAbove*s.size.Points {
		n = s.points/(cutInto*s.size.Points) + 1
	}
	whole := s.overlap
	length := (uint64(whole.times.End) - uint64(whole.times.Start)) / uint64(n)
	return func(yield func(*Stretch) bool) {
		for rest := whole.times; ; {
			o := *whole
			o.times = rest
			if uint64(rest.End)-uint64(rest.Start) > length {
				o.times.End = rest.Start + int64(length)
			}
			isLast := o.times.End == rest.End
			rest.Start = o.times.End + 1
			if n > 1 {
				o.inputs = slices.DeleteFunc(slices.Clone(o.inputs), func(in input) bool { return !in.times.Overlaps(o.times) })
			}
			part := &Stretch{Rows: s.Rows / n, points: s.points / n, reader: s.reader, overlap: &o, size: s.size}
			if !yield(part) || isLast {
				return
			}
		}
	}
}

// Size estimates the memory that reading the stretch takes.
func (s *Stretch) Size() int64 {
	const perSpan = 512
	bytes := 8*(s.Rows+s.points) + s.overlap.size.bytes
	for _, in := range s.overlap.inputs {
		bytes += perSpan * int64(len(in.segment))
	}
	return bytes
}

// IsDone reports whether all its batches have been read.
func (s *Stretch) IsDone() bool { return s.overlap.times.IsEmpty() }

// A Batch is the next rows of a stretch, of which there may be none. A row of a tree device has a value, and
// one of a table need not.
type Batch struct {
	rows.Packed
	Figures  Figures
	Warnings fault.List
	// SourceBytes is its share of the files.
	SourceBytes int64
}

// Next reads a batch into the arena. Most stretches have only one.
func (s *Stretch) Next(ctx context.Context, arena *rows.Arena) (*Batch, error) {
	m := s.reader.newMerger(s.overlap)
	defer m.release()
	batch := new(Batch)
	done, err := m.takeSlice(ctx, s.size.MaxRows, func(ctx context.Context, times []int64, slice timerange.Range) error {
		before := *arena
		err := m.packSlice(ctx, times, slice, &batch.Packed, arena, maxBytesPerPoint*s.size.Points)
		if err != nil {
			*arena = before
		}
		return err
	})
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), s.reader.blame(err))
	}
	defer done.Release()
	if !s.reader.scope.Space.Table {
		batch.DropEmptyRows()
	}
	batch.Figures = done.figures
	batch.Figures.Deleted = done.PointsDeleted
	batch.Figures.Kept = batch.Points()
	batch.Warnings = done.Warnings
	batch.SourceBytes = done.SourceBytes
	return batch, nil
}

// packSlice is mergeSlice for a reader of rows. They may take about that much room in the arena.
func (m *merger) packSlice(ctx context.Context, times []int64, slice timerange.Range, out *rows.Packed, arena *rows.Arena, room int64) error {
	full := arena.Size() + room
	*out = rows.Packed{Times: arena.Times(times)}
	m.locator.reset(times)
	// A block's pages are read whole, however few of their rows the slice has.
	height := len(times)
	for _, in := range m.overlap.inputs {
		height = max(height, int(in.segment.Rows().Count))
	}
	for columns := range m.blocks(height) {
		if err := m.fillBlock(ctx, columns, times, slice); err != nil {
			return err
		}
		for i := range m.block {
			out.Columns = append(out.Columns, arena.Pack(&m.block[i], len(times)))
		}
		if arena.Size() > full && len(times) > 1 {
			return errSliceTooLarge
		}
	}
	return nil
}

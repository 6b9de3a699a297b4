package view

import (
	"iter"
	"slices"

	"tsload/internal/rows"
	"tsload/internal/timerange"
)

// limits bound the work on overlaps. They do not depend on the workers, because they shape the outputs.
type limits struct {
	// job is large enough that few pages are decoded by two jobs, and small enough that each worker can have one.
	job size
	// A slice has up to sliceRows rows, encodes to about sliceBytes at most, and holds up to sliceText of text at once.
	sliceRows, sliceBytes int64
	sliceText             int
	// blockCells is how many cells are in memory at once.
	blockCells int
	// manyChunks is how many a timeline must have for its tiny ones to be joined.
	manyChunks int
	// open is the most that is read without merging it in groups first.
	open crowd
}

var defaultLimits = limits{
	job:        size{rows: 1 << 17, points: 1 << 20, bytes: 2 << 20, inputs: 1 << 13},
	sliceRows:  1 << 18,
	sliceBytes: 4 << 20,
	sliceText:  8 << 20,
	blockCells: 1 << 19,
	manyChunks: 1 << 12,
	open:       crowd{files: 1 << 12, devices: 1 << 20},
}

// An overlap is pages of one timeline that must be merged, within some times.
type overlap struct {
	limits *limits
	device rows.Device
	// inputs are in the order of their first times.
	inputs []input
	// times is what is still to be merged.
	times timerange.Range
	size  size
	// oversized says that the result may be too large to hold at once.
	oversized bool
}

// A size is how much some inputs have.
type size struct{ rows, points, bytes, inputs int64 }

func (s *size) add(in input) {
	s.rows += in.segment.Rows().Count
	s.inputs++
	for i := range in.segment {
		s.points += in.segment[i].Stats.Count
		s.bytes += in.segment[i].Size() + in.segment[i].LongValuesSize()
	}
}

// inJobs returns how many jobs' worth the overlap is.
func (o *overlap) inJobs() float64 {
	s, job := o.size, o.limits.job
	return max(float64(s.rows)/float64(job.rows), float64(s.points)/float64(job.points), float64(s.bytes)/float64(job.bytes),
		float64(s.inputs)/float64(job.inputs))
}

// maxJobsAtOnce is the size above which an overlap is oversized.
const maxJobsAtOnce = 4

// cost counts the pages as read and as written, the merged times, and a block of cells.
func (o *overlap) cost() int64 {
	return 2*o.size.bytes + 256*o.size.inputs + 24*min(o.size.rows, o.limits.sliceRows) + 8*min(o.size.points, int64(o.limits.blockCells))
}

// divideOverlap cuts pages, which are in the order of their first times, into overlaps of about one job
// each. A page that crosses a cut is in both. So a cut is made only where more has ended than goes on, and
// pages that all overlap each other stay together however many they are.
func divideOverlap(pages iter.Seq[input], l *limits) iter.Seq[*overlap] {
	return func(yield func(*overlap) bool) {
		o := &overlap{limits: l}
		nextTry := 1.0
		for page := range pages {
			if o.size.inputs == 0 {
				o.times = page.times
			}
			if o.inJobs() >= nextTry {
				nextTry = 1.25 * o.inJobs()
				rest := o.cutAt(page.times.Start)
				if rest != nil {
					if !yield(o) {
						return
					}
					o = rest
					nextTry = 1
				}
			}
			o.add(page)
		}
		if o.size.inputs > 0 {
			yield(o)
		}
	}
}

func (o *overlap) add(in input) {
	o.inputs = append(o.inputs, in)
	o.times.End = max(o.times.End, in.times.End)
	o.size.add(in)
	o.oversized = o.inJobs() > maxJobsAtOnce
}

// cutAt ends the overlap before a time, and returns the one that goes on from there. It returns nil if
// that is a bad place.
func (o *overlap) cutAt(t int64) *overlap {
	rest := &overlap{limits: o.limits, times: timerange.Of(t, t)}
	for _, in := range o.inputs {
		if in.times.End >= t {
			rest.add(in)
		}
	}
	manyHaveEnded := o.size.inputs >= o.limits.job.inputs && 2*rest.size.inputs <= o.size.inputs
	if 2*rest.size.points > o.size.points && !manyHaveEnded {
		return nil
	}
	o.times.End = min(o.times.End, t-1)
	// The next is likely to have as many.
	rest.inputs = slices.Grow(rest.inputs, len(o.inputs))
	return rest
}

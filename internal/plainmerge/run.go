package plainmerge

import (
	"cmp"
	"math"
	"slices"

	"tsload/internal/cast"
	"tsload/internal/encoding"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A run is the points of one file's series that a cursor has not passed yet.
type run struct {
	series   Series
	lastType tsfile.DataType
	// order is the file's place in the order of overwrites.
	order int

	// decoded has the next points from position on, and data their byte strings.
	decoded  []storedPoint
	position int
	data     []byte
	// unread has the times of the points after those.
	unread []timerange.Range
	// reach is how far past its first time one decoding goes. It follows how many points there is room for.
	reach uint64
}

// A storedPoint has its value as an encoding.Stream does.
type storedPoint struct{ time, value int64 }

const storedPointSize = 16

func newRun(series Series, order int, within timerange.Range) *run {
	return &run{series: series, lastType: series.Part.lastType(series.Series), order: order, unread: stretchesOf(series.Series, within), reach: math.MaxUint64}
}

func (r *run) hasDecoded() bool { return r.position < len(r.decoded) }

func (r *run) isEnded() bool { return !r.hasDecoded() && len(r.unread) == 0 }

// nextTime returns the time of the next point, or if that is not decoded a time that is no later.
func (r *run) nextTime() int64 {
	if r.hasDecoded() {
		return r.decoded[r.position].time
	}
	return r.unread[0].Start
}

// take returns the next point, which must be decoded.
func (r *run) take() Point {
	p := r.decoded[r.position]
	r.position++
	if r.series.Type == tsfile.Vector {
		return Point{Time: p.time, Type: tsfile.Vector, From: &r.series}
	}
	stored := r.series.Type.ValueOf(p.value, r.data)
	point := Point{Time: p.time, Value: stored, Type: r.lastType, Stored: stored, From: &r.series}
	if r.lastType != r.series.Type {
		point.Value = cast.Value(r.series.Type, r.lastType, stored)
	}
	return point
}

// decode reads the next stretch, or as much of it as fits in about that many bytes.
func (r *run) decode(walker *walk.Walker, room int64) {
	r.decoded = r.decoded[:0]
	r.position = 0
	// A point that was taken may still refer to the old bytes.
	r.data = nil
	times := r.unread[0]
	if distance(times.Start, times.End) > r.reach {
		times.End = times.Start + int64(r.reach)
	}
	part := r.series.Part
	for p, err := range walker.Points(part.Device, r.series.Series, walk.Selection{Times: times}) {
		if err != nil {
			part.Owner.Fail(err)
			r.unread = nil
			return
		}
		if r.size() >= room && p.Time != r.decoded[len(r.decoded)-1].time {
			times.End = p.Time - 1
			r.reach = distance(times.Start, times.End)
			break
		}
		r.store(p)
	}
	if r.size() < room/2 {
		r.reach = 2*min(r.reach, math.MaxUint64/2) + 1
	}
	if times.End < r.unread[0].End {
		r.unread[0].Start = times.End + 1
	} else {
		r.unread = r.unread[1:]
	}
}

func distance(from, to int64) uint64 { return uint64(to) - uint64(from) }

func (r *run) size() int64 { return int64(storedPointSize*len(r.decoded) + len(r.data)) }

// store copies a byte string, so as not to keep the rest of its chunk in memory.
func (r *run) store(p walk.Point) {
	value := p.Bits
	if len(p.Bytes) > 0 {
		value = encoding.Ref(len(r.data), len(p.Bytes))
		r.data = append(r.data, p.Bytes...)
	}
	r.decoded = append(r.decoded, storedPoint{p.Time, value})
}

// stretchPoints is about how many points of small chunks are decoded together.
const stretchPoints = 1 << 14

// stretchesOf divides the times of a series at gaps between its chunks, so that no chunk is read twice.
func stretchesOf(s *tsfile.Series, within timerange.Range) (stretches []timerange.Range) {
	var chunks []*tsfile.Statistics
	for i := range s.Chunks {
		stats := &s.Chunks[i].Stats
		if stats.Times().Overlaps(within) {
			chunks = append(chunks, stats)
		}
	}
	slices.SortFunc(chunks, func(a, b *tsfile.Statistics) int { return cmp.Compare(a.Start, b.Start) })
	var points int64
	for _, chunk := range chunks {
		times := chunk.Times().Intersect(within)
		last := len(stretches) - 1
		if last < 0 || points >= stretchPoints && times.Start > stretches[last].End {
			stretches = append(stretches, times)
			points = chunk.Count
		} else {
			stretches[last] = stretches[last].Union(times)
			points += chunk.Count
		}
	}
	return stretches
}

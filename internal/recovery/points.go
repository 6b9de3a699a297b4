package recovery

import (
	"slices"

	"tsload/internal/encoding"
)

// points are some of one series, or the rows of an aligned device, which have times alone.
type points struct {
	times []int64
	// values are as encoding.Stream holds them. Byte strings are in data, in the order of the values.
	values []int64
	data   []byte
}

func (p *points) reset() { p.times, p.values, p.data = p.times[:0], p.values[:0], p.data[:0] }

func (p *points) size() int64 { return int64(8*len(p.times) + 8*len(p.values) + len(p.data)) }

func (p *points) capacity() int64 { return int64(8*cap(p.times) + 8*cap(p.values) + cap(p.data)) }

func (p *points) addText(t int64, text []byte) {
	p.times = append(p.times, t)
	p.values = append(p.values, encoding.Ref(len(p.data), len(text)))
	p.data = append(p.data, text...)
}

// sort puts the points in time order, and keeps the last of each time. It merges the stretches that rise
// already, which are mostly few.
func (p *points) sort(spare *points, text bool) {
	ends := risingStretches(p.times)
	if len(ends) <= 1 {
		return
	}
	from, to := p, spare
	for ; len(ends) > 1; from, to = to, from {
		to.times = slices.Grow(to.times[:0], len(from.times))
		to.values = slices.Grow(to.values[:0], len(from.values))
		start := 0
		for i := 0; i < len(ends); i += 2 {
			middle, end := ends[i], ends[min(i+1, len(ends)-1)]
			to.appendMerged(from, start, middle, end)
			ends[i/2] = len(to.times)
			start = end
		}
		ends = ends[:(len(ends)+1)/2]
	}
	if from != p {
		p.times = append(p.times[:0], from.times...)
		p.values = append(p.values[:0], from.values...)
	}
	if text {
		p.orderText(spare)
	}
}

// risingStretches returns where each ends.
func risingStretches(times []int64) (ends []int) {
	for i := 1; i < len(times); i++ {
		if times[i] <= times[i-1] {
			ends = append(ends, i)
		}
	}
	if ends == nil {
		return nil
	}
	return append(ends, len(times))
}

// appendMerged merges two neighbouring stretches, of which the second wins.
func (p *points) appendMerged(from *points, start, middle, end int) {
	hasValues := len(from.values) > 0
	a, b := start, middle
	for a < middle && b < end {
		next := b
		switch {
		case from.times[a] < from.times[b]:
			next = a
			a++
		case from.times[a] == from.times[b]:
			a++
			b++
		default:
			b++
		}
		p.times = append(p.times, from.times[next])
		if hasValues {
			p.values = append(p.values, from.values[next])
		}
	}
	p.times = append(append(p.times, from.times[a:middle]...), from.times[b:end]...)
	if hasValues {
		p.values = append(append(p.values, from.values[a:middle]...), from.values[b:end]...)
	}
}

func (p *points) orderText(spare *points) {
	spare.data = spare.data[:0]
	for i, ref := range p.values {
		text := encoding.Deref(p.data, ref)
		p.values[i] = encoding.Ref(len(spare.data), len(text))
		spare.data = append(spare.data, text...)
	}
	p.data = append(p.data[:0], spare.data...)
}

// textStart and textEnd return where a byte string lies in its data.
func textStart(ref int64) int64 { return ref >> 32 }
func textEnd(ref int64) int64   { return ref>>32 + int64(uint32(ref)) }

package view

import (
	"cmp"
	"iter"
	"slices"

	"tsload/internal/timerange"
	"tsload/internal/tsfile"
)

// A chunkList has the chunks of some timelines in a scope. It takes eight bytes for each, since there can be
// millions, and makes an input of one only when that is asked for.
type chunkList struct {
	times  timerange.Range
	leads  []lead
	chunks []listedChunk
}

// A lead is a series that has its own times, in one file.
type lead struct {
	holder
	series *tsfile.Series
}

type listedChunk struct{ lead, ordinal int32 }

// listChunks returns, in the order of their first times, the chunks of the series that have these names.
func (p *planner) listChunks(holders []holder, named []*tsfile.Series) *chunkList {
	l := &chunkList{times: p.scope.Times}
	for _, wanted := range named {
		for _, h := range holders {
			series := h.Named(wanted.Name)
			if series != nil && h.has(series) {
				l.add(lead{h, series})
			}
		}
	}
	slices.SortFunc(l.chunks, func(a, b listedChunk) int {
		return cmp.Or(cmp.Compare(l.timesOf(a).Start, l.timesOf(b).Start), cmp.Compare(l.leads[a.lead].file, l.leads[b.lead].file),
			cmp.Compare(a.ordinal, b.ordinal), cmp.Compare(l.chunkOf(a).Offset, l.chunkOf(b).Offset))
	})
	return l
}

// add leaves out what is deleted whole.
func (l *chunkList) add(next lead) {
	l.chunks = slices.Grow(l.chunks, len(next.series.Chunks))
	for ordinal := range next.series.Chunks {
		chunk := &next.series.Chunks[ordinal]
		times := chunk.Stats.Times()
		if times.Overlaps(l.times) && !next.Deleted(next.series, chunk).Covers(times) {
			l.chunks = append(l.chunks, listedChunk{int32(len(l.leads)), int32(ordinal)})
		}
	}
	l.leads = append(l.leads, next)
}

func (l *chunkList) chunkOf(c listedChunk) *tsfile.Chunk {
	return &l.leads[c.lead].series.Chunks[c.ordinal]
}

func (l *chunkList) timesOf(c listedChunk) timerange.Range {
	return l.chunkOf(c).Stats.Times().Intersect(l.times)
}

func (l *chunkList) inputOf(c listedChunk) input {
	from := &l.leads[c.lead]
	var columns []*tsfile.Series
	if from.Aligned() {
		columns = from.columns
	}
	segment := append(make(tsfile.Segment, 0, 1+len(columns)), from.Whole(from.series, l.chunkOf(c)))
	for _, s := range columns {
		segment = append(segment, from.Whole(s, s.ChunkFor(int(c.ordinal))))
	}
	return input{device: from.Device, segment: segment, file: from.file, times: l.timesOf(c)}
}

func (l *chunkList) inputs(chunks []listedChunk) iter.Seq[input] {
	return func(yield func(input) bool) {
		for _, c := range chunks {
			if !yield(l.inputOf(c)) {
				return
			}
		}
	}
}

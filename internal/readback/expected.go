package readback

import (
	"cmp"
	"slices"

	"tsload/internal/fault"
	"tsload/internal/source"
	"tsload/internal/tsfile"
)

// distinctTimes counts the timestamps that deletions leave of a series. A chunk that stands alone is
// counted from its statistics.
func (c *counter) distinctTimes(d *tsfile.Device, deletions *source.Deletions, s *tsfile.Series) (total int64, err error) {
	if deletions.Erases(s) {
		return 0, nil
	}
	var chunks []*tsfile.Chunk
	for i := range s.Chunks {
		if chunk := &s.Chunks[i]; chunk.Stats.Count > 0 && !deletions.Of(s, chunk).Covers(chunk.Stats.Start, chunk.Stats.End) {
			chunks = append(chunks, chunk)
		}
	}
	slices.SortFunc(chunks, func(a, b *tsfile.Chunk) int { return cmp.Compare(a.Stats.Start, b.Stats.Start) })
	for len(chunks) > 0 {
		times, n := spanOf(chunks[0].Stats), 1
		for ; n < len(chunks) && chunks[n].Stats.Start <= times.last; n++ {
			times = times.union(spanOf(chunks[n].Stats))
		}
		count := chunks[0].Stats.Count
		if n > 1 || deletions.Of(s, chunks[0]).Overlaps(times.first, times.last) {
			if count, err = c.decodedTimes(d, deletions, s, times); err != nil {
				return 0, err
			}
		}
		total, chunks = total+count, chunks[n:]
	}
	return total, nil
}

func (c *counter) decodedTimes(d *tsfile.Device, deletions *source.Deletions, s *tsfile.Series, times span) (count int64, _ error) {
	var last int64
	for p, err := range c.src.Points(&c.reader, d, deletions, s, times.selection()) {
		if err != nil {
			return 0, fault.Of(err)
		}
		if count == 0 || p.Time != last {
			count, last = count+1, p.Time
		}
	}
	return count, nil
}

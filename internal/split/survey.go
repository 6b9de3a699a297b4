package split

import (
	"tsload/internal/manifest"
	"tsload/internal/partition"
	"tsload/internal/tsfile"
)

// A pass is one walk over a source, for the devices of one model within a window of time.
type pass struct {
	table  bool
	window partition.Slot
}

// A survey is what the index says of the devices of one model.
type survey struct {
	extent manifest.Extent
	bytes  int64
	// suspect says that the target may not read every chunk, or that a series' chunks are out of time order.
	suspect bool
}

// eachChunk calls visit with the statistics of each chunk's rows, which for an aligned column are
// those of its time chunk.
func (r *recipe) eachChunk(visit func(d *tsfile.Device, c *tsfile.Chunk, rows tsfile.Statistics)) error {
	for d, err := range r.source.Devices() {
		if err != nil {
			return err
		}
		for i := range d.Series {
			for k := range d.Series[i].Chunks {
				c := &d.Series[i].Chunks[k]
				rows := c.Stats
				if c.Role == tsfile.ValueColumn {
					rows = d.Series[0].Chunks[c.Turn].Stats
				}
				visit(d, c, rows)
			}
		}
	}
	return nil
}

// surveyModels returns a survey for the tree model, under false, and for the table model.
func (r *recipe) surveyModels() (map[bool]*survey, error) {
	models := map[bool]*survey{false: {}, true: {}}
	var before tsfile.Statistics
	return models, r.eachChunk(func(d *tsfile.Device, c *tsfile.Chunk, rows tsfile.Statistics) {
		s := models[d.Table]
		if c.Role != tsfile.ValueColumn {
			s.suspect = s.suspect || c.Turn > 0 && rows.Start <= before.End
			before = rows
		}
		s.extent.Add(manifest.ExtentOf(c.Role, c.Stats))
		s.bytes += c.End() - c.Offset
		s.suspect = s.suspect || !r.target.Reads(c.Format) || c.ScalesFloats() && !r.target.ReadsFloatOverflow
	})
}

const surveyCells = 1024

// planPasses divides time into windows of about limit bytes, so that each partition can be finished
// and sent as one file. A chunk is read once for each window that it reaches into, so where chunks
// are long, windows grow beyond the limit and their partitions go in several files.
func (r *recipe) planPasses(table bool, s *survey, limit int64) ([]pass, error) {
	if s.bytes <= limit {
		return []pass{{table, partition.All}}, nil
	}
	// Cells are equal runs of partitions. Unsigned differences cannot overflow.
	base, interval := uint64(r.scheme.Of(s.extent.MinTime).Last), uint64(r.scheme.Interval)
	partitionOf := func(t int64) uint64 {
		if t <= int64(base) {
			return 0
		}
		return (uint64(t)-base-1)/interval + 1
	}
	perCell := partitionOf(s.extent.MaxTime)/surveyCells + 1
	// Each holds the change from the cell before.
	var own, crossing [surveyCells + 1]float64
	err := r.eachChunk(func(d *tsfile.Device, c *tsfile.Chunk, rows tsfile.Statistics) {
		if d.Table != table || rows.Count == 0 {
			return
		}
		first, last := partitionOf(rows.Start)/perCell, partitionOf(rows.End)/perCell
		size := float64(c.End() - c.Offset)
		own[first] += size / float64(last-first+1)
		own[last+1] -= size / float64(last-first+1)
		crossing[first] += size
		crossing[last] -= size
	})
	var passes []pass
	window := partition.All
	var held, inCell, acrossEnd float64
	for cell := range partitionOf(s.extent.MaxTime) / perCell {
		inCell, acrossEnd = inCell+own[cell], acrossEnd+crossing[cell]
		held += inCell
		// The margin is for the estimate's error, which would leave small files over.
		if next := inCell + own[cell+1]; held+next > 0.8*float64(limit) && held > 0 && acrossEnd <= 2*held {
			window.Last = int64(base + ((cell+1)*perCell-1)*interval)
			passes = append(passes, pass{table, window})
			window, held = partition.Slot{First: window.Last + 1, Last: partition.All.Last}, 0
		}
	}
	return append(passes, pass{table, window}), err
}

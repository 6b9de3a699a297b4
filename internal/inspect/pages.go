package inspect

import (
	"cmp"
	"maps"
	"math"
	"math/big"
	"slices"

	"tsload/internal/manifest"
	"tsload/internal/mods"
	"tsload/internal/partition"
	"tsload/internal/source"
	"tsload/internal/split"
	"tsload/internal/tsfile"
)

// A Plan is what a split would do with the pages, unless it has to repair some.
type Plan struct {
	PagesCopied  int64 `json:"pages_copied"`
	PagesCut     int64 `json:"pages_cut"`
	PagesDropped int64 `json:"pages_dropped"`
	BytesCopied  int64 `json:"bytes_copied"`
	BytesCut     int64 `json:"bytes_cut"`
}

func (d *describer) addPages(src *source.Source, device *tsfile.Device, deletions *source.Deletions) error {
	// What becomes of each page of each time chunk, which its columns follow.
	var rowActions [][]split.Action
	for i := range device.Series {
		s := &device.Series[i]
		for k := range s.Chunks {
			chunk := &s.Chunks[k]
			d.addCodec(chunk)
			deleted := deletions.Of(s, chunk)
			var actions []split.Action
			for page, err := range src.PageHeaders(&chunk.Place) {
				if err != nil {
					return err
				}
				if chunk.OnePage && !page.IsEmpty() {
					page.Stats = chunk.Stats
				}
				action := split.ActionFor(page.Stats, d.scheme.Of(page.Stats.Start), deleted)
				if s.Role == tsfile.ValueColumn && action == split.Copy {
					if rows := rowActions[chunk.Turn]; len(actions) < len(rows) {
						action = rows[len(actions)]
					}
				}
				if actions = append(actions, action); page.Stats.Count > 0 {
					d.addPage(s.Role, &page, action, deleted)
				}
			}
			if s.Role == tsfile.TimeColumn {
				rowActions = append(rowActions, actions)
			}
		}
	}
	return nil
}

func (d *describer) addCodec(chunk *tsfile.Chunk) {
	key := chunk.Format
	key.Role = 0
	c := d.codecs[key]
	if c == nil {
		c = &Codec{Type: key.Type.String(), Encoding: key.Encoding.String(), Compression: key.Compression.String()}
		d.codecs[key] = c
	}
	c.Chunks++
	c.Points += chunk.Stats.Count
	c.Bytes += chunk.End() - chunk.Offset
}

func (d *describer) addPage(role tsfile.Role, page *tsfile.PageHeader, action split.Action, deleted mods.Ranges) {
	extent := manifest.ExtentOf(role, page.Stats)
	if deleted.Overlaps(extent.MinTime, extent.MaxTime) {
		d.Deletions.PointsAtMost += extent.Points
	}
	switch action {
	case split.Drop:
		d.Plan.PagesDropped++
		d.Deletions.PointsAtLeast += extent.Points
		return
	case split.Copy:
		d.Plan.PagesCopied++
		d.Plan.BytesCopied += int64(page.BodySize)
	case split.Cut:
		d.Plan.PagesCut++
		d.Plan.BytesCut += int64(page.BodySize)
	}
	d.Add(extent)
	d.chart.add(extent)
}

// A Partition is about how many points a time partition has.
type Partition struct {
	ID        *big.Int `json:"partition"`
	FirstTime int64    `json:"first_time"`
	LastTime  int64    `json:"last_time"`
	// Points takes the points of a page that crosses a boundary as evenly spread.
	Points int64 `json:"points_estimate"`
}

const (
	maxCharted = 100_000
	maxSpread  = 1000
)

type chart struct {
	scheme     partition.Scheme
	points     map[partition.Slot]float64
	overflowed bool
}

func (c *chart) put(slot partition.Slot, points float64) {
	if _, known := c.points[slot]; !known && len(c.points) == maxCharted {
		c.overflowed = true
		return
	}
	c.points[slot] += points
}

func (c *chart) add(page manifest.Extent) {
	points, start, end := float64(page.Points), page.MinTime, page.MaxTime
	// A page over more partitions than it has points is mostly gaps, and only its ends are known.
	if n := c.scheme.Spanned(start, end, maxSpread+1); n > min(maxSpread, page.Points+page.Rows) {
		c.put(c.scheme.Of(start), points/2)
		c.put(c.scheme.Of(end), points/2)
		return
	}
	for slot := c.scheme.Of(start); ; slot = c.scheme.Of(slot.Last + 1) {
		c.put(slot, points*partition.Width(max(start, slot.First), min(end, slot.Last))/partition.Width(start, end))
		if slot.Last >= end {
			return
		}
	}
}

func (c *chart) partitions() []Partition {
	list := []Partition{}
	for _, slot := range slices.SortedFunc(maps.Keys(c.points), func(a, b partition.Slot) int { return cmp.Compare(a.First, b.First) }) {
		list = append(list, Partition{c.scheme.ID(slot.First), slot.First, slot.Last, int64(math.Round(c.points[slot]))})
	}
	return list
}

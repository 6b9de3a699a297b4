package inspect

import (
	"cmp"
	"context"
	"maps"
	"math"
	"math/big"
	"slices"

	"tsload/internal/cut"
	"tsload/internal/partition"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// A Plan is what a split would do with the pages, unless it has to repair some.
type Plan struct {
	PagesCopied  int64 `json:"pages_copied"`
	PagesCut     int64 `json:"pages_cut"`
	PagesDropped int64 `json:"pages_dropped"`
	BytesCopied  int64 `json:"bytes_copied"`
	BytesCut     int64 `json:"bytes_cut"`
}

func (d *describer) addPages(ctx context.Context, device *walk.Device) error {
	// What becomes of each page of each time chunk, which its columns follow.
	var rowActions [][]cut.Action
	for i := range device.Series {
		s := &device.Series[i]
		for k := range s.Chunks {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			chunk := &s.Chunks[k]
			d.addCodec(chunk)
			deleted := device.Deleted(s, chunk)
			var actions []cut.Action
			for page, err := range device.File.PageHeaders(&chunk.Place) {
				if err != nil {
					return err
				}
				if chunk.OnePage && !page.IsEmpty() {
					page.Stats = chunk.Stats
				}
				if page.Stats.Count > 0 && page.Stats.Start > page.Stats.End {
					return device.File.Damaged(page.Offset, "the page's statistics start at %d and end at %d", page.Stats.Start, page.Stats.End).In(device.NameOf(s))
				}
				action := cut.ActionFor(page.Stats, d.scheme.Of(page.Stats.Start), deleted)
				if s.Role == tsfile.ValueColumn && action == cut.Copy {
					rows := rowActions[chunk.Ordinal]
					if len(actions) < len(rows) {
						action = rows[len(actions)]
					}
				}
				actions = append(actions, action)
				if page.Stats.Count > 0 {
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

func (d *describer) addPage(role tsfile.Role, page *tsfile.PageHeader, action cut.Action, deleted timerange.Sets) {
	extent := tsfile.ExtentOf(role, page.Stats)
	if deleted.Overlaps(extent.Times()) {
		d.Deletions.PointsAtMost += extent.Points
	}
	switch action {
	case cut.Drop:
		d.Plan.PagesDropped++
		d.Deletions.PointsAtLeast += extent.Points
		return
	case cut.Copy:
		d.Plan.PagesCopied++
		d.Plan.BytesCopied += int64(page.BodySize)
	case cut.Cut:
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
	points     map[timerange.Range]float64
	overflowed bool
}

func (c *chart) put(one timerange.Range, points float64) {
	if _, known := c.points[one]; !known && len(c.points) == maxCharted {
		c.overflowed = true
		return
	}
	c.points[one] += points
}

func (c *chart) add(page tsfile.Extent) {
	points := float64(page.Points)
	times := page.Times()
	// A page over more partitions than it has points is mostly gaps, and only its ends are known.
	if c.scheme.Spanned(times, maxSpread+1) > min(maxSpread, page.Points+page.Rows) {
		c.put(c.scheme.Of(times.Start), points/2)
		c.put(c.scheme.Of(times.End), points/2)
		return
	}
	for one := c.scheme.Of(times.Start); ; one = c.scheme.Of(one.End + 1) {
		c.put(one, points*one.Intersect(times).Width()/times.Width())
		if one.End >= times.End {
			return
		}
	}
}

func (c *chart) partitions() []Partition {
	list := []Partition{}
	for _, one := range slices.SortedFunc(maps.Keys(c.points), func(a, b timerange.Range) int { return cmp.Compare(a.Start, b.Start) }) {
		list = append(list, Partition{c.scheme.ID(one.Start), one.Start, one.End, int64(math.Round(c.points[one]))})
	}
	return list
}

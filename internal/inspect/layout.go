package inspect

import (
	"tsload/internal/source"
	"tsload/internal/tsfile"
)

// A Layout is a file's data area, in order.
type Layout struct {
	File  string `json:"file"`
	Items []Item `json:"items"`
}

// The kinds of item.
const (
	GroupItem     = "group"
	ChunkItem     = "chunk"
	PageItem      = "page"
	EmptyPageItem = "empty-page"
	OperationItem = "operation-index"
)

// An Item is a chunk group header, a chunk, one of its pages, or an operation index range.
type Item struct {
	Kind   string `json:"kind"`
	Offset int64  `json:"offset"`
	// Size includes the header, and for a chunk its pages.
	Size   int64  `json:"size"`
	Device string `json:"device,omitempty"`
	*ChunkDetail
	*Points
}

// ChunkDetail is what a chunk's header says.
type ChunkDetail struct {
	Measurement string `json:"measurement"`
	Role        string `json:"role"`
	Type        string `json:"type"`
	Encoding    string `json:"encoding"`
	Compression string `json:"compression"`
	Pages       int    `json:"pages"`
	Indexed     bool   `json:"indexed"`
}

// Points is what the statistics of a chunk or page say, if it has any points.
type Points struct {
	Count   int64 `json:"count"`
	MinTime int64 `json:"min_time"`
	MaxTime int64 `json:"max_time"`
}

func pointsOf(s tsfile.Statistics) *Points {
	if s.Count == 0 {
		return nil
	}
	return &Points{s.Count, s.Start, s.End}
}

func readLayout(src *source.Source) (Layout, error) {
	layout := Layout{File: src.Path, Items: []Item{}}
	indexed := map[int64]*Points{}
	for d, err := range src.StoredDevices() {
		if err != nil {
			return layout, err
		}
		for _, s := range d.Series {
			for _, c := range s.Chunks {
				indexed[c.Offset] = pointsOf(c.Stats)
			}
		}
	}
	for r, err := range src.Records() {
		if err != nil {
			return layout, err
		}
		item := Item{Kind: OperationItem, Offset: r.Offset, Size: r.End() - r.Offset}
		if r.Kind != tsfile.ChunkRecord {
			if r.Kind == tsfile.GroupRecord {
				item.Kind = GroupItem
				item.Device = r.Device.String()
			}
			layout.Items = append(layout.Items, item)
			continue
		}
		item.Kind = ChunkItem
		item.ChunkDetail = &ChunkDetail{
			Measurement: string(r.Measurement), Role: r.Role.String(), Type: r.Type.String(), Encoding: r.Encoding.String(), Compression: r.Compression.String(),
		}
		item.Points, item.Indexed = indexed[r.Offset]
		layout.Items = append(layout.Items, item)
		for page, err := range src.PageHeaders(&r.Place) {
			if err != nil {
				return layout, err
			}
			one := Item{Kind: PageItem, Offset: page.Offset, Size: page.End - page.Offset, Points: pointsOf(page.Stats)}
			if page.IsEmpty() {
				one.Kind = EmptyPageItem
			} else if r.OnePage {
				one.Points = item.Points
			}
			item.Pages++
			layout.Items = append(layout.Items, one)
		}
	}
	return layout, nil
}

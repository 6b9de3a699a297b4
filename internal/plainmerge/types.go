package plainmerge

import (
	"hash/maphash"
	"slices"

	"tsload/internal/cast"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// lastTypes has the types of each series in the files of data directories, by a hash of its name.
type lastTypes map[uint64]cast.History

var nameSeed = maphash.MakeSeed()

// seriesKey is the same for a column in all devices of a table.
func seriesKey(device Name, measurement string) uint64 {
	type series struct {
		device      Name
		measurement string
	}
	if device.Table {
		device.ID = tsfile.NewDeviceID(new(device.ID.Table()))
	}
	return maphash.Comparable(nameSeed, series{device, measurement})
}

func hasPoints(s *tsfile.Series) bool {
	return slices.ContainsFunc(s.Chunks, func(c tsfile.Chunk) bool { return c.Stats.Count > 0 })
}

func (types lastTypes) add(f *File, d *walk.Device) {
	if !f.Rank.InDataDirectory() {
		return
	}
	name := nameOf(f, d)
	for _, s := range d.LiveColumns() {
		if hasPoints(s) {
			key := seriesKey(name, s.Name)
			history := types[key]
			history.Add(s.Type, f.Rank.CreatedMS())
			types[key] = history
		}
	}
}

// lastType returns the type in which a server would return one of the part's series.
func (p Part) lastType(s *tsfile.Series) tsfile.DataType {
	if !p.Owner.Rank.InDataDirectory() {
		return s.Type
	}
	last, explained := p.types[seriesKey(nameOf(p.Owner, p.Device), s.Name)].Last()
	if !explained || !cast.Possible(s.Type, last) {
		return s.Type
	}
	return last
}

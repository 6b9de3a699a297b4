package shape

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"tsload/internal/fault"
	"tsload/internal/timerange"
	"tsload/internal/tsfile"
	"tsload/internal/walk"
)

// Scan is the second half of opening a file of a database, which may be "". It leaves unread the devices that the index rules out.
// inOrder is as for walk.Open.
func (s *Shape) Scan(ctx context.Context, stored *tsfile.File, database string, inOrder bool) error {
	if !s.Selects() {
		return stored.Scan(ctx)
	}
	f := &file{Shape: s, stored: &walk.File{File: stored}, database: database}
	wantsDevice := func(d *tsfile.Device) bool {
		times := s.Times
		if !s.CanTrustIndex(stored, inOrder) && !d.Aligned() {
			times = timerange.All
		}
		s.noteMatches(f.nameOf(d.ID), d.Series)
		return slices.ContainsFunc(d.Series, func(series tsfile.Series) bool { return s.wants(&series, times) })
	}
	return stored.Narrow(ctx, f.wantsDevice, wantsDevice)
}

// CanTrustIndex reports whether the index alone tells what the shape leaves of a file. Up to 0.12, a chunk could have times outside its statistics.
func (s *Shape) CanTrustIndex(stored *tsfile.File, inOrder bool) bool {
	return inOrder || stored.Version != tsfile.V3 || s.Times == timerange.All
}

func (s *Shape) wants(series *tsfile.Series, times timerange.Range) bool {
	isWithin := func(c tsfile.Chunk) bool { return times == timerange.All || times.Overlaps(c.Stats.Times()) }
	isNamed := s.HasMeasurement(series.Name)
	if series.Role == tsfile.TimeColumn {
		isNamed = s.measurements == nil
	}
	return isNamed && slices.ContainsFunc(series.Chunks, isWithin)
}

func (f *file) wantsDevice(id tsfile.DeviceID) bool {
	if f.HasDevice(id) {
		return true
	}
	if len(f.Spec.Renames) > 0 {
		f.noteMatches(f.nameOf(id), nil)
	}
	return false
}

// A ByteRange is some of a file, up to but without To.
type ByteRange struct{ From, To int64 }

// SelectedBytes returns, in order, the parts of a scanned file that what is selected depends on: those chunks, and the index.
func (s *Selection) SelectedBytes(stored *walk.File) ([]ByteRange, error) {
	ranges := []ByteRange{{stored.DataEnd(), stored.Size}}
	for d, err := range stored.Devices() {
		if err != nil {
			return nil, err
		}
		if !s.HasDevice(d.ID) {
			continue
		}
		for _, series := range d.Series {
			if series.Role != tsfile.TimeColumn && !s.HasMeasurement(series.Name) {
				continue
			}
			for _, c := range series.Chunks {
				if s.Times.Overlaps(c.Stats.Times()) {
					ranges = append(ranges, ByteRange{c.Offset, c.End()})
				}
			}
		}
	}
	slices.SortFunc(ranges, func(a, b ByteRange) int { return cmp.Compare(a.From, b.From) })
	joined := ranges[:1]
	for _, r := range ranges[1:] {
		if last := &joined[len(joined)-1]; last.To == r.From {
			last.To = r.To
		} else {
			joined = append(joined, r)
		}
	}
	return joined, nil
}

// Try reports whether the shape may leave anything of a file, and fails if its series cannot have their new names.
// It reads only the index, and so the file need not have been scanned.
func (s *Shape) Try(ctx context.Context, stored *walk.File, database string) (leavesAnything bool, err error) {
	f := &file{Shape: s, stored: stored, database: database}
	for _, d := range f.listDevices() {
		l, err := f.checkedLayoutOf(d)
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return false, err
		}
		leavesAnything = leavesAnything || len(l.timelines) > 0
	}
	return leavesAnything, nil
}

// IsRefusal reports whether an error of Try is about the shape, and not about a file that cannot be read.
func IsRefusal(err error) bool {
	return err != nil && slices.Contains([]fault.Code{fault.Shape, fault.IllegalName}, fault.Of(err).Code)
}

func (f *file) checkedLayoutOf(d *newDevice) (*layout, error) {
	l, err := f.layoutOf(d)
	if err != nil {
		return nil, err
	}
	for _, stored := range l.origins {
		f.noteMatches(f.nameOf(stored.ID), stored.Series)
	}
	return l, f.checkNames(d.name, l)
}

// nameOf returns the name of a stored device.
func (f *file) nameOf(id tsfile.DeviceID) Device {
	switch {
	case f.stored.Version == tsfile.V3:
		return Device{ID: id}
	case !f.stored.IsTable(id):
		return TreeDevice(id.String())
	case f.Spec.FormatVersion == tsfile.V3 && f.isPathOutsideRoot(id):
		var nodes []string
		for _, segment := range id.Segments() {
			nodes = append(nodes, *segment)
		}
		return TreeDevice(strings.Join(nodes, "."))
	default:
		return Device{Table: true, Database: f.tableDatabase(), ID: id}
	}
}

// tableDatabase returns "" if the file does not name one for its tables.
func (f *file) tableDatabase() string {
	if isTreePath(f.database) {
		return ""
	}
	return f.database
}

// isPathOutsideRoot reports whether an id that passes for a table's was written as a path, such as "plant.d1".
func (f *file) isPathOutsideRoot(id tsfile.DeviceID) bool {
	schema := f.stored.Schema(id.Table())
	return (schema == nil || schema.IsForTree()) && !slices.Contains(id.Segments(), nil)
}

func (f *file) version() tsfile.Version {
	if f.MakesTables() {
		return tsfile.V4
	}
	return cmp.Or(f.Spec.FormatVersion, f.stored.Version)
}

// listDevices returns, in index order, the devices that the selected ones may become. It sets onlyRelabels.
func (f *file) listDevices() []*newDevice {
	ids := f.stored.DeviceIDs()
	byName := make(map[Device]*newDevice, len(ids))
	var devices []*newDevice
	f.onlyRelabels = !f.Selects() && !f.scale.changes() && f.stored.Deletions.Len() == 0 && !f.MakesTables()
	for _, id := range ids {
		if !f.wantsDevice(id) {
			continue
		}
		origin := f.nameOf(id)
		route := f.Route(origin)
		f.onlyRelabels = f.onlyRelabels && !origin.Table && len(route.ownRules) == 0
		for _, name := range route.destinations() {
			if byName[name] == nil {
				byName[name] = &newDevice{name: name, id: f.idOf(name)}
				devices = append(devices, byName[name])
			}
			d := byName[name]
			if name == origin && f.version() == f.stored.Version {
				d.id = id
			}
			d.origins = append(d.origins, id)
		}
	}
	slices.SortFunc(devices, func(a, b *newDevice) int { return a.id.Compare(b.id) })
	return devices
}

func (f *file) idOf(name Device) tsfile.DeviceID {
	if name.Table || name.ID == "" {
		return name.ID
	}
	return tsfile.TreeDeviceID(name.ID.Table(), f.version())
}

// blame names the file in a refusal.
func (f *file) blame(err error) error {
	e := fault.Of(err)
	e.File = f.stored.Path
	return e
}

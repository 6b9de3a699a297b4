package view

import (
	"cmp"
	"iter"
	"slices"

	"tsload/internal/tsfile"
)

// A deviceInFile is where a device has data: a position in the Reader's files, and one among that file's devices.
type deviceInFile struct{ file, position int32 }

// listDevices lists those of the scope's space, chooses the version that is written, and puts them in its order.
func (r *Reader) listDevices() {
	for file, src := range r.sources {
		for position := range src.DeviceCount() {
			stored := src.DeviceIDAt(position)
			if r.view.spaceOf(r.files[file], stored, src.IsTable(stored)) == r.scope.Space {
				r.devices = append(r.devices, deviceInFile{int32(file), int32(position)})
			}
		}
	}
	if r.Version == tsfile.V3 {
		r.sortDevices()
	}
	r.Version = r.view.versionFor(r.Version, r.deviceIDs())
	r.convertIDs()
	r.sortDevices()
}

func (r *Reader) sortDevices() {
	compare := func(a, b deviceInFile) int { return cmp.Or(r.idOf(a).Compare(r.idOf(b)), cmp.Compare(a.file, b.file)) }
	if !slices.IsSortedFunc(r.devices, compare) {
		slices.SortFunc(r.devices, compare)
	}
}

func (r *Reader) deviceIDs() iter.Seq[tsfile.DeviceID] {
	return func(yield func(tsfile.DeviceID) bool) {
		for _, d := range r.devices {
			if !yield(r.idOf(d)) {
				return
			}
		}
	}
}

func (r *Reader) convertIDs() {
	r.converted = map[int32][]tsfile.DeviceID{}
	for _, d := range r.devices {
		src := r.sources[d.file]
		if src.Version == r.Version {
			continue
		}
		if r.converted[d.file] == nil {
			r.converted[d.file] = make([]tsfile.DeviceID, src.DeviceCount())
		}
		r.converted[d.file][d.position] = tsfile.TreeDeviceID(pathOf(src.DeviceIDAt(int(d.position)), src.Version), r.Version)
	}
}

// idOf returns the id as the Reader's version has it.
func (r *Reader) idOf(d deviceInFile) tsfile.DeviceID {
	src := r.sources[d.file]
	if src.Version != r.Version {
		return r.converted[d.file][d.position]
	}
	return src.DeviceIDAt(int(d.position))
}

package tsfile

import (
	"iter"
	"slices"
	"strings"
	"unsafe"
)

// A deviceList is the devices of a file. It has no pointer for each, so a million cost the garbage collector nothing.
type deviceList struct {
	// ids has all of them, one after another.
	ids  strings.Builder
	refs []deviceRef
}

type deviceRef struct {
	idFrom, idTo uint32
	// root is where its root node is.
	root indexRange
}

// memoryPerDevice is what a command holds for each device of an open file besides its id, its own bookkeeping included.
const memoryPerDevice = int64(unsafe.Sizeof(deviceRef{})) + 64

func (l *deviceList) add(id DeviceID, root indexRange) {
	from := l.ids.Len()
	l.ids.WriteString(string(id))
	l.refs = append(l.refs, deviceRef{idFrom: uint32(from), idTo: uint32(l.ids.Len()), root: root})
}

func (l *deviceList) idOf(ref deviceRef) DeviceID {
	return DeviceID(l.ids.String()[ref.idFrom:ref.idTo])
}

func (l *deviceList) sort() {
	slices.SortFunc(l.refs, func(a, b deviceRef) int { return l.idOf(a).Compare(l.idOf(b)) })
}

func (l *deviceList) memory() int64 {
	return int64(l.ids.Cap()) + int64(cap(l.refs))*int64(unsafe.Sizeof(deviceRef{}))
}

// DeviceCount returns how many devices the file has.
func (f *File) DeviceCount() int { return len(f.devices.refs) }

// DeviceIDAt returns the id of the device at a position in index order. It shares memory with all the others.
func (f *File) DeviceIDAt(position int) DeviceID { return f.devices.idOf(f.devices.refs[position]) }

// DeviceIDs returns the devices in index order.
func (f *File) DeviceIDs() []DeviceID {
	ids := make([]DeviceID, f.DeviceCount())
	for i := range ids {
		ids[i] = f.DeviceIDAt(i)
	}
	return ids
}

// Devices yields the devices in index order. After an error it can go on with the next.
func (f *File) Devices() iter.Seq2[*Device, error] { return f.eachDevice(f.DeviceAt) }

// StoredDevices is Devices without stand-ins, and with statistics that may end before they start.
func (f *File) StoredDevices() iter.Seq2[*Device, error] { return f.eachDevice(f.readStoredDevice) }

func (f *File) eachDevice(read func(position int) (*Device, error)) iter.Seq2[*Device, error] {
	return func(yield func(*Device, error) bool) {
		for i := range f.DeviceCount() {
			if !yield(read(i)) {
				return
			}
		}
	}
}

// Device returns one device, or nil if the file does not have it.
func (f *File) Device(id DeviceID) (*Device, error) {
	position, found := slices.BinarySearchFunc(f.devices.refs, id, func(ref deviceRef, id DeviceID) int { return f.devices.idOf(ref).Compare(id) })
	if !found {
		return nil, nil
	}
	return f.DeviceAt(position)
}

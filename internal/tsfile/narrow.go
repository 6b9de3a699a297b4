package tsfile

import (
	"cmp"
	"context"
	"slices"
)

// Narrow is Scan for a file of which only some devices are wanted. The others leave its list. If they are
// most, their chunks are not read either.
//
// A device is wanted if both functions say so. The second is given its index, in which a chunk has no header yet.
func (f *File) Narrow(ctx context.Context, wantsID func(DeviceID) bool, wantsDevice func(*Device) bool) error {
	var wanted []deviceRef
	var chunks []listedPlace
	allAreListed := true
	for i, ref := range f.devices.refs {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !wantsID(f.devices.idOf(ref)) {
			continue
		}
		d, err := f.readStoredDevice(i)
		switch {
		case err != nil:
			allAreListed = false // whoever reads the device meets the fault
		case !wantsDevice(d):
			continue
		case len(chunks) > maxListedPlaces:
			allAreListed = false
		default:
			chunks = appendPlaces(chunks, d)
		}
		wanted = append(wanted, ref)
	}
	fewAreWanted := 2*len(wanted) <= f.DeviceCount()
	f.devices.refs = wanted
	if fewAreWanted && allAreListed && f.scanGroupsOf(ctx, chunks) {
		return nil
	}
	return f.Scan(ctx)
}

// maxListedPlaces bounds their memory. With more, all of the file is scanned.
const maxListedPlaces = 1 << 19

// A listedPlace is where the index says that a device has a chunk.
type listedPlace struct {
	offset int64
	device *DeviceID
}

func appendPlaces(places []listedPlace, d *Device) []listedPlace {
	id := new(d.ID)
	for i := range d.Series {
		for _, chunk := range d.Series[i].Chunks {
			places = append(places, listedPlace{chunk.Offset, id})
		}
	}
	return places
}

// scanGroupsOf scans just the chunk groups that have these chunks. It gives up, and returns false, on
// anything unusual, such as damage or a group that starts with a chunk which the index does not list.
func (f *File) scanGroupsOf(ctx context.Context, chunks []listedPlace) bool {
	slices.SortFunc(chunks, func(a, b listedPlace) int { return cmp.Compare(a.offset, b.offset) })
	f.scanned = newScannedChunks()
	var p Pairer
	var scannedTo int64
	for _, chunk := range chunks {
		if chunk.offset < scannedTo {
			continue
		}
		var ok bool
		scannedTo, ok = f.scanGroup(&p, chunk)
		if !ok || ctx.Err() != nil {
			return false
		}
	}
	f.indexOnly = false
	f.scannedInPart = true
	return true
}

// scanGroup takes in the group that starts with a chunk, and returns where it ends.
func (f *File) scanGroup(p *Pairer, first listedPlace) (end int64, ok bool) {
	start := first.offset - int64(len(first.device.appendTo([]byte{groupMarker}, f.Version)))
	if start < int64(HeadSize) || first.offset >= f.dataEnd {
		return 0, false
	}
	for r, err := range f.RecordsFrom(start, "") {
		switch {
		case err != nil:
			return 0, false
		case r.Offset == start && (r.Kind != GroupRecord || r.Device != *first.device || r.End() != first.offset):
			return 0, false
		case r.Offset > start && r.Kind != ChunkRecord:
			f.flushed = f.flushed || r.Kind == OperationRecord
			return end, end > first.offset
		}
		f.addScanned(p, r)
		end = r.End()
	}
	return end, end > first.offset
}

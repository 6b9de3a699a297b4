package tsfile

import (
	"io"
	"iter"

	"tsload/internal/fault"
)

// OpenUnindexed opens a file whose index is of no use. It has no devices until SetIndex, and Records
// reads on to its last byte. A damaged file may still have its metadata, and statedEnd is then where
// that puts the end of the data; otherwise it is 0.
func OpenUnindexed(path string, r io.ReaderAt, size int64) (f *File, statedEnd int64, err error) {
	f = newFile(path, r, size)
	if err := f.readHead(); err != nil {
		return nil, 0, err
	}
	if err := f.readFooter(); err != nil {
		code := fault.Of(err).Code
		if code != fault.Unsealed && code != fault.Damaged {
			return nil, 0, err
		}
		f.footer = footer{}
	}
	statedEnd = f.dataEnd
	f.dataEnd = size
	return f, statedEnd, nil
}

// UnplacedDevices yields the devices as the index alone describes them: of its place in the data area,
// a chunk has only the offset.
func (f *File) UnplacedDevices() iter.Seq2[*Device, error] {
	return func(yield func(*Device, error) bool) {
		for _, ref := range f.devices {
			d := f.NewDevice(ref.id)
			f.indexLock.Lock()
			err := f.readSeries(d, ref.root)
			f.indexLock.Unlock()
			if err == nil {
				err = d.checkEnds()
			}
			if !yield(d, err) {
				return
			}
		}
	}
}

// SetIndex gives the file these devices, which are in index order, and that end of its data area.
func (f *File) SetIndex(devices []*Device, dataEnd int64) {
	f.devices = nil
	for _, d := range devices {
		f.devices = append(f.devices, deviceRef{id: d.ID, given: d})
	}
	f.scanned = nil
	f.dataEnd = dataEnd
}
